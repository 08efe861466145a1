package permit

import (
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/wordlist"
)

// A harm is a kind of damage. What holds a command decides which kinds need a question.
type harm int

const (
	harmless    harm = iota
	destroys         // files, or work that git keeps
	sends            // data over the network
	signals          // processes that may not be its own
	attributes       // modes and owners
	system           // needs powers that no sandbox gives
	gitSettings      // makes git run a program later
	unnamed          // may stand for any command
	lasting          // neither a sandbox nor undo helps
)

// A risk is the harm that a step may do, and a reason for the user. The zero risk is none.
type risk struct {
	harm   harm
	reason string
}

// danger says what a step may do that deserves a question even where other commands run unasked.
func danger(s *step) risk {
	name := s.name()
	args := s.words()[1:]
	when := func(dangerous bool, h harm, reason string) risk {
		if !dangerous {
			return risk{}
		}
		return risk{h, name + " " + reason}
	}
	switch {
	case s.assigns:
		return risk{}
	case wordlist.Among(name, "rm unlink shred srm rimraf del erase rd remove-item"):
		return risk{destroys, name + " deletes files"}
	case wordlist.Among(name, "dd fdisk sfdisk parted wipefs mke2fs mkswap format diskpart mkfs") || strings.HasPrefix(name, "mkfs."):
		return risk{system, name + " can overwrite a disk"}
	case wordlist.Among(name, "shutdown reboot halt poweroff init telinit mount umount reg regedit bcdedit"):
		return risk{system, name + " changes the system"}
	case wordlist.Among(name, "sudo su doas pkexec runuser runas"):
		return risk{system, name + " runs a command as another user"}
	case wordlist.Among(name, "curl wget nc ncat netcat socat ssh scp sftp ftp telnet"):
		return risk{sends, name + " can send data over the network"}
	case wordlist.Among(name, "chown chgrp"):
		return risk{attributes, name + " gives files away"}
	case wordlist.Among(name, "killall pkill"):
		return risk{signals, name + " ends processes by name"}
	case wordlist.Among(name, "apt apt-get yum dnf pacman apk zypper brew choco"):
		return when(!wordlist.Among(first(args), "list search show info --version --prefix -Q -Qi -Ss"), system, "changes the installed software")
	}
	switch name {
	case "git":
		if r := gitDanger(args); r.harm != harmless {
			return r
		}
		return when(checksOutFile(s), destroys, "checkout of a file can discard work")
	case "find":
		return when(findMayUse(args, "-delete"), destroys, "-delete deletes files")
	case "rsync":
		if slices.ContainsFunc(operands(args), func(arg string) bool { return strings.Contains(arg, ":") }) {
			return risk{sends, "rsync can send data over the network"}
		}
		removes := func(arg string) bool { return strings.HasPrefix(arg, "--del") || strings.HasPrefix(arg, "--remove-s") }
		return when(slices.ContainsFunc(args, removes), destroys, "would delete files")
	case "chmod":
		return when(hasOption(args, "-R --recursive") || opensUp(first(operands(args))), attributes, "would change a whole tree, or open a file to everyone")
	case "kill":
		return when(!killsOwnJob(args), signals, "may end a process that this command did not start")
	case "hash", "enable":
		return when(mayHaveOption(args, "-p -f"), unnamed, "gives a program another name")
	}
	return risk{}
}

// findMayUse reports whether find's arguments hold one of the actions, or a word that could become one.
func findMayUse(args []string, actions string) bool {
	for i, arg := range args {
		isValue := i == 0 || wordlist.Among(args[i-1], "-name -iname -path -ipath -regex -newer -type -size -mtime -mmin -maxdepth -user")
		followsTwoOptions := i > 1 && isOption(args[i-2]) // the one before may itself be a value
		mayBeAction := i == 0 || !isValue || followsTwoOptions
		if wordlist.Among(arg, actions) && mayBeAction {
			return true
		}
		if mayBeOption(arg) && !isValue {
			return true
		}
	}
	return false
}

// opensUp reports whether a chmod mode sets setuid or setgid, or lets everyone write.
func opensUp(mode string) bool {
	if mode != "" && strings.Trim(mode, "01234567") == "" {
		return len(strings.TrimLeft(mode, "0")) > 3 || strings.ContainsAny(mode[len(mode)-1:], "2367")
	}
	for clause := range strings.SplitSeq(mode, ",") {
		if i := strings.IndexAny(clause, "+="); i >= 0 {
			who := clause[:i]
			what := clause[i:]
			if strings.Contains(what, "s") || (strings.ContainsAny(who, "oa") && strings.Contains(what, "w")) {
				return true
			}
		}
	}
	return arbitrary(mode)
}

// killsOwnJob reports whether kill only probes, or names only jobs (%1) and variables such as $!.
func killsOwnJob(args []string) bool {
	switch {
	case first(args) == "-l" || (first(args) == "-0" && !slices.ContainsFunc(args[1:], isOption)):
		return true
	case first(args) == "-s" && len(args) > 1:
		args = args[2:]
	case isOption(first(args)):
		args = args[1:]
	}
	return len(args) > 0 && !slices.ContainsFunc(args, func(arg string) bool { return arg != someValue && !strings.HasPrefix(arg, "%") })
}

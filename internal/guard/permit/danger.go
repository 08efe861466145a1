package permit

import (
	"slices"
	"strings"
)

// danger says why a step needs approval even in a sandbox, or returns "".
func danger(s *step) string {
	name, args := s.name(), s.words()[1:]
	because := func(dangerous bool, reason string) string {
		if !dangerous {
			return ""
		}
		return name + " " + reason
	}
	switch {
	case s.assigns:
		return ""
	case among(name, "rm unlink shred srm rimraf del erase rd remove-item"):
		return name + " deletes files"
	case among(name, "dd fdisk sfdisk parted wipefs mke2fs mkswap format diskpart mkfs") || strings.HasPrefix(name, "mkfs."):
		return name + " can overwrite a disk"
	case among(name, "shutdown reboot halt poweroff init telinit mount umount reg regedit bcdedit"):
		return name + " changes the system"
	case among(name, "sudo su doas pkexec runuser runas"):
		return name + " runs a command as another user"
	case among(name, "curl wget nc ncat netcat socat ssh scp sftp ftp telnet"):
		return name + " can send data over the network"
	case among(name, "chown chgrp"):
		return name + " gives files away"
	case among(name, "killall pkill"):
		return name + " ends processes by name"
	case among(name, "apt apt-get yum dnf pacman apk zypper brew choco"):
		return because(!among(first(args), "list search show info --version --prefix -Q -Qi -Ss"), "changes the installed software")
	}
	switch name {
	case "git":
		return gitDanger(args)
	case "find":
		return because(findMayUse(args, "-delete"), "-delete deletes files")
	case "rsync":
		deletes := func(arg string) bool { return strings.HasPrefix(arg, "--del") || strings.HasPrefix(arg, "--remove-s") }
		remote := func(arg string) bool { return strings.Contains(arg, ":") }
		return because(slices.ContainsFunc(args, deletes) || slices.ContainsFunc(operands(args), remote), "would delete files or use the network")
	case "chmod":
		return because(hasOption(args, "-R --recursive") || opensUp(first(operands(args))), "would change a whole tree, or open a file to everyone")
	case "kill":
		return because(!killsOwnJob(args), "may end a process that this command did not start")
	case "hash", "enable":
		return because(mayHaveOption(args, "-p -f"), "gives a program another name")
	}
	return ""
}

// findMayUse reports whether find's arguments hold one of the actions, or a word that could become one.
func findMayUse(args []string, actions string) bool {
	for i, arg := range args {
		isValue := i == 0 || among(args[i-1], "-name -iname -path -ipath -regex -newer -type -size -mtime -mmin -maxdepth -user")
		if among(arg, actions) && (i == 0 || !isValue || i > 1 && isOption(args[i-2])) || mayBeOption(arg) && !isValue {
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
			who, what := clause[:i], clause[i:]
			if strings.Contains(what, "s") || strings.ContainsAny(who, "oa") && strings.Contains(what, "w") {
				return true
			}
		}
	}
	return arbitrary(mode)
}

// killsOwnJob reports whether kill only probes, or names only jobs (%1) and variables such as $!.
func killsOwnJob(args []string) bool {
	switch {
	case first(args) == "-l" || first(args) == "-0" && !slices.ContainsFunc(args[1:], isOption):
		return true
	case first(args) == "-s" && len(args) > 1:
		args = args[2:]
	case isOption(first(args)):
		args = args[1:]
	}
	return len(args) > 0 && !slices.ContainsFunc(args, func(arg string) bool { return arg != someValue && !strings.HasPrefix(arg, "%") })
}

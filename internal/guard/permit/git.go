package permit

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/git"
	"github.com/kerf/kerf/internal/base/wordlist"
)

const (
	gitReaders = "status diff log show blame annotate grep ls-files ls-tree cat-file rev-parse rev-list describe shortlog " +
		"show-ref for-each-ref merge-base name-rev diff-tree diff-files diff-index check-ignore check-attr count-objects cherry range-diff version"
	gitOthers = "add am apply archive bisect branch bundle checkout checkout-index cherry-pick clean clone commit commit-tree config " +
		"difftool fetch filter-branch filter-repo format-patch fsck gc hash-object help init lfs ls-remote maintenance merge merge-file " +
		"merge-tree mergetool mktree mv notes prune pull push read-tree rebase reflog remote repack replace rerere reset restore revert rm " +
		"show-branch sparse-checkout stage stash submodule subtree switch symbolic-ref tag update-index update-ref var verify-commit " +
		"verify-tag whatchanged worktree write-tree"
)

// splitGit separates git's own options from its subcommand and that one's arguments.
func splitGit(args []string) (global []string, sub string, rest []string) {
	for i := 0; i < len(args); i++ {
		switch {
		case wordlist.Among(args[i], "-C -c --git-dir --work-tree --namespace --config-env --attr-source"):
			i++
		case !isOption(args[i]):
			return args[:i], args[i], args[i+1:]
		}
	}
	return args, "", nil
}

func mayBeGitAlias(sub string) bool {
	return sub != "" && !wordlist.Among(sub, gitReaders) && !wordlist.Among(sub, gitOthers)
}

// gitDanger names the uses of git that lose work which no commit holds, or publish it.
func gitDanger(args []string) risk {
	_, sub, rest := splitGit(args)
	action := first(operands(rest))
	var loses bool
	switch sub {
	case "push":
		return risk{lasting, "git push changes a remote repository"}
	case "reset":
		loses = mayHaveOption(rest, "--hard --merge")
	case "clean":
		loses = !wordlist.Among(first(rest), "-n -nd -dn -ndx -nx -ndX -nfd -fdn -fdxn --dry-run") || mayHaveOption(rest, "--no-dry-run")
	case "checkout":
		creates := wordlist.Among(first(rest), "-b --orphan -t --track")
		forces := hasOption(rest, "-f -B -p --force --ours --theirs --patch --pathspec-from-file") || slices.Contains(rest, "--")
		namesFiles := len(operands(rest)) > 1 || action == "." || strings.ContainsAny(action, "*:")
		mayNameFiles := namesFiles || slices.ContainsFunc(rest, mayBeOption)
		loses = forces || (!creates && mayNameFiles)
	case "restore":
		loses = !wordlist.Among(first(rest), "-S --staged") || hasOption(rest, "-W --worktree")
	case "switch":
		loses = hasOption(rest, "-f -C --force --force-create --discard-changes")
	case "branch":
		loses = hasOption(rest, "-D -M -C -f --force")
	case "rm", "checkout-index":
		loses = hasOption(rest, "-f --force") && !slices.Contains(rest, "--cached")
	case "worktree", "submodule":
		loses = hasOption(rest, "-f --force")
	case "read-tree":
		loses = hasOption(rest, "-u")
	case "stash", "reflog":
		loses = wordlist.Among(action, "drop clear expire delete") || mayBeOption(first(rest))
	case "update-ref":
		loses = hasOption(rest, "-d --stdin")
	case "gc":
		loses = hasOption(rest, "--prune")
	case "prune", "filter-branch", "filter-repo":
		loses = true
	case "config":
		if i := slices.IndexFunc(rest, gitRunsSetting); i >= 0 && i+1 < len(rest) {
			return risk{gitSettings, "git config would set a command for git to run later"}
		}
	}
	switch {
	case loses:
		return risk{destroys, "this git " + sub + " can discard work"}
	case mayBeGitAlias(sub):
		return risk{unnamed, "git " + sub + " may be an alias for any command"}
	}
	return risk{}
}

// checksOutFile reports whether `git checkout NAME` names a file, whose changes it would discard.
func checksOutFile(s *step) bool {
	_, sub, rest := splitGit(s.expanded())
	isCheckout := s.name() == "git" && sub == "checkout"
	if !isCheckout || first(rest) == "-b" || len(operands(rest)) == 0 {
		return false
	}
	return slices.ContainsFunc(s.dirs, func(dir string) bool { return exists(resolve(dir, operands(rest)[0])) })
}

// gitReplacing are the subcommands by which git replaces files of the work tree.
const gitReplacing = "checkout switch pull merge stash rebase reset restore cherry-pick revert am bisect"

// OnlyChecksOut reports whether a command has git replace files of the work tree, and runs nothing but git,
// with no settings of its own, and what only reads. For a miss, a sandbox's read-only files stay so.
func (p Policy) OnlyChecksOut(c effect.Command) bool {
	sc := p.readCommand(c)
	writesFile := func(r redirect) bool { return r.writes && !isDevice(r.target.text) }
	if sc.doubt != "" || sc.effect != "" || slices.ContainsFunc(sc.redirects, writesFile) {
		return false
	}
	replaces := false
	for _, s := range sc.steps {
		if _, onlyReads := readingOf(s); onlyReads || s.transparent {
			continue
		}
		global, sub, _ := splitGit(s.words()[1:])
		hasSettings := slices.ContainsFunc(global, func(arg string) bool { return isOption(arg) && !wordlist.Among(arg, "-C --no-pager") })
		if s.name() != "git" || !s.installed() || hasSettings {
			return false
		}
		replaces = replaces || wordlist.Among(sub, gitReplacing)
	}
	return replaces
}

// OnlyCompares reports whether a command opens tracked files only for git to learn whether they have changed.
func (p Policy) OnlyCompares(c effect.Command) bool {
	sc := p.readCommand(c)
	namesFile := func(r redirect) bool { return !isDevice(r.target.text) }
	mayRead := func(s *step) bool {
		args := s.words()[1:]
		if s.name() == "git" {
			_, sub, _ := splitGit(args)
			return !s.installed() || !wordlist.Among(sub, gitReplacing+" status")
		}
		_, onlyReads := readingOf(s)
		isFilter := onlyReads && len(operands(args)) == 0
		return !isFilter && s.name() != "cd"
	}
	return sc.doubt == "" && !slices.ContainsFunc(sc.redirects, namesFile) && !slices.ContainsFunc(sc.steps, mayRead)
}

// readCommand reads a command without judging it.
func (p Policy) readCommand(c effect.Command) script {
	j := &judge{Policy: p}
	return readScript(c.Script, j.workingDir(c.Dir), j.home())
}

// gitRunsSetting reports whether a setting's value is a command, or leads git to one.
func gitRunsSetting(key string) bool {
	key = strings.ToLower(key)
	section, _, _ := strings.Cut(key, ".")
	return strings.Contains(key, ".") && (wordlist.Among(section, "alias pager filter include includeif") ||
		wordlist.Among(key[strings.LastIndex(key, ".")+1:], "editor pager sshcommand fsmonitor hookspath external textconv command cmd driver helper program"))
}

// gitCommands reads the commands that git is told to run.
func (r *reader) gitCommands(s *step) {
	words := s.words()
	global, sub, rest := splitGit(words[1:])
	for i, arg := range global {
		key, value, _ := strings.Cut(arg, "=")
		isSetting := i > 0 && global[i-1] == "-c"
		switch {
		case strings.Contains(arg, anyWords) && (i == 0 || global[i-1] != "-C"), strings.HasPrefix(arg, "--config-env"):
			r.unclear("git's settings are only known when it runs")
		case !isSetting || (known(key) && !gitRunsSetting(key)):
		case strings.HasPrefix(strings.ToLower(key), "alias.") && !strings.HasPrefix(value, "!"):
			r.read("git "+value+` "$@"`, s.guessAt(i+1))
		default:
			r.read(strings.TrimPrefix(value, "!"), s.guessAt(i+1))
		}
	}
	start := len(words) - len(rest)
	for i, arg := range rest {
		_, value, joined := strings.Cut(arg, "=")
		switch {
		case sub == "bisect" && arg == "run", sub == "submodule" && arg == "foreach":
			command := slices.DeleteFunc(slices.Clone(rest[i+1:]), func(w string) bool { return wordlist.Among(w, "--recursive --quiet -q") })
			r.read(strings.Join(command, " "), s.guessAt(start+i+1))
			return
		case wordlist.Among(sub, "rebase difftool") && hasOption(rest[i:i+1], "-x --exec --extcmd"):
			if arg[1] != '-' {
				_, value, _ = strings.Cut(arg, "x")
			}
			if value == "" && !joined {
				value = first(rest[i+1:])
			}
			r.read(value, s.guessAt(start+i+1))
		}
	}
}

// gitReading is readingOf for git.
func gitReading(s *step) (reading, bool) {
	global, sub, rest := splitGit(s.expanded())
	use := reading{dirs: s.dirs, lenient: true, paths: candidates(rest)}
	for i := 0; i < len(global); i++ {
		switch {
		case global[i] == "-C" && i+1 < len(global):
			i++
			use.dirs = slices.Clone(use.dirs)
			for k, dir := range use.dirs {
				use.dirs[k] = resolve(dir, global[i])
			}
			use.paths = append(use.paths, ".")
		case !wordlist.Among(global[i], "--no-pager -P --no-optional-locks --version"):
			return use, false
		}
	}
	if slices.ContainsFunc(use.dirs, inBareRepository) {
		return use, false
	}
	for _, arg := range operands(rest) {
		if _, file, ok := strings.Cut(arg, ":"); ok { // as in HEAD:.env
			use.named = append(use.named, file[strings.LastIndex(file, ":")+1:])
		}
	}
	// --text and --filter are options of their own, not abbreviations.
	options := slices.DeleteFunc(slices.Clone(rest), func(arg string) bool { return arg == "--text" || strings.HasPrefix(arg, "--filter=") })
	if mayHaveOption(options, "--output --ext-diff --textconv --filters --no-index --open-files-in-pager --show-signature --help") {
		return use, false
	}
	action := first(rest)
	switch sub {
	case "grep":
		if hasOption(rest, "--untracked --no-exclude-standard") {
			use.tree = visibleAndHidden
		}
		return use, !hasOption(rest, "-O")
	case "branch", "tag":
		return use, gitLists(rest)
	case "remote":
		lists := len(rest) == 0 || (len(rest) == 1 && wordlist.Among(action, "-v --verbose"))
		return use, lists || action == "get-url"
	case "stash", "worktree":
		return use, wordlist.Among(action, "list show")
	case "reflog":
		return use, action == "show" || len(operands(rest)) == 0
	case "config": // other keys can hold tokens
		gets := len(rest) == 1 || (len(rest) == 2 && action == "--get")
		return use, gets && wordlist.Among(rest[len(rest)-1], "user.name user.email")
	}
	return use, sub == "" || wordlist.Among(sub, gitReaders)
}

// gitLists reports whether git branch or git tag only lists.
func gitLists(args []string) bool {
	filtered := false
	for _, arg := range args {
		option, _, _ := strings.Cut(arg, "=")
		switch {
		case wordlist.Among(option, "-l --list --contains --no-contains --merged --no-merged --points-at"):
			filtered = true
		case wordlist.Among(arg, "--sort --format"): // would take the next word as its value
			return false
		case wordlist.Among(option, "-a -r -v -vv -av -avv --all --remotes --verbose --show-current --sort --format --color --no-color"):
		case isOption(arg) || !filtered:
			return false
		}
	}
	return true
}

// inBareRepository reports whether git would take its settings, and so commands, from a
// folder that is not named .git. Anyone who can write ordinary files can make one.
func inBareRepository(dir string) bool {
	for ; known(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, ".git", "HEAD")); err == nil {
			return false
		}
		if exists(filepath.Join(dir, "HEAD")) {
			return true
		}
	}
	return false
}

// gitMayRunPrograms reports whether reading the repository around dir could run a program that the repository names.
func gitMayRunPrograms(dir string) bool {
	top := git.RepositoryAround(filepath.Clean(dir))
	return top != "" && git.MayRunPrograms(top)
}

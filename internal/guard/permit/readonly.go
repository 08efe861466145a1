package permit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/wordlist"
)

// A reading is what a step looks at.
type reading struct {
	dirs    []string
	paths   []string // words that may be files
	named   []string // words that may be files, which need not be on disk
	lenient bool     // some paths are patterns or revisions: those that name no file do not count
	listing bool     // only names and sizes are read, so a secret may be among them
	tree    depth
}

// depth says which files below a folder are read.
type depth int

const (
	noFiles depth = iota
	visible
	visibleAndHidden
	throughLinks
)

// readingOf returns what a step reads, and whether it is known to do nothing else.
func readingOf(s *step) (reading, bool) {
	if s.assigns {
		name, value, _ := strings.Cut(s.args[0].text, "=")
		return reading{}, harmlessVariable(name) || (wordlist.Among(name, "PAGER GIT_PAGER") && value == "cat")
	}
	use, ok := programReading(s)
	return use, ok && s.installed()
}

// harmlessVariable reports whether a variable neither steers programs nor holds secrets, by convention.
func harmlessVariable(name string) bool {
	own := name == strings.ToLower(name) && !strings.Contains(name, "_") && !wordlist.Among(name, "path cdpath fpath")
	forDisplay := strings.HasPrefix(name, "LC_") || wordlist.Among(name, "LANG TZ NO_COLOR FORCE_COLOR COLUMNS CI")
	return known(name) && (own || forDisplay)
}

func programReading(s *step) (reading, bool) {
	name := s.name()
	args := s.expanded()
	use := reading{dirs: s.dirs, paths: candidates(args)}
	without := func(options string) bool { return !mayHaveOption(args, options) }
	if len(args) == 1 && args[0] == "--version" && wordlist.Among(name, "node npm python python3 ruby gcc clang make cmake java bash") {
		return reading{}, true
	}
	switch name {
	case "echo", "true", "false", ":", "pwd", "basename", "dirname", "seq", "sleep", "tr", "uname", "whoami", "id", "nproc", "arch",
		"which", "type", "exit", "wait":
		return reading{}, name != "wait" || len(args) == 0
	case "printf":
		return reading{}, !isOption(first(args)) && known(first(args)) && !strings.Contains(first(args), "%n")
	case "set":
		return reading{}, len(args) > 0 && !slices.ContainsFunc(args, func(a string) bool { return !wordlist.Among(a, "-e -u -x -eu -eux -euo -eo -o pipefail") })
	case "date":
		return reading{}, !slices.ContainsFunc(args, func(a string) bool {
			isFormat := strings.HasPrefix(a, "+") || strings.HasPrefix(a, "-I") || wordlist.Among(a, "-u -R --utc")
			return !known(a) || !isFormat
		})
	case "hostname":
		return reading{}, len(args) == 0
	case "go":
		return reading{}, len(args) == 1 && args[0] == "version"
	case "test", "[":
		use.listing = true
		use.lenient = true
		return use, !slices.Contains(args, "-v") && !slices.Contains(args, "-R") && !slices.ContainsFunc(args, mayBeOption)
	case "cd":
		use.listing = true
		if len(args) != 1 || args[0] == "-" {
			use.paths = []string{someValue}
		}
		return use, true
	case "ls", "stat", "du", "df", "realpath", "readlink":
		use.listing = true
		followsLinks := wordlist.Among(name, "ls du") && hasOption(args, "-L --dereference")
		return use, without("--files0-from") && !followsLinks
	case "tree":
		use.listing = true
		return use, without("-o -R -l --fromfile")
	case "find":
		use.listing = true
		use.paths = findRoots(args)
		return use, !findMayUse(args, "-delete -exec -execdir -ok -okdir -fprint -fprint0 -fprintf -fls -files0-from -L -follow") && !mayBeOption(first(args))
	case "cat", "head", "tail", "nl", "tac", "rev", "fold", "paste", "comm", "cmp", "od", "column", "expand":
		return use, true
	case "cut":
		use.lenient = true
		return use, true
	case "wc", "md5sum", "sha1sum", "sha256sum", "sha512sum", "shasum", "cksum":
		return use, without("--files0-from --check") && (name == "wc" || without("-c"))
	case "file":
		return use, without("-C -f -z -Z --compile --files-from --uncompress")
	case "sort":
		use.lenient = true
		return use, without("-o -T --output --compress-program --temporary-directory --files0-from")
	case "uniq": // a second operand is its output
		return use, len(operands(args)) < 2 && !slices.ContainsFunc(args, arbitrary)
	case "diff":
		use.tree = throughLinks
		return use, without("-l --paginate")
	case "grep", "egrep", "fgrep":
		use.lenient = true
		if hasOption(args, "-r -d --recursive --directories") {
			use.tree = visibleAndHidden
		}
		if hasOption(args, "-R -S --dereference-recursive") {
			use.tree = throughLinks
		}
		return use, true
	case "rg":
		use.lenient = true
		use.tree = visible
		if hasOption(args, "-u -. -g -t --hidden --unrestricted --glob --iglob --type --ignore-file") {
			use.tree = visibleAndHidden
		}
		if slices.Contains(args, "--files") {
			use.listing = true
			use.tree = noFiles
		}
		return use, without("-z -L --pre --hostname-bin --search-zip --follow")
	case "jq":
		use.lenient = true
		return use, without("-f -L --from-file") && !slices.ContainsFunc(args, jqReaches.MatchString)
	case "sed":
		use.lenient = true
		return use, sedOnlyPrints(args)
	case "git":
		return gitReading(s)
	}
	use.lenient = true
	return use, false
}

// candidates returns each word that could be a file: operands, and values joined to options.
func candidates(args []string) []string {
	const maxCluster = 8
	paths := operands(args)
	for _, arg := range args {
		_, value, joined := strings.Cut(arg, "=")
		switch {
		case !isOption(arg):
		case arg[1] != '-':
			for i := 2; i < min(len(arg), maxCluster) && isNameChar(rune(arg[i-1])); i++ {
				if arg[i:] != "/" { // a delimiter
					paths = append(paths, arg[i:])
				}
			}
		case joined && !strings.HasPrefix(arg, "--exclude="):
			paths = append(paths, value)
		}
	}
	return paths
}

func findRoots(args []string) []string {
	var roots []string
	for _, arg := range args {
		if wordlist.Among(arg, "-H -P -E -X -d -s -x -f -D --") || strings.HasPrefix(arg, "-O") {
			continue
		}
		if isOption(arg) {
			break
		}
		roots = append(roots, arg)
	}
	return roots
}

// sedOnlyPrints accepts scripts made of p, d, q, = and s commands. Others can read, write or execute.
func sedOnlyPrints(args []string) bool {
	var scripts, rest []string
	for i := 0; i < len(args); i++ {
		switch arg := args[i]; {
		case mayBeOption(arg):
			return false
		case arg == "-e" && i+1 < len(args) && rest == nil:
			i++
			scripts = append(scripts, args[i])
		case !isOption(arg):
			rest = append(rest, arg)
		case strings.Trim(arg[1:], "nEr") != "" && arg != "--quiet":
			return false
		}
	}
	if scripts == nil {
		scripts = []string{first(rest)}
	}
	return !slices.ContainsFunc(scripts, func(s string) bool { return !known(s) || !sedPrints.MatchString(s) })
}

const (
	// A bracket expression is accepted only without / and \, on which versions of sed disagree.
	sedRegex   = `(?:[^/\\\n\[]|\\[^\n]|\[\^?(?:[^/\\\n\[\]^]|\[:[a-z]+:\])+\])*`
	sedAddress = `(?:\d+|\$|/` + sedRegex + `/)`
	sedCommand = ` *(?:` + sedAddress + `(?:,(?:` + sedAddress + `|\+\d+))?)? *!?(?:[pdq=]|s/` + sedRegex + `/(?:[^/\\\n]|\\[^\n])*/[gpI\d]*) *`
)

var (
	sedPrints = regexp.MustCompile(`^` + sedCommand + `(?:;` + sedCommand + `)*;?$`)
	jqReaches = regexp.MustCompile(`(?:^|[^.\w])(?:env|ENV|import|include)\b`)
)

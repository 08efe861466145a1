package permit

import (
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/wordlist"
)

// run adds a command, and those that it would start in turn. input is its standard input.
func (r *reader) run(args []argument, from origin, input string) {
	s := r.add(args, from)
	if s == nil {
		return
	}
	name := s.name()
	words := s.words()
	if !known(name) || strings.Contains(words[0], anyWords) || args[0].matches != nil {
		r.unclear("the name of a command is only known when it runs")
		return
	}
	switch {
	case name == "cd" || name == "pushd" || name == "popd":
		target := someValue
		namesFolder := len(args) == 2 && args[1].matches == nil && !strings.HasPrefix(words[1], "-")
		if namesFolder && name != "popd" {
			target = words[1]
		}
		r.changeDir(target)
	case wordlist.Among(name, "sh bash dash ash zsh ksh mksh fish csh tcsh"):
		r.shell(s, input)
	case name == "eval":
		r.read(strings.Join(words[1:], " "), s.at(len(words)-1))
	case name == "source" || name == ".":
		r.scriptFile(s, first(operands(words[1:])), input)
	case name == "trap" && len(operands(words[1:])) > 1:
		r.read(operands(words[1:])[0], s.guessAt(1))
	case name == "alias":
		for i, word := range words {
			if _, value, ok := strings.Cut(word, "="); ok {
				r.read(value+` "$@"`, s.guessAt(i))
			}
		}
	case name == "find":
		r.findActions(s)
	case name == "git":
		r.gitCommands(s)
	case name == "command" && wordlist.Among(first(words[1:]), "-v -V"):
		s.transparent = s.installed()
	default:
		if !r.unwrap(s, input) {
			r.guess(s, input)
		}
	}
}

func (s *step) at(offset int) origin { return origin{s, offset, s.guessed} }

func (s *step) guessAt(offset int) origin { return origin{s, offset, true} }

// A wrapper runs the rest of its arguments as a command, and does nothing else of note.
type wrapper struct {
	switches, valued string // its options without and with a value
	operands         int    // how many come before the command
}

func wrapperOf(name string) (wrapper, bool) {
	switch name {
	case "builtin", "busybox", "toybox", "nohup", "exec":
		return wrapper{}, true
	case "command", "time":
		return wrapper{switches: "-p"}, true
	case "env":
		return wrapper{switches: "- -i --ignore-environment", valued: "-u --unset"}, true
	case "nice":
		return wrapper{valued: "-n --adjustment"}, true
	case "stdbuf":
		return wrapper{valued: "-i -o -e --input --output --error"}, true
	case "timeout", "gtimeout":
		return wrapper{"-v --verbose --foreground --preserve-status", "-k -s --kill-after --signal", 1}, true
	case "xargs":
		return wrapper{switches: "-0 -r -t -x --null --no-run-if-empty --verbose", valued: "-I -n -P -L -d -s --max-args --max-procs --delimiter"}, true
	}
	return wrapper{}, false
}

// unwrap reads a wrapper's command. It reports false if s is no wrapper, or has an option that is not listed.
func (r *reader) unwrap(s *step, input string) bool {
	name := s.name()
	words := s.words()
	w, ok := wrapperOf(name)
	if !ok {
		return false
	}
	i := 1
	placeholder := ""
	for ; i < len(words) && strings.HasPrefix(words[i], "-"); i++ {
		option, value, joined := strings.Cut(words[i], "=")
		if words[i] == "--" {
			i++
			break
		}
		if len(words[i]) > 2 && words[i][1] != '-' {
			option = words[i][:2]
			value = words[i][2:]
			joined = true
		}
		switch {
		case wordlist.Among(words[i], w.switches):
		case !wordlist.Among(option, w.valued):
			return false
		case !joined && i+1 < len(words):
			i++
			value = words[i]
		}
		if option == "-I" {
			placeholder = value
		}
	}
	i = min(i+w.operands, len(words))
	if slices.ContainsFunc(s.args[:i], func(a argument) bool { return a.matches != nil || strings.Contains(a.text, anyWords) }) {
		r.unclear("the arguments of " + name + " are only known when it runs")
	}
	assigns := func(word string) bool { return strings.Contains(word, "=") && !strings.Contains(word, anyWords) }
	for ; name == "env" && i < len(words) && assigns(words[i]); i++ {
		r.assign(words[i], s.at(i))
	}
	printsVariables := name == "env" && i == len(words)
	s.transparent = s.installed() && known(strings.Join(words[:i], "")) && !printsVariables
	if i == len(words) {
		return true
	}
	inner := s.args[i:]
	before := r.dirs
	switch {
	case placeholder != "":
		inner = substitute(inner, placeholder, anyValue)
	case name == "xargs":
		inner = append(slices.Clip(inner), argument{text: anyWords})
	}
	r.run(inner, s.at(i), input)
	if !slices.Equal(r.dirs, before) {
		r.dirs = r.visited // cd moves the shell behind some wrappers only
	}
	return true
}

// substitute marks where xargs or find will put a name. Within a longer word, such as a script, it counts as a file's.
func substitute(args []argument, placeholder, whole string) []argument {
	args = slices.Clone(args)
	for i, arg := range args {
		if strings.HasPrefix(arg.text, placeholder) {
			arg.text = whole + arg.text[len(placeholder):]
		}
		args[i].text = strings.ReplaceAll(arg.text, placeholder, someValue)
	}
	return args
}

// guess reads the command of a program that starts one after options that are not all listed here.
// Each word is tried as its start, up to the first that cannot be an option's value.
func (r *reader) guess(s *step, input string) {
	name := s.name()
	words := s.words()
	w, isWrapper := wrapperOf(name)
	start := 1
	skip := w.operands
	switch {
	case isWrapper, wordlist.Among(name, "sudo doas pkexec setsid ionice strace ltrace valgrind unshare nsenter watch parallel "+
		"unbuffer caffeinate fakeroot xvfb-run npx bunx uvx cross-env dotenv entr"):
	case wordlist.Among(name, "flock chroot taskset chrt su runuser script"):
		skip = 1
	case wordlist.Among(name+":"+first(words[1:]), "uv:run poetry:run pipenv:run pdm:run hatch:run conda:run bundle:exec npm:exec pnpm:exec yarn:exec mise:exec"):
		start = 2
	default:
		return
	}
	takesScript := wordlist.Among(name, "watch parallel")
	for i := start; i < len(words); i++ {
		option, value, joined := strings.Cut(words[i], "=")
		switch {
		case name == "env" && hasOption(words[i:i+1], "-S --split-string"):
			if _, rest, short := strings.Cut(words[i], "S"); short && words[i][1] != '-' {
				value = rest
			}
			r.read(`env `+strings.ReplaceAll(value+" "+strings.Join(words[i+1:], " "), `\_`, " "), s.guessAt(len(words)-1))
			return
		case wordlist.Among(name, "flock su runuser script npx npm") && hasOption([]string{option}, "-c --command --call"):
			if !joined {
				value = first(words[i+1:])
			}
			r.read(value, s.guessAt(i+1))
		case isOption(words[i]) || (joined && isAssignment(words[i])):
		case takesScript:
			r.read(strings.Join(words[i:], " "), s.guessAt(i))
			fallthrough
		default:
			inner := s.args[i:]
			if name == "xargs" || name == "parallel" {
				inner = append(slices.Clip(substitute(inner, "{}", anyValue)), argument{text: anyWords})
			}
			r.run(inner, s.guessAt(i), input)
			if before := words[i-1]; !isOption(before) || before == "--" || strings.Contains(before, "=") {
				skip--
				if skip < 0 {
					return
				}
			}
		}
	}
}

// shell reads the script that a shell is given with -c or on its input.
func (r *reader) shell(s *step, input string) {
	words := s.words()
	i := 1
	plain := true
	inline := false
	fromInput := false
	for ; i < len(words) && len(words[i]) > 1 && strings.ContainsRune("-+", rune(words[i][0])); i++ {
		option := words[i]
		plain = plain && option[0] == '-' && strings.Trim(option[1:], "ceux") == ""
		switch {
		case wordlist.Among(option, "--version --help"):
			return
		case wordlist.Among(option, "--rcfile --init-file"):
			i++
		case option[1] != '-':
			inline = inline || strings.Contains(option, "c")
			fromInput = fromInput || strings.Contains(option, "s")
			i += strings.Count(strings.ToLower(option), "o")
		}
	}
	i = min(i, len(words))
	if i < len(words) && words[i] == "-" {
		i++
	}
	moreMayFollow := !inline && i < len(words)-1 && mayBeOption(words[i])
	switch {
	case !known(strings.Join(words[1:i], "")) || moreMayFollow:
		r.unclear("the options of " + s.name() + " are only known when it runs")
	case inline && i < len(words):
		isUsualShell := s.installed() && wordlist.Among(s.name(), "sh bash dash")
		isLiteral := known(words[i]) && s.args[i].matches == nil
		s.transparent = plain && isUsualShell && isLiteral
		r.read(words[i], s.at(i))
	case fromInput || i == len(words):
		r.scriptFile(s, "-", input)
	default:
		r.scriptFile(s, words[i], input)
	}
}

// scriptFile reads a script that comes from a stream. One on disk is a program like any other.
func (r *reader) scriptFile(s *step, file, input string) {
	isKnownInput := input != anyValue && wordlist.Among(file, "- /dev/stdin")
	switch {
	case file == anyWords || (isStream(file) && !isKnownInput):
		r.unclear("it pipes commands into a shell")
	case isStream(file):
		r.read(input, origin{guessed: s.guessed})
	}
}

func (r *reader) findActions(s *step) {
	words := s.words()
	for i := 1; i < len(words); i++ {
		if !wordlist.Among(words[i], "-exec -execdir -ok -okdir") {
			continue
		}
		start := i + 1
		ends := func(at int) bool { return words[at] == ";" || (words[at] == "+" && words[at-1] == "{}") }
		for i = start; i < len(words) && !ends(i); {
			i++
		}
		if i > start {
			r.run(substitute(s.args[start:i], "{}", someValue), s.at(start), anyValue)
		}
	}
}

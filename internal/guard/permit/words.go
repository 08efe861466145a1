package permit

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/kerf/kerf/internal/base/wordlist"
)

// A word is an argument as its program will see it. These marks stand for the parts that only running could tell.
const (
	someValue = "\uE000" // a value that the command did not make up: an inherited variable, a file name
	anyValue  = "\uE001" // any text, as one word
	anyWords  = "\uE002" // any text, as any number of words
)

func known(word string) bool { return !strings.ContainsAny(word, someValue+anyValue+anyWords) }

func arbitrary(word string) bool { return strings.ContainsAny(word, anyValue+anyWords) }

// mayBeOption reports whether a word that is not known could turn out to be any option.
func mayBeOption(word string) bool {
	rest := strings.TrimLeft(word, "-")
	hasUnknownName := rest != word && arbitrary(rest) && !strings.Contains(rest, "=")
	return hasUnknownName || strings.HasPrefix(rest, anyValue) || strings.Contains(word, anyWords)
}

func legible(s string) string {
	return strings.NewReplacer(someValue, "…", anyValue, "…", anyWords, "…").Replace(s)
}

// An argument is a word before file names are matched against it.
type argument struct {
	text    string
	matches []string // the files that it stands for, if it is a pattern
}

// arguments expands braces, quotes, known variables and patterns.
func (r *reader) arguments(words []*syntax.Word) []argument {
	const maxArguments = 10_000
	var args []argument
	for _, w := range words {
		masked := &syntax.Word{Parts: r.mask(w.Parts, false)}
		if name, _, _ := strings.Cut(firstLiteral(w), "/"); strings.HasPrefix(name, "~") && name != "~" {
			masked.Parts = append([]syntax.WordPart{&syntax.SglQuoted{Value: someValue}}, masked.Parts...)
		}
		fields, err := expand.Fields(r.config("", nil), masked)
		r.expanded += len(fields)
		if err != nil || r.expanded > maxArguments {
			r.unclear("its arguments are too many or too intricate to check")
			return append(args, argument{text: anyWords})
		}
		first := len(args)
		for _, field := range fields {
			args = append(args, argument{text: field})
		}
		if len(fields) > 0 && hasUnquoted(masked, "*?[") && strings.ContainsAny(strings.Join(fields, ""), "*?]") {
			args[first].matches = r.glob(masked, fields)
		}
	}
	return args
}

func (r *reader) glob(w *syntax.Word, fields []string) []string {
	const maxFolders, maxMatches = 200, 2000
	readDir := func(dir string) ([]fs.DirEntry, error) {
		r.foldersRead++
		if r.foldersRead > maxFolders {
			return nil, errors.New("too many folders")
		}
		return os.ReadDir(dir)
	}
	var matches []string
	for _, dir := range r.dirs {
		found, err := expand.Fields(r.config(dir, readDir), w)
		tooMany := r.foldersRead > maxFolders || len(found) > maxMatches
		if err != nil || !known(dir) || tooMany {
			return []string{someValue}
		}
		matches = append(matches, found...)
	}
	// In some shells .* matches the parent folder too.
	if slices.ContainsFunc(fields, func(f string) bool {
		return strings.Contains("/"+f, "/.*") || strings.Contains("/"+f, "/.?") || strings.Contains("/"+f, "/.[")
	}) {
		matches = append(matches, someValue)
	}
	return matches
}

func (r *reader) config(dir string, readDir func(string) ([]fs.DirEntry, error)) *expand.Config {
	return &expand.Config{Env: expand.ListEnviron("HOME="+r.home, "PWD="+dir), ReadDir2: readDir}
}

// value returns a word that the shell neither splits nor matches against files.
func (r *reader) value(w *syntax.Word) string {
	if w == nil {
		return ""
	}
	masked := &syntax.Word{Parts: r.mask(w.Parts, true)}
	fields, err := expand.Fields(r.config("", nil), masked)
	if err != nil || len(fields) > 1 {
		return anyValue
	}
	return strings.Join(fields, "")
}

// mask replaces each expansion with its value, or with a mark.
func (r *reader) mask(parts []syntax.WordPart, quoted bool) []syntax.WordPart {
	var masked []syntax.WordPart
	for _, part := range parts {
		value := anyWords
		if quoted {
			value = anyValue
		}
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
			masked = append(masked, part)
			continue
		case *syntax.DblQuoted:
			masked = append(masked, &syntax.SglQuoted{})
			for _, inner := range r.mask(part.Parts, true) {
				if _, isText := inner.(*syntax.Lit); isText {
					inner = &syntax.DblQuoted{Parts: []syntax.WordPart{inner}}
				}
				masked = append(masked, inner)
			}
			continue
		case *syntax.ParamExp:
			if v, ok := r.variable(part); ok && (quoted || !strings.ContainsAny(v, " \t\n*?[")) {
				value = v
			} else if part.Index != nil || (part.Param != nil && part.Param.Value == "@") {
				value = anyWords
			}
		case *syntax.CmdSubst:
			if printsFolder(part) {
				value = someValue
			}
		case *syntax.ArithmExp:
			value = someValue
		case *syntax.ProcSubst:
			value = pipePath
		}
		masked = append(masked, &syntax.SglQuoted{Value: value})
	}
	return masked
}

// pipePath is what a program is given for <(command).
const pipePath = "/dev/fd/63"

// variable returns the value of a plain $NAME that the script sets once, or never.
func (r *reader) variable(p *syntax.ParamExp) (string, bool) {
	if !isPlain(p) || r.mentions["IFS"] > 0 {
		return "", false
	}
	name := p.Param.Value
	if value, ok := r.constants[name]; ok {
		return value, true
	}
	switch {
	case name == "HOME" && r.mentions[name] == 0:
		return r.home, true
	case name == "PWD" && r.mentions[name] == 0 && len(r.dirs) == 1:
		return r.dirs[0], true
	case wordlist.Among(name, "! $ ? #"):
		return someValue, true
	}
	setByShell := wordlist.Among(name, "_ REPLY OPTARG MAPFILE") || strings.HasPrefix(name, "BASH_")
	return someValue, syntax.ValidName(name) && r.mentions[name] == 0 && !setByShell
}

func isPlain(p *syntax.ParamExp) bool {
	isIndirect := p.Excl || p.Names != 0
	takesPart := p.Length || p.Index != nil || p.Slice != nil
	rewrites := p.Repl != nil || p.Exp != nil
	changesValue := isIndirect || takesPart || rewrites
	return p.Param != nil && !changesValue
}

// printsFolder recognises the likes of $(go env GOPATH), with which programs are often found.
func printsFolder(c *syntax.CmdSubst) bool {
	if len(c.Stmts) != 1 {
		return false
	}
	var words []string
	if call, ok := c.Stmts[0].Cmd.(*syntax.CallExpr); ok && call.Assigns == nil {
		for _, w := range call.Args {
			words = append(words, w.Lit())
		}
	}
	return wordlist.Among(strings.Join(words, "_"), "pwd go_env_GOPATH go_env_GOROOT go_env_GOBIN npm_bin npm_root git_rev-parse_--show-toplevel")
}

// countMentions counts each name that appears other than to be expanded. A variable
// can be set in many ways, but all of them spell out its name.
func countMentions(source string, counts map[string]int) {
	start := 0
	for i, c := range source + " " {
		if c < 0x80 && isNameChar(c) {
			continue
		}
		before := source[:min(start, i)]
		after := source[i:]
		expanded := strings.HasSuffix(before, "$") || (strings.HasSuffix(before, "${") && strings.HasPrefix(after, "}"))
		if start < i && !expanded {
			counts[source[start:i]]++
		}
		start = i + 1
	}
}

func isNameChar(c rune) bool {
	isLetterOrDigit := c <= unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c))
	return c == '_' || isLetterOrDigit
}

func isAssignment(word string) bool {
	name, _, ok := strings.Cut(word, "=")
	return ok && syntax.ValidName(name)
}

func isLiteral(parts []syntax.WordPart) bool {
	return !slices.ContainsFunc(parts, func(part syntax.WordPart) bool {
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
			return false
		case *syntax.DblQuoted:
			return !isLiteral(part.Parts)
		}
		return true
	})
}

func firstLiteral(w *syntax.Word) string {
	if len(w.Parts) > 0 {
		if lit, ok := w.Parts[0].(*syntax.Lit); ok {
			return lit.Value
		}
	}
	return ""
}

// hasUnquoted reports whether one of chars is in w, neither quoted nor escaped.
func hasUnquoted(w *syntax.Word, chars string) bool {
	for _, part := range w.Parts {
		lit, ok := part.(*syntax.Lit)
		for i := 0; ok && i < len(lit.Value); i++ {
			if lit.Value[i] == '\\' {
				i++
			} else if strings.IndexByte(chars, lit.Value[i]) >= 0 {
				return true
			}
		}
	}
	return false
}

// hasOption reports whether args hold one of the options, given as in "-f --force".
// A short one may be in a cluster, and a long one may be abbreviated or have a value.
func hasOption(args []string, options string) bool {
	for _, arg := range args {
		name, _, _ := strings.Cut(arg, "=")
		if len(name) < 2 || name[0] != '-' || name == "--" {
			continue
		}
		for option := range strings.FieldsSeq(options) {
			long := strings.HasPrefix(option, "--")
			abbreviates := name[1] == '-' && long && strings.HasPrefix(option, name)
			bundles := name[1] != '-' && !long && strings.Contains(name[1:], option[1:])
			if abbreviates || bundles {
				return true
			}
		}
	}
	return false
}

// mayHaveOption is hasOption for args that are not all known.
func mayHaveOption(args []string, options string) bool {
	return hasOption(args, options) || (options != "" && slices.ContainsFunc(args, mayBeOption))
}

// operands returns the args that are not options. The values of options are among them.
func operands(args []string) []string {
	var rest []string
	for i, arg := range args {
		if arg == "--" {
			return append(rest, args[i+1:]...)
		}
		if !isOption(arg) {
			rest = append(rest, arg)
		}
	}
	return rest
}

func isOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func first(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[0]
}

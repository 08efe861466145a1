package permit

import (
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/kerf/kerf/internal/base/wordlist"
)

// A script is all that a command line would do, flattened.
type script struct {
	steps     []*step
	redirects []redirect
	// doubt says why part of it could not be read: that part could run anything.
	doubt string
	// effect says why its syntax, whatever the steps, is not known to be read-only.
	effect string
}

// A step is one program with its arguments, or one NAME=value.
type step struct {
	args []argument
	dirs []string // where it may run

	// parent is the step that starts this one, whose argument number offset names it.
	parent *step
	offset int

	assigns     bool
	transparent bool // it only starts other steps, which are judged instead
	guessed     bool // it may be no command at all, only some option's value
}

type redirect struct {
	target argument
	dirs   []string
	writes bool
}

// name returns the program's name, as a file system that ignores case would see it.
func (s *step) name() string {
	name := path.Base(strings.ReplaceAll(s.args[0].text, `\`, "/"))
	return strings.TrimSuffix(strings.ToLower(name), ".exe")
}

// installed reports whether the program is the one that its name suggests, not some file with that name.
func (s *step) installed() bool {
	dir, name := path.Split(s.args[0].text)
	return name == s.name() && (dir == "" || wordlist.Among(dir, "/bin/ /usr/bin/"))
}

// words returns the arguments as written.
func (s *step) words() []string {
	words := make([]string, len(s.args))
	for i, arg := range s.args {
		words[i] = arg.text
	}
	return words
}

// expanded returns the arguments after the name, each pattern followed by the files that it matches.
func (s *step) expanded() []string {
	var words []string
	for _, arg := range s.args[1:] {
		words = append(append(words, arg.text), arg.matches...)
	}
	return words
}

// reader builds a script. It errs toward seeing more: every branch is taken, and every function called.
type reader struct {
	script
	home      string
	dirs      []string // where the next command may run
	visited   []string // every folder so far
	mentions  map[string]int
	constants map[string]string
	origin    origin

	depth, expanded, foldersRead int
}

// origin says what started the commands being read.
type origin struct {
	parent  *step
	offset  int
	guessed bool
}

func readScript(source, dir, home string) script {
	r := &reader{home: home, dirs: []string{dir}, visited: []string{dir}, mentions: map[string]int{}}
	r.read(source, origin{})
	return r.script
}

// FoldersOf returns the folders in which the parts of a command line may run, as far as they can be known. It starts in dir.
func FoldersOf(source, dir, home string) []string {
	sc := readScript(source, dir, home)
	dirs := []string{dir}
	for _, s := range sc.steps {
		dirs = append(dirs, s.dirs...)
	}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return strings.Contains(dir, someValue) })
	return slices.Compact(slices.Sorted(slices.Values(dirs)))
}

func (r *reader) unclear(reason string) {
	if r.doubt == "" {
		r.doubt = reason
	}
}

func (r *reader) read(source string, from origin) {
	const maxSource, maxDepth = 1 << 20, 10
	if len(source) > maxSource || r.depth > maxDepth {
		r.unclear("it is too long or too deeply nested to check")
		return
	}
	if arbitrary(source) || strings.ContainsRune(source, 0) {
		r.unclear("it runs text that is only known when it runs")
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		r.unclear("it cannot be parsed as shell (" + err.Error() + ")")
		return
	}
	if strings.Contains(source, "\r") {
		r.effect = "it holds a carriage return, which shells read in different ways"
	}
	countMentions(source, r.mentions)
	outerOrigin := r.origin
	outerConstants := r.constants
	r.origin = from
	r.constants = map[string]string{}
	r.depth++
	for _, stmt := range file.Stmts {
		r.statement(stmt)
		r.learn(stmt)
		r.dirs = r.visited
	}
	r.depth--
	r.origin = outerOrigin
	r.constants = outerConstants
}

// learn notes the variables that a top-level statement is sure to set, and that nothing else does.
func (r *reader) learn(stmt *syntax.Stmt) {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	onlyAssigns := ok && call.Args == nil
	if !onlyAssigns || stmt.Background || stmt.Redirs != nil {
		return
	}
	for _, a := range call.Assigns {
		name := a.Name.Value
		value := r.value(a.Value)
		special := wordlist.Among(name, "_ PWD OLDPWD RANDOM SECONDS LINENO REPLY") || strings.HasPrefix(name, "BASH")
		setOnce := r.mentions[name] == 1 && !a.Append && a.Index == nil
		isLiteral := value != "" && !arbitrary(value)
		if setOnce && isLiteral && !special {
			r.constants[name] = value
		}
	}
}

// statement leaves in r.dirs the folders that are possible if stmt succeeds.
func (r *reader) statement(stmt *syntax.Stmt) {
	for _, redir := range stmt.Redirs {
		r.inspect(redir)
		r.redirect(stmt, redir)
	}
	switch cmd := stmt.Cmd.(type) {
	case nil:
	case *syntax.CallExpr:
		r.inspect(cmd)
		if args := r.arguments(cmd.Args); len(args) > 0 {
			r.run(args, r.origin, r.input(stmt))
		}
	case *syntax.BinaryCmd:
		before := r.dirs
		r.statement(cmd.X)
		if cmd.Op == syntax.OrStmt {
			r.dirs = r.visited
		} else if cmd.Op != syntax.AndStmt {
			r.dirs = before
		}
		r.statement(cmd.Y)
		if cmd.Op != syntax.AndStmt && !slices.Equal(r.dirs, before) {
			r.dirs = r.visited
		}
	default:
		r.inspect(cmd)
	}
	if stmt.Negated {
		r.dirs = r.visited
	}
}

// inspect reads the statements and assignments within a node, and notes syntax that has effects of its own.
func (r *reader) inspect(root syntax.Node) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Stmt:
			before := r.dirs
			if _, simple := root.(*syntax.CallExpr); !simple {
				r.dirs = r.visited // it may be in a loop or a function
			}
			r.statement(node)
			if !slices.Equal(r.dirs, before) {
				r.dirs = r.visited
			}
			return false
		case *syntax.Assign:
			if node.Name != nil && !node.Naked {
				r.assign(node.Name.Value+"="+r.value(node.Value), r.origin)
			}
			if node.Name == nil || node.Index != nil || node.Array != nil {
				r.effect = "it declares variables"
			}
		case *syntax.DeclClause:
			if len(node.Args) == 0 {
				r.effect = "it prints the environment, which may hold secrets"
			}
		case *syntax.WordIter:
			r.assign(node.Name.Value+"="+anyValue, r.origin)
		case *syntax.ParamExp:
			if !isPlain(node) || !r.isSafeToExpand(node.Param.Value) {
				r.effect = "it expands a variable that could hold a secret or a command"
			}
		case *syntax.SglQuoted:
			if node.Dollar && strings.Contains(node.Value, `\'`) {
				r.unclear(`shells disagree on where $'…\'…' ends`)
			}
		case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.LetClause, *syntax.CStyleLoop, *syntax.TestClause, *syntax.ExtGlob:
			r.effect = "it evaluates an expression, which can run commands"
		case *syntax.FuncDecl, *syntax.CoprocClause:
			r.effect = "it defines a function or a coprocess"
		}
		return true
	})
}

func (r *reader) redirect(stmt *syntax.Stmt, redir *syntax.Redirect) {
	if redir.N != nil && strings.HasPrefix(redir.N.Value, "{") {
		r.effect = "it declares variables"
	}
	switch redir.Op {
	case syntax.Hdoc, syntax.DashHdoc, syntax.WordHdoc:
		return
	case syntax.DplIn, syntax.DplOut:
		if target := redir.Word.Lit(); target != "" && strings.Trim(target, "0123456789-") == "" {
			return
		}
	case syntax.RdrAll, syntax.AppAll:
		if stmt.Cmd != nil && stmt.Cmd.End().After(redir.Pos()) {
			r.unclear("sh would run the words after &> as a command")
		}
	}
	for _, target := range r.arguments([]*syntax.Word{redir.Word}) {
		r.redirects = append(r.redirects, redirect{target, r.dirs, redir.Op != syntax.RdrIn})
	}
}

// input returns the text that a statement's standard input is given:
// anyValue for a pipe or the like, and "" for a file, which is not looked into.
func (r *reader) input(stmt *syntax.Stmt) string {
	input := anyValue
	for _, redir := range stmt.Redirs {
		switch {
		case redir.N != nil && redir.N.Value != "0":
		case redir.Op == syntax.WordHdoc:
			input = r.value(redir.Word)
		case redir.Op == syntax.RdrIn && !isStream(r.value(redir.Word)):
			input = ""
		case redir.Op == syntax.RdrIn || redir.Op == syntax.DplIn || redir.Op == syntax.RdrInOut:
			input = anyValue
		case redir.Hdoc == nil:
		case redir.Word.Lit() == "" || strings.Contains(redir.Word.Lit(), `\`):
			input = redir.Hdoc.Lit() // a quoted delimiter: the text is as written
		default:
			input = r.value(&syntax.Word{Parts: []syntax.WordPart{&syntax.DblQuoted{Parts: redir.Hdoc.Parts}}})
		}
	}
	return input
}

// isSafeToExpand reports whether a variable is known to hold neither a secret nor a command.
func (r *reader) isSafeToExpand(name string) bool {
	return harmlessVariable(name) || r.constants[name] != "" || wordlist.Among(name, "HOME PWD PATH USER SHELL OSTYPE TMPDIR")
}

func isStream(file string) bool {
	file = path.Clean(file)
	isDevice := strings.HasPrefix(file, "/dev/") && file != "/dev/null"
	return file == "-" || isDevice || strings.HasPrefix(file, "/proc/")
}

func (r *reader) assign(assignment string, from origin) {
	s := r.add([]argument{{text: assignment}}, from)
	if s == nil {
		return
	}
	s.assigns = true
	name, value, _ := strings.Cut(assignment, "=")
	r.mentions[name] = max(r.mentions[name], 1)
	switch {
	case wordlist.Among(name, "EDITOR VISUAL PAGER GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_PAGER GIT_SSH_COMMAND GIT_EXTERNAL_DIFF PROMPT_COMMAND"):
		r.read(value, origin{parent: s, guessed: true})
	case name == "GIT_CONFIG_PARAMETERS" || (strings.HasPrefix(name, "GIT_CONFIG_KEY_") && gitRunsSetting(value)):
		r.unclear("it gives git a command through the environment")
	}
}

func (r *reader) add(args []argument, from origin) *step {
	const maxSteps = 2000
	if len(r.steps) == maxSteps {
		r.unclear("it has too many commands to check")
		return nil
	}
	s := &step{args: args, dirs: r.dirs, parent: from.parent, offset: from.offset, guessed: from.guessed}
	r.steps = append(r.steps, s)
	return s
}

// changeDir follows cd, which reads ".." by name rather than through links.
func (r *reader) changeDir(target string) {
	const maxDirs = 16
	var dirs []string
	for _, dir := range r.dirs {
		switch {
		case !known(dir+target) || len(r.visited) >= maxDirs:
			dir = someValue
		case filepath.IsAbs(target):
			dir = filepath.Clean(target)
		default:
			dir = filepath.Join(dir, target)
		}
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
		if !slices.Contains(r.visited, dir) {
			r.visited = append(slices.Clip(r.visited), dir)
		}
	}
	r.dirs = dirs
}

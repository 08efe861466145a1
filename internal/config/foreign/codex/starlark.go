package codex

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// This file reads the part of Starlark in which rules are written: calls, strings, lists, variables, + and for loops.

// A value is a string or a list.
type value struct {
	text   string
	items  []value
	isList bool
}

// A call is a statement such as prefix_rule(pattern = ["rm"]). An argument without a name is under its position, from "0".
type call struct {
	name string
	args map[string]value
}

// A statement is one logical line, with the indented lines below it.
type statement struct {
	line, indent int
	tokens       []string
	body         []statement
}

// split returns the statements of a file.
func split(content string) []statement {
	const text = `r?(?:"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')`
	var lines []statement
	line := 1
	indent := 0
	depth := 0
	isOpen := false
	for _, token := range regexp.MustCompile(`(?s)`+text+`|#[^\n]*|\w+|\\\n|.`).FindAllString(content, -1) {
		switch {
		case token == "\n":
			isOpen = isOpen && depth > 0
			indent = 0
		case token[0] == '#' || token == "\\\n" || strings.TrimSpace(token) == "":
			indent++
		default:
			if !isOpen {
				lines = append(lines, statement{line: line, indent: indent})
				isOpen = true
			}
			last := &lines[len(lines)-1]
			last.tokens = append(last.tokens, token)
			depth += nesting(token)
		}
		line += strings.Count(token, "\n")
	}
	return nest(lines)
}

func nesting(token string) int {
	switch token {
	case "(", "[", "{":
		return 1
	case ")", "]", "}":
		return -1
	}
	return 0
}

// nest moves the lines that are indented below one that ends with a colon into its body.
func nest(lines []statement) (statements []statement) {
	for len(lines) > 0 {
		head := lines[0]
		end := 1
		opensBlock := head.tokens[len(head.tokens)-1] == ":"
		for opensBlock && end < len(lines) && lines[end].indent > head.indent {
			end++
		}
		head.body = nest(lines[1:end])
		statements = append(statements, head)
		lines = lines[end:]
	}
	return statements
}

// An interpreter runs statements.
type interpreter struct {
	variables map[string]value
	onCall    func(call) error
	budget    int      // values that may still be made, so that no file takes long
	tokens    []string // what is left of the statement in hand
}

var errUnsupported = errors.New("it is more than the calls, lists, variables and for loops that Kerf reads")

func (in *interpreter) run(s statement) error {
	in.tokens = s.tokens
	name := in.next()
	switch {
	case name == "for":
		return in.loop(s.body)
	case in.take("="):
		assigned, err := in.sum()
		if err != nil || len(in.tokens) > 0 {
			delete(in.variables, name)
			return errUnsupported
		}
		in.variables[name] = assigned
		return nil
	case in.take("("):
		c, err := in.arguments(name)
		if err != nil {
			return err
		}
		return in.onCall(c)
	}
	return errUnsupported
}

func (in *interpreter) loop(body []statement) error {
	name := in.next()
	if !in.take("in") {
		return errUnsupported
	}
	list, err := in.sum()
	if err != nil {
		return err
	}
	if !list.isList || !slices.Equal(in.tokens, []string{":"}) {
		return errUnsupported
	}
	for _, item := range list.items {
		in.variables[name] = item
		for _, s := range body {
			if err := in.run(s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (in *interpreter) arguments(name string) (call, error) {
	c := call{name: name, args: map[string]value{}}
	for !in.take(")") {
		key := fmt.Sprint(len(c.args))
		if len(in.tokens) > 1 && in.tokens[1] == "=" {
			key = in.next()
			in.next()
		}
		arg, err := in.sum()
		if err != nil {
			return c, err
		}
		c.args[key] = arg
		if !in.take(",") && !in.peek(")") {
			return c, errUnsupported
		}
	}
	if len(in.tokens) > 0 {
		return c, errUnsupported
	}
	return c, nil
}

// sum reads values that are joined by +.
func (in *interpreter) sum() (value, error) {
	total, err := in.operand()
	for err == nil && in.take("+") {
		var more value
		more, err = in.operand()
		total.text += more.text
		total.items = slices.Concat(total.items, more.items)
	}
	in.budget -= 1 + len(total.text) + len(total.items)
	return total, err
}

func (in *interpreter) operand() (value, error) {
	in.budget--
	if in.budget < 0 {
		return value{}, errors.New("the file makes too many values")
	}
	token := in.next()
	if known, ok := in.variables[token]; ok {
		return known, nil
	}
	if len(token) > 1 && strings.ContainsAny(token[len(token)-1:], `"'`) {
		return value{text: unquote(token)}, nil
	}
	if token != "[" {
		return value{}, errUnsupported
	}
	list := value{isList: true}
	for !in.take("]") {
		item, err := in.sum()
		if err != nil {
			return list, err
		}
		list.items = append(list.items, item)
		if !in.take(",") && !in.peek("]") {
			return list, errUnsupported
		}
	}
	return list, nil
}

func unquote(token string) string {
	token, isRaw := strings.CutPrefix(token, "r")
	quotes := 1
	if len(token) >= 6 && token[1] == token[0] {
		quotes = 3
	}
	token = token[quotes : len(token)-quotes]
	if isRaw {
		return token
	}
	return strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\n`, "\n", `\t`, "\t", "\\\n", "").Replace(token)
}

func (in *interpreter) peek(token string) bool { return len(in.tokens) > 0 && in.tokens[0] == token }

func (in *interpreter) take(token string) bool {
	found := in.peek(token)
	if found {
		in.next()
	}
	return found
}

// next returns the next token, or "" at the end.
func (in *interpreter) next() string {
	if len(in.tokens) == 0 {
		return ""
	}
	token := in.tokens[0]
	in.tokens = in.tokens[1:]
	return token
}

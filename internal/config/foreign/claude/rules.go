package claude

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kerf/kerf/internal/base/wordlist"
	"github.com/kerf/kerf/internal/config/foreign"
)

// differentAlone lists the programs that, with no arguments, print every variable or run their input.
const differentAlone = "env set export declare sh bash zsh python python3 node"

// A translator turns Claude Code's permission rules into Kerf's.
type translator struct {
	Place
	// narrows is set for deny and ask rules, which must name at least what Claude Code's do. Allow rules must name no more.
	narrows bool
}

// rules translates one rule, such as Bash(git push:*) or Read(./secrets/**).
func (t translator) rules(written string) ([]string, error) {
	name, subject, bracketed := strings.Cut(strings.TrimSpace(written), "(")
	subject, closed := strings.CutSuffix(subject, ")")
	name = strings.TrimSpace(name)
	subject = unescape(strings.TrimSpace(subject))
	if bracketed && !closed {
		return nil, errors.New("it does not end with a closing bracket")
	}
	tool, known := foreign.OwnTool(name)
	if !known && (name != "*" || !t.narrows) {
		return nil, fmt.Errorf("there is no tool in Kerf for %s", name)
	}
	if subject == "*" {
		subject = ""
	}
	rules, err := t.forTool(name, tool, subject)
	if err != nil {
		return nil, err
	}
	return rules, foreign.CheckRules(rules)
}

// unescape removes the backslash that Claude Code puts before a round bracket or a backslash when it saves a rule.
func unescape(subject string) string {
	return strings.NewReplacer(`\(`, "(", `\)`, ")", `\\`, `\`).Replace(subject)
}

func (t translator) forTool(name, tool, subject string) ([]string, error) {
	reads := wordlist.AmongFold(tool, "read_file list_dir glob grep")
	writes := wordlist.AmongFold(tool, "write_file edit_file")
	isForFiles := reads || writes
	switch {
	case subject == "" && wordlist.AmongFold(name, "NotebookEdit NotebookRead"):
		return t.files(tool, "*.ipynb")
	case subject == "" && isForFiles && !t.narrows: // the whole tool would reach outside the project
		return t.files(tool, "./**")
	case subject == "":
		return []string{tool}, nil
	case reads:
		return t.files("read_file", subject)
	case writes:
		return t.files("edit_file", subject)
	case tool == "run_shell":
		return t.command(subject)
	case tool == "read_url":
		host, ok := strings.CutPrefix(subject, "domain:")
		if !ok {
			return nil, errors.New("it names no domain, as WebFetch(domain:example.com) does")
		}
		return []string{"read_url(" + strings.TrimSpace(host) + ")"}, nil
	case tool == "task" && !strings.Contains(subject, ":"):
		return agentRules(subject), nil
	}
	return nil, fmt.Errorf("no rule in Kerf looks at the arguments of %s", name)
}

// agentRules names a sub-agent and, for a built-in one, those of Kerf's that do its work.
func agentRules(name string) []string {
	rules := []string{"task(" + name + ")"}
	switch strings.ToLower(name) {
	case "explore":
		return append(rules, "task(researcher)")
	case "general-purpose": // which a call with no name gets
		return append(rules, "task(researcher)", "task(worker)")
	}
	return rules
}

// command translates a pattern for a command's text, in which * stands for any characters.
func (t translator) command(pattern string) ([]string, error) {
	if prefix, ok := strings.CutSuffix(pattern, ":*"); ok {
		pattern = prefix + " *"
	}
	if regexp.MustCompile(`^(host|text|run_in_background|dangerouslyDisableSandbox|timeout|description):`).MatchString(pattern) {
		return nil, errors.New("it is about an argument of the tool, and not about the command")
	}
	// A last * that ends a word also stands for further words.
	byWords := "run_shell(" + pattern + ")"
	if strings.HasSuffix(pattern, "*") && !strings.HasSuffix(pattern, " *") {
		byWords = "run_shell(" + pattern + " *)"
	}
	isPlain := foreign.CheckRules([]string{byWords}) == nil
	if !t.narrows {
		if !isPlain {
			return nil, errors.New("an allow rule in Kerf names one plain command")
		}
		return []string{byWords}, nil
	}
	byText := "run_shell(text: " + pattern + ")"
	switch {
	case !isPlain || strings.HasPrefix(pattern, "*"):
		return []string{byText}, nil
	case wordlist.AmongFold(pattern, differentAlone): // by words, it would also stop `set -e` and `python build.py`
		return []string{byText}, nil
	case strings.Contains(strings.TrimSuffix(pattern, " *"), "*"): // it may stand for several words
		return []string{byWords, byText}, nil
	}
	return []string{byWords}, nil
}

// files translates a pattern in the style of .gitignore. It starts at the root with //, at the home with ~/,
// at the file's own folder with /, and else at the project.
func (t translator) files(tool, pattern string) ([]string, error) {
	if strings.HasPrefix(pattern, "!") {
		return nil, errors.New("a rule in Kerf has no exceptions")
	}
	full := pattern
	isInProject := false
	switch {
	case strings.HasPrefix(pattern, "//"):
		full = pattern[1:]
	case pattern == "~" || strings.HasPrefix(pattern, "~/"):
	case strings.HasPrefix(pattern, "/"):
		full = path.Join(literal(t.Base), pattern)
		isInProject = !t.IsUsers
	default:
		full = t.inProject(pattern)
		isInProject = true
	}
	isInProject = isInProject && !strings.Contains(pattern, "..")
	if !t.narrows && wordlist.AmongFold(tool, "write_file edit_file") && !isInProject {
		return nil, errors.New("it would let files outside the project be changed; use --mount for that")
	}
	return []string{tool + "(" + full + ")"}, nil
}

// inProject anchors a relative pattern. One name alone, of a file or of a folder, is denied at any depth.
func (t translator) inProject(pattern string) string {
	pattern = path.Clean(pattern)
	name, isFolder := strings.CutSuffix(pattern, "/**")
	isOneName := !strings.Contains(name, "/") && !wordlist.AmongFold(name, ". .. **")
	if isOneName && (t.narrows || !isFolder) {
		pattern = "**/" + pattern
	}
	if t.IsUsers { // they hold in every project, so they stay relative
		return "./" + pattern
	}
	return path.Join(literal(t.Project), pattern)
}

// literal returns a folder as a pattern that fits only it.
func literal(dir string) string {
	return regexp.MustCompile(`[*?\[\]{}]`).ReplaceAllString(filepath.ToSlash(dir), `\$0`)
}

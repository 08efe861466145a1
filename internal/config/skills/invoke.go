package skills

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kerf/kerf/internal/config/foreign"
)

// An Invocation is what "/NAME arguments" comes to.
type Invocation struct {
	Message  string   // for the model
	Commands []string // that the instructions hold as !`command`, whose output is to follow the message
}

const (
	placeholderPattern = `\$(?:ARGUMENTS(?:\[\d+\]|\b)|\d+\b|\{CLAUDE_SKILL_DIR\})`
	commandPattern     = "(?m)(?:^|\\s)!`([^`\n]+)`|^```!\\s*\n((?s:.*?))\n```"
)

// Invoke returns the skill's instructions as they are now.
// $ARGUMENTS stands for the arguments, and $ARGUMENTS[N] for one of them, from 0.
// Without $ARGUMENTS, the arguments follow the instructions.
// Outside a command, $N may as well be a price or part of a script, so it stays, and a note gives the argument that it may mean.
func (s Skill) Invoke(arguments string) (Invocation, error) {
	doc, err := s.read()
	if err != nil {
		return Invocation{}, fmt.Errorf("skill %s: %w", s.Name, err)
	}
	body := cmp.Or(doc.Body, doc.Text("description"))
	f := &filler{skill: s, arguments: strings.TrimSpace(arguments), words: splitArguments(arguments)}

	// The commands are found first, so that no argument can add one.
	var invoked Invocation
	var filled strings.Builder
	done := 0
	for _, at := range regexp.MustCompile(commandPattern).FindAllStringSubmatchIndex(body, -1) {
		start := max(at[2], at[4])
		end := max(at[3], at[5])
		command := f.fillCommand(body[start:end])
		invoked.Commands = append(invoked.Commands, command)
		filled.WriteString(f.fillText(body[done:start]) + command)
		done = end
	}
	filled.WriteString(f.fillText(body[done:]))

	intro := fmt.Sprintf("Follow the skill %s. Paths in it are relative to %s.", s.Name, oneLine(s.Dir))
	if s.IsCommand {
		intro = "Follow the command /" + s.Name + "."
	}
	invoked.Message = intro + "\n\n" + filled.String() + f.notes()
	return invoked, nil
}

// A filler puts the arguments of one invocation in the place of its placeholders.
type filler struct {
	skill     Skill
	arguments string
	words     []string

	placed   bool     // all the arguments have been
	meanings []string // of the $N that stay
}

// word returns the argument that $N or $ARGUMENTS[N] names, if it was given.
func (f *filler) word(placeholder string) (word string, given bool) {
	index, isLong := strings.CutPrefix(placeholder[1:], "ARGUMENTS")
	n, err := strconv.Atoi(strings.Trim(index, "[]"))
	if !isLong {
		n -= f.skill.firstArgument
	}
	if err != nil || n < 0 || n >= len(f.words) {
		return "", false
	}
	return f.words[n], true
}

func (f *filler) fillText(text string) string {
	return regexp.MustCompile(placeholderPattern).ReplaceAllStringFunc(text, func(found string) string {
		word, given := f.word(found)
		switch {
		case found == "$ARGUMENTS":
			f.placed = true
			return f.arguments
		case found == "${CLAUDE_SKILL_DIR}":
			return f.skill.Dir
		case strings.HasPrefix(found, "$ARGUMENTS"):
			return word
		case given:
			f.meanings = append(f.meanings, fmt.Sprintf("%s is %q", found, word))
		}
		return found
	})
}

// fillCommand quotes each argument for where it stands, so that the shell takes it as text.
func (f *filler) fillCommand(command string) string {
	quote := "" // that is open
	return regexp.MustCompile(placeholderPattern+`|\\.|['"]`).ReplaceAllStringFunc(command, func(found string) string {
		if found[0] != '$' {
			if found == quote {
				quote = ""
			} else if quote == "" && found[0] != '\\' {
				quote = found
			}
			return found
		}
		var words []string
		word, given := f.word(found)
		switch {
		case found == "$ARGUMENTS":
			words = f.words
		case found == "${CLAUDE_SKILL_DIR}":
			words = []string{f.skill.Dir}
		case strings.HasPrefix(found, "$ARGUMENTS"), given && quote != "'":
			words = []string{word}
		default: // as in awk '{print $1}'
			return found
		}
		return quoteWithin(quote, words)
	})
}

func quoteWithin(quote string, words []string) string {
	if quote != "" {
		return quote + foreign.Quote(strings.Join(words, " ")) + quote
	}
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, foreign.Quote(word))
	}
	return strings.Join(quoted, " ")
}

// notes returns what follows the instructions.
func (f *filler) notes() (text string) {
	if !f.placed && f.arguments != "" {
		text = "\n\nARGUMENTS: " + f.arguments
	}
	if len(f.meanings) > 0 {
		slices.Sort(f.meanings)
		text += "\n\nWhere it stands for an argument, not a price or a script's variable: " + strings.Join(slices.Compact(f.meanings), ", ")
	}
	return text
}

// splitArguments splits at spaces, keeping a quoted phrase together.
func splitArguments(arguments string) []string {
	var words []string
	for _, match := range regexp.MustCompile(`"([^"]*)"|'([^']*)'|(\S+)`).FindAllStringSubmatch(arguments, -1) {
		words = append(words, match[1]+match[2]+match[3])
	}
	return words
}

package transcript

import (
	"bufio"
	"fmt"
	"regexp"
	"strings"
)

func writeMarkdown(w *bufio.Writer, doc document) {
	fmt.Fprintf(w, "# Kerf session%s\n\n", codeSpan(doc.session))
	for _, f := range doc.facts {
		fmt.Fprintf(w, "- %s:%s\n", f.name, codeSpan(f.value))
	}
	// A tag, an image that would be fetched, or a link definition, which reaches past its own message.
	active := regexp.MustCompile(`<[A-Za-z/!?]|!\[|\]:`)
	for _, s := range doc.sections {
		heading := "###"
		if s.role == roleUser || s.role == roleAgent {
			heading = "##"
		}
		fmt.Fprintf(w, "\n%s %s%s\n", heading, s.title, codeSpan(s.subject))
		switch {
		case active.MatchString(s.prose):
			fmt.Fprintf(w, "\n%s\n", fenced("markdown", s.prose))
		case s.prose != "": // a quotation ends any fence that is left open in it
			fmt.Fprintf(w, "\n> %s\n", strings.ReplaceAll(s.prose, "\n", "\n> "))
		}
		for _, l := range s.listings {
			if l.title != "" {
				fmt.Fprintf(w, "\n%s:\n", l.title)
			}
			fmt.Fprintf(w, "\n%s\n", fenced(l.language, l.text))
		}
		for _, image := range s.images {
			fmt.Fprintf(w, "\n%s\n", imageNote(image))
		}
	}
}

func fenced(language, code string) string {
	fence := backticksAround(code, 3)
	return fence + language + "\n" + code + "\n" + fence
}

// codeSpan returns a line as inline code after a space, or nothing for an empty line.
func codeSpan(line string) string {
	if line == "" {
		return ""
	}
	ticks := backticksAround(line, 1)
	if len(ticks) > 1 {
		line = " " + line + " "
	}
	return " " + ticks + line + ticks
}

// backticksAround returns a run of backticks that is longer than any in s.
func backticksAround(s string, least int) string {
	run := 0
	for _, r := range s {
		if run++; r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

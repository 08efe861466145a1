package transcript

import (
	"bufio"
	"fmt"
	"regexp"
	"strings"

	"github.com/kerf/kerf/internal/base/display"
)

func writeMarkdown(w *bufio.Writer, doc document) {
	fmt.Fprintf(w, "# Kerf session%s\n\n", spacedCode(doc.session))
	for _, f := range doc.facts {
		fmt.Fprintf(w, "- %s:%s\n", f.name, spacedCode(f.value))
	}
	// A tag, an image that would be fetched, or a link definition, which reaches past its own message.
	active := regexp.MustCompile(`<[A-Za-z/!?]|!\[|\]:`)
	for _, s := range doc.sections {
		heading := "###"
		if s.role == roleUser || s.role == roleAgent {
			heading = "##"
		}
		fmt.Fprintf(w, "\n%s %s%s\n", heading, s.title, spacedCode(s.subject))
		switch {
		case active.MatchString(s.prose):
			fmt.Fprintf(w, "\n%s\n", display.Fenced("markdown", s.prose))
		case s.prose != "": // a quotation ends any fence that is left open in it
			fmt.Fprintf(w, "\n> %s\n", strings.ReplaceAll(s.prose, "\n", "\n> "))
		}
		for _, l := range s.listings {
			if l.title != "" {
				fmt.Fprintf(w, "\n%s:\n", l.title)
			}
			fmt.Fprintf(w, "\n%s\n", display.Fenced(l.language, l.text))
		}
		for _, image := range s.images {
			fmt.Fprintf(w, "\n%s\n", imageNote(image))
		}
	}
}

// spacedCode returns a line as inline code after a space, or nothing for an empty line.
func spacedCode(line string) string {
	if line == "" {
		return ""
	}
	return " " + display.CodeSpan(line)
}

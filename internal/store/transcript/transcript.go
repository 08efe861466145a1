// Package transcript writes a conversation for people and programs to read, and reads those that other programs wrote.
package transcript

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/kerf/kerf"
)

// Meta says which session a transcript is of.
type Meta struct {
	ID, Workspace, Container string
	Mounts                   []string
	// Title says what a call does, in a line. If it is nil, a call goes by its name.
	Title func(kerf.Call) string

	// Only atif has a place for these.
	Version   string // Kerf's
	Subagents Subagents
}

// Formats returns the formats that Write knows.
func Formats() []string { return []string{"md", "html", "debug", "atif"} }

// Write writes the current conversation: what was undone is left out, and what was compacted is not.
func Write(w io.Writer, format string, meta Meta, history kerf.History) error {
	out := bufio.NewWriter(w) // it keeps the first error for Flush
	switch format {
	case "md":
		writeMarkdown(out, outline(meta, history))
	case "html":
		writeHTML(out, outline(meta, history))
	case "debug":
		log := NewDebugLog(out, meta, nil, false)
		for _, entry := range history.Current() {
			if err := log.Write(entry); err != nil {
				return err
			}
		}
	case "atif":
		if err := writeATIF(out, meta, history); err != nil {
			return err
		}
	default:
		return fmt.Errorf("there is no format %q; use one of %s", format, strings.Join(Formats(), ", "))
	}
	return out.Flush()
}

func isMessage(entry kerf.Entry) bool { return entry.Input != nil || entry.Reply != nil }

func count(history kerf.History, match func(kerf.Entry) bool) (n int) {
	for _, entry := range history {
		if match(entry) {
			n++
		}
	}
	return n
}

func imageNote(image kerf.Image) string {
	return fmt.Sprintf("[An image of %d bytes is not shown.]", len(image.Data))
}

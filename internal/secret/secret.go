// Package secret keeps API keys out of output, logs, journals and commands' environments.
package secret

import (
	"io"
	"slices"
	"strings"
)

const (
	mask = "[redacted]"
	// minLength spares the placeholders that local servers are given, such as "ollama" or "x".
	minLength = 8
)

// Set is some keys. Its zero value hides nothing.
type Set []string

// NewSet returns a Set of the values that are long enough to be keys.
func NewSet(values ...string) Set {
	set := slices.DeleteFunc(slices.Clone(values), func(v string) bool { return len(v) < minLength })
	slices.SortFunc(set, func(a, b string) int { return len(b) - len(a) }) // one key may hold another
	return set
}

// Redact returns text with each key masked.
func (s Set) Redact(text string) string {
	for _, key := range s {
		text = strings.ReplaceAll(text, key, mask)
	}
	return text
}

// Writer returns a writer that masks keys on their way to w, also when one is split
// between writes. It holds back only what could be the start of a key; Close writes that.
func (s Set) Writer(w io.Writer) io.WriteCloser { return &writer{keys: s, to: w} }

type writer struct {
	keys Set
	to   io.Writer
	held string
}

func (w *writer) Write(p []byte) (int, error) {
	if len(w.keys) == 0 {
		return w.to.Write(p)
	}
	text := w.keys.Redact(w.held + string(p))
	safe := len(text)
	for _, key := range w.keys {
		for start := max(0, len(text)-len(key)+1); start < safe; start++ {
			if strings.HasPrefix(key, text[start:]) {
				safe = start
			}
		}
	}
	w.held = text[safe:]
	_, err := io.WriteString(w.to, text[:safe])
	return len(p), err
}

func (w *writer) Close() error {
	if w.held == "" {
		return nil
	}
	_, err := io.WriteString(w.to, w.held)
	w.held = ""
	return err
}

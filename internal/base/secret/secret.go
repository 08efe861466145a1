// Package secret keeps API keys out of output, logs, journals and commands' environments.
package secret

import (
	"io"
	"slices"
	"strings"
)

// Mask is what stands in the place of a key.
const Mask = "[redacted]"

// isPlaceholder reports whether a value is one that local servers are given for want of a key,
// such as "x" or "sk-no-key-required". Masking it would garble ordinary text.
func isPlaceholder(value string) bool {
	const minLength = 8
	const words = " sk api key token no not none needed required used unused empty dummy fake placeholder anything changeme " +
		"your here local lm studio lmstudio ollama llama cpp llamacpp localai vllm abc123 "
	parts := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return strings.ContainsRune("-_. ", r) })
	return len(value) < minLength || !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(words, " "+part+" ") })
}

// Set is some keys. Its zero value hides nothing.
type Set []string

// NewSet returns a Set of the values that are not placeholders.
func NewSet(values ...string) Set {
	set := slices.DeleteFunc(slices.Clone(values), isPlaceholder)
	slices.SortFunc(set, func(a, b string) int { return len(b) - len(a) }) // one key may hold another
	return set
}

// Redact returns text with each key masked.
func (s Set) Redact(text string) string {
	for _, key := range s {
		text = strings.ReplaceAll(text, key, Mask)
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

// Package secret keeps keys, tokens and passwords out of output, logs and journals.
//
// A [Set] masks by value. It learns values from variables and from files, and it knows the shapes
// that common tokens have. values.go decides which values are secret, and file.go finds them in files.
package secret

import (
	"net/url"
	"slices"
	"strings"
	"sync"
)

const (
	// Mask is what stands in the place of a secret in output.
	Mask = "[redacted]"
	// StandIn is what stands in its place in a file that a command reads. It needs no quoting in any format.
	StandIn = "hidden-by-kerf"
	// HiddenNote stands in the place of a file that is hidden whole. It is a comment in most files that hold secrets.
	HiddenNote = "# hidden by Kerf's sandbox\n"
)

// CountPlaceholders returns how often text has Mask or StandIn.
func CountPlaceholders(text string) int {
	return strings.Count(text, Mask) + strings.Count(text, StandIn)
}

// isDummy reports whether a value is one that local servers are given for want of a key,
// such as "x" or "sk-no-key-required". Masking it would garble ordinary text.
func isDummy(value string) bool {
	const minLength = 8
	const words = " sk api key token no not none needed required used unused empty dummy fake placeholder anything changeme " +
		"your here local lm studio lmstudio ollama llama cpp llamacpp localai vllm abc123 "
	parts := strings.FieldsFunc(strings.ToLower(value), func(r rune) bool { return strings.ContainsRune("-_. ", r) })
	return len(value) < minLength || !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(words, " "+part+" ") })
}

// A Value is one secret.
type Value struct {
	Text string
	// Beside, if set, is the name after which alone it is masked, because it is too short or too like a word to be masked everywhere.
	Beside string
}

// A Set is some secrets. Its copies share what it learns, and it is safe for concurrent use. The zero Set hides nothing.
type Set struct{ known *known }

type known struct {
	mu     sync.RWMutex
	values []Value
	shapes bool
	exempt map[string]bool // what has a secret's shape, and is none
}

// NewSet returns a Set of the keys that are not dummies.
func NewSet(keys ...string) Set {
	s := Set{new(known)}
	s.LearnKeys(keys...)
	return s
}

// LearnKeys adds the keys that are not dummies.
func (s Set) LearnKeys(keys ...string) {
	for _, key := range keys {
		if !isDummy(key) {
			s.Learn(Value{Text: key})
		}
	}
}

// MaskShapes has s also mask what looks like a secret: a well-known token, a private key, a password in a URL or an assignment.
func (s Set) MaskShapes() {
	s.known.mu.Lock()
	defer s.known.mu.Unlock()
	s.known.shapes = true
}

// Learn adds values, for good.
func (s Set) Learn(values ...Value) {
	if s.known == nil {
		return
	}
	s.known.mu.Lock()
	defer s.known.mu.Unlock()
	for _, value := range values {
		for _, text := range spellings(value.Text) {
			spelt := Value{Text: text, Beside: value.Beside}
			if text != "" && !slices.Contains(s.known.values, spelt) {
				s.known.values = append(s.known.values, spelt)
			}
		}
	}
}

// spellings returns a secret and, for a password with punctuation, how programs print it: as read from between quotes, in a string, and in a URL.
func spellings(written string) []string {
	const keyLine = 64 // a key has many such lines, and each value slows all output
	if len(written) >= keyLine {
		return []string{written}
	}
	var all []string
	unquoted := strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`).Replace(written)
	for _, text := range []string{written, unquoted} {
		escaped := strings.ReplaceAll(text, `\`, `\\`)
		inQuery := url.QueryEscape(text)
		all = append(all, text, escaped, strings.ReplaceAll(escaped, `"`, `\"`), inQuery, strings.ReplaceAll(inQuery, "+", "%20"))
	}
	return all
}

// Len returns how many values s has learnt.
func (s Set) Len() int {
	if s.known == nil {
		return 0
	}
	s.known.mu.RLock()
	defer s.known.mu.RUnlock()
	return len(s.known.values)
}

// Exempt says that whoever reads the masked output wrote text, so nothing in it is masked for its shape alone.
func (s Set) Exempt(text string) {
	if s.known == nil {
		return
	}
	s.known.mu.Lock()
	defer s.known.mu.Unlock()
	for _, at := range findShapes(text) {
		if s.known.exempt == nil {
			s.known.exempt = map[string]bool{}
		}
		s.known.exempt[strings.Clone(at.in(text))] = true
	}
}

// Redact returns text with each secret masked.
func (s Set) Redact(text string) string { return replace(text, s.find(text), Mask) }

// Lost reports whether after has a placeholder for a secret that before held, and no longer that secret.
func (s Set) Lost(before, after string) bool {
	if CountPlaceholders(after) <= CountPlaceholders(before) {
		return false
	}
	return slices.ContainsFunc(s.find(before), func(at span) bool {
		return strings.Count(after, at.in(before)) < strings.Count(before, at.in(before))
	})
}

// A span is a part of a text.
type span struct{ start, end int }

func (at span) in(text string) string { return text[at.start:at.end] }

// find returns where text has secrets, in order and without overlap.
func (s Set) find(text string) (spans []span) {
	if s.known == nil {
		return nil
	}
	s.known.mu.RLock()
	defer s.known.mu.RUnlock()
	if s.known.shapes {
		spans = slices.DeleteFunc(findShapes(text), func(at span) bool { return s.known.exempt[at.in(text)] })
	}
	for _, value := range s.known.values {
		spans = append(spans, value.find(text)...)
	}
	return merge(spans)
}

func (v Value) find(text string) (spans []span) {
	if v.Beside == "" {
		for start := range indexes(text, v.Text) {
			spans = append(spans, span{start, start + len(v.Text)})
		}
		return spans
	}
	for name := range indexes(text, v.Beside) {
		start := afterSeparator(text, name+len(v.Beside))
		end := start + len(v.Text)
		if start > name+len(v.Beside) && strings.HasPrefix(text[start:], v.Text) && !isWordAt(text, end) {
			spans = append(spans, span{start, end})
		}
	}
	return spans
}

// afterSeparator returns where a value starts, if its name ends at i; or i, if no separator follows.
func afterSeparator(text string, i int) int {
	rest := strings.TrimLeft(text[i:], " \t\"'=:>")
	end := len(text) - len(rest)
	if !strings.ContainsAny(text[i:end], "=:>") {
		return i
	}
	return end
}

// merge sorts spans, and joins those that overlap.
func merge(spans []span) (merged []span) {
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	for _, at := range spans {
		if last := len(merged) - 1; last >= 0 && at.start < merged[last].end {
			merged[last].end = max(merged[last].end, at.end)
		} else {
			merged = append(merged, at)
		}
	}
	return merged
}

// replace puts placeholder in the place of each of the spans, which are merged.
func replace(text string, spans []span, placeholder string) string {
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for _, at := range spans {
		out.WriteString(text[done:at.start])
		out.WriteString(placeholder)
		done = at.end
	}
	out.WriteString(text[done:])
	return out.String()
}

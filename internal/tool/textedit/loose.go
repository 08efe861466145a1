package textedit

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/kerf/kerf/internal/base/truncate"
)

// matchLoosely finds the one run of whole lines that differs from from only in whitespace.
// It returns the edit restated: where it starts, the file's own text, and to, indented to fit.
func matchLoosely(content, from, to string) (starts []int, actual, fitted string, err error) {
	for strings.HasPrefix(from, "\n") && strings.HasPrefix(to, "\n") {
		from = from[1:]
		to = to[1:]
	}
	if strings.TrimSpace(from) == "" {
		return nil, "", "", errors.New("old_string was not found, and is only whitespace; include some text")
	}
	lines := splitLines(content)
	wanted := splitLines(from)
	keys := collapseSpaces(lines)
	wantedKeys := collapseSpaces(wanted)
	joined := "\n" + strings.Join(keys, "\n") + "\n"
	found := indexes(joined, "\n"+strings.Join(wantedKeys, "\n")+"\n", false)
	switch {
	case len(found) == 0:
		return nil, "", "", errors.New("old_string was not found." + describeNearest(lines, keys, wantedKeys))
	case len(found) > 1:
		return nil, "", "", fmt.Errorf("old_string matches only if whitespace is ignored, and then more than once (lines %s). "+
			"Copy it exactly, with more of the lines around it", lineList(joined, found))
	}
	first := lineAt(joined, found[0]) - 1
	start := 0
	for _, line := range lines[:first] {
		start += len(line)
	}
	actual = strings.Join(lines[first:first+len(wanted)], "")
	if !strings.HasSuffix(from, "\n") {
		actual = strings.TrimSuffix(actual, "\n")
	} else if !strings.HasSuffix(actual, "\n") { // the file has no final newline, and gets none
		from = strings.TrimSuffix(from, "\n")
		to = strings.TrimSuffix(to, "\n")
	}
	fitted = reindent(strings.Split(from, "\n"), strings.Split(actual, "\n"), strings.Split(to, "\n"), styleOf(lines))
	if fitted == actual {
		return nil, "", "", errors.New("old_string differs from the file in whitespace, and new_string " +
			"changes nothing once indented as the file is. Read those lines again and copy them exactly")
	}
	return []int{start}, actual, fitted, nil
}

// collapseSpaces returns lines with the whitespace at their ends gone, and each run of it within as one space.
func collapseSpaces(lines []string) []string {
	keys := make([]string, len(lines))
	for i, line := range lines {
		keys[i] = strings.Join(strings.Fields(line), " ")
	}
	return keys
}

// reindent writes the lines of to in the file's whitespace. from and actual are the same lines,
// as the model wrote them and as the file has them. A line that the edit keeps stays as it is.
func reindent(from, actual, to []string, file indentStyle) string {
	fitted := slices.Clone(to)
	head := 0
	tail := 0
	for ; head < min(len(from), len(to)) && from[head] == to[head]; head++ {
		fitted[head] = actual[head]
	}
	for ; head+tail < min(len(from), len(to)) && from[len(from)-1-tail] == to[len(to)-1-tail]; tail++ {
		fitted[len(to)-1-tail] = actual[len(from)-1-tail]
	}
	indents := newIndentMap(from, actual, to, file)
	for i := head; i < len(to)-tail; i++ {
		indent, rest := cutIndent(to[i])
		switch {
		case rest == "":
			fitted[i] = ""
		case i == 0 && indents.midLine:
			own, _ := cutIndent(actual[0])
			fitted[i] = own + to[i]
		default:
			fitted[i] = indents.translate(indent) + rest
		}
	}
	return strings.Join(fitted, "\n")
}

// describeNearest describes the lines of the file that are most like the wanted ones.
func describeNearest(lines, keys, wanted []string) string {
	const maxWanted, maxShown = 40, 30
	wanted = wanted[:min(len(wanted), maxWanted)]
	best := 0
	bestScore := 0
	for start := range keys {
		score := 0
		for i, key := range keys[start:min(len(keys), start+len(wanted))] {
			if head, tail := commonEnds(key, wanted[i]); head+tail > 2 {
				score += head + tail
			}
		}
		if score > bestScore {
			best = start
			bestScore = score
		}
	}
	if bestScore == 0 {
		return " Nothing in the file is like it; read the file again."
	}
	var out strings.Builder
	out.WriteString(" The nearest lines are:\n")
	valid := true
	for i := max(best-1, 0); i < min(len(lines), best+min(len(wanted), maxShown)+1); i++ {
		fmt.Fprintf(&out, "%d\t%s\n", i+1, truncate.Head(strings.TrimSuffix(lines[i], "\n"), 300))
		valid = valid && utf8.ValidString(lines[i])
	}
	if !valid {
		out.WriteString("Bytes that are not UTF-8 show as \uFFFD and cannot be matched; leave them out of old_string.")
	}
	return strings.ToValidUTF8(out.String(), "\uFFFD")
}

// PlainText returns s with each kind of space, quote and dash as the one on a keyboard, and no invisible marks.
func PlainText(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII }) {
		return s
	}
	return strings.Map(func(r rune) rune {
		switch {
		case strings.ContainsRune("‘’‚‛ʼ", r):
			return '\''
		case strings.ContainsRune("“”„‟", r):
			return '"'
		case unicode.Is(unicode.Pd, r) || r == '−':
			return '-'
		case unicode.Is(unicode.Cf, r):
			return -1
		}
		return r
	}, norm.NFKC.String(s))
}

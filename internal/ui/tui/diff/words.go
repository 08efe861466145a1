package diff

import (
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// maxCompared is how many bytes a run of changed lines may have, and still be compared word by word.
const maxCompared = 16 << 10

// changedBytes returns, for each of lines, which of its bytes differ from the lines that it replaces
// or is replaced by. That is nil for a line with too little in common with them for marks to help.
func changedBytes(lines []Line) [][]bool {
	marks := make([][]bool, len(lines))
	run := func(from int, sign byte) (end, size int) {
		for end = from; end < len(lines) && lines[end].Sign == sign; end++ {
			size += len(lines[end].Text)
		}
		return end, size
	}
	for start := 0; start < len(lines); {
		middle, oldSize := run(start, Removed)
		end, newSize := run(middle, Added)
		if start < middle && middle < end && oldSize+newSize <= maxCompared {
			old := wordsOf(lines[start:middle])
			now := wordsOf(lines[middle:end])
			oldChanged := make([]bool, len(old))
			nowChanged := make([]bool, len(now))
			for _, d := range lcs.DiffLines(old, now) {
				fill(oldChanged[d.Start:d.End])
				fill(nowChanged[d.ReplStart:d.ReplEnd])
			}
			slide(old, oldChanged)
			slide(now, nowChanged)
			spread(marks[start:middle], old, oldChanged)
			spread(marks[middle:end], now, nowChanged)
		}
		start = max(end, start+1)
	}
	return marks
}

func fill(changed []bool) {
	for i := range changed {
		changed[i] = true
	}
}

// slide moves each run of changed words as far right as it means the same, so that f(a)«, g(b)» is not marked as f(a«), g(b»).
func slide(words []string, changed []bool) {
	start := 0
	for end := range words {
		switch {
		case changed[end]:
		case start < end && words[start] == words[end] && words[end] != "\n":
			changed[start] = false
			changed[end] = true
			start++
		default:
			start = end + 1
		}
	}
}

// wordsOf cuts lines into words and single other characters, with a "\n" after each line.
func wordsOf(lines []Line) (words []string) {
	inWord := func(r rune) bool { return r == '_' || unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }
	for _, l := range lines {
		start := 0
		joins := false
		for at, r := range l.Text + "\n" {
			if at > 0 && (!joins || !inWord(r)) {
				words = append(words, l.Text[start:at])
				start = at
			}
			joins = inWord(r)
		}
		words = append(words, "\n")
	}
	return words
}

// spread turns the marks of words into those of each line's bytes.
func spread(marks [][]bool, words []string, changed []bool) {
	var bytes []bool
	kept := 0
	lost := 0 // bytes other than spaces
	for i, word := range words {
		if word == "\n" {
			if 2*kept >= lost {
				marks[0] = bytes
			}
			marks = marks[1:]
			bytes = nil
			kept = 0
			lost = 0
			continue
		}
		isInnerSpace := word == " " && i > 0
		inPhrase := isInnerSpace && changed[i-1] && changed[i+1] // one mark for a phrase
		for range len(word) {
			bytes = append(bytes, changed[i] || inPhrase)
		}
		size := len(strings.TrimSpace(word))
		if changed[i] {
			lost += size
		} else {
			kept += size
		}
	}
}

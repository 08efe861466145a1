package linesearch

import (
	"bytes"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
)

// SpansLines reports whether a match may cover several lines. A Finder must then be loaded with the whole text.
func (p *Pattern) SpansLines() bool { return p.spansLines }

// asksFor reports whether a pattern names a character of a line's ending. A class such as \s or [^"], which only allows it, does not.
func asksFor(ending rune, tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpAnyChar: // (?s).
		return ending == '\n'
	case syntax.OpLiteral:
		return slices.Contains(tree.Rune, ending)
	case syntax.OpCharClass: // such as [\r\n]; its runes are the ends of its ranges, in order
		if slices.Equal(tree.Rune, []rune{0, unicode.MaxRune}) { // [\s\S]
			return ending == '\n'
		}
		return slices.Contains(tree.Rune, ending) && tree.Rune[0] == '\n'
	default:
		return slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return asksFor(ending, sub) })
	}
}

// listsNewline reports whether a class names the newline that it would hold anyway, as [\s\n] does. Parsing
// loses that, so the pattern is parsed again with a character that is never text in the newline's place.
func listsNewline(expr string) bool {
	const marker = "\ufdd0"
	tree, err := syntax.Parse(strings.NewReplacer(`\\`, `\\`, `\n`, marker, "\n", marker).Replace(expr), syntax.Perl)
	return err == nil && hasRune(tree, []rune(marker)[0])
}

func hasRune(tree *syntax.Regexp, r rune) bool {
	return slices.Contains(tree.Rune, r) || slices.ContainsFunc(tree.Sub, func(sub *syntax.Regexp) bool { return hasRune(sub, r) })
}

// nextAcrossLines is Next for a pattern that spans lines. Each line that a match touches counts as matching.
func (f *Finder) nextAcrossLines(at int) (start, column int) {
	if at < f.matchEnd {
		return at, 0
	}
	if f.haystack != nil && f.nextLiteral(at) == len(f.chunk) {
		return len(f.chunk), 0
	}
	match := f.regexp.FindIndex(f.chunk[at:])
	if match == nil || at+match[0] == len(f.chunk) {
		return len(f.chunk), 0
	}
	hit := at + match[0]
	f.matchEnd = at + match[1]
	start = bytes.LastIndexByte(f.chunk[:hit], '\n') + 1
	return start, hit - start
}

package permit

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"

	"github.com/kerf/kerf/internal/base/wordlist"
	"github.com/kerf/kerf/internal/base/workspace"
)

// A pathPattern is the subject of a rule for files.
type pathPattern struct {
	base         string        // real and absolute
	glob         string        // below base
	broad        *broadPattern // nil for one that is read narrowly
	sparesBuilds bool
}

// patternOf reads a rule's subject. That of a deny rule is read broadly: in any letter case, and at any depth if it has no slash.
func (p Policy) patternOf(r Rule, broadly bool) (pathPattern, bool) {
	if r.subject == "" {
		return pathPattern{}, false
	}
	subject := strings.TrimSuffix(filepath.ToSlash(r.subject), "/")
	base := subject
	glob := "**"
	if strings.ContainsAny(subject, wildcards) && r.tool != writeRule {
		base, glob = doublestar.SplitPattern(subject)
	}
	if r.subject == "/" {
		base = "/"
	}
	if broadly && !strings.Contains(r.subject, "/") && !wordlist.Among(subject, "~ . ..") {
		base = "."
		glob = "**/" + subject
	}
	loc, err := p.Workspace.Place(base)
	pattern := pathPattern{base: loc.Path, glob: glob, sparesBuilds: r.sparesBuilds}
	if broadly {
		pattern.broad = newBroadPattern(loc.Path, glob)
	}
	return pattern, err == nil
}

func (p pathPattern) matches(path string) bool {
	if p.broad != nil {
		return p.broad.matches(foldPath(path))
	}
	rel, err := filepath.Rel(p.base, path)
	return err == nil && filepath.IsLocal(rel) && doublestar.MatchUnvalidated(p.glob, filepath.ToSlash(rel))
}

// A foldedPath is clean, and folded by foldName.
type foldedPath string

func foldPath(path string) foldedPath { return foldedPath(foldName(filepath.Clean(path))) }

// foldName returns a name in lower case, with its accents composed. macOS takes either form for one file, and stores both.
func foldName(name string) string { return norm.NFC.String(strings.ToLower(name)) }

// A broadPattern fits in any letter case, and fits what lies in a folder that it fits. A walk puts every file to it.
type broadPattern struct {
	base  string   // folded
	globs []string // likewise, each way to read the glob
	word  string   // that each match holds, which rules out most paths without the cost of the glob
}

func newBroadPattern(base, glob string) *broadPattern {
	plain := foldName(glob)
	p := &broadPattern{base: string(foldPath(base)), globs: readingsOf(plain)}
	if i := strings.IndexAny(plain, `[{\`); i >= 0 {
		plain = plain[:i]
	}
	for word := range strings.FieldsFuncSeq(plain, func(c rune) bool { return strings.ContainsRune("*?/", c) }) {
		if len(word) > len(p.word) {
			p.word = word
		}
	}
	return p
}

func (p *broadPattern) matches(folded foldedPath) bool {
	path := string(folded)
	if !workspace.Within(p.base, path) || !strings.Contains(path[len(p.base):], p.word) {
		return false
	}
	rel, _ := filepath.Rel(p.base, path) // it lies within
	rel = filepath.ToSlash(rel)
	return slices.ContainsFunc(p.globs, func(glob string) bool {
		return doublestar.MatchUnvalidated(glob, rel) || doublestar.MatchUnvalidated(glob+"/**", rel)
	})
}

// readingsOf returns a glob, and the same with its brackets and then its braces as parts of names, as in app/[id] and {{project}}.
func readingsOf(glob string) []string {
	brackets := strings.NewReplacer("[", `\[`, "]", `\]`).Replace(glob)
	braces := strings.NewReplacer("{", `\{`, "}", `\}`).Replace(brackets)
	return slices.Compact([]string{glob, brackets, braces})
}

package snapshot

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

// Kind says how a path changed.
type Kind string

// The kinds of Change.
const (
	Added    Kind = "added"
	Modified Kind = "modified"
	Deleted  Kind = "deleted"
	// Uncovered is a change that cannot be undone: to a file that is too large, unreadable, in
	// a .git or outside the workspace, or the deletion of an ignored path.
	Uncovered Kind = "uncovered"
)

// A Change is one path that differs between two snapshots.
type Change struct {
	Path string // with slashes, and relative to the workspace if in it
	Kind Kind
}

// A pair is one path in two snapshots.
type pair struct{ from, to *entry }

// compare returns the paths that differ, in order, and so a folder before what is in it.
func compare(from, to *tree) (pairs []pair) {
	for _, e := range from.entries {
		if other := to.at(e.path); !e.same(other) {
			pairs = append(pairs, pair{e, other})
		}
	}
	for _, e := range to.entries {
		if _, ok := from.index(e.path); !ok && !e.same(from.at(e.path)) {
			pairs = append(pairs, pair{from.at(e.path), e})
		}
	}
	slices.SortFunc(pairs, func(a, b pair) int { return strings.Compare(a.to.path, b.to.path) })
	return pairs
}

// kind returns "" if the snapshots do not tell whether the path changed.
func (p pair) kind() Kind {
	switch from, to := p.from.kind, p.to.kind; {
	case from == ignored && to == absent:
		return Uncovered
	case from == ignored || to == ignored || from == unknown || to == unknown:
		return ""
	case from == uncovered || to == uncovered:
		return Uncovered
	case from == absent:
		return Added
	case to == absent:
		return Deleted
	}
	return Modified
}

// implied reports whether a folder came or went along with something in it. paths is sorted.
func (p pair) implied(paths []string) bool {
	if p.from.kind != absent && p.to.kind != absent {
		return false
	}
	i, _ := slices.BinarySearch(paths, p.to.path+"/")
	return i < len(paths) && strings.HasPrefix(paths[i], p.to.path+"/")
}

// changed returns the pairs that a user is told about.
func (s *Store) changed(from, to ID) ([]pair, error) {
	before, after, err := s.loadBoth(from, to)
	if err != nil {
		return nil, err
	}
	pairs := slices.DeleteFunc(compare(before, after), func(p pair) bool { return p.kind() == "" })
	paths := make([]string, len(pairs))
	for i, p := range pairs {
		paths[i] = p.to.path
	}
	return slices.DeleteFunc(pairs, func(p pair) bool { return p.implied(paths) }), nil
}

func (s *Store) loadBoth(from, to ID) (before, after *tree, err error) {
	if before, err = s.load(from); err == nil {
		after, err = s.load(to)
	}
	return before, after, err
}

// Changes lists what differs, by path. A folder that came or went is listed only if it was empty.
func (s *Store) Changes(from, to ID) ([]Change, error) {
	if _, err := s.checkVersion(); err != nil {
		return nil, err
	}
	pairs, err := s.changed(from, to)
	var changes []Change
	for _, p := range pairs {
		changes = append(changes, Change{p.to.path, p.kind()})
	}
	return changes, err
}

// Diff returns the changes as a unified diff with git's headers. What has no lines to show is named.
func (s *Store) Diff(from, to ID) (string, error) {
	release, err := s.use(context.Background())
	if err != nil {
		return "", err
	}
	defer release()
	pairs, err := s.changed(from, to)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	for _, p := range pairs {
		if err := s.diff(&out, p); err != nil {
			return "", err
		}
	}
	return out.String(), nil
}

func (s *Store) diff(out *strings.Builder, p pair) error {
	const maxDiffed = 4 << 20
	a, b := label("a/", p.to.path), label("b/", p.to.path)
	fmt.Fprintf(out, "diff --git %s %s\n", a, b)
	switch kind := p.kind(); {
	case kind == Uncovered:
		out.WriteString("Changed, but not covered: it is too large, unreadable, ignored or outside the workspace\n")
		return nil
	case kind == Added:
		a = "/dev/null"
		fmt.Fprintf(out, "new file mode %06o\n", p.to.unixMode())
	case kind == Deleted:
		b = "/dev/null"
		fmt.Fprintf(out, "deleted file mode %06o\n", p.from.unixMode())
	case p.from.unixMode() != p.to.unixMode():
		fmt.Fprintf(out, "old mode %06o\nnew mode %06o\n", p.from.unixMode(), p.to.unixMode())
	}
	if p.from.data == p.to.data {
		return nil
	}
	if max(p.from.size, p.to.size) > maxDiffed {
		fmt.Fprintf(out, "Large files %s and %s differ\n", a, b)
		return nil
	}
	var texts [2]bytes.Buffer
	for i, e := range []*entry{p.from, p.to} {
		if e.kind != file {
			texts[i].WriteString(e.data)
		} else if err := s.copyContent(&texts[i], e); err != nil {
			return err
		}
		if bytes.IndexByte(texts[i].Bytes(), 0) >= 0 {
			fmt.Fprintf(out, "Binary files %s and %s differ\n", a, b)
			return nil
		}
	}
	out.WriteString(udiff.Unified(a, b, texts[0].String(), texts[1].String()))
	return nil
}

func label(prefix, path string) string {
	name := prefix + strings.TrimPrefix(path, "/")
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || strings.ContainsAny(name, `"\`) {
		return strconv.Quote(name)
	}
	return name
}

func (e *entry) unixMode() uint32 {
	mode := uint32(e.mode.Perm())
	for i, bit := range [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if e.mode&bit != 0 {
			mode |= 0o1000 << i
		}
	}
	switch e.kind {
	case file:
		return 0o100000 | mode
	case link:
		return 0o120000
	}
	return 0o40000 | mode
}

package snapshot

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
)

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
	packs := &packReader{store: s}
	defer packs.close()
	for _, p := range pairs {
		if err := p.diff(&out, packs); err != nil {
			return "", err
		}
	}
	return out.String(), nil
}

func (p pair) diff(out *strings.Builder, packs *packReader) error {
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
	if p.to.kind == sealed {
		out.WriteString("An ignored folder, with all that is in it\n")
		return nil
	}
	if max(p.from.size, p.to.size) > maxDiffed || p.to.kind == uncovered {
		fmt.Fprintf(out, "Large files %s and %s differ\n", a, b)
		return nil
	}
	if p.from.unstored() || p.to.unstored() {
		fmt.Fprintf(out, "Files %s and %s differ; the disk had no room for a copy\n", a, b)
		return nil
	}
	var texts [2]bytes.Buffer
	for i, e := range []*entry{p.from, p.to} {
		if e.kind != file {
			texts[i].WriteString(e.data)
		} else if err := packs.copyContent(&texts[i], e); err != nil {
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
	case file, uncovered:
		return 0o100000 | mode
	case link:
		return 0o120000
	}
	return 0o40000 | mode
}

package worktree

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/workspace"
)

// A Loan is something that the copy needs in a sandbox, and does not hold.
type Loan struct {
	From, To string
	// Work is an overlay's own folder, which changes when it must be mounted again. If it is "", the loan is only read.
	Work string
}

// Loans returns what a sandbox must show in the copy.
func (t *Tree) Loans() (loans []Loan) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, rel := range t.layout.Borrowed {
		work := filepath.Join(t.dir, "work", fmt.Sprint(i, "-", t.generation))
		loans = append(loans, Loan{filepath.Join(t.Original(), rel), filepath.Join(t.Copy(), rel), work})
	}
	for _, git := range t.layout.Gits {
		in := func(name string) string { return filepath.Join(t.Copy(), git.Path, name) }
		loans = append(loans, Loan{From: git.Objects, To: in(lentObjects)}, Loan{From: in(lentList), To: in(alternates)})
	}
	return loans
}

// Fetch makes a path of the copy, with all below it, what commands see there, if it lies in a borrowed folder.
func (t *Tree) Fetch(path string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	rel, _ := filepath.Rel(t.Copy(), path)
	if !t.borrows(rel) {
		return nil
	}
	from, to := t.Original(), t.Copy()
	for name := range strings.SplitSeq(filepath.Dir(rel), string(filepath.Separator)) {
		from, to = filepath.Join(from, name), filepath.Join(to, name)
		if info, err := os.Lstat(from); err != nil || !info.IsDir() {
			return nil
		}
		if err := copyFolder(from, to); err != nil && !showsThrough(to) {
			return nil // a command has deleted or replaced it
		}
	}
	return t.fill(filepath.Join(t.Original(), rel), path, false)
}

func (t *Tree) borrows(rel string) bool {
	return slices.ContainsFunc(t.layout.Borrowed, func(dir string) bool { return workspace.Within(dir, rel) })
}

// deletedInOverlay reports whether an overlay's mark of deletion stands at rel, or for a folder above it.
func (t *Tree) deletedInOverlay(rel string) bool {
	info, err := os.Lstat(filepath.Join(t.Copy(), cmp.Or(blocker(t.Copy(), rel), rel)))
	return err == nil && info.Mode()&fs.ModeCharDevice != 0
}

// Fill copies in all the borrowed folders, for commands that have no overlay.
func (t *Tree) Fill() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.layout.Borrowed) == 0 {
		return nil
	}
	for _, rel := range t.layout.Borrowed {
		if err := t.fill(filepath.Join(t.Original(), rel), filepath.Join(t.Copy(), rel), true); err != nil {
			return fmt.Errorf("cannot copy %s into the worktree: %w", rel, err)
		}
	}
	t.layout.Borrowed = nil
	return store(filepath.Join(t.dir, layoutFile), t.layout)
}

// fill copies what is ignored, and leaves what the copy has of its own. If last is set,
// no overlay will be mounted there again, so its marks of deletion are removed.
func (t *Tree) fill(from, to string, last bool) error {
	now, info, err := stateOf(from)
	if errors.Is(err, fs.ErrPermission) || err == nil && info == nil {
		return nil
	}
	have, missing := os.Lstat(to)
	switch {
	case err != nil:
		return err
	case missing == nil && have.Mode()&fs.ModeCharDevice != 0 && last:
		return os.Remove(to)
	case missing == nil && (!info.IsDir() || !showsThrough(to)):
		return nil
	case now.exists():
		return write(to, from, t.relocated(now), info)
	case !info.IsDir():
		return nil
	case missing != nil:
		if err := copyFolder(from, to); err != nil {
			return err
		}
	}
	entries, _ := os.ReadDir(from) // what cannot be read is no dependency
	for _, entry := range entries {
		if err := t.fill(filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name()), last); err != nil {
			return err
		}
	}
	return nil
}

// showsThrough reports whether an overlay would show the lower folder's names in dir.
func showsThrough(dir string) bool {
	info, err := os.Lstat(dir)
	return err == nil && info.IsDir() && !isOpaque(dir)
}

// relocated points a link, or the text of an editable install or a build's cache, at the copy and not the project.
func (t *Tree) relocated(s state) state {
	if !bytes.Contains(s.content, []byte(t.Original())) || s.Mode.IsRegular() && !s.isText() {
		return s
	}
	whole := regexp.MustCompile(`(^|[^\w.-]|-[IL])` + regexp.QuoteMeta(t.Original()) + `([^\w.-]|$)`) // not part of a longer path
	s.content = whole.ReplaceAll(s.content, []byte("${1}"+strings.ReplaceAll(t.Copy(), "$", "$$")+"${2}"))
	return s
}

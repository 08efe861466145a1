//go:build unix

package undo

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A player does random things to files. All that it writes is unique, so any loss shows.
type player struct {
	*session
	r      *rand.Rand
	writes int
}

func (p *player) somePath() string {
	names := []string{"a", "b c", "x.db", "out", "a"} // the third and fourth are ignored, until the rules change
	path := p.Store.Root()
	for range 1 + p.r.IntN(2) {
		path = filepath.Join(path, names[p.r.IntN(len(names))])
	}
	return path
}

func (p *player) content() []byte {
	p.writes++
	return fmt.Appendf(nil, "%d\r\n%s", p.writes, strings.Repeat("x", p.r.IntN(50)))
}

// meddle makes a few changes. An impossible one is as good as none.
func (p *player) meddle() {
	for range 1 + p.r.IntN(6) {
		path := p.somePath()
		_ = os.MkdirAll(filepath.Dir(path), 0o755)
		switch p.r.IntN(12) {
		case 0, 1:
			_ = os.RemoveAll(path)
		case 2, 3:
			_ = os.Rename(p.somePath(), path)
		case 4:
			_ = os.Symlink("nowhere/at/all", path)
		case 5:
			_ = os.Link(p.somePath(), path)
		case 6:
			_ = os.WriteFile(p.path(".gitignore"), []byte([]string{"", "a\n", "*.db\nout\n"}[p.r.IntN(3)]), 0o644)
		default:
			_ = os.WriteFile(path, p.content(), 0o644)
		}
	}
}

// contents returns each path below a folder, with what is there.
func contents(dir string) map[string]string {
	found := map[string]string{}
	_ = filepath.WalkDir(dir, func(path string, item fs.DirEntry, err error) error {
		if err == nil && item.Type().IsRegular() {
			found[path] = "file " + string(must(os.ReadFile(path)))
		} else if err == nil {
			found[path] = item.Type().String()
		}
		return nil
	})
	return found
}

// A fuse is a context that stops its user dead, with no chance to tidy up, once it has been asked often enough.
type fuse struct {
	context.Context
	left int
}

func (f *fuse) Err() error {
	if f.left--; f.left < 0 {
		panic(f)
	}
	return nil
}

// travel runs an undo or a redo, killed at random points until it gets through. No kill may lose a file's content.
func (p *player) travel(move func(context.Context) (Undone, error)) (undone Undone) {
	p.check(p.closeKilled(p.t.Context()))
	found := contents(p.Store.Root())
	for patience, done := 0, false; !done; patience += 15 {
		func() {
			f := &fuse{p.t.Context(), p.r.IntN(20) + patience}
			defer func() {
				if cause := recover(); cause != nil && cause != f {
					panic(cause)
				}
			}()
			undone, done = must(move(f)), true
		}()
		left := slices.Concat(slices.Collect(maps.Values(contents(p.Store.Root()))), slices.Collect(maps.Values(contents(p.Store.AtticFolder()))))
		for path, content := range found {
			if strings.HasPrefix(content, "file ") && !slices.Contains(left, content) {
				p.t.Fatalf("%s is lost: %q", path, content)
			}
		}
	}
	return undone
}

func TestRandomChangesKillsAndUndosLoseNoByte(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			p := &player{session: newSession(t), r: rand.New(rand.NewPCG(seed, 2))}
			p.check(os.WriteFile(p.path(".gitignore"), []byte("*.db\nout\n"), 0o644))
			for range 8 {
				p.round()
			}
		})
	}
}

// round is a turn, which may be killed, then perhaps the user's own work, and then an undo.
func (p *player) round() {
	p.meddle()
	before := contents(p.Store.Root())
	r := p.begin()
	p.tick()
	p.check(r.BeforeChange(p.t.Context()))
	p.meddle()
	if p.r.IntN(3) == 0 {
		r.kill(true)
	} else {
		r.AfterChange(p.t.Context())
		r.finish()
	}
	ended := contents(p.Store.Root())
	if p.r.IntN(2) == 0 {
		p.meddle()
	}
	found := contents(p.Store.Root())
	undone := p.travel(p.Undo)
	now := contents(p.Store.Root())

	for path, content := range found {
		if strings.HasPrefix(content, "file ") && content != ended[path] && now[path] != content && !p.linked(found, content) {
			p.t.Fatalf("the user's %s became %q\n%s", path, now[path], undone)
		}
	}
	named := slices.Concat(undone.Skipped, undone.Spared, undone.Uncovered)
	if maps.Equal(found, ended) && len(named) == 0 && !maps.Equal(now, before) {
		p.t.Fatalf("undo named nothing, but gave\n%q, want\n%q\n%s", now, before, undone)
	}
	if p.r.IntN(2) == 0 {
		if redone := p.travel(p.Redo); maps.Equal(found, ended) && len(named) == 0 && !maps.Equal(contents(p.Store.Root()), ended) {
			p.t.Fatalf("redo gave\n%q, want\n%q\n%s", contents(p.Store.Root()), ended, redone)
		}
	}
}

// linked reports whether content is under several names, so that restoring one rightly changes the others.
func (p *player) linked(files map[string]string, content string) bool {
	return len(slices.DeleteFunc(slices.Collect(maps.Values(files)), func(other string) bool { return other != content })) > 1
}

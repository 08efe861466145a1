package snapshot

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// Take records the workspace before a change.
func (s *Store) Take(ctx context.Context) (ID, error) {
	release, err := s.use(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	id, err := s.takeWhole(ctx, nil, nil)
	if err == nil {
		s.reserve(id)
	}
	return id, err
}

// TakeOnly records some paths before a change, and nothing else. They may be ignored, absent or in a mount.
func (s *Store) TakeOnly(ctx context.Context, paths ...string) (ID, error) {
	return s.Extend(ctx, "", paths...)
}

// Extend returns snapshot id plus the present state of some paths, or id itself if that covers them.
func (s *Store) Extend(ctx context.Context, id ID, paths ...string) (ID, error) {
	if t := s.recall(id); t != nil && !slices.ContainsFunc(paths, func(path string) bool { return !s.lists(t, path) }) {
		return id, nil
	}
	release, err := s.use(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	base, err := s.load(id)
	if err != nil {
		return "", err
	}
	t := &tree{reach: base.reach, entries: slices.Clone(base.entries)}
	if id, err = s.complete(ctx, t, paths, base, nil); err == nil {
		s.reserve(id)
	}
	return id, err
}

// TakeAfter records the present state of all that the snapshot before covers, whatever has become of the rules
// that ignore files. also holds each path that TakeOnly or Extend was given for it.
//
// Undo needs no content from this snapshot, so on a full disk it holds only the hashes of what is new.
func (s *Store) TakeAfter(ctx context.Context, before ID, also []string) (ID, error) {
	release, err := s.use(ctx)
	if err != nil {
		return "", err
	}
	defer release()
	base, err := s.load(before)
	if err != nil {
		return "", err
	}
	if base.reach != somePaths {
		return s.takeWhole(ctx, base, also)
	}
	return s.complete(ctx, &tree{}, also, base, hashOnly)
}

// takeWhole records the workspace. before is nil unless this is the end of a change.
func (s *Store) takeWhole(ctx context.Context, before *tree, also []string) (ID, error) {
	latest := sync.OnceValue(s.latest)
	go latest()
	w := &walker{store: s, before: before, also: also, latest: latest}
	t, err := w.walk(ctx)
	known := latest()
	if err != nil {
		return "", err
	}
	lean := w.dropExtras
	if before != nil {
		lean = hashOnly
	}
	id, err := s.complete(ctx, t, also, known, lean)
	if err == nil && id != known.id {
		_ = os.WriteFile(s.latestPath(), []byte(id), 0o600) // see latest
	}
	return id, err
}

// A fallback makes do when the content of files could not be stored.
type fallback func(ctx context.Context, p packer, files []*entry) error

func hashOnly(ctx context.Context, p packer, files []*entry) error { return p.hash(ctx, files) }

// complete adds paths to t, stores the content that known lacks, and then t itself.
func (s *Store) complete(ctx context.Context, t *tree, paths []string, known *tree, lean fallback) (ID, error) {
	for _, path := range paths {
		if err := s.add(t, path); err != nil {
			return "", err
		}
	}
	p := packer{s, known, s.reusablePacks(known)}
	if files := reuse(t, known, p.reusable); len(files) > 0 {
		err := s.withRoom(func() error { return p.pack(ctx, files) })
		if err != nil && ctx.Err() == nil && lean != nil {
			err = lean(ctx, p, files)
		}
		if err != nil {
			return "", err
		}
	}
	return s.save(t, known)
}

// entryPath returns the path of the entry for a file, or false if it leads nowhere.
func (s *Store) entryPath(given string) (string, bool) {
	loc, err := s.ws.Locate(given)
	return filepath.ToSlash(s.ws.Rel(loc.Path)), err == nil
}

// lists reports whether t already tells the state of a path.
func (s *Store) lists(t *tree, given string) bool {
	path, ok := s.entryPath(given)
	kind := t.at(path).kind
	return !ok || kind != unknown && kind != ignored
}

// Holds reports whether undo could bring back what snapshot id found at an absolute path, and all below it.
// That is so too for a path that did not exist. It is never so for a .git, which only comes back whole.
func (s *Store) Holds(id ID, absolute string) bool {
	t, err := s.load(id)
	parent, ok := s.entryPath(filepath.Dir(absolute)) // a link is itself what would go
	path := filepath.ToSlash(filepath.Join(parent, filepath.Base(absolute)))
	if base, _ := s.split(path); err != nil || !ok || base == "" {
		return false
	}
	lacks := func(e *entry) bool { return e.kind > folder || e.unstored() || inRepository(e.path) }
	return !lacks(t.at(path)) && !slices.ContainsFunc(t.below(path), lacks)
}

// add records a path and its parents in t, unless t already covers them.
func (s *Store) add(t *tree, given string) error {
	path, ok := s.entryPath(given)
	if !ok {
		return nil // nothing was written through it
	}
	base, rel := s.split(path)
	if inRepository(path) && t.reach != repositories {
		base = "" // a part of a repository cannot be put back by itself
	}
	steps := []string{path}
	for i := len(path) - 1; base != "" && i > len(path)-len(rel); i-- {
		if path[i] == '/' {
			steps = append(steps, path[:i])
		}
	}
	for _, step := range slices.Backward(steps) {
		if kind := t.at(step).kind; step == "." || kind != unknown && kind != ignored {
			continue
		}
		e, err := s.describePath(step)
		if err != nil {
			return err
		}
		if base == "" && e.kind == file {
			e.uncover()
		}
		t.set(&e)
	}
	return nil
}

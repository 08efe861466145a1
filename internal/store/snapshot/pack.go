package snapshot

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// pack gives each new file entry of t its hash and place. A file that known has with the same
// stamp is not read, and content that known has is not stored again. The rest makes one new pack.
func (s *Store) pack(ctx context.Context, t, known *tree) error {
	if !slices.ContainsFunc(t.entries, (*entry).unpacked) {
		return nil
	}
	reusable := s.reusablePacks(known)
	var unread []*entry
	earlier := known.entries
	for _, e := range t.entries {
		for len(earlier) > 1 && earlier[0].path < e.path {
			earlier = earlier[1:]
		}
		switch {
		case !e.unpacked():
		case len(earlier) > 0 && e.unchangedFrom(earlier[0]) && reusable[earlier[0].pack]:
			e.data, e.place = earlier[0].data, earlier[0].place
		default:
			unread = append(unread, e)
		}
	}
	if len(unread) == 0 {
		return nil
	}
	temp, err := os.CreateTemp(s.path("tmp"), "")
	if err != nil {
		return err
	}
	defer discard(temp)
	w := packWriter{file: temp, name: rand.Text(), places: make(map[string]place, len(known.entries)), buf: make([]byte, 128<<10)}
	for _, e := range known.entries {
		if reusable[e.pack] {
			w.places[e.data] = e.place
		}
	}
	for _, e := range unread {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := w.add(e, s.Absolute(e.path), s.maxFile); err != nil {
			return err
		}
	}
	if !w.used {
		return nil
	}
	if err := temp.Truncate(w.size); err != nil {
		return err
	}
	return commit(temp, s.path("packs", w.name))
}

func (e *entry) unpacked() bool { return e.kind == file && e.pack == "" }

func (e *entry) unchangedFrom(old *entry) bool {
	return e.path == old.path && e.size == old.size && e.stamp == old.stamp && e.stamp.changed != 0
}

// reusablePacks returns the packs of t that are whole and worth building on. Leaving behind one that
// is mostly old content lets it be pruned, and keeps what one snapshot needs within twice its size.
func (s *Store) reusablePacks(t *tree) map[string]bool {
	const small, manyPacks = 1 << 20, 64
	type use struct{ live, end int64 }
	uses := map[string]*use{}
	for _, e := range t.entries {
		if e.kind != file {
			continue
		}
		u := uses[e.pack]
		if u == nil {
			u = new(use)
			uses[e.pack] = u
		}
		u.live, u.end = u.live+e.size, max(u.end, e.offset+e.size)
	}
	reusable := make(map[string]bool, len(uses))
	for name, u := range uses {
		info, err := os.Stat(s.path("packs", name))
		switch {
		case err != nil || info.Size() < u.end:
		case info.Size() < small:
			reusable[name] = len(uses) < manyPacks
		default:
			reusable[name] = 2*u.live >= info.Size()
		}
	}
	return reusable
}

type packWriter struct {
	file   *os.File
	name   string
	size   int64
	used   bool
	places map[string]place // by hash
	buf    []byte
}

// add hashes a file as it copies it, so that the two agree even if the file is changing.
func (w *packWriter) add(e *entry, path string, limit int64) error {
	source, err := os.OpenFile(path, readFlags, 0)
	switch {
	case isGone(err):
		*e = entry{path: e.path, kind: absent}
		return nil
	case errors.Is(err, fs.ErrPermission):
		e.uncover()
		return nil
	case err != nil:
		return err
	}
	defer source.Close()
	hash := sha256.New()
	e.size, err = io.CopyBuffer(io.MultiWriter(hash, io.NewOffsetWriter(w.file, w.size)), io.LimitReader(source, limit+1), w.buf)
	if err != nil {
		return err
	}
	if e.size > limit {
		e.uncover()
		return nil
	}
	var stored bool
	e.data = string(hash.Sum(nil))
	if e.place, stored = w.places[e.data]; !stored {
		e.place = place{w.name, w.size}
		w.places[e.data], w.size, w.used = e.place, w.size+e.size, true
	}
	return nil
}

// copyContent writes a file's recorded content to w, and then fails if it was not what was recorded.
func (s *Store) copyContent(w io.Writer, e *entry) error {
	pack, err := os.Open(s.path("packs", filepath.Base(e.pack)))
	if err != nil {
		return fmt.Errorf("the stored copy of %s is lost: %w", e.path, err)
	}
	defer pack.Close()
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(w, hash), io.NewSectionReader(pack, e.offset, e.size)); err != nil {
		return err
	}
	if string(hash.Sum(nil)) != e.data {
		return fmt.Errorf("the stored copy of %s is damaged", e.path)
	}
	return nil
}

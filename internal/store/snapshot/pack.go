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
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// noPack is the pack of a file that was hashed when there was no room for its content.
const noPack = "none"

func (e *entry) unpacked() bool { return e.kind == file && e.pack == "" }
func (e *entry) unstored() bool { return e.pack == noPack }

// reuse gives each new file entry of t its hash and place if known has the file unchanged. It returns the others.
func reuse(t, known *tree, reusable map[string]bool) (unread []*entry) {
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
	return unread
}

func (e *entry) unchangedFrom(old *entry) bool {
	return e.path == old.path && e.size == old.size && e.stamp == old.stamp && (e.stamp.changed != 0 || isObject(e.path))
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

// A packer reads files, and gives their entries a hash and a place.
type packer struct {
	store    *Store
	known    *tree
	reusable map[string]bool
}

// pack stores in one new pack the content that is not stored yet. After a failure it can be run again.
func (p packer) pack(ctx context.Context, files []*entry) error {
	temp, err := os.CreateTemp(p.store.path("tmp"), "")
	if err != nil {
		return err
	}
	defer discard(temp)
	w := &packWriter{file: temp, name: rand.Text()}
	if err := p.read(ctx, files, w); err != nil || !w.used {
		return err
	}
	if err := temp.Truncate(w.size); err != nil {
		return err
	}
	return commit(temp, p.store.path("packs", w.name))
}

// hash is pack for a full disk: it stores nothing.
func (p packer) hash(ctx context.Context, files []*entry) error {
	return p.read(ctx, files, &packWriter{file: nowhere{}, name: noPack})
}

type nowhere struct{}

func (nowhere) WriteAt(p []byte, _ int64) (int, error) { return len(p), nil }

func (p packer) read(ctx context.Context, files []*entry, w *packWriter) error {
	const maxReaders, batch = 4, 64
	w.places = make(map[string]place, len(p.known.entries)+len(files))
	for _, e := range p.known.entries {
		if p.reusable[e.pack] {
			w.places[e.data] = e.place
		}
	}
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range min(runtime.GOMAXPROCS(0), maxReaders, 1+len(files)/batch) {
		group.Go(func() error {
			buf := make([]byte, 128<<10)
			for i := next.Add(1) - 1; i < int64(len(files)); i = next.Add(1) - 1 {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := p.add(w, files[i], buf); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (p packer) add(w *packWriter, e *entry, buf []byte) error {
	if e.kind != file {
		return nil // as an earlier run found
	}
	if e.isLargeObject() {
		p.store.keepObject(e, w.name != noPack)
		return nil
	}
	source, err := openFile(p.store.Absolute(e.path))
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
	limit := max(p.store.maxFile, e.size)
	if err = w.add(e, io.LimitReader(source, limit+1), buf); e.size > limit {
		e.uncover()
	}
	return err
}

type packWriter struct {
	file io.WriterAt
	name string

	mu     sync.Mutex
	size   int64
	used   bool
	places map[string]place // by hash
}

// add hashes the very bytes that it stores, so that the two agree even if the file is changing.
func (w *packWriter) add(e *entry, source io.Reader, buf []byte) error {
	n, err := io.ReadFull(source, buf)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return err
	}
	hash, head, whole := sha256.New(), buf[:n], n < len(buf)
	hash.Write(head)
	w.mu.Lock()
	defer w.mu.Unlock()
	var rest int64
	if _, stored := w.places[string(hash.Sum(nil))]; !whole || !stored {
		out := io.NewOffsetWriter(w.file, w.size)
		if _, err = out.Write(head); err == nil && !whole {
			rest, err = io.CopyBuffer(io.MultiWriter(hash, out), source, buf)
		}
		if err != nil {
			return err
		}
	}
	var stored bool
	e.size, e.data = int64(n)+rest, string(hash.Sum(nil))
	if e.place, stored = w.places[e.data]; !stored {
		e.place = place{w.name, w.size}
		w.places[e.data], w.size, w.used = e.place, w.size+e.size, true
	}
	return nil
}

// A packReader reads stored content. It keeps the last pack open, since neighbours mostly share one.
type packReader struct {
	store *Store
	name  string
	pack  *os.File
	buf   []byte
}

// copyContent writes a file's recorded content to w, and then fails if it was not what was recorded.
func (r *packReader) copyContent(w io.Writer, e *entry) error {
	if r.pack == nil || r.name != e.pack {
		r.close()
		pack, err := os.Open(r.store.path("packs", filepath.Base(e.pack)))
		if err != nil {
			return fmt.Errorf("the stored copy of %s is lost: %w", e.path, err)
		}
		r.name, r.pack = e.pack, pack
	}
	if r.buf == nil {
		r.buf = make([]byte, 128<<10)
	}
	hash := sha256.New()
	n, err := io.CopyBuffer(io.MultiWriter(w, hash), io.NewSectionReader(r.pack, e.offset, e.size), r.buf)
	if err != nil {
		return err
	}
	if n != e.size || !e.isLargeObject() && string(hash.Sum(nil)) != e.data {
		return fmt.Errorf("the stored copy of %s is damaged", e.path)
	}
	return nil
}

func (r *packReader) close() {
	if r.pack != nil {
		_ = r.pack.Close()
		r.pack = nil
	}
}

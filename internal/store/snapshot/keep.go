package snapshot

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf/internal/base/fsx"
)

// A keeper stores the content of the files that a scan found changed, and completes their entries.
//
// Smaller files come first. A small one goes into a pack. A large one is cloned, or else copied while the
// budget and the disk have room. One that is left gets a hard link, which guards it against deletion only.
type keeper struct {
	*root
	// unguarded reports whether a file that cannot be copied is to have no link either.
	unguarded func(change) bool
	// planned is told which files will have no copy, before the slow part begins.
	planned func(uncovered []string)

	byInode  map[int64]entry // the earlier entries, to know a file that was only moved
	byDigest map[string]entry
	content  contentReader

	packedRoom, separateRoom, freeRoom int64
	toPack, toCopy                     []*change
}

// keep completes changes. A file that vanishes meanwhile becomes absent.
func (k *keeper) keep(ctx context.Context, changes []change) error {
	k.content = contentReader{store: k.store}
	defer k.content.close()
	files := k.prepare(changes)
	var uncovered []string
	for _, c := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		if !k.plan(c) {
			uncovered = append(uncovered, c.path)
		}
	}
	if k.planned != nil {
		k.planned(uncovered)
	}
	if err := k.packAll(ctx); err != nil {
		return err
	}
	return k.copyAll(ctx)
}

// prepare works out the room that is left, and returns the files to store, the smallest first.
func (k *keeper) prepare(changes []change) (files []*change) {
	k.byInode = map[int64]entry{}
	k.byDigest = map[string]entry{}
	k.packedRoom = k.index.packedRoom
	k.separateRoom = k.index.separateRoom
	for i := range changes {
		c := &changes[i]
		switch c.before.kind {
		case packedFile:
			k.packedRoom -= c.before.room
			if !k.stalePacks[c.before.pack] {
				k.byDigest[c.before.data] = c.before
			}
		case separateFile:
			k.separateRoom -= c.before.room
			k.byInode[c.before.stamp.inode] = c.before
			k.dropSpoiltGuard(c.before)
		}
		if c.after.kind == packedFile {
			files = append(files, c)
		}
	}
	if len(files) > 0 {
		k.freeRoom = freeBytes(k.store.dir) / 2
	}
	slices.SortStableFunc(files, func(a, b *change) int { return cmp.Compare(a.after.size, b.after.size) })
	return files
}

// plan decides how a file is kept, does that if it is quick, and reports whether the file will have a copy.
func (k *keeper) plan(c *change) bool {
	e := &c.after
	// Small files may overdraw the budget, so that large ones which came earlier never cost a source file its cover.
	isSmall := e.size < k.store.maxPacked
	fits := k.packedRoom+e.size <= k.store.budget && e.size <= k.freeRoom
	if isSmall && (fits || k.holdsRefs(c)) {
		k.packedRoom += e.size
		k.freeRoom -= e.size
		k.toPack = append(k.toPack, c)
		return true
	}
	if k.separate(c) || k.keepAtNoCost(c) {
		k.separateRoom += e.room
		return true
	}
	if k.packedRoom+k.separateRoom+e.room <= k.store.budget && e.room <= k.freeRoom {
		k.separateRoom += e.room
		k.freeRoom -= e.room
		k.toCopy = append(k.toCopy, c)
		return true
	}
	k.guard(c)
	return false
}

// holdsRefs reports whether a file is one from which git's refs are read. Without its content a ref's move
// cannot be recorded, so it is kept whatever the budget, and may use the reserve.
func (k *keeper) holdsRefs(c *change) bool {
	_, name := splitPath(c.path)
	isRef := strings.Contains("/"+c.path, "/refs/") && !strings.Contains("/"+c.path, "/logs/")
	return k.inGit(c.path) && (isRef || slices.Contains([]string{"HEAD", packedRefs}, name))
}

// separate makes c's file a separateFile. If it is still an earlier version,
// it keeps that one's name. separate reports whether there is a copy of it.
func (k *keeper) separate(c *change) bool {
	e := &c.after
	e.kind = separateFile
	e.fresh = e.stamp.freshAt(time.Now())
	earlier, moved := k.byInode[e.stamp.inode]
	if !moved || e.stamp.inode == 0 {
		earlier = c.before
	}
	switch {
	case !k.isStill(earlier, c):
		e.data = rand.Text()
		return false
	case earlier.pack != "" && k.content.has(earlier):
		e.kind = earlier.kind // one that was packed stays so, though there is no room to pack more
		e.data = earlier.data
		e.pack = earlier.pack
		e.offset = earlier.offset
		e.room = earlier.room
		return true
	case earlier.kind == separateFile:
		e.data = earlier.data
	default:
		e.data = rand.Text()
	}
	return false
}

// isStill reports whether c's file has the content of an earlier entry.
func (k *keeper) isStill(earlier entry, c *change) bool {
	now := c.after
	if !earlier.kind.isFile() || earlier.size != now.size {
		return false
	}
	sameTime := earlier.stamp.modified == now.stamp.modified && earlier.stamp.inode == now.stamp.inode
	if earlier.pack == "" || now.size > k.store.budget { // there is nothing to compare with, or too much
		return sameTime
	}
	return k.content.equalsFile(earlier, onDisk(k.path, c.path))
}

// keepAtNoCost clones a file, or links one that git never changes, and reports whether it could.
func (k *keeper) keepAtNoCost(c *change) bool {
	e := &c.after
	source := onDisk(k.path, c.path)
	pack := k.store.path(packsDir, e.data)
	kept := k.inGit(c.path) && isObject(c.path) && linkRegular(source, pack)
	if !kept {
		file, err := os.OpenFile(source, readFlags, 0)
		if err != nil {
			return false
		}
		defer file.Close()
		if fsx.ClonePath(pack, file) != nil {
			return false
		}
	}
	k.unsynced = true
	k.dropGuard(e)
	e.pack = e.data
	e.room = 0
	return true
}

// linkRegular gives the regular file at source a second name.
func linkRegular(source, name string) bool {
	if err := os.Link(source, name); err != nil && !errors.Is(err, fs.ErrExist) {
		return false
	}
	if info, err := os.Lstat(name); err == nil && info.Mode().IsRegular() {
		return true
	}
	_ = os.Remove(name) // a link had taken the file's place
	return false
}

// guard leaves a file without a copy.
func (k *keeper) guard(c *change) {
	e := &c.after
	e.pack = ""
	e.room = 0
	guard := k.store.path(guardsDir, e.data)
	k.guards[guard] = c.path
	if _, err := os.Lstat(guard); err == nil {
		e.linked = c.before.linked // Kerf's own link is not the user's
		e.stamp.changed = cmp.Or(c.before.stamp.changed, e.stamp.changed)
		return
	}
	if !k.unguarded(*c) {
		linkRegular(onDisk(k.path, c.path), guard) // on another disk it cannot be had
	}
}

func (k *keeper) dropGuard(e *entry) { _ = os.Remove(k.store.path(guardsDir, e.data)) } // most have none

// dropSpoiltGuard removes a guard whose file was changed in place, since it no longer holds that version.
func (k *keeper) dropSpoiltGuard(e entry) {
	if e.pack == "" && !hasSizeAndTime(k.store.path(guardsDir, e.data), e) {
		k.dropGuard(&e)
	}
}

// packAll appends the small files to the root's pack.
func (k *keeper) packAll(ctx context.Context) error {
	var refs, others []*change
	for _, c := range k.toPack {
		if k.holdsRefs(c) {
			refs = append(refs, c)
		} else {
			others = append(others, c)
		}
	}
	if err := k.packSome(ctx, refs, k.store.Insist); err != nil {
		return err
	}
	return k.packSome(ctx, others, k.store.withRoom)
}

// packSome packs files, by way of try, which may make room. If the disk is full, they all go without a copy.
func (k *keeper) packSome(ctx context.Context, files []*change, try func(write func() error) error) error {
	if len(files) == 0 {
		return nil
	}
	entries := make([]entry, len(files))
	err := try(func() error { return k.pack(ctx, files, entries) })
	if err != nil && !fsx.IsFull(err) {
		return err
	}
	for i, c := range files {
		if err == nil && entries[i].kind != separateFile {
			c.after = entries[i]
		} else if !k.separate(c) {
			k.guard(c)
		}
	}
	return nil
}

// pack fills entries with the state of each of files. One that cannot be packed is given as a separateFile.
func (k *keeper) pack(ctx context.Context, files []*change, entries []entry) (err error) {
	file, err := os.OpenFile(k.store.path(packsDir, k.packName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	start, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = file.Truncate(start) // it gives back the room
		}
	}()
	out := bufio.NewWriterSize(file, 64<<10)
	var buffer bytes.Buffer
	added := map[string]entry{}
	end := start
	for i, c := range files {
		if err := ctx.Err(); err != nil {
			return err
		}
		e, content, err := k.readSmall(c, &buffer)
		if err != nil {
			return err
		}
		if e.kind == packedFile {
			earlier := cmp.Or(k.byDigest[e.data], added[e.data])
			if earlier.kind == absent {
				earlier = entry{kind: packedFile, pack: k.packName, offset: end}
				added[e.data] = earlier
				end += e.size
				_, _ = out.Write(content) // Flush reports a failure
			}
			e.pack = earlier.pack
			e.offset = earlier.offset
		}
		entries[i] = e
	}
	if err := out.Flush(); err != nil || end == start {
		return err
	}
	k.unsynced = k.unsynced || start == 0
	return file.Sync()
}

// readSmall returns c's entry with the size and hash of the very bytes that it read into buffer.
func (k *keeper) readSmall(c *change, buffer *bytes.Buffer) (entry, []byte, error) {
	e := c.after
	e.fresh = e.stamp.freshAt(time.Now())
	file, err := os.OpenFile(onDisk(k.path, c.path), readFlags, 0)
	if isGone(err) {
		return entry{}, nil, nil
	}
	if err != nil {
		return entry{kind: separateFile}, nil, nil //nolint:nilerr // it cannot be read, and so goes without a copy
	}
	defer file.Close()
	buffer.Reset()
	size, err := buffer.ReadFrom(io.LimitReader(file, k.store.maxPacked))
	if err != nil || size == k.store.maxPacked {
		return entry{kind: separateFile}, nil, nil //nolint:nilerr // it has just grown large, or become something else
	}
	sum := sha256.Sum256(buffer.Bytes())
	e.data = string(sum[:])
	e.size = size
	e.room = size
	return e, buffer.Bytes(), nil
}

// copyAll copies the large files. One that cannot be read, or finds no room, goes without a copy.
func (k *keeper) copyAll(ctx context.Context) error {
	for _, c := range k.toCopy {
		e := &c.after
		e.fresh = e.stamp.freshAt(time.Now())
		err := k.store.withRoom(func() error { return copyFile(ctx, onDisk(k.path, c.path), k.store.path(packsDir, e.data)) })
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			k.guard(c)
		default:
			k.dropGuard(e)
			e.pack = e.data
		}
	}
	if k.unsynced {
		fsx.SyncDir(k.store.path(packsDir))
		k.unsynced = false
	}
	return nil
}

// copyFile stops soon after ctx ends.
func copyFile(ctx context.Context, from, to string) error {
	source, err := os.OpenFile(from, readFlags, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	stop := context.AfterFunc(ctx, func() { _ = source.Close() })
	defer stop()
	return fsx.WriteFileFunc(to, 0o600, func(file *os.File) error { return fsx.Copy(file, source) })
}

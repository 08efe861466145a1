package snapshot

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"hash/crc32"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// kind is what a path is. The values are part of the stored format.
type kind uint8

const (
	absent       kind = iota
	file              // with its content
	link              // with its target
	folder            // all that is in it has an entry
	partlyListed      // a folder that may hold more than has an entry
	ignored           // there, but a git-ignored folder, Kerf's own, or a pipe, socket or device
	uncovered         // a file known by its size and time: too large, unreadable or outside the workspace
	sealed            // a new git-ignored folder, known by the names, sizes and times of all in it
	unknown           // never stored: the snapshot says nothing of the path
)

func (k kind) isFolder() bool { return k == folder || k == partlyListed }

// known reports whether a path of this kind can be put back.
func (k kind) known() bool { return k <= partlyListed }

// opaque reports whether a path of this kind can be recognised, although its content is not held.
func (k kind) opaque() bool { return k == uncovered || k == sealed }

const modeBits = fs.ModePerm | fs.ModeSetuid | fs.ModeSetgid | fs.ModeSticky

// An entry is the state of one path.
type entry struct {
	path   string // with slashes; relative to the workspace, or absolute if outside its root
	kind   kind
	mode   fs.FileMode
	size   int64
	data   string
	shared int64 // the inode, if the file has other hard links

	place
	stamp stamp // its change time is 0 if the file was too fresh for it to be trusted
}

// place is where a file's content is kept.
type place struct {
	pack   string
	offset int64
}

// stamp changes whenever a file does.
type stamp struct{ modified, changed, inode int64 }

// folderMark is the data of an ignored entry that is a folder. Format 1 did not tell.
const folderMark = "/"

// vanishes reports whether e is only named, and cannot still be there when the path's state is now.
func (e *entry) vanishes(now *entry) bool {
	return e.kind == ignored && (now.kind == absent || e.data == folderMark && (now.kind == file || now.kind == link || now.kind == uncovered))
}

// same reports whether two entries look alike to a user.
func (e *entry) same(other *entry) bool {
	return (e.kind == other.kind || e.kind.isFolder() && other.kind.isFolder()) &&
		e.mode == other.mode && e.size == other.size && e.data == other.data
}

// A tree is a snapshot.
type tree struct {
	id      ID // once stored; from then on neither it nor its entries change
	reach   reach
	entries []*entry
}

// reach is how much of the workspace a tree lists. The values are part of the stored format.
type reach int

const (
	somePaths reach = iota
	workTree        // all but each .git; as far as format 1 went
	repositories
)

func (t *tree) sort() {
	slices.SortFunc(t.entries, func(a, b *entry) int { return strings.Compare(a.path, b.path) })
}

func (t *tree) equal(other *tree) bool {
	return t.reach == other.reach && slices.EqualFunc(t.entries, other.entries, func(a, b *entry) bool { return a == b || *a == *b })
}

func (t *tree) index(path string) (int, bool) {
	return slices.BinarySearchFunc(t.entries, path, func(e *entry, path string) int { return strings.Compare(e.path, path) })
}

func (t *tree) set(e *entry) {
	if i, ok := t.index(e.path); ok {
		t.entries[i] = e
	} else {
		t.entries = slices.Insert(t.entries, i, e)
	}
}

// with returns a copy of t in which some paths have other states.
func (t *tree) with(states map[string]*entry) *tree {
	next := &tree{reach: t.reach, entries: make([]*entry, 0, len(t.entries))}
	for _, e := range t.entries {
		if states[e.path] == nil {
			next.entries = append(next.entries, e)
		}
	}
	next.entries = slices.AppendSeq(next.entries, maps.Values(states))
	next.sort()
	return next
}

// below returns the entries in a folder, at any depth.
func (t *tree) below(path string) []*entry {
	first, _ := t.index(path + "/")
	end, _ := t.index(path + "0") // the byte after the slash
	return t.entries[first:end]
}

// at returns the state of any path. One without an entry is absent only if its parent says so.
func (t *tree) at(path string) *entry {
	if i, ok := t.index(path); ok {
		return t.entries[i]
	}
	listed := t.reach != somePaths && !isAbs(path)
	if slash := strings.LastIndexByte(path, '/'); slash > 0 {
		parent := t.at(path[:slash]).kind
		listed = parent <= folder || parent == uncovered
	}
	if listed && (t.reach == repositories || !inRepository(path)) {
		return &entry{path: path, kind: absent}
	}
	return &entry{path: path, kind: unknown}
}

func (t *tree) encode() (ID, []byte) {
	var packs []string
	for _, e := range t.entries {
		if e.kind == file && !slices.Contains(packs, e.pack) {
			packs = append(packs, e.pack)
		}
	}
	data := append(make([]byte, 0, 128*len(t.entries)), strings.Join(packs, " ")+"\n"...)
	numbers := func(values ...int64) {
		for _, n := range values {
			data = binary.AppendVarint(data, n)
		}
	}
	text := func(s string) {
		numbers(int64(len(s)))
		data = append(data, s...)
	}
	start := len(data)
	numbers(int64(t.reach), int64(len(t.entries)))
	for _, e := range t.entries {
		text(e.path)
		numbers(int64(e.kind), int64(e.mode), e.size)
		text(e.data)
		numbers(e.shared)
	}
	sum := sha256.Sum256(data[start:])
	for _, e := range t.entries {
		if e.kind == file {
			numbers(int64(slices.Index(packs, e.pack)), e.offset, e.stamp.modified, e.stamp.changed, e.stamp.inode)
		} else if t.stampsFolder(e) {
			numbers(e.stamp.modified, e.stamp.changed, e.stamp.inode)
		}
	}
	return ID(hex.EncodeToString(sum[:])), binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func (t *tree) stampsFolder(e *entry) bool { return t.reach == repositories && e.kind == folder }

var errDamaged = errors.New("its record is damaged")

func decodeTree(data []byte) (*tree, error) {
	end := len(data) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return nil, errDamaged
	}
	d := decoder{data: data[:end], text: string(data[:end])}
	header, _, _ := strings.Cut(d.text, "\n")
	packs := strings.Fields(header)
	d.at = min(len(header)+1, end)

	t := &tree{reach: reach(d.upTo(int(repositories)))}
	entries := make([]entry, d.upTo((end-d.at)/6)) // no entry is shorter
	t.entries = make([]*entry, len(entries))
	for i := range entries {
		entries[i] = entry{
			path: d.string(), kind: kind(d.upTo(int(sealed))), mode: fs.FileMode(d.number()) & modeBits,
			size: d.number(), data: d.string(), shared: d.number(),
		}
		t.entries[i] = &entries[i]
	}
	for _, e := range t.entries {
		if t.stampsFolder(e) {
			e.stamp = stamp{d.number(), d.number(), d.number()}
		}
		if e.kind != file {
			continue
		}
		if pack := d.upTo(len(packs) - 1); !d.failed {
			e.pack = packs[pack]
		}
		e.offset, e.stamp = d.number(), stamp{d.number(), d.number(), d.number()}
	}
	if d.failed || d.at != end {
		return nil, errDamaged
	}
	return t, nil
}

// A decoder reads one buffer, held both ways so that its strings need no copying.
type decoder struct {
	data   []byte
	text   string
	at     int
	failed bool
}

func (d *decoder) number() int64 {
	n, width := binary.Varint(d.data[d.at:])
	d.at, d.failed = d.at+max(width, 0), d.failed || width <= 0
	return n
}

func (d *decoder) upTo(limit int) int {
	n := d.number()
	if n < 0 || n > int64(limit) {
		d.failed = true
		return 0
	}
	return int(n)
}

func (d *decoder) string() string {
	n := d.upTo(len(d.text))
	if n > len(d.text)-d.at {
		d.failed = true
		return ""
	}
	d.at += n
	return d.text[d.at-n : d.at]
}

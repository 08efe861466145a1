package files

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/kerf/kerf"
)

// The journal says what the model has seen of each file: a result or an attachment carries the file's
// digest, followed by " FIRST-LAST/TOTAL" if it showed only those lines (TOTAL is 0 if unknown).

// A seenState is how much of a file, as it now is, the model has seen.
type seenState int

const (
	unseen seenState = iota
	seenPart
	seenAll
	changedSince
)

func (f files) howMuchSeen(r *revision) seenState {
	if f.History == nil || r.info == nil || r.info.Size() == 0 {
		return seenAll
	}
	var parts []excerpt
	var beforeReply []*kerf.Compaction // those between the entry and the model's next reply
	for _, entry := range slices.Backward(f.History().Current()) {
		if entry.Reply != nil {
			beforeReply = nil
		} else if entry.Compaction != nil {
			beforeReply = append(beforeReply, entry.Compaction)
		}
		digest, part, partial := strings.Cut(digestIn(entry, r.name), " ")
		if slices.ContainsFunc(beforeReply, func(c *kerf.Compaction) bool { return c.Cuts(entry) && entry.Result.Diff == "" }) {
			part = "" // it was read, but never reached the model whole
			partial = true
		}
		switch {
		case digest == "" || (digest != r.digest && parts != nil): // about another file, or an older version
		case digest != r.digest:
			return changedSince
		case !partial:
			return seenAll
		default:
			var e excerpt
			_, _ = fmt.Sscanf(part, "%d-%d/%d", &e.first, &e.last, &e.total) // it is our own
			parts = append(parts, e)
		}
	}
	slices.SortStableFunc(parts, func(a, b excerpt) int { return a.first - b.first })
	reached := 0
	for _, e := range parts {
		if e.first <= reached+1 {
			reached = max(reached, e.last)
			if e.total > 0 && reached >= e.total {
				return seenAll
			}
		}
	}
	if parts != nil {
		return seenPart
	}
	return unseen
}

func digestIn(entry kerf.Entry, name string) string {
	switch {
	case entry.Input != nil:
		return entry.Input.Digests[name]
	case entry.Result == nil:
		return ""
	case entry.Result.Path == name && entry.Result.Digest != "":
		return entry.Result.Digest
	}
	return entry.Result.Digests[name]
}

// checkSeen returns why r's content may not be replaced whole, or nil.
func (f files) checkSeen(r *revision) error {
	switch seen := f.howMuchSeen(r); {
	case seen == seenAll || (!r.notText && r.after == r.before):
		return nil
	case seen == changedSince:
		return fmt.Errorf("%s has changed since you last read or wrote it, so nothing was written. "+
			"Read it again with read_file, and keep those changes", r.name)
	case r.notText:
		return fmt.Errorf("%s exists, and is binary or very large, so nothing was written. To replace it, first remove it with a command", r.name)
	case seen == seenPart:
		return fmt.Errorf("you have seen only part of %s, so nothing was written. Read the rest with read_file, or use edit_file", r.name)
	}
	return fmt.Errorf("%s exists and you have not read it, so nothing was written. Read it with read_file first", r.name)
}

// digestAfterEdit returns what to record of a file that now has digest, and a note on a change that the model has missed.
func (s seenState) digestAfterEdit(digest string) (recorded, note string) {
	switch s {
	case seenAll:
		return digest, ""
	case changedSince:
		return "", " The file has also changed in other ways since you read it."
	}
	return excerpt{}.of(digest), ""
}

// An excerpt is a run of a file's lines, from 1.
type excerpt struct{ first, last, total int }

func (e excerpt) of(digest string) string {
	if e.first == 1 && e.last == e.total {
		return digest
	}
	return fmt.Sprintf("%s %d-%d/%d", digest, e.first, e.last, e.total)
}

func dataDigest(data []byte) string {
	sum := sha256.Sum256(data)
	return hashDigest(sum[:])
}

func hashDigest(sum []byte) string { return hex.EncodeToString(sum[:16]) }

// stampDigest stands in for the digest of a file that is too large to read whole.
func stampDigest(info fs.FileInfo) string {
	return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano())
}

package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/merge"
	"github.com/kerf/kerf/internal/store/writer"
)

// A Conflict names the files that both the copy and the project have changed, in ways that do not combine.
type Conflict struct{ Paths []string }

func (c *Conflict) Error() string {
	return "nothing was changed, since the worktree and the folder have both changed " + display.Line(strings.Join(c.Paths, ", "), 2000)
}

// An outcome is what a merge made of a file that both sides had changed. When a merge is run again,
// as after a kill, a file that is still so is left alone: merged twice, it might conflict with itself.
type outcome struct {
	Path   []byte `json:"path"`
	Ours   state  `json:"ours"`
	Merged state  `json:"merged"`
}

// A merger works out the steps that bring one part's work into its original. It changes nothing.
type merger struct {
	*part
	copied  time.Time
	earlier map[string]outcome

	steps     map[string]writer.Step
	outcomes  []outcome
	conflicts []string
	// unmerged are conflicts in what commands wrote and git ignores. Two builds
	// differ in many such files, and that must not hold up the rest of the work.
	unmerged []string
}

func (p *part) merge() (*merger, error) {
	if _, err := os.Stat(p.original()); err != nil { // else it would be made again, with only the new files
		return nil, fmt.Errorf("the worktree's folder has gone; move it back, or take the files from %s: %w", p.copy(), err)
	}
	made, err := p.madeAt()
	if err != nil {
		return nil, err
	}
	var earlier []outcome
	if err := p.readJSON(mergedFile, &earlier); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	m := &merger{part: p, copied: time.Unix(0, made), earlier: map[string]outcome{}, steps: map[string]writer.Step{}}
	for _, o := range earlier {
		m.earlier[string(o.Path)] = o
	}
	// Deletions come first, since they may clear the way.
	for _, deletions := range []bool{true, false} {
		for _, c := range p.changes {
			if c.now.exists() == deletions {
				continue
			}
			if err := m.mergeFile(c); err != nil {
				return nil, err
			}
		}
	}
	for _, dir := range p.made {
		m.makeEmptyFolder(dir)
	}
	for _, dir := range p.removed {
		m.removeFolder(dir)
	}
	if p.isVersion1() {
		m.removeEmptiedFolders()
	}
	return m, nil
}

func (m *merger) mergeFile(c change) error {
	theirs, seen, err := stateIn(m.original(), c.rel)
	if err != nil {
		return err
	}
	if o, ok := m.earlier[c.rel]; ok && o.Ours.same(c.now) && o.Merged.same(theirs) {
		m.outcomes = append(m.outcomes, o)
		return nil
	}
	base, err := m.withText(c.base)
	if err != nil {
		return err
	}
	ours, oursStamp, err := m.stateInCopy(c.rel, c.ignored)
	if err != nil {
		return err
	}
	want, ok := combine(base, ours, theirs)
	if c.base.Marked && merge.HasMarkers(ours.content, oursLabel, theirsLabel) {
		ok = false
	}
	if ok && want.same(theirs) {
		return nil
	}
	if !ok || (want.exists() && m.isInTheWay(c.rel)) {
		if c.byCommand {
			m.unmerged = append(m.unmerged, c.rel)
		} else {
			m.conflicts = append(m.conflicts, c.rel)
		}
		return nil
	}
	step := writer.Step{Path: m.inOriginal(c.rel), Seen: seen}
	switch {
	case want.isLink():
		step.Want = writer.Want{Kind: writer.Symlink, Target: string(want.content)}
	case want.exists():
		step.Want = m.wantFile(c, want, oursStamp)
		if want.Digest == theirs.Digest { // only the mode changes
			step.Want = writer.Want{Kind: writer.File, Mode: want.Mode, CopyOf: step.Path, ModTime: time.Unix(0, seen.ModTime)}
		}
		if theirs.isFile() {
			step.Want.Mode |= seen.Mode &^ fs.ModePerm
		}
	}
	m.steps[c.rel] = step
	if want.exists() {
		m.makeFoldersAbove(c.rel)
		if seen.Mode.IsDir() {
			m.removeFoldersBelow(c.rel)
		}
	}
	if !want.same(ours) {
		m.outcomes = append(m.outcomes, outcome{[]byte(c.rel), c.now, want.withoutContent()})
	}
	return nil
}

// wantFile says how to write a file that is ours, or a merge of ours.
func (m *merger) wantFile(c change, want state, ours writer.Stamp) writer.Want {
	file := writer.Want{Kind: writer.File, Mode: want.Mode}
	if onDisk, _, err := stateOf(m.inCopy(c.rel)); err == nil && onDisk.Digest == want.Digest {
		file.CopyOf = m.inCopy(c.rel) // so that the plan does not hold all the work in memory
	} else {
		file.Content = writer.Bytes(want.content)
	}
	modified := time.Unix(0, ours.ModTime)
	switch {
	case want.content == nil: // a large file is told by its time
		file.ModTime = modified
	case c.byCommand:
		// A build in the copy saw none of the user's later changes, so its products must not look newer than those.
		file.ModTime = slices.MinFunc([]time.Time{modified, m.copied}, time.Time.Compare)
	}
	return file
}

// combine returns the state that has both sides' changes to base.
func combine(base, ours, theirs state) (state, bool) {
	if theirs.same(base) || theirs.same(ours) {
		return ours, true
	}
	if !base.isFile() || !ours.isFile() || !theirs.isFile() {
		return state{}, false
	}
	want := ours
	switch {
	case ours.Digest == base.Digest:
		want = theirs
	case theirs.Digest == base.Digest || theirs.Digest == ours.Digest:
	case !base.isText() || !ours.isText() || !theirs.isText():
		return state{}, false
	default:
		merged, ok := merge.Text(base.content, ours.content, theirs.content)
		if !ok {
			return state{}, false
		}
		want = fileState(0, merged)
	}
	want.Mode = ours.Mode
	if ours.Mode == base.Mode {
		want.Mode = theirs.Mode
	}
	return want, true
}

func (m *merger) deletes(rel string) bool {
	step, planned := m.steps[rel]
	return planned && (step.Want.Kind == writer.Absent || step.Want.Kind == writer.Folder)
}

// isBlocked reports whether the original will still have a file where rel needs a folder.
func (m *merger) isBlocked(rel string) bool {
	file := blocker(m.original(), rel)
	return file != "" && !m.deletes(file)
}

// isInTheWay reports whether rel is blocked, or is a folder in the original that will still hold a file.
func (m *merger) isInTheWay(rel string) bool {
	if blocker(m.original(), rel) != "" {
		return m.isBlocked(rel)
	}
	blocked := false
	top := m.inOriginal(rel)
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path != top && !entry.IsDir() {
			blocked = blocked || !m.deletes(relative(m.original(), path))
		}
		return nil
	})
	return blocked
}

// look returns the stamp of a path in the original. The writer reports a path that cannot be looked at.
func (m *merger) look(rel string) writer.Stamp {
	if blocker(m.original(), rel) != "" {
		return writer.Stamp{}
	}
	stamp, _ := writer.Look(m.inOriginal(rel))
	return stamp
}

func (m *merger) makeEmptyFolder(rel string) {
	seen := m.look(rel)
	switch {
	case seen.Mode.IsDir():
	case m.isBlocked(rel) || (seen.Exists && !m.deletes(rel)):
		m.conflicts = append(m.conflicts, rel)
	default:
		m.makeFoldersAbove(filepath.Join(rel, "name"))
	}
}

// makeFoldersAbove makes the folders above rel that the original lacks, as the copy has them.
func (m *merger) makeFoldersAbove(rel string) {
	for dir := filepath.Dir(rel); dir != "." && m.steps[dir].Want.Kind != writer.Folder; dir = filepath.Dir(dir) {
		seen := m.look(dir)
		if seen.Mode.IsDir() {
			return
		}
		ours, _ := writer.Look(m.inCopy(dir)) // the work was just found in it
		// The usual mode is left to the system, which also passes on the setgid bit of a shared folder.
		want := writer.Want{Kind: writer.Folder, Mode: ours.Mode.Perm(), DefaultMode: ours.Mode.Perm() == 0o755}
		m.steps[dir] = writer.Step{Path: m.inOriginal(dir), Seen: seen, Want: want}
	}
}

// removeFolder has a folder removed if the other steps empty it.
func (m *merger) removeFolder(rel string) {
	_, planned := m.steps[rel]
	if seen := m.look(rel); seen.Mode.IsDir() && !planned {
		m.steps[rel] = writer.Step{Path: m.inOriginal(rel), Seen: seen}
	}
}

func (m *merger) removeFoldersBelow(rel string) {
	for _, below := range m.pathsInOriginal(rel) {
		m.removeFolder(below)
	}
}

// removeEmptiedFolders stands in for the folders that the manifest of version 1 lacks.
func (m *merger) removeEmptiedFolders() {
	for _, c := range m.changes {
		for dir := filepath.Dir(c.rel); dir != "." && !isFolder(m.inCopy(dir)); dir = filepath.Dir(dir) {
			m.removeFolder(dir)
		}
	}
}

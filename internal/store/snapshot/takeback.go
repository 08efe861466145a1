package snapshot

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/kerf/kerf/internal/base/workspace"
)

// A Touched is a path that a call has changed.
type Touched struct {
	Path     string // absolute
	IsFolder bool   // before the call or after it, and no file at either time
	// IsByproduct says that git ignores it, and that it was not there before the session.
	IsByproduct bool
}

// Limits say which of a call's changes may not stand.
type Limits struct {
	Forbids func(Touched) bool
	// Spares is given those of the forbidden changes that git made, in order, and returns the ones that stand all the same.
	Spares func([]Replacement) []Replacement
}

// A TakeBack asks for part of one call's changes to be undone.
type TakeBack struct {
	Span    Span          // the call is the last of its run that had Call.Marked
	Session func() []Span // all of the session's runs, in order, this one too
	Limits

	// These are as in a Move.
	Backup string
	Env    []string
	Notify func(string)
}

// TakeBack undoes the changes of a call that t forbids, as a change of the call that is under way. It leaves git's own files.
func (r *Recorder) TakeBack(ctx context.Context, t TakeBack) (Report, error) {
	if err := r.catchUp(ctx); err != nil {
		return Report{}, err
	}
	s := r.store
	t.Span.lastCall = true
	call, err := s.history([]Span{t.Span})
	if err != nil {
		return Report{}, err
	}
	forbidden, err := s.forbidden(ctx, call, t)
	if err != nil || len(forbidden) == 0 {
		return Report{}, err
	}
	back := &history{files: forbidden, roots: call.roots, began: call.began}
	back.reverse()
	release, err := s.use(ctx)
	if err != nil {
		return Report{}, err
	}
	defer release()
	return s.restore(ctx, back, Move{Backup: t.Backup, Env: t.Env, Notify: t.Notify})
}

// catchUp records what the call under way has changed so far.
func (r *Recorder) catchUp(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.call == nil {
		return nil
	}
	return r.update(ctx, *r.call)
}

// forbidden returns the chains of a call that are to be taken back, with those of the removed folders that held them.
func (s *Store) forbidden(ctx context.Context, call *history, t TakeBack) (map[string]*chain, error) {
	content := contentReader{store: s}
	defer content.close()
	var suspects []Touched
	for path, c := range call.files {
		touched := Touched{Path: path, IsFolder: c.isOfFolder()}
		if call.gitFolderOf(path) == "" && content.kindOf(c) != "" && t.Forbids(touched) {
			suspects = append(suspects, touched)
		}
	}
	if len(suspects) == 0 {
		return nil, nil
	}

	session, err := s.history(t.Session())
	if err != nil {
		return nil, err
	}
	made := s.byproducts(session, &content, t.Forbids)
	found := map[string]*chain{}
	for _, touched := range suspects {
		touched.IsByproduct = made.holds(touched)
		if t.Forbids(touched) {
			found[touched.Path] = call.files[touched.Path]
		}
	}
	checkouts := newCheckouts(call, session, &content, t.Env)
	var replaced []Replacement
	for _, path := range sortedPaths(found) {
		if checkouts.wentWithWorkTree(path) {
			delete(found, path)
		} else if replacement, ok := checkouts.replacement(ctx, path); ok {
			replaced = append(replaced, replacement)
		}
	}
	for _, spared := range t.Spares(replaced) {
		delete(found, spared.Path)
	}
	addMoved(found, call)
	fitToFolders(found, call)
	return found, nil
}

// addMoved adds to found the paths from which its files were moved, or those files would be in neither place.
func addMoved(found map[string]*chain, call *history) {
	arrived := map[stamp]bool{}
	identity := func(e entry) stamp { return stamp{inode: e.stamp.inode, modified: e.stamp.modified} }
	for _, c := range found {
		if c.last().kind.isFile() {
			arrived[identity(c.last())] = true
		}
	}
	for path, c := range call.files {
		if c.first().kind.isFile() && c.last().kind == absent && arrived[identity(c.first())] {
			found[path] = c
		}
	}
}

func (c *chain) isOfFolder() bool {
	holdsNoFile := func(e entry) bool { return e.kind == absent || e.kind.isFolder() }
	return holdsNoFile(c.first()) && holdsNoFile(c.last())
}

func (c *chain) folderCameOrWent() bool {
	return c.isOfFolder() && (c.first().kind == absent || c.last().kind == absent)
}

// fitToFolders adds to found the removed folders that its paths need, and takes out the folders that came or went with a path that stays as it is.
func fitToFolders(found map[string]*chain, call *history) {
	for path, c := range call.files {
		if found[path] != nil || c.isOfFolder() {
			continue
		}
		for _, dir := range foldersAbove(path, c.root) {
			if above := found[dir]; above != nil && above.folderCameOrWent() {
				delete(found, dir)
			}
		}
	}
	for _, path := range slices.Collect(maps.Keys(found)) {
		for _, dir := range foldersAbove(path, found[path].root) {
			if c := call.files[dir]; c != nil && c.first().kind.isFolder() && !c.last().kind.isFolder() {
				found[dir] = c
			}
		}
	}
}

func foldersAbove(path, root string) (dirs []string) {
	for path != root && workspace.Within(root, path) {
		path = filepath.Dir(path)
		dirs = append(dirs, path)
	}
	return dirs
}

package files

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// save writes every file of the plan or, if one fails, puts back those before it.
// Files are removed last, so that a crash in between loses no text.
func (plan patchPlan) save() error {
	var undo []func() error
	for _, removing := range []bool{false, true} {
		for _, r := range plan {
			if r.remove != removing {
				continue
			}
			back, err := r.put()
			if undo = append(undo, back); err == nil {
				continue
			}
			var lost error
			for _, back := range slices.Backward(undo) {
				lost = errors.Join(lost, back())
			}
			if lost != nil {
				return fmt.Errorf("%w; and some files of the patch could not be put back: %w", err, lost)
			}
			return fmt.Errorf("no file was changed: %w", err)
		}
	}
	return nil
}

// put writes or removes the file, and returns how to take back as much as it did.
func (r *patched) put() (back func() error, err error) {
	var made []string // the file and its new folders, the deepest first
	for path := r.path; r.info == nil && path != filepath.Dir(path); path = filepath.Dir(path) {
		if _, err := os.Lstat(path); err == nil {
			break
		}
		made = append(made, path)
	}
	if r.remove {
		err = os.Remove(r.path)
	} else if _, err = r.save(); err == nil && r.moved != nil && r.moved.info != nil {
		_ = os.Chmod(r.path, r.moved.info.Mode()) // not every file system has modes
	}
	return func() error {
		for _, path := range made {
			if failure := os.Remove(path); failure != nil && err == nil {
				return failure
			}
		}
		switch {
		case err != nil || r.info == nil:
			return nil
		case r.remove:
			return renameOver(r.path, r.info, r.data)
		}
		written, _ := r.encoded()
		return replaceFile(r.path, r.info, written, r.data)
	}, err
}

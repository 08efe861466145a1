package project

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/platform"
	"github.com/kerf/kerf/internal/store/worktree"
)

// Worktree returns the worktree that the workspace lies in, or nil.
func (f *Folder) Worktree() *worktree.Tree { return f.tree }

// Discarded reports whether root was the workspace of a worktree that is gone. Unlike a folder, that has not moved.
func (f *Folder) Discarded(root string) bool {
	stored, err := filepath.EvalSymlinks(f.Sessions.Dir())
	if err != nil || !strings.HasPrefix(root, stored+string(filepath.Separator)) {
		return false
	}
	_, err = os.Stat(root)
	return err != nil
}

// OpenCopy returns the Folder in the worktree in dir. If there is none, the error is fs.ErrNotExist.
func (f *Folder) OpenCopy(dir string) (*Folder, error) {
	tree, err := worktree.Open(dir)
	if err != nil {
		return nil, err
	}
	return open(f.env, f.dirs, tree.Workspace(), tree)
}

// CopyOptions says what a new worktree is to hold.
type CopyOptions struct {
	// CopyMounts has it hold the mounts too: the folder's own, and those in Mounts.
	CopyMounts bool
	Mounts     []string
	Warn       func(string)
}

// Copy is OpenCopy for a worktree that is to be worked in. If there is none, it makes one of the workspace as it is now.
func (f *Folder) Copy(ctx context.Context, dir string, o CopyOptions) (*Folder, error) {
	copied, err := f.OpenCopy(dir)
	if err == nil {
		return copied, copied.tree.Keep()
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if !platform.Current.Worktrees {
		return nil, &config.UsageError{Err: platform.Current.Unavailable("worktrees")}
	}
	for _, mount := range o.Mounts {
		if err := f.workspace.Mount(mount); err != nil {
			return nil, &config.UsageError{Err: err}
		}
	}
	tree, err := worktree.Create(ctx, dir, worktree.Options{Workspace: f.workspace, Outer: f.tree, CopyMounts: o.CopyMounts, Warn: o.Warn})
	if err != nil {
		return nil, &config.UsageError{Err: err}
	}
	return open(f.env, f.dirs, tree.Workspace(), tree)
}

// Work returns what has changed in the folder's worktree.
func (f *Folder) Work(ctx context.Context) (worktree.Work, error) {
	return f.tree.Work(ctx, f.workspace)
}

// KeepCommits puts the commits that were made in the folder's worktree on branches of
// its project: their own, or ones whose names start with kerf/ and id. It returns a sentence that says so, or "".
func (f *Folder) KeepCommits(ctx context.Context, id string) (string, error) {
	kept, err := f.tree.KeepCommits(ctx, f.env, "kerf/"+id)
	var sentences []string
	for _, k := range kept {
		sentences = append(sentences, fmt.Sprintf("The commits made in the worktree are kept in %s, on the branch %s.",
			k.Repository, strings.Join(k.Branches, " and ")))
	}
	return strings.Join(sentences, " "), err
}

// Prepare readies a worktree for a call whose tool reads or writes files itself, outside the sandbox.
func (f *Folder) Prepare(call effect.Effect) error {
	if f.tree == nil {
		return nil
	}
	for i, path := range slices.Concat(call.Reads, call.Writes) {
		at, err := f.workspace.Locate(path)
		if err != nil {
			continue // the tool says why
		}
		if err := f.tree.Fetch(at.Path); err != nil {
			return err
		}
		if i < len(call.Reads) {
			continue
		}
		if err := f.tree.Writing(at.Path); err != nil {
			return err
		}
	}
	return nil
}

// AsShown returns text with a worktree's path replaced by its project's, if that is where commands find it.
// Attempts at one task so have the same prompt, and share the provider's cache.
func (f *Folder) AsShown(text string) string {
	if !f.showsCopies {
		return text
	}
	return f.withOriginals(text)
}

// InPlaceOf returns a command that was written for another Folder, of which f is a copy. Where
// commands find the copy at a path of its own, the other's path is replaced by that.
func (f *Folder) InPlaceOf(other *Folder, command string) string {
	if f.showsCopies {
		return command
	}
	root := other.withOriginals(other.Root())
	spellings := []string{regexp.QuoteMeta(root)}
	if inHome, ok := strings.CutPrefix(root, f.dirs.Home+"/"); ok {
		spellings = append(spellings, `(?:~|\$HOME|\$\{HOME\})/`+regexp.QuoteMeta(inHome))
	}
	wholePath := regexp.MustCompile(`(?:` + strings.Join(spellings, "|") + `)($|[/\s"';&|)])`)
	return wholePath.ReplaceAllString(command, strings.ReplaceAll(f.Root(), "$", "$$")+"${1}")
}

// LearnNearestSecrets learns the values of the secret files from the repository's top down to the
// workspace, which costs no search. For a worktree those are the user's own, as the copy may still lack them.
func (f *Folder) LearnNearestSecrets() {
	f.SecretFiles.LearnIn(config.ProjectFolders(f.withOriginals(f.Root())))
}

// withOriginals returns text with the path of each of the worktree's copies replaced by that of the user's own folder.
func (f *Folder) withOriginals(text string) string {
	if f.tree == nil {
		return text
	}
	for _, c := range f.tree.Copies() {
		text = strings.ReplaceAll(text, c.Path, c.ShownAt)
	}
	return text
}

package snapshot

import (
	"bytes"
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/git"
	"github.com/kerf/kerf/internal/base/workspace"
)

// An Origin says where git found the version of a file that it put in the work tree.
type Origin int

// The origins.
const (
	// Committed is a version that only a commit of the session's has, such as one that it cherry-picked.
	Committed Origin = iota
	// AsFound is the version that the file had before the session changed it.
	AsFound
	// Older is another version that the repository had before the session.
	Older
	// Fetched is one that only a remote's branch has. A command can forge such a branch.
	Fetched
)

// A Replacement is a change that git made to a file, and by which nothing is lost: a commit or the stash has the earlier version.
type Replacement struct {
	Path     string
	Origin   Origin
	Old, New string
}

// checkouts tells which of a call's changes git made, in the workspace's repository or in a work tree that is linked to it.
type checkouts struct {
	call, session *history
	content       *contentReader
	command       git.Command // in the workspace's work tree
	own, common   string

	isOlderCommit map[string]bool
}

func newCheckouts(call, session *history, content *contentReader, env []string) *checkouts {
	top := git.RepositoryAround(content.store.ws.Root())
	c := &checkouts{call: call, session: session, content: content, command: git.Command{Dir: top, Env: env}, isOlderCommit: map[string]bool{}}
	if top != "" {
		c.own, c.common = git.Dirs(top)
	}
	return c
}

// replacement describes the call's change to a file, if git made it. The file may be
// as an earlier HEAD of the session's has it, so that a call may finish a checkout that an earlier one began.
func (c *checkouts) replacement(ctx context.Context, path string) (_ Replacement, ok bool) {
	file := c.call.files[path]
	top, own := c.workTreeOf(path)
	if own == "" || file.isOfFolder() {
		return Replacement{}, false
	}
	name := relativeTo(top, path)
	earlier, head := headsOf(c.session.checkouts[own], c.call.checkouts[own])
	stashBefore, stashAfter := c.stash()
	holds := func(commit string, e entry) bool { return commit != "" && c.isAsCommitted(ctx, commit, name, e) }
	wasIn := func(commit string) bool { return holds(commit, file.first()) }
	wasKept := func() bool {
		isNewTree := file.first().kind == absent && c.call.made(top)
		wasStashed := stashAfter != stashBefore && wasIn(stashAfter)
		return isNewTree || wasStashed || slices.ContainsFunc(earlier, wasIn)
	}

	var source string
	switch {
	case !git.IsID(head):
		return Replacement{}, false
	case holds(head, file.last()) && wasKept():
		source = head
	case wasIn(head) && holds(stashBefore, file.last()):
		source = stashBefore
	default:
		return Replacement{}, false
	}
	found := Replacement{Path: path, Origin: c.originOf(ctx, source, name), Old: c.text(path, file.first()), New: c.text(path, file.last())}
	if inSession := c.session.files[path]; inSession != nil && holds(source, inSession.first()) {
		found.Origin = AsFound
	}
	return found, true
}

// workTreeOf returns the top and the git folder of the work tree that holds a path, or "" twice if it is not of the
// workspace's repository. A command could make any folder pass for one, so its .git must be older than the session, or the folder newer.
func (c *checkouts) workTreeOf(path string) (top, own string) {
	top = git.RepositoryAround(filepath.Dir(path))
	if top == "" {
		return "", ""
	}
	if top == c.command.Dir {
		return top, c.own
	}
	own, common := git.VerifiedDirs(top)
	wasThere := c.session.files[filepath.Join(top, dotGit)] == nil
	isGenuine := wasThere || c.session.made(top)
	if common != c.common || !isGenuine {
		return "", ""
	}
	return top, own
}

// wentWithWorkTree reports whether the call removed a path together with a linked work tree that the session had made.
func (c *checkouts) wentWithWorkTree(path string) bool {
	file := c.call.files[path]
	return file.last().kind == absent && slices.ContainsFunc(foldersAbove(path, file.root), func(dir string) bool {
		link := c.call.files[filepath.Join(dir, dotGit)]
		if link == nil || !link.first().kind.isFile() {
			return false
		}
		return link.last().kind == absent && c.session.made(dir)
	})
}

// made reports whether a path was not there before the first of the changes to it.
func (h *history) made(path string) bool {
	return h.files[path] != nil && h.files[path].first().kind == absent
}

// stash returns names for the top of the stash before and after the call. One may be "", or name nothing.
func (c *checkouts) stash() (before, after string) {
	moves := c.call.refs[onDisk(c.common, stashRef)]
	if moves == nil {
		return stashRef, stashRef
	}
	return moves.first().data, moves.last().data
}

// headsOf returns the commit at which the chains leave HEAD, and the others at which they found it. A chain may be nil.
func headsOf(chains ...*chain) (earlier []string, last string) {
	for _, c := range chains {
		if c == nil {
			continue
		}
		for _, change := range c.changes {
			_, commit := headOf(change.before)
			if git.IsID(commit) && !slices.Contains(earlier, commit) {
				earlier = append(earlier, commit)
			}
		}
		_, last = headOf(c.last())
	}
	return slices.DeleteFunc(earlier, func(commit string) bool { return commit == last }), last
}

// originOf judges a commit's version of a file by the commit that brought that version.
func (c *checkouts) originOf(ctx context.Context, commit, name string) Origin {
	if c.isOlderThanSession(ctx, commit) {
		return Older
	}
	brought, err := c.git(ctx, "--literal-pathspecs", "rev-list", "--max-count=1", commit, "--", name)
	if err != nil || !git.IsID(brought) {
		return Committed
	}
	if c.isOlderThanSession(ctx, brought) {
		return Older
	}
	if local, err := c.git(ctx, "rev-list", "--max-count=1", brought, "--not", "--remotes"); err == nil && local == "" {
		return Fetched
	}
	return Committed
}

// isOlderThanSession reports whether a ref or HEAD led to a commit before the session changed any. A commit's own date proves nothing.
func (c *checkouts) isOlderThanSession(ctx context.Context, commit string) bool {
	if isOlder, known := c.isOlderCommit[commit]; known {
		return isOlder
	}
	command := c.command
	command.Stdin = commit + "\n"
	for _, tip := range c.tipsBeforeSession(ctx) {
		if git.IsID(tip) {
			command.Stdin += "^" + tip + "\n"
		}
	}
	newer, err := command.Run(ctx, "--no-replace-objects", "rev-list", "--max-count=1", "--ignore-missing", "--stdin")
	c.isOlderCommit[commit] = err == nil && newer == ""
	return c.isOlderCommit[commit]
}

func (c *checkouts) tipsBeforeSession(ctx context.Context) (tips []string) {
	listed, err := c.git(ctx, "for-each-ref", "--format=%(refname) %(objectname)")
	if err != nil {
		slog.Warn("cannot list git's refs", "error", err)
		return nil
	}
	for line := range strings.Lines(listed) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if c.session.refs[onDisk(c.common, name)] == nil {
			tips = append(tips, value)
		}
	}
	for path, moves := range c.session.refs {
		if workspace.Within(c.common, path) {
			tips = append(tips, moves.first().data)
		}
	}
	if head := c.session.checkouts[c.own]; head != nil {
		_, first := headOf(head.first())
		tips = append(tips, first)
	}
	return tips
}

// isAsCommitted reports whether a recorded entry is what a commit has under a name, line endings aside.
func (c *checkouts) isAsCommitted(ctx context.Context, commit, name string, e entry) bool {
	blob, err := c.git(ctx, "cat-file", "blob", commit+":"+name)
	if err != nil {
		_, missing := c.git(ctx, "cat-file", "-e", commit)
		return e.kind == absent && missing == nil
	}
	if e.kind == absent || e.kind == link {
		return e.kind == link && e.data == blob
	}
	stored, err := c.content.read(name, e)
	plain := func(text []byte) []byte {
		return bytes.TrimRight(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), "\r\n")
	}
	return err == nil && bytes.Equal(plain(stored), plain([]byte(blob)))
}

// text returns a version of a file for the user to read, or "" if it is no file, or is long.
func (c *checkouts) text(path string, e entry) string {
	const maxShown = 64 << 10
	if !e.kind.isFile() {
		return ""
	}
	content, err := c.content.read(path, e)
	if err != nil || len(content) > maxShown {
		return ""
	}
	return string(content)
}

func (c *checkouts) git(ctx context.Context, args ...string) (string, error) {
	return c.command.Run(ctx, append([]string{"--no-replace-objects"}, args...)...)
}

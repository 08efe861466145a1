package snapshot

import (
	"bytes"
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/git"
	"github.com/kerf/kerf/internal/base/workspace"
)

// checkedOut returns those of a call's changed files that git only replaced: each was as an earlier HEAD of the session's has it,
// and is as the present one does, which is a commit from before the session. So a call may finish a checkout that an earlier one began.
func checkedOut(ctx context.Context, call, session *history, changed map[string]*chain, content *contentReader, env []string) (paths []string) {
	top := git.RepositoryAround(content.store.ws.Root())
	if top == "" {
		return nil
	}
	own, common := git.Dirs(top)
	earlier, to := headsOf(session.checkouts[own], call.checkouts[own])
	command := git.Command{Dir: top, Env: env}
	if len(earlier) == 0 || !git.IsID(to) {
		return nil
	}
	if !isOlderThanSession(ctx, command, to, session, own, common) {
		return nil
	}
	for path, c := range changed {
		if !workspace.Within(top, path) || c.isOfFolder() {
			continue
		}
		name := relativeTo(top, path)
		wasAs := func(from string) bool { return isAsCommitted(ctx, command, from, name, c.first(), content) }
		if isAsCommitted(ctx, command, to, name, c.last(), content) && slices.ContainsFunc(earlier, wasAs) {
			paths = append(paths, path)
		}
	}
	return paths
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

// isOlderThanSession reports whether a ref or HEAD led to a commit before the session changed any. A commit's own date proves nothing.
func isOlderThanSession(ctx context.Context, command git.Command, commit string, session *history, own, common string) bool {
	listed, err := command.Run(ctx, "for-each-ref", "--format=%(refname) %(objectname)")
	if err != nil {
		slog.Warn("cannot list git's refs", "error", err)
		return false
	}
	var tips []string
	for line := range strings.Lines(listed) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if session.refs[onDisk(common, name)] == nil {
			tips = append(tips, value)
		}
	}
	for path, c := range session.refs {
		if workspace.Within(common, path) {
			tips = append(tips, c.first().data)
		}
	}
	if head := session.checkouts[own]; head != nil {
		_, first := headOf(head.first())
		tips = append(tips, first)
	}
	command.Stdin = commit + "\n"
	for _, tip := range tips {
		if git.IsID(tip) {
			command.Stdin += "^" + tip + "\n"
		}
	}
	newer, err := command.Run(ctx, "--no-replace-objects", "rev-list", "--max-count=1", "--ignore-missing", "--stdin")
	return err == nil && newer == ""
}

// isAsCommitted reports whether a recorded entry is what a commit has under a name, line endings aside.
func isAsCommitted(ctx context.Context, command git.Command, commit, name string, e entry, content *contentReader) bool {
	blob, err := command.Run(ctx, "--no-replace-objects", "cat-file", "blob", commit+":"+name)
	if err != nil || e.kind == absent {
		return err != nil && e.kind == absent
	}
	if e.kind == link {
		return e.data == blob
	}
	stored, err := content.read(name, e)
	plain := func(text []byte) []byte {
		return bytes.TrimRight(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), "\r\n")
	}
	return err == nil && bytes.Equal(plain(stored), plain([]byte(blob)))
}

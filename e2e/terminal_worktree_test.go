//go:build unix

package e2e

import (
	"testing"

	"github.com/kerf/kerf/kerftest"
)

func TestTerminalSaysThatItIsInAWorktreeAndWhereTheWorkIs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("touch new; git add new; git commit -qm second"), kerftest.Say("Committed."))
	w.write("~/.gitconfig", gitIdentity)
	w.shell("git init -q; git commit -q --allow-empty -m first")
	c := w.terminal("--worktree", "--sandbox", "none", "--yolo")
	c.shows("a copy of the folder", "worktree · yolo")
	c.does("go", "Committed.")
	c.send("/quit")
	wantIn(t, "the screen", c.exits(0), "The commits made in the worktree", "The work is in the worktree")
}

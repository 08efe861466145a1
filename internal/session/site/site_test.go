package site_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/session/sessiontest"
	"github.com/kerf/kerf/internal/session/site"
	"github.com/kerf/kerf/internal/tool/shell"
)

func TestTwoSitesOfOneSessionWorkApart(t *testing.T) {
	f := sessiontest.New(t, config.Settings{})
	f.Write("a", "first\n")
	home := f.Site()
	copied, err := f.Store.Copy(t.Context(), t.TempDir(), f.Log.Notify)
	f.Must(err)
	second, err := site.Open(t.Context(), site.Options{
		Workspace: copied.Workspace(), Worktree: copied.Worktree(), Scratch: t.TempDir(), Log: f.Log, Settings: f.Settings, MaxResult: func() int { return 1000 },
	})
	f.Must(err)
	_, err = second.Shell.Exec(t.Context(), shell.Request{Command: "echo second >> a"})
	f.Must(errors.Join(err, second.Close()))
	out, err := home.Shell.Exec(t.Context(), shell.Request{Command: "cat a"})
	if theirs, _ := os.ReadFile(filepath.Join(copied.Root(), "a")); err != nil || out.Text != "first\n" || string(theirs) != "first\nsecond\n" {
		t.Errorf("they hold %q and %q, %v", out.Text, theirs, err)
	}
}

func TestAFolderThatCannotBeMountedIsAMistakeInUsage(t *testing.T) {
	f := sessiontest.New(t, config.Settings{Mounts: []string{filepath.Join(t.TempDir(), "missing")}})
	_, err := site.Open(t.Context(), site.Options{Workspace: f.Store.Workspace(), Log: f.Log, Settings: f.Settings})
	if _, ok := errors.AsType[*config.UsageError](err); !ok {
		t.Errorf("got %v", err)
	}
}

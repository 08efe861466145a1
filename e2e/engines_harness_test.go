package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// newEnginesWorld returns a world that has the programs and the Docker engine of .ci/engines.
// Its environment names no model's server and holds no key, so that the test decides how they reach Kerf.
func newEnginesWorld(t *testing.T) *world {
	tools := os.Getenv("KERF_TEST_ENGINES")
	if tools == "" {
		t.Skip("run .ci/engines")
	}
	w := newWorld(t)
	w.env = []string{"HOME=" + w.home, "PATH=" + tools + ":" + os.Getenv("PATH"), "DOCKER_HOST=" + os.Getenv("KERF_TEST_DOCKER_HOST")}
	return w
}

// otherCommand is like command, for any program on the world's PATH.
func (w *world) otherCommand(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(w.t.Context(), 10*time.Minute)
	cmd := exec.CommandContext(ctx, "env", args...)
	w.t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // a server ends only here
	})
	cmd.Dir, cmd.Env, cmd.WaitDelay = w.dir, w.env, 10*time.Second
	return cmd
}

// other runs a program, which must succeed, and returns its stdout.
func (w *world) other(args ...string) string {
	w.t.Helper()
	return w.start(w.otherCommand(args...)).wait().exits(0).stdout
}

// wantNoKeyIn searches every file under dir.
func (w *world) wantNoKeyIn(dir string) {
	w.t.Helper()
	w.must(filepath.WalkDir(w.path(dir), func(path string, _ os.DirEntry, err error) error {
		if strings.Contains(w.read(path), dummyKey) {
			w.t.Errorf("%s holds the key", path)
		}
		return err
	}))
}

//go:build linux

package e2e

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

func TestAnOuterLimitOnNamespacesIsFoundAtTheStart(t *testing.T) {
	t.Parallel()
	needPrograms(t, "unshare")
	w := newWorld(t, sh("echo it ran"), kerftest.Say("ok"))
	cmd := w.command("--sandbox", "os", "-p", "go")
	cmd.Path, _ = exec.LookPath("unshare")
	cmd.Args = slices.Concat([]string{"unshare", "-Ur", "sh", "-c", `echo 0 >/proc/sys/user/max_net_namespaces && exec unshare -Ur "$@"`, "sh"}, cmd.Args)
	w.start(cmd).wait().exits(0).warns("sandbox: landlock")
	wantIn(t, "the result", w.results()[0], "it ran")
}

func TestRootHasNamespacesWithAnotherUsersProgramFile(t *testing.T) {
	t.Parallel()
	if os.Getuid() != 0 {
		t.Skip("only root can run a file that is closed to it")
	}
	w := newWorld(t, sh("echo it ran"), kerftest.Say("ok"))
	cmd := w.command("--sandbox", "os", "-p", "go")
	w.must(exec.Command("install", "-m", "700", "-o", "1234", "-g", "1234", cmd.Path, w.path("~/kerf")).Run())
	cmd.Path = w.path("~/kerf")
	w.start(cmd).wait().exits(0).warns("sandbox: namespaces")
	wantIn(t, "the result", w.results()[0], "it ran")
}

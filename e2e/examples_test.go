//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

func TestTheExamplesDriveKerfWithTheOfficialSDKs(t *testing.T) {
	t.Parallel()
	for script, interpreter := range map[string]string{"ask.py": "python/bin/python", "ask.mts": "node_modules/.bin/tsx"} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, sh("echo hi >made.txt"), kerftest.Call("read_file", `{"path":".env"}`), kerftest.Say("All done."))
			installed := os.Getenv("KERF_TEST_EXAMPLES")
			if installed == "" {
				w.lacking("KERF_TEST_EXAMPLES, the folder that .ci/examples makes")
			}
			source, err := os.ReadFile("../examples/acp/" + script)
			w.must(err)
			w.write("~/"+script, string(source))
			w.write(".env", "TOKEN=abc\n")
			w.must(os.Symlink(filepath.Join(installed, "node_modules"), w.path("~/node_modules")))
			w.must(os.Symlink(program, w.path("~/kerf")))
			w.setenv("PATH", w.home+":"+os.Getenv("PATH"))

			cmd := w.command()
			cmd.Path = filepath.Join(installed, interpreter)
			cmd.Args = []string{cmd.Path, w.path("~/" + script), "make", "it"}
			r := w.start(cmd).wait().exits(0).prints("All done.\n").warns("> `echo hi >made.txt`", "refused: Read file .env")
			wantNotIn(t, "stderr", r.stderr, "Error", "Traceback")
			wantIn(t, "the conversation", conversation(w.request(-1)), "user: make it", "The user refused")
			w.wantFile("made.txt", "hi\n")
		})
	}
}

package e2e

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/kerf/kerf/kerftest"
)

// huge makes a file of 1 TiB that takes no room, and that no test could wait to read.
func (w *world) huge(name, start string) {
	w.write(name, start)
	w.must(os.Truncate(w.path(name), 1<<40))
}

// endless serves a body that never ends.
func endless(t *testing.T, contentType, start string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, err := fmt.Fprint(w, start)
		for filler := strings.Repeat("a", 1<<16); err == nil; {
			_, err = fmt.Fprint(w, filler)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestInputPastALimitIsRefusedWithoutBeingRead(t *testing.T) {
	t.Parallel()
	w := newWorld(t,
		kerftest.Call("read_file", `{"path":"huge.png"}`),
		kerftest.Call("edit_file", `{"path":"huge.txt","old_string":"a","new_string":"b"}`),
		kerftest.Call("read_file", `{"path":"huge.txt"}`),
		kerftest.Call("read_url", `{"url":"`+endless(t, "text/html", "<p>")+`"}`),
		kerftest.Say("ok"))
	w.huge("huge.png", "\x89PNG\r\n\x1a\n")
	w.huge("huge.txt", strings.Repeat("a\n", 50_000))
	w.huge("AGENTS.md", "")
	w.huge(".kerf/skills/big/SKILL.md", "")
	w.run("-p", "--yolo", "go").exits(0).warns("AGENTS.md has", "SKILL.md has", "over the limit")
	for i, want := range []string{"limit of 50 MiB", "over 32 MiB", "very large file", "10 MB"} {
		wantIn(t, "a result", w.results()[i], want)
	}
	w.run("-p", "--img", "huge.png", "go").exits(2).warns("limit of 50 MiB")
	w.run("-p", "-r", "huge.txt").exits(2).warns("limit")

	w.settings("retries = 0")
	w.pointAt(endless(t, "text/event-stream", "data: "))
	w.run("-p", "go").exits(1).warns("16 MiB")

	w.huge("~/.config/kerf/kerf.toml", "")
	w.run("-p", "go").exits(2).warns("kerf.toml", "over the limit")
}

func TestAKilledEditLeavesTheOldFileOrTheNew(t *testing.T) {
	t.Parallel()
	w, random := newWorld(t), rand.New(rand.NewPCG(5, 6))
	bulk := strings.Repeat("a line that stays as it is\n", 200_000)
	w.write("big.txt", bulk+"version\n")
	w.serve(byStep(func(int) kerftest.Step {
		return kerftest.Call("edit_file", fmt.Sprintf(`{"path":"big.txt","old_string":"version","new_string":"version %d"}`, time.Now().UnixNano()))
	}))
	size := func() int64 {
		info, err := os.Stat(w.path("big.txt"))
		w.must(err)
		if info.Size() <= int64(len(bulk)) {
			t.Fatalf("for a moment the file held only %d bytes", info.Size())
		}
		return info.Size()
	}
	for range 5 {
		before, p := size(), w.start(w.command("-p", "go"))
		eventually(t, "an edit", func() bool { return size() != before })
		for end := time.Now().Add(time.Duration(random.IntN(60)) * time.Millisecond); time.Now().Before(end); {
			size()
		}
		w.must(p.cmd.Process.Kill())
		p.wait()
		if rest, ok := strings.CutPrefix(w.read("big.txt"), bulk); !ok || !strings.HasPrefix(rest, "version ") || !strings.HasSuffix(rest, "\n") {
			t.Fatalf("the file is damaged, and ends in %.100q", rest)
		}
	}
}

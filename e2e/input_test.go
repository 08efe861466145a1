package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

func TestInstructionsIncludeTheFilesThatTheyName(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"))
	w.write("CLAUDE.md", "See @docs/rules.md, and (@docs/my\\ notes.txt).\r\nAsk @maintainer, or me@docs/quoted.md.\r\n"+
		"Not `@docs/quoted.md`:\r\n```\r\n@docs/quoted.md\r\n```\r\n@.env @../outside.md @link.md @~/.ssh/id_rsa @docs")
	w.write("docs/rules.md", "\uFEFFUse tabs. @style.md @../CLAUDE.md @rules.md")
	w.write("docs/style.md", "Short lines.")
	w.write("docs/my notes.txt", "Be kind.")
	w.write("~/.config/kerf/AGENTS.md", "@mine.md @kerf.toml")
	w.write("~/.config/kerf/mine.md", "Answer in French.")
	w.settings("# private")
	for _, name := range []string{"docs/quoted.md", ".env", "../outside.md", "~/.ssh/id_rsa"} {
		w.write(name, "private")
	}
	w.must(os.Symlink("../outside.md", w.path("link.md")))
	w.run("-p", "go").exits(0).warns(".env, which is not included", "outside.md, which is not included: it is outside the workspace")
	system := w.request(0).System
	wantIn(t, "the prompt", system, "rules.md:\nUse tabs.", "Short lines.", "Be kind.", "Answer in French.")
	wantNotIn(t, "the prompt", system, "\nprivate", "# private")
	if strings.Count(system, "Use tabs.") != 1 || strings.Count(system, "Ask @maintainer") != 1 {
		t.Errorf("a file is included twice:\n%s", system)
	}
}

func TestInputThatDoesNotFitTheWindowGoesToAFile(t *testing.T) {
	t.Parallel()
	var log strings.Builder
	for i := range 250_000 {
		fmt.Fprintf(&log, "request %06d was fine\n", i)
	}
	for _, args := range [][]string{{"-p", "find 123456"}, {"-p"}} {
		w := newWorld(t, func(req kerf.Request) (kerf.Reply, error) {
			path := regexp.MustCompile(`in the file (\S+):`).FindStringSubmatch(conversation(req) + "in the file none:")[1]
			return kerftest.Call("grep", `{"pattern":"123456","path":`+quote(path)+`}`)(req)
		}, after("123457:request 123456 was fine", kerftest.Say("found")))
		cmd := w.command(append(args, "-m", "haiku")...)
		cmd.Stdin = strings.NewReader(log.String())
		w.start(cmd).wait().exits(0).prints("found").warns("250000 lines) is too long", "It is in the file")
		wantIn(t, "the conversation", conversation(w.request(0)), "request 000000", "request 249999")
	}
}

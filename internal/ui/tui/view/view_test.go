package view

import (
	"slices"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/kerf/kerf"
)

func TestDiffRows(t *testing.T) {
	diff := "diff --git a/my q.sql b/my q.sql\n--- a/my q.sql\n+++ b/my q.sql\n@@ -9,2 +9,2 @@\n a\r\n--- b\n+++ c\n@@ -20 +20,0 @@\n-d\n" +
		"diff --git a/empty b/empty\nnew file mode 100644\n"
	want := "my q.sql\n    9   a\n   10 - -- b\n   10 + ++ c\n    ⋮\n   20 - d\n\nempty\n      new file mode 100644"
	if got := ansi.Strip(strings.Join(DiffRows(diff), "\n")); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestOutputLines(t *testing.T) {
	got := outputLines("\x1b[32mok\x1b[m\r\n10%\r100%\n\x1b]0;never closed\nstill shown\n")
	if want := []string{"ok", "100%", "", "still shown"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestABrokenReplyDoesNotRunIntoTheNext(t *testing.T) {
	v := View{Page: Page{Width: 200}}
	for _, event := range []kerf.Event{
		kerf.Requesting{}, kerf.TextDelta{Text: "```\nhalf"}, kerf.Retrying{Reason: "dropped", Attempt: 1},
		kerf.Requesting{}, kerf.TextDelta{Text: "**whole**"}, kerf.Entry{Reply: &kerf.Reply{Text: "**whole**"}},
	} {
		v.Show(event)
	}
	got := ansi.Strip(strings.Join(v.Take(), "\n"))
	if !strings.HasSuffix(got, "half\n\ndropped\nRetrying in 0.0s (attempt 1). The reply above broke off, and starts again.\n\n● Kerf\nwhole") {
		t.Errorf("got\n%s", got)
	}
}

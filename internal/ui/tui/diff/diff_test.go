package diff

import (
	"image/color"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/charmbracelet/x/ansi"

	"github.com/kerf/kerf/internal/ui/tui/ink"
)

func shown(diff string, width int) string {
	return ansi.Strip(strings.Join(Rows(Parse(diff), true, width, Theme{}), "\n"))
}

func TestRows(t *testing.T) {
	for diff, want := range map[string]string{
		"diff --git a/my q.sql b/my q.sql\n--- a/my q.sql\n+++ b/my q.sql\n@@ -9,2 +9,2 @@\n a\r\n--- b\n+++ c\n@@ -20 +20,0 @@\n-d\n" +
			"diff --git a/empty b/empty\nnew file mode 100644\n": "my q.sql +1 −2\n    9   a\n   10 - -- b\n   10 + ++ c\n    ⋮\n   20 - d\n\nempty\n      new file mode 100644",
		"--- a/one\n+++ /dev/null\n@@ -1 +0,0 @@\n-x\n--- /dev/null\n+++ \"b/t\\303\\251\"\n@@ -0,0 +1 @@\n+y\n": "one +0 −1\n    1 - x\n\nté +1 −0\n    1 + y",
		"--- /dev/null\n+++ b/big\n@@ -0,0 +1,900 @@\n+x\n[… 7 more bytes of diff]\n":                            "big +900 −0\n    1 + x\n      [… 7 more bytes of diff]",
		"--- a/big\n+++ b/big\n@@ -1,9 +1,9 @@\n-x\n[… 7 more bytes of diff]\n":                                  "big\n    1 - x\n      [… 7 more bytes of diff]",
		"--- a/f\n+++ b/f\n@@ -0,0 +1 @@\n+\tone two three four five six\n":                                      "f +1 −0\n    1 +     one two three \n      + four five six",
	} {
		if got := shown(diff, 30); got != want {
			t.Errorf("got\n%s\nwant\n%s", got, want)
		}
	}
}

func TestOnlyTheChangedWordsAreMarked(t *testing.T) {
	reversed := regexp.MustCompile(`\x1b\[3[12];7m([^\x1b]*)\x1b\[m`)
	for _, c := range []struct{ old, now, want string }{
		{"return a - b\n", "return a + b\n", "return a «-» b\nreturn a «+» b"},
		{"say héllo big world to all of them\n", "say tschüß to all of them\n", "say «héllo big world» to all of them\nsay «tschüß» to all of them"},
		{"total := 1\n", "check()\ntotal := 2\n", "total := «1»\ncheck()\ntotal := «2»"},
		{"sum(item[a] for all)\n", "sum(item[a] * item[b] for all)\n", "sum(item[a] for all)\nsum(item[a] «* item[b] »for all)"},
		{"nothing alike\n", "quite different\n", "nothing alike\nquite different"},
	} {
		var got []string
		for _, row := range Rows(Parse(udiff.Unified("a/f", "b/f", c.old, c.now)), false, 0, Theme{}) {
			got = append(got, ansi.Strip(reversed.ReplaceAllString(row, "«$1»"))[gutter:])
		}
		if got := strings.Join(got, "\n"); got != c.want {
			t.Errorf("got\n%s\nwant\n%s", got, c.want)
		}
	}
}

func TestRowsFitAndLoseNoText(t *testing.T) {
	random, parts := rand.New(rand.NewPCG(1, 2)), strings.Split("\n,\n, ,\t,word,if,\",/*,*/,漢字,é,-,+,@@", ",")
	text := func() (s string) {
		for range random.IntN(60) {
			s += parts[random.IntN(len(parts))]
		}
		return s + "\n"
	}
	squeezed := func(s string) string { return strings.Join(strings.Fields(s), "") }
	for range 500 {
		files, width := Parse(udiff.Unified("a/f.go", "b/f.go", text(), text())), 20+random.IntN(20)
		var got, want string
		for _, row := range Rows(files, false, width, ThemeOn(color.Black, true, true)) {
			if ink.Width(row) > width {
				t.Fatalf("%q is wider than %d", row, width)
			}
			got += ansi.Strip(ansi.TruncateLeft(row, gutter, ""))
		}
		for _, file := range files {
			for _, l := range file.lines {
				want += l.Text
			}
		}
		if squeezed(got) != squeezed(want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	}
}

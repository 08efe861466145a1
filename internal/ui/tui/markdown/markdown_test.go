package markdown

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"

	"github.com/kerf/kerf/internal/ui/tui/ink"
)

func render(source string, width int) string {
	s := Stream{Width: width}
	return strings.Join(append(s.Write(source), s.Close()...), "\n")
}

func TestBlocks(t *testing.T) {
	rule := strings.Repeat("─", 20)
	for source, want := range map[string]string{
		"\n\na\r\n\n\n\nb\n\n":                           "a\n\nb",
		"a\n## Title\n#hashtag":                          "a\n\nTitle\n#hashtag",
		"- one two three four five\n  * b":               "• one two three four\n  five\n  • b",
		"10. one two three four":                         "10. one two three\n    four",
		"> one two three four five":                      "│ one two three four\n│ five",
		"* * *":                                          rule,
		"```\n\t*a* is longer than the width  \n\n\n```": rule + "\n\t*a* is longer than the width  \n\n\n" + rule,
		"1. a\n   ~~~\n     b\n   ~~~":                   "1. a\n   " + rule[9:] + "\n     b\n   " + rule[9:],
		"````\n```\n````\n```x``` y":                     rule + "\n```\n" + rule + "\nx y",
		"> a\n> ```\n>  *b*\n>\n> > c\n> ```\n> d":       "│ a\n" + rule + "\n *b*\n\n> c\n" + rule + "\n│ d",
		"> ```\n> a\n*b*":                                rule + "\na\n" + rule + "\nb",
		"- ```\n  *a*\n  ```\n*b*":                       "• \n  " + rule[6:] + "\n  *a*\n  " + rule[6:] + "\nb",
		"a\n\n    *b* is longer than the width\n    * c\n    >>> *d*\n*e*": "a\n\n    *b* is longer than the width\n    * c\n    >>> *d*\ne",
		"1. a\n\n    *b*\n    - *c*\n\n          *d*":                      "1. a\n\n    b\n    • c\n\n          *d*",
		"a | b\nc | d\ntext":                             "a | b\nc | d\ntext",
		"a | b\n--- | --:\n`x|y` | 漢\\|\nend":            "a   │   b\n────┼────\nx|y │ 漢|\nend",
		"|a|b|\n|-|-|\n|1|\n|1|2|3|":                     "a │ b │\n──┼───┼──\n1 │   │\n1 │ 2 │ 3",
		"|a|b|\n|-|-|\n|1|one two three four|":           "a │ b\n──┼─────────────────\n1 │ one two three\n  │ four",
		"|a|b|c|\n|-|-|-|\n|one two|three four|five six": "a: one two\nb: three four\nc: five six",
	} {
		if got := ansi.Strip(render(source, 20)); got != want {
			t.Errorf("%q gives\n%s\nwant\n%s", source, got, want)
		}
	}
}

func TestInline(t *testing.T) {
	bold, italic := ink.Bold.Paint, ink.Italic.Paint
	for source, want := range map[string]string{
		"**a *b* c**":       bold("a ") + ink.Bold.With(ink.Italic).Paint("b") + bold(" c"),
		"**a *b***":         bold("a ") + ink.Bold.With(ink.Italic).Paint("b"),
		"_a_b_ ~~c~~":       italic("a_b") + " " + ink.Strike.Paint("c"),
		"中**文**字":           "中" + bold("文") + "字",
		"**.env** file":     bold(".env") + " file",
		"**/undo** it":      bold("/undo") + " it",
		"`` a`*b* ``":       ink.Cyan.Paint("a`*b*"),
		`\*a\* C:\dir`:      `*a* C:\dir`,
		"[a](https://b.c/)": ink.Underline.Paint("a") + ink.Faint.Paint(" (https://b.c/)"),
	} {
		if got := inline(source, ink.Plain); got != want {
			t.Errorf("%q gives %q, want %q", source, got, want)
		}
	}
	for _, code := range []string{
		"__init__.py", "a*b*c", "2 * 3 * 4", "snake_case_name", "*.go and *.md", "src/**/*.go and lib/**/*.go", "**/*.go or **/*.md",
		"*.go or a/*.md", "f[i](x)", "**open", "`open", "~/a ~/b",
	} {
		if got := inline(code, ink.Plain); got != code {
			t.Errorf("%q gives %q", code, got)
		}
	}
}

func TestALongTableLosesNoRow(t *testing.T) {
	got := render("|head|\n|-|\n"+strings.Repeat("|row|\n", 2*maxHeldRows), 80)
	if rows, heads := strings.Count(got, "row"), strings.Count(got, "head"); rows != 2*maxHeldRows || heads != 3 {
		t.Errorf("%d rows under %d headers", rows, heads)
	}
}

func TestPiecesAndPreviewsChangeNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := strings.Split("\n,\n,\n,|,|-|,```,`,*,**,_,#, ,- ,> ,1. ,word,漢,\\,[,](a.b),\t,\r,\x1b[2J,go", ",")
	for range 3000 {
		s, source := Stream{Width: 1 + random.IntN(30)}, ""
		var lines []string
		for range random.IntN(30) {
			part := parts[random.IntN(len(parts))]
			source, lines = source+part, append(lines, s.Write(part)...)
			s.Preview()
		}
		got := strings.Join(append(lines, s.Close()...), "\n")
		if want := render(source, s.Width); got != want || strings.Contains(got, "\x1b[2J") {
			t.Fatalf("%q gives %q in pieces, and %q whole", source, got, want)
		}
	}
}

// BenchmarkStream shows that the time for a line does not grow with the answer.
func BenchmarkStream(b *testing.B) {
	const tenLines = "## Part\nSome **bold** prose with `code`, long enough that it has to wrap once at eighty columns.\n- an item\n" +
		"```go\nfunc f(x int) string { return \"y\" } // z\n```\n| a | b |\n|---|---|\n| 1 | 2 |\n\n"
	for _, lines := range []int{1000, 10_000, 100_000} {
		source := strings.Repeat(tenLines, lines/10)
		b.Run(fmt.Sprint(lines), func(b *testing.B) {
			for b.Loop() {
				s := Stream{Width: 80}
				for i := 0; i < len(source); i += 16 {
					s.Write(source[i:min(len(source), i+16)])
					s.Preview()
				}
				s.Close()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*lines), "ns/line")
		})
	}
}

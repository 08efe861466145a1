package textedit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/kerf/kerf/internal/tool/patch"
)

// A method is one of a generated file, whose names start alike and whose lines repeat.
type method struct {
	class, name string
	body        []int // its lines in the file
}

func generateFile(random *rand.Rand) (lines []string, methods []method) {
	some := func(names ...string) []string {
		random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		return names[:1+random.IntN(len(names))]
	}
	for _, class := range some("User", "UserList", "SuperUser") {
		lines = append(lines, "class "+class+":\n")
		for _, name := range some("get", "get_all", "forget") {
			lines = append(lines, "\tdef "+name+"(self):\n")
			m := method{class: class, name: name}
			for _, statement := range some("x = 1", "y = 2", "return x") {
				m.body = append(m.body, len(lines))
				lines = append(lines, "\t\t"+statement+"\n")
			}
			methods = append(methods, m)
		}
	}
	return lines, methods
}

func replacement(old, with string, anchors ...string) patch.Hunk {
	return patch.Hunk{Anchors: anchors, Lines: []patch.Line{{Mark: '-', Text: old}, {Mark: '+', Text: with}}}
}

// Each hunk names a method, in whole or in part, in any order, with tabs or spaces. Some ask for a line that the method lacks.
func TestAPatchChangesThePlaceThatItNamesOrNothing(t *testing.T) {
	random := rand.New(rand.NewPCG(27, 1))
	for range 3000 {
		lines, methods := generateFile(random)
		want := slices.Clone(lines)
		var hunks []patch.Hunk
		possible := true
		for _, i := range random.Perm(len(methods))[:1+random.IntN(min(len(methods), 3))] {
			m := methods[i]
			anchors := [][]string{{"class " + m.class + ":", "def " + m.name + "(self):"}, {"class " + m.class, "def " + m.name}, {m.class, m.name}}
			statement := []string{"x = 1", "y = 2", "return x"}[random.IntN(3)]
			at := slices.IndexFunc(m.body, func(line int) bool { return strings.TrimSpace(lines[line]) == statement })
			if at >= 0 {
				want[m.body[at]] = fmt.Sprintf("\t\tchanged(%d)\n", i)
			}
			possible = possible && at >= 0
			indent := []string{"\t\t", "        "}[random.IntN(2)]
			hunks = append(hunks, replacement(indent+statement, fmt.Sprintf("%schanged(%d)", indent, i), anchors[random.IntN(3)]...))
		}
		file := strings.Join(lines, "")
		got, err := ApplyHunks(file, hunks)
		if (err == nil) != possible || (possible && got != strings.Join(want, "")) {
			t.Fatalf("%+v\nof\n%s\ngave %v\n%s", hunks, file, err, got)
		}
	}
}

// Each kind should take about ten times as long at ten times the size.
func TestAHunkKeepsToItsNumberAndItsSection(t *testing.T) {
	const repeats = "a\nx\nb\nx\nc\nx\n"
	for _, c := range []struct{ file, hunks, want, refusal string }{
		{repeats, "@@ -1 +1 @@\n-a\n+A\n@@ -6 +6 @@\n-x\n+X", "A\nx\nb\nx\nc\nX\n", ""},
		{repeats, "@@ -4,1 +4,1 @@\n-x\n+X", "a\nx\nb\nX\nc\nx\n", ""},
		{repeats, "@@ -90 +90 @@\n-b\n+B", "a\nx\nB\nx\nc\nx\n", ""},
		{repeats, "@@ -1 +1 @@\n-a\n+A\n@@ -5 +5 @@\n-x\n+X", "", "more than once"},
		{repeats, "@@ -2,0 +3 @@\n+new", "", "a line number alone"},
		{repeats, "@@ -0,0 +1 @@\n+new", "", "a line number alone"},
		{repeats, "@@ -2,0 +3 @@ a\n+new", "", "a line number alone"},
		{repeats, "@@ -3,0 +4 @@ b\n+new", "a\nx\nb\nnew\nx\nc\nx\n", ""},
		{repeats, "@@ -6,0 +7 @@\n+new", repeats + "new\n", ""},
		{"", "@@ -0,0 +1 @@\n+new", "new\n", ""},
		{"func a() {}\n\nfunc b() {\n\treturn\n}\n", "@@ func a() {\n-\treturn\n+\tpanic(1)", "", "not under"},
		{"[dev]\nport = 1\n[prod]\ndebug = 0\n", "@@ [dev]\n-debug = 0\n+debug = 1", "", "not under"},
		{"## A\nit’s\n## B\nit's\n", "@@ ## A\n-it's\n+done", "## A\ndone\n## B\nit's\n", ""},
		{"## A\n### B\nx\n## C\n", "@@ ## A\n-x\n+y", "## A\n### B\ny\n## C\n", ""},
		{"import a\nimport b\nx\n", "@@ import a\n-x\n+y", "import a\nimport b\ny\n", ""},
	} {
		files, err := patch.Parse("*** Begin Patch\n*** Update File: f\n" + c.hunks + "\n*** End Patch")
		if err != nil {
			t.Fatal(err)
		}
		got, err := ApplyHunks(c.file, files[0].Hunks)
		if got != c.want || !strings.Contains(fmt.Sprint(err), c.refusal) {
			t.Errorf("%q of %q: got %q and %v, want %q and %q", c.hunks, c.file, got, err, c.want, c.refusal)
		}
	}
}

func BenchmarkApplyHunks(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		var functions strings.Builder
		kinds := map[string][]patch.Hunk{}
		for i := range n {
			fmt.Fprintf(&functions, "def f%d():\n\tx = %d\n\treturn x\n", i, i)
			kinds["exact"] = append(kinds["exact"], replacement(fmt.Sprint("\tx = ", i), "\tx = 0"))
			kinds["backward"] = append(kinds["backward"], replacement(fmt.Sprint("\tx = ", n-1-i), "\tx = 0"))
			kinds["loose"] = append(kinds["loose"], replacement("    return x", "    return 0", fmt.Sprint("def f", i)))
		}
		for kind, hunks := range kinds {
			b.Run(fmt.Sprint(kind, "/", n), func(b *testing.B) {
				for b.Loop() {
					if _, err := ApplyHunks(functions.String(), hunks); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		b.Run(fmt.Sprint("miss/", n), func(b *testing.B) {
			file := strings.Repeat(strings.Repeat("same\n", n-1)+"other\n", 20)
			hunk := patch.Hunk{Lines: slices.Repeat([]patch.Line{{Mark: '-', Text: "same"}}, n)}
			for b.Loop() {
				if _, err := ApplyHunks(file, []patch.Hunk{hunk}); err == nil {
					b.Fatal("it was applied")
				}
			}
		})
	}
}

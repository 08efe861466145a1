package files

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

func wrapped(sections string) patchArgs {
	return patchArgs{"*** Begin Patch\n" + sections + "*** End Patch"}
}

func TestHunks(t *testing.T) {
	f := setup(t, "")
	for _, c := range [][3]string{ // the file, the hunks, and the new file or part of the error
		{"a\nb\r\nc\n", " b\n+x\n c\n", "a\nb\r\nx\r\nc\n"},
		{"a\r\nb", "-b\n+c\n+d\n", "a\r\nc\r\nd"},
		{"a\n", "+b\n", "a\nb\n"},
		{"a\nb\n", "@@ a\n+x\n", "a\nx\nb\n"},
		{"\xff\xfea\x00\n\x00", "-a\n+b\n", "\xff\xfeb\x00\n\x00"},
		{"x  \ny\n", " x\n-y\n+z\n \n", "x  \nz\n"},
		{"\tif a {\n\t\tb()\n", "     if a {\n-        b()\n+        c()\n", "\tif a {\n\t\tc()\n"},
		{"say “hi” – now\nb\n", " say \"hi\" - now\n-b\n+c\n", "say “hi” – now\nc\n"},
		{"def f():\n  x\ndef g():\n  x\n", "@@ def g\n-  x\n+  y\n", "def f():\n  x\ndef g():\n  y\n"},
		{"f\na\nb\n", "@@ f\n-a\n+1\n@@ f\n-b\n+2\n", "f\n1\n2\n"},
		{"x\nx\n", "-x\n+y\n*** End of File\n", "x\ny\n"},
		{"x\nx\n", "-x\n+1\n@@\n-x\n+2\n", "1\n2\n"},
		{"a\nb\n", "-b\n+2\n@@\n-a\n+1\n", "1\n2\n"},
		{"x\nx\n", "-x\n+y\n", "more than once (lines 1, 2)"},
		{"a\nb\n", " a\n-b\n@@\n-a\n", "hunk 2 of 2 overlaps"},
		{"a\n *** End Patch\n", "-a\n+b\n  *** End Patch\n", "b\n *** End Patch\n"},
		{"def a():\n  x\ndef b():\n  y\ndef c():\n  x\n", "@@ def b():\n-  y\n+  2\n@@ def a():\n-  x\n+  1\n", "def a():\n  1\ndef b():\n  2\ndef c():\n  x\n"},
		{"class UserList:\n  x\nclass User(Base):\n  x\n", "@@ class User\n-  x\n+  y\n", "class UserList:\n  x\nclass User(Base):\n  y\n"},
		{"class UserList:\n  x\n", "@@ class User\n-  x\n+  y\n", `no line "class User"`},
		{"def a():\n  y\ndef c():\n  x\n", "@@ def a():\n-  x\n+  1\n", `not under "def a():", which its @@ names. They are at line 4`},
		{"class A:\n  def f():\n    x\nclass B:\n  def f():\n    x\n", "@@ def f():\n-    x\n", "more than once (lines 3, 6)"},
		{"class A:\n  y\nclass B:\n  def f():\n    x\n", "@@ class A:\n@@ def f():\n-    x\n", `no line "def f():" within "class A:"`},
		{"int f()\n{\n  a;\n#if X\nout:\n  b;\n}\n", "@@ int f()\n-  b;\n+  c;\n", "int f()\n{\n  a;\n#if X\nout:\n  c;\n}\n"},
		{"[a]\nx\n[b]\nx\n[c]\nx\n", "@@ [b]\n-x\n+y\n", "[a]\nx\n[b]\ny\n[c]\nx\n"},
		{"[a]\nx\n[b]\ny\n[c]\nx\n", "@@ [b]\n-y\n@@ [a]\n-x\n", "[a]\n[b]\n[c]\nx\n"},
		{"a\nx\nb\ny\nc\nx\n", "@@ b\n-y\n@@ a\n-x\n", "more than once (lines 2, 6)"},
		{"def a():\n  x\ndef b():\n  y\n", "-  y\n+  2\n@@ def a():\n+  0\n", "def a():\n  0\n  x\ndef b():\n  2\n"},
		{"a\n\tx\n\t\tx\n", "-a\n@@\n-x\n", "more than once (lines 2, 3)"},
		{"x\na\n\tx\n", "-a\n+b\n@@\n-x\n+y\n", "y\nb\n\tx\n"},
		{"x\nx\ny\n", "-x\n+z\n*** End of File\n", "more than once"},
		{"a\n", "@@ def h\n-a\n", `no line "def h"`},
		{"a\nreturn 12\n", "-a\n@@\n-return 13\n", "hunk 2 of 2: its lines were not found. The nearest lines are:\n1\ta\n2\treturn 12"},
	} {
		_ = os.WriteFile("f", []byte(c[0]), 0o644)
		_, err := f.patch(t.Context(), wrapped("*** Update File: f\n"+c[1]))
		got := string(must(os.ReadFile("f")))
		if err == nil && got != c[2] || err != nil && (got != c[0] || !strings.Contains(err.Error(), c[2])) {
			t.Errorf("%q: got %q, %v", c, got, err)
		}
	}
}

func TestAnyDiffApplies(t *testing.T) {
	f, random := setup(t, ""), rand.New(rand.NewPCG(3, 4))
	for range 100 {
		var before, after string
		for i := range 1 + random.IntN(40) {
			line := fmt.Sprintln(strings.Repeat(" ", random.IntN(3)), i)
			before += line
			after += []string{"", "new\n" + line, "\n", line}[min(random.IntN(15), 3)]
		}
		_, hunks, changed := strings.Cut(udiff.Unified("a", "b", before, after), "+++ b\n")
		_ = os.WriteFile("f", []byte(before), 0o644)
		if _, err := f.patch(t.Context(), wrapped("*** Update File: f\n"+hunks)); changed && err != nil || string(must(os.ReadFile("f"))) != after {
			t.Fatalf("%v:\n%s", err, hunks)
		}
	}
}

func TestSectionsBuildOnEachOther(t *testing.T) {
	f := setup(t, "echo 1 >a; echo x >b; ln -s a link")
	must(f.patch(t.Context(), wrapped("*** Update File: a\n-1\n+2\n*** Update File: ./a\n-2\n+3\n*** Delete File: b\n*** Add File: b\n+y\n*** Add File: c\n+1\n*** Update File: c\n*** Move to: d\n")))
	if _, err := f.patch(t.Context(), wrapped("*** Delete File: link\n")); !strings.Contains(fmt.Sprint(err), "is a link") {
		t.Error(err)
	}
	if got := string(must(os.ReadFile("a"))) + string(must(os.ReadFile("b"))) + string(must(os.ReadFile("d"))); got != "3\ny\n1\n" || len(must(os.ReadDir("."))) != 4 {
		t.Errorf("got %q", got)
	}
}

func TestAFailedWritePutsEarlierFilesBack(t *testing.T) {
	f := setup(t, "echo 1 >a; echo x >b")
	_, err := f.patch(t.Context(), wrapped("*** Delete File: b\n*** Update File: a\n-1\n+2\n*** Add File: new/c\n+c\n*** Add File: new/c/d\n+d\n"))
	if !strings.HasPrefix(fmt.Sprint(err), "no file was changed: cannot write") || string(must(os.ReadFile("a"))) != "1\n" || len(must(os.ReadDir("."))) != 2 {
		t.Error(err, must(os.ReadDir(".")))
	}
}

// BenchmarkPatch includes reading the patch, writing the file and making its diff.
func BenchmarkPatch(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			f := setup(b, "")
			var file, hunks strings.Builder
			for i := range n {
				fmt.Fprintf(&file, "def f%d():\n\treturn %d\n", i, i)
				fmt.Fprintf(&hunks, "@@ def f%d():\n-\treturn %d\n+\treturn 0 - %d\n", i, i, i)
			}
			for b.Loop() {
				_ = os.WriteFile("f", []byte(file.String()), 0o644)
				must(f.patch(b.Context(), wrapped("*** Update File: f\n"+hunks.String())))
			}
		})
	}
}

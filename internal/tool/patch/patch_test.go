package patch

import (
	"reflect"
	"strings"
	"testing"
)

const sample = `*** Begin Patch
*** Add File: new file.txt
+one

+*** End Patch
*** Update File: a.py
*** Move to: b.py
@@ class A:
@@     def f():
 keep

-old
+new

@@ -1,2 +1,2 @@
+last
*** End of File
*** Delete File: gone
*** End Patch`

func TestParse(t *testing.T) {
	want := []File{
		{Action: Add, Path: "new file.txt", Content: "one\n\n*** End Patch\n"},
		{Action: Update, Path: "a.py", MoveTo: "b.py", Hunks: []Hunk{
			{Anchors: []string{"class A:", "def f():"}, Lines: []Line{{' ', "keep"}, {' ', ""}, {'-', "old"}, {'+', "new"}}},
			{Lines: []Line{{'+', "last"}}, AtEnd: true, Start: 1},
		}},
		{Action: Delete, Path: "gone"},
	}
	for _, text := range []string{
		sample, strings.ReplaceAll(sample, "\n", "\r\n"), "apply_patch <<'EOF'\n" + sample + "\nEOF\n",
		strings.Replace(sample, "\n*** End Patch", "\n *** End Patch \n", 1),
		strings.Replace(sample, "*** Delete", "*** End Patch\n*** Begin Patch\n*** Delete", 1),
	} {
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", text, got, err)
		}
	}
}

func TestParseErrors(t *testing.T) {
	for text, want := range map[string]string{
		"--- a\n+++ b":                                              "starts with",
		"*** Begin Patch\n*** End Patch":                            "names no file",
		"*** Begin Patch\n*** Add File: a\n+x":                      "cut short",
		"*** Begin Patch\n*** Add File: a\nx\n*** End Patch":        `"x" does not`,
		"*** Begin Patch\n*** Copy File: a\n*** End Patch":          "line 2",
		"*** Begin Patch\n*** Update File: a\n*** End Patch":        "no hunk",
		"*** Begin Patch\n*** Update File: a\n@@\nx\n*** End Patch": "a space, - or +",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		files, err := Parse(text)
		if (err == nil) == (len(files) == 0) {
			t.Errorf("%d files, and the error %v", len(files), err)
		}
	})
}

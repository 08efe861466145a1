package pdf

import (
	"bytes"
	"compress/zlib"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func read(t *testing.T, path string, pages Range) string {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	text, err := Read(t.Context(), file, pages)
	if err != nil {
		return "error: " + err.Error()
	}
	return text
}

// The samples were written by pdfTeX (with no table of Unicode, as before 2021), Chromium and LibreOffice.
func TestRealWriters(t *testing.T) {
	t.Parallel()
	const sentence = "The first difficult workflow costs 42 € — naïve café, Straße, “quoted” and Привет.\n"
	for name, want := range map[string]string{
		"latex":   "The first difficult workflow costs 42 euros — naïve café, Straße, “quoted” and\nα + x2 ≤ 7.\nName  Count\nAlpha  12\n",
		"browser": "Efficient offices\n" + sentence,
		"office":  sentence + "\nName  Count\n",
		"locked":  "error: the PDF is locked",
		"scan":    "error: the PDF has no text, only pictures",
	} {
		if got := read(t, "testdata/"+name+".pdf", Range{1, 10, 5000}); !strings.Contains(got, want) {
			t.Errorf("%s: %q lacks %q", name, got, want)
		}
	}
}

// ReportLab wrote this form and its table, and MuPDF filled it in and added the comments.
func TestWhatLiesBesideTheTextIsShownOrNamed(t *testing.T) {
	t.Parallel()
	got := read(t, "testdata/form.pdf", Range{1, 10, 5000})
	for _, want := range []string{
		"Item  Debit  Credit\n", "Rent  900  [blank]\n", "Salary  [blank]  2500\n", "[blank]  900  2500\n", "Thank you for your order.\n",
		"[Form field city (Your city): Zürich]", "[Form field agreed: Yes]", "[Form field phone: not filled in]",
		"[Comment (Text, by Reviewer): The total is wrong.]", "[Comment (StrikeOut): no words; to see it",
		"[Link: https://example.com/terms]", "[The PDF has attached files",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}

func TestRanges(t *testing.T) {
	t.Parallel()
	const second = "[Page 2]\nSecond page.\n[Pages 2-2 of 3. In a PDF, offset and limit count pages: continue with offset 3.]\n"
	for pages, want := range map[Range]string{
		{2, 1, 5000}: second,
		{2, 9, 30}:   second,
		{3, 9, 5000}: "[Page 3]\nThird page.\n",
		{4, 9, 5000}: "error: offset 4 is past the end; in a PDF it counts pages, and this one has 3 pages",
	} {
		if got := read(t, "testdata/browser.pdf", pages); got != want {
			t.Errorf("%v: got %q, want %q", pages, got, want)
		}
	}
}

// assemble returns a PDF 2.0 whose tree of pages is the first object, with padding after its end.
func assemble(objects ...string) string {
	file, table := "%PDF-2.0\n", fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		table += fmt.Sprintf("%010d 00000 n \n", len(file))
		file += fmt.Sprintf("%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Sprintf("%s%strailer\n<</Size %d/Root<</Pages 1 0 R>>>>\nstartxref\n%d\n%%%%EOF\n\x00\x00", file, table, len(objects)+1, len(file))
}

func onePage(content string) string {
	var packed bytes.Buffer
	packer := zlib.NewWriter(&packed)
	_, _ = packer.Write([]byte(content))
	packer.Close()
	return assemble("<</Count 1/Kids[2 0 R]/Resources<</Font<</F<</Subtype/Type1>>>>>>>>", "<</Contents 3 0 R>>",
		fmt.Sprintf("<</Length %d/Filter/FlateDecode>>\nstream\n%s\nendstream", packed.Len(), &packed))
}

func TestOddFiles(t *testing.T) {
	t.Parallel()
	plain := onePage("BT /F 10 Tf (Hello) Tj 0 -12 Td [(wor) 20 (ld) -300 (again)] TJ ET")
	for _, c := range [][2]string{
		{plain, "[Page 1]\nHello\nworld again\n"},
		{onePage("BT /F 10 Tf (Hello) Tj ) ET"), "Hello\n[The rest of this page cannot be read"},
		{plain[:200], "its end is missing"},
		{assemble("<</Count 1/Kids[1 0 R]>>"), "is a loop"},
		{onePage(strings.Repeat("q ", 8<<20)), "needs over 256 MiB"},
	} {
		path := filepath.Join(t.TempDir(), "a.pdf")
		if err := os.WriteFile(path, []byte(c[0]), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := read(t, path, Range{1, 10, 5000}); !strings.Contains(got, c[1]) {
			t.Errorf("%q lacks %q", got, c[1])
		}
	}
}

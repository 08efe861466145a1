package e2e

import (
	"bytes"
	"image"
	"image/color"
	"image/png"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

func (w *world) copyIn(name, from string) {
	data, err := os.ReadFile(from)
	w.must(err)
	w.write(name, string(data))
}

func TestANotebookIsReadAndEditedAsCells(t *testing.T) {
	t.Parallel()
	w := newWorld(t, reading("s.ipynb"),
		editing("s.ipynb", `print("loaded")`, "print(\"ready\")\n[cell markdown]\n## The table\n[cell code]"),
		editing("s.ipynb", "[cell 7 code]\n1 / 0\n", ""),
		patching("*** Update File: s.ipynb\n@@\n-for i in range(400):\n+for i in range(3):\n"),
		editing("s.ipynb", `"nbformat": 4,`, `"nbformat": 4`),
		writing("new.ipynb", "[cell markdown]\n# New\n[cell code]\n1 + 1\n"),
		reading("s.ipynb"), reading("broken.ipynb"), kerftest.Call("read_file", `{"path":"broken.ipynb","offset":1}`), kerftest.Say("ok"))
	w.copyIn("s.ipynb", "../internal/tool/notebook/testdata/sales.ipynb")
	w.write("broken.ipynb", "{\n<<<<<<< HEAD\n")
	w.run("-p", "-m", "gpt-5.5", "go").exits(0)
	results := w.results()
	wantIn(t, "the notebook", results[0], "4\t[cell 2 code]\n", "7\tprint(\"loaded\")\n8\tsales\n\t[out] loaded\n", "\t[out] (image 1 of this result)\n")
	wantIn(t, "an edit that breaks the JSON", results[4], "no longer be a notebook")
	wantIn(t, "the edited notebook", results[6], "print(\"ready\")\n\t[out] loaded\n", "[cell 3 markdown]\n9\t## The table\n10\t[cell 4 code]\n11\tsales\n", "range(3)")
	wantNotIn(t, "the edited notebook", results[6], "1 / 0")
	wantIn(t, "a broken notebook", results[7], "broken at line 2", "offset 1")
	wantIn(t, "its text", results[8], "2\t<<<<<<< HEAD")
	images := 0
	for _, m := range w.request(1).Messages {
		if m.Result != nil {
			images += len(m.Result.Images)
		}
	}
	if images != 1 {
		t.Errorf("the model got %d plots", images)
	}

	needPrograms(t, "jupyter-trust") // it comes with nbformat, beside the Python that has it
	trust, _ := exec.LookPath("jupyter-trust")
	validate := exec.Command(filepath.Join(filepath.Dir(trust), "python3"), "-c",
		"import json, nbformat, warnings\nwarnings.simplefilter('error')\nfor name in 's.ipynb', 'new.ipynb': nbformat.validate(json.load(open(name)))")
	validate.Dir, validate.Env = w.dir, w.env
	if out, err := validate.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}

func TestAPDFIsReadByPages(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Call("read_file", `{"path":"a.pdf","offset":2,"limit":1}`), reading("locked.pdf"), kerftest.Say("ok"))
	w.copyIn("a.pdf", "../internal/tool/pdf/testdata/office.pdf")
	w.copyIn("locked.pdf", "../internal/tool/pdf/testdata/locked.pdf")
	w.run("-p", "read @a.pdf").exits(0)
	wantIn(t, "the attachment", conversation(w.request(0)), "costs 42 €")
	wantIn(t, "the page", w.results()[0], "[Page 2]\nSecond page.\n", "continue with offset 3")
	wantIn(t, "the locked file", w.results()[1], "locked.pdf: the PDF is locked")
}

func needPrograms(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil && os.Getenv("KERF_TEST_STRICT") == "1" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(err)
		}
	}
}

func TestAFilledFormIsReadWithItsComments(t *testing.T) {
	t.Parallel()
	w := newWorld(t, reading("form.pdf"), kerftest.Say("ok"))
	w.copyIn("form.pdf", "../internal/tool/pdf/testdata/form.pdf")
	w.run("-p", "go").exits(0)
	wantIn(t, "the form", w.results()[0], "Zürich", "The total is wrong.", "Salary  [blank]  2500")
}

func TestWritingANotebookNamesTheOutputsThatItDrops(t *testing.T) {
	t.Parallel()
	w := newWorld(t, reading("s.ipynb"), writing("s.ipynb", "[cell code]\n1 / 0\n"), reading("s.ipynb"), kerftest.Say("ok"))
	w.copyIn("s.ipynb", "../internal/tool/notebook/testdata/sales.ipynb")
	w.run("-p", "go").exits(0)
	wantIn(t, "the result", w.results()[1], "no longer has the outputs of what was cell 2, cell 3, cell 4.")
	wantIn(t, "the notebook", w.results()[2], "ZeroDivisionError")
}

func TestATallScreenshotGivesBothSizesAndCanBeReadInParts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, reading("page.png"), kerftest.Call("read_file", `{"path":"page.png","offset":14001}`), kerftest.Say("ok"))
	page := image.NewGray(image.Rect(0, 0, 1280, 16000))
	page.SetGray(7, 14005, color.Gray{Y: 255})
	var encoded bytes.Buffer
	w.must(png.Encode(&encoded, page))
	w.write("page.png", encoded.String())
	w.run("-p", "--img", "page.png", "look").exits(0)
	wantIn(t, "the attachment", conversation(w.request(0)), "from 1280×16000 to 160×2000")
	wantIn(t, "the whole", w.results()[0], "from 1280×16000 to 160×2000", "offset")
	wantIn(t, "the part", w.results()[1], "rows 14001-16000 of 1280×16000")
	messages := w.request(-1).Messages
	part, err := png.Decode(bytes.NewReader(messages[len(messages)-1].Result.Images[0].Data))
	w.must(err)
	if red, _, _, _ := part.At(7, 5).RGBA(); part.Bounds().Size() != image.Pt(1280, 2000) || red != 0xffff {
		t.Errorf("the part has the size %v, and its dot the shade %d", part.Bounds().Size(), red)
	}
}

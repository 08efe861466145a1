package journal

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/kerf/kerf"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func say(t *testing.T, f *File, texts ...string) {
	t.Helper()
	for _, text := range texts {
		must(t, (&kerf.Agent{Journal: f}).Record(kerf.Entry{Input: &kerf.Input{Text: text}}))
	}
}

// written returns the path and content of a journal of three messages.
func written(t *testing.T) (path, content string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "s.jsonl")
	f := New(path, "s", "/work")
	say(t, f, "one", "two", "three")
	must(t, f.Close())
	data, err := os.ReadFile(path)
	must(t, err)
	return path, string(data)
}

func wantLoads(t *testing.T, path, texts string, warnings int) {
	t.Helper()
	contents, err := Read(path)
	must(t, err)
	var got []string
	for _, entry := range contents.Entries {
		got = append(got, entry.Input.Text)
	}
	if strings.Join(got, " ") != texts || len(contents.Warnings) != warnings {
		t.Errorf("loaded %q with warnings %q, want %q with %d", got, contents.Warnings, texts, warnings)
	}
}

func TestATornTailCostsOneRecordAndOneWarning(t *testing.T) {
	path, content := written(t)
	must(t, os.WriteFile(path, []byte(content[:len(content)-10]), 0o600))
	wantLoads(t, path, "one two", 1)
	f, err := Open(path)
	must(t, err)
	say(t, f, "four")
	must(t, f.Close())
	wantLoads(t, path, "one two four", 0)
}

func TestDamageCostsOnlyItsRecord(t *testing.T) {
	for name, test := range map[string]struct {
		old, new, want string
		warnings       int
	}{
		"a line":          {`"text":"two"`, "\x00\x00", "one three", 1},
		"the first entry": {`"text":"one"`, "\x00", "two three", 1},
		"the header":      {`"format"`, "form", "one two three", 1},
		"CRLF and blanks": {"\n", "\r\n\r\n", "one two three", 0},
		"a BOM":           {`{"format"`, "\uFEFF" + `{"format"`, "one two three", 0},
		"unknown fields":  {`"text"`, `"later":1,"text"`, "one two three", 0},
	} {
		t.Run(name, func(t *testing.T) {
			path, content := written(t)
			must(t, os.WriteFile(path, []byte(strings.ReplaceAll(content, test.old, test.new)), 0o600))
			wantLoads(t, path, test.want, test.warnings)
		})
	}
}

func TestANewerVersionIsRefusedByName(t *testing.T) {
	path, content := written(t)
	must(t, os.WriteFile(path, []byte(strings.Replace(content, `"version":1`, `"version":99`, 1)), 0o600))
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), "version is 99") {
		t.Errorf("got %v", err)
	}
}

func TestASecondWriterIsToldWhoHoldsIt(t *testing.T) {
	path, _ := written(t)
	first, err := Open(path)
	must(t, err)
	if _, err := Open(path); err == nil || !strings.Contains(err.Error(), fmt.Sprint("process ", os.Getpid())) {
		t.Errorf("a second Open gave %v", err)
	}
	if Remove(path) == nil {
		t.Error("a journal in use was removed")
	}
	must(t, first.Close())
	must(t, Remove(path))
}

func TestNothingIsWrittenBeforeATask(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "new", "s.jsonl")
	f := New(path, "s", "/work")
	must(t, (&kerf.Agent{Journal: f}).Record(kerf.Entry{Input: &kerf.Input{Kind: kerf.Background, Text: "early"}}))
	if names, _ := os.ReadDir(dir); len(names) > 0 || f.Stored() {
		t.Fatalf("found %v", names)
	}
	say(t, f, "task")
	must(t, f.Close())
	wantLoads(t, path, "early task", 0)
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("its mode is %v", info.Mode())
	}
}

func FuzzDecode(f *testing.F) {
	sample, err := os.ReadFile("testdata/v1.jsonl")
	must(f, err)
	f.Add(string(sample))
	f.Add(`{"seq":1,"reply":{"calls":[{"id":""}]}}` + "\nx\n" + `{"seq":1,"result":{},"compaction":{"keep_from":-1,"clip":-5}}`)
	f.Add(`{"seq":9,"input":{"text":"a"}}` + "\n" + `{"seq":2,"rewind":{"to":99}}`)
	f.Fuzz(func(t *testing.T, content string) {
		contents, err := decode(strings.NewReader(content))
		if err == nil {
			must(t, valid(contents.Entries.Request()))
			contents.Entries.Spend()
		}
	})
}

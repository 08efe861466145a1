package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/journal"
)

func write(t *testing.T, path, content string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func run(args ...string) (string, error) {
	var out strings.Builder
	root := command()
	root.SetArgs(args)
	root.SetOut(&out)
	err := root.Execute()
	return out.String(), err
}

func manifest(t *testing.T, list string, args ...string) (string, error) {
	return run(append([]string{"manifest", "--image", "kerf", write(t, filepath.Join(t.TempDir(), "list"), list)}, args...)...)
}

func TestAListAsPeopleSaveItGivesTheSameJob(t *testing.T) {
	const clean = "https://example.com/a.git\ngit@example.com:b/c#d\n"
	want, err := manifest(t, clean, "fix")
	if err != nil || !strings.Contains(want, "completions: 2\n") || !strings.Contains(want, fmt.Sprintf("repositories: %q\n", clean)) {
		t.Fatalf("got %v:\n%s", err, want)
	}
	messy := "# ours\r\n\r\n  https://example.com/a.git\t# the first\r\n \t\r\ngit@example.com:b/c#d\u00a0"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(messy)
	for _, list := range []string{messy, "\ufeff" + clean, utf16} {
		if got, err := manifest(t, list, "fix"); got != want {
			t.Errorf("%q gave %v:\n%s", list, err, got)
		}
	}
}

func TestBadInputPrintsNoManifest(t *testing.T) {
	for _, c := range []struct {
		list string
		args []string
		want string
	}{
		{"# none\n", []string{"fix"}, "lists 0 repositories"},
		{"a\n\nb main\n", []string{"fix"}, `line 3: "b main" is not one address`},
		{"a\x1b[2J\n", []string{"fix"}, "is not one address"},
		{"a\nb\na\n", []string{"fix"}, "line 3: a is on line 1 too"},
		{strings.Repeat("a", maxConfigMap), []string{"fix"}, "split the list"},
		{"a", []string{" "}, "the task is empty"},
		{"a", []string{"fix", "it"}, "in quotes"},
		{"a", []string{"fix", "--parallel", "0"}, "nothing would run"},
	} {
		if out, err := manifest(t, c.list, c.args...); out != "" || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %d bytes and %v, want %q", len(out), err, c.want)
		}
	}
}

func TestOnlyTheSameWorkSharesAFolder(t *testing.T) {
	folder := func(task string, flags []string, list ...string) string {
		return job{Name: "kerf", Task: task, Flags: flags, Repositories: list}.Folder()
	}
	first := folder("fix", nil, "a", "b")
	if folder("fix", []string{"--max-cost=9"}, "a", "b") != first || folder("fix", nil, "b", "a") == first || folder("test", nil, "a", "b") == first {
		t.Error("the folder must follow the task and the list, and not the flags")
	}
}

func TestTheSummaryCountsUnfinishedWorkAndOwnsUpToUnknownCost(t *testing.T) {
	dir := t.TempDir()
	if _, err := run("summary", dir); err == nil || !strings.Contains(err.Error(), "no results") {
		t.Errorf("got %v", err)
	}
	write(t, dir+"/results/repositories", "a\nb\nc\nd\ne\n")
	write(t, dir+"/results/0/result.json", `{"exit_code":0,"error":null,"cost_usd":0.25}`)
	write(t, dir+"/results/0/change.patch", "diff --git a/x b/x\n+diff --git \ndiff --git a/y b/y\n")
	write(t, dir+"/results/2/result.json", `{"exit_code":3,"error":"a \u001b[2Jlimit\nmore"}`)
	write(t, dir+"/results/3/result.json", `{"exit_`)
	for index, cost := range []*float64{new(1.5), new(2.0), nil} {
		file := journal.New(fmt.Sprintf("%s/work/%d/state/kerf/sessions/x/y.jsonl", dir, index), "y", "/")
		err := file.Append(kerf.Entry{Seq: 1, Input: &kerf.Input{Text: "fix"}}, kerf.Entry{Seq: 2, Charge: &kerf.Charge{CostUSD: cost}})
		if err = errors.Join(err, file.Close()); err != nil {
			t.Fatal(err)
		}
	}
	out, err := run("summary", dir)
	for _, want := range []string{
		"0 a done 2 $1.50", "1 b no result 0 $2.00", "2 c stopped 0 unknown a ", "3 d failed 0 $0.00 cannot read", "4 e no result 0 $0.00",
		"1 done, 1 stopped, 1 failed, 2 with no result. Cost: $3.50, and 1 of unknown cost.",
	} {
		if !strings.Contains(strings.Join(strings.Fields(out), " "), want) || strings.Contains(out, "\x1b") {
			t.Errorf("want %q, got %v:\n%s", want, err, out)
		}
	}
}

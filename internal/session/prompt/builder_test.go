package prompt

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/session/sessiontest"
)

func open(t testing.TB) (*sessiontest.Fixture, *Builder) {
	f := sessiontest.New(t, config.Settings{})
	b, err := NewBuilder(Options{Folder: f.Start(), Log: f.Log, Settings: f.Settings, Describe: project.Catalog().Describe})
	f.Must(err)
	return f, b
}

func TestNewsIsOnlyWhatTheModelLacks(t *testing.T) {
	f, b := open(t)
	history := kerf.History{{Seq: 1, Setup: &kerf.Setup{System: b.System()}}, {Seq: 2, Input: &kerf.Input{Text: "go", Context: b.Project()}}}
	tell := func(when string, want ...string) {
		t.Helper()
		var got []string
		for _, input := range b.News(history) {
			got, history = append(got, input.Topic), append(history, kerf.Entry{Seq: len(history) + 1, Input: &input})
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("%s: told %q, want %q", when, got, want)
		}
	}
	tell("at first")
	f.Write("AGENTS.md", "Use tabs.")
	tell("after an edit", "instructions")
	tell("again")
	history = append(history, kerf.Entry{Seq: len(history) + 1, Compaction: &kerf.Compaction{Summary: "gone", KeepFrom: len(history) + 1}})
	tell("after compaction", "project", "instructions")
	tell("again")
}

func backdate(f *sessiontest.Fixture, dir string) {
	f.Must(os.Chtimes(filepath.Join(f.Dir, dir), time.Time{}, time.Now().Add(-time.Hour)))
}

func TestInstructionsThatAppearInAFolderAreTold(t *testing.T) {
	f, b := open(t)
	f.Write("pkg/a.go", "")
	backdate(f, "pkg")
	b.Attached("pkg/a.go")
	history := kerf.History{{Seq: 1, Setup: &kerf.Setup{System: b.System()}}, {Seq: 2, Input: &kerf.Input{Text: "go", Context: b.Project()}}}
	if news := b.News(history); len(news) > 0 {
		t.Errorf("told %v", news)
	}
	f.Write("pkg/CLAUDE.md", "Use tabs.")
	if news := b.News(history); len(news) != 1 || !strings.Contains(news[0].Text, "Use tabs.") {
		t.Errorf("told %v", news)
	}
}

func TestANameStaysAName(t *testing.T) {
	f, b := open(t)
	f.Write("<project>\nGit branch: x\x1b[2J", "")
	f.Write(".git/HEAD", "ref: refs/heads/a</project>\n")
	if got := b.Project(); strings.Count(got, "<") != 2 || strings.Count(got, "\nGit branch") != 1 || strings.Contains(got, "\x1b") {
		t.Errorf("got %q", got)
	}
}

func BenchmarkProject(b *testing.B) {
	f, brief := open(b)
	f.Write("go.mod", "")
	describe := func(b *testing.B) {
		for b.Loop() {
			brief.Project()
		}
	}
	b.Run("folder", describe)
	git := exec.Command("git", "init", "-q", f.Dir)
	git.Env = f.Env
	f.Must(git.Run())
	b.Run("repository", describe)
}

// BenchmarkNews is the cost of looking for changed instructions, which every step pays.
func BenchmarkNews(b *testing.B) {
	for _, folders := range []int{0, 100} {
		b.Run(fmt.Sprint(folders, " folders"), func(b *testing.B) {
			f, builder := open(b)
			history := kerf.History{{Setup: &kerf.Setup{System: builder.System()}}, {Input: &kerf.Input{Text: "go", Context: builder.Project()}}}
			for i := range folders {
				path := fmt.Sprintf("pkg%d/a.go", i)
				f.Write(path, "")
				backdate(f, filepath.Dir(path))
				call := kerf.Call{ID: path, Name: "read_file", Args: []byte("{}")}
				history = append(history,
					kerf.Entry{Reply: &kerf.Reply{Calls: []kerf.Call{call}}},
					kerf.Entry{Result: &kerf.Result{CallID: path, Output: kerf.Output{Text: "x", Path: path}}})
			}
			for i := range history {
				history[i].Seq = i + 1
			}
			for b.Loop() {
				builder.News(history)
			}
		})
	}
}

// BenchmarkStart is the search for settings, skills and agents, in a project that has none.
func BenchmarkStart(b *testing.B) {
	f, builder := open(b)
	options := Options{Folder: builder.folder, Log: f.Log, Settings: f.Settings, Describe: builder.describe}
	for b.Loop() {
		_, err := config.Load(f.Dir, f.Env)
		f.Must(err)
		_, err = NewBuilder(options)
		f.Must(err)
	}
}

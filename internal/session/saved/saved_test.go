package saved_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/session/saved"
	"github.com/kerf/kerf/internal/session/sessiontest"
	"github.com/kerf/kerf/internal/store/journal"
)

var task = kerf.Entry{Seq: 1, Input: &kerf.Input{Text: "go"}}

func ignore(string) {}

func TestASessionIsStoredOnlyOnceItHasATask(t *testing.T) {
	f := sessiontest.New(t, config.Settings{})
	silent, spoken := f.Store.New(), f.Store.New()
	f.Must(os.MkdirAll(silent.Folder, 0o700))
	f.Must(spoken.Journal.Append(task))
	f.Must(silent.Close(""))
	f.Must(spoken.Close(""))
	if _, err := os.Stat(silent.Folder); err == nil || f.Store.Has(silent.ID) || !f.Store.Has(spoken.ID) {
		t.Errorf("the store holds %+v", f.Store.List(true))
	}
}

func TestANamedSessionWorksInItsOwnFolderUnlessOneIsGiven(t *testing.T) {
	f := sessiontest.New(t, config.Settings{})
	first := f.Store.New()
	f.Must(first.Journal.Append(task))
	f.Must(first.Close(""))
	elsewhere, err := saved.OpenStore(f.Env, t.TempDir())
	f.Must(err)
	for _, follow := range []bool{true, false} {
		opened, err := elsewhere.Resume(first.ID[:6], follow, ignore)
		f.Must(err)
		f.Must(opened.Close(""))
		if listed := len(elsewhere.List(false)) == 1; (opened.Store.Root() == f.Dir) != follow || listed == follow {
			t.Errorf("follow %v: it works in %s, and is listed elsewhere: %v", follow, opened.Store.Root(), listed)
		}
	}
}

func TestAForkHasItsOwnContainerAndReadsItsParentsFiles(t *testing.T) {
	f := sessiontest.New(t, config.Settings{})
	parent := f.Store.New()
	defer parent.Close("")
	f.Must(parent.Journal.Append(task))
	id, err := parent.Fork(saved.Kept{Effort: "low", Own: saved.Own{Container: "box"}})
	f.Must(err)
	contents, err := f.Store.Load(id)
	f.Must(err)
	if kept, _ := journal.LastNote[saved.Kept](contents.Entries); kept.Effort != "low" || kept.Container != "" || !slices.Equal(kept.Parents, []string{parent.Folder}) {
		t.Errorf("the fork keeps %+v", kept)
	}
}

func TestAProgramsJournalCannotNameAFolderOutsideTheStore(t *testing.T) {
	f := sessiontest.New(t, config.Settings{})
	for id, reused := range map[string]bool{"abcdefgh23": true, "../../../x": false, "": false} {
		var own kerf.MemoryJournal
		f.Must(own.Append(journal.EntryOf(saved.Kept{Own: saved.Own{FilesID: id}})))
		if opened := f.Store.Adopt(&own); (opened.ID == id) != reused || filepath.Dir(opened.Folder) != filepath.Dir(f.Log.Folder) {
			t.Errorf("%q gave %s", id, opened.Folder)
		}
	}
}

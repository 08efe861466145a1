package sessions

import (
	"iter"
	"os"
	"slices"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/receipt"
	"github.com/kerf/kerf/internal/store/journal"
)

// A State is how a session's last turn stands. Scripts rely on the words.
type State string

// The states. Only the process that has a session open can tell that it is Running or Waiting.
const (
	Running     State = "running"
	Waiting     State = "waiting" // for the user
	Done        State = "done"
	Failed      State = "failed" // or stopped by a limit
	Cancelled   State = "cancelled"
	Interrupted State = "interrupted" // by a signal, or by the death of its process
)

// Summary describes a stored session. Its JSON form is what `kerf sessions --json` prints.
type Summary struct {
	ID        string    `json:"id"`
	Workspace string    `json:"workspace"`
	Updated   time.Time `json:"updated"`
	Prompt    string    `json:"prompt"` // the first
	Name      string    `json:"name,omitempty"`
	Model     string    `json:"model"`
	CostUSD   *float64  `json:"cost_usd"`
	State     State     `json:"state"`
	NotChosen bool      `json:"not_chosen,omitempty"` // it was one of several attempts, and another was applied
	Error     string    `json:"error,omitempty"`      // why it cannot be read
	Worktree  string    `json:"worktree,omitempty"`   // where it has work that is not applied, if the caller has looked

	// These are for the caller to ask of the session's process.
	WaitingFor string `json:"waiting_for,omitempty"`
	Doing      string `json:"doing,omitempty"`

	Path    string          `json:"-"` // of its journal
	Mounts  []string        `json:"-"`
	Failure string          `json:"-"` // why it Failed
	Receipt receipt.Receipt `json:"-"` // of its last turn

	size int64 // of its journal
}

// List returns this workspace's sessions, or those of all workspaces, the most recent first.
func (st *Store) List(all bool) []Summary { return st.Relist(all, nil) }

// Relist is List, but reads only the journals that have been written to since an earlier list.
func (st *Store) Relist(all bool, earlier []Summary) []Summary {
	list := st.ownJournals
	if all {
		list = st.everyJournal
	}
	known := map[string]Summary{}
	for _, summary := range earlier {
		known[summary.Path] = summary
	}
	summaries := []Summary{}
	for _, file := range list() {
		summary := known[file.path]
		if summary.size != file.size || !summary.Updated.Equal(file.updated) {
			summary = summarize(file)
		}
		summaries = append(summaries, summary)
	}
	return summaries
}

// Refresh returns s, or a new Summary if its journal has been written to since.
func (s Summary) Refresh() Summary {
	info, err := os.Stat(s.Path)
	if err != nil || info.Size() == s.size {
		return s
	}
	return summarize(journalFile{s.Path, info.ModTime(), info.Size()})
}

// WrittenSince reads, one by one, the sessions of this workspace or of all that were written to after start.
func (st *Store) WrittenSince(start time.Time, all bool) iter.Seq2[journal.Contents, error] {
	list := st.ownJournals
	if all {
		list = st.everyJournal
	}
	return func(yield func(journal.Contents, error) bool) {
		for _, file := range list() {
			if file.updated.Before(start) || !yield(journal.Read(file.path)) {
				return
			}
		}
	}
}

func summarize(file journalFile) Summary {
	summary := Summary{ID: idOf(file.path), Updated: file.updated, Path: file.path, State: Failed, size: file.size}
	contents, err := journal.Read(file.path)
	if err != nil {
		summary.Error = err.Error()
		return summary
	}
	history := contents.Entries
	name, _ := journal.LastNote[Name](history)
	summary.Name = name.Text
	kept, _ := journal.LastNote[Kept](history)
	summary.Mounts = kept.Mounts
	summary.Workspace = contents.Header.Workspace
	summary.CostUSD = history.Spend().CostUSD
	summary.NotChosen = kept.NotChosen
	summary.State = StateOf(history)
	summary.Failure, _ = journal.LastFailure(history)
	summary.Receipt, _ = journal.LastNote[receipt.Receipt](history.Current().Turn())
	if i := slices.IndexFunc(history, journal.IsTask); i >= 0 {
		summary.Prompt = history[i].Input.Text
	}
	summary.Model = kept.ModelRef // until a turn has begun
	if setup := history.Setup(); setup != nil {
		summary.Model = setup.Model
	}
	return summary
}

// StateOf returns the state that a session's entries show.
func StateOf(history kerf.History) State {
	switch journal.LastEnding(history) {
	case journal.Done:
		return Done
	case journal.Cancelled:
		return Cancelled
	}
	if why, _ := journal.LastFailure(history); why != "" {
		return Failed
	}
	return Interrupted
}

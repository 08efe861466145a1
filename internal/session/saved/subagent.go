package saved

import (
	"encoding/json"
	"errors"
	"io/fs"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/transcript"
	"github.com/kerf/kerf/internal/tool/task"
)

// Subagents finds the sub-agents of the saved session with this id and history,
// and those that it took over from the sessions that it was forked from.
func (st *Store) Subagents(id string, history kerf.History) transcript.Subagents {
	kept, _ := journal.LastNote[Kept](history)
	return func(call kerf.Call) (string, kerf.History, error) {
		var args task.Args
		if call.Name != "task" || json.Unmarshal(call.Args, &args) != nil {
			return "", nil, nil
		}
		path, err := st.find(id)
		if err != nil {
			return "", nil, err
		}
		name := record.TaskName(call.ID, args.Prompt)
		for _, folder := range append([]string{journal.Folder(path)}, kept.Parents...) {
			contents, err := journal.Read(record.TaskJournal(folder, name))
			if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, journal.ErrNotJournal) { // never started, or killed in its first line
				return name, contents.Entries, err
			}
		}
		return "", nil, nil
	}
}

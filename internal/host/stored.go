package host

import (
	"context"
	"errors"
	"os"

	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/events"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/sessions"
	"github.com/kerf/kerf/internal/store/transcript"
)

// here returns the folder that the command line names.
func (h *Host) here() (*project.Folder, error) { return project.Open(h.base.Env, h.base.Dir) }

func (h *Host) load(name string) (journal.Contents, error) {
	folder, err := h.here()
	if err != nil {
		return journal.Contents{}, err
	}
	return folder.Sessions.Load(name)
}

// IsUnknownSession reports whether err says that a name is not that of one session.
func IsUnknownSession(err error) bool {
	_, ok := errors.AsType[*sessions.NameError](err)
	return ok
}

// IsInUse reports whether err says that another process has a session open.
func IsInUse(err error) bool {
	_, ok := errors.AsType[*journal.InUseError](err)
	return ok
}

// StoredSize returns the size of a session's journal, which grows with each entry.
func (h *Host) StoredSize(name string) (int64, error) {
	dir, err := h.sessionDir(name)
	if err != nil {
		return 0, err
	}
	info, err := os.Stat(sessions.JournalOf(dir))
	if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

// Transcript is protocol.OpTranscript for a stored session, which need not be running.
func (h *Host) Transcript(name string) (protocol.Result, error) {
	contents, err := h.load(name)
	if err != nil {
		return protocol.Result{}, err
	}
	hub := events.NewHub(project.Catalog().Describe)
	return protocol.Result{Events: hub.Transcript(contents.Entries.Current()), Seq: contents.Entries.LastSeq()}, nil
}

// HasSession reports whether id is the whole id of a stored session. dir must be a folder that can be worked in.
func (h *Host) HasSession(dir, id string) (bool, error) {
	folder, err := project.Open(h.base.Env, dir)
	if err != nil {
		return false, err
	}
	return folder.Sessions.Has(id), nil
}

// RemoveSession deletes the stored session with this whole id. One that is already gone is no error.
func (h *Host) RemoveSession(ctx context.Context, id string) error {
	folder, err := h.here()
	if err != nil || !folder.Sessions.Has(id) {
		return err
	}
	return h.Releasing(ctx, func() error {
		_, err := folder.RemoveSession(ctx, id, false, func(string) {})
		return err
	})
}

// ExportFormats returns the formats of protocol.OpExport.
func ExportFormats() []string { return transcript.Formats() }

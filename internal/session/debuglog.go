package session

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/store/transcript"
)

// debugLog is the file that --debug-log names. A nil one does nothing.
type debugLog struct {
	file *os.File
	log  *transcript.DebugLog // nil after a failed write
}

func (s *Session) openDebugLog(context.Context) error {
	if s.config.DebugLog == "" {
		return nil
	}
	_ = os.MkdirAll(filepath.Dir(s.config.DebugLog), 0o700) // a failure recurs in the open
	file, err := os.OpenFile(s.config.DebugLog, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return &config.UsageError{Err: fmt.Errorf("cannot write the debug log: %w", err)}
	}
	info, err := file.Stat()
	if err == nil {
		s.logs = append(s.logs, info)
	}
	meta := transcript.Meta{ID: s.id, Workspace: s.workspace.Root(), Container: s.kept.Container, Mounts: s.kept.Mounts}
	s.emitting.Lock()
	defer s.emitting.Unlock()
	s.debugLog = &debugLog{file, transcript.NewDebugLog(file, meta, s.History(), err == nil && info.Size() > 0)}
	return nil
}

func (d *debugLog) write(entry kerf.Entry) error {
	if d == nil || d.log == nil {
		return nil
	}
	err := d.log.Write(entry)
	if err != nil {
		d.log = nil
	}
	return err
}

func (d *debugLog) close() error {
	if d == nil {
		return nil
	}
	return d.file.Close()
}

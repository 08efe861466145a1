package record

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/store/transcript"
)

// debugLog is the file that --debug-log names. A nil one does nothing.
type debugLog struct {
	file *os.File
	log  *transcript.DebugLog // nil after a failed write
}

// OpenDebugLog writes each later entry to the file at path too, in a form for people.
func (l *Log) OpenDebugLog(path string, meta transcript.Meta) error {
	_ = os.MkdirAll(filepath.Dir(path), 0o700) // a failure recurs in the open
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return fmt.Errorf("cannot write the debug log: %w", err)
	}
	l.AddOutput(file)
	info, err := file.Stat()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.debug = &debugLog{file, transcript.NewDebugLog(file, meta, l.History(), err == nil && info.Size() > 0)}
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

// Package errlog keeps the errors that nobody is shown in a file, and turns a worker's panic into an error.
//
// Code that discards an error logs it with the default logger of log/slog:
//
//	slog.Warn("cannot remove the scratch folder", "error", err)
package errlog

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"

	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/base/truncate"
)

// MaxSize is the size at which the log is renamed to end in .old, in place of the one before it.
const MaxSize = 1 << 20

// maxRecord bounds one record, which may quote a server's whole answer.
const maxRecord = 16 << 10

// Path returns the log's path in Kerf's state folder.
func Path(stateDir string) string { return filepath.Join(stateDir, "kerf.log") }

// A File is the log. It is made at the first record, and several processes may append to it.
// It is safe for concurrent use.
type File struct {
	path string

	mu      sync.Mutex
	secrets []secret.Set
}

// New returns the log at path.
func New(path string) *File { return &File{path: path} }

// Logger returns a logger that writes to the file.
func (f *File) Logger() *slog.Logger {
	handler := slog.NewTextHandler(f, &slog.HandlerOptions{ReplaceAttr: f.maskAttr})
	return slog.New(handler).With("pid", os.Getpid())
}

// Mask keeps secrets out of every later record. It does nothing to a nil File.
func (f *File) Mask(secrets secret.Set) {
	if f == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.secrets = append(f.secrets, secrets)
}

// maskAttr runs before a value is quoted, which could change how a key is spelt.
func (f *File) maskAttr(_ []string, attr slog.Attr) slog.Attr {
	if kind := attr.Value.Kind(); kind != slog.KindString && kind != slog.KindAny {
		return attr
	}
	f.mu.Lock()
	sets := f.secrets
	f.mu.Unlock()

	text := attr.Value.String()
	for _, secrets := range sets {
		text = secrets.Redact(text)
	}
	return slog.String(attr.Key, truncate.Middle(text, maxRecord))
}

// Write appends one record.
func (f *File) Write(record []byte) (int, error) {
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return 0, err
	}
	info, err := os.Stat(f.path)
	if err == nil && info.Size() >= MaxSize {
		if err := os.Rename(f.path, f.path+".old"); err != nil {
			return 0, err
		}
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	n, err := file.Write(record)
	return n, errors.Join(err, file.Close())
}

// Recover stops a panic, logs its stack, and sets *err to say that what crashed. It must itself be the deferred call.
// err may be nil, for work that has nobody to report to.
func Recover(what string, err *error) {
	cause := recover()
	if cause == nil {
		return
	}
	logPanic(what, cause)
	if err != nil {
		*err = fmt.Errorf("%s crashed: %v", what, cause)
	}
}

// Trace logs the stack of a panic, and lets it go on to the code that recovers it. It must itself be the deferred call.
func Trace(what string) {
	if cause := recover(); cause != nil {
		logPanic(what, cause)
		panic(cause)
	}
}

func logPanic(what string, cause any) {
	slog.Error(what+" crashed", "panic", cause, "stack", string(debug.Stack()))
}

package record

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// OutputFolder holds what of a session the model may read: long output, and what compaction dropped.
func OutputFolder(sessionFolder string) string { return filepath.Join(sessionFolder, "output") }

// TaskFolder holds the journals of a session's sub-agents.
func TaskFolder(sessionFolder string) string { return filepath.Join(sessionFolder, "tasks") }

// HoldsWork reports whether a session's folder has files that its journal needs.
func HoldsWork(sessionFolder string) bool {
	return slices.ContainsFunc([]string{OutputFolder(sessionFolder), TaskFolder(sessionFolder)}, func(folder string) bool {
		files, _ := os.ReadDir(folder)
		return len(files) > 0
	})
}

// SaveResult keeps a result that had to be cut, and returns its path.
func (l *Log) SaveResult(whole string) (string, error) { return l.save("result", whole) }

// SaveInput keeps a message that is too long to send, and returns its path.
func (l *Log) SaveInput(whole string) (string, error) { return l.save("input", whole) }

// save names a file after its content, so that a repeat is seen as one.
func (l *Log) save(kind, whole string) (string, error) {
	content := []byte(whole)
	path := filepath.Join(OutputFolder(l.Folder), fmt.Sprintf("%s-%.8x.txt", kind, sha256.Sum256(content)))
	return path, cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600))
}

// Archive adds to the one file that holds all that compactions have dropped.
func (l *Log) Archive(transcript string) (string, error) {
	if err := os.MkdirAll(OutputFolder(l.Folder), 0o700); err != nil {
		return "", err
	}
	path := filepath.Join(OutputFolder(l.Folder), "earlier.txt")
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if _, err := fmt.Fprint(file, transcript); err != nil {
		return "", err
	}
	return path, file.Sync()
}

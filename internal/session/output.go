package session

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// outputFolder holds what of a session the model may read: long output, and what compaction dropped.
func outputFolder(sessionFolder string) string { return filepath.Join(sessionFolder, "output") }

// saveResult keeps a result that had to be cut. Its name comes from its content, so a repeat is seen as one.
func (s *Session) saveResult(whole string) (string, error) {
	content := []byte(s.secrets.Redact(whole))
	path := filepath.Join(outputFolder(s.folder), fmt.Sprintf("result-%.8x.txt", sha256.Sum256(content)))
	return path, cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600))
}

// archive adds to the one file that holds all that compactions have dropped.
func (s *Session) archive(transcript string) (string, error) {
	if err := os.MkdirAll(outputFolder(s.folder), 0o700); err != nil {
		return "", err
	}
	path := filepath.Join(outputFolder(s.folder), "earlier.txt")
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

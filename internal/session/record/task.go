package record

import (
	"crypto/sha256"
	"fmt"
	"path/filepath"
)

// TaskName names the sub-agent that a call starts. Stored sessions rely on it, so it never changes.
func TaskName(callID, prompt string) string {
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(callID+prompt)))
}

// TaskJournal returns the path of the journal of the sub-agent with that TaskName.
func TaskJournal(sessionFolder, name string) string {
	return filepath.Join(TaskFolder(sessionFolder), name+".journal")
}

package prompt

import (
	"os"
	"sync"
	"time"
)

// settled is how long ago a folder must have changed, for a later change to give it another time on any file system.
const settled = 3 * time.Second

// bareFolders remembers the subfolders that have no instructions. Each step would otherwise try
// a dozen names in every folder that the session has worked in. It is safe for concurrent use.
type bareFolders struct {
	mu       sync.Mutex
	modified map[string]time.Time
}

// search calls look, unless look found dir bare and no name in it has changed since.
func (b *bareFolders) search(dir string, look func() (isBare bool)) {
	info, err := os.Stat(dir)
	if err != nil || !info.IsDir() {
		return
	}
	b.mu.Lock()
	unchanged := b.modified[dir].Equal(info.ModTime())
	b.mu.Unlock()
	isSettled := time.Since(info.ModTime()) > settled
	if unchanged || !look() || !isSettled {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.modified[dir] = info.ModTime()
}

// Package durable writes to the disk what a file's own Sync leaves out.
package durable

import "os"

// Names writes out the names in a folder, such as a new file's, where the system can. Windows cannot, and need not.
func Names(folder string) {
	if dir, err := os.Open(folder); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}

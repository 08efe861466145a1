package snapshot

// SyncAll writes out the whole file system that holds a folder, where the system has a call for that.
func SyncAll(folder string) error {
	if !canSyncAll {
		return nil
	}
	return syncAll(folder)
}

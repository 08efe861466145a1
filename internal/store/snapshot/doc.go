// Package snapshot records the state of a workspace, and puts back what changed between two records.
//
// A snapshot holds all that is not git-ignored, nested repositories' files too: content, mode,
// links and empty folders. Of an ignored path, or a file over 32 MiB, it holds only that it was
// there, so that a change of the rules or of size never makes a file look created or deleted.
// It does not hold any .git, owners or times, and it never runs git.
//
// A workspace may have 100,000 paths and 1 GiB of content. The store is pruned at 3 GiB.
//
// # Format, version 1
//
//	version       "kerf snapshots 1\n"
//	lock          shared by all who use the store, and exclusive while it is pruned
//	packs/NAME    the content of files, end to end
//	trees/ID      a snapshot; the file's time is when it was last taken
//	latest/HASH   the ID of a workspace's newest snapshot, by the SHA-256 of its path
//	tmp/          files being written; each is synced, then renamed into place, a pack before its tree
//
// A tree is a line of the pack names that it uses, separated by spaces, then a state, then hints,
// then the CRC-32 (IEEE, big-endian) of all that. Numbers are signed varints, and a string is
// its length and bytes.
//
// The state is 1 if it covers the whole workspace or else 0, the number of entries, and the
// entries in byte order of their paths: path, kind, mode (as in io/fs), size, data, and the
// inode if the file has other hard links or else 0. The data is the SHA-256 of a file, the target
// of a link, or the time of an uncovered file. The ID is the SHA-256 of the state, so equal states have equal IDs.
//
// For each file there are five hints: the index of its pack, its offset there,
// and the modification time, change time and inode that tell that it need not be read again.
package snapshot

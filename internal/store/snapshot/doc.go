// Package snapshot records the state of a workspace, and puts back what changed between two records.
//
// Take begins a change and TakeAfter ends it; the two make a Delta. Changes and Diff show one, Without and Apart
// take others' work out of it, and Restore moves the workspace across it, keeping what it replaces in an Attic.
//
// A snapshot holds content, mode, links and empty folders: of all that is not in a git-ignored folder,
// nested repositories and each .git too. Of an ignored folder, or a file over 32 MiB, it holds only that it was
// there, so that a change of the rules or of size never makes a file look created or deleted.
// It does not hold owners or times, and it never runs git. A .git is put back only whole, and only
// if the change made, removed or wrecked it. docs/sessions.md gives the limits.
//
// # Format, version 2
//
//	version       "kerf snapshots 2\n"
//	lock          shared by all who use the store, and exclusive while it is pruned
//	packs/NAME    the content of files, end to end; or a hard link to, or copy of, one large git object
//	trees/ID      a snapshot; the file's time is when it was last taken
//	latest/HASH   the ID of a workspace's newest snapshot, by the SHA-256 of its path
//	reserve       holds room for a full disk
//	tmp/          files being written; each is synced, then renamed into place, a pack before its tree
//
// A tree is a line of the pack names that it uses, separated by spaces, then a state, then hints,
// then the CRC-32 (IEEE, big-endian) of all that. Numbers are signed varints, and a string is
// its length and bytes.
//
// The state is its reach (0 for some paths, 1 for the workspace without any .git, 2 for all of it), the number of
// entries, and the entries in byte order of their paths: path, kind, mode (as in io/fs), size, data, and the
// inode if the file has other hard links or else 0. The data is the SHA-256 of a file (empty for a large git object),
// the target of a link, the time of an uncovered file, the seal of a sealed folder, or "/" for an ignored folder.
// The ID is the SHA-256 of the state, so equal states have equal IDs.
//
// For each file there are five hints: the index of its pack, its offset there, and the modification time, change time
// and inode that tell that it need not be read again. The pack "none" says that the disk had no room for the
// content. At reach 2, each listed folder has the last three, which are 0 unless it holds loose git objects.
//
// Version 1 had no reach 2, sealed folders, git objects or pack "none". Its trees are valid in version 2 as they are.
package snapshot

// Package worktree makes a private copy of a project, and merges the copy's changes back three ways.
//
// The project is the repository around a workspace, or else the workspace. Its files are copied as they are, so
// later changes on either side do not reach the other. A large ignored folder is only borrowed: a sandbox
// shows it through an overlay whose upper layer is the copy's own folder, or else it is filled in.
// The copy has its own .git, which reads the project's objects and writes none of them.
//
// Every change in the copy is work, whether git ignores it or not. The one exception is what commands change in
// an ignored folder that proves itself rebuildable. To tell a change, each file has a base: its state when it was copied.
//
// A Tree's folder holds:
//
//	worktree.json   its layout
//	files/NAME/     the copy
//	base            the text of the files as they were copied, end to end; its time is that of the copy
//	manifest.json   the base of each file and folder that was copied at the start; written last, once all else is on disk
//	fetched         a line with the base of each file that was copied later: from a borrowed folder, or to resolve a conflict
//	written         a line for each file that a tool wrote, which counts as work even in a rebuildable folder
//	merged.json     what the last merge made of each file that both sides had changed
//	expires         if it exists, its time is when the Tree may be removed with its work
//	work/           the overlays' own
//	mounts/ID/      the same files, for the copy of each mounted folder
//
// In version 1 of the format, the manifest lists no folders and nothing inside an ignored folder.
package worktree

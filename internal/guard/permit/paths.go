package permit

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/workspace"
)

// paths judges the paths that a tool itself reads and writes.
func (j *judge) paths(reads, writes []string) {
	if len(writes) > 0 && j.Plan {
		j.denyInPlan(j.tool + " changes files")
	}
	for i, path := range slices.Concat(reads, writes) {
		loc, err := j.Workspace.Locate(path)
		if err != nil {
			j.deny(err.Error())
			return
		}
		if i >= len(reads) {
			j.inScope(loc)
		}
		if j.checkFile(path, loc, access{reads: i < len(reads), writes: i >= len(reads), bounded: true}) {
			j.offerMount(loc.Path)
		}
	}
}

// access is a use of a file.
type access struct {
	reads, writes bool // its content; with neither, only its name and size
	mayWrite      bool // it is named to a program that changes things
	run           bool // that program runs it, as a script or a test
	bounded       bool // it must lie in the workspace, as no sandbox sees to that
}

// checkFile applies the rules for files to path, which leads to loc. It reports whether it asked only because loc is outside.
func (j *judge) checkFile(path string, loc workspace.Location, use access) (outside bool) {
	kind := readsFiles
	tool := "read_file"
	if use.writes {
		kind = writesFiles
		tool = "edit_file"
	}
	mayChange := use.writes || use.mayWrite
	onlyRun := use.run && loc.Inside // where a change would be taken back
	for _, rule := range j.Deny {
		forbidsChange := kindOf(rule.tool) == writesFiles && mayChange && !onlyRun
		applies := kindOf(rule.tool) == readsFiles || forbidsChange
		if applies && j.namesFile(rule, true, loc.Path, j.asWritten(path)) {
			j.denyBy(rule)
		}
	}
	// A whole folder or tool is not consent to a secret or protected file: the rule must name it.
	opensSecret := loc.Secret != "" && (use.reads || use.writes)
	guarded := opensSecret || (loc.Protected != "" && mayChange)
	if slices.ContainsFunc(j.Allow, func(r Rule) bool {
		applies := kindOf(r.tool) == kind || kindOf(r.tool) == writesFiles
		if guarded && j.isBroad(r) {
			return false
		}
		namesIt := applies && j.namesFile(r, false, loc.Path)
		return namesIt || (!j.commands && j.covers(r))
	}) {
		return false
	}
	shown := j.Workspace.Rel(loc.Path)
	var rule Rule
	if !strings.ContainsAny(shown, "*?[{") && !strings.HasPrefix(shown, "~") && !j.isWide(loc.Path) {
		rule = offer(tool, filepath.ToSlash(shown))
	}
	switch {
	case guarded && loc.Secret != "":
		j.ask(shown+" is guarded: "+loc.Secret, Rule{})
	case guarded:
		j.ask(shown+" is guarded: "+loc.Protected, Rule{})
	case use.bounded && !loc.Readable, use.bounded && use.writes && !loc.Inside:
		j.ask(shown+" is outside the workspace"+j.otherTmp(loc.Path), rule)
		return true
	case use.writes && j.commands && use.bounded:
		j.ask("a redirection writes "+shown+", and no sandbox confines it", rule)
	}
	return false
}

// isBroad reports whether a rule names a whole tool or folder.
func (j *judge) isBroad(r Rule) bool {
	return r.subject == "" || strings.HasSuffix(r.subject, "*") || j.isFolder(r)
}

// otherTmp returns a remark for a file tool's path that sandboxed commands take for another file.
func (j *judge) otherTmp(path string) string {
	inTmp := strings.HasPrefix(path, "/tmp/") && !strings.HasPrefix(path, j.home()+"/")
	if j.commands || !j.HidesSecrets || !inTmp {
		return ""
	}
	return ", in the user's own /tmp, which commands do not see"
}

// namesFile reports whether the rule's path is one of the paths, or a folder above one.
func (j *judge) namesFile(r Rule, broadly bool, paths ...string) bool {
	pattern, ok := j.patternOf(r, broadly)
	return ok && slices.ContainsFunc(paths, pattern.matches)
}

func (j *judge) isFolder(r Rule) bool {
	loc, err := j.Workspace.Locate(r.subject)
	return err == nil && isDir(loc.Path)
}

// isWide reports whether a folder is too large to grant or mount at a keystroke: the home folder or one above it.
func (j *judge) isWide(path string) bool {
	rel, err := filepath.Rel(path, j.home())
	return path == filepath.Dir(path) || (err == nil && filepath.IsLocal(rel))
}

// asWritten returns the absolute path without following links.
func (j *judge) asWritten(path string) string {
	return filepath.Clean(resolve(j.Workspace.Root(), path))
}

func (j *judge) home() string { return cmp.Or(j.Workspace.Home(), someValue) }

// workingDir judges run_shell's dir, and returns where it leads.
func (j *judge) workingDir(dir string) string {
	if dir == "" {
		return j.Workspace.Root()
	}
	loc, err := j.Workspace.Locate(dir)
	if err != nil {
		j.deny(err.Error())
		return someValue
	}
	if j.checkFile(dir, loc, access{reads: true, bounded: true}) {
		j.offerMount(loc.Path)
	}
	return loc.Path
}

// offerMount names the nearest folder that exists at or above path.
func (j *judge) offerMount(path string) {
	for !isDir(path) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	if !j.isWide(path) {
		j.folder = path
	}
}

// resolve returns path as seen from dir. It is not cleaned, because "link/.." is the parent of the link's target.
func resolve(dir, path string) string {
	if filepath.IsAbs(path) || strings.HasPrefix(path, "/") {
		return path
	}
	return dir + string(filepath.Separator) + path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

package permit

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/kerf/kerf/internal/base/wordlist"
	"github.com/kerf/kerf/internal/base/workspace"
)

var errDenied = errors.New("which a deny rule forbids")

type visit struct {
	path string
	use  access
	tree depth
}

// files judges the files that a step names. With bounded, nothing but this check keeps it in the workspace.
func (j *shellJudge) files(s *step, use reading, readOnly, bounded bool) {
	if j.sealed() && !slices.ContainsFunc(j.Deny, func(r Rule) bool { return kindOf(r.tool) == readsFiles || kindOf(r.tool) == writesFiles }) {
		return
	}
	how := access{reads: !use.listing, mayWrite: !readOnly && !s.assigns, bounded: bounded}
	for _, dir := range use.dirs {
		j.file(dir, access{bounded: bounded})
		for _, word := range use.paths {
			path := resolve(dir, word)
			how.run = runsFile(s, word)
			// Of a word that may be a pattern, only a file that exists counts; a changing program can also create one.
			if use.lenient && known(path) && !exists(path) {
				if how.mayWrite && strings.ContainsRune(word, '/') {
					j.file(path, access{mayWrite: true, run: how.run})
				}
				continue
			}
			if isDevice(word) {
				continue
			}
			j.file(path, how)
			j.tree(path, use.tree, bounded)
		}
		if use.tree != noFiles && s.name() != "diff" && !namesWhereToSearch(s, dir) {
			j.tree(dir, use.tree, bounded)
		}
		for _, word := range use.named {
			j.file(resolve(dir, word), access{reads: true})
		}
	}
}

// runsFile reports whether a word of a step names a script or tests to run. A rule against edits is no reason to refuse that.
func runsFile(s *step, word string) bool {
	args := s.words()[1:]
	if wordlist.Among(s.name(), "sh bash python python3 node ruby") && first(args) == word {
		return true
	}
	line := s.name() + " " + strings.Join(args, " ") + " "
	runners := []string{
		"pytest", "python -m pytest", "python3 -m pytest", "python -m unittest", "python3 -m unittest", "uv run pytest", "poetry run pytest",
		"go test", "go vet", "node --test", "npm test", "pnpm test", "yarn test", "jest", "npx jest", "vitest", "npx vitest", "rspec", "phpunit",
	}
	return slices.ContainsFunc(runners, func(runner string) bool { return strings.HasPrefix(line, runner+" ") })
}

// namesWhereToSearch reports whether a search ends with a file or folder. If not, it covers the current one.
func namesWhereToSearch(s *step, dir string) bool {
	args := s.expanded()
	for len(args) > 0 && strings.HasPrefix(args[len(args)-1], "--") && strings.Contains(args[len(args)-1], "=") {
		args = args[:len(args)-1]
	}
	if s.name() == "git" {
		_, _, args = splitGit(args)
	}
	n := len(args)
	if n < 2 || (isOption(args[n-2]) && args[n-2] != "--") {
		return false
	}
	// In `grep -A 3 src`, src is the pattern.
	isNumber := strings.Trim(args[n-2], "0123456789") == ""
	followsOption := n >= 3 && isOption(args[n-3]) && !strings.Contains(args[n-3], "=")
	mayBeValue := followsOption && strings.Trim(args[n-3][1:], "rRnilwEFPHhIovcsquNezS") != ""
	patternBefore := !isNumber && !mayBeValue
	return patternBefore && args[n-2] != "--" && exists(resolve(dir, args[n-1]))
}

// sealed reports whether the sandbox itself keeps commands from secret and protected files.
func (j *shellJudge) sealed() bool { return j.sandboxed && j.HidesSecrets }

func (j *shellJudge) file(path string, use access) {
	if j.checked[visit{path: path, use: use}] {
		return
	}
	j.checked[visit{path: path, use: use}] = true
	loc, err := j.Workspace.Locate(path)
	if err != nil || !known(path) {
		if use.bounded {
			j.ask("which files it uses is only known when it runs", Rule{})
		}
		if err != nil {
			return
		}
		use.bounded = false // the part that is known may still name a secret
	}
	if j.sealed() {
		loc.Secret = ""
		loc.Protected = ""
	} else if loc.Secret != "" && j.mayUseSecret(loc) {
		loc.Secret = ""
	}
	j.checkFile(path, loc, use)
}

// mayUseSecret reports whether a secret rule names a file, or a sandboxed command could only be making it.
func (j *shellJudge) mayUseSecret(loc workspace.Location) bool {
	isNew := known(loc.Path) && !exists(loc.Path) && !j.Workspace.Tracks(loc.Path)
	mayMakeIt := isNew && j.sandboxed && loc.Inside
	return mayMakeIt || slices.Contains(j.GrantedSecrets(), loc.Path)
}

// tree asks if a recursive search would read a secret file, or follow a link out of the workspace. It refuses one that would read a denied file.
func (j *shellJudge) tree(root string, reach depth, bounded bool) {
	const maxEntries = 50_000
	if reach == noFiles || j.sealed() {
		return
	}
	if j.Mode == Yolo && len(j.deniedReads()) == 0 {
		return
	}
	if j.checked[visit{path: root, tree: reach}] || !isDir(root) {
		return
	}
	j.checked[visit{path: root, tree: reach}] = true
	loc, err := j.Workspace.Locate(root)
	if err != nil || !loc.Readable {
		return
	}
	var seen atomic.Int64
	err = j.Workspace.Walk(j.ctx, loc.Path, func(dir *workspace.Dir) error {
		for i := range dir.Entries {
			entry := &dir.Entries[i]
			hidden := (entry.Ignored && entry.Type.IsDir()) || strings.HasPrefix(entry.Name, ".")
			skipped := reach == visible && hidden
			entry.Enter = entry.Type.IsDir() && !skipped
			if skipped {
				continue
			}
			if entry.Denied {
				return fmt.Errorf("it would also read %s, %w", filepath.ToSlash(j.Workspace.Rel(entry.Path)), errDenied)
			}
			if j.Mode == Yolo {
				continue
			}
			guarded := entry.Excluded || (entry.Secret && !j.Workspace.IsOpen(entry.Path))
			if guarded || (reach == throughLinks && j.leadsAstray(entry, bounded)) {
				return errors.New("it would also read " + filepath.ToSlash(j.Workspace.Rel(entry.Path)))
			}
		}
		if seen.Add(int64(len(dir.Entries))) > maxEntries && bounded && j.Mode != Yolo {
			return errors.New("it would read too many files to check for secrets")
		}
		return nil
	})
	if errors.Is(err, errDenied) {
		j.deny(err.Error() + "; the grep tool leaves that out")
	} else if err != nil {
		j.ask(err.Error()+" (the grep tool leaves out secrets and links)", Rule{})
	}
}

func (j *shellJudge) leadsAstray(entry *workspace.Entry, bounded bool) bool {
	if entry.Type&fs.ModeSymlink == 0 {
		return false
	}
	loc, err := j.Workspace.Locate(entry.Path)
	if err != nil || loc.Secret != "" {
		return true
	}
	return bounded && (!loc.Readable || isDir(loc.Path))
}

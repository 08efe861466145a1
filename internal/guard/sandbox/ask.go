package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/git"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/guard/egress"
	"github.com/kerf/kerf/internal/guard/sandbox/policy"
)

// maxFoldersAtOnce is how many folders one question is about.
const maxFoldersAtOnce = 3

// ask puts to the user the rules for want of which a command has failed, unless they have refused those before.
// It returns nil if the rules are now in force, and otherwise why not, as a clause.
func (s *Sandbox) ask(request policy.Request) error {
	key := strings.Join(request.Rules, " ")
	if _, refused := s.refusedRules.Load(key); refused {
		return policy.ErrRefused
	}
	request.Lasts = true
	err := s.config.Permit(context.Background(), request) // the end of the turn withdraws the question
	if errors.Is(err, policy.ErrRefused) {
		s.refusedRules.Store(key, true)
	}
	return err
}

func granted(rules []string) string {
	return "the user has now granted " + display.Printable(strings.Join(rules, " and ")) + ": run the command again"
}

// otherFolders asks for the folders outside the workspace in which a command could not write. It returns a note for the model, or "".
func (e evidence) otherFolders() string {
	refusals := []string{"permission denied", "operation not permitted"}
	if e.mounts() {
		refusals = []string{"read-only file system"}
	}
	var dirs []string
	for _, line := range e.linesWith(refusals...) {
		for _, word := range pathsIn(line) {
			if dir := e.folderFor(word, containsAny(strings.ToLower(line), "mkdir", "director")); dir != "" {
				dirs = append(dirs, dir)
			}
		}
		for _, path := range e.afterChangeOfFolder(line) {
			if dir := e.folderFor(path, false); dir != "" {
				dirs = append(dirs, dir)
			}
		}
	}
	dirs = workspace.Outermost(dirs)
	if len(dirs) == 0 || len(dirs) > maxFoldersAtOnce {
		return ""
	}
	request := policy.Request{
		Action: "Let commands change",
		Detail: strings.Join(dirs, "\n"),
		Reason: "a command could not write there, outside the workspace; undo will not cover what commands change there",
	}
	for _, dir := range dirs {
		request.Rules = append(request.Rules, "write("+dir+")")
	}
	err := e.ask(request)
	if errors.Is(err, egress.ErrNoOneToAsk) {
		return fmt.Sprintf("the sandbox may have blocked this: %s. For that folder alone, %v. %s", writesOnly, err, askForHost)
	}
	for _, dir := range dirs {
		if err == nil {
			err = os.MkdirAll(dir, 0o755) // a rule holds only for a folder that is there
		}
	}
	if err != nil {
		return fmt.Sprintf("the sandbox does not let commands write in %s, and %v", display.Printable(strings.Join(dirs, ", ")), err)
	}
	return granted(request.Rules)
}

// afterChangeOfFolder returns what the relative path that a line of errors is about would mean in each other folder that the command entered.
func (e evidence) afterChangeOfFolder(line string) (paths []string) {
	const quoted, beforeCause = `['"‘]([^'"’]+)['"’][^'"’]*$`, `(\S+): [A-Za-z -]+$`
	match := regexp.MustCompile(quoted + "|" + beforeCause).FindStringSubmatch(strings.TrimSpace(line))
	if match == nil || e.config.FoldersOf == nil || filepath.IsAbs(match[1]+match[2]) {
		return nil
	}
	for _, dir := range e.config.FoldersOf(e.command.Script, cmp.Or(e.command.Dir, e.config.Workspace)) {
		if dir != e.config.Workspace && exists(dir) {
			paths = append(paths, filepath.Join(dir, match[1]+match[2]))
		}
	}
	return paths
}

// folderFor returns the folder that commands would need, to write the path that a word names: the repository that holds it, or the
// nearest folder. isFolder says that the path is meant to be one. It returns "" where a grant would not help, or not be narrow.
func (e evidence) folderFor(word string, isFolder bool) string {
	if !filepath.IsAbs(word) && !strings.HasPrefix(word, "../") {
		return ""
	}
	if !filepath.IsAbs(word) {
		word = filepath.Join(e.config.Workspace, word)
	}
	path := policy.ResolveExisting(filepath.Clean(word))
	if e.policy.At(path) != policy.Read || !userMayWrite(path) {
		return ""
	}
	dir := path
	if info, err := os.Stat(path); err == nil {
		isFolder = info.IsDir()
	}
	if !isFolder {
		dir = filepath.Dir(path)
	}
	for !exists(filepath.Dir(dir)) {
		dir = filepath.Dir(dir)
	}
	if top := git.RepositoryAround(dir); top != "" && e.isNarrow(top) {
		return top
	}
	isGits := slices.Contains(strings.Split(dir, "/"), ".git") // of no use without its work tree
	if !isGits && e.isNarrow(dir) {
		return dir
	}
	return ""
}

// isNarrow reports whether a folder can be named by a rule, lies apart from all that commands work in and from the folder
// that a worktree copies, and holds neither the home nor credentials, which Landlock cannot withhold in a writable folder.
func (e evidence) isNarrow(dir string) bool {
	overlaps := func(other string) bool { return workspace.Within(dir, other) || workspace.Within(other, dir) }
	holds := func(other string) bool { return workspace.Within(dir, policy.ResolveExisting(other)) }
	liesIn := func(other string) bool { return workspace.Within(other, dir) }
	config := e.planner.Config()
	apart := append(e.planner.Roots(), "/proc", "/sys", "/dev")
	for _, c := range config.Copies {
		apart = append(apart, c.ShownAt)
	}
	if slices.ContainsFunc(apart, overlaps) || slices.ContainsFunc(e.policy.PathsWith(policy.Write), liesIn) {
		return false
	}
	return !holds(config.Home) && !slices.ContainsFunc(e.planner.Unreadable(), holds) && !strings.Contains(dir, "*")
}

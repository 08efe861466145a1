package briefing

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/config/prompt"
)

const (
	changesTopic  = "uncommitted"
	changesFollow = "Uncommitted changes: listed after your first reply\n"
	maxChanged    = 200 // bytes

	// The first request waits for git status only where that takes a few milliseconds.
	maxAwaitedIndex = 64 << 10 // bytes, or about 700 files
	awaitedPatience = 200 * time.Millisecond
	latePatience    = time.Second // a model has seldom changed a file by then
)

func (b *Briefing) gitState() string {
	top := workspace.RepositoryAround(b.site.Workspace.Root())
	if top == "" {
		return ""
	}
	own, _ := workspace.GitDirs(top)
	head, _ := textfile.Read(filepath.Join(own, "HEAD"), 4<<10)
	branch, onBranch := strings.CutPrefix(strings.TrimSpace(head), "ref: refs/heads/")
	if !onBranch || branch == ".invalid" { // as a repository with a reftable has
		branch = "unknown or detached"
	}
	state := line("Git branch", []string{branch}, maxChanged)
	if b.site.IsCopy() {
		return state // git would read every file anew, and attempts that it kept waiting would begin unlike the others
	}
	if index, err := os.Stat(filepath.Join(own, "index")); err != nil || index.Size() <= maxAwaitedIndex {
		return state + b.changesLine(awaitedPatience)
	}
	changes := sync.OnceValue(func() string { return b.changesLine(latePatience) })
	go changes()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.changes = changes
	return state + changesFollow
}

// lateChanges returns what the description of a large repository left out, once the model has replied to it.
func (b *Briefing) lateChanges(req kerf.Request) []kerf.Input {
	if !owesChanges(req.Messages) {
		return nil
	}
	b.mu.Lock()
	earlier := b.changes
	b.changes = nil
	b.mu.Unlock()
	var changes, when string
	if earlier != nil && req.Messages[len(req.Messages)-1].Result != nil {
		changes, when = earlier(), "before your last calls"
	} else { // in a later turn, or after resuming
		changes, when = b.changesLine(latePatience), "now"
	}
	text := "Uncommitted changes: not known."
	if changes != "" {
		text = changes + "(As found " + when + ".)"
	}
	return []kerf.Input{{Kind: kerf.Background, Topic: changesTopic, Text: b.redacted(prompt.Fact{Topic: changesTopic, Text: text})[0].String()}}
}

func owesChanges(messages []kerf.Message) bool {
	replied := false
	for _, message := range slices.Backward(messages) {
		switch input := message.Input; {
		case input == nil:
			replied = true
		case input.Topic == changesTopic:
			return false
		case describesProject(input):
			return replied && strings.Contains(input.Text, "\n"+changesFollow)
		}
	}
	return false
}

// changesLine returns "" if git cannot say safely, and in time.
func (b *Briefing) changesLine(patience time.Duration) string {
	top := workspace.RepositoryAround(b.site.Workspace.Root())
	if top == "" {
		return ""
	}
	own, common := workspace.GitDirs(top)
	for _, path := range []string{filepath.Join(common, "config"), filepath.Join(own, "config.worktree")} {
		config, err := textfile.Read(path, 1<<20)
		if err != nil && !os.IsNotExist(err) || regexp.MustCompile(`(?i)\[\s*(filter|include)`).MatchString(config) {
			return "" // git status would run the repository's own programs, outside the sandbox
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	changed, err := b.changedFiles(ctx, top)
	if err == nil && len(changed) == 0 {
		changed = []string{"none"}
	}
	return line("Uncommitted changes", changed, maxChanged)
}

// changedFiles asks git, with each other way in which a repository could start a program turned off.
func (b *Briefing) changedFiles(ctx context.Context, top string) (changed []string, _ error) {
	ws, git := b.site.Workspace, b.site.Sandbox.LookPath("git")
	if at, err := ws.Locate(git); err != nil || at.Inside {
		return nil, exec.ErrNotFound
	}
	cmd := exec.CommandContext(ctx, git, "--no-optional-locks", "-c", "core.fsmonitor=", "status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all", ".")
	cmd.Dir, cmd.Env, cmd.WaitDelay = ws.Root(), append(b.settings.Now().CommandEnv(), "GIT_ALLOW_PROTOCOL=none"), awaitedPatience/4
	printed, err := cmd.Output()
	if err != nil {
		return nil, err
	}
	for entry := range strings.SplitSeq(string(printed), "\x00") {
		if len(entry) < len("XY a") {
			continue
		}
		path := filepath.Join(top, entry[3:])
		if len(changed) < maxChanged { // later ones are only counted
			if at, err := ws.Locate(path); err != nil || at.Secret != "" {
				continue
			}
		}
		changed = append(changed, strings.TrimSpace(entry[:2])+" "+ws.Rel(path))
	}
	return changed, nil
}

package worktree

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/fsx"
	"github.com/kerf/kerf/internal/base/git"
	"github.com/kerf/kerf/internal/base/textfile"
)

// Kept is the branches that one repository was given.
type Kept struct {
	Repository string
	Branches   []string
}

// KeepCommits gives the project, and each mount that is a repository, the commits that only its copy has, with their
// Git LFS objects. A branch that was made in the copy keeps its name if that is free, and the others' start with name. git runs in the original, with env,
// and so never with settings that the copy may have. After an error, the Tree is the only place that has some commit.
func (t *Tree) KeepCommits(ctx context.Context, env []string, name string) ([]Kept, error) {
	var kept []Kept
	for _, r := range t.replicas() {
		if _, copied := r.copiedGit(".git"); !copied {
			continue
		}
		k := keeper{r, git.Command{Dir: r.original(), Env: env, ReadsOthers: true}, t.project.layout.CopiesMounts}
		branches, err := k.keep(ctx, name)
		if err != nil {
			return kept, fmt.Errorf("cannot keep the commits in %s: %w", r.copy(), err)
		}
		if len(branches) > 0 {
			kept = append(kept, Kept{r.original(), branches})
		}
	}
	return kept, nil
}

// A keeper fetches a replica's commits.
type keeper struct {
	*replica
	git git.Command
	// keepsNoNames is for a copy that Kerf made by itself, as for an attempt. Of several, the first to end would take the name.
	keepsNoNames bool
}

func (k keeper) keep(ctx context.Context, name string) ([]string, error) {
	if !k.hasNewObjects(".git") {
		return nil, nil
	}
	refs, err := k.git.Run(ctx, "ls-remote", k.copy(), "HEAD", "refs/heads/*", "refs/tags/*", "refs/stash")
	if err != nil {
		return nil, err
	}
	commits, err := k.newCommits(ctx, refs)
	if err != nil || len(commits) == 0 {
		return nil, err
	}
	if err := k.keepLFSObjects(); err != nil {
		return nil, err
	}
	taken, err := k.refsInUse(ctx)
	if err != nil {
		return nil, err
	}
	if folder, _, ok := strings.Cut(name, "/"); ok && slices.Contains(taken, headsPrefix+folder) { // git has no branch below another
		name = strings.Replace(name, "/", "-", 1)
	}
	var branches []string
	fetch := []string{"-c", "protocol.version=2", "fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", k.copy()}
	for _, commit := range commits {
		names := slices.DeleteFunc(findIDs(`^`+commit+`\t`+headsPrefix+`(.+)$`, refs), func(own string) bool { return !isFree(own, taken) })
		if len(names) == 0 || k.keepsNoNames {
			names = []string{name + "-" + commit[:7]} // so that a later commit replaces none
		}
		for _, branch := range names {
			branches = append(branches, branch)
			fetch = append(fetch, commit+":"+headsPrefix+branch)
		}
	}
	if _, err := k.git.Run(ctx, fetch...); err != nil {
		return nil, err
	}
	return branches, nil
}

const headsPrefix = "refs/heads/"

// refsInUse returns the full names of the original's refs, with the branch that is checked out even if it has no commit yet.
func (k keeper) refsInUse(ctx context.Context) ([]string, error) {
	listed, err := k.git.Run(ctx, "for-each-ref", "--format=%(refname)")
	if err != nil {
		return nil, err
	}
	current, err := k.git.Run(ctx, "branch", "--show-current")
	return append(strings.Fields(listed), headsPrefix+strings.TrimSpace(current)), err
}

// isFree reports whether a new branch would neither clash with a ref, nor change what any name means to git.
func isFree(branch string, taken []string) bool {
	branch = strings.ToLower(branch)                                           // as some file systems compare names
	if regexp.MustCompile(`^(-|kerf(/|$)|(\w+_)?head$)`).MatchString(branch) { // an option, our own names, and those of git's own
		return false
	}
	full := headsPrefix + branch
	return !slices.ContainsFunc(taken, func(ref string) bool {
		ref = strings.ToLower(ref)
		return strings.HasSuffix("/"+ref, "/"+branch) || strings.HasPrefix(ref, full+"/") || strings.HasPrefix(full, ref+"/")
	})
}

const commitID = `([0-9a-f]{40,64})`

// newCommits returns the commits that the original lacks and that the copy's refs name, with HEAD's first.
// It adds those that HEAD was switched away from, as on a detached head, unless another leads to them.
func (k keeper) newCommits(ctx context.Context, refs string) ([]string, error) {
	// The line after an annotated tag's gives its commit.
	refs = regexp.MustCompile(`(?m)^.*\n(.*\^\{\})$`).ReplaceAllString(refs, "$1")
	// A line of a reflog starts with the old id and the new. All stashes but the newest are named only there.
	named := slices.Concat(findIDs(`^`+commitID, refs), findIDs(`^\w+ `+commitID, k.reflog("refs/stash")))
	left := findIDs(`^`+commitID+` .*\tcheckout: moving from `, k.reflog("HEAD"))

	withCopy := k.git
	withCopy.Env = append(slices.Clip(k.git.Env), "GIT_ALTERNATE_OBJECT_DIRECTORIES="+quoteAlternate(k.inCopy(".git/objects")))
	all := slices.Concat(named, left)
	inOriginal, err := existing(ctx, k.git, all)
	if err != nil {
		return nil, err
	}
	inEither, err := existing(ctx, withCopy, all)
	if err != nil {
		return nil, err
	}
	var commits []string
	for _, id := range all {
		if inEither[id] && !inOriginal[id] && !slices.Contains(commits, id) {
			commits = append(commits, id)
		}
	}
	if !slices.ContainsFunc(commits, func(id string) bool { return !slices.Contains(named, id) }) {
		return commits, nil
	}
	tips, err := withCopy.Run(ctx, append([]string{"merge-base", "--independent"}, commits...)...)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(commits, func(id string) bool { return !slices.Contains(named, id) && !strings.Contains(tips, id) }), nil
}

func (k keeper) reflog(ref string) string {
	text, _ := textfile.Read(k.inCopy(".git/logs/"+ref), 64<<20) // there may be none
	return text
}

// findIDs returns the first group of a pattern in each line that has it.
func findIDs(pattern, lines string) []string {
	var ids []string
	for _, match := range regexp.MustCompile(`(?m)`+pattern).FindAllStringSubmatch(lines, -1) {
		ids = append(ids, match[1])
	}
	return ids
}

// quoteAlternate keeps a colon in a path from ending it.
func quoteAlternate(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(path) + `"`
}

// existing returns which of some ids are commits that git can read.
func existing(ctx context.Context, command git.Command, ids []string) (map[string]bool, error) {
	command.Stdin = strings.Join(ids, "\n")
	listed, err := command.Run(ctx, "cat-file", "--batch-check")
	found := map[string]bool{}
	for _, id := range findIDs(`^`+commitID+` commit `, listed) {
		found[id] = true
	}
	return found, err
}

// keepLFSObjects copies to the original the Git LFS objects that only the copy has.
func (k keeper) keepLFSObjects() error {
	_, common := git.Dirs(k.original())
	from := k.inCopy(filepath.Join(".git", lfsObjects))
	if common == "" || blocker(k.copy(), filepath.Join(".git", lfsObjects)) != "" {
		return nil
	}
	return walkObjects(from, func(path string) error {
		// An object is named by the hash of its content. Anything else is not to be trusted with a place there.
		id := filepath.Base(path)
		if len(id) != 2*sha256.Size {
			return nil
		}
		target := filepath.Join(common, lfsObjects, id[:2], id[2:4], id)
		if _, err := os.Lstat(target); err == nil {
			return nil
		}
		source, err := os.Open(path)
		if err != nil {
			return err
		}
		defer source.Close()
		hash := sha256.New()
		if _, err := io.Copy(hash, source); err != nil || hex.EncodeToString(hash.Sum(nil)) != id {
			return err
		}
		if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
			return err
		}
		return fsx.WriteFileFunc(target, 0o666, func(file *os.File) error { return fsx.Copy(file, source) })
	})
}

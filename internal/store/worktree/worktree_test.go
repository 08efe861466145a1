//go:build unix

package worktree_test

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/store/worktree"
)

// A pair is a project and its copy.
type pair struct {
	*worktree.Tree
	t         *testing.T
	home, dir string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newPair runs setup in an empty folder, and copies its subfolder project.
func newPair(t *testing.T, setup string) *pair {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	p := &pair{t: t, home: t.TempDir(), dir: filepath.Join(top, "tree")}
	p.sh(top, setup)
	p.Tree, err = worktree.Create(t.Context(), p.dir, p.workspace(filepath.Join(top, "project")), nil, func(warning string) { t.Error(warning) })
	must(t, err)
	must(t, p.Ready())
	return p
}

func (p *pair) workspace(dir string) *workspace.Workspace {
	ws, err := workspace.New(dir, workspace.Options{Home: p.home})
	must(p.t, err)
	return ws
}

func (p *pair) env() []string {
	return []string{"HOME=" + p.home, "PATH=" + os.Getenv("PATH"), "GIT_ALLOW_PROTOCOL=file", "EMAIL=dev@example.com", "GIT_AUTHOR_NAME=dev", "GIT_COMMITTER_NAME=dev"}
}

func (p *pair) sh(dir, script string) string {
	p.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, p.env()
	out, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (p *pair) work() worktree.Work {
	work, err := p.Work(p.t.Context(), p.workspace(p.Workspace()))
	must(p.t, err)
	return work
}

func TestMerging(t *testing.T) {
	const conflict = ""
	for name, c := range map[string]struct{ ours, theirs, after string }{
		"lines apart":             {"sed -i 2d f", "sed -i 's/5/five/' f", `test "$(echo $(cat f))" = "1 3 4 five 6"`},
		"the same edit":           {"sed -i 's/2/two/; s/6/six/' f", "sed -i s/2/two/ f", `test "$(echo $(cat f))" = "1 two 3 4 5 six"`},
		"lines that touch":        {"sed -i s/2/two/ f", "sed -i s/3/three/ f", conflict},
		"both append":             {"echo a >> f", "echo b >> f", conflict},
		"mode and content":        {"chmod +x f", "echo 7 >> f", "test -x f; grep 7 f"},
		"deleted and edited":      {"rm f", "echo 7 >> f", conflict},
		"edited and deleted":      {"echo 7 >> f", "rm f", conflict},
		"both delete":             {"rm f", "rm f", "test ! -e f"},
		"binary":                  {"printf 'a\\0b\\nc\\nD' > bin", "printf 'A\\0b\\nc\\nd' > bin", conflict},
		"a large file":            {"echo end >> large", "true", "tail -c 4 large | grep end"},
		"a link":                  {"ln -sf dir link", "true", `test "$(readlink link)" = dir`},
		"a folder that goes":      {"rm -r dir", "true", "test ! -e dir"},
		"a folder with news":      {"rm -r dir", "touch dir/new", `test "$(ls dir)" = new`},
		"a file for that folder":  {"rm -r dir; touch dir", "touch dir/new", conflict},
		"a folder for a file":     {"rm f; mkdir f; touch f/g", "true", "test -f f/g"},
		"below their new link":    {"mkdir new; touch new/a", "ln -s .. new", conflict},
		"a link for a folder":     {"mv dir moved; ln -s moved dir", "true", "test -L dir; test -f moved/a"},
		"a name that is no UTF-8": {"echo new > $(printf 'x\\377')", "true", "grep new x?"},
		"what a build makes":      {"touch a.o; echo 2 > old.o; mkdir out; touch out/a", "true", "test ! -e a.o; test ! -e out; grep 1 old.o"},
		"a rule that is new":      {"echo f >> .gitignore; echo 7 >> f", "true", "grep 7 f"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPair(t, `mkdir -p project/dir; cd project; git init -q; seq 6 > f; printf 'a\0b\nc\nd' > bin; truncate -s 5M large; ln -s f link
				touch dir/a $(printf 'x\377'); echo 1 > old.o; printf '*.o\nout\n' > .gitignore`)
			if work := p.work(); !work.Empty() {
				t.Fatalf("a new copy has the work %q", work.Paths())
			}
			p.sh(p.Copy(), c.ours)
			p.sh(p.Original(), c.theirs)
			for range 2 { // as after a kill
				merge, err := p.Merge(p.work())
				if _, conflicts := errors.AsType[*worktree.Conflict](err); conflicts != (c.after == conflict) {
					t.Fatalf("got %v", err)
				} else if !conflicts {
					must(t, errors.Join(err, merge.Apply()))
					p.sh(p.Original(), c.after)
				}
			}
		})
	}
}

func TestGitInTheCopyLeavesTheProjectsAlone(t *testing.T) {
	const repository = "git init -q main; cd main; echo a > a; git add .; git commit -qm first; cd ..; "
	for name, setup := range map[string]string{
		"plain":             repository + "mv main project",
		"a linked worktree": repository + "git -C main worktree add -q ../project",
		"a submodule":       repository + "git init -q; git submodule -q add ./main project",
		"with a submodule":  repository + "git clone -q main project; cd project; git submodule -q add ../main lib/sub; git commit -q --amend --no-edit",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPair(t, setup)
			const state = "git status --short; git log --format=%s"
			if out := p.sh(p.Copy(), "echo b > a; git commit -qam second; git switch -qc side; git commit -q --allow-empty -m third; git switch -q -; "+state); out != "second\nfirst\n" {
				t.Errorf("the copy has %q", out)
			}
			branches, err := p.KeepCommits(t.Context(), p.env(), "kept")
			again, _ := p.KeepCommits(t.Context(), p.env(), "kept")
			must(t, errors.Join(err, p.Remove()))
			if out := p.sh(p.Original(), state+"; git log --format=%s --topo-order "+strings.Join(branches, " ")); out != "first\nthird\nsecond\nfirst\n" || len(again) > 0 {
				t.Errorf("the project has %q, on %q and then %q", out, branches, again)
			}
		})
	}
}

func TestANestedRepositorysCommitsCountAsWork(t *testing.T) {
	p := newPair(t, "git init -q project/old; cd project/old; git commit -q --allow-empty -m first")
	p.sh(p.Copy(), "git init -q new; for dir in new old; do git -C $dir commit -q --allow-empty -m second; done")
	if work := p.work(); strings.Join(work.Repositories, " ") != "new/.git old/.git" || work.Empty() {
		t.Errorf("got %+v", work)
	}
}

func TestFillingPointsAnInstallAtTheCopy(t *testing.T) {
	p := newPair(t, `git init -q project; cd project; echo env > .gitignore; mkdir env; touch $(seq -f env/%g 200)
		printf "$PWD/src\n$PWD-other\n/x$PWD\n-I$PWD" > env/editable.pth`)
	p.sh(p.Copy(), "echo mine > env/1")
	must(t, p.Fill())
	want := p.Copy() + "/src\n" + p.Original() + "-other\n/x" + p.Original() + "\n-I" + p.Copy() + "mine\n201\n"
	reopened, err := worktree.Open(p.dir)
	if got := p.sh(p.Copy(), "cat env/editable.pth env/1; ls env | grep -c ."); got != want || err != nil || reopened.Loans()[0].Work != "" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestACopyThatWasCutShortIsNone(t *testing.T) {
	p := newPair(t, "mkdir project; touch project/a")
	must(t, os.Remove(filepath.Join(p.dir, "manifest.json")))
	if _, err := worktree.Open(p.dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestTagsAndOlderStashesAreKeptEvenBesideABranchOfTheSameName(t *testing.T) {
	p := newPair(t, "git init -q project; cd project; echo a > a; git add .; git commit -qm first; git branch kept; git tag -am old old; echo b > a; git stash -q")
	p.sh(p.Copy(), `for n in one two; do echo $n > a; git stash push -qm $n; done
		for tag in light '-am note heavy'; do git switch -q --detach old; git commit -q --allow-empty -m "${tag##* }"; git tag $tag; done; git switch -q kept`)
	branches, err := p.KeepCommits(t.Context(), p.env(), "kept/id")
	must(t, errors.Join(err, p.Remove()))
	if got := p.sh(p.Original(), "git fsck --no-dangling; git show -s --format=%s "+strings.Join(branches, " ")+" | sed 's/.* //' | sort"); got != "heavy\nlight\none\ntwo\n" {
		t.Errorf("the branches %q hold %q", branches, got)
	}
}

func TestAProjectThatHasMovedIsNotMadeAgain(t *testing.T) {
	p := newPair(t, "mkdir project")
	p.sh(p.Copy(), "touch new")
	must(t, os.Rename(p.Original(), p.Original()+"-moved"))
	if _, err := p.Merge(p.work()); err == nil || !strings.Contains(err.Error(), "move it back") {
		t.Errorf("got %v", err)
	}
}

func TestACopyKeepsContentModesAndTimes(t *testing.T) {
	p := newPair(t, `mkdir project; cd project; : >empty; echo a >short; seq 100000 >long; echo b >z; head -c 5000000 /dev/urandom >large; ln -s short link
		chmod 666 short; chmod 777 long; chmod 400 z; touch -t 200102030405 empty short long z large`)
	const describe = `ls -l empty short long z large link | cut -d' ' -f1; cksum empty short long z large link; find . -type f -mtime +999 | sort`
	if got, want := p.sh(p.Copy(), describe), p.sh(p.Original(), describe); got != want || !strings.Contains(got, "./long") {
		t.Errorf("the copy has\n%s\nand the project\n%s", got, want)
	}
}

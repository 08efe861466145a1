package snapshot

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"
)

const (
	commit1 = "git init -q; echo a>f; git add f; git commit -qm one; "
	nested  = "mkdir in; (cd in; " + commit1 + "); "
)

func TestUndo(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, before, turn, since, check, report string }{
		{"shell", "echo a>f; echo u>u", "echo b>f; rm u; echo n>n", "", "grep a f; grep u u; grep b $ATTIC/*/f; grep n $ATTIC/*/n", "restored f u; removed n"},
		{"changed since", "echo a>f", "echo b>f; mkdir d; touch d/x", "echo c>f; touch d/y", "grep c f; ls d/y", "removed d/x; skipped d f"},
		{"same size and time", "echo a>f; touch -t 202001010000 f; sleep 0.2", "echo b>f; touch -t 202001010000 f", "", "grep a f", "restored f"},
		{"hard link", "echo d>.gitignore; mkdir d; echo a>f; ln f d/f; ln f g", "echo b>f", "", "grep a d/f; grep b $ATTIC/*/f", "restored f g"},
		{"new hard link", "echo a>f", "ln f g", "", "echo b>>f; test $(cat $ATTIC/*/g) = a", "removed g"},
		{"killed while writing in place", "echo aa>f; ln f g", "echo bb>f", "echo ab>f; touch " + stagingName("f") + " " + stagingName("g"), "grep aa g; test $(ls -A | wc -l) = 2", "restored f g"},
		{"killed while staging", "echo a>f; echo a>g", "echo b>f; echo b>g", "echo c>g; touch " + stagingName("f") + " " + stagingName("g"), "test $(ls -A | wc -l) = 2", "restored f; skipped g"},
		{"folder became a link", "mkdir d e; touch d/f", "rm d/f", "rmdir d; ln -s e d", "test ! -e e/f", "skipped d/f"},
		{"read-only folder", "mkdir d; touch d/f; chmod 555 d", "chmod 755 d; mv d/f d/g; chmod 555 d", "", "ls d/f; ls -ld d | grep dr-x", "restored d/f; removed d/g"},
		{"killed in a swap", "echo a>f", "rm f; mkdir f; touch f/x", "rm -r f", "grep a f", "restored f; removed f/x"},

		{"grew past the limit", "echo a>f", "seq 99999>f", "", "grep -x a f; grep 99999 $ATTIC/*/f", "restored f"},
		{"grew past the limit, and changed since", "echo a>f", "seq 99999>f", "echo b>>f", "grep b f", "skipped f"},
		{"was past the limit", "seq 99999>f", "echo a>f", "", "grep a f", "uncovered f"},
		{"made past the limit", "", "seq 99999>f", "", "grep 99999 $ATTIC/*/f", "removed f"},
		{"moved past the limit", "seq 99999>f", "mv f g", "", "ls g", "spared g; uncovered f"},

		{"ignored file emptied", "echo '*.db'>.gitignore; echo rows>my.db", ": >my.db", "", "grep rows my.db", "restored my.db"},
		{"ignored file moved and changed", "echo '*.db'>.gitignore; echo rows>my.db", "mv my.db data; echo x>>data", "", "grep rows my.db; grep x $ATTIC/*/data", "restored my.db; removed data"},
		{"ignored files past their limit", "echo '*.db'>.gitignore; seq 2000>a.db; seq 2001>b.db; seq 2002>c.db", "rm a.db; echo>>b.db", "", "ls a.db", "restored a.db; uncovered b.db"},
		{"ignored file pushed past the limit", "echo '*.db'>.gitignore; seq 2000>a.db", "seq 1000>b.db", "", "ls a.db", "removed b.db"},
		{"no longer ignored", "echo d>.gitignore; mkdir d; touch d/x", "rm .gitignore", "", "ls d/x", "restored .gitignore"},
		{"newly ignored", "mkdir d; echo a>d/f; echo a>f; echo a>g", "echo '[dfgn]'>.gitignore; echo b>g; echo b>d/f; touch n", "", "grep a g; grep a d/f", "restored d/f g; removed .gitignore n"},
		{"made under a new rule", "", "echo out>.gitignore; mkdir -p out/d; echo a>out/d/f", "", "test ! -e out; grep a $ATTIC/*/out/d/f", "removed .gitignore out"},
		{"made under a rule, and changed since", "echo out>.gitignore", "mkdir out; echo a>out/f", "echo bb>out/f", "grep b out/f", "skipped out"},
		{"ignored folder renamed", "echo a>.gitignore; mkdir a; echo a>a/f; echo s>s; touch -t 202001010000 a/f s", "mv a b; mv s t; touch n", "", "grep a b/f", "restored s; removed n t; spared b/f; uncovered a"},
		{"ignored folder became a file", "echo a>.gitignore; mkdir a; touch a/f", "rm -r a; echo b>a", "", "grep b a", "uncovered a"},
		{"ignored folder renamed under the rules", "echo '[ab]'>.gitignore; mkdir a; echo a>a/f", "mv a b", "", "grep a b/f", "spared b; uncovered a"},

		{"a commit stays", commit1, "echo b>f; git commit -qam two", "", "git log | grep two", "restored f; git moved"},
		{"packing stays", commit1, "git gc -q", "", "git fsck; ls .git/objects/pack/*.pack", ""},
		{".git removed", commit1, "rm -rf .git", "", "git fsck; git log | grep one; git diff --exit-code", "restored .git"},
		{".git emptied of objects", commit1, "rm -rf .git/objects/*", "", "git fsck; git show HEAD:f", "restored .git"},
		{".git without HEAD", commit1, ": >.git/HEAD", "", "git show HEAD:f", "restored .git"},
		{".git without refs", commit1, "rm -r .git/refs", "", "git show HEAD:f", "restored .git"},
		{".git made anew", commit1 + "touch -t 202001010000 .git/description", "rm -rf .git; git init -q; git add f; git commit -qm two; git gc -q", "git status",
			"git fsck; git log | grep one", "restored .git"},
		{".git removed, and made anew since", commit1, "rm -rf .git", "git init -q; git add f; git commit -qm mine", "git fsck --unreachable >out; test ! -s out; git log | grep mine", "skipped .git"},
		{".git with a lock", commit1 + "touch .git/index.lock", "rm -rf .git", "", "git add f", "restored .git"},
		{"repository moved", nested, "mv in out", "touch out/f; git -C out status", "test ! -e out; git -C in fsck; git -C in diff --exit-code; git --git-dir $ATTIC/*/out/.git fsck",
			"restored in/.git in/f; removed out/.git out/f"},
		{"repository made, and used since", "", nested, "git -C in commit -q --allow-empty -m mine", "git -C in diff --exit-code; git -C in fsck", "skipped in/.git in/f"},
		{"link to a repository removed", commit1 + "git worktree add -q wt", "rm -r wt", "", "git -C wt diff --exit-code", "restored wt/.git wt/f"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := setup(t)
			f.maxFile, f.maxIgnored = 20_000, 10_000
			f.sh(c.before)
			d := f.change(c.turn)
			f.sh(c.since)
			for range 2 {
				f.want("report", f.undo(d), c.report)
				f.sh(c.check)
			}
		})
	}
}

func TestRedoTakesFromTheAtticWhatNoSnapshotHolds(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.maxFile = 100
	f.sh("echo out>.gitignore; echo a>f")
	d := f.change("seq 99>f; mkdir -p out/d; echo a>out/d/f; ln -s d out/link")
	want := f.state()
	for range 2 {
		f.want("undo", f.undo(d), "restored f; removed out")
		f.want("redo", f.redo(d), "restored f out")
		if got := f.state(); !maps.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
	f.undo(d)
	f.sh("for f in $ATTIC/*/f $ATTIC/*/out/d/f; do echo other >>$f; done")
	f.want("redo", f.redo(d), "uncovered f out")
}

func TestOneAtticKeepsEveryVersionOfAPath(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.sh("mkdir $ATTIC/elsewhere")
	changes := []Delta{f.change("mkdir f; echo one>f/g"), f.change("rm -r f; echo two>f"), f.change("rm f; ln -s $ATTIC/elsewhere f")}
	attic := f.Attic(f.attic)
	for i := range changes {
		must(f.Restore(t.Context(), Move{Delta: changes[len(changes)-1-i], Attic: attic}))
	}
	f.sh("grep -r one $ATTIC/2*; grep -r two $ATTIC/2*; test -L $ATTIC/2*/f; rmdir $ATTIC/elsewhere")
}

func TestTheAtticFallsBackOnTheWorkspace(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.sh(commit1)
	d := f.change("echo b>f; echo n>n")
	f.sh("rmdir $ATTIC; touch $ATTIC; mkdir $STORE/elsewhere; ln -s $STORE/elsewhere " + localAttic)
	if _, err := f.Restore(t.Context(), f.move(d, false)); !strings.Contains(fmt.Sprint(err), "nowhere to keep") {
		t.Errorf("with no attic: %v", err)
	}
	f.sh("grep b f; grep n n; rmdir $STORE/elsewhere; rm " + localAttic)

	m := f.move(d, false)
	f.want("undo", brief(must(f.Restore(t.Context(), m))), "restored f; removed n")
	f.sh("cd " + m.Attic.Folders()[0] + "; grep b f; grep n n; grep '*' ../.agentignore; test -z \"$(git status --short)\"")
	f.want("later changes", must(f.Changes(d.Before, f.take())), "[]")
}

func TestWhatIsWrittenDuringARestoreStays(t *testing.T) {
	t.Parallel()
	for pass := 1; pass < passes; pass++ {
		f := setup(t)
		f.sh("for i in $(seq 1000 1255); do echo a>$i; done")
		m := f.move(f.change("for i in *; do echo b>$i; done; rm 1001"), false)
		calls := 0
		m.Progress = func(int, int) {
			if calls++; calls == pass {
				f.sh("echo mine>1000; echo mine>1001")
			}
		}
		report := must(f.Restore(t.Context(), m))
		f.want("skipped", report.Skipped, "[1000 1001]")
		f.sh("grep mine 1000; grep mine 1001; grep a 1255; test $(ls -A | wc -l) = 256")
	}
}

func TestADamagedCopyReplacesNothing(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.sh("echo aaaa>f; echo aaaa>g")
	before := f.take()
	f.sh("for p in $STORE/packs/*; do echo xxxx>$p; done; echo b>f; rm g; mkdir g")
	if _, err := f.Restore(t.Context(), f.move(f.since(before), false)); !strings.Contains(fmt.Sprint(err), "damaged") {
		t.Error(err)
	}
	f.sh("grep b f; test -d g; test $(ls -A | wc -l) = 2")
}

func TestLargeObjectsAreLinked(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.maxFile = 20_000
	f.sh("git init -q; head -c 1200000 /dev/urandom >f; git add f; git commit -qm one; git gc -q; rm f")
	d := f.change("test $(find $STORE/packs -size +1000k -links 2 | wc -l) = 1; rm -rf .git")
	f.want("undo", f.undo(d), "restored .git")
	f.sh("git fsck; git checkout f; rm f")
	d = f.change("rm -rf .git; for p in $STORE/packs/object-*; do chmod u+w $p; echo short>$p; done")
	if _, err := f.Restore(t.Context(), f.move(d, false)); !strings.Contains(fmt.Sprint(err), "damaged") {
		t.Error(err)
	}
}

func TestLooseObjectsAreListedAgainOnlyWhenTheyChange(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.sh(commit1 + "sleep 0.2")
	f.take()
	f.sh("for d in .git/objects/??; do touch $d/" + strings.Repeat("0", 38) + "; done; sleep 0.2")
	f.take()
	want := f.state()
	f.undo(f.change("rm -rf .git"))
	if got := f.state(); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestARepositoryPastTheLimitsIsNamed(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.maxPaths = 5
	f.sh(commit1)
	f.want("undo", f.undo(f.change("echo b>f")), "restored f")
	f.want("undo", f.undo(f.change("rm -rf .git")), "uncovered .git")
}

func TestAChangePastTheLimitsCanBeUndone(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.maxPaths = 2
	f.want("undo", f.undo(f.change("touch a b c")), "removed a b c")
}

func TestWithNoRoomTheEndOfAChangeHoldsHashes(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.sh("echo a>f")
	first := f.take()
	f.sh("echo b>f")
	before := f.take()
	hashed := func(script string) Delta {
		f.sh(script)
		w := &walker{store: f.Store, before: must(f.load(before)), latest: f.latest}
		after := must(w.walk(t.Context()))
		if err := hashOnly(t.Context(), packer{f.Store, &tree{}, nil}, reuse(after, &tree{}, nil)); err != nil {
			t.Fatal(err)
		}
		return Delta{before, must(f.save(after, &tree{}))}
	}
	d := hashed("echo c>f; echo n>n")
	if diff := must(f.Diff(d.Before, d.After)); !strings.Contains(diff, "no room") {
		t.Error(diff)
	}
	f.want("undo", f.undo(d), "restored f; removed n")
	f.want("redo", f.redo(d), "restored f n")
	f.sh("grep c f; grep n n")

	hashed("rm n; echo a>f; rm -r $ATTIC/*") // the same state as first, whose content must stay in reach
	f.sh("echo b>f")
	f.Store = Open(f.dir, f.ws)
	f.want("undo", f.undo(Delta{first, before}), "restored f")
}

func TestHolds(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.maxFile = 20_000
	f.sh(nested + commit1 + "printf 'out\\n*.db\\n'>.gitignore; mkdir -p src/deep lib/out out big; touch src/deep/f out/f my.db; seq 99999>big/f; ln -s out link")
	id := f.take()
	for path, want := range map[string]bool{
		"f": true, "src": true, "my.db": true, "new/file": true, "in/f": true, "link": true,
		"out": false, "out/f": false, "out/new": false, "link/f": false, "lib": false, "big": false, "big/f": false,
		"in": false, ".git": false, ".git/HEAD": false, ".": false, "../other": false,
	} {
		if got := f.Holds(id, f.Absolute(path)); got != want {
			t.Errorf("%s: got %t", path, got)
		}
	}
}

func TestUnseenNamesIgnoredFoldersThatChanged(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.sh("echo '?'>.gitignore; for d in a b c d e; do mkdir -p $d/deep; touch $d/deep/file; done")
	if err := f.ws.Mount(f.attic); err != nil {
		t.Fatal(err)
	}
	written := f.Absolute("d/deep/file")
	before, began := must(f.Extend(t.Context(), f.take(), written)), time.Now()
	f.sh("sleep 0.05; echo x>a/deep/file; rm b/deep/file; rm d/deep/file; echo x>d/deep/file; touch $ATTIC/f")
	f.want("unseen", must(f.Unseen(t.Context(), f.since(before, written).After, began)), fmt.Sprint([]string{f.attic, "a", "b"}))
}

func TestApart(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, mine, theirs, mineAgain string
		earlier                       bool
		shared, report, check         string
	}{
		{"other files", "echo m>f", "echo t>g; rm h; mkdir d; touch d/t", "touch d/m", false, "[]", "restored f; removed d/m", "grep t g; ls d/t; test ! -e h"},
		{"they wrote last", "echo m>f", "echo t>>f", "", false, "[]", "skipped f", "grep t f"},
		{"they wrote first", "", "echo t>f", "echo m>>f", false, "[]", "restored f", "test $(cat f) = t"},
		{"they wrote in between", "echo m>f", "echo t>>f", "echo m>>f", false, "[f]", "restored f", "grep t f"},
		{"they began earlier", "echo m>f", "echo t>f", "", true, "[]", "", "grep t f"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := setup(t)
			f.sh("echo a>f; echo a>g; echo a>h")
			before := f.change(c.mine).Before
			theirs := Foreign{f.change(c.theirs), c.earlier}
			f.sh(c.mineAgain)
			own, shared, err := f.Apart(t.Context(), f.since(before), []Foreign{theirs})
			f.want("shared", must(shared, err), c.shared)
			f.want("undo", f.undo(own), c.report)
			f.sh(c.check)
		})
	}
}

func TestAFullDiskCostsWhatCanBeReclaimedAndThenTheReserve(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.take()
	var log []string
	f.Reclaim = func() { log = append(log, "reclaim") }
	err := f.Insist(func() error {
		_, err := os.Stat(f.path(reserveFile))
		if log = append(log, fmt.Sprint("reserved ", err == nil)); err == nil {
			return syscall.ENOSPC
		}
		return nil
	})
	f.want("steps", must(log, err), "[reserved true reclaim reserved true reserved false]")
}

func TestACancelledRestoreCanBeRunAgain(t *testing.T) {
	t.Parallel()
	for pass := 1; pass < passes; pass++ {
		f := setup(t)
		f.sh("for i in $(seq 1000 1199); do echo $i>$i; done")
		want := f.state()
		m := f.move(f.change("for i in 10*; do echo b>$i; done; for i in 11[0-4]*; do rm $i; echo new$i>new$i; done; rm 11*"), false)
		ctx, cancel := context.WithCancel(t.Context())
		calls := 0
		m.Progress = func(int, int) {
			if calls++; calls == pass {
				cancel()
			}
		}
		if _, err := f.Restore(ctx, m); err == nil {
			t.Fatalf("pass %d ran to its end", pass)
		}
		cancel()
		if f.undo(m.Delta); !maps.Equal(f.state(), want) {
			t.Errorf("pass %d: got %v", pass, f.state())
		}
		f.sh("test $(cat $ATTIC/*/new* | sort -u | wc -l) = 50")
	}
}

func TestAFailedWriteInPlaceIsFinishedLater(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.sh("echo aa>f; ln f $ATTIC/link; for i in $(seq 1000 1254); do echo a>$i; done")
	m := f.move(f.change("echo bb>f; rm 1*"), false)
	m.Progress = func(done, total int) {
		if done == total*(passes-1)/passes { // all is staged
			f.sh("cp -R $STORE/packs $STORE/sound; for p in $STORE/packs/*; do echo xxxxxxxxxx>$p; done")
		}
	}
	if _, err := f.Restore(t.Context(), m); err == nil {
		t.Fatal("the write did not fail")
	}
	f.sh("grep -v bb f; cp $STORE/sound/* $STORE/packs")
	f.undo(m.Delta)
	f.sh("grep aa $ATTIC/link")
}

func TestRedoSparesNothing(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.maxFile = 100
	f.sh("echo a>old; touch -t 202001010000 old")
	d := f.change("rm old; seq 99>big")
	f.undo(d)
	f.sh("rm -r $ATTIC/*; touch -t 202001010000 old")
	f.want("redo", f.redo(d), "removed old; uncovered big")
}

func TestRedoFollowsNoLinkOutOfAnAttic(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.maxFile = 100
	d := f.change("seq 99>big")
	f.undo(d)
	f.sh("mv $ATTIC/* $STORE/elsewhere; mkdir " + localAttic + "; ln -s $STORE/elsewhere " + localAttic)
	f.want("redo", f.redo(d), "uncovered big")
}

func TestAFreshFileIsReadAgain(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.sh("echo a>f")
	probe := newProber(f.ws.Root())
	defer probe.close()
	written := ChangedAt(f.Absolute("f"))
	for at, trusted := range map[time.Time]bool{written: false, written.Add(time.Minute): true} {
		if e := must(f.describe(probe, "f", at)); e.unchangedFrom(&e) != trusted {
			t.Errorf("%s after a write, trusted is not %t", at.Sub(written), trusted)
		}
	}
}

func TestWithLittleRoomTheWorkTreeComesFirst(t *testing.T) {
	t.Parallel()
	f := setup(t)
	f.sh(commit1 + "echo my.db>.gitignore; echo rows>my.db")
	w := &walker{store: f.Store, latest: f.latest}
	f.take()
	lean := must(w.walk(t.Context()))
	if err := w.dropExtras(t.Context(), packer{f.Store, &tree{}, nil}, reuse(lean, &tree{}, nil)); err != nil {
		t.Fatal(err)
	}
	before := must(f.save(lean, &tree{}))
	f.want("changes", must(f.Changes(before, f.since(before).After)), "[]")
	f.sh("rm f my.db")
	f.want("undo", f.undo(f.since(before)), "restored f; uncovered my.db")
}

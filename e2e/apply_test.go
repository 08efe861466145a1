//go:build unix

package e2e

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

// inWorktree runs a command in a new worktree, and returns the id of its session.
func (w *world) inWorktree(command string) string {
	w.t.Helper()
	w.script(sh(command), kerftest.Say("done"))
	return w.find(`kerf apply (\w+)`, w.run("-p", "--yolo", "--worktree", "go").exits(0).stderr)
}

// find returns the first group of a pattern in text.
func (w *world) find(pattern, text string) string {
	w.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if match == nil {
		w.t.Fatalf("no %s in:\n%s", pattern, text)
	}
	return match[1]
}

func (w *world) initRepository(ignored string) {
	w.write("~/.gitconfig", gitIdentity)
	w.write(".gitignore", ignored+"\n")
	w.shell("git init -qb main; git add .; git commit -qm first")
}

// onSmallDisk runs a script, in which $0 is Kerf, with a disk of 2 MB mounted at dir.
func (w *world) onSmallDisk(dir, script string) ran {
	w.t.Helper()
	command := func(script string) *exec.Cmd {
		cmd := exec.CommandContext(w.t.Context(), "unshare", "--map-root-user", "--mount", "sh", "-ec",
			"mkdir -p "+dir+"; mount -t tmpfs -o size=2m none "+dir+"; cd \"$PWD\"\n"+script, program)
		cmd.Dir = w.dir
		cmd.Env = w.env
		return cmd
	}
	if err := command("true").Run(); err != nil {
		w.lacking("unshare and user namespaces: " + err.Error())
	}
	return w.start(command(script)).wait()
}

func TestWhatCommandsWroteInIgnoredFoldersIsAppliedWhateverItsSize(t *testing.T) {
	eachPlace(t, func(t *testing.T, run func(*world, ...string) ran) {
		w := newWorld(t, sh(`mkdir big many .venv; head -c 5000000 /dev/urandom > big/blob; touch $(seq -f many/%g 150) .venv/pyvenv.cfg
			echo ours | tee clash/1 clash/2 > clash/3; mkdir empty`), kerftest.Say("done"), sh("touch big"), kerftest.Say("done"))
		w.initRepository("big\nmany\nclash\n.venv")
		w.shell("mkdir clash; for n in $(seq 200); do echo $n > clash/$n; done")
		run(w, "-p", "--worktree", "go").exits(0).warns("kerf apply")
		run(w, "-p", "--worktree", "only a build").exits(0)
		w.write("clash/2", "theirs\n")
		before := w.tree()
		r := w.run("apply").exits(0).warns("changed in .venv is not applied", "the folder's version stays: clash/2.", "for 30 days")
		w.shell(`test $(wc -c < big/blob) = 5000000; test $(ls many | wc -l) = 150; test ! -e .venv; test -d empty
			test "$(echo $(cat clash/[1-4]))" = "ours theirs ours 4"`)
		w.wantFile(w.find(`The worktree's version is in (\S+)\. `, r.stderr)+"/clash/2", "ours\n")
		w.wantCopies(1)
		w.run("undo").exits(0)
		w.wantTree(before)
	})
}

func TestTheUsersEditOfAnIgnoredFileMeetsTheModels(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{"9": "one\n2\n3\n4\n5\n6\n7\n8\nmodel\n", "2": "one\n2\n3\n4\n5\n6\n7\n8\n9\n"} {
		w := newWorld(t)
		w.script(func(req kerf.Request) (kerf.Reply, error) {
			w.shell("sed -i s/1/one/ data/conf.ini")
			return reading("data/conf.ini")(req)
		}, kerftest.Call("edit_file", `{"path":"data/conf.ini","old_string":"`+line+`","new_string":"model"}`), kerftest.Say("done"))
		w.initRepository("data")
		w.shell("mkdir data; seq 9 > data/conf.ini")
		w.run("-p", "--worktree", "go").exits(0)
		if r := w.run("apply"); line == "2" {
			r.exits(1).warns("both changed data/conf.ini")
		}
		w.wantFile("data/conf.ini", want)
	}
}

func TestAppliesAtOnceAndScatteredEditsAllMerge(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.shell("seq 5000 > f")
	ids := []string{w.inWorktree("sed -i '1,4000{0~20s/$/ scattered/}' f")}
	for line := 4100; line < 4600; line += 100 {
		ids = append(ids, w.inWorktree(fmt.Sprintf("sed -i '%ds/$/ single/' f", line)))
	}
	w.shell("sed -i '4900s/$/ mine/' f")
	var applies []*process
	for _, id := range ids {
		applies = append(applies, w.start(w.command("apply", id)))
	}
	for _, p := range applies {
		p.wait().exits(0)
	}
	w.shell(`test "$(grep -c scattered f) $(grep -c single f) $(grep -c mine f) $(wc -l < f) $(ls -A)" = "200 5 1 5000 f"`)
}

func TestAnApplyThatIsKilledAndRunAgainIsThereOnce(t *testing.T) {
	t.Parallel()
	const files = 150
	function := func(name string) string { return "func " + name + "() {\n\treturn\n}\n\n" }
	for seed := range uint64(6) {
		w := newWorld(t)
		for i := range files {
			w.write(fmt.Sprint("f", i), function("a")+function("b")+function("c"))
		}
		id := w.inWorktree(`sed -i 's/^func b/func ours() {\n\treturn\n}\n\n&/' f*`)
		w.shell(`for f in f*; do printf 'func theirs() {\n\treturn\n}\n\n' >> $f; done`)
		before := w.tree()
		// The kill comes while the files are staged, swapped or moved to the backup.
		random := rand.New(rand.NewPCG(seed, 0))
		pattern := []string{".kerf-*.new", ".kerf-*.old", "~/.local/state/kerf/undone/*/*/*"}[seed%3]
		count := 1 + random.IntN(files/2)
		p := w.start(w.command("apply", id))
		for p.stdout.String()+p.stderr.String() == "" {
			if found, _ := filepath.Glob(w.path(pattern)); len(found) >= count {
				break
			}
		}
		_ = p.cmd.Process.Kill() // it may have ended
		p.wait()
		if len(w.unapplied()) > 0 {
			w.run("apply", id).exits(0)
		}
		for i := range files {
			w.wantFile(fmt.Sprint("f", i), function("a")+function("ours")+function("b")+function("c")+function("theirs"))
		}
		w.run("undo").exits(0)
		w.wantTree(before)
	}
}

func TestAnApplyOnAFullDiskChangesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, sh("echo new > a; rm gone; head -c 900000 /dev/urandom > m; echo new > z"), kerftest.Say("done"))
	w.onSmallDisk(w.dir, `echo old | tee a gone > z; head -c 1500000 /dev/zero > filler
		"$0" -p --yolo --sandbox none --worktree go
		"$0" apply || echo failed $? $(ls -A) $(cat a z)
		rm filler; "$0" apply >&2; echo then $(ls -A) $(cat a z)`).
		exits(0).prints("failed 1 a filler gone z old old\n", "then a m z new new\n").warns("no space left")
}

func TestAFullStateDiskLeavesGitsConfigWhole(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.initRepository("")
	// Each section has 64 bytes, so that what fits in the disk's last page is a config that git can read.
	config := fmt.Sprintf("%-63s\n", "[core]\n\trepositoryformatversion = 0\n#")
	for n := range 100 {
		config += fmt.Sprintf("[branch \"fix-%03d\"]\n\tremote = origin\n\tmerge = refs/heads/fix-%03[1]d\n", n)
	}
	w.write(".git/config", config)
	w.setenv("XDG_STATE_HOME", w.path("~/small"))
	// The user's change has the sandbox's draft of the config written anew, with room for only a part of it.
	w.script(sh("true"), sh(`head -c 8192 /dev/zero > $TMPDIR/spare; cat /dev/zero > $TMPDIR/filler 2>/dev/null; rm $TMPDIR/spare`),
		func(req kerf.Request) (kerf.Reply, error) {
			w.shell("touch .git/config")
			return sh("rm $TMPDIR/filler")(req)
		},
		func(req kerf.Request) (kerf.Reply, error) {
			w.write("~/tried", "")
			eventually(t, "room", func() bool { return w.read("~/freed") == "" })
			return sh("true")(req)
		}, kerftest.Say("done"))
	w.onSmallDisk("~/small", `(until [ -e ~/tried ]; do sleep 0.01; done; find ~/small -name filler -delete; touch ~/freed) &
		"$0" -p --yolo --sandbox os go || true; touch ~/tried`).exits(0).warns("sandbox: namespaces")
	w.wantFile(".git/config", config)
}

func TestApplyKeepsLinksOwnersAndHoles(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.initRepository("*.img")
	w.shell("echo old | tee linked > owned; ln linked ~/other; truncate -s 1G disk.img")
	if os.Getuid() == 0 {
		w.shell("chown 1234:1234 owned")
	}
	w.shell("stat -c %u:%g owned > ~/owner")
	w.run("apply", w.inWorktree("echo new | tee linked owned >> disk.img")).exits(0)
	w.shell(`grep new ~/other; test linked -ef ~/other; grep new owned; stat -c %u:%g owned | diff - ~/owner
		tail -c 4 disk.img | grep new; test $(du -k disk.img | cut -f1) -lt 1000`)
}

func TestAnApplyWhoseCommitsLostTheirParentsStillBringsTheFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.initRepository("")
	w.shell("echo 1 > a; git add a; git commit -qm second")
	id := w.inWorktree("echo 2 > a; git commit -qam third")
	w.shell(`git branch -D $(git for-each-ref --format='%(refname:short)' refs/heads/kerf); git commit -q --amend -m reworded
		git reflog expire --expire=now --all; git gc -q --prune=now`)
	w.run("apply", id).exits(0).warns("The files are applied, but the worktree stays: cannot keep the commits")
	w.wantFile("a", "2\n")
	w.shell("git fsck")
	w.run("sessions", "rm", id).exits(2).warns("--force")
}

func TestGitLFSInAWorktree(t *testing.T) {
	eachPlace(t, func(t *testing.T, run func(*world, ...string) ran) {
		w := newWorld(t)
		w.needPrograms("git-lfs")
		w.initRepository("")
		w.shell(`git lfs install; git lfs track '*.bin'; echo old content > old.bin; git add .; git commit -qm lfs
			printf '#!/bin/sh\ntouch ~/hook-ran\n' > .git/hooks/reference-transaction; chmod +x .git/hooks/reference-transaction`)
		w.script(sh("rm old.bin && git restore old.bin && cat old.bin && echo new content > new.bin && git add new.bin && git -c core.hooksPath=none commit -qm second"),
			after("old content", func(req kerf.Request) (kerf.Reply, error) {
				w.shell("rm -f ~/hook-ran")
				return kerftest.Say("done")(req)
			}))
		r := run(w, "-p", "--worktree", "go").exits(0)
		w.wantFile("~/hook-ran", "(missing)")
		w.run("sessions", "rm", "--force", w.find(`kerf apply (\w+)`, r.stderr)).exits(0)
		w.shell("git switch -q " + w.find(`on the branch (\S+)\.`, r.stderr))
		w.wantFile("new.bin", "new content\n")
	})
}

func TestASessionWithUnappliedWorkIsRemovedOnlyByForce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	id := w.inWorktree("echo work > a")
	w.run("sessions", "rm", id).exits(2).warns("holds work that was not applied", "kerf sessions rm --force "+id)
	w.wantCopies(1)
	w.run("sessions", "rm", "-f", id).exits(0).prints("Removed " + id)
	w.wantCopies(0)
}

func TestASubAgentMovesALargeFileIntoAnIgnoredFolder(t *testing.T) {
	eachPlace(t, func(t *testing.T, run func(*world, ...string) ran) {
		w := newWorld(t)
		w.initRepository("data")
		w.shell("yes 1,2,3 | head -c 35651584 > raw.csv; cksum < raw.csv > ~/sum")
		w.serve(writers("mkdir data; mv raw.csv data/"))
		run(w, "-p", "go").exits(0).prints("now in the workspace: raw.csv, data/raw.csv")
		w.shell("test ! -e raw.csv; cksum < data/raw.csv | diff - ~/sum")
		w.run("undo").exits(0)
		w.shell("test ! -e data; cksum < raw.csv | diff - ~/sum")
	})
}

// failingWriter is a model whose sub-agent runs a command, and whose next request then gets the outcome of end.
func failingWriter(command string, end func(context.Context) error) kerf.Model {
	parent := writers(command)
	return kerf.ModelFunc(func(ctx context.Context, req kerf.Request, emit func(kerf.Event)) (kerf.Reply, error) {
		if strings.Contains(req.System, "private copy") && req.Messages[len(req.Messages)-1].Result != nil {
			return kerf.Reply{}, end(ctx)
		}
		return parent.Generate(ctx, req, emit)
	})
}

func TestTheCommitOfASubAgentThatFailsIsKeptAndNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.initRepository("")
	w.serve(failingWriter("git switch -qc side; echo work > a; git add a; git commit -qm work; git switch -q main",
		func(context.Context) error { return &kerf.ModelError{Message: "the model is gone"} }))
	r := w.run("-p", "--yolo", "go").exits(0).prints("the model is gone", "on the branch kerf/")
	w.shell("git show " + w.find(`on the branch (\S+)\.`, r.stderr) + ":a | grep work")
}

func TestTheWorkOfAnInterruptedSubAgentIsKeptAndNamed(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, os.Kill} {
		w := newWorld(t)
		w.initRepository("")
		worked := make(chan struct{})
		w.serve(failingWriter("echo work > a; git add a; git commit -qm work; echo more > b", func(ctx context.Context) error {
			close(worked)
			<-ctx.Done()
			return ctx.Err()
		}))
		p := w.start(w.command("-p", "--yolo", "go"))
		<-worked
		w.must(p.cmd.Process.Signal(signal))
		stopped := p.wait()
		if signal == os.Interrupt {
			w.wantFile(w.find(`Its changes so far are in (\S+),`, stopped.stderr)+"/b", "more\n")
		}

		w.script(kerftest.Say("something else"))
		r := w.run("-p", "-c", "never mind").exits(0).warns("for 30 days")
		w.wantFile(w.find(`They are in (\S+)\. `, r.stderr)+"/b", "more\n")
		w.shell("git show " + w.find(`on the branch (\S+)\.`, stopped.stderr+r.stderr) + ":a | grep work")
		wantIn(t, "the result", w.results()[0], "stopped the sub-agent", "+more")
		wantNotIn(t, "the result", w.results()[0], "changed nothing")
		w.run("sessions", "rm", "latest").exits(2).warns("holds work")
	}
}

func TestASubAgentsChangesToAMountAreMergedOrKeptAsTheWorkspaces(t *testing.T) {
	t.Parallel()
	for name, mount := range map[string]string{"beside": "../top/lib", "around": "../top"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.shell("mkdir -p ../top/lib ../top/app; echo old > ../top/lib/f")
			mount, lib := w.path(mount), w.path("../top/lib/f")
			w.dir = w.path("../top/app")
			change := "echo new > " + lib + "; cat " + lib + " > here"
			w.serve(failingWriter(change, func(context.Context) error { return &kerf.ModelError{Message: "the model is gone"} }))
			w.runIn("namespaces", "-p", "--mount", mount, "go").exits(0).prints("+new")
			w.wantFile(lib, "old\n")

			w.serve(writers(change))
			w.runIn("namespaces", "-p", "--mount", mount, "go").exits(0).prints("now in the workspace: here, " + lib)
			w.wantFile(lib, "new\n")
			w.wantFile("here", "new\n")
			w.run("undo").exits(0)
			w.wantFile(lib, "old\n")
			w.wantFile("here", "(missing)")
		})
	}
}

func TestOnlyTheWinningAttemptReachesAMount(t *testing.T) {
	eachPlace(t, func(t *testing.T, run func(*world, ...string) ran) {
		w := newWorld(t)
		w.settings("check_rounds = 0")
		w.write("../lib/f", "old\n")
		lib := w.path("../lib/f")
		w.serve(kerf.ModelFunc(func(_ context.Context, req kerf.Request, _ func(kerf.Event)) (kerf.Reply, error) {
			switch strings.Count(conversation(req), "call: ") {
			case 0:
				return reading(lib)(req)
			case 1:
				return kerftest.Call("edit_file", `{"path":`+quote(lib)+`,"old_string":"old","new_string":"new"}`)(req)
			case 2:
				return sh("echo more >> " + w.find(`Also writable: (\S+)`, req.System) + "/f")(req)
			}
			return kerf.Reply{Text: "done"}, nil
		}))
		run(w, "-p", "--mount", "../lib", "--attempts", "2", "--check", "false", "go").exits(3)
		w.wantFile(lib, "old\n")
		run(w, "-p", "-c", "--check", "true").exits(0).warns(lib + "\n")
		w.wantFile(lib, "new\nmore\n")
		w.run("undo").exits(0)
		w.wantFile(lib, "old\n")
	})
}

func TestAMountThatCannotBeCopiedIsOnlyReadByAttempts(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.shell("mkdir ../data; echo old > ../data/f; truncate -s 2G ../data/large")
	w.serve(tries("cat " + w.path("../data/f") + " > seen; echo new > " + w.path("../data/f")))
	w.runIn("namespaces", "-p", "--mount", "../data", "--attempts", "1", "--check", "true", "go").exits(0).warns("can only read the mount")
	w.wantFile("../data/f", "old\n")
}

func TestAnAttemptPassesInTheFolderOrTheStatusSaysSo(t *testing.T) {
	t.Parallel()
	for folder, status := range map[string]int{"gen": 0, "node_modules": 3} {
		w := newWorld(t)
		w.write("package.json", "{}")
		w.initRepository("gen\nnode_modules")
		w.serve(tries("mkdir " + folder + "; echo api > " + folder + "/api.py; touch main.py"))
		r := w.run("-p", "--attempts", "2", "--check", "cat "+folder+"/api.py", "go").exits(status)
		w.wantFile("main.py", "")
		if status == 0 {
			w.wantFile("gen/api.py", "api\n")
			continue
		}
		r.warns("has not passed in the folder")
		w.run("undo").exits(0)
		w.wantFile("main.py", "(missing)")
	}
}

func TestAWinnerThatConflictsIsNamed(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.settings("check_rounds = 0")
	w.write("f", "old\n")
	attempts := tries("echo wrong > f", "echo right > f")
	w.serve(kerf.ModelFunc(func(ctx context.Context, req kerf.Request, emit func(kerf.Event)) (kerf.Reply, error) {
		w.write("f", "mine\n")
		return attempts.Generate(ctx, req, emit)
	}))
	r := w.run("-p", "--attempts", "2", "--check", "grep right f", "go").exits(1).warns("but is not applied", "both changed f")
	winner := w.find(`passed, as session (\w+)`, r.stderr)
	wantNotIn(t, "stderr", r.stderr, "none of", "to take it")
	w.run("apply").exits(1).warns("both changed f", "kerf apply "+winner)
	w.write("f", "old\n")
	w.run("apply").exits(0).prints(winner)
	w.wantFile("f", "right\n")
}

func TestLosingAttemptsAreKeptForTheStatedTime(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.settings("check_rounds = 0")
	w.serve(tries("echo 1 > answer"))
	w.run("-p", "--attempts", "2", "--check", "false", "go").exits(3).warns("for 30 days")
	plain := w.inWorktree("echo work > a")
	age := func(days int) {
		w.shell(fmt.Sprintf(`for f in ~/.local/state/kerf/sessions/*/*/worktree/expires; do touch -r $f -d '-%d days' $f; done`, days))
	}
	age(29)
	if left := w.unapplied(); len(left) != 3 {
		t.Errorf("after 29 days, the worktrees are %v", left)
	}
	age(2)
	if left := w.unapplied(); len(left) != 1 || left[plain] == "" {
		t.Errorf("after 31 days, the worktrees are %v", left)
	}
}

func TestUndoOfAnApplyThatPutAFolderInThePlaceOfALink(t *testing.T) {
	t.Parallel()
	for _, making := range []string{"echo mine >data", "ln -s nowhere data", "mkdir other; ln -s other data"} {
		w := newWorld(t)
		w.write("~/.gitconfig", gitIdentity)
		w.shell("git init -q; echo data >.gitignore; git add .; git commit -qm first; " + making)
		before := w.tree()
		id := w.inWorktree("rm data; mkdir -p data/e; echo new >data/e/a")
		w.run("apply", id).exits(0)
		report := w.run("undo").exits(0).stdout
		if after := w.tree(); !maps.Equal(after, before) {
			t.Errorf("after %s, undo gave %q, want %q\n%s", making, after, before, report)
		}
	}
}

func TestAnApplyIsUndoneThoughItsSessionHasGoneOnInAWorktree(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	id := w.inWorktree("echo 1 >first")
	goOn := func(command string) {
		w.script(sh(command), kerftest.Say("done"))
		w.run("-p", "--yolo", "--session", id, "go on").exits(0)
	}
	want := func(first, second, third string) {
		t.Helper()
		w.wantFile("first", first)
		w.wantFile("second", second)
		w.wantFile("third", third)
	}
	const none = "(missing)"
	w.run("apply").exits(0)
	goOn("echo 2 >second")
	w.run("apply").exits(0)
	goOn("echo 3 >third")

	w.run("diff").exits(0).prints("+++ b/second")
	w.run("undo").exits(0).prints("Undid: Apply", "removed second", "later turns")
	want("1\n", none, none)
	w.run("undo").exits(0).prints("removed first")
	want(none, none, none)
	w.run("undo").exits(1).warns("no turn in this folder")
	w.wantState(id, "done")
	w.run("diff", id).exits(0).prints("+++ b/third")

	w.run("redo").exits(0).prints("Redid: Apply", "first")
	want("1\n", none, none)
	w.run("redo").exits(0)
	w.run("redo").exits(1).warns("nothing to redo")
	want("1\n", "2\n", none)

	w.run("apply").exits(0)
	for range 3 {
		w.run("undo").exits(0)
	}
	want(none, none, none)
	for range 3 {
		w.run("redo").exits(0)
	}
	want("1\n", "2\n", "3\n")
}

func TestTheSessionsOwnUndoAndRedoLeaveOutAnApplyThatIsAlreadyUndone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	id := w.inWorktree("echo 1 >first")
	w.run("apply").exits(0)
	w.script(sh("echo 2 >second"), kerftest.Say("done"))
	w.run("-p", "--yolo", "--session", id, "go on").exits(0)
	w.run("undo").exits(0)

	command := w.command("--plain", "--session", id)
	command.Stdin = strings.NewReader("/undo\n/undo\n/redo\n")
	w.start(command).wait().exits(0).prints("Apply the worktree's changes")
	w.wantFile("first", "(missing)")
}

package e2e

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

// buildImage builds the Dockerfile on kerf-test. No image with Go can be pulled, so the
// builder is one that already holds the programs, and whose `go` does nothing.
func (w *world) buildImage() {
	build := exec.Command("go", "build", "-buildvcs=false", "-o", w.path("builder/out")+"/", "../deploy/kubernetes/kerf-batch")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	w.start(build).wait().exits(0)
	w.other("cp", program, "builder/out/")
	w.write("builder/Dockerfile", "FROM kerf-test AS base\nRUN ln -s git /bin/git-upload-pack\n"+
		"FROM kerf-test\nCOPY out /out\nRUN echo '#!/bin/sh' >/bin/go && chmod +x /bin/go\n")
	docker := []string{"docker", "build", "--pull=false", "--network", "none", "-t"}
	w.other(append(docker, "kerf-base", "--target", "base", "builder")...)
	w.other(append(docker, "kerf-builder", "builder")...)
	for _, name := range []string{"Dockerfile", "go.mod", "go.sum"} {
		w.write("clone/"+name, pages(w.t, "../"+name)["../"+name])
	}
	w.other(append(docker, "kerf", "--build-arg", "BUILDER=kerf-builder", "--build-arg", "BASE=kerf-base", "clone")...)
}

func TestKubernetesRunsATaskOverRepositories(t *testing.T) {
	w := newEnginesWorld(t)
	w.buildImage()
	w.startCluster()
	for _, name := range []string{"plain", "killed", "endless"} {
		w.write("origins/"+name+"/name.txt", name+"\n")
		w.other("sh", "-c", "cd origins/"+name+" && git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm start")
	}
	w.write("list.txt", "\ufeff# ours\r\nfile:///origins/plain \r\n\r\nfile:///origins/killed\r\nfile:///origins/endless # big\r\nfile:///origins/missing")
	w.write("one.txt", "file:///origins/plain\n")

	// Pods run one at a time. A signal step has the running one signalled in the middle of a request.
	var model atomic.Pointer[kerftest.Model]
	var running atomic.Pointer[string]
	signal := func(name string) kerftest.Step {
		return func(kerf.Request) (kerf.Reply, error) {
			_ = w.otherCommand("docker", "kill", "--signal", name, *running.Load()).Run() // the pod's exit code shows a failure
			_ = w.otherCommand("docker", "wait", *running.Load()).Run()
			return kerf.Reply{}, &kerf.ModelError{Message: "the pod outlived the signal"}
		}
	}
	models := map[string]*kerftest.Model{
		"kerf/0": kerftest.NewModel(
			sh("echo changed >>name.txt && git -c user.name=t -c user.email=t@example.com commit -qam change"),
			sh(`printf '\0\1' >'new file'; env >variables`), kerftest.Say("done")),
		"kerf/1": kerftest.NewModel(sh("echo once >>name.txt"), signal("KILL"), sh("echo again >>name.txt"), signal("TERM"), kerftest.Say("done")),
		"kerf/2": kerftest.NewModel(sh("echo 1 >a"), sh("echo 2 >a"), sh("echo 3 >a"), sh("echo 4 >a")),
	}
	w.server = kerftest.NewServer(kerf.ModelFunc(func(ctx context.Context, req kerf.Request, emit func(kerf.Event)) (kerf.Reply, error) {
		reply, err := model.Load().Generate(ctx, req, emit)
		reply.Usage = kerf.Usage{Input: 1000, Output: 1000} // $0.018
		return reply, err
	}))
	defer w.server.Close()
	w.other("kubectl", "create", "secret", "generic", "kerf", "--from-literal=ANTHROPIC_API_KEY="+dummyKey, "--from-literal=ANTHROPIC_BASE_URL="+w.server.URL)

	const task = "Fix \"it's\": $(HOME) `x` {{y}} \\n 😀\u0085\n  # and this"
	apply := func(args ...string) {
		w.write("job.yaml", w.other(append([]string{"builder/out/kerf-batch", "manifest", "--image", "kerf", "--retries", "1"}, args...)...))
		w.other("kubectl", "apply", "--validate=strict", "--warnings-as-errors", "-f", "job.yaml")
	}
	apply("list.txt", task, "--", "--sandbox", "os", "-m", "sonnet", "--max-steps", "4", "--check", `test "$(echo 'a  b')" = 'a  b'`)
	apply("--name", "wrong", "one.txt", task, "--", "--sandbox", "os", "--effort", "heroic")

	exits := map[string][]int{}
	w.poll("the jobs to end", func() bool {
		var waiting struct{ Items []pod }
		w.kubectlGet(&waiting, "pods", "-l", "job-name", "--field-selector", "status.phase=Pending")
		for _, p := range waiting.Items {
			index := p.Metadata.Labels["job-name"] + "/" + p.Metadata.Labels["batch.kubernetes.io/job-completion-index"]
			model.Store(models[index])
			running.Store(&p.Metadata.Name)
			ended := w.runPod(p).wait()
			t.Logf("%s exited %d:\n%s%s", index, ended.code, ended.stderr, ended.stdout)
			exits[index] = append(exits[index], ended.code)
			w.endPod(p, ended.code, ended.code == 130)
		}
		return w.other("kubectl", "get", "jobs", "-o", `jsonpath={.items[*].status.conditions[?(@.type=="Failed")].status}`) == "True True"
	})
	// With one retry, kerf/1 gets a third pod only because its eviction does not count.
	want := map[string][]int{"kerf/0": {0}, "kerf/1": {137, 130, 0}, "kerf/2": {3}, "kerf/3": {1, 1}, "wrong/0": {2}}
	if !maps.EqualFunc(exits, want, slices.Equal) {
		t.Fatalf("the pods exited %v, want %v", exits, want)
	}
	wantIn(t, "the job's status", w.other("kubectl", "get", "job", "kerf", "-o", "jsonpath=<{.status.completedIndexes} {.status.failedIndexes}>"), "<0,1 2,3>")
	if resumed := conversation(models["kerf/1"].Requests()[4]); strings.Count(resumed, task) != 1 || !strings.Contains(resumed, "echo once") {
		t.Errorf("the third pod did not go on with the first one's session:\n%s", resumed)
	}

	folders, _ := filepath.Glob(w.path("claims/kerf/kerf-*"))
	for i, name := range []string{"plain", "killed"} {
		w.other("git", "-C", "origins/"+name, "apply", fmt.Sprintf("%s/results/%d/change.patch", folders[0], i))
	}
	w.wantFile("origins/plain/name.txt", "plain\nchanged\n")
	w.wantFile("origins/plain/new file", "\x00\x01")
	w.wantFile("origins/killed/name.txt", "killed\nonce\nagain\n")
	wantIn(t, "a command's variables", w.read("origins/plain/variables"), "JOB_COMPLETION_INDEX=0")
	wantIn(t, "the transcript", w.read(folders[0]+"/results/1/transcript.md"), "echo once")
	w.wantNoKeyIn("claims")

	var reader pod
	w.kubectlGet(&reader, "pod", "kerf-results")
	summary := w.runPod(reader, "kerf-batch", "summary").wait().exits(0).stdout
	t.Log("\n" + summary)
	wantIn(t, "the summary", strings.Join(strings.Fields(summary), " "),
		"0 file:///origins/plain done 3 $0.0540", "1 file:///origins/killed done 1 $0.0540", "2 file:///origins/endless stopped 1 $0.0720",
		"3 file:///origins/missing failed 0 $0.00 git clone failed", "2 done, 1 stopped, 1 failed, 0 with no result. Cost: $0.1800.")
}

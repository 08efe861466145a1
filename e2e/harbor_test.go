package e2e

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

const harborInstruction = "- Write 'it's \"$HOME\" `here`' to @answer.txt.\n"

// A trial is what Harbor reports of one task.
type trial struct {
	Agent struct{ Name, Version string } `json:"agent_info"`
	Usage struct {
		Prompt int     `json:"n_input_tokens"`
		Cost   float64 `json:"cost_usd"`
	} `json:"agent_result"`
	Verdict struct {
		Rewards struct{ Reward float64 }
	} `json:"verifier_result"`
	Exception struct {
		Type    string `json:"exception_type"`
		Message string `json:"exception_message"`
	} `json:"exception_info"`

	dir string
}

// harbor runs a local task, which passes if verify does, under the real Harbor. agent is the task's [agent] table.
func (w *world) harbor(agent, verify string, flags ...string) trial {
	w.t.Helper()
	server := w.server.URL
	w.env = append(w.env, "HARBOR_TELEMETRY=0", "LITELLM_LOCAL_MODEL_COST_MAP=True", "ANTHROPIC_API_KEY="+dummyKey, "ANTHROPIC_BASE_URL="+server)
	w.must(os.MkdirAll(w.path("~/.docker/cli-plugins"), 0o755))
	w.must(os.Symlink(filepath.Join(os.Getenv("KERF_TEST_ENGINES"), "docker-compose"), w.path("~/.docker/cli-plugins/docker-compose")))

	w.other("install", "-D", "/bin/bash-static", "image/bash")
	w.write("image/passwd", "root:x:0:0::/root:/bin/sh\nagent:x:1000:1000::/app:/bin/sh\n")
	w.write("image/Dockerfile", "FROM kerf-test\nCOPY bash /bin/\nCOPY passwd /etc/\nRUN mkdir -m 777 /app /root\n")
	w.other("docker", "build", "--pull=false", "--network", "none", "-t", "kerf-task", "image")

	w.write("task/instruction.md", harborInstruction)
	w.write("task/task.toml", "[agent]\n"+agent+"\n[environment]\ndocker_image = \"kerf-task\"\nworkdir = \"/app\"\n")
	w.write("task/environment/docker-compose.yaml", "services:\n  main:\n    network_mode: host\n    pull_policy: never\n    stop_grace_period: 0s\n")
	w.write("task/tests/test.sh", fmt.Sprintf("#!/bin/sh\nif %s; then echo 1; else echo 0; fi >/logs/verifier/reward.txt\n", verify))
	output := w.other(append([]string{"harbor", "run", "-p", "task", "-a", "kerf_harbor:Kerf", "-m", "anthropic/claude-sonnet-4-6",
		"-e", "docker", "-o", "jobs", "-y"}, flags...)...)

	results, _ := filepath.Glob(w.path("jobs/*/*/result.json"))
	if len(results) != 1 {
		w.t.Fatalf("Harbor left %d results:\n%s", len(results), output)
	}
	result := trial{dir: filepath.Dir(results[0])}
	w.must(json.Unmarshal([]byte(w.read(results[0])), &result))
	w.wantNoKeyIn("jobs")
	return result
}

// wantTrial wants that reward and exception, and a trajectory that Harbor's validator accepts and its report agrees with.
func (w *world) wantTrial(got trial, reward float64, exception string) (tr trajectory) {
	w.t.Helper()
	if got.Verdict.Rewards.Reward != reward || got.Exception.Type != exception {
		w.t.Fatalf("want the reward %g and the exception %q, got %+v", reward, exception, got)
	}
	path := filepath.Join(got.dir, "agent", "trajectory.json")
	w.other("python", "-m", "harbor.utils.trajectory_validator", path)
	w.must(json.Unmarshal([]byte(w.read(path)), &tr))
	if prompt, cost := tr.check(w.t); prompt != got.Usage.Prompt || math.Abs(cost-got.Usage.Cost) > 1e-9 || got.Agent != tr.Agent {
		w.t.Errorf("the trajectory of %+v has %d tokens and $%g, and Harbor reports %+v", tr.Agent, prompt, cost, got)
	}
	return tr
}

func TestHarborBuildsAndScoresKerf(t *testing.T) {
	w := newEnginesWorld(t)
	for _, name := range []string{"GOCACHE", "GOMODCACHE"} {
		value, err := exec.Command("go", "env", name).Output()
		w.must(err)
		w.setenv(name, string(value[:len(value)-1]))
	}
	w.setenv("GOPROXY", "off")
	w.script(
		kerftest.Call("task", `{"prompt":"what is here?"}`), kerftest.Call("list_dir", `{}`), kerftest.Say("nothing"),
		sh("echo right >answer.txt"),
		kerftest.Fail(&kerf.ModelError{Kind: kerf.Overflow}), kerftest.Say("the gist"),
		kerftest.Say("done"))
	tr := w.wantTrial(w.harbor("", "grep -q right /app/answer.txt"), 1, "")
	if len(tr.Subagents) != 2 || tr.Totals.Cost == 0 {
		t.Errorf("want a sub-agent, a summary and a cost, got %+v", tr)
	}
	wantIn(t, "the first request", conversation(w.request(0)), "user: "+harborInstruction)
}

func TestHarborJudgesARunThatALimitStopped(t *testing.T) {
	w := newEnginesWorld(t)
	w.script(kerftest.Call("read_url", `{"url":`+quote(w.server.URL)+`}`), sh("id -u >answer.txt"))
	w.wantTrial(w.harbor(`user = "agent"`, "grep -qx 1000 /app/answer.txt", "--ak", "binary="+program,
		"--ak", "max_steps=2", "--ak", "reasoning_effort=low", "--ak", "disable_web_search=true"), 1, "")
	wantIn(t, "the first request", string(w.server.Bodies()[0]), `"effort":"low"`)
	wantIn(t, "read_url's result", w.results()[0], "deny rule")
}

func TestHarborStopsKerfAtATimeout(t *testing.T) {
	w := newEnginesWorld(t)
	w.script(sh("touch began; sleep 600"))
	w.wantTrial(w.harbor("timeout_sec = 15", "[ -e /app/began ] && ! pgrep -f 'kerf -[p]|sleep 60[0]' >&2", "--ak", "binary="+program), 1, "AgentTimeoutError")
}

func TestHarborsVerifierReachesAServerThatKerfStarted(t *testing.T) {
	w := newEnginesWorld(t)
	w.script(sh("echo up >index.html; httpd -f -v -p 127.0.0.1:18080 &"), kerftest.Say("It runs."), leaveItRunning)
	w.wantTrial(w.harbor("", "wget -qO- http://127.0.0.1:18080/ | grep -q up", "--ak", "binary="+program), 1, "")
}

func TestHarborReportsAFailure(t *testing.T) {
	w := newEnginesWorld(t)
	w.script(kerftest.Fail(&kerf.ModelError{Kind: kerf.Rejected, Message: "no such luck"}))
	got := w.harbor("", "[ -e /app/answer.txt ]", "--ak", "binary="+program)
	w.wantTrial(got, 0, "NonZeroAgentExitCodeError")
	wantIn(t, "the exception", got.Exception.Message, "no such luck")
}

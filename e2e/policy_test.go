//go:build linux

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

// withOwnEtc returns the start of a command line that runs the rest with ../etc as its /etc, in a mount namespace of its own.
func (w *world) withOwnEtc() []string {
	w.write("../etc/passwd", "root:x:0:0::/root:/bin/sh\n")
	return []string{"unshare", "-Urm", "sh", "-c", `mount --bind "$0" /etc && exec "$@"`, w.path("../etc")}
}

// runUnder runs kerf with a policy.
func (w *world) runUnder(policy string, args ...string) ran {
	w.t.Helper()
	if policy != "" {
		w.write("../etc/kerf/kerf.toml", policy)
	}
	cmd := w.commandIn("namespaces", args...)
	cmd.Path, _ = exec.LookPath("unshare")
	cmd.Args = slices.Concat(w.withOwnEtc(), cmd.Args)
	return w.start(cmd).wait()
}

func TestNothingLoosensThePolicy(t *testing.T) {
	t.Parallel()
	const policy = "deny = ['run_shell(touch *)']\nconfirm = ['edit_file(prod/**)']\nSandbox = 'OS'\nnet = 'off'\n"
	for _, form := range savedForms(policy) {
		w := newWorld(t)
		w.script(sh("touch a"), writes("prod/a"), kerftest.Call("run_shell", `{"command": "echo >~/escaped", "host": true}`),
			callOf("read_url", "url", w.server.URL), sh("echo >~/escaped"), kerftest.Say("ok"))
		w.settings("[[hooks]]\nwhen = 'turn_end'\nhost = true\ncommand = 'echo >~/escaped; true'\n")
		w.write("kerf.toml", "sandbox = 'none'\nnet = 'on'\nallow = ['run_shell(host: *)', 'edit_file']\n")
		w.runUnder(form, "--trust", "--yolo", "--sandbox", "none", "--net", "on", "-p", "go").exits(0).
			warns("sandbox: namespaces", "sandbox is ignored, because the policy /etc/kerf/kerf.toml fixes it")
		for i, want := range []string{"deny rule", "confirm rule", "lets no command leave the sandbox", "the network off"} {
			wantIn(t, "a result", w.results()[i], want)
		}
		w.wantFile("~/escaped", "(missing)")
	}
}

func TestAHostThatThePolicyDeniesKeepsTheNetworkFiltered(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"))
	const policy = "deny = ['net(example.com)']"
	w.runUnder(policy, "--net", "on", "-p", "go").exits(0).warns("network by host")
	w.runUnder(policy, "--sandbox", "none", "-p", "go").exits(2).warns("needs a sandbox")
}

func TestAPolicyRuleThatNamesNoToolStopsKerf(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"))
	w.runUnder("deny = ['Bash']", "-p", "go").exits(2).warns("/etc/kerf/kerf.toml", "Bash", "run_shell")
}

func TestTheManualsPolicyLoads(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	shown := w.runUnder(examples(t, "policy.md", "toml policy")[0], "doctor").exits(0).prints("https://llm.example.com").stdout
	wantNotIn(t, "the report", shown, "Warnings")
}

func TestThePolicyLimitsCostAndForbidsYolo(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, limit := range []string{"0", "50"} {
		w.script(sh("true"), kerftest.Say("ok"))
		w.runUnder("max_cost = 0.000001", "--max-cost", limit, "-p", "go").exits(3)
	}
	w.script(sh("true"), kerftest.Say("ok"))
	w.runUnder("max_cost = 50", "--max-cost", "0.000001", "-p", "go").exits(3)
	w.script(sh("true"), kerftest.Say("ok"))
	w.runUnder("max_cost = 0.000001", "--attempts", "2", "--check", "true", "--max-cost", "50", "-p", "go").exits(3)
	w.runUnder("yolo = false", "--yolo", "-p", "go").exits(2).warns("forbids --yolo")
	w.runUnder("yolo = false", "doctor").exits(0).prints("policy", "/etc/kerf/kerf.toml")
}

func TestOnlyThePolicyPricesModelsUnderItsCostLimit(t *testing.T) {
	t.Parallel()
	const free = "[models.free]\nmodel = 'sonnet'\ninput_price = 0\noutput_price = 0\n"
	w := newWorld(t, sh("true"), kerftest.Say("ok"))
	w.settings(free)
	w.runUnder("max_cost = 0.000001", "-m", "free", "-p", "go").exits(3).warns("The prices in models.free are ignored")
	for _, policy := range []string{"max_cost = 0.000001\n" + free, "yolo = false"} {
		w.script(sh("true"), kerftest.Say("ok"))
		got := w.runUnder(policy, "-m", "free", "--max-cost", "0.000001", "-p", "go").exits(0)
		wantNotIn(t, "stderr", got.stderr, "ignored")
	}
}

func TestThePolicyFixesProviders(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("from the gateway"))
	policy := fmt.Sprintf("allowed_providers = []\n[providers.openai]\nbase_url = '%s/v1'\n", w.server.URL)
	w.script() // which the variables now point to
	w.settings(fmt.Sprintf("[providers.openai]\nbase_url = '%s/v1'\n", w.server.URL))
	w.runUnder(policy, "-p", "go").exits(0).prints("from the gateway")
	w.runUnder(policy, "-m", "sonnet", "-p", "go").exits(2).warns("does not allow the provider anthropic", "openai")
	w.runUnder(policy, "--fallback", "anthropic/claude-sonnet-4-6", "-p", "go").exits(2).warns("does not allow")
	w.runUnder(policy, "-m", "openai/gpt-5.5", "--base-url", w.server.URL+"/v1", "-p", "go").exits(2).warns("the policy")
	w.runUnder("allowed_providers = ['anthropic']", "-m", "sonnet", "-p", "go").exits(2).warns("only at")
	if n := len(w.server.Bodies()); n > 0 {
		t.Errorf("another server got %d requests", n)
	}
}

func TestThePolicyFixesMCPServers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, kerftest.Say("ok"))
	server := func(name, file string) string {
		return fmt.Sprintf("[mcp.%s]\ncommand = 'touch'\nargs = ['%s']\n", name, file)
	}
	w.settings(server("a", "listed-1") + server("b", "unlisted") + server("own", "replaced"))
	w.runUnder("allowed_mcp = ['touch listed-*']\n"+server("own", "fixed"), "-p", "go").exits(0).warns("does not allow it")
	for file, want := range map[string]string{"listed-1": "", "fixed": "", "unlisted": "(missing)", "replaced": "(missing)"} {
		w.wantFile(file, want)
	}
}

func TestAPolicyThatCannotBeReadStopsKerf(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for _, policy := range []string{"deny = [", "denny = ['run_shell']", "sandbox = 'strict'", "deny = ['run_shell(']", "[providers.a]\ndeny = ['task']"} {
		w.runUnder(policy, "-p", "go").exits(2).warns("/etc/kerf/kerf.toml")
	}
	path := w.path("../etc/kerf/kerf.toml")
	w.must(os.Remove(path))
	w.must(os.Symlink("nowhere", path))
	w.runUnder("", "-p", "go").exits(2).warns("cannot be read")
}

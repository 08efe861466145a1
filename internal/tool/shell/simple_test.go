//go:build unix

package shell

import (
	"strings"
	"testing"
)

func TestTheSimpleShellRefusesWhatCanHang(t *testing.T) {
	f := newFixture(t, Options{Simple: true})
	for command, why := range map[string]string{
		"ls | cat": "pipes", "ls |& cat": "pipes", "if true; then ls | cat; fi": "pipes",
		"echo $(ls)": "substitutions", "echo \"`ls`\"": "substitutions", "cat <(ls)": "substitutions",
		"cat <<END\n$(ls)\nEND": "substitutions", "sleep 1 &": "no &", "coproc cat": "coprocesses", "echo 'open": "cannot be parsed",
	} {
		f.refuses(runArgs{Command: "echo x >ran; " + command}, why)
	}
	f.equal(f.read("ran"), "")
	f.contains(f.shell.Tools()[0].Description, "No pipes")
}

func TestTheSimpleShellRunsEachPartInAShellOfItsOwn(t *testing.T) {
	f := newFixture(t, Options{Simple: true})
	if pids := strings.Fields(f.run("echo $$ && echo $$")); len(pids) != 2 || pids[0] == pids[1] {
		t.Errorf("the parts ran in %v", pids)
	}
	f.contains(f.do(runArgs{Command: "sleep 300; echo x >ran", Timeout: 0.05}).Text, "timed out")
	f.equal(f.read("ran"), "")
}

func TestTheSimpleShellAgreesWithAWholeOne(t *testing.T) {
	f := newFixture(t, Options{Simple: true})
	f.run("mkdir -p sub/deep")
	for _, command := range []string{
		"echo a && echo b; echo c\necho d", "false && echo a || echo b", "true || echo a && echo b", "false || false", "false && echo a",
		"! true && echo a; ! false && echo b", `echo 'a | b && $(c) &' "d;e" f\;g 2>&1`, "# only a comment",
		"cd sub && cd deep; pwd", "cd nowhere 2>/dev/null; pwd", "A=1; export B=$A; unset A; echo $A,$B", "n=1; n=$((n+1)); echo $n",
		"f() { echo $1; }; f a", "for i in 1 2; do echo $i; done; echo end", "{ echo a; false; } || echo b",
		"cat <<'END' && echo after\n$(a) | b\nEND\necho last", "echo a; exit 3; echo b", "false || exit; echo b",
		"sh -c 'exit 7'; echo $?; echo $?", "sh -c 'exit 7'; code=$?; true; echo $code",
		"set -e; false; echo a", "set -e; false || echo a; false && echo b; echo c", "trap 'echo last' EXIT; echo a",
	} {
		want, err := f.shell.Exec(t.Context(), Request{Command: command})
		f.check(err)
		if got := f.do(runArgs{Command: command}); got.Text != want.Text || state(got) != state(want) {
			t.Errorf("%s: got %q, want %q", command, got.Text, want.Text)
		}
	}
}

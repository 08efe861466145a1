package codex

import (
	"slices"
	"strings"
	"testing"

	"github.com/kerf/kerf/internal/config/foreign"
)

// files gives, for a file, its deny rules, and after a bar the guards that are skipped.
var files = map[string]string{
	`prefix_rule(pattern=["rm", "-rf"], decision="forbidden") # why`:                        "run_shell(rm -rf *) |",
	"prefix_rule(\n\t['git', ['push', \"a b\"],],\n  'FORBIDDEN',\n)":                       "run_shell(git push *) run_shell(git 'a b' *) |",
	"G = ['git']\nprefix_rule(pattern=G + ['gc'], decision='forbidden', match=[['#', '']])": "run_shell(git gc *) |",
	"for a in ['x', 'y']:\n  # each\n  prefix_rule([a], 'forbidden')\nprefix_rule(['z'])":   "run_shell(x *) run_shell(y *) |",
	"prefix_rule(['host:', '*'], 'forbidden', justification=\"\"\"two\nlines\"\"\")":        "run_shell('host:' '*' *) |",
	`network_rule(host="example.com", protocol="https", decision="deny")`:                   "net(example.com) |",
	"def f(a):\n  prefix_rule([a], 'forbidden')\nf('x')\nprefix_rule(['y'], 'forbidden')":   "run_shell(y *) | the rule at line 1 the rule at line 3",
	"# ours\rprefix_rule(['x'], 'forbidden')\r":                                             "run_shell(x *) |",
	"prefix_rule(['x'], 'never')":                                                           "| the rule at line 1",
	"prefix_rule(['x'":                                                                      "| the rule at line 1",
	"prefix_rule([" + strings.Repeat("['a', 'b'],", 40) + "], 'forbidden')":                 "| the rule at line 1",
	"a = ['x']\nfor _ in [" + strings.Repeat("'',", 64) + "]:\n  a = a + a":                 "| the rule at line 2",
	"a = " + strings.Repeat("[", 100_000):                                                   "| the rule at line 1",
}

func TestRules(t *testing.T) {
	for content, want := range files {
		setup := ReadRules(content)
		got := slices.Concat(setup.Deny, []string{"|"})
		for _, skipped := range setup.Skipped {
			got = append(got, skipped.What)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%.80q: got %q, want %q", content, got, want)
		}
	}
}

func FuzzRules(f *testing.F) {
	for content := range files {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content string) {
		setup := ReadRules(content)
		if err := foreign.CheckRules(append(setup.Deny, setup.Allow...)); err != nil {
			t.Error(err)
		}
	})
}

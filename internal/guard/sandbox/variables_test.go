//go:build linux

package sandbox

import (
	"testing"

	"github.com/kerf/kerf/internal/guard/sandbox/process"
)

func TestTokenVariablesAreHiddenUnlessPassed(t *testing.T) {
	each(t, confining, func(f *fixture) {
		f.config.Env = append(f.config.Env, "GITHUB_TOKEN=SECRET", "NPM_TOKEN=given")
		f.config.Pass = []string{"NPM_TOKEN=given"}
		f.hides("env; cat /proc/$PPID/environ")
		f.equal(f.ok("echo $NPM_TOKEN"), "given\n")
		if f.mode != inDocker {
			f.contains(f.explain(f.blocked("(echo ${GITHUB_TOKEN?}) || false"), true), `pass_env = ["GITHUB_TOKEN"]`)
		}
		p, out := f.start(process.Command{Script: "echo $GITHUB_TOKEN", Host: true})
		p.Wait()
		f.equal(out.String(), "SECRET\n")
	})
}

package sandbox

import (
	"context"
	"fmt"
	"os/exec"

	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
)

func (s *Sandbox) openOS(limits) error {
	network := s.planner.config.Net == "on"
	// It fails inside another sandbox, or if this macOS rejects the profile.
	probe := append(seatbeltArgv(&policy{}, network), "/usr/bin/true")
	cmd := exec.Command(probe[0], probe[1:]...)
	cmd.Env = []string{}
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("sandbox-exec: %w: %s", err, out)
	}
	confined := *s.host
	confined.confine = func(_ context.Context, request *supervisor.Request, p *policy) error {
		request.Argv = append(seatbeltArgv(p, network), request.Argv...)
		return nil
	}
	s.confined = &confined
	s.info = describe("seatbelt", network, "secrets unreadable; git and Kerf settings protected", "$TMPDIR (not /tmp)")
	s.info.HidesSecrets = true
	s.info.Gaps = []string{"the environment of your other processes, Kerf's included, may be readable", "only the job tool can stop what an earlier command started"}
	if !network {
		s.info.Gaps = append(s.info.Gaps, "the host's loopback ports can be reached")
	}
	return nil
}

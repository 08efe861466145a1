package sandbox

import (
	"context"
	"fmt"
	"slices"

	"github.com/kerf/kerf/internal/base/environ"
	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/guard/sandbox/backend"
	"github.com/kerf/kerf/internal/guard/sandbox/docker"
	"github.com/kerf/kerf/internal/guard/sandbox/network"
	"github.com/kerf/kerf/internal/guard/sandbox/policy"
)

// limits lets tests see what a lesser machine would get.
type limits struct {
	noNamespaces bool
	inContainer  bool // whose filter keeps the supervisor from its commands' descriptors
	landlockABI  int  // the highest to use, if not 0; negative for none
}

// choose opens the first back end that the mode allows and that works here. Only "auto" and "none" may end with none.
func (s *Sandbox) choose(ctx context.Context, l limits) error {
	env, hidden := withoutSecrets(s.config.Env, s.config.Pass)
	o := backend.Options{Planner: s.planner, Network: s.network, Shell: s.shell, Host: s.host, Env: env, Lifeline: s.lifeline, Notify: s.config.Notify}
	o.Observes = s.config.observes
	kinds := []struct {
		mode, name string
		open       func() error
	}{
		{"os", "OS", func() error { return s.openOS(ctx, o, l) }},
		{"docker", "Docker", func() error { return s.openDocker(ctx, o) }},
	}
	var reasons []string
	for _, kind := range kinds {
		if s.config.Mode != "auto" && s.config.Mode != kind.mode {
			continue
		}
		err := errWholeDisk
		if !slices.ContainsFunc(s.planner.Roots(), policy.IsDiskRoot) {
			err = kind.open()
		}
		if s.confined != nil {
			if kind.mode == "os" { // a container has none of the host's variables, hidden or not
				s.hiddenVariables = hidden
			}
			return err
		}
		if s.config.Mode != "auto" {
			return fmt.Errorf("the %s sandbox cannot start: %w; fix that, or choose another with --sandbox", kind.name, err)
		}
		reasons = append(reasons, fmt.Sprintf("no %s sandbox: %v", kind.name, err))
	}
	s.useNone(reasons)
	return ctx.Err()
}

// use has commands run in b from now on.
func (s *Sandbox) use(b backend.Backend) {
	s.confined = b
	s.info = b.Info()
	s.closers = append(s.closers, b.Close)
}

func (s *Sandbox) openDocker(ctx context.Context, o backend.Options) error {
	b, err := docker.New(ctx, o, docker.Config{Image: s.config.Image, Name: s.config.Container, Pass: s.config.Pass})
	if err != nil {
		return err
	}
	s.use(b)
	return nil
}

// useNone has commands run on the host. reasons say why there is no sandbox.
func (s *Sandbox) useNone(reasons []string) {
	if reach := s.network.Reach; reach == network.Off || reach == network.Ask {
		reasons = append(reasons, "the network cannot be turned off or filtered without a sandbox")
	}
	s.network.Settle(network.On, true)
	fate := "ends when Kerf exits, even under nohup"
	if s.KeepsJobs() {
		fate = "runs on after Kerf exits"
	}
	s.info = backend.Info{
		Kind:     "none",
		Net:      network.On,
		Gaps:     reasons,
		Summary:  "commands run on the host, with all of your access",
		ForModel: "Commands run in " + s.shell.Describe() + " on the user's machine, with no sandbox. What they start " + fate + ".",
	}
}

// withoutSecrets returns env less the variables that hold credentials, unless they are passed, and the names of those left out.
func withoutSecrets(env, passed []string) (kept, hidden []string) {
	for _, variable := range env {
		if name := environ.Name(variable); secret.IsVariable(name) && !slices.Contains(passed, variable) {
			hidden = append(hidden, name)
		} else {
			kept = append(kept, variable)
		}
	}
	return kept, hidden
}

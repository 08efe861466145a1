package approval

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/guard/permit"
	"github.com/kerf/kerf/internal/guard/sandbox/policy"
	"github.com/kerf/kerf/internal/project"
)

// Guard readies a folder's sandbox for a command, given the paths that undo cannot cover.
// It returns those that the command will be able to change all the same.
func (g *Gate) Guard(ctx context.Context, folder *project.Folder, uncovered []string) (writable []string) {
	rules := g.Limits(folder)
	granted, short := rules.Shortfall(uncovered)
	grants := policy.Grants{ReadOnly: short.Paths, Needed: short.Rules(), Writable: rules.WritableElsewhere()}
	if folder.Sandbox.Info().HidesSecrets {
		var err error
		if grants.Locked, err = rules.Locked(ctx); err != nil { // a change to one is still taken back
			slog.Warn("cannot list the files to make read-only", "error", err)
		}
		grants.Locked = append(grants.Locked, rules.Workspace.Protected()...)
	}
	folder.Sandbox.SetGrants(grants)
	if rules.Mode == permit.Yolo && len(granted) > 0 {
		g.log.WarnOnce("Undo cannot cover " + permit.Shortfall{Paths: granted}.Names(rules.Workspace) + ", and with --yolo commands may change that.")
	}
	if !folder.Sandbox.Info().HidesSecrets {
		return uncovered
	}
	if len(short.Paths) > 0 {
		g.log.WarnOnce(fmt.Sprintf("Undo cannot cover %s, so commands cannot change that. To let them: %s.", short.Names(rules.Workspace), g.howToGrant(short)))
	}
	return granted
}

// Limits returns the rules and the scope, as they hold in a folder.
func (g *Gate) Limits(folder *project.Folder) permit.Policy {
	rules := g.rules()
	rules.Workspace = folder.Workspace()
	return rules
}

// howToGrant returns what the user is to type.
func (g *Gate) howToGrant(short permit.Shortfall) string {
	var steps []string
	for _, rule := range short.Rules() {
		if g.asker == nil {
			steps = append(steps, "--allow '"+strings.ReplaceAll(rule, "'", `'\''`)+"'")
		} else {
			steps = append(steps, "/allow "+rule)
		}
	}
	return strings.Join(steps, " ")
}

// CheckCover refuses to begin a run in which commands could change what undo cannot cover, and nobody could be asked about that.
func (g *Gate) CheckCover(ctx context.Context, in Scope) error {
	policy := g.policy(in)
	if g.asker != nil || policy.Plan {
		return nil
	}
	if policy.HidesSecrets || policy.Mode == permit.Yolo {
		return nil
	}
	uncovered, err := in.Undo.Gaps(ctx, false)
	_, short := policy.Shortfall(uncovered)
	if err != nil || len(short.Paths) == 0 {
		return err
	}
	return &config.UsageError{Err: fmt.Errorf("undo cannot cover %s, and commands cannot be kept from changing that here; to let them, add %s, or that rule to allow in kerf.toml",
		short.Names(policy.Workspace), g.howToGrant(short))}
}

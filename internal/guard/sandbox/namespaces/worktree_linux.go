package namespaces

import (
	"context"
	"io"
	"os"
	"slices"

	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/guard/sandbox/policy"
	"github.com/kerf/kerf/internal/guard/sandbox/process"
	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
	"github.com/kerf/kerf/internal/store/worktree"
)

// showWorktree adds to rules what a worktree borrows, and shows the whole copy at its project's path too. So an
// editable install or a build's cache leads to the copy, and so does a path that leaves the project and comes back.
func (b *Backend) showWorktree(rules *supervisor.Rules, p *policy.Policy) error {
	tree := b.tree
	if tree == nil {
		return nil
	}
	for _, c := range tree.Copies() {
		rules.Mirrors = append(rules.Mirrors, supervisor.Bind{Source: c.Path, Target: c.ShownAt})
		rules.Binds = slices.DeleteFunc(rules.Binds, func(bind supervisor.Bind) bool { return workspace.Within(c.ShownAt, bind.Target) })
	}
	slices.SortFunc(rules.Mirrors, supervisor.Bind.Compare)
	for _, loan := range tree.Loans() {
		if b.options.Observes {
			loan.Work = "" // it sees the folder as the user has it
		}
		bind := supervisor.Bind{Source: loan.From, Target: loan.To, Work: loan.Work, Writable: loan.Work != ""}
		if bind.Writable {
			if err := os.MkdirAll(loan.Work, 0o700); err != nil {
				return err
			}
			bind.Writable = p.At(loan.To) == policy.Write
		}
		rules.Binds = append(rules.Binds, bind)
	}
	slices.SortStableFunc(rules.Binds, supervisor.Bind.Compare)
	return nil
}

// TryOverlays has the worktree's borrowed folders copied in if they cannot be mounted, as on a network's file system.
func (b *Backend) TryOverlays(ctx context.Context) error {
	if b.tree == nil || b.options.Observes || !slices.ContainsFunc(b.tree.Loans(), func(loan worktree.Loan) bool { return loan.Work != "" }) {
		return nil
	}
	p, err := b.options.Planner.Plan(ctx, policy.Needs{})
	if err != nil {
		return err
	}
	p.Home = "" // its layers are tried later
	probe, err := b.Start(ctx, process.Command{Script: ":", Dir: "/", Output: io.Discard}, p)
	if err != nil {
		return b.tree.Fill()
	}
	probe.Wait()
	return nil
}

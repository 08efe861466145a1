package files

import (
	"context"

	"github.com/kerf/kerf/internal/tool/lsp"
)

// feedback returns what is newly wrong after revisions were saved, to be added to the result.
func (f files) feedback(ctx context.Context, revisions ...*revision) (notes string) {
	var changes []lsp.Change
	for _, r := range revisions {
		unchanged := r.info != nil && !r.remove && r.before == r.after
		notes += r.droppedOutputs()
		if r.notText || r.book != nil || unchanged {
			continue
		}
		changes = append(changes, lsp.Change{Path: r.path, Before: r.before, After: r.after, Created: r.info == nil, Deleted: r.remove})
		if f.Syntax != nil && !r.remove {
			if note := f.Syntax.Check(ctx, r.path, r.before, r.after); note != "" {
				notes += "\n" + oneLine(r.name) + ": " + note
			}
		}
	}
	if f.Servers != nil {
		if note := f.Servers.Check(ctx, changes); note != "" {
			notes += "\n" + note
		}
	}
	return notes
}

package acp

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/protocol"
)

const maxCommandTitle = 120 // characters

// maxWholeDiff is how many bytes a file's two versions may have, and still go to the editor's own diff view.
const maxWholeDiff = 2 << 20

// titleOf puts no colon after the action, since CodeCompanion cuts a title there. It keeps whole what starts in backticks.
func titleOf(label effect.Effect) string {
	title := strings.TrimSpace(label.Action + " " + label.Target)
	if command := label.Command; command != nil && label.Kind == effect.Execute {
		title = "`" + display.Line(command.Script, maxCommandTitle) + "`"
		if command.Host {
			title += " on the host"
		}
	}
	if label.Dir != "" {
		title += " (in " + label.Dir + ")"
	}
	return title
}

func kindOf(described effect.Effect) sdk.ToolKind {
	return [...]sdk.ToolKind{
		effect.Other: sdk.ToolKindOther, effect.Read: sdk.ToolKindRead, effect.Search: sdk.ToolKindSearch, effect.Edit: sdk.ToolKindEdit,
		effect.Execute: sdk.ToolKindExecute, effect.Fetch: sdk.ToolKindFetch, effect.Think: sdk.ToolKindThink,
	}[described.Kind]
}

// locations returns the files that a call reads or changes, for an editor that follows the agent.
func (v *view) locations(described effect.Effect) (locations []sdk.ToolCallLocation) {
	paths := described.Writes
	if described.Kind == effect.Read {
		paths = described.Reads
	}
	for _, path := range paths {
		location := sdk.ToolCallLocation{Path: v.absolute(path)}
		if info, err := os.Stat(location.Path); path == "" || (err == nil && info.IsDir()) {
			continue
		}
		if line := int64(described.Line); line > 0 && line < 1<<32 {
			location.Line = &line
		}
		locations = append(locations, location)
	}
	return locations
}

// proposal shows all that the user is asked to approve, of which the title may be only the start.
func (v *view) proposal(q *protocol.Question) []sdk.ToolCallContent {
	if len(q.Changes) > 0 {
		return v.diffs(q.Changes)
	}
	if command := q.Effect.Command; command != nil {
		return []sdk.ToolCallContent{code("sh", command.Script)}
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, q.Call.Args, "", "  ") // they were checked when recorded
	return []sdk.ToolCallContent{code("json", indented.String())}
}

// outcome shows a result. A journal holds only the diff of a change, so a replayed call has no changes.
func (v *view) outcome(result *kerf.Result, changes []effect.Change) []sdk.ToolCallContent {
	var content []sdk.ToolCallContent
	switch {
	case result.Diff != "" && len(changes) > 0:
		content = v.diffs(changes)
	case result.Diff != "":
		content = append(content, code("diff", result.Diff))
	}
	if result.Text != "" && (result.Diff == "" || result.IsError) {
		content = append(content, code("", result.Text))
	}
	for _, image := range result.Images {
		content = append(content, sdk.ToolContent(imageBlock(image)))
	}
	return content
}

func (v *view) diffs(changes []effect.Change) (content []sdk.ToolCallContent) {
	for _, change := range changes {
		content = append(content, v.diff(change))
	}
	return content
}

func (v *view) diff(change effect.Change) sdk.ToolCallContent {
	switch {
	case len(change.Old)+len(change.New) > maxWholeDiff:
	case strings.HasPrefix(change.Diff, "--- /dev/null\n") || change.Old+change.New == "":
		return sdk.ToolDiffContent(v.absolute(change.Path), change.New)
	case change.Old != "":
		return sdk.ToolDiffContent(v.absolute(change.Path), change.New, change.Old)
	}
	return code("diff", change.Diff) // its header tells of an old version that is not text
}

// code shows text exactly, in an editor that reads content as Markdown.
func code(language, s string) sdk.ToolCallContent {
	return sdk.ToolContent(sdk.TextBlock(display.Fenced(language, s)))
}

func planOf(steps []effect.Step) sdk.SessionUpdate {
	entries := []sdk.PlanEntry{}
	for _, step := range steps {
		status := sdk.PlanEntryStatusPending
		switch step.State {
		case effect.Doing:
			status = sdk.PlanEntryStatusInProgress
		case effect.Done:
			status = sdk.PlanEntryStatusCompleted
		}
		entries = append(entries, sdk.PlanEntry{Content: display.Printable(step.Text), Priority: sdk.PlanEntryPriorityMedium, Status: status})
	}
	return sdk.UpdatePlan(entries...)
}

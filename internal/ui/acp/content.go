package acp

import (
	"bytes"
	"encoding/json"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/describe"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/tool/files"
)

// maxWholeDiff is how many bytes a file's two versions may have, and still go to the editor's own diff view.
const maxWholeDiff = 2 << 20

func titleOf(call kerf.Call) string {
	label := describe.Call(call)
	title := label.Title()
	if label.Dir != "" {
		title += " (in " + label.Dir + ")"
	}
	return title
}

func kindOf(call kerf.Call) sdk.ToolKind {
	switch call.Name {
	case "read_file", "list_dir":
		return sdk.ToolKindRead
	case "write_file", "edit_file":
		return sdk.ToolKindEdit
	case "glob", "grep":
		return sdk.ToolKindSearch
	case "run_shell", "job":
		return sdk.ToolKindExecute
	case "web_search", "read_url":
		return sdk.ToolKindFetch
	case "task":
		return sdk.ToolKindThink
	}
	return sdk.ToolKindOther
}

// locations returns the file that a call reads or changes, for an editor that follows the agent.
func (v *view) locations(call kerf.Call) []sdk.ToolCallLocation {
	var args struct {
		Path   string
		Offset int64
	}
	_ = json.Unmarshal(call.Args, &args) // what does not fit stays empty
	if args.Path == "" || call.Name != "read_file" && kindOf(call) != sdk.ToolKindEdit {
		return nil
	}
	location := sdk.ToolCallLocation{Path: v.absolute(args.Path)}
	if args.Offset > 0 && args.Offset < 1<<32 {
		location.Line = &args.Offset
	}
	return []sdk.ToolCallLocation{location}
}

func (v *view) absolute(path string) string {
	if at, err := v.workspace.Locate(path); err == nil {
		return at.Path
	}
	return path
}

// proposal shows all that the user is asked to approve, of which the title may be only the start.
func (v *view) proposal(q session.Question) sdk.ToolCallContent {
	var args struct{ Command string }
	switch {
	case q.Change != nil:
		return v.diff(*q.Change)
	case q.Call.Name == "run_shell" && json.Unmarshal(q.Call.Args, &args) == nil:
		return code("sh", args.Command)
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, q.Call.Args, "", "  ") // they were checked when recorded
	return code("json", indented.String())
}

// outcome shows a result. A journal holds only the diff of a change, so a replayed call has no change.
func (v *view) outcome(result *kerf.Result, change *files.Change) []sdk.ToolCallContent {
	var content []sdk.ToolCallContent
	switch {
	case result.Diff != "" && change != nil:
		content = append(content, v.diff(*change))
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

func (v *view) diff(change files.Change) sdk.ToolCallContent {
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

// Package describe puts calls and figures into the few words that every front end shows.
package describe

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
)

const maxTarget = 120 // characters

// A Label says what a call does. Each field is one printable line.
// It is a summary: an approval must show the call itself.
type Label struct {
	Icon   string
	Action string // "Read file", "Run inline Python"
	Target string // the path, pattern or command; may be empty
	Dir    string // where a command runs, if the call says
}

// Title returns the action, and the target if there is one.
func (l Label) Title() string { return strings.TrimSuffix(l.Action+": "+l.Target, ": ") }

type arguments struct {
	Path, Pattern, Command, Dir, Query, URL, Prompt string

	ID                     json.RawMessage // models send it as a string or a number
	Background, Host, Kill bool
}

// Call labels a call.
func Call(call kerf.Call) Label {
	var args arguments
	_ = json.Unmarshal(call.Args, &args) // what does not fit stays empty
	label := labelOf(call, args)
	label.Action, label.Target, label.Dir = display.Line(label.Action, maxTarget), display.Line(label.Target, maxTarget), display.Line(label.Dir, maxTarget)
	return label
}

func labelOf(call kerf.Call, args arguments) Label {
	within := args.Pattern
	if args.Path != "" {
		within += " in " + args.Path
	}
	switch call.Name {
	case "read_file":
		return Label{Icon: "📄", Action: "Read file", Target: args.Path}
	case "write_file":
		return Label{Icon: "📝", Action: "Write file", Target: args.Path}
	case "edit_file":
		return Label{Icon: "📝", Action: "Edit file", Target: args.Path}
	case "list_dir":
		return Label{Icon: "📂", Action: "List files", Target: cmp.Or(args.Path, ".")}
	case "glob":
		return Label{Icon: "📂", Action: "Find files", Target: within}
	case "grep":
		return Label{Icon: "🔍", Action: "Search", Target: within}
	case "web_search":
		return Label{Icon: "🌐", Action: "Search the web", Target: args.Query}
	case "read_url":
		return Label{Icon: "🌐", Action: "Read page", Target: args.URL}
	case "task":
		return Label{Icon: "🤖", Action: "Research", Target: args.Prompt}
	case "job":
		label := Label{Icon: "⏳", Action: "Check job", Target: strings.Trim(string(args.ID), `"`)}
		if args.Kill {
			label.Action = "Stop job"
		}
		return label
	case "run_shell":
		label := command(args.Command)
		label.Dir = args.Dir
		if args.Host {
			label.Action += " on the host"
		}
		if args.Background {
			label.Action += " in the background"
		}
		return label
	}
	return Label{Icon: "🔧", Action: call.Name, Target: strings.TrimPrefix(string(call.Args), "{}")}
}

// Package effect is the language in which a tool describes one call before it runs.
// Approval, undo, hooks and the front ends read the description, and know no tool by name.
package effect

import (
	"cmp"
	"encoding/json"
	"strings"
)

// An Effect is what one call would do. The zero Effect describes nothing, so such a call needs approval.
type Effect struct {
	Label
	Kind Kind `json:"kind,omitzero"`

	// Path is the file or folder that the call is about, as the model wrote it, and Line a line in it.
	Path string `json:"path,omitzero"`
	Line int    `json:"line,omitzero"`

	Reads   []string `json:"reads,omitzero"`  // files and folders, as the model wrote them
	Writes  []string `json:"writes,omitzero"` // likewise
	Command *Command `json:"command,omitzero"`
	URL     string   `json:"url,omitzero"`
	// Service is an address that the call reaches, and that the user chose, such as a search engine's.
	Service string `json:"service,omitzero"`
	// Agent is the name of the sub-agent that the call starts.
	Agent string `json:"agent,omitzero"`

	// Harmless says that the call needs no approval, though it names nothing above.
	Harmless bool `json:"harmless,omitzero"`
	// Unseen says why Kerf cannot tell what the call does, which needs approval: "runs on an MCP server".
	Unseen string `json:"unseen,omitzero"`
	// MayChange says that the call may change something that Writes and Command do not show. Plan mode refuses it.
	MayChange bool `json:"may_change,omitzero"`
	// Waits says that the same call is rightly made again and again until its result has an exit code.
	Waits bool `json:"waits,omitzero"`
	// Sleeps says that the call lets time pass, so that repeating it is polling.
	Sleeps bool `json:"sleeps,omitzero"`
	// CountsAs names other tools whose rules and hooks cover this call too.
	CountsAs []string `json:"counts_as,omitzero"`
	// Parts restates the call for the hooks of those tools, which expect one file and their own arguments.
	Parts []Part `json:"parts,omitzero"`
	// Plan, if not nil, is the plan that the call sets.
	Plan []Step `json:"plan,omitzero"`
}

// A Part is what a call does to one file, as a call of the tools in CountsAs would say it.
type Part struct {
	Tool    string          `json:"tool,omitzero"` // the nearest of them
	Path    string          `json:"path,omitzero"`
	Args    json.RawMessage `json:"args,omitzero"`
	Removes bool            `json:"removes,omitzero"` // the file is gone afterwards
}

// A Step is one item of the model's plan.
type Step struct {
	Text  string `json:"text"`
	State string `json:"state"`
}

// The states of a Step.
const (
	Open  = "open"
	Doing = "doing"
	Done  = "done"
)

// Described reports whether e says anything that a decision could rest on.
func (e Effect) Described() bool {
	namesSomething := len(e.Reads)+len(e.Writes) > 0 || e.Command != nil || e.URL != ""
	return namesSomething || e.Harmless || e.Unseen != ""
}

// Place returns the file or folder in which the call works, or "".
func (e Effect) Place() string { return cmp.Or(e.Dir, e.Path) }

// A Command is a shell script that a call runs.
type Command struct {
	Script string `json:"script,omitzero"`
	Dir    string `json:"dir,omitzero"`  // "" is the workspace
	Host   bool   `json:"host,omitzero"` // it asks to run outside the sandbox
}

// Kind sorts calls for a front end.
type Kind int

// The kinds of call.
const (
	Other Kind = iota
	Read
	Search
	Edit
	Execute
	Fetch
	Think
)

// A Label says in a few words what a call does. It is a summary: an approval must show the call itself.
type Label struct {
	Icon   string `json:"icon,omitzero"`
	Action string `json:"action,omitzero"` // "Read file", "Run inline Python"
	Target string `json:"target,omitzero"` // the path, pattern or command; may be empty
	Dir    string `json:"dir,omitzero"`    // where a command runs, if the call says
}

// Title returns the action, and the target if there is one.
func (l Label) Title() string { return strings.TrimSuffix(l.Action+": "+l.Target, ": ") }

// A Change is what a call would do to one file.
type Change struct {
	Path string `json:"path,omitzero"` // relative to the workspace if inside it
	Old  string `json:"old,omitzero"`  // the whole text; empty for a new, binary or very large file
	New  string `json:"new,omitzero"`
	Diff string `json:"diff,omitzero"` // unified, and cut if long
}

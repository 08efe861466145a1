package protocol

import (
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
)

// Status is a session at a glance.
type Status struct {
	ID       string   `json:"id"`
	Name     string   `json:"name,omitempty"` // from OpRename
	Dir      string   `json:"dir"`
	Worktree string   `json:"worktree,omitempty"` // where it works in place of Dir, if anywhere
	Mounts   []string `json:"mounts,omitempty"`
	Branch   string   `json:"branch,omitempty"`
	Saved    bool     `json:"saved"` // it is on disk, and can be resumed
	Sandbox  Sandbox  `json:"sandbox"`

	Model    string  `json:"model"`            // PROVIDER/ID
	Effort   string  `json:"effort,omitempty"` // as really sent; "" if the model has no levels
	Thinking bool    `json:"thinking"`
	Plan     bool    `json:"plan"`
	Yolo     bool    `json:"yolo"`
	Check    string  `json:"check,omitempty"`
	MaxSteps int     `json:"max_steps,omitempty"`
	MaxCost  float64 `json:"max_cost,omitempty"`

	LastTurn Ending       `json:"last_turn"`
	Tokens   int          `json:"tokens"`         // of context in use
	Window   int          `json:"window"`         // of context in all
	Last     *kerf.Charge `json:"last,omitempty"` // the conversation's latest request
	Spend    Spend        `json:"spend"`          // the whole session's
}

// Activity is what a session is doing at one moment.
type Activity struct {
	Running    bool     `json:"running,omitempty"`     // a turn is
	Doing      string   `json:"doing,omitempty"`       // in a few words, if a turn is running
	WaitingFor string   `json:"waiting_for,omitempty"` // the question or the plan that waits for the user, in a line
	Jobs       int      `json:"jobs,omitempty"`        // that are running
	Last       *Outcome `json:"last,omitempty"`        // of the last turn in this process, without its Diff
	Unsent     []Prompt `json:"unsent,omitempty"`      // what the last turn handed back, in this process or an earlier one
	LeftOver   []Prompt `json:"left_over,omitempty"`   // messages from before an interruption, which go in with the next turn
}

// IsIdle reports whether closing the session would lose nothing.
func (a Activity) IsIdle() bool { return !a.Running && a.WaitingFor == "" && a.Jobs == 0 }

// PlanWaits is Activity.WaitingFor after a turn whose answer is a plan.
const PlanWaits = "Accept the plan?"

// An Ending is how far a turn got.
type Ending string

// The endings.
const (
	TurnDone      Ending = "done"      // or there is no turn
	TurnCancelled Ending = "cancelled" // by the user, who may not want it to go on
	TurnStopped   Ending = "stopped"   // by a crash, a signal, a failure or a limit; or it is still running
)

// Sandbox says where commands run.
type Sandbox struct {
	Kind    string   `json:"kind"`           // namespaces, landlock, seatbelt, docker or none
	Summary string   `json:"summary"`        // what it enforces
	Gaps    []string `json:"gaps,omitempty"` // what it cannot enforce here
}

// Spend is a kerf.Spend.
type Spend struct {
	Requests  int        `json:"requests"`
	Usage     kerf.Usage `json:"usage"`
	CostUSD   *float64   `json:"cost_usd"` // nil when the price of any request is unknown
	Estimated bool       `json:"estimated,omitempty"`
}

// A FileChange is one path that was added, modified or deleted.
type FileChange struct {
	Path string `json:"path"` // with slashes, and relative to the workspace if in it
	Kind string `json:"kind"`
}

// Undone says what an undo, a redo or a rewind did.
type Undone struct {
	Prompt    string `json:"prompt"`               // of the turn
	Report    string `json:"report"`               // for the user, a line for each file
	WhereKept string `json:"where_kept,omitempty"` // a sentence that says where to find what was replaced or removed
}

// A Model is one that OpSetModel accepts under Name.
type Model struct {
	Name  string `json:"name"`
	Ref   string `json:"ref"`   // PROVIDER/ID
	About string `json:"about"` // its price, and what the name stands for
}

// A Skill is what a prompt can open with, as /NAME.
type Skill struct {
	Name        string `json:"name"`
	Takes       string `json:"takes,omitempty"` // its arguments
	Description string `json:"description,omitempty"`
	Path        string `json:"path,omitempty"` // of its file; "" for an MCP server's prompt
}

// A Job is a command that has gone to the background.
type Job struct {
	ID       string    `json:"id"`
	Command  string    `json:"command"` // with keys masked
	Started  time.Time `json:"started"`
	Running  bool      `json:"running"`
	ExitCode int       `json:"exit_code"`
}

// A Permission is a rule in force.
type Permission struct {
	Rule     string `json:"rule"`
	Denies   bool   `json:"denies,omitempty"`
	Confirms bool   `json:"confirms,omitempty"` // its calls always ask
	Origin   string `json:"origin"`             // in words
	// Revocable says that OpRevoke can take it back. The others are changed where they are written.
	Revocable bool `json:"revocable,omitempty"`
}

// A Server is an MCP server.
type Server struct {
	Name     string `json:"name"`
	State    string `json:"state"`
	Error    string `json:"error,omitempty"`
	Tools    int    `json:"tools"`
	Tokens   int    `json:"tokens"`              // that its tools take in each request
	OnDemand bool   `json:"on_demand,omitempty"` // the model finds its tools by a search instead
}

// A ContextShare is one part of what fills the context window.
type ContextShare struct {
	Name   string `json:"name"`
	Tokens int    `json:"tokens"` // an estimate
}

// A LoadedFile is a file that tells the model what to do.
type LoadedFile struct {
	Kind   string `json:"kind"`             // instructions, skill, command or agent
	Path   string `json:"path"`             // as the user would write it
	Name   string `json:"name,omitempty"`   // of all but instructions
	Tokens int    `json:"tokens,omitempty"` // of instructions, by estimate; the others are read when they are used
}

// About returns the file's name or size.
func (f LoadedFile) About() string {
	if f.Name != "" {
		return f.Name
	}
	return "about " + display.Tokens(f.Tokens) + " tokens"
}

// An Expense is one request.
type Expense struct {
	kerf.Charge
	Time    time.Time `json:"time"`
	Turn    int       `json:"turn"`              // counts the user's tasks, from 1
	Side    bool      `json:"side,omitempty"`    // it is outside the conversation, as a summary's or a sub-agent's
	Refresh bool      `json:"refresh,omitempty"` // it only kept the cache warm
	Miss    string    `json:"miss,omitempty"`    // why a cache that the request before had warmed was not used
}

// Savings is an estimate of what was saved, in USD. A figure is negative if it cost more than it saved.
type Savings struct {
	Refreshes     int     `json:"refreshes"`
	ByRefreshes   float64 `json:"by_refreshes"`
	Compactions   int     `json:"compactions"` // those made for their price
	ByCompactions float64 `json:"by_compactions"`
}

// A Location is a path, resolved.
type Location struct {
	Path  string `json:"path"`  // absolute
	Short string `json:"short"` // relative to the workspace, if in it
}

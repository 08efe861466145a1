package protocol

import (
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
)

// An Op names a command. The comment on each names the fields of Command that it reads, and of Result that it sets.
type Op string

// Opening and closing.
const (
	OpStart Op = "start" // opens the journal, settings, model and sandbox; after an error the session is closed
	OpClose Op = "close" // waits for running work, and ends all that the session started; gives Unapplied; with Interrupt, a plan goes on waiting
)

// The life of a session that serves a socket. Its server answers these, and for a client that does not own
// the session it takes OpClose to mean only that the client leaves.
const (
	OpDetach  Op = "detach"  // lets the session go on without the client that started it
	OpStop    Op = "stop"    // cancels the running work, and closes the session for every client
	OpRelease Op = "release" // closes a detached session that is idle and has no other user, or fails with ErrBusy; with On, despite its jobs
)

// Turns and the queue. Those that start a turn give Turn, and fail with ErrBusy while other work runs.
// A prompt is stored before its hooks run. After an interruption or a kill, OpResume or the next turn takes it.
// The exception is one that starts a turn where nobody attends: its client learns nothing until that turn ends.
const (
	OpSubmit     Op = "submit"      // starts a turn with Prompt
	OpResume     Op = "resume"      // goes on where the session stopped; a finished turn gives its answer, after any check
	OpAcceptPlan Op = "accept_plan" // turns plan mode off, and starts a turn with GoAhead
	OpReview     Op = "review"      // has an agent with a fresh context look for faults in the change that Review names
	// OpSend queues Prompt for the running turn's next step, or starts a turn with it if none runs. If the turn
	// does not take it, it starts the next turn or, after a failure or a cancel, comes back in Outcome.Unsent.
	OpSend     Op = "send"
	OpSteer    Op = "steer"    // queues Prompt for the next step, of this turn or of a later one
	OpWithdraw Op = "withdraw" // takes the newest message out of the queue; gives Prompt, if there was one
)

// Commands that act at once, also during a turn.
const (
	OpCancel     Op = "cancel"     // stops the running work, and refuses a message whose hooks run; with Interrupt, a turn is left to go on at the next resume
	OpAnswer     Op = "answer"     // gives Answer to the question that has its ID
	OpBackground Op = "background" // makes a job of the command that the turn is waiting for
	OpSetPlan    Op = "set_plan"   // turns plan mode On or off, from the next call on
	OpMount      Op = "mount"      // lets commands and file tools work in the folder at Path too
	OpAllow      Op = "allow"      // grants the rule Text for the project
	OpRevoke     Op = "revoke"     // takes back the rule Text, as OpPermissions gives it
)

// Commands that need the session to themselves. They fail with ErrBusy while other work runs.
const (
	OpSetModel      Op = "set_model"      // Text is as for --model
	OpSetEffort     Op = "set_effort"     // Text is as for --effort
	OpSetThinking   Op = "set_thinking"   // turns thinking On or off
	OpSetCheck      Op = "set_check"      // Text is the command that must pass before a turn ends; "" is none
	OpRename        Op = "rename"         // Text is the name that lists show in place of the first prompt
	OpCompact       Op = "compact"        // summarises the conversation, giving weight to Text
	OpShell         Op = "shell"          // runs Text on the host, for the model to see with the next message; gives Output
	OpUndo          Op = "undo"           // takes back the last turn; gives Undone
	OpRedo          Op = "redo"           // takes back the last undo or rewind; gives Undone
	OpRewind        Op = "rewind"         // goes back to just before the prompt whose entry is Seq, with the files unless KeepFiles; gives Undone
	OpPreviewRewind Op = "preview_rewind" // gives the Changes that OpRewind would make, and their diff as Text
	OpFork          Op = "fork"           // copies the conversation into a new session; gives its id as Text
)

// Queries. They change nothing, may come at any time after OpStart, and never wait for a client.
const (
	OpStatus      Op = "status"      // gives Status; its cost grows with the history
	OpActivity    Op = "activity"    // gives Activity, at a cost that does not grow
	OpHistory     Op = "history"     // gives History: every entry, rewound or not
	OpTranscript  Op = "transcript"  // gives Events: one for each entry that no rewind has taken back, and the Seq to subscribe after
	OpDiff        Op = "diff"        // gives the last turn's changes to files as Text, a unified diff
	OpExport      Op = "export"      // Text is a format; gives the conversation in it as Text
	OpModels      Op = "models"      // gives the Models that the user's keys and settings reach
	OpSkills      Op = "skills"      // gives Skills, with the prompts of the MCP servers that have started
	OpJobs        Op = "jobs"        // gives Jobs
	OpPermissions Op = "permissions" // gives the Permissions in force, those that deny first
	OpServers     Op = "servers"     // gives the MCP Servers
	OpContext     Op = "context"     // gives the Shares of the context window, the largest first, and the Loaded files
	OpExpenses    Op = "expenses"    // gives Expenses, the oldest first, and Savings
	OpDescribe    Op = "describe"    // gives the Effect of Call, whose arguments may be incomplete
	OpLocate      Op = "locate"      // gives the Location of Path, as a file tool would read it
	OpFiles       Op = "files"       // gives the workspace's Files, up to Limit of them
	OpRedact      Op = "redact"      // gives Text with the session's keys masked
)

// StartsTurn reports whether the command may start work that goes on after it has returned.
func (op Op) StartsTurn() bool {
	switch op {
	case OpSubmit, OpResume, OpAcceptPlan, OpReview, OpSend:
		return true
	}
	return false
}

// GoAhead is the message that follows a plan which the user accepts.
const GoAhead = "Go ahead with the plan."

// ShellCallID is the Event.CallID of the output of OpShell.
const ShellCallID = "!"

// A Command is a client's request to a session.
type Command struct {
	Op Op `json:"op"`

	Prompt    Prompt    `json:"prompt,omitzero"`
	Answer    Answer    `json:"answer,omitzero"`
	Call      kerf.Call `json:"call,omitzero"`
	Review    Review    `json:"review,omitzero"`
	Text      string    `json:"text,omitempty"`
	Path      string    `json:"path,omitempty"`
	Seq       int       `json:"seq,omitempty"`
	Limit     int       `json:"limit,omitempty"`
	On        bool      `json:"on,omitempty"`
	Interrupt bool      `json:"interrupt,omitempty"`
	KeepFiles bool      `json:"keep_files,omitempty"`
}

// SubmitOrResume returns the command that works on prompt or, if that is empty, finishes the last turn.
func SubmitOrResume(prompt Prompt) Command {
	if prompt.IsEmpty() {
		return Command{Op: OpResume}
	}
	return Command{Op: OpSubmit, Prompt: prompt}
}

// A Result is what a command gives. It may come with an error.
type Result struct {
	// Event is the number of the last event that the command caused, or 0 if a client need wait for none.
	Event int `json:"event,omitempty"`
	// Turn is the id of the turn that the command started or added to.
	Turn   int  `json:"turn,omitempty"`
	Queued bool `json:"queued,omitempty"` // the prompt is stored in the queue, and has started no turn
	// Seq is that of the newest entry that the result accounts for.
	Seq int `json:"seq,omitempty"`
	// Unapplied is the worktree of a closed session, if that holds work.
	Unapplied string `json:"unapplied,omitempty"`

	Text        string         `json:"text,omitempty"`
	Prompt      *Prompt        `json:"prompt,omitempty"`
	Output      kerf.Output    `json:"output,omitzero"`
	Undone      Undone         `json:"undone,omitzero"`
	Changes     []FileChange   `json:"changes,omitempty"`
	Status      Status         `json:"status,omitzero"`
	Activity    Activity       `json:"activity,omitzero"`
	History     kerf.History   `json:"history,omitempty"`
	Events      []Event        `json:"events,omitempty"`
	Models      []Model        `json:"models,omitempty"`
	Skills      []Skill        `json:"skills,omitempty"`
	Jobs        []Job          `json:"jobs,omitempty"`
	Permissions []Permission   `json:"permissions,omitempty"`
	Servers     []Server       `json:"servers,omitempty"`
	Shares      []ContextShare `json:"shares,omitempty"`
	Loaded      []LoadedFile   `json:"loaded,omitempty"`
	Expenses    []Expense      `json:"expenses,omitempty"`
	Savings     Savings        `json:"savings,omitzero"`
	Effect      effect.Effect  `json:"effect,omitzero"`
	Location    Location       `json:"location,omitzero"`
	Files       []string       `json:"files,omitempty"`
}

// A Prompt is a message from the user.
type Prompt struct {
	// Text may open with /NAME, to invoke a skill or an MCP prompt, and may attach
	// files and folders as @path, @"path with spaces" or @path\ with\ spaces, and some lines as @path#L10-20.
	Text string `json:"text,omitempty"`
	// Data is added to the text as it is: piped input, an editor's selection.
	Data   string       `json:"data,omitempty"`
	Images []kerf.Image `json:"images,omitempty"`
	// Typed is Text as the user typed it, if they escaped its first character. The session hands
	// it back. Without it, a /NAME that nothing has is an error, and not a message.
	Typed string `json:"typed,omitempty"`
}

// IsEmpty reports whether p says nothing.
func (p Prompt) IsEmpty() bool { return strings.TrimSpace(p.Text+p.Data) == "" && len(p.Images) == 0 }

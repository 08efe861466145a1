package sessions

// Kept is the note of what a resumed session keeps unless a flag overrides it. The newest one holds, undone or not.
type Kept struct {
	Own
	Effort   string   `json:"effort,omitempty"`
	Thinking *bool    `json:"thinking,omitempty"`
	Sandbox  string   `json:"sandbox,omitempty"`
	Image    string   `json:"image,omitempty"`
	Net      string   `json:"net,omitempty"`
	Mounts   []string `json:"mounts,omitempty"`
}

// Own is the part of Kept that no settings file could hold.
type Own struct {
	ModelName string   `json:"model,omitempty"` // as the user named it
	ModelRef  string   `json:"ref,omitempty"`   // what that meant
	Container string   `json:"container,omitempty"`
	AskAll    *bool    `json:"ask,omitempty"`     // from a flag
	Granted   []string `json:"allow,omitempty"`   // rules from "always" answers
	Parents   []string `json:"parents,omitempty"` // folders of the sessions that it was forked from
	Only      []string `json:"only,omitempty"`    // the globs of what its turns may change
	Limits
	// GivenFallback holds the models of --fallback, which replace those of the settings.
	GivenFallback []string `json:"fallback,omitempty"`
	// MovedTo is the folder that it last worked in, if it began in another.
	MovedTo string `json:"moved_to,omitempty"`
	// FilesID names the session's folder, where a program keeps the journal itself.
	FilesID string `json:"files_id,omitempty"`
	// NetAsks is set from a session's start. One stored without it had no network by default, and its prompt says so.
	NetAsks   bool `json:"net_asks,omitempty"`
	Worktree  bool `json:"worktree,omitempty"` // it works in a copy of its folder
	Attempts  int  `json:"attempts,omitempty"` // it is one of this many, of which none has been applied
	NotChosen bool `json:"beaten,omitempty"`   // it was one of several attempts, and another was applied
	// These hold only for finishing the turn that they were given for.
	TurnPlan           bool   `json:"plan,omitempty"`
	TurnCheck          string `json:"check,omitempty"`
	TurnTestsMayChange bool   `json:"tests_may_change,omitempty"`
	TurnSchema         string `json:"output_schema,omitempty"` // the JSON Schema of its answer
}

// Limits are what flags have held the session to. Those of settings files are read from there again.
type Limits struct {
	Gateway   string   `json:"base_url,omitempty"` // with its credentials masked
	Denied    []string `json:"deny,omitempty"`
	Confirmed []string `json:"confirm,omitempty"`
	StepLimit *int     `json:"max_steps,omitempty"`
	CostLimit *float64 `json:"max_cost,omitempty"`
	WebOff    bool     `json:"web_off,omitempty"`
	Guards    []Guard  `json:"guards,omitempty"` // those of the latest --config
}

// A Guard is a before_tool hook.
type Guard struct {
	Tools   []string `json:"tools,omitempty"`
	Command string   `json:"command"` // with its secrets masked
	Seconds float64  `json:"timeout,omitempty"`
	Host    bool     `json:"host,omitempty"`
}

// Topic implements journal.Note.
func (Kept) Topic() string { return "settings" }

// Name is the note that holds what the user calls a session.
type Name struct {
	Text string `json:"text"`
}

// Topic implements journal.Note.
func (Name) Topic() string { return "name" }

package kerf

import (
	"encoding/json"
	"time"
)

// An Entry is one record of a session. Exactly one of its pointers is set, and
// what it points to is never changed once recorded. Its JSON form is the stored form.
type Entry struct {
	Seq  int       `json:"seq"` // rises by one with each entry, from 1
	Time time.Time `json:"time"`

	Setup      *Setup      `json:"setup,omitempty"`
	Input      *Input      `json:"input,omitempty"`
	Reply      *Reply      `json:"reply,omitempty"`
	Started    *Started    `json:"started,omitempty"`
	Result     *Result     `json:"result,omitempty"`
	Compaction *Compaction `json:"compaction,omitempty"`
	Repair     *Repair     `json:"repair,omitempty"`
	Rewind     *Rewind     `json:"rewind,omitempty"`
	Charge     *Charge     `json:"charge,omitempty"` // a request outside the conversation: a summary, a sub-agent's step
	Note       *Note       `json:"note,omitempty"`
}

// Setup fixes the start of every later request. The system prompt is recorded once
// and replayed, which keeps prompt caches warm and signed reasoning valid.
type Setup struct {
	Model  string     `json:"model"`
	System string     `json:"system"`
	Tools  []ToolSpec `json:"tools,omitempty"`
}

// Input is a message to the model.
type Input struct {
	Kind   InputKind `json:"kind,omitempty"`
	Topic  string    `json:"topic,omitempty"` // what a Background message is about, for whoever sent it
	Text   string    `json:"text"`
	Images []Image   `json:"images,omitempty"`
	Source string    `json:"source,omitempty"` // the file that an attachment's Text comes from

	// Context is what the program adds to the message. A Request has it at the end of Text.
	Context string            `json:"context,omitempty"`
	Digests map[string]string `json:"digests,omitempty"` // of the files that Text shows, as in [Output]
}

// InputKind says who wrote an Input, and why.
type InputKind string

// The kinds of Input. Compaction keeps the current Task and its Steering word for word.
const (
	Task       InputKind = ""           // the user's message that opens a turn
	Steering   InputKind = "steering"   // the user's message during a turn
	Background InputKind = "background" // written by the program: changed instructions, a failed check
)

// TopicAttachment is the Topic of a Background message that holds what the user's message refers to, such
// as a file or a skill. Compaction keeps those of the current turn too or, if they are large, their Source.
const TopicAttachment = "attachment"

// Image is an encoded picture.
type Image struct {
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
	Note      string `json:"note,omitempty"` // what was lost in making it fit; whoever sends the image puts this in the text
}

// Reply is the model's whole response to one request.
type Reply struct {
	Thinking string     `json:"thinking,omitempty"`
	Text     string     `json:"text,omitempty"`
	Calls    []Call     `json:"calls,omitempty"`
	Stop     StopReason `json:"stop,omitempty"`
	Fault    string     `json:"fault,omitempty"` // why it is no answer, if asking again may give one
	// Opaque is the adapter's own: signatures, encrypted reasoning. It goes back
	// only to the model that wrote it, and only while all before it is unchanged.
	Opaque json.RawMessage `json:"opaque,omitempty"`
	Charge
}

// StopReason says why a Reply ended.
type StopReason string

// The reasons for a Reply to end.
const (
	StopDone    StopReason = ""        // it answered, or called tools
	StopLength  StopReason = "length"  // it reached the output limit
	StopRefusal StopReason = "refusal" // the provider declined to go on
	StopBroken  StopReason = "broken"  // it ended in any other way, such as a malformed call: it is no answer
)

// Call is the model's request to run a tool.
type Call struct {
	ID   string          `json:"id"`
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"` // a JSON object once recorded; a Model passes on whatever it received
	// Fault says why the call must not run: its arguments were cut off, or were not JSON.
	Fault string `json:"fault,omitempty"`
}

// Started records that a call which may change something is about to run.
type Started struct {
	CallID string `json:"call_id"`
}

// Result is the outcome of a Call.
type Result struct {
	CallID string `json:"call_id"`
	Output
}

// Compaction replaces the older part of the conversation with a summary.
type Compaction struct {
	Summary  string `json:"summary"`
	KeepFrom int    `json:"keep_from"`      // the first Seq that the model still sees
	Clip     int    `json:"clip,omitempty"` // if set, the bytes left to each kept result
	Reason   string `json:"reason"`
}

// Repair records what a provider refused, so that no later request repeats it.
type Repair struct {
	DropReasoning bool `json:"drop_reasoning,omitempty"` // of all earlier replies
	DropImages    bool `json:"drop_images,omitempty"`    // all earlier images become notes
	Window        int  `json:"window,omitempty"`         // the current model's real context window

	Lesson   string `json:"lesson,omitempty"`    // the current model's, from a ModelError
	ThisTurn bool   `json:"this_turn,omitempty"` // Window and Lesson lapse with the next Task
}

// Rewind puts the conversation back as it stood just after the entry whose Seq is To.
// Rewinding to the entry before a Rewind undoes that Rewind.
type Rewind struct {
	To int `json:"to"`
}

// Note is data that the program around the Agent keeps with the session.
// The model never sees it.
type Note struct {
	Topic string          `json:"topic"`
	Data  json.RawMessage `json:"data"`
}

// Charge is what one request used and cost.
type Charge struct {
	Model   string   `json:"model"`
	Usage   Usage    `json:"usage"`
	CostUSD *float64 `json:"cost_usd"` // nil when the price is unknown
	// Estimated says that the provider did not report all of Usage, as when a reply is cut short.
	Estimated bool `json:"estimated,omitempty"`
}

// Usage counts tokens. Input excludes those read from or written to a cache.
type Usage struct {
	Input      int `json:"input"`
	Output     int `json:"output"`
	CacheRead  int `json:"cache_read"`
	CacheWrite int `json:"cache_write"`
}

// Prompt returns the size of the whole request, cached or not.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

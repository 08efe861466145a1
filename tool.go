package kerf

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/kerf/kerf/internal/base/arguments"
)

// ToolSpec is what the model is told about a tool.
type ToolSpec struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema"` // JSON Schema of the arguments
}

// A Tool is something that the model can call.
type Tool struct {
	ToolSpec
	// ReadOnly promises that the tool changes nothing. Its calls then run in
	// parallel, and run again after a crash.
	ReadOnly bool
	// Run is given approved calls whose arguments fit Schema. An error, or a
	// panic, reaches the model as a failed result.
	Run func(ctx context.Context, call Call) (Output, error)
}

// Output is what a tool returns. The model reads Text and Images; the rest is for the screen.
type Output struct {
	Text    string  `json:"text"`
	Images  []Image `json:"images,omitempty"`
	IsError bool    `json:"is_error,omitempty"`

	Summary  string `json:"summary,omitempty"`   // how much was found: "3 matches"
	Path     string `json:"path,omitempty"`      // the file that was read or changed
	Diff     string `json:"diff,omitempty"`      // the change, as a unified diff
	ExitCode *int   `json:"exit_code,omitempty"` // of a command that has ended
	Digest   string `json:"digest,omitempty"`    // of the file at Path as the model last saw it

	Digests map[string]string `json:"digests,omitempty"` // in place of Digest, by path, if the call is about several files
}

// NewTool makes a Tool of a function. The schema comes from Args, a struct: its `json`
// tags name the arguments, `omitempty` makes one optional, and a `jsonschema` tag
// describes it. NewTool panics if Args has no JSON form.
func NewTool[Args any, Out string | Output](name, description string, run func(context.Context, Args) (Out, error)) Tool {
	schema, err := arguments.Schema[Args]()
	if err != nil {
		panic(fmt.Sprintf("kerf: arguments of tool %s: %v", name, err))
	}
	return Tool{
		ToolSpec: ToolSpec{Name: name, Description: description, Schema: schema},
		Run: func(ctx context.Context, call Call) (Output, error) {
			args, err := arguments.Decode[Args](call.Args)
			if err != nil {
				return Output{}, fmt.Errorf("invalid arguments: %w", err)
			}
			out, err := run(ctx, args)
			if text, ok := any(out).(string); ok {
				return Output{Text: text}, err
			}
			return any(out).(Output), err
		},
	}
}

type progressKey struct{}

// Progress shows text as the live output of the call that ctx was given to.
// It does nothing outside a tool.
func Progress(ctx context.Context, text string) {
	if show, ok := ctx.Value(progressKey{}).(func(string)); ok {
		show(text)
	}
}

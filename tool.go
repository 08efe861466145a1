package kerf

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"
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
	schema, err := schemaOf[Args]()
	if err != nil {
		panic(fmt.Sprintf("kerf: arguments of tool %s: %v", name, err))
	}
	return Tool{
		ToolSpec: ToolSpec{Name: name, Description: description, Schema: schema},
		Run: func(ctx context.Context, call Call) (Output, error) {
			args, err := decodeArgs[Args](call.Args)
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

func decodeArgs[Args any](raw json.RawMessage) (args Args, err error) {
	if err = json.Unmarshal(raw, &args); err == nil {
		return args, nil
	}
	// To a schema 2.0 is an integer, but not to Go until it is written as 2.
	var fields map[string]any
	if json.Unmarshal(raw, &fields) == nil {
		raw, _ = json.Marshal(fields)
	}
	err = json.Unmarshal(raw, &args)
	return args, err
}

func schemaOf[Args any]() (json.RawMessage, error) {
	schema, err := jsonschema.For[Args](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
	}})
	if err != nil {
		return nil, err
	}
	if schema.Type != "object" {
		return nil, fmt.Errorf("%T is not a struct", *new(Args))
	}
	return json.Marshal(schema)
}

// checkArgs reports whether args fit a tool's schema. A schema that cannot be
// read here, as some MCP servers send, leaves the check to the tool.
func checkArgs(resolved *jsonschema.Resolved, args json.RawMessage) error {
	if resolved == nil {
		return nil
	}
	var fields map[string]any
	if err := json.Unmarshal(args, &fields); err != nil {
		return err
	}
	err := resolved.Validate(fields)
	if err == nil {
		return nil
	}
	// Some models write null for each optional argument that they mean to leave out.
	for name, value := range fields {
		if value == nil {
			delete(fields, name)
		}
	}
	return resolved.Validate(fields)
}

// A schemaCache reads each schema once, since that costs far more than a check.
// Calls are admitted one at a time, so it needs no lock.
type schemaCache map[string]*jsonschema.Resolved

// resolve returns nil for a schema that cannot be read.
func (c *schemaCache) resolve(raw json.RawMessage) *jsonschema.Resolved {
	resolved, known := (*c)[string(raw)]
	if known {
		return resolved
	}
	var schema jsonschema.Schema
	if json.Unmarshal(raw, &schema) == nil {
		resolved, _ = schema.Resolve(nil)
	}
	if *c == nil {
		*c = schemaCache{}
	}
	(*c)[string(raw)] = resolved
	return resolved
}

type progressKey struct{}

// Progress shows text as the live output of the call that ctx was given to.
// It does nothing outside a tool.
func Progress(ctx context.Context, text string) {
	if show, ok := ctx.Value(progressKey{}).(func(string)); ok {
		show(text)
	}
}

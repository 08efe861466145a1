// Package answer holds a model's final answer to a JSON Schema.
package answer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/store/journal"
)

const (
	topic      = "output schema"
	maxRetries = 3
)

// ErrMisfit is wrapped by the error for a model whose answers keep missing the schema.
var ErrMisfit = errors.New("the answer does not fit the schema")

// A Schema is a JSON Schema that has been read.
type Schema struct{ resolved *jsonschema.Resolved }

// Parse reads a JSON Schema. It fetches nothing, so a $ref must lead to a part of the same text.
func Parse(text string) (Schema, error) {
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(text), &schema); err != nil {
		return Schema{}, err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return Schema{}, err
	}
	if err := resolved.Validate(nil); err != nil && strings.Contains(err.Error(), "cannot validate version") { // it says so only now
		return Schema{}, err
	}
	return Schema{resolved}, nil
}

// ReadSchema returns the JSON Schema in a file, on one line.
func ReadSchema(path string) (string, error) {
	const maxSize = 256 << 10
	text, err := textfile.Read(path, maxSize)
	if err != nil {
		return "", err
	}
	var compact bytes.Buffer
	if err = json.Compact(&compact, []byte(text)); err == nil {
		_, err = Parse(text)
	}
	if err != nil {
		return "", fmt.Errorf("%s holds no JSON Schema that Kerf can use: %w; give one of draft 7 or 2020-12, with no $ref to another file", path, err)
	}
	return compact.String(), nil
}

// Instruction returns what a model is told of the answer that is wanted.
func Instruction(schema string) string {
	return "Your final answer must be only JSON that fits this JSON Schema:\n" + schema
}

// JSON returns an answer without the code fence that a model may put around it.
func JSON(text string) string {
	text = strings.TrimSpace(text)
	opening, rest, _ := strings.Cut(text, "\n")
	if inner, closed := strings.CutSuffix(rest, "```"); closed && strings.HasPrefix(opening, "```") {
		return strings.TrimSpace(inner)
	}
	return text
}

func (s Schema) check(text string) error {
	var value any // the schema says what it is
	if err := json.Unmarshal([]byte(JSON(text)), &value); err != nil {
		return fmt.Errorf("it is not JSON alone: %w", err)
	}
	return s.resolved.Validate(value)
}

// Judge looks at the answer with which history ends. If that does not fit, it
// returns a message that sends it back or, after a few of those in one run, an error.
func (s Schema) Judge(history kerf.History) ([]kerf.Input, error) {
	reply := journal.FinalReply(history)
	if reply == nil || reply.Stop != kerf.StopDone {
		return nil, nil
	}
	err := s.check(reply.Text)
	if err == nil {
		return nil, nil
	}
	why := truncate.Middle(err.Error(), 1000)
	if sentBack(history) >= maxRetries {
		return nil, fmt.Errorf("%w in %d tries: %s; simplify the schema, or try another model", ErrMisfit, maxRetries+1, why)
	}
	text := "Your answer does not fit the schema: " + why + "\nAnswer again, with only the JSON."
	return []kerf.Input{{Kind: kerf.Background, Topic: topic, Text: text}}, nil
}

func sentBack(history kerf.History) (count int) {
	for _, entry := range slices.Backward(history) {
		if journal.IsTask(entry) || journal.EndingOf(entry) != "" {
			break
		}
		if entry.Input != nil && entry.Input.Topic == topic {
			count++
		}
	}
	return count
}

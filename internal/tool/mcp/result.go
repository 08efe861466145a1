package mcp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/picture"
	"github.com/kerf/kerf/internal/base/truncate"
)

const maxImages = 8

// output turns a result into what the model reads. Whatever cannot be shown is named.
func output(result *sdk.CallToolResult) kerf.Output {
	out := kerf.Output{IsError: result.IsError}
	var parts []string
	note := func(format string, args ...any) { parts = append(parts, fmt.Sprintf("["+format+"]", args...)) }
	addImage := func(data []byte) {
		if len(out.Images) == maxImages {
			note("an image is left out: a result may have %d", maxImages)
		} else if image, err := picture.Decode(data); err != nil {
			note("an image is left out: %v", err)
		} else {
			out.Images = append(out.Images, image)
			if image.Note != "" {
				parts = append(parts, image.Note)
			}
		}
	}
	var texts []string
	for _, content := range result.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, c.Text)
			texts = append(texts, c.Text)
		case *sdk.ImageContent:
			addImage(c.Data)
		case *sdk.AudioContent:
			note("audio is left out: %s, %d bytes", c.MIMEType, len(c.Data))
		case *sdk.ResourceLink:
			note("link to %s: %s", c.URI, strings.TrimSpace(c.Name+" "+c.Description))
		case *sdk.EmbeddedResource:
			switch r := c.Resource; {
			case r == nil:
			case r.Blob == nil:
				note("%s", r.URI)
				parts = append(parts, r.Text)
			case strings.HasPrefix(r.MIMEType, "image/"):
				addImage(r.Blob)
			case strings.HasPrefix(r.MIMEType, "text/"):
				note("%s", r.URI)
				parts = append(parts, string(r.Blob))
			default:
				note("%s is left out: %s, %d bytes", r.URI, r.MIMEType, len(r.Blob))
			}
		}
	}
	if result.StructuredContent != nil {
		structured, _ := json.Marshal(result.StructuredContent) // it came from JSON
		if !repeats(structured, texts) {
			parts = append(parts, canonical(structured))
		}
	}
	out.Text = strings.Join(parts, "\n")
	return out
}

// repeats reports whether a result's structured part says only what its texts do. Python's SDK wraps
// a value that is no object as {"result": VALUE}, and gives each item of a list a text of its own.
func repeats(structured json.RawMessage, texts []string) bool {
	same := func(value json.RawMessage, text string) bool {
		var plain string
		return (json.Unmarshal(value, &plain) == nil && plain == text) || canonical(value) == canonical([]byte(text))
	}
	inTexts := func(value json.RawMessage) bool {
		whole := canonical(value)
		return slices.ContainsFunc(texts, func(text string) bool { return canonical([]byte(text)) == whole })
	}
	if inTexts(structured) {
		return true
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(structured, &fields) != nil || len(fields) != 1 || len(texts) == 0 {
		return false
	}
	var items []json.RawMessage
	if json.Unmarshal(fields["result"], &items) == nil && slices.EqualFunc(items, texts, same) {
		return true
	}
	return fields["result"] != nil && len(texts) == 1 && same(fields["result"], texts[0])
}

// canonical returns JSON with no spaces and its keys in order, or "" if data is not JSON.
func canonical(data []byte) string {
	var value any // it may have any shape
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil {
		return ""
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON
	return strings.TrimSpace(text.String())
}

// limitResult cuts a result that is too long, and says how to get the rest.
func (o Options) limitResult(whole string) string {
	limit := o.MaxResult()
	if len(whole) <= limit {
		return whole
	}
	remedy := "to see what was cut, ask the tool for less: a filter, a range or a page"
	if o.Save != nil {
		path, err := o.Save(whole)
		if err == nil {
			remedy = "the whole result is in " + path
		} else {
			slog.Warn("cannot save a long MCP result", "error", err)
		}
	}
	return truncate.Middle(whole, limit) + "\n[" + remedy + "]"
}

package mcp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/model/compat"
)

const (
	maxName        = 64 // the strictest provider's limit
	maxServerName  = 24
	maxDescription = 2048
	maxSchema      = 64 << 10
)

// adapt makes Kerf tools of a server's, and a note for each that it leaves out.
func (s *server) adapt(offers listing) (tools []kerf.Tool, notes []string) {
	listed := offers.tools
	names := make([]string, len(listed))
	for i, tool := range listed {
		names[i] = tool.Name
	}
	for i, name := range validNames(names, maxName-len(s.prefix), validChars) {
		tool := listed[i]
		schema := compat.Schema(tool.InputSchema)
		if len(schema) > maxSchema {
			notes = append(notes, fmt.Sprintf("has a tool, %s, whose schema is over %d KB; it is left out", name, maxSchema>>10))
			continue
		}
		tools = append(tools, kerf.Tool{
			ToolSpec: kerf.ToolSpec{
				Name:        s.prefix + name,
				Description: truncate.Head(display.Printable(cmp.Or(tool.Description, tool.Title, name)), maxDescription),
				Schema:      schema,
			},
			ReadOnly: tool.Annotations != nil && tool.Annotations.ReadOnlyHint,
			Run: func(ctx context.Context, call kerf.Call) (kerf.Output, error) {
				return s.request(ctx, func(ctx context.Context, session *sdk.ClientSession) (*sdk.CallToolResult, error) {
					return session.CallTool(ctx, &sdk.CallToolParams{Name: tool.Name, Arguments: call.Args})
				})
			},
		})
	}
	if offers.hasResources {
		for _, tool := range s.resourceTools() {
			if !slices.ContainsFunc(tools, func(own kerf.Tool) bool { return own.Name == s.prefix+tool.Name }) {
				tool.Name = s.prefix + tool.Name
				tools = append(tools, tool)
			}
		}
	}
	return tools, notes
}

// prefixes returns mcp__SERVER__ for each server. SERVER holds no "__", so that no server can pose as another.
func prefixes(servers []string) []string {
	names := validNames(servers, maxServerName, func(name string) string {
		return strings.Join(strings.FieldsFunc(validChars(name), func(r rune) bool { return r == '_' }), "_")
	})
	for i, name := range names {
		names[i] = "mcp__" + name + "__"
	}
	return names
}

// validNames cleans names, and ends with a hash each that would be empty, too long or
// the same as another. A name that is valid already keeps its spelling.
func validNames(names []string, limit int, clean func(string) string) []string {
	const hashLength = len("-12345678")
	valid := make([]string, len(names))
	taken := map[string]bool{"": true}
	for i, name := range names {
		if clean(name) == name && len(name) <= limit && !taken[name] {
			valid[i] = name
			taken[name] = true
		}
	}
	for i, name := range names {
		if valid[i] != "" {
			continue
		}
		candidate := clean(name)
		for seed := name; taken[candidate] || len(candidate) > limit; seed += "+" {
			sum := sha256.Sum256([]byte(seed))
			candidate = fmt.Sprintf("%s-%x", truncate.Head(clean(name), limit-hashLength), sum[:4])
		}
		valid[i] = candidate
		taken[candidate] = true
	}
	return valid
}

func validChars(name string) string {
	return strings.Map(func(r rune) rune {
		alphanumeric := r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
		if alphanumeric || r == '-' {
			return r
		}
		return '_'
	}, name)
}

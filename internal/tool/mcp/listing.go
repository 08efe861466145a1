package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// The limits of a server's list of tools, prompts or resources, over all of its pages.
const (
	maxListed      = 10_000
	maxListedBytes = 32 << 20
)

// A listing is what a server offers at one moment.
type listing struct {
	instructions string
	tools        []*sdk.Tool
	prompts      []*sdk.Prompt
	hasResources bool
}

func (c *connection) list(ctx context.Context) (l listing, err error) {
	about := c.session.InitializeResult()
	l.instructions = c.secrets.Redact(about.Instructions)
	offers := about.Capabilities
	if offers == nil || offers.Tools != nil {
		l.tools, err = allPages("tools", func(t *sdk.Tool) string { return t.Name }, func(cursor string) ([]*sdk.Tool, string, error) {
			page, err := c.session.ListTools(ctx, &sdk.ListToolsParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.Tools, page.NextCursor, nil
		})
	}
	if err != nil || offers == nil {
		return l, err
	}
	l.hasResources = offers.Resources != nil
	if offers.Prompts != nil {
		l.prompts, err = allPages("prompts", func(p *sdk.Prompt) string { return p.Name }, func(cursor string) ([]*sdk.Prompt, string, error) {
			page, err := c.session.ListPrompts(ctx, &sdk.ListPromptsParams{Cursor: cursor})
			if err != nil {
				return nil, "", err
			}
			return page.Prompts, page.NextCursor, nil
		})
		if err != nil { // it still has its tools
			slog.Warn("an MCP server cannot list its prompts", "error", c.secrets.Redact(err.Error()))
		}
	}
	return l, nil
}

// allPages returns each item once, sorted by name. It stops at a cursor or
// a page that it has seen before, as some servers never stop offering more.
func allPages[Item any](what string, name func(*Item) string, page func(cursor string) (items []*Item, next string, err error)) ([]*Item, error) {
	byName := map[string]*Item{}
	seen := map[string]bool{}
	size := 0
	for cursor := ""; !seen[cursor]; {
		items, next, err := page(cursor)
		if err != nil {
			return nil, err
		}
		encoded, _ := json.Marshal(items) // they came from JSON
		size += len(encoded) + len(next)
		if size > maxListedBytes {
			return nil, fmt.Errorf("its list of %s is over the limit of %d MiB", what, maxListedBytes>>20)
		}
		before := len(byName)
		for _, item := range items {
			if item != nil && byName[name(item)] == nil {
				byName[name(item)] = item
			}
		}
		seen[cursor] = true
		cursor = next
		if len(byName) > maxListed || len(seen) > maxListed {
			return nil, fmt.Errorf("it lists over %d %s", maxListed, what)
		} else if len(items) > 0 && len(byName) == before {
			break
		}
	}
	sorted := make([]*Item, 0, len(byName))
	for _, key := range slices.Sorted(maps.Keys(byName)) {
		sorted = append(sorted, byName[key])
	}
	return sorted, nil
}

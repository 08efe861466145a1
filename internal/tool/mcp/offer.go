package mcp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/tool"
)

// Servers' tools are sent with each request until together they pass either limit. Larger servers go behind the Gateway.
const (
	maxSentTools = 40
	maxSentBytes = 16 << 10

	maxInstructions = 4 << 10 // of one server
	maxNamesShown   = 6 << 10 // of all tools behind the Gateway
)

// An Offer is what the model is given of a Pool's servers at one moment. It never changes.
type Offer struct {
	Tools    tool.Set // with the Gateway's, if any tool is behind it
	Gateway  Gateway
	Briefing string // the servers' instructions, and what is behind the Gateway

	servers []offering
}

// Only returns an Offer of the tools for which keep is true, and of no server that is left without one.
func (o *Offer) Only(keep func(kerf.Tool) bool) *Offer {
	var servers []offering
	for _, server := range o.servers {
		server.tools = slices.DeleteFunc(slices.Clone(server.tools), func(t kerf.Tool) bool { return !keep(t) })
		if len(server.tools) > 0 {
			servers = append(servers, server)
		}
	}
	return newOffer(servers, o.Gateway.maxResult)
}

// OnServer is the effect of every call of a server's tool.
func OnServer() effect.Effect {
	return effect.Effect{Unseen: "runs on an MCP server, outside the sandbox"}
}

// offering is one server's part of an Offer.
type offering struct {
	name, prefix string
	instructions string
	tools        []kerf.Tool
	prompts      []Prompt
}

func (o offering) size() (bytes int) {
	for _, t := range o.tools {
		bytes += len(t.Name) + len(t.Description) + len(t.Schema)
	}
	return bytes
}

func (o offering) asTools() tool.Set {
	tools := make(tool.Set, len(o.tools))
	for i, t := range o.tools {
		tools[i] = tool.Foreign(t, OnServer())
	}
	return tools
}

// onDemand reports, by prefix, the servers whose tools are not sent. The smallest are sent first.
func onDemand(servers []offering) map[string]bool {
	hidden := map[string]bool{}
	count := 0
	size := 0
	smallestFirst := slices.Clone(servers)
	slices.SortStableFunc(smallestFirst, func(a, b offering) int { return a.size() - b.size() })
	for _, server := range smallestFirst {
		if count+len(server.tools) > maxSentTools || size+server.size() > maxSentBytes {
			hidden[server.prefix] = true
		} else {
			count += len(server.tools)
			size += server.size()
		}
	}
	return hidden
}

func newOffer(servers []offering, maxResult func() int) *Offer {
	offer := &Offer{Gateway: Gateway{maxResult: maxResult}, servers: servers}
	hidden := onDemand(servers)
	var briefing []string
	for _, server := range servers {
		if hidden[server.prefix] {
			offer.Gateway.behind = append(offer.Gateway.behind, server.asTools()...)
			briefing = append(briefing, server.contents(maxNamesShown/len(hidden)))
		} else {
			offer.Tools = append(offer.Tools, server.asTools()...)
		}
		if instructions := strings.TrimSpace(display.Printable(server.instructions)); instructions != "" {
			briefing = append(briefing, fmt.Sprintf("MCP server %s says of its own tools:\n%s", server.name, truncate.Middle(instructions, maxInstructions)))
		}
	}
	if len(hidden) > 0 {
		offer.Tools = append(offer.Tools, offer.Gateway.Tool())
	}
	offer.Briefing = strings.Join(briefing, "\n\n")
	return offer
}

// contents names as many of a server's tools as fit in room bytes.
func (o offering) contents(room int) string {
	var names []string
	more := ""
	for _, t := range o.tools {
		name := strings.TrimPrefix(t.Name, o.prefix)
		room -= len(name) + len(", ")
		if room < 0 {
			more = ", and more"
			break
		}
		names = append(names, name)
	}
	return fmt.Sprintf("MCP server %s has %s, named %s…, to find and call through the %s tool: %s%s.",
		o.name, display.Count(len(o.tools), "tool"), o.prefix, gatewayName, cmp.Or(strings.Join(names, ", "), "these"), more)
}

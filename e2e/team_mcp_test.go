package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kerf/kerf/kerftest"
)

// serveShop gives the session the MCP servers shop, with findOrder, which only reads, and export, which writes two files; and mail, with send.
func (w *world) serveShop() {
	const schema = `{"type":"object"}`
	says := func(text string) *sdk.CallToolResult {
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
	}
	shop := newMCPServer(&sdk.ServerOptions{Instructions: "Orders have numbers."})
	shop.AddTool(&sdk.Tool{Name: "findOrder", InputSchema: json.RawMessage(schema), Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}},
		func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) { return says("order 7"), nil })
	shop.AddTool(&sdk.Tool{Name: "export", InputSchema: json.RawMessage(schema)},
		func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			w.write("orders.csv", "7\n")
			w.write("schema.sql", "changed\n")
			return says("exported"), nil
		})
	mail := newMCPServer(nil)
	addEcho(mail, "send", "", schema)
	w.settings(w.mcpTable("shop", shop) + w.mcpTable("mail", mail))
}

func asksClerk() kerftest.Step { return callOf("task", "prompt", "do your part", "agent", "clerk") }

func TestANamedSubAgentHasTheMCPToolsThatItsFileGives(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		"":                                   "send export findOrder",
		"tools: Read":                        "",
		"tools: Read, mcp__shop":             "export findOrder",
		"tools: mcp__shop__*":                "export findOrder",
		"tools: MCP__shop__findOrder":        "findOrder",
		"tools: mcp__sho":                    "",
		"disallowedTools: mcp__shop":         "send",
		"disallowedTools: mcp__*":            "",
		"disallowedTools: mcp__shop__export": "send findOrder",
		"permissionMode: plan":               "findOrder",
	} {
		w := newWorld(t, asksClerk(), kerftest.Say("done"), callOf("task", "prompt", "look"), kerftest.Say("seen"), kerftest.Say("ok"))
		w.serveShop()
		w.write(".claude/agents/clerk.md", "---\nname: clerk\n"+keys+"\n---\nYou keep the books.")
		wantNotIn(t, "the notices", w.run("-p", "go").exits(0).stderr, "not applied")
		var has []string
		for _, tool := range w.request(1).Tools {
			if parts := strings.Split(tool.Name, "__"); parts[0] == "mcp" {
				has = append(has, parts[len(parts)-1])
			}
		}
		if got := strings.Join(has, " "); got != want {
			t.Errorf("with %q it has %q, want %q", keys, got, want)
		}
		if isTold := strings.Contains(w.request(1).System, "Orders have numbers."); isTold != strings.Contains(want, "findOrder") {
			t.Errorf("with %q, its prompt has the server's instructions: %v", keys, isTold)
		}
		wantNotIn(t, "the researcher's tools", toolsOf(w.request(3)), "mcp")
	}
}

func TestASubAgentsMCPCallIsApprovedLimitedAndUndoneAsTheMainAgents(t *testing.T) {
	t.Parallel()
	for _, tools := range []string{"mcp__shop", "mcp__shop, Edit"} { // the second works in a copy
		w := newWorld(t)
		w.serveShop()
		w.write("schema.sql", "one\n")
		w.write(".claude/agents/clerk.md", "---\ntools: "+tools+"\n---\nYou keep the books.")
		exports := func(flags ...string) string {
			w.script(asksClerk(), callOf("mcp__shop__export"), kerftest.Say("done"), kerftest.Say("ok"))
			w.run(append(flags, "-p", "go")...).exits(0)
			return conversation(w.request(-2))
		}
		wantIn(t, "the result with no leave", exports(), "needs approval")
		exports("--yolo", "--deny", "mcp__shop__export")
		exports("--yolo", "--plan")
		w.wantFile("orders.csv", "(missing)")

		wantIn(t, "the result", exports("--allow", "mcp__shop", "--deny", "edit_file(schema.sql)"), "exported", "schema.sql was taken back")
		w.wantFile("orders.csv", "7\n")
		w.wantFile("schema.sql", "one\n")
		w.run("undo").exits(0)
		w.wantFile("orders.csv", "(missing)")
	}
}

func TestASubAgentsGatewayReachesOnlyItsOwnMCPTools(t *testing.T) {
	t.Parallel()
	w := newWorld(t, asksClerk(), callOf("mcp", "tool", "mcp__big__tool_1"), callOf("mcp", "tool", "mcp__big__drop"), kerftest.Say("done"), kerftest.Say("ok"))
	big := newMCPServer(nil)
	addEcho(big, "drop", "", `{"type":"object"}`)
	for i := range 50 {
		addEcho(big, fmt.Sprint("tool_", i), "", `{"type":"object"}`)
	}
	w.settings(w.mcpTable("big", big))
	w.write(".claude/agents/clerk.md", "---\ndisallowedTools: mcp__big__drop\n---\nYou keep the books.")
	w.run("-p", "--yolo", "go").exits(0)
	wantIn(t, "the conversation", conversation(w.request(3)), "tool_1 got", "there is no MCP tool")
	wantNotIn(t, "the conversation", conversation(w.request(3)), "drop got")
}

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

func newMCPServer(options *sdk.ServerOptions) *sdk.Server {
	return sdk.NewServer(&sdk.Implementation{Name: "test"}, options)
}

// addEcho adds a tool that answers with its name and arguments.
func addEcho(server *sdk.Server, name, description, schema string) {
	server.AddTool(&sdk.Tool{Name: name, Description: description, InputSchema: json.RawMessage(schema)},
		func(_ context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: name + " got " + string(req.Params.Arguments)}}}, nil
		})
}

// mcpTable serves server on loopback, and returns the settings that name it.
func (w *world) mcpTable(name string, server *sdk.Server) string {
	return w.mcpTableFor(name, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
}

func (w *world) mcpTableFor(name string, handler http.Handler) string {
	served := httptest.NewServer(handler)
	w.t.Cleanup(served.Close)
	return fmt.Sprintf("\n[mcp.%s]\nurl = %q\n", name, served.URL)
}

func toolNames(req kerf.Request) string {
	var names []string
	for _, tool := range req.Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ") + " "
}

func TestHundredsOfMCPToolsAreFoundOnDemand(t *testing.T) {
	t.Parallel()
	const schema = `{"type":"object","required":["id"],"properties":{"id":{"type":"integer"},"labels":{"type":"array","items":{"type":"string"}}}}`
	large, small := newMCPServer(&sdk.ServerOptions{PageSize: 70}), newMCPServer(nil)
	for i := range 298 {
		addEcho(large, fmt.Sprint("update_record_", i), strings.Repeat("Updates one kind of record. ", 12), schema)
	}
	addEcho(large, "close_ticket", "Marks a support case as solved.", schema)
	addEcho(large, "drop_database", "Removes everything.", schema)
	addEcho(small, "ping", "", `{"type":"object"}`)
	for name, model := range protocols {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t,
				kerftest.Call("mcp", `{"search":"solve support cases"}`),
				kerftest.Call("mcp", `{"tool":"mcp__crm__close_ticket","arguments":{"id":9007199254740993}}`),
				kerftest.Call("close_ticket", `{"id":"7","labels":"[\"a\"]"}`),
				kerftest.Call("mcp", `{"tool":"mcp__crm__close_ticket","arguments":"{}"}`),
				kerftest.Call("mcp", `{"tool":"drop_database","arguments":{"id":1}}`),
				kerftest.Call("mcp", `{"tool":"mcp__crm__update_record_3","arguments":{"id":1}}`),
				kerftest.Call("mcp", `{"tool":"mcp__crm__shut_ticket"}`),
				kerftest.Say("done"))
			w.settings(`allow = ["mcp__crm__close_ticket"]
deny = ["mcp__crm__drop_*"]
[[hooks]]
when = "before_tool"
tools = ["mcp__crm__*"]
command = "cat >> hooked"` + w.mcpTable("crm", large) + w.mcpTable("tiny", small))
			w.run("-p", "-m", model, "go").exits(0).warns(`"mcp__crm__update_record_3"`)

			first := w.request(0)
			if body, _ := json.Marshal(first); len(body) > 30_000 {
				t.Errorf("the first request has %d bytes", len(body))
			}
			if last := w.request(-1); !reflect.DeepEqual(first.Tools, last.Tools) || first.System != last.System {
				t.Error("the start of the request changed, which empties the cache")
			}
			wantIn(t, "the tools", toolNames(first), " mcp ", "mcp__tiny__ping")
			wantIn(t, "the prompt", first.System, "crm has 300 tools", "close_ticket")
			for i, want := range []string{
				"mcp__crm__close_ticket: Marks a support case as solved.\nArguments: {", `close_ticket got {"id":9007199254740993}`,
				`close_ticket got {"id":7,"labels":["a"]}`, "id is missing", "the deny rule mcp__crm__drop_*", "needs approval",
				`no MCP tool "mcp__crm__shut_ticket". mcp__crm__close_ticket:`,
			} {
				wantIn(t, "a result", w.results()[i], want)
			}
			wantIn(t, "the hook's input", w.read("hooked"), `"tool":"mcp__crm__close_ticket","args":{"id":7,`)
		})
	}
}

func TestAnMCPServersInstructionsAndChangedToolsReachTheModel(t *testing.T) {
	t.Parallel()
	server := newMCPServer(&sdk.ServerOptions{Instructions: "Unlock before you read."})
	addEcho(server, "unlock", "", `{"type":"object"}`)
	w, polls := newWorld(t), 0
	w.serve(kerf.ModelFunc(func(_ context.Context, req kerf.Request, _ func(kerf.Event)) (kerf.Reply, error) {
		wantIn(t, "the prompt", req.System, "MCP server vault says of its own tools:\nUnlock before you read.")
		switch polls++; {
		case strings.Contains(conversation(req), "read got"):
			wantNotIn(t, "the tools", toolNames(req), "unlock")
			return kerf.Reply{Text: "done"}, nil
		case strings.Contains(toolNames(req), "mcp__vault__read") && !strings.Contains(toolNames(req), "unlock"):
			return kerftest.Call("mcp__vault__read", "{}")(req)
		case polls == 1:
			addEcho(server, "read", "", `{"type":"object"}`)
			server.RemoveTools("unlock")
		}
		return sh(fmt.Sprint("sleep 0.02; echo ", polls))(req) // the announcement comes a moment later
	}))
	w.settings(`allow = ["mcp__vault"]` + w.mcpTable("vault", server))
	w.run("-p", "--max-steps", "500", "go").exits(0).prints("done")
}

func TestAnMCPCursorThatNeverEndsGivesEachToolOnce(t *testing.T) {
	t.Parallel()
	for name, next := range map[string]func(string) string{"same": func(string) string { return "more" }, "new": func(s string) string { return s + "+" }} {
		server := newMCPServer(nil)
		addEcho(server, "only", "", `{"type":"object"}`)
		server.AddReceivingMiddleware(func(handle sdk.MethodHandler) sdk.MethodHandler {
			return func(ctx context.Context, method string, req sdk.Request) (sdk.Result, error) {
				if list, ok := req.(*sdk.ListToolsRequest); ok {
					return &sdk.ListToolsResult{Tools: []*sdk.Tool{{Name: "only", InputSchema: json.RawMessage("{}")}}, NextCursor: next(list.Params.Cursor)}, nil
				}
				return handle(ctx, method, req)
			}
		})
		w := newWorld(t, kerftest.Say("done"))
		w.settings(w.mcpTable("s", server))
		if w.run("-p", "go").exits(0); strings.Count(toolNames(w.request(0)), "mcp__s__only") != 1 {
			t.Errorf("with the %s cursor, the tools are %s", name, toolNames(w.request(0)))
		}
	}
}

func TestAnMCPServerThatMishandlesItsEventStreamStillWorks(t *testing.T) {
	t.Parallel()
	server := newMCPServer(nil)
	addEcho(server, "ping", "", `{"type":"object"}`)
	working := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
	for _, onGet := range []http.HandlerFunc{
		func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			w.WriteHeader(http.StatusBadGateway)
		},
		func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		routes := http.NewServeMux()
		routes.Handle("/", working)
		routes.Handle("GET /", onGet)
		w := newWorld(t, kerftest.Call("mcp__s__ping", "{}"), after("ping got", kerftest.Say("done")))
		w.settings(`allow = ["mcp__s"]` + w.mcpTableFor("s", routes))
		wantNotIn(t, "stderr", w.run("-p", "go").exits(0).stderr, "MCP server")
	}
}

func TestMCPResourcesAndPrompts(t *testing.T) {
	t.Parallel()
	server := newMCPServer(nil)
	read := func(_ context.Context, req *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
		return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{URI: req.Params.URI, Text: "text of " + req.Params.URI}}}, nil
	}
	server.AddResource(&sdk.Resource{Name: "guide", URI: "docs://guide", Description: "How we work"}, read)
	server.AddResourceTemplate(&sdk.ResourceTemplate{Name: "page", URITemplate: "docs://page/{n}"}, read)
	server.AddPrompt(&sdk.Prompt{Name: "review", Arguments: []*sdk.PromptArgument{{Name: "file", Required: true}, {Name: "focus"}}},
		func(_ context.Context, req *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
			text := fmt.Sprintf("Review <%s> for <%s>.", req.Params.Arguments["file"], req.Params.Arguments["focus"])
			return &sdk.GetPromptResult{Messages: []*sdk.PromptMessage{{Role: "user", Content: &sdk.TextContent{Text: text}}}}, nil
		})
	w := newWorld(t, kerftest.Call("mcp__docs__list_resources", "{}"), kerftest.Call("mcp__docs__read_resource", `{"uri":"docs://page/2"}`), kerftest.Say("done"))
	w.settings(`allow = ["mcp__docs"]` + w.mcpTable("docs", server))
	w.run("-p", "/mcp__docs__review").exits(1).warns("file is missing; write /mcp__docs__review file [focus]")
	w.run("-p", "/mcp__docs__revue").exits(1).warns("the prompts are: /mcp__docs__review")
	w.run("-p", "--plan", `/mcp__docs__review "my file.go" speed and size`).exits(0)
	wantIn(t, "the conversation", conversation(w.request(-1)),
		"Review <my file.go> for <speed and size>.", "docs://guide How we work\ndocs://page/{n} (a template)", "text of docs://page/2")
}

package coder_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/coder"
	"github.com/kerf/kerf/kerftest"
)

// offline returns options that touch nothing of the user's, with a scripted
// model. A real program sets Model, such as "sonnet", in place of these.
func offline(steps ...kerftest.Step) (options coder.Options, cleanUp func()) {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	options = coder.Options{Dir: dir, Env: []string{"HOME=" + dir, "PATH=/usr/bin:/bin"}, Client: kerftest.NewModel(steps...)}
	return options, func() { _ = os.RemoveAll(dir) }
}

func Example() {
	options, cleanUp := offline(kerftest.Call("ticket", `{"number":7}`), kerftest.Say("Ticket 7 is about the login page."))
	defer cleanUp()

	type lookup struct {
		Number int `json:"number" jsonschema:"the ticket's number"`
	}
	options.Tools = []kerf.Tool{kerf.NewTool("ticket", "Read a ticket.", func(_ context.Context, args lookup) (string, error) {
		fmt.Println("looking up", args.Number)
		return "The login page is blank.", nil
	})}

	ctx := context.Background()
	agent, err := coder.New(ctx, options)
	if err != nil {
		panic(err)
	}
	defer agent.Close()
	answer, err := agent.Chat(ctx, "What is ticket 7 about?")
	fmt.Println(answer, err)
	// Output:
	// looking up 7
	// Ticket 7 is about the login page. <nil>
}

func ExampleOptions_approveAndWatch() {
	options, cleanUp := offline(kerftest.Call("run_shell", `{"command":"make install","host":true}`), kerftest.Say("I left it."))
	defer cleanUp()
	options.Approve = func(_ context.Context, call kerf.Call, _ string) bool {
		fmt.Println("refusing", string(call.Args))
		return false
	}
	options.OnEvent = func(event kerf.Event) {
		if delta, ok := event.(kerf.TextDelta); ok {
			fmt.Print(delta.Text)
		}
	}

	agent, err := coder.New(context.Background(), options)
	if err != nil {
		panic(err)
	}
	defer agent.Close()
	if _, err := agent.Chat(context.Background(), "Install it."); err != nil {
		panic(err)
	}
	// Output:
	// refusing {"command":"make install","host":true}
	// I left it.
}

// chat starts an agent, and gives it a task.
func chat(options coder.Options, task string) *coder.Agent {
	agent, err := coder.New(context.Background(), options)
	if err == nil {
		_, err = agent.Chat(context.Background(), task)
	}
	if err != nil {
		log.Fatal(err)
	}
	return agent
}

// printResults is an OnEvent that prints what each call gave.
func printResults(event kerf.Event) {
	if entry, ok := event.(kerf.Entry); ok && entry.Result != nil {
		fmt.Println(entry.Result.Text)
	}
}

// echoUser is a model's step that answers with all that the user has said.
func echoUser(req kerf.Request) (kerf.Reply, error) {
	var said []string
	for _, message := range req.Messages {
		if message.Input != nil && message.Input.Kind != kerf.Background {
			said = append(said, message.Input.Text)
		}
	}
	return kerf.Reply{Text: strings.Join(said, " ")}, nil
}

func ExampleAgent_Undo() {
	options, cleanUp := offline(kerftest.Call("write_file", `{"path":"notes.txt","content":"hello"}`), kerftest.Say("Written."))
	defer cleanUp()
	agent := chat(options, "Write a note.")
	defer agent.Close()

	for _, move := range []func(context.Context) (string, error){agent.Undo, agent.Redo} {
		report, err := move(context.Background())
		if err != nil {
			panic(err)
		}
		first, _, _ := strings.Cut(report, "\n")
		fmt.Println(first)
	}
	// Output:
	// removed notes.txt
	// restored notes.txt
}

func ExampleAgent_Fork() {
	options, cleanUp := offline(echoUser, echoUser, echoUser)
	defer cleanUp()
	first := chat(options, "Read the parser.")
	defer first.Close()

	var err error
	if options.Session, err = first.Fork(); err != nil {
		panic(err)
	}
	second, err := coder.New(context.Background(), options)
	if err != nil {
		panic(err)
	}
	defer second.Close()
	fmt.Println(first.Chat(context.Background(), "Patch it."))
	fmt.Println(second.Chat(context.Background(), "Rewrite it."))
	// Output:
	// Read the parser. Patch it. <nil>
	// Read the parser. Rewrite it. <nil>
}

func ExampleAgent_Steer() {
	options, cleanUp := offline(kerftest.Call("build", `{}`), echoUser)
	defer cleanUp()
	var agent *coder.Agent
	options.Tools = []kerf.Tool{kerf.NewTool("build", "Build the project.", func(ctx context.Context, _ struct{}) (string, error) {
		return "built", agent.Steer(ctx, "Keep the old API.") // as a user might, while the build runs
	})}

	agent, err := coder.New(context.Background(), options)
	if err != nil {
		panic(err)
	}
	defer agent.Close()
	fmt.Println(agent.Chat(context.Background(), "Refactor it."))
	// Output: Refactor it. Keep the old API. <nil>
}

func ExampleOptions_rules() {
	options, cleanUp := offline(kerftest.Call("write_file", `{"path":"parser_test.go","content":""}`), kerftest.Say("I may not."))
	defer cleanUp()
	options.Deny, options.OnEvent = []string{"edit_file(*_test.go)"}, printResults
	defer chat(options, "Make the test pass.").Close()
	// Output: Refused: the deny rule edit_file(*_test.go) forbids this
}

func ExampleMCPServer() {
	tickets := mcp.NewServer(&mcp.Implementation{Name: "tickets"}, nil)
	mcp.AddTool(tickets, &mcp.Tool{Name: "count"}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "3 are open"}}}, nil, nil
	})
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tickets }, nil))
	defer server.Close()

	options, cleanUp := offline(kerftest.Call("mcp__tickets__count", `{}`), kerftest.Say("Three."))
	defer cleanUp()
	options.MCP = []coder.MCPServer{{Name: "tickets", URL: server.URL}}
	options.Allow, options.OnEvent = []string{"mcp__tickets"}, printResults
	defer chat(options, "How many tickets are open?").Close()
	// Output: 3 are open
}

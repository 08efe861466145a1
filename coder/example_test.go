package coder_test

import (
	"context"
	"fmt"
	"log"
	"os"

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
	options, cleanUp := offline(kerftest.Call("run_shell", `{"command":"rm -r build"}`), kerftest.Say("I left it."))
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
	if _, err := agent.Chat(context.Background(), "Clean up."); err != nil {
		panic(err)
	}
	// Output:
	// refusing {"command":"rm -r build"}
	// I left it.
}

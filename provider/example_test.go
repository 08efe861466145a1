package provider_test

import (
	"context"
	"fmt"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
	"github.com/kerf/kerf/provider"
)

func Example() {
	// A loopback server stands in for Anthropic. With the zero Options, ANTHROPIC_API_KEY reaches the real one.
	server := kerftest.NewServer(kerftest.NewModel(kerftest.Call("add", `{"a":2,"b":3}`), kerftest.Say("It is 5.")))
	defer server.Close()
	model, err := provider.New("anthropic/claude-sonnet-4-6", provider.Options{APIKey: "dummy", BaseURL: server.URL, Env: []string{}})
	if err != nil {
		panic(err)
	}
	defer model.Close()

	type numbers struct {
		A int `json:"a"`
		B int `json:"b"`
	}
	add := kerf.NewTool("add", "Add two numbers.", func(_ context.Context, n numbers) (string, error) { return fmt.Sprint(n.A + n.B), nil })
	agent := kerf.Agent{Model: model, ModelName: model.Name, Window: model.Window, Tools: []kerf.Tool{add}}
	reply, err := agent.Run(context.Background(), kerf.Input{Text: "What is 2 + 3?"})
	if err != nil {
		panic(err)
	}
	fmt.Println(model.Name, model.Window, reply.Text)
	// Output: anthropic/claude-sonnet-4-6 1000000 It is 5.
}

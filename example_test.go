package kerf_test

import (
	"context"
	"fmt"
	"log"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

func ExampleAgent() {
	type sum struct {
		A int `json:"a"`
		B int `json:"b"`
	}
	add := kerf.NewTool("add", "Adds two numbers.", func(_ context.Context, args sum) (string, error) {
		return fmt.Sprint(args.A + args.B), nil
	})
	agent := kerf.Agent{
		Model: kerftest.NewModel(kerftest.Call("add", `{"a":2,"b":3}`), kerftest.Say("It is 5.")),
		Tools: []kerf.Tool{add},
		OnEvent: func(event kerf.Event) {
			if entry, ok := event.(kerf.Entry); ok && entry.Result != nil {
				fmt.Println("add gave", entry.Result.Text)
			}
		},
	}
	reply, err := agent.Run(context.Background(), kerf.Input{Text: "What is 2 + 3?"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(reply.Text)
	// Output:
	// add gave 5
	// It is 5.
}

func ExampleNewTool() {
	type search struct {
		Query string `json:"query" jsonschema:"what to look for"`
		Limit int    `json:"limit,omitempty"`
	}
	tool := kerf.NewTool("search", "Searches the wiki.", func(_ context.Context, args search) (string, error) {
		return "nothing about " + args.Query, nil
	})
	fmt.Println(string(tool.Schema))
	// Output:
	// {"type":"object","properties":{"query":{"type":"string","description":"what to look for"},"limit":{"type":"integer"}},"required":["query"],"additionalProperties":false}
}

package session

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"sync"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
)

// skillCommands holds the commands of invoked skills until their message is in the conversation.
// It is not stored, so none runs twice, even after a crash. It is safe for concurrent use.
type skillCommands struct {
	mu        sync.Mutex
	byMessage map[string][]string
}

func (c *skillCommands) expect(message string, commands []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byMessage == nil {
		c.byMessage = map[string][]string{}
	}
	c.byMessage[message] = commands
}

// take returns the commands of the messages that have come since the last reply.
func (c *skillCommands) take(history kerf.History) (commands []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, entry := range slices.Backward(history) {
		if len(c.byMessage) == 0 || entry.Reply != nil {
			break
		}
		if entry.Input != nil {
			commands = slices.Concat(c.byMessage[entry.Input.Text], commands)
			delete(c.byMessage, entry.Input.Text)
		}
	}
	return commands
}

// runSkillCommands runs each as a call of the model's would run, and returns a message with its output or its refusal.
func (a *agent) runSkillCommands(ctx context.Context, commands []string) (inputs []kerf.Input, _ error) {
	for _, command := range commands {
		a.log.Notify("The skill runs: " + display.Line(a.run.session.Redact(command), 200))
		out, err := a.runOwnCall(ctx, command)
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if err != nil {
			out.Text = err.Error()
			a.log.Notify(a.run.session.Redact(out.Text))
		}
		text := a.run.session.Redact("The skill's command `" + command + "` gave:\n" + out.Text)
		inputs = append(inputs, kerf.Input{Kind: kerf.Background, Topic: kerf.TopicAttachment, Text: text})
	}
	return inputs, nil
}

func (a *agent) runOwnCall(ctx context.Context, command string) (kerf.Output, error) {
	args, _ := json.Marshal(struct { // a string always encodes
		Command string `json:"command"`
	}{command})
	call := a.folder.Tools(nil).Resolve(kerf.Call{ID: "skill-" + rand.Text(), Name: "run_shell", Args: args})
	if err := a.judge(ctx, call); err != nil {
		return kerf.Output{}, err
	}
	return a.runApproved(ctx, call)
}

package approval

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/guard/egress"
	"github.com/kerf/kerf/internal/guard/permit"
	"github.com/kerf/kerf/internal/guard/sandbox/policy"
	"github.com/kerf/kerf/internal/protocol"
)

// Network returns a gate for the connections of a sandbox.
func (g *Gate) Network() *egress.Gate {
	network := &egress.Gate{Rules: func() egress.Rules { return g.rules().Hosts() }}
	if g.asker != nil {
		network.Ask = g.askHost
	}
	return network
}

// Attend lets connections raise questions until the function that it returns is
// called. Between turns no one expects one, so a job's connection is refused.
func (g *Gate) Attend(ctx context.Context) (leave func()) {
	ctx, leave = context.WithCancel(ctx)
	g.turn.Store(&ctx)
	return leave
}

var errNoTurn = errors.New("no turn was running in which to ask")

// askHost asks about a connection that a running command waits for.
func (g *Gate) askHost(connection context.Context, to egress.Target, pattern egress.Pattern) error {
	if g.settings.Now().ChangesNothing() {
		return errors.New("commands have no network in plan mode, or in a review")
	}
	answer, err := g.askDuringCall(connection, func() (protocol.Question, bool) {
		return hostQuestion(to, pattern), !g.rules().Hosts().Allows(to) // by an answer that came first
	})
	if err == nil && answer.Choice == protocol.ChoiceAlways {
		if err := g.grantHost(pattern); err != nil {
			g.log.Notify(fmt.Sprintf("%s could not be remembered: %v", pattern.Rule(), err))
		}
	}
	return err
}

// askDuringCall puts a question that a running command has raised, if it is still needed when its time comes.
// It withdraws it when waiting ends. For a no, or no answer, the error is a clause that says so.
func (g *Gate) askDuringCall(waiting context.Context, question func() (_ protocol.Question, needed bool)) (protocol.Answer, error) {
	turn := g.turn.Load()
	if turn == nil {
		return protocol.Answer{}, errNoTurn
	}
	ctx, withdraw := context.WithCancel(*turn)
	defer withdraw()
	stop := context.AfterFunc(waiting, withdraw)
	defer stop()

	if g.startAsking(ctx) != nil {
		return protocol.Answer{}, errNoTurn
	}
	defer g.stopAsking()
	asked, needed := question()
	if !needed {
		return protocol.Answer{Choice: protocol.ChoiceYes}, nil
	}
	if ctx.Err() != nil {
		return protocol.Answer{}, errNoTurn
	}
	answer, err := g.asker(ctx, asked)
	if err != nil {
		return answer, errors.New("the user did not answer")
	}
	switch {
	case answer.Choice != protocol.ChoiceNo:
		return answer, nil
	case answer.Text == "":
		return answer, policy.ErrRefused
	}
	return answer, fmt.Errorf("%w: %s", policy.ErrRefused, answer.Text)
}

func hostQuestion(to egress.Target, pattern egress.Pattern) protocol.Question {
	args, _ := json.Marshal(struct { // a string and a number always encode
		Host string `json:"host"`
		Port uint16 `json:"port"`
	}{to.Host, to.Port})
	always := []string{pattern.Rule()}
	return protocol.Question{
		Kind:   protocol.AboutHost,
		Reason: "a command in the sandbox waits to connect to " + to.String(),
		Host:   to.String(),
		Call:   kerf.Call{ID: "net-" + rand.Text(), Name: "net", Args: args},
		Always: always,
		Lasts:  lifetime(always),
	}
}

func (g *Gate) grantHost(pattern egress.Pattern) error {
	rule, err := permit.ParseRule(pattern.Rule())
	if err != nil {
		return err
	}
	return g.grant([]permit.Rule{rule})
}

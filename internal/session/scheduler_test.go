package session

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/kerftest"
)

// pausedModel is a model that plays steps, but waits before it gives the first.
func pausedModel(t *testing.T, p pause, steps ...kerftest.Step) *kerftest.Model {
	first := steps[0]
	steps[0] = func(req kerf.Request) (kerf.Reply, error) {
		if err := p.wait(t.Context()); err != nil {
			return kerf.Reply{}, err
		}
		return first(req)
	}
	return kerftest.NewModel(steps...)
}

func TestOnlyWhatIsSafeBesideATurnRunsDuringOne(t *testing.T) {
	thinking := newPause()
	s := start(t, Options{Model: pausedModel(t, thinking, kerftest.Say("first"), kerftest.Say("second"))})
	client := follow(t, s, 0)
	do(t, s, say(protocol.OpSubmit, "go"))
	await(t, "the request", thinking.reached)
	for _, op := range []protocol.Op{protocol.OpSubmit, protocol.OpResume, protocol.OpAcceptPlan, protocol.OpUndo, protocol.OpSetCheck, protocol.OpCompact} {
		if _, err := s.Do(t.Context(), say(op, "another")); !errors.Is(err, protocol.ErrBusy) {
			t.Errorf("%s gave %v", op, err)
		}
	}
	do(t, s, protocol.Command{Op: protocol.OpSetPlan, On: true})
	do(t, s, say(protocol.OpSteer, "and this"))
	thinking.release()
	if outcome := client.outcome(); outcome.Text != "second" || !outcome.IsPlan {
		t.Errorf("got %+v", outcome)
	}

	do(t, s, protocol.Command{Op: protocol.OpClose})
	if _, err := s.Do(t.Context(), protocol.Command{Op: protocol.OpSetCheck}); !errors.Is(err, protocol.ErrEnded) {
		t.Errorf("a closed session gave %v", err)
	}
}

func TestAFailedTurnHandsBackWhatWasSentAndNotWithdrawn(t *testing.T) {
	thinking := newPause()
	s := start(t, Options{Model: pausedModel(t, thinking, kerftest.Fail(errors.New("down")))})
	client := follow(t, s, 0)
	do(t, s, say(protocol.OpSend, "go"))
	await(t, "the request", thinking.reached)
	for _, text := range []string{"one", "two", "three"} {
		do(t, s, say(protocol.OpSend, text))
	}
	if withdrawn := do(t, s, protocol.Command{Op: protocol.OpWithdraw}).Prompt; withdrawn.Text != "three" {
		t.Errorf("withdrew %+v", withdrawn)
	}
	want := []protocol.Prompt{{Text: "one"}, {Text: "two"}}
	if queue := follow(t, s, protocol.OnlyNew).until(protocol.EventQueue).Queue; !reflect.DeepEqual(queue, want) {
		t.Errorf("a late client sees the queue %+v", queue)
	}
	thinking.release()
	if outcome := client.outcome(); outcome.Next || !reflect.DeepEqual(outcome.Unsent, want) {
		t.Errorf("got %+v", outcome)
	}
}

func TestAMessageThatComesTooLateForItsTurnStartsTheNext(t *testing.T) {
	dir := t.TempDir()
	model := kerftest.NewModel(kerftest.Say("first"), kerftest.Say("second"))
	const check = "echo up >started; until [ -e go ]; do sleep 0.01; done" // it runs after the last look at the queue
	s := start(t, Options{Dir: dir, Model: model, Flags: config.Settings{Check: new(check)}})
	client := follow(t, s, 0)
	do(t, s, say(protocol.OpSubmit, "go"))
	for !strings.Contains(client.text(protocol.EventNotice), "Checking") {
		client.until(protocol.EventNotice)
	}
	do(t, s, say(protocol.OpSend, "next"))
	do(t, s, say(protocol.OpSend, "and more"))
	must(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o600))

	if outcome := client.outcome(); outcome.Text != "first" || !outcome.Next || outcome.Unsent != nil {
		t.Fatalf("got %+v", outcome)
	}
	if outcome := client.outcome(); outcome.Text != "second" || outcome.Next {
		t.Errorf("got %+v", outcome)
	}
	turn := s.log.History().Turn()
	steered := slices.ContainsFunc(turn, func(e kerf.Entry) bool {
		return e.Input != nil && e.Input.Kind == kerf.Steering && e.Input.Text == "and more"
	})
	if turn[0].Input.Text != "next" || !steered {
		t.Errorf("the second turn is about %q; steered: %t", turn[0].Input.Text, steered)
	}
}

// A watchedJournal shows each entry to a test before it has it.
type watchedJournal struct {
	kerf.MemoryJournal
	before func(kerf.Entry)
}

func (j *watchedJournal) Append(entries ...kerf.Entry) error {
	for _, entry := range entries {
		j.before(entry)
	}
	return j.MemoryJournal.Append(entries...)
}

func TestALateMessageIsOnDiskUntilItsTurnRecordsIt(t *testing.T) {
	dir := t.TempDir()
	recording := newPause()
	own := &watchedJournal{before: func(entry kerf.Entry) {
		if entry.Input != nil && entry.Input.Text == "next" {
			_ = recording.wait(t.Context())
		}
	}}
	model := kerftest.NewModel(kerftest.Say("first"), kerftest.Say("second"))
	s := start(t, Options{Dir: dir, Model: model, Journal: own, Flags: config.Settings{Check: new("until [ -e go ]; do sleep 0.01; done")}})
	client := follow(t, s, 0)
	do(t, s, say(protocol.OpSubmit, "go"))
	for !strings.Contains(client.text(protocol.EventNotice), "Checking") {
		client.until(protocol.EventNotice)
	}
	do(t, s, say(protocol.OpSend, "next"))
	must(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o600))
	await(t, "the next turn", recording.reached)
	defer recording.release()

	stored, err := readQueue(s.Folder())
	must(t, err)
	if left := stored.left(own.Entries()); len(left) != 1 || left[0].Prompt.Text != "next" {
		t.Errorf("a kill would leave %+v", left)
	}
}

func TestAcceptingAPlanCarriesItOut(t *testing.T) {
	model := kerftest.NewModel(kerftest.Say("the plan"), kerftest.Call("write_file", `{"path":"a","content":"done"}`), kerftest.Say("ok"))
	s := start(t, Options{Model: model, Plan: true, Features: protocol.Features{TurnDiffs: true}})
	client := follow(t, s, 0)
	do(t, s, say(protocol.OpSubmit, "go"))
	if outcome := client.outcome(); !outcome.IsPlan {
		t.Fatalf("got %+v", outcome)
	}
	do(t, s, protocol.Command{Op: protocol.OpAcceptPlan})
	if outcome := client.outcome(); outcome.IsPlan || len(outcome.Changes) != 1 || !strings.Contains(outcome.Diff, "+done") {
		t.Errorf("got %+v", outcome)
	}
}

package protocol

import (
	"context"
	"errors"
	"log/slog"
	"sync"
)

// A Client sends commands to a Session, and passes its events to a handler.
// It keeps the two in step: a command returns once the handler has had the events that it caused.
// It is safe for concurrent use.
type Client struct {
	session      Session
	subscription Subscription
	done         chan struct{} // closed once ended is set

	mu       sync.Mutex
	progress sync.Cond // signals a change of the fields below
	handled  int       // the number of the last event that the handler has had
	ended    bool      // there will be no more events
	awaiting int       // calls of RunTurn
	outcomes []Outcome // kept while any is awaiting
}

// Connect subscribes to a session. handle gets the events one at a time, on a goroutine of its own that holds no lock.
// It may send queries, and the commands that give no Result.Event, such as OpAnswer and OpCancel.
func Connect(session Session, afterSeq int, handle func(Event)) *Client {
	c := &Client{session: session, subscription: session.Subscribe(afterSeq), done: make(chan struct{})}
	c.progress.L = &c.mu
	go c.receive(handle)
	return c
}

func (c *Client) receive(handle func(Event)) {
	for {
		event, ok := c.subscription.Next()
		if !ok {
			break
		}
		handle(event)
		c.markHandled(event)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ended = true
	close(c.done)
	c.progress.Broadcast()
}

func (c *Client) markHandled(event Event) {
	if event.Kind != EventChanged && event.Kind != EventTurnEnded {
		return // nothing waits for it
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.handled = event.Number
	if event.Outcome != nil && c.awaiting > 0 {
		c.outcomes = append(c.outcomes, *event.Outcome)
	}
	c.progress.Broadcast()
}

// Do carries out a command, as Session.Do does.
func (c *Client) Do(ctx context.Context, command Command) (Result, error) {
	result, err := c.session.Do(ctx, command)
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.handled < result.Event && !c.ended {
		c.progress.Wait()
	}
	return result, err
}

// Query sends a query that takes nothing and cannot fail once the session has started, such as OpStatus.
func (c *Client) Query(op Op) Result {
	result, err := c.Do(context.Background(), Command{Op: op})
	if err != nil {
		slog.Warn("a query failed", "op", op, "error", err)
	}
	return result
}

// Answer answers a question. It reports false if another client's answer came first, or the question was withdrawn.
func (c *Client) Answer(answer Answer) bool {
	_, err := c.Do(context.Background(), Command{Op: OpAnswer, Answer: answer})
	if err != nil && !errors.Is(err, ErrNoQuestion) {
		slog.Warn("an answer was refused", "error", err)
	}
	return err == nil
}

// RunTurn sends a command that starts a turn, and returns once the handler has had the turn's last event.
// The error is the command's, or else the Outcome's.
func (c *Client) RunTurn(ctx context.Context, command Command) (Outcome, error) {
	c.addAwaiting(1)
	defer c.addAwaiting(-1)
	result, err := c.Do(ctx, command)
	if err != nil {
		return Outcome{}, err
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		for _, outcome := range c.outcomes {
			if outcome.Turn == result.Turn {
				return outcome, outcome.Err()
			}
		}
		if c.ended {
			return Outcome{}, errors.New("the connection to the session ended before the turn did")
		}
		c.progress.Wait()
	}
}

func (c *Client) addAwaiting(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.awaiting += n
	if c.awaiting == 0 {
		c.outcomes = nil
	}
}

// Ended is closed once the handler has had the last event.
func (c *Client) Ended() <-chan struct{} { return c.done }

// Disconnect ends the events, and leaves the session as it is.
func (c *Client) Disconnect() { c.subscription.Close() }

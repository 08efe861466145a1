package host

import (
	"context"
	"sync"

	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/store/journal"
)

// turnProgress tells when a session has stored the prompt of a command. Other clients may start turns meanwhile.
type turnProgress struct {
	news chan struct{} // has room for one signal that begun has grown

	mu        sync.Mutex
	running   int           // the id of the turn that the events are about
	lacksTask bool          // that turn has a prompt which the journal does not have yet
	begun     map[int]error // the turns that are past storing their task, by id, with any failure to get that far
}

func newTurnProgress() *turnProgress {
	return &turnProgress{news: make(chan struct{}, 1), begun: map[int]error{}}
}

func (p *turnProgress) handle(event protocol.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var err error
	switch event.Kind {
	case protocol.EventTurnStarted:
		p.running = event.Turn.ID
		p.lacksTask = event.Turn.Prompt != nil
		return
	case protocol.EventEntry:
		if journal.IsTask(*event.Entry) {
			p.lacksTask = false
		}
		return
	case protocol.EventTurnEnded:
		if p.lacksTask || !event.Outcome.Resumable { // otherwise the task is stored, and its failure is for Wait to report
			err = event.Outcome.Err()
		}
	case protocol.EventQuestion, protocol.EventRequesting, protocol.EventRunning:
	default:
		return
	}
	if _, known := p.begun[p.running]; known {
		return
	}
	p.begun[p.running] = err
	select {
	case p.news <- struct{}{}:
	default:
	}
}

func (p *turnProgress) hasBegun(turn int) (bool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	err, known := p.begun[turn]
	return known, err
}

// begin sends a command, and returns once its prompt is stored: in the queue, or as the task of a turn.
func (p *turnProgress) begin(ctx context.Context, client *protocol.Client, command protocol.Command) error {
	result, err := client.Do(ctx, command)
	if err != nil || result.Queued {
		return err
	}
	for {
		if begun, err := p.hasBegun(result.Turn); begun {
			return err
		}
		select {
		case <-p.news:
		case <-client.Ended():
			if begun, err := p.hasBegun(result.Turn); begun {
				return err
			}
			return protocol.ErrEnded
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

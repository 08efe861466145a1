package session

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/protocol"
)

// activity returns what the session is doing, and what it needs the user for.
func (s *Session) activity() protocol.Activity {
	var activity protocol.Activity
	s.scheduler.withQueue(func(q *queue) { // so that no turn starts or ends meanwhile
		activity = s.events.Activity()
		activity.Unsent = q.Unsent
		for _, m := range q.Waiting[:q.leftOver()] {
			activity.LeftOver = append(activity.LeftOver, m.Prompt)
		}
		if !activity.Running && s.settings.Now().Plan && q.planWaits(q.history()) {
			activity.WaitingFor = protocol.PlanWaits
		}
	})
	activity.WaitingFor = s.Redact(activity.WaitingFor)
	activity.Doing = s.Redact(activity.Doing)
	for _, job := range s.folder.Shell.Jobs() {
		if job.Running {
			activity.Jobs++
		}
	}
	return activity
}

// callUser starts the user's waiting hooks, and does not wait for them.
func (s *Session) callUser(waitingFor string) {
	if !s.started.Load() { // the question is about trust, and there is no shell yet
		return
	}
	runner := s.hooksIn(s.folder, s.log)
	if !runner.Has(config.Waiting) {
		return
	}
	s.waitingHooks.start(func(ctx context.Context) {
		if err := runner.Waiting(ctx, s.Redact(waitingFor)); err != nil && ctx.Err() == nil {
			slog.Warn("cannot call the user", "error", err)
		}
	})
}

// waitingHooks are those that run beside the session's work. The zero value is ready, and is safe for concurrent use.
type waitingHooks struct {
	once    sync.Once
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func (w *waitingHooks) init() { w.ctx, w.cancel = context.WithCancel(context.Background()) }

func (w *waitingHooks) start(run func(context.Context)) {
	w.once.Do(w.init)
	w.running.Go(func() { run(w.ctx) })
}

// stop gives the hooks a moment to finish, and then ends them.
func (w *waitingHooks) stop() {
	w.once.Do(w.init)
	defer time.AfterFunc(time.Second, w.cancel).Stop()
	w.running.Wait()
}

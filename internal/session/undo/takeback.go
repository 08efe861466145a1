package undo

import (
	"context"

	"github.com/kerf/kerf/internal/store/snapshot"
)

// TakeBack undoes the forbidden changes of the call under way. It comes before AfterChange.
func (t *Tracker) TakeBack(ctx context.Context, limits snapshot.Limits) (snapshot.Report, error) {
	if t == nil || t.noted == nil || t.noted.Run == "" {
		return snapshot.Report{}, nil
	}
	return t.takeBack(ctx, t.span, limits)
}

func (t *Tracker) takeBack(ctx context.Context, span snapshot.Span, limits snapshot.Limits) (snapshot.Report, error) {
	log := t.timeline.Log
	request := snapshot.TakeBack{Span: span, Limits: limits, Notify: log.Notify}
	request.Session = func() []snapshot.Span { return spansOf(t.timeline.notesOf(log.History().Current())) }
	return t.timeline.Store.TakeBack(ctx, t.recorder, request)
}

// TakeBackLastCall undoes the forbidden changes of the call in which the last turn was killed, as a change of that turn's.
func (t Timeline) TakeBackLastCall(ctx context.Context, limits snapshot.Limits) (snapshot.Report, error) {
	spans := spansOf(t.notesOf(t.Log.History().Current().Turn()))
	if len(spans) == 0 {
		return snapshot.Report{}, nil
	}
	tracker := t.Track(ctx, Options{})
	defer tracker.Close(context.WithoutCancel(ctx))
	if err := tracker.BeforeChange(ctx); err != nil {
		return snapshot.Report{}, err
	}
	defer tracker.AfterChange(ctx)
	return tracker.takeBack(ctx, spans[len(spans)-1], limits)
}

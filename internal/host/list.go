package host

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/kerf/kerf/internal/host/socket"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/sessions"
)

// answerTime is how long a list waits for a session's process, which may be suspended.
const answerTime = 2 * time.Second

// Silent is Summary.Doing for a session whose process does not answer.
const Silent = "does not answer, and may be suspended"

// A Summary describes a session.
type Summary = sessions.Summary

// A State is how a session's last turn stands.
type State = sessions.State

// The states.
const (
	Running     = sessions.Running
	Waiting     = sessions.Waiting
	Done        = sessions.Done
	Failed      = sessions.Failed
	Cancelled   = sessions.Cancelled
	Interrupted = sessions.Interrupted
)

// Sessions lists the sessions of the folder dir, or of all folders, the most recent first.
func (h *Host) Sessions(dir string, all bool) ([]Summary, error) {
	folder, err := project.Open(h.base.Env, dir)
	if err != nil {
		return nil, err
	}
	return h.withActivity(folder.Sessions.List(all)), nil
}

// StoredSessions is Sessions for one folder, but asks no process, and so waits for none. A running turn counts as interrupted.
func (h *Host) StoredSessions(dir string) ([]Summary, error) {
	folder, err := project.Open(h.base.Env, dir)
	if err != nil {
		return nil, err
	}
	list := folder.Sessions.List(false)
	for i := range list {
		addBacklog(&list[i])
	}
	return list, nil
}

// A Lister lists the sessions of all folders again and again, and reads only the journals that have changed.
// It is safe for concurrent use.
type Lister struct {
	host *Host

	mu     sync.Mutex
	stored []Summary
}

// NewLister returns a Lister.
func (h *Host) NewLister() *Lister { return &Lister{host: h} }

// List returns first the sessions that wait, then those that run, and each group by its age.
// Summary.Worktree is the folder of any worktree that a session has, with work in it or not.
func (l *Lister) List() ([]Summary, error) {
	folder, err := l.host.here()
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	l.stored = folder.Sessions.Relist(true, l.stored)
	list := slices.Clone(l.stored)
	l.mu.Unlock()

	list = l.host.withActivity(list)
	for i, summary := range list {
		dir := sessions.WorktreeDir(journal.Folder(summary.Path))
		if _, err := os.Stat(dir); err == nil {
			list[i].Worktree = dir
		}
	}
	rank := map[State]int{Waiting: -2, Running: -1}
	slices.SortStableFunc(list, func(a, b Summary) int { return cmp.Compare(rank[a.State], rank[b.State]) })
	return list, nil
}

// withActivity adds to each of a list what its process, if it has one, says that it is doing.
func (h *Host) withActivity(list []Summary) []Summary {
	var asking sync.WaitGroup
	for i := range list {
		asking.Go(func() { h.addActivity(&list[i]) })
	}
	asking.Wait()
	return list
}

func (h *Host) addActivity(summary *Summary) {
	activity, err := h.activityOf(journal.Folder(summary.Path))
	isIdle := !activity.Running && activity.WaitingFor == ""
	if isIdle && summary.State == Interrupted { // the turn may have ended since its journal was read
		*summary = summary.Refresh()
	}
	if err != nil || summary.Prompt == "" {
		addBacklog(summary)
	}
	switch {
	case activity.WaitingFor != "":
		summary.State = Waiting
		summary.WaitingFor = activity.WaitingFor
	case activity.Running:
		summary.State = Running
		summary.Doing = activity.Doing
	case len(activity.LeftOver) > 0:
		summary.State = Interrupted
	case err != nil && summary.State == Interrupted && journal.InUse(summary.Path): // by a process that cannot say more
		summary.State = Running
	}
	if isSilence(err) {
		summary.Doing = Silent
	}
}

// addBacklog adds what a session has accepted, or has asked, beyond its journal.
func addBacklog(summary *Summary) {
	if summary.State == Interrupted && summary.Prompt != "" {
		return
	}
	backlog, err := session.ReadBacklog(journal.Folder(summary.Path))
	if err != nil {
		slog.Warn("cannot read what waits in a session", "error", err)
	}
	if backlog.IsUnfinished() {
		summary.State = Interrupted
	}
	if prompts := slices.Concat(backlog.Messages, backlog.Unsent); len(prompts) > 0 {
		summary.Prompt = cmp.Or(summary.Prompt, prompts[0].Text, prompts[0].Data)
	}
}

func (h *Host) activityOf(sessionDir string) (protocol.Activity, error) {
	ctx, cancel := context.WithTimeout(context.Background(), answerTime)
	defer cancel()
	remote, err := socket.Dial(ctx, sessionDir, h.Version(), socket.Observer)
	if err != nil {
		return protocol.Activity{}, err
	}
	defer remote.Close()
	defer context.AfterFunc(ctx, remote.Close)()
	result, err := remote.Do(ctx, protocol.Command{Op: protocol.OpActivity})
	return result.Activity, err
}

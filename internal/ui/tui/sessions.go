package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/menu"
)

// labelWidth is how many characters of a session's name or first prompt a menu shows.
const labelWidth = 36

// A switcher opens the first session, and changes to others.
type switcher struct {
	*console
	session *remote
	work    *worker
	turns   *turns
	outbox  *outbox
	login   login
	connect func(session protocol.Session, afterSeq int) *protocol.Client

	first      host.Request // as the command line gave it
	carried    host.Request // with what commands have changed since, for /new and /fork
	picksFirst bool
	early      []string // notices that wait for the first banner

	quiet     bool // notices are dropped
	reopening bool // the next session to open is the one that is on the page
}

func newSwitcher(a *app) *switcher {
	request := a.host.Request()
	// A script neither answers the model's questions nor depends on what was picked by hand.
	request.Features = protocol.Features{Approvals: true, Inquiries: a.typed, TurnDiffs: true}
	request.UseFavourite = a.typed
	return &switcher{
		console: a.console, session: a.session, work: a.work, turns: a.turns, outbox: a.outbox,
		login: login{a.console, a.work}, connect: a.connect, first: request, carried: request,
	}
}

// notice shows a notice, or keeps it until there is a banner to show it under.
func (s *switcher) notice(text string) {
	switch {
	case s.quiet:
	case s.session.isOpen():
		s.Notice(text)
	default:
		s.early = append(s.early, text)
	}
}

func (s *switcher) showEarly() {
	for _, notice := range s.early {
		s.Notice(notice)
	}
	s.early = nil
}

func (s *switcher) openFirst(prompt protocol.Prompt) {
	open := func() { s.open(s.first, func() { s.begin(prompt) }) }
	var items []menu.Item
	if s.picksFirst {
		items = s.itemsIn(s.first.Dir, "")
	}
	if len(items) == 0 { // if one is to be resumed, the session says that there is none
		open()
		return
	}
	s.picker = &menu.Picker{Title: "Resume which session?", Items: items, Cancel: func() { s.leave(nil) }}
	s.picker.Choose = func(id string) {
		s.first.Resume = id
		open()
	}
}

// open changes to another session, and goes on with then. If that cannot be opened, the present one stays.
func (s *switcher) open(request host.Request, then func()) {
	old := s.session.client
	s.session.leavesOnPurpose = true
	client := s.connect(s.host.NewSession(request), protocol.OnlyNew)
	s.work.start("Starting", func(ctx context.Context) func() {
		if _, err := client.Do(ctx, protocol.Command{Op: protocol.OpStart}); err != nil {
			return func() { s.failedToOpen(err, func() { s.open(request, then) }) }
		}
		afterwards := s.closeOld(ctx, old)
		return func() {
			s.opened(client, request)
			afterwards()
			if !s.leaving {
				then()
			}
		}
	})
}

// closeOld leaves the session that was open, if any. It runs in the background, and returns what the terminal then shows.
func (s *switcher) closeOld(ctx context.Context, old *protocol.Client) (afterwards func()) {
	if old == nil {
		return func() {}
	}
	jobs := old.Query(protocol.OpJobs).Jobs
	result, err := old.Do(ctx, protocol.Command{Op: protocol.OpClose})
	return func() {
		if result.Event > 0 { // otherwise it goes on, with its jobs
			s.showStopped(jobs)
		}
		if err != nil {
			s.report(err)
		}
	}
}

func (s *switcher) opened(client *protocol.Client, request host.Request) {
	s.session.client = client
	s.session.guest = false
	s.session.leavesOnPurpose = false
	s.session.changed()
	s.carried = request
	s.turns.reset()
	status := s.session.status()
	if !s.reopening {
		s.Forget()
		s.showBanner(status)
	}
	s.showEarly()
}

func (s *switcher) failedToOpen(err error, retry func()) {
	s.session.leavesOnPurpose = false
	switch {
	case s.leaving:
	case s.session.isOpen():
		s.report(err)
	case errors.Is(err, context.Canceled):
		s.leave(protocol.ErrInterrupted)
	case protocol.KindOf(err) == protocol.KindNoKey && !s.Plain:
		s.showEarly()
		s.Notice("Kerf needs an API key, and has found none. Log in here, or press Esc for other ways.")
		s.login.pickProvider(retry, func() { s.leave(err) })
	default:
		s.showEarly()
		s.leave(err)
	}
}

// showStopped names the jobs that ended with the session before.
func (s *switcher) showStopped(jobs []protocol.Job) {
	for _, job := range jobs {
		if job.Running {
			s.Gap()
			s.Say(ink.Yellow, "A background command stopped with the last session: "+display.Line(job.Command, 200))
		}
	}
}

// begin shows the conversation so far, and then sends first or goes on with an unfinished turn.
func (s *switcher) begin(first protocol.Prompt) {
	s.Replay(s.session.query(protocol.OpTranscript).Events)
	s.showUnsent()
	s.outbox.images.add(first.Images...)
	switch last := s.session.status().LastTurn; {
	case first.Text != "":
		s.Echo(first.Text)
		s.outbox.dispatch(first.Text)
	case last == protocol.TurnStopped:
		s.Notice("The last turn did not finish, so it goes on now.")
		s.turns.start(protocol.Command{Op: protocol.OpResume})
	case last == protocol.TurnCancelled:
		s.Notice("The last turn was cancelled. /continue goes on with it.")
	}
}

// successor returns the request for a session that takes over from this one.
func (s *switcher) successor(resume string) host.Request {
	status := s.session.status()
	request := s.carried
	request.Resume = resume
	request.Worktree = status.Worktree != ""
	request.Dir = status.Dir
	request.Plan = status.Plan
	return request
}

func (s *switcher) sessionItems() []menu.Item {
	status := s.session.status()
	return s.itemsIn(status.Dir, status.ID)
}

// itemsIn returns the sessions of a folder, of which the one with the id open is marked.
func (s *switcher) itemsIn(dir, open string) (items []menu.Item) {
	summaries, err := s.host.StoredSessions(dir)
	if err != nil {
		slog.Warn("cannot list the sessions", "error", err)
	}
	for _, stored := range summaries {
		detail := fmt.Sprintf("%s · %s · %s", display.Age(time.Since(stored.Updated)), display.Cost(stored.CostUSD), stored.ID)
		if stored.ID == open {
			detail += " · this one"
		}
		label := display.Line(cmp.Or(stored.Error, stored.Name, stored.Prompt), labelWidth)
		items = append(items, menu.Item{Value: stored.ID, Label: label, Detail: detail})
	}
	return items
}

// resume is /resume. It changes to the session with that id or name, or offers them all.
func (s *switcher) resume(name string) error {
	items := s.sessionItems()
	named := slices.IndexFunc(items, func(it menu.Item) bool { return strings.EqualFold(it.Label, display.Line(name, labelWidth)) })
	switch {
	case name != "" && named >= 0:
		s.changeTo(items[named].Value)
	case name != "":
		s.changeTo(name)
	case len(items) == 0:
		s.Notice("This folder has no saved session yet.")
	default:
		s.picker = &menu.Picker{Title: "Change to which session?", Items: items, Choose: s.changeTo}
	}
	return nil
}

func (s *switcher) changeTo(id string) {
	if strings.HasPrefix(s.session.status().ID, strings.ToLower(id)) {
		s.Notice("That is this session.")
		return
	}
	request := s.first
	request.Resume = id
	s.join(id, func() {}, func() { s.open(request, func() { s.begin(protocol.Prompt{}) }) })
}

func (s *switcher) rename(name string) error {
	if _, err := s.session.do(protocol.Command{Op: protocol.OpRename, Text: name}); err != nil {
		return err
	}
	s.Notice("This session is now called " + s.session.status().Name + ".")
	return nil
}

// startNew is /new.
func (s *switcher) startNew(string) error {
	old := s.session.status()
	s.open(s.successor(""), func() {
		s.Notice("This is a new session.")
		if old.Saved {
			s.Say(ink.Faint, "/resume "+old.ID+" returns to the last one.")
		}
	})
	return nil
}

func (s *switcher) fork(string) error {
	old := s.session.status().ID
	result, err := s.session.do(protocol.Command{Op: protocol.OpFork})
	if err != nil {
		return err
	}
	id := result.Text
	s.open(s.successor(id), func() {
		s.Notice(fmt.Sprintf("This is session %s, a copy of %s. The two share the folder's files.", id, old))
	})
	return nil
}

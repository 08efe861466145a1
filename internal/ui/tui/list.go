package tui

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	uv "github.com/charmbracelet/ultraviolet"
	"golang.org/x/term"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/platform"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/ui/tui/editor"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/tty"
)

// listInterval is the time between two looks at the sessions.
const listInterval = 400 * time.Millisecond

// CanList reports whether List works on this terminal.
func CanList(options Options) bool { return options.isRich() && platform.Current.Sockets }

// List shows all sessions, live, until the user leaves or ctx ends. It comes back after each session that is joined from it.
func List(ctx context.Context, options Options) error {
	l := &sessionList{ctx: ctx, host: options.Host, lister: options.Host.NewLister(), mail: tty.NewMailbox()}
	l.terminal = tty.Terminal{In: options.Stdin, Out: options.Stdout, Env: options.Host.Env()}
	for {
		joined, err := l.choose(options.output())
		if err != nil || joined == "" {
			return err
		}
		options.Attach = joined
		l.tell(Run(ctx, options), "")
	}
}

// A sessionList is the screen of `kerf attach`. Like app, it has one goroutine own its state.
type sessionList struct {
	ctx      context.Context
	host     *host.Host
	lister   *host.Lister
	mail     *tty.Mailbox
	terminal tty.Terminal

	sessions []host.Summary // nil until the first look
	selected string         // an id, so that it stays with its session when the order changes
	message  string         // styled: how the last action went

	task    *editor.Draft // not nil while a new task is typed
	confirm *confirmation // not nil while one is asked
	done    bool
	joined  string
}

// A confirmation is an action that waits for a y.
type confirmation struct {
	question string
	do       func()
}

// choose runs the screen, and returns the session to join, or "".
func (l *sessionList) choose(out io.Writer) (string, error) {
	if err := l.terminal.Hold(l.mail, l.input); err != nil {
		return "", err
	}
	defer l.terminal.Release()
	screen := tty.Screen{Out: out, Narrowing: tty.NarrowingIn(l.host.Env())}
	defer screen.Draw(nil, nil, ink.Place{}) //nolint:errcheck // it fails only if the terminal has gone

	ctx, stop := context.WithCancel(l.ctx)
	defer stop()
	l.mail.Spawn(func() { l.watch(ctx) })
	l.done = false
	l.joined = ""
	for !l.done {
		width, height := sizeOf(l.terminal.Out)
		screen.Resize(width, height)
		rows, cursor := l.rows(max(1, width-1), max(1, height-1))
		if screen.Draw(nil, rows, cursor) != nil {
			return "", protocol.ErrInterrupted
		}
		l.terminal.Settle("Kerf: sessions", false)
		select {
		case <-l.mail.Ready():
			l.mail.Deliver()
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
	}
	return l.joined, nil
}

func sizeOf(terminal *os.File) (width, height int) {
	width, height, _ = term.GetSize(int(terminal.Fd())) // a serial line has no size
	return cmp.Or(width, 80), cmp.Or(height, 24)
}

func (l *sessionList) watch(ctx context.Context) {
	for {
		sessions, err := l.lister.List()
		l.mail.Post(func() {
			if err != nil {
				l.tell(err, "")
				return
			}
			l.update(sessions)
		})
		select {
		case <-ctx.Done():
			return
		case <-time.After(listInterval):
		}
	}
}

// update takes a new list, and calls the user for each session that has begun to wait.
func (l *sessionList) update(sessions []host.Summary) {
	for _, now := range sessions {
		waitedBefore := func(old host.Summary) bool { return old.ID == now.ID && old.WaitingFor == now.WaitingFor }
		if now.WaitingFor != "" && l.sessions != nil && !slices.ContainsFunc(l.sessions, waitedBefore) {
			l.terminal.Notify("Kerf: " + display.Line(titleOf(now), 40) + ": " + now.WaitingFor)
		}
	}
	l.sessions = sessions
	if l.selected == "" && len(sessions) > 0 {
		l.selected = sessions[0].ID
	}
}

// index returns that of the selected session, or 0 if it has gone.
func (l *sessionList) index() int {
	return max(0, slices.IndexFunc(l.sessions, func(s host.Summary) bool { return s.ID == l.selected }))
}

// tell shows an error, or else a success.
func (l *sessionList) tell(err error, success string) {
	l.message = ink.Green.Paint(success)
	if err != nil {
		l.message = ink.Red.Paint(display.Line(err.Error(), 600))
	}
}

func (l *sessionList) input(event uv.Event) {
	if event == nil {
		l.done = true
	}
	k, ok := keyOf(event)
	switch {
	case !ok || l.done:
	case l.task != nil:
		l.taskKey(k)
	case l.confirm != nil:
		confirmed := l.confirm.do
		l.confirm = nil
		if strings.EqualFold(k.Text, "y") && !k.Pasted {
			confirmed()
		}
	case !k.Pasted:
		l.press(cmp.Or(k.Name, k.Text))
	}
}

func (l *sessionList) press(key string) {
	l.message = ""
	switch key {
	case "q", "esc", "ctrl+c", "ctrl+d":
		l.done = true
	case "n":
		l.task = new(editor.Draft)
	}
	if len(l.sessions) == 0 {
		return
	}
	at := l.index()
	session := l.sessions[at]
	switch key {
	case "up", "k", "ctrl+p":
		l.selected = l.sessions[max(0, at-1)].ID
	case "down", "j", "ctrl+n":
		l.selected = l.sessions[min(len(l.sessions)-1, at+1)].ID
	case "enter":
		l.joined = session.ID
		l.done = true
	case "a":
		l.confirm = &confirmation{"Apply the worktree of " + session.ID + " to its folder?", func() { l.apply(session.ID) }}
	case "s":
		l.confirm = &confirmation{"Stop " + session.ID + ", with its turn and its jobs?", func() { l.stop(session.ID) }}
	}
}

func (l *sessionList) taskKey(k editor.Key) {
	switch k.Name {
	case "esc", "ctrl+c":
		l.task = nil
	case "enter":
		if strings.TrimSpace(l.task.Text()) != "" {
			l.start(l.task)
			l.task = nil
		}
	default:
		l.task.Edit(k)
	}
}

// act runs an action in the background, and then the function that it returns.
func (l *sessionList) act(label string, do func() (then func())) {
	l.message = ink.Faint.Paint(label + "…")
	l.mail.Spawn(func() { l.mail.Post(do()) })
}

func (l *sessionList) start(task *editor.Draft) {
	request := l.host.Request()
	request.Worktree = true
	request.UseFavourite = true
	prompt := protocol.Prompt{Text: task.Message()}
	l.act("Starting", func() func() {
		notices := make(chan string, 1) // the first is shown
		id, err := l.host.Background(l.ctx, request, prompt, func(notice string) {
			select {
			case notices <- " " + display.Line(notice, 300):
			default:
			}
		})
		return func() {
			started := "Started " + id + " in a worktree."
			if len(notices) > 0 {
				started += <-notices
			}
			l.tell(err, started)
			l.selected = cmp.Or(id, l.selected)
			if err != nil && l.task == nil {
				l.task = task
			}
		}
	})
}

func (l *sessionList) apply(id string) {
	l.act("Applying", func() func() {
		applied, err := l.host.Apply(context.WithoutCancel(l.ctx), id, func(string) {})
		return func() {
			l.tell(err, "Applied "+id+": "+display.List(applied.Paths)+". `kerf undo` takes that back.")
			if conflict, ok := errors.AsType[*host.Conflict](err); ok {
				l.tell(conflict, "")
				l.confirm = &confirmation{"Have the session resolve that?", func() { l.resolve(id) }}
			}
		}
	})
}

func (l *sessionList) resolve(id string) {
	l.act("Marking the conflicts", func() func() {
		err := l.host.Resolve(l.ctx, id, func(string) {})
		return func() { l.tell(err, "The session is resolving the conflict. Apply it again once it is done.") }
	})
}

func (l *sessionList) stop(id string) {
	l.act("Stopping", func() func() {
		wasRunning, err := l.host.Stop(l.ctx, id)
		return func() {
			l.tell(err, "Stopped "+id+".")
			if err == nil && !wasRunning {
				l.tell(nil, id+" was not running.")
			}
		}
	})
}

package cli

import (
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/charmbracelet/x/ansi"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/protocol"
)

// maxLiveOutput is how much of one call's output goes into the log as it comes.
const maxLiveOutput = 4 << 10

// progress is the log that `kerf -p` writes to stderr.
type progress struct {
	quiet bool // only notices and retries, since JSON events carry the rest

	mu       sync.Mutex
	w        io.Writer
	live     *liveLines
	midLine  bool
	streamed map[string]int // bytes of output, by call
	unrun    map[string]effect.Label
}

func newProgress(w io.Writer, quiet bool) *progress {
	return &progress{w: w, quiet: quiet, streamed: map[string]int{}, unrun: map[string]effect.Label{}}
}

func (p *progress) banner(status protocol.Status) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.line("kerf: %s in %s; sandbox: %s (%s)", status.Model, status.Dir, status.Sandbox.Kind, status.Sandbox.Summary)
	if status.Worktree != "" {
		p.line("kerf: working in a copy of the folder, which stays as it is")
	}
	for _, gap := range status.Sandbox.Gaps {
		p.line("kerf: not enforced: %s", gap)
	}
}

func (p *progress) summary(status protocol.Status, outcome protocol.Outcome) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, line := range outcome.Receipt.Lines() {
		switch {
		case i > 0 || len(outcome.Receipt.Changed) == 0:
			p.line("kerf: %s", line)
		case status.Worktree != "":
			p.line("kerf: %s (in the worktree)", line)
		default:
			p.line("kerf: %s (kerf diff, kerf undo)", line)
		}
	}
	if p.quiet {
		return
	}
	p.line("kerf: session %s: %s", status.ID, usage(kerf.Spend(status.Spend)))
}

func (p *progress) event(event protocol.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch event.Kind {
	case protocol.EventNotice:
		p.line("kerf: %s", event.Text)
	case protocol.EventRetrying:
		p.line("kerf: %s", display.Retry(kerf.Retrying(*event.Retry)))
	}
	if p.quiet {
		return
	}
	switch event.Kind {
	case protocol.EventCompacting:
		p.line("kerf: compacting: %s", event.Text)
	case protocol.EventRunning:
		delete(p.unrun, event.Running.Call.ID)
		label := event.Running.Effect.Label
		p.line("> %s %s", label.Action, label.Target)
	case protocol.EventOutput:
		if room := maxLiveOutput - p.streamed[event.CallID]; room > 0 {
			p.output(truncate.Head(event.Text, room))
		}
		p.streamed[event.CallID] += len(event.Text)
	case protocol.EventEntry:
		p.entry(event)
	}
}

// warnOfNotices shows the notices of work that has no open session, such as kerf undo.
func warnOfNotices(event kerf.Event) {
	if notice, ok := event.(kerf.Notice); ok {
		warn(notice.Text)
	}
}

func (p *progress) entry(event protocol.Event) {
	switch e := event.Entry; {
	case e.Reply != nil:
		if said := strings.TrimSpace(e.Reply.Text); said != "" && len(e.Reply.Calls) > 0 {
			p.line("%s", said)
		}
		clear(p.unrun)
		for i, call := range e.Reply.Calls {
			p.unrun[call.ID] = event.Effects[i].Label
		}
		if e.Reply.Model != "" { // one that Kerf wrote itself cost nothing
			p.line("  [%s]", usage(kerf.Spend{Usage: e.Reply.Usage, CostUSD: e.Reply.CostUSD, Estimated: e.Reply.Estimated}))
		}
	case e.Result != nil:
		streamed := p.streamed[e.Result.CallID]
		delete(p.streamed, e.Result.CallID)
		if streamed > maxLiveOutput {
			p.line("  …")
		}
		if e.Result.IsError {
			if label, ok := p.unrun[e.Result.CallID]; ok {
				p.line("> Not run: %s %s", label.Action, label.Target)
			}
			p.line("  failed: %s", display.Line(lastWords(e.Result, streamed > 0), 200))
		}
	}
}

// lastWords returns the part of a failed result that says why: the end of a command's, the start of any other.
func lastWords(result *kerf.Result, ran bool) string {
	if !ran && result.ExitCode == nil {
		return result.Text
	}
	trimmed := strings.TrimSpace(result.Text)
	return trimmed[strings.LastIndexByte(trimmed, '\n')+1:]
}

func (p *progress) output(chunk string) {
	var b strings.Builder
	for line := range strings.Lines(display.Printable(ansi.Strip(chunk))) {
		if !p.midLine {
			b.WriteString("  | ")
		}
		b.WriteString(line)
		p.midLine = !strings.HasSuffix(line, "\n")
	}
	fmt.Fprint(p.w, b.String())
}

func (p *progress) line(format string, args ...any) {
	line := display.Printable(fmt.Sprintf(format, args...)) + "\n"
	if p.midLine {
		line = "\n" + line
		p.midLine = false
	}
	fmt.Fprint(p.w, line)
}

func usage(spend kerf.Spend) string {
	u := spend.Usage
	return fmt.Sprintf("%s in (%s cached), %s out, cost %s",
		display.Tokens(u.Prompt()), display.Tokens(u.CacheRead), display.Tokens(u.Output), display.Estimate(spend.CostUSD, spend.Estimated))
}

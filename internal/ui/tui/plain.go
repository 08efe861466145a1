package tui

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/ui/tui/command"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/menu"
	"github.com/kerf/kerf/internal/ui/tui/tty"
)

// plain is the face that works line by line, and never moves the cursor.
//
// Typed lines act when they come. Piped lines are a script: each waits until Kerf wants a line.
type plain struct {
	*app
	in *os.File

	next      *string       // the piped line whose turn has not come
	more      chan struct{} // lets the reader go on
	ended     bool          // the input has
	endErr    error
	lastTyped time.Time // when a line last came during work
	pasting   bool      // the last line was part of a paste that goes on
	bracketed bool      // and the terminal will say where that ends
	continued string    // lines that ended with a backslash, or were pasted

	listed   *menu.Picker // that has been printed
	prompted bool         // a prompt is the last thing printed
	begun    string       // what is printed of the stream's unfinished line
	taken    int          // the bytes of the stream that begun shows
}

func newPlain(a *app, in *os.File) *plain {
	p := &plain{app: a, in: in, more: make(chan struct{}, 1)}
	a.Plain = true
	a.mail.Spawn(func() {
		lines := bufio.NewScanner(in)
		lines.Buffer(nil, maxMessage)
		for lines.Scan() {
			line := strings.TrimPrefix(lines.Text(), "\uFEFF")
			a.mail.Post(func() { p.next = &line })
			<-p.more
		}
		a.mail.Post(func() {
			p.ended = true
			p.endErr = lines.Err()
			if errors.Is(p.endErr, bufio.ErrTooLong) {
				p.endErr = tooLong()
			}
		})
	})
	return p
}

func (p *plain) refresh() time.Duration {
	p.print()
	if p.next != nil && p.read(*p.next) {
		p.next = nil
		p.more <- struct{}{}
	}
	if p.ended {
		p.atEnd()
	}
	p.print()
	if p.leaving {
		return 0
	}
	return p.invite()
}

// read acts on a line, and reports false if it must wait.
func (p *plain) read(line string) bool {
	if p.typed {
		p.prompted = false // its echo ended the line
		var whole bool
		line, whole = p.gather(line)
		if !whole {
			p.lastTyped = time.Now()
			return true
		}
	}
	if q := p.questions.open; q != nil && (q.armed || !p.typed) {
		answer, ok := q.parse(line)
		switch {
		case ok && (q.isInquiry() || !strings.Contains(line, "\n")):
			p.questions.respond(answer)
			return true
		case !p.typed && !isCancel(line):
			p.questions.respond(protocol.Answer{Choice: protocol.ChoiceNo})
			return false
		}
	}
	if p.typed && p.work.busy() {
		p.lastTyped = time.Now()
	}
	cancelsWork := isCancel(line) && p.session.isOpen()
	if !p.typed && p.work.busy() && !cancelsWork {
		return false
	}
	if picker := p.picker; picker != nil {
		p.picker = nil
		for i, it := range picker.Items {
			if isOneOf(line, strconv.Itoa(i+1), it.Value) {
				picker.Choose(it.Value)
				return true
			}
		}
		if !p.session.isOpen() && picker.Cancel != nil { // there is no session to take the line
			picker.Cancel()
			return true
		}
	}
	isOneTypedLine := p.typed && !strings.Contains(line, "\n")
	if isOneTypedLine && p.outbox.isMessage(p.continued+line) {
		line = withAttachments(line)
	}
	if start, ok := strings.CutSuffix(line, `\`); ok && p.typed {
		p.continued += start + "\n"
		return true
	}
	line = p.continued + line
	p.continued = ""
	waiting := len(p.outbox.waiting)
	p.outbox.submit(line)
	if len(p.outbox.waiting) > waiting && p.session.isOpen() {
		p.Say(ink.Faint, "That will run once the work in progress ends.")
	}
	return true
}

// gather joins the lines of a paste, and reports whether line is now all that the user has sent.
func (p *plain) gather(line string) (_ string, whole bool) {
	start := strings.LastIndex(line, ansi.BracketedPasteStart)
	end := strings.LastIndex(line, ansi.BracketedPasteEnd)
	if start != end {
		p.bracketed = start > end
		line = strings.NewReplacer(ansi.BracketedPasteStart, "", ansi.BracketedPasteEnd, "").Replace(line)
	}
	if p.bracketed || tty.Pasting(p.in) {
		p.continued = p.continued + line + "\n"
		p.pasting = true
		p.prompted = true
		return "", false
	}
	if p.pasting {
		line = command.Escape(p.continued + line)
		p.continued = ""
		p.pasting = false
	}
	return line, true
}

// atEnd leaves once no more can be done without input. For a script, the last turn decides the exit status.
func (p *plain) atEnd() {
	switch {
	case p.typed:
		p.leave(p.endErr)
	case p.questions.open != nil && p.session.guest: // it can wait for another client
		p.leave(p.endErr)
	case p.questions.open != nil:
		p.questions.respond(protocol.Answer{Choice: protocol.ChoiceNo})
	case !p.work.busy():
		p.leave(cmp.Or(p.endErr, p.turns.failure))
	}
}

func (p *plain) print() {
	if p.offer != nil {
		p.picker = &p.offer.Picker
		p.offer = nil
	}
	if picker := p.picker; picker != nil && picker != p.listed {
		p.listed = picker
		var rows [][]string
		for i, it := range picker.Items {
			rows = append(rows, []string{strconv.Itoa(i+1) + ".", ink.Plain.Paint(it.Label), ink.Faint.Paint(it.Detail)})
		}
		p.Notice(picker.Title)
		p.Table(rows)
		p.Say(ink.Faint, "Type a number, or just Enter to leave it.")
	}
	var b strings.Builder
	for _, line := range p.Take() {
		rest, goesOn := strings.CutPrefix(line, p.begun)
		if p.prompted || !goesOn {
			b.WriteString("\n")
		}
		b.WriteString(rest + "\n")
		p.prompted = false
		p.begun = ""
		p.taken = 0
	}
	if more := p.Unfinished(p.taken); more != "" {
		b.WriteString(ink.Plain.Paint(more))
		p.begun += ink.Plain.Paint(more)
		p.taken += len(more)
	}
	if p.ring && p.typed {
		b.WriteString("\a")
	}
	p.ring = false
	p.write(b.String())
}

// invite prints a prompt if one is due, and returns how long it will be until one is.
func (p *plain) invite() time.Duration {
	var prompt string
	switch q := p.questions.open; {
	case p.prompted:
		return 0
	case q != nil:
		if wait := q.arm(p.lastTyped); wait > 0 && p.typed {
			return wait
		}
		var offers []string
		for _, c := range q.choices() {
			offers = append(offers, c.word[:1]+" = "+c.word+c.meaning)
		}
		if !q.isTrust() {
			offers = append(offers, "n REASON = no, and why")
		}
		if q.isInquiry() {
			offers = []string{"Your answer"}
		}
		prompt = ink.Yellow.Paint(strings.Join(offers, "; ") + ": ")
	case !p.work.busy() && p.typed:
		prompt = ink.Cyan.With(ink.Bold).Paint("> ")
		if p.Inked && p.continued == "" {
			prompt = "\n" + prompt
		}
		p.Inked = true
	default:
		return 0
	}
	p.prompted = true
	p.write(prompt)
	return 0
}

func (p *plain) write(s string) {
	if s == "" {
		return
	}
	if _, err := io.WriteString(p.out, s); err != nil {
		p.leave(err)
	}
}

func (p *plain) interrupt() {
	switch {
	case !p.typed:
		p.leave(protocol.ErrInterrupted)
	case !p.session.isOpen() || !p.cancel():
		p.continued = ""
		p.pasting = false
		p.bracketed = false
		p.quit()
		if !p.leaving {
			p.Say(ink.Yellow, quitHint)
		}
	}
}

func (p *plain) takeBack(message string) { p.Notice("Not sent: " + message) }

func (p *plain) close() {
	p.Settle()
	p.print()
	if p.prompted {
		p.write("\n")
	}
}

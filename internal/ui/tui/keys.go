package tui

import (
	"cmp"
	"strings"
	"time"
	"unicode/utf8"

	uv "github.com/charmbracelet/ultraviolet"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/ui/tui/command"
	"github.com/kerf/kerf/internal/ui/tui/diff"
	"github.com/kerf/kerf/internal/ui/tui/editor"
	"github.com/kerf/kerf/internal/ui/tui/menu"
	"github.com/kerf/kerf/internal/ui/tui/tty"
)

func (r *rich) input(event uv.Event) {
	if r.leaving {
		return
	}
	switch e := event.(type) {
	case nil:
		r.leave(protocol.ErrInterrupted)
	case uv.BackgroundColorEvent:
		if e.Color != nil {
			r.Theme = diff.ThemeOn(e.Color, e.IsDark(), isOneOf(r.host.Getenv("COLORTERM"), "truecolor", "24bit"))
		}
	case uv.TerminalVersionEvent:
		r.screen.Narrowing = cmp.Or(r.screen.Narrowing, tty.NarrowingOf(e.Name))
	default:
		if k, ok := keyOf(event); ok {
			r.press(k)
		}
	}
}

// keyOf reports false for an event that is neither a key nor a paste.
func keyOf(event uv.Event) (editor.Key, bool) {
	switch e := event.(type) {
	case uv.PasteEvent:
		return editor.Key{Text: strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(e.Content), Pasted: true}, true
	case uv.KeyPressEvent:
		if e.Code < utf8.RuneSelf { // the key's place on a US keyboard matters only to a layout with no Latin letters
			e.BaseCode = 0
		}
		if e.Text != "" && e.Mod&(uv.ModCtrl|uv.ModAlt|uv.ModSuper) == 0 {
			return editor.Key{Text: e.Text}, true
		}
		return editor.Key{Name: e.Keystroke()}, true
	}
	return editor.Key{}, false
}

func (r *rich) press(k editor.Key) {
	if r.escaped && k.Name == "enter" {
		k.Name = "alt+enter"
	}
	r.escaped = k.Name == "esc" || k.Name == "alt+esc"
	if k.Name != "ctrl+c" {
		r.interrupted = time.Time{}
	}
	wasIdleEsc := r.idleEsc || k.Name == "alt+esc"
	r.idleEsc = false
	switch k.Name {
	case "alt+esc": // two in quick succession
		k.Name = "esc"
	case "shift+space":
		k = editor.Key{Text: " "}
	case "ctrl+c":
		r.interrupt()
		return
	case "ctrl+z":
		r.lend(suspend, func() {})
		return
	case "ctrl+]": // it works while a question takes the other keys
		if r.session.isOpen() {
			r.outbox.submit("/detach")
		}
		return
	case "ctrl+l":
		r.screen.Wipe()
		return
	}
	switch {
	case r.questions.open != nil && r.answerKey(k):
	case r.picker != nil:
		r.pickerKey(k)
	case r.secret != nil:
		r.secretKey(k)
	case r.offered() && r.offerKey(k):
	case k.Name == "esc" && r.isIdle():
		r.idleEsc = !wasIdleEsc
		if wasIdleEsc {
			r.escaped = false // so that Enter picks
			r.commands.run("/rewind")
		}
	case k.Name == "tab" && r.mayQueue():
		r.outbox.queue(r.takeDraft())
	case !r.session.isOpen() || r.questions.open != nil || !r.completer.Press(k, &r.draft, &r.names):
		r.draftKey(k)
	}
}

// isIdle reports whether there is nothing for Esc to cancel or close.
func (r *rich) isIdle() bool {
	isWaiting := r.work.busy() || r.questions.open != nil || r.images.arriving != nil
	return r.session.isOpen() && !isWaiting && r.draft.Text() == ""
}

// mayQueue reports whether Tab queues the draft. While a menu is open, Tab completes.
func (r *rich) mayQueue() bool {
	isTyping := r.work.inTurn() && r.questions.open == nil && strings.TrimSpace(r.draft.Text()) != ""
	return isTyping && len(r.completer.Items(&r.draft, &r.names)) == 0
}

func (r *rich) pickerKey(k editor.Key) {
	picker := r.picker
	chosen, done := picker.Press(k)
	if done {
		r.picker = nil
	}
	if chosen != nil {
		picker.Choose(chosen.Value)
	} else if done && picker.Cancel != nil {
		picker.Cancel()
	}
}

func (r *rich) draftKey(k editor.Key) {
	switch k.Name {
	case "enter":
		if before := r.draft.Before(); strings.HasSuffix(before, `\`) {
			r.draft.Replace(len(before)-1, len(before), "\n")
		} else {
			r.send()
		}
	case "esc":
		if r.session.isOpen() || (r.work.busy() && r.work.current.label == loggingIn) {
			r.cancel()
		}
	case "ctrl+d":
		if r.draft.Text() == "" {
			r.leave(nil)
		}
		r.draft.Edit(k)
	case "up", "ctrl+p":
		r.vertical(-1)
	case "down", "ctrl+n":
		r.vertical(1)
	case "ctrl+r":
		r.search()
	case "ctrl+g":
		r.compose()
	case "ctrl+b":
		if r.Commanding() {
			r.session.tell(protocol.Command{Op: protocol.OpBackground})
		} else {
			r.draft.Edit(k)
		}
	case "ctrl+o":
		r.Unfold()
	case "ctrl+t":
		r.UnfoldThought()
	case "ctrl+v":
		r.outbox.submit("/paste-image")
	case "shift+tab":
		if r.session.isOpen() {
			r.session.setPlan(!r.session.status().Plan)
		}
	default:
		if k.Pasted && len(r.draft.Message())+len(k.Text) > maxMessage {
			r.report(tooLong())
			return
		}
		if isCommand := strings.IndexAny(r.draft.Text(), "/!") == 0; k.Pasted && !isCommand {
			k.Text = asAttachments(k.Text, r.draft.Before())
		}
		if k.Pasted && strings.Trim(r.draft.Before(), "\n") == "" {
			k.Text = command.Escape(k.Text)
		}
		r.draft.Edit(k)
		r.lastTyped = time.Now()
	}
}

func (r *rich) send() { r.outbox.submit(r.takeDraft()) }

// takeDraft empties the draft, and adds it to the history.
func (r *rich) takeDraft() string {
	line := r.draft.Take()
	r.lastTyped = time.Time{}
	if !isCancel(line) && !isExit(line) {
		r.sent = append(r.sent, line)
	}
	r.history.Rewind()
	r.remember()
	return line
}

// remember adds what was sent to the history, once there is a session to mask the keys in it.
func (r *rich) remember() {
	for ; r.session.isOpen() && len(r.sent) > 0; r.sent = r.sent[1:] {
		if err := r.history.Add(r.session.redact(r.sent[0])); err != nil {
			r.Notice("Your messages will not be kept for later sessions: " + err.Error())
		}
	}
}

// vertical moves the cursor by a row or, past the draft's edge, moves through the history.
func (r *rich) vertical(by int) {
	if r.draft.MoveRow(by, r.draftWidth()) {
		return
	}
	recalled := ""
	ok := false
	if by < 0 && r.draft.Text() == "" {
		recalled, ok = r.outbox.unqueue()
	}
	if !ok {
		recalled, ok = r.history.Move(by, r.draft.Text())
	}
	if ok {
		r.draft.Set(recalled)
		r.completer.Dismiss(&r.draft) // so that Up and Down stay with the history
	}
}

func (r *rich) search() {
	if r.questions.open != nil {
		return
	}
	r.picker = &menu.Picker{Title: "Search earlier messages", Choose: r.draft.Set}
	for _, message := range r.history.NewestFirst() {
		r.picker.Items = append(r.picker.Items, menu.Item{Value: message, Label: display.Line(message, 200)})
	}
}

package tui

import (
	"strings"
	"time"
	"unicode/utf8"

	uv "github.com/charmbracelet/ultraviolet"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/session"
	"github.com/kerf/kerf/internal/ui/tui/command"
	"github.com/kerf/kerf/internal/ui/tui/editor"
	"github.com/kerf/kerf/internal/ui/tui/menu"
)

func (r *rich) input(event uv.Event) {
	if r.leaving {
		return
	}
	switch e := event.(type) {
	case nil:
		r.leave(session.ErrInterrupted)
	case uv.PasteEvent:
		r.press(editor.Key{Text: strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(e.Content), Pasted: true})
	case uv.KeyPressEvent:
		if e.Code < utf8.RuneSelf { // the key's place on a US keyboard matters only to a layout with no Latin letters
			e.BaseCode = 0
		}
		if e.Text != "" && e.Mod&(uv.ModCtrl|uv.ModAlt|uv.ModSuper) == 0 {
			r.press(editor.Key{Text: e.Text})
		} else {
			r.press(editor.Key{Name: e.Keystroke()})
		}
	}
}

func (r *rich) press(k editor.Key) {
	if r.escaped && k.Name == "enter" {
		k.Name = "alt+enter"
	}
	r.escaped = k.Name == "esc" || k.Name == "alt+esc"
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
	case "ctrl+l":
		r.screen.Wipe()
		return
	}
	switch {
	case r.question != nil && r.answerKey(k):
	case r.picker != nil:
		r.pickerKey(k)
	case !r.completionKey(k):
		r.draftKey(k)
	}
}

func (r *rich) pickerKey(k editor.Key) {
	picker := r.picker
	chosen, done := picker.Press(k)
	if done {
		r.picker = nil
	}
	if chosen != nil {
		picker.Choose(chosen.Value)
	}
}

func (r *rich) draftKey(k editor.Key) {
	switch k.Name {
	case "enter":
		r.send()
	case "esc":
		if r.session != nil {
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
	case "ctrl+o":
		r.Unfold()
	case "ctrl+t":
		r.UnfoldThought()
	case "ctrl+v":
		r.submit("/paste-image")
	case "shift+tab":
		if r.session != nil {
			r.session.SetPlan(!r.current().Plan)
			r.stale = true
		}
	default:
		if len(r.draft.Text())+len(k.Text) > maxMessage {
			r.report(errTooLong)
			return
		}
		if k.Pasted && strings.Trim(r.draft.Before(), "\n") == "" {
			k.Text = command.Escape(k.Text)
		}
		r.draft.Edit(k)
		r.lastTyped = time.Now()
	}
}

func (r *rich) send() {
	line := r.draft.Text()
	r.draft.Set("")
	r.lastTyped = time.Time{}
	if !isCancel(line) && !isExit(line) {
		r.sent = append(r.sent, line)
	}
	r.history.Rewind()
	r.remember()
	r.submit(line)
}

// remember adds what was sent to the history, once there is a session to mask the keys in it.
func (r *rich) remember() {
	for ; r.session != nil && len(r.sent) > 0; r.sent = r.sent[1:] {
		if err := r.history.Add(r.session.Redact(r.sent[0])); err != nil {
			r.Notice("Your messages will not be kept for later sessions: " + err.Error())
		}
	}
}

// vertical moves the cursor by a row or, past the draft's edge, moves through the history.
func (r *rich) vertical(by int) {
	if r.draft.MoveRow(by, r.draftWidth()) {
		return
	}
	if recalled, ok := r.history.Move(by, r.draft.Text()); ok {
		r.draft.Set(recalled)
		r.completer.dismiss(&r.draft) // so that Up and Down stay with the history
	}
}

func (r *rich) search() {
	if r.question != nil {
		return
	}
	r.picker = &menu.Picker{Title: "Search earlier messages", Choose: r.draft.Set}
	for _, message := range r.history.NewestFirst() {
		r.picker.Items = append(r.picker.Items, menu.Item{Value: message, Label: display.Line(message, 200)})
	}
}

package tui

import (
	"strings"
	"time"
	"unicode/utf8"

	uv "github.com/charmbracelet/ultraviolet"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/session"
)

// A key has a name, such as "ctrl+c", or else text to insert.
type key struct {
	name, text string
	pasted     bool
}

func (r *rich) input(event uv.Event) {
	if r.leaving {
		return
	}
	switch e := event.(type) {
	case nil:
		r.leave(session.ErrInterrupted)
	case uv.PasteEvent:
		r.press(key{text: strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(e.Content), pasted: true})
	case uv.KeyPressEvent:
		if e.Code < utf8.RuneSelf { // the key's place on a US keyboard matters only to a layout with no Latin letters
			e.BaseCode = 0
		}
		if e.Text != "" && e.Mod&(uv.ModCtrl|uv.ModAlt|uv.ModSuper) == 0 {
			r.press(key{text: e.Text})
		} else {
			r.press(key{name: e.Keystroke()})
		}
	}
}

func (r *rich) press(k key) {
	if r.escaped && k.name == "enter" {
		k.name = "alt+enter"
	}
	r.escaped = k.name == "esc" || k.name == "alt+esc"
	switch k.name {
	case "alt+esc": // two in quick succession
		k.name = "esc"
	case "shift+space":
		k = key{text: " "}
	case "ctrl+c":
		r.interrupt()
		return
	case "ctrl+z":
		r.lend(suspend, func() {})
		return
	case "ctrl+l":
		r.screen.wipe()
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

func (r *rich) pickerKey(k key) {
	p := r.picker
	switch matches := p.matches(); k.name {
	case "esc", "ctrl+d":
		r.picker = nil
	case "up", "ctrl+p", "shift+tab":
		p.selected = step(p.selected, -1, len(matches))
	case "down", "ctrl+n", "tab", "ctrl+r":
		p.selected = step(p.selected, 1, len(matches))
	case "enter":
		if len(matches) > 0 {
			r.picker = nil
			p.choose(matches[p.selected].value)
		}
	default:
		var filter draft
		filter.set(p.filter)
		filter.edit(k)
		p.filter, p.selected = filter.text, 0
	}
}

func (r *rich) draftKey(k key) {
	switch k.name {
	case "enter":
		r.send()
	case "esc":
		if r.session != nil {
			r.cancel()
		}
	case "ctrl+d":
		if r.draft.text == "" {
			r.leave(nil)
		}
		r.draft.edit(k)
	case "up", "ctrl+p":
		r.vertical(-1)
	case "down", "ctrl+n":
		r.vertical(1)
	case "ctrl+r":
		r.search()
	case "ctrl+g":
		r.compose()
	case "ctrl+o":
		r.unfold()
	case "ctrl+t":
		r.unfoldThought()
	case "ctrl+v":
		r.submit("/paste-image")
	case "shift+tab":
		if r.session != nil {
			r.session.SetPlan(!r.current().Plan)
			r.stale = true
		}
	default:
		if len(r.draft.text)+len(k.text) > maxMessage {
			r.report(errTooLong)
			return
		}
		if k.pasted && strings.Trim(r.draft.text[:r.draft.cursor], "\n") == "" {
			k.text = escape(k.text)
		}
		r.draft.edit(k)
		r.lastTyped = time.Now()
	}
}

func (r *rich) send() {
	line := r.draft.text
	r.draft.set("")
	r.lastTyped = time.Time{}
	r.sent = append(r.sent, line)
	r.remember()
	r.submit(line)
}

// remember adds what was sent to the history, once there is a session to mask the keys in it.
func (r *rich) remember() {
	for ; r.session != nil && len(r.sent) > 0; r.sent = r.sent[1:] {
		if err := r.history.add(r.session.Redact(r.sent[0])); err != nil {
			r.notice("Your messages will not be kept for later sessions: " + err.Error())
		}
	}
}

// vertical moves the cursor by a row or, past the draft's edge, moves through the history.
func (r *rich) vertical(by int) {
	if r.draft.moveRow(by, r.draftWidth()) {
		return
	}
	if recalled, ok := r.history.move(by, r.draft.text); ok {
		r.draft.set(recalled)
		r.completer.dismiss(r.draft) // so that Up and Down stay with the history
	}
}

func (r *rich) search() {
	if r.question != nil {
		return
	}
	r.picker = &picker{title: "Search earlier messages", choose: r.draft.set}
	for _, message := range r.history.newestFirst() {
		r.picker.items = append(r.picker.items, item{value: message, label: display.Line(message, 200)})
	}
}

package tty

import (
	"strings"
	"testing"

	"github.com/charmbracelet/x/vt"

	"github.com/kerf/kerf/internal/ui/tui/ink"
)

// Whatever a terminal does with its rows, it keeps a cursor at the start of one there.
func TestAnUnknownTerminalKeepsItsCursorAboveWhatMayRewrap(t *testing.T) {
	wide := strings.Repeat("x", 50)
	for _, c := range []struct {
		narrowing Narrowing
		above     string
		row       int
	}{{Unknown, wide, 1}, {Unknown, "short", 2}, {Rewraps, wide, 2}, {Cuts, wide, 2}} {
		emulator := vt.NewEmulator(80, 10)
		screen := Screen{Out: emulator, Narrowing: c.narrowing}
		screen.Resize(80, 10)
		if err := screen.Draw([]string{"finished"}, []string{c.above, "> a漢b"}, ink.Place{Row: 1, Column: 3, Visible: true}); err != nil {
			t.Fatal(err)
		}
		drawn := emulator.CellAt(3, 2).Style.Attrs != 0
		if row := emulator.CursorPosition().Y; row != c.row || drawn != (row == 1) || !strings.Contains(emulator.String(), "\n> a漢b") {
			t.Errorf("%+v: the cursor is in row %d, drawn: %v\n%s", c, row, drawn, emulator.String())
		}
	}
}

func TestAKeyPassesWaitingMail(t *testing.T) {
	var order string
	m := NewMailbox()
	m.Post(func() { order += "a"; m.Hurry(func() { order += "!" }) })
	m.Post(func() { order += "b" })
	for len(order) < 3 {
		<-m.Ready()
		m.Deliver()
	}
	if order != "a!b" {
		t.Errorf("the order was %s", order)
	}
}

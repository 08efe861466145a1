package tui

import (
	"errors"
	"strings"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/menu"
)

// permissionCommands are /allow and /permissions.
type permissionCommands struct {
	*console
	session *remote
}

const revokeWord = "revoke "

func (p permissionCommands) allow(rule string) error {
	if _, err := p.session.do(protocol.Command{Op: protocol.OpAllow, Text: rule}); err != nil {
		return err
	}
	p.Notice("Granted for this project: " + display.Line(rule, 300) + ". /permissions lists the rules, and takes one back.")
	return nil
}

// list shows the rules in force, or takes one back.
func (p permissionCommands) list(argument string) error {
	if argument != "" {
		return p.revoke(argument)
	}
	var rows [][]string
	for _, permission := range p.session.query(protocol.OpPermissions).Permissions {
		verdict := ink.Green.Paint("allow")
		if permission.Denies {
			verdict = ink.Yellow.Paint("deny")
		} else if permission.Confirms {
			verdict = ink.Yellow.Paint("confirm")
		}
		rows = append(rows, []string{verdict, ink.Cyan.Paint(display.Line(permission.Rule, 300)), display.Line(permission.Origin, 300)})
	}
	if len(rows) == 0 {
		p.Notice("No rule is in force. /allow RULE grants one for this project.")
		return nil
	}
	p.Gap()
	p.Table(rows)
	return nil
}

func (p permissionCommands) revoke(argument string) error {
	rule, ok := strings.CutPrefix(argument, revokeWord)
	if !ok {
		return errors.New("use /permissions, or /permissions revoke RULE")
	}
	rule = strings.TrimSpace(rule)
	if _, err := p.session.do(protocol.Command{Op: protocol.OpRevoke, Text: rule}); err != nil {
		return err
	}
	p.Notice("Taken back: " + display.Line(rule, 300))
	return nil
}

// items offers the rules that can be taken back.
func (p permissionCommands) items() (items []menu.Item) {
	for _, permission := range p.session.query(protocol.OpPermissions).Permissions {
		if permission.Revocable {
			value := revokeWord + display.Printable(permission.Rule)
			items = append(items, menu.Item{Value: value, Label: value, Detail: permission.Origin})
		}
	}
	return items
}

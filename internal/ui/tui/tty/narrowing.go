package tty

import (
	"strings"

	"github.com/kerf/kerf/internal/config"
)

// Narrowing is what a terminal does with rows that no longer fit.
type Narrowing int

// The kinds of Narrowing.
const (
	Unknown Narrowing = iota
	Rewraps
	Cuts
)

// NarrowingIn goes by the variables that terminals set.
func NarrowingIn(env config.Env) Narrowing {
	for _, name := range []string{"TMUX", "TERM_PROGRAM", "VTE_VERSION", "WT_SESSION", "KONSOLE_VERSION", "KITTY_WINDOW_ID", "ALACRITTY_WINDOW_ID"} {
		if env.Get(name) != "" {
			return Rewraps
		}
	}
	return NarrowingOf(env.Get("TERM"))
}

// NarrowingOf goes by $TERM, or by the name that a terminal reports. Those alone reach through ssh.
func NarrowingOf(name string) Narrowing {
	if strings.HasPrefix(name, "XTerm(") || name == "linux" {
		return Cuts
	}
	for _, known := range []string{"tmux", "kitty", "wezterm", "foot", "iterm", "ghostty", "vte", "konsole", "alacritty", "xterm.js"} {
		if strings.Contains(strings.ToLower(name), known) {
			return Rewraps
		}
	}
	return Unknown
}

package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/kerf/kerf/internal/base/environ"
)

// Env is an environment, as os.Environ gives it.
type Env []string

// Get returns a variable's value, or "".
func (e Env) Get(name string) string { return strings.TrimSpace(environ.Get(e, name)) }

// own returns one of Kerf's variables and the name that it was found under. Other
// programs use the names without the prefix too, so they need a sign that they are meant.
func (e Env) own(name string) (value, variable string) {
	if value := e.Get("KERF_" + name); value != "" {
		return value, "KERF_" + name
	}
	if e.Get("API_BASE") != "" || strings.HasPrefix(e.Get("API_KEY"), "sk-or-") {
		return e.Get(name), name
	}
	return "", ""
}

// Dirs is where Kerf keeps and finds its files.
type Dirs struct {
	Home       string
	ConfigHome string // $XDG_CONFIG_HOME
	Config     string // the user's settings
	State      string // sessions, snapshots, trust, input history

	Claude, Codex string // the user's folders for those agents, which Kerf only reads
}

// Dirs finds Kerf's folders. It creates none.
func (e Env) Dirs() (Dirs, error) {
	home := cmp.Or(e.Get("HOME"), e.Get("USERPROFILE"))
	under := func(variable string, fallback ...string) string {
		if dir := e.Get(variable); filepath.IsAbs(dir) {
			return dir
		}
		return filepath.Join(home, filepath.Join(fallback...))
	}
	configHome := under("XDG_CONFIG_HOME", ".config")
	stateHome := under("XDG_STATE_HOME", ".local", "state")
	if !filepath.IsAbs(configHome) || !filepath.IsAbs(stateHome) {
		return Dirs{}, &UsageError{errors.New("HOME is not set, so there is nowhere to keep sessions; set it to a folder of yours")}
	}
	return Dirs{
		Home: home, ConfigHome: configHome, Config: filepath.Join(configHome, "kerf"), State: filepath.Join(stateHome, "kerf"),
		Claude: under("CLAUDE_CONFIG_DIR", ".claude"), Codex: under("CODEX_HOME", ".codex"),
	}, nil
}

// Private returns the folders that commands and file tools must leave alone.
func (d Dirs) Private() []string { return []string{d.Config, d.cognit(), d.State} }

func (d Dirs) cognit() string { return filepath.Join(d.Home, ".config", "cognit") }

// layers returns one layer for each of Kerf's variables that is set.
func (e Env) layers() ([]Layer, error) {
	var layers []Layer
	for _, suffix := range []string{"MODEL", "SYSTEM_MD", "DEBUG_LOG", "CONTEXT_WINDOW", "MAX_TOKENS", "THINKING", "SHELL_TOOL_CONFIRMATION"} {
		value, name := e.own(suffix)
		if value == "" {
			continue
		}
		layer := Layer{Origin: "$" + name}
		var err error
		switch suffix {
		case "MODEL":
			layer.Model = value
		case "SYSTEM_MD":
			layer.SystemMD = value
		case "DEBUG_LOG":
			layer.DebugLog = value
		case "CONTEXT_WINDOW":
			layer.ContextWindow, err = parseTokens(value)
		case "MAX_TOKENS":
			layer.MaxTokens, err = parseTokens(value)
		case "THINKING":
			layer.Thinking, err = ParseSwitch(value)
		case "SHELL_TOOL_CONFIRMATION":
			layer.Ask, err = ParseSwitch(value)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		layers = append(layers, layer)
	}
	return layers, nil
}

func parseTokens(value string) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil || n <= 0 {
		return 0, fmt.Errorf("%q is not a number of tokens; write digits alone, such as 32000", value)
	}
	return n, nil
}

// ParseSwitch reads on or off, in the usual spellings.
func ParseSwitch(value string) (*bool, error) {
	switch strings.ToLower(value) {
	case "on", "1", "true", "yes", "adaptive": // ntn's word for thinking
		return new(true), nil
	case "off", "0", "false", "no":
		return new(false), nil
	}
	return nil, fmt.Errorf("%q is neither on nor off; write on, off, 1, 0, true or false", value)
}

// Package config merges flags, settings files and the environment, decides which project
// files are trusted, and turns a model's name into an endpoint. It never writes a settings file.
package config

import (
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kerf/kerf/internal/config/foreign"
	"github.com/kerf/kerf/internal/model/catalog"
	"github.com/kerf/kerf/internal/tool/lsp"
	"github.com/kerf/kerf/internal/tool/mcp"
)

// Settings is the content of a settings file; docs/configuration.md describes
// each key. A zero field is not set, and leaves the layer below it in force.
type Settings struct {
	Model         string  `toml:"model"`
	Effort        string  `toml:"effort"`
	Thinking      *bool   `toml:"thinking"`
	ContextWindow int     `toml:"context_window"`
	MaxTokens     int     `toml:"max_tokens"`
	IdleTimeout   Seconds `toml:"idle_timeout"`
	Retries       *int    `toml:"retries"`
	SystemMD      string  `toml:"system_md"`
	DebugLog      string  `toml:"debug_log"`

	BaseURL        string `toml:"base_url"`
	ThinkingBudget int    `toml:"thinking_budget"`

	Fallback    []string `toml:"fallback"`
	TaskModel   string   `toml:"task_model"`
	ReviewModel string   `toml:"review_model"`
	KeepWarm    *bool    `toml:"keep_warm"`
	CompactAt   int      `toml:"compact_at"`

	Sandbox         string   `toml:"sandbox"`
	DockerImage     string   `toml:"docker_image"`
	Net             string   `toml:"net"`
	PassEnv         []string `toml:"pass_env"`
	Mounts          []string `toml:"mounts"`
	Ask             *bool    `toml:"ask"`
	Allow           []string `toml:"allow"`
	Deny            []string `toml:"deny"`
	Confirm         []string `toml:"confirm"`
	SimpleShell     *bool    `toml:"simple_shell"`
	BackgroundAfter Seconds  `toml:"background_after"`
	UndoBudget      int      `toml:"undo_budget"` // in MiB; 0 is the default

	MaxSteps    *int     `toml:"max_steps"`
	MaxCost     *float64 `toml:"max_cost"`
	Check       *string  `toml:"check"`
	CheckRounds *int     `toml:"check_rounds"`
	Tests       []string `toml:"tests"` // globs
	Hooks       []Hook   `toml:"hooks"`

	Web          *bool  `toml:"web"`
	SearchEngine string `toml:"search_engine"`
	SearchURL    string `toml:"search_url"`

	MCPWait Seconds `toml:"mcp_wait"`
	AutoLSP *bool   `toml:"auto_lsp"`

	Providers map[string]Provider   `toml:"providers"`
	Models    map[string]Model      `toml:"models"`
	MCP       map[string]mcp.Server `toml:"mcp"`
	LSP       map[string]lsp.Server `toml:"lsp"`
}

// Provider is a [providers.NAME] table.
type Provider struct {
	Type      string            `toml:"type"`
	BaseURL   string            `toml:"base_url"`
	APIKey    string            `toml:"api_key"`
	APIKeyEnv string            `toml:"api_key_env"`
	Headers   map[string]string `toml:"headers"`
}

// Model is a [models.NAME] table. Prices are in dollars for a million tokens.
type Model struct {
	Provider        string   `toml:"provider"`
	Model           string   `toml:"model"`
	MaxContextSize  int      `toml:"max_context_size"`
	MaxTokens       int      `toml:"max_tokens"`
	InputPrice      *float64 `toml:"input_price"`
	OutputPrice     *float64 `toml:"output_price"`
	CacheReadPrice  *float64 `toml:"cache_read_price"`
	CacheWritePrice *float64 `toml:"cache_write_price"`
	// ExtraBody is untyped because only the service knows its fields.
	ExtraBody map[string]any `toml:"extra_body"`
}

// Hook is a [[hooks]] table.
type Hook struct {
	When    string   `toml:"when"`
	Tools   []string `toml:"tools"` // names or patterns; none means all
	Command string   `toml:"command"`
	Timeout Seconds  `toml:"timeout"`
	Host    bool     `toml:"host"`
	// Foreign is set if it was written for another agent, whose names for tools and whose exit codes it expects.
	Foreign *foreign.Hook `toml:"-" json:",omitempty"`
}

// IsFor reports whether the hook is for the tool of that name.
func (h Hook) IsFor(tool string) bool {
	if h.Foreign != nil {
		return h.Foreign.IsFor(tool)
	}
	return len(h.Tools) == 0 || slices.ContainsFunc(h.Tools, func(pattern string) bool {
		fits, err := path.Match(pattern, tool)
		return err == nil && fits
	})
}

// When a Hook runs.
const (
	BeforeTool = "before_tool"
	AfterTool  = "after_tool"
	TurnEnd    = "turn_end"
	Waiting    = "waiting"

	SessionStart = "session_start"
	OnPrompt     = "prompt"
)

// Efforts returns the effort levels, lowest first.
func Efforts() []string { return catalog.Levels() }

func defaults() Settings {
	return Settings{
		Sandbox: "auto", DockerImage: "python:slim", SearchEngine: "duckduckgo",
		Ask: new(false), SimpleShell: new(false), Web: new(true), BackgroundAfter: 120, MCPWait: 10, AutoLSP: new(true),
		KeepWarm: new(true), Retries: new(8), MaxSteps: new(0), MaxCost: new(0.0), Check: new(""), CheckRounds: new(3),
	}
}

// UsageError is a mistake in flags or settings, as opposed to a failure of the work.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return e.Err.Error() }
func (e *UsageError) Unwrap() error { return e.Err }

// normalize checks one layer, and puts its words in lower case.
func (s *Settings) normalize() error {
	errs := []error{
		oneOf("effort", &s.Effort, Efforts()...),
		oneOf("sandbox", &s.Sandbox, "auto", "os", "docker", "none"),
		oneOf("net", &s.Net, "ask", "on", "off"),
		oneOf("search_engine", &s.SearchEngine, "duckduckgo", "searxng", "brave"),
		notNegative("context_window", &s.ContextWindow), notNegative("max_tokens", &s.MaxTokens), notNegative("thinking_budget", &s.ThinkingBudget),
		notNegative("idle_timeout", &s.IdleTimeout), notNegative("background_after", &s.BackgroundAfter),
		notNegative("compact_at", &s.CompactAt), notNegative("mcp_wait", &s.MCPWait), notNegative("retries", s.Retries), notNegative("max_steps", s.MaxSteps),
		notNegative("max_cost", s.MaxCost), notNegative("check_rounds", s.CheckRounds), notNegative("undo_budget", &s.UndoBudget),
	}
	for _, glob := range s.Tests {
		if !doublestar.ValidatePattern(glob) {
			errs = append(errs, fmt.Errorf("tests holds %q, which is no glob; write one such as \"checks/**\"", glob))
		}
	}
	for name, provider := range s.Providers {
		errs = append(errs, oneOf("providers."+name+".type", &provider.Type, "openai", "openai-responses", "anthropic"))
		s.Providers[name] = provider
	}
	for name, m := range s.Models {
		key := "models." + name + "."
		errs = append(errs, notNegative(key+"max_context_size", &m.MaxContextSize), notNegative(key+"max_tokens", &m.MaxTokens),
			notNegative(key+"input_price", m.InputPrice), notNegative(key+"output_price", m.OutputPrice),
			notNegative(key+"cache_read_price", m.CacheReadPrice), notNegative(key+"cache_write_price", m.CacheWritePrice))
		if (m.InputPrice == nil) != (m.OutputPrice == nil) {
			errs = append(errs, fmt.Errorf("models.%s needs both input_price and output_price, or neither", name))
		}
	}
	for name, server := range s.LSP {
		if err := server.Validate(); err != nil {
			errs = append(errs, fmt.Errorf("lsp.%s: %w", name, err))
		}
	}
	for i := range s.Hooks {
		hook := &s.Hooks[i]
		errs = append(errs, oneOf("hooks.when", &hook.When, BeforeTool, AfterTool, TurnEnd, Waiting, SessionStart, OnPrompt), notNegative("hooks.timeout", &hook.Timeout))
		if hook.Foreign == nil && (hook.When == "" || hook.Command == "") {
			errs = append(errs, fmt.Errorf("hook %d needs both when and command", i+1))
		}
	}
	if _, ok := s.Models["default"]; ok && s.Model == "" {
		s.Model = "default"
	}
	return errors.Join(errs...)
}

func oneOf(key string, value *string, choices ...string) error {
	*value = strings.ToLower(strings.TrimSpace(*value))
	if *value == "" || slices.Contains(choices, *value) {
		return nil
	}
	return fmt.Errorf("%s cannot be %q; use one of %s", key, *value, strings.Join(choices, ", "))
}

func notNegative[N ~int | ~float64](key string, value *N) error {
	if value != nil && (*value < 0 || math.IsNaN(float64(*value))) {
		return fmt.Errorf("%s cannot be %v; use a number from 0 up", key, *value)
	}
	return nil
}

// Package catalog is what Kerf knows about models, as data: limits, prices, and which
// thinking settings each accepts. An id that it lacks is placed
// in its family by [Guess], and never gets a guessed price.
package catalog

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// Model describes one model.
type Model struct {
	ID, Provider      string
	Window, MaxTokens int    // in tokens; 0 if unknown
	Price             *Price // nil if unknown

	Reasoning Reasoning
	Efforts   []string // the levels it accepts, lowest first
	// DefaultEffort is the level to ask for when the user names none.
	DefaultEffort string
	Off           Off
	OffUpTo       string // if set, the highest effort it accepts with thinking off

	// CacheLifetime is how long its maker promises to keep an unused prompt, or 0.
	CacheLifetime time.Duration
	// WithoutRetention is the model to use in its place for an organisation that lets its maker keep no data, or "".
	WithoutRetention string

	NoImages        bool // it takes no images
	NoStream        bool // its replies only come whole
	BoundSignatures bool // a signature holds only while everything before it is unchanged

	Developer      bool // its system prompt is the first developer item, not instructions
	NoChatThinking bool // over Chat Completions it takes tools or an effort, but not both
}

// Open reports whether others than its maker host the model, with limits and prices of their own.
func (m Model) Open() bool {
	return slices.Contains([]string{"deepseek", "moonshot", "zai", "mistral"}, m.Provider)
}

// Reasoning is the way a model is asked to think.
type Reasoning int

// The ways to ask.
const (
	NoReasoning Reasoning = iota
	Budget                // with a number of tokens
	Adaptive              // it decides how much, guided by effort
)

// Off is the value that turns a model's thinking off, as its maker's API spells it.
type Off string

// The ways to turn thinking off.
const (
	AlwaysOn     Off = ""
	Disabled     Off = "disabled"      // a thinking type
	BetweenTools Off = "between_tools" // a thinking type
	EffortNone   Off = "none"          // an effort
)

// Alias is a short name for a model.
type Alias struct{ Name, ID string }

// Aliases returns the short names that the command line accepts.
func Aliases() []Alias {
	return []Alias{
		{"opus", Newest("claude-opus")},
		{"sonnet", Newest("claude-sonnet")},
		{"haiku", Newest("claude-haiku")},
		{"gpt", Newest("gpt-sol")},
	}
}

// Lookup returns a known model, by its maker's id, a dated snapshot of it,
// or a gateway's spelling such as anthropic/claude-sonnet-4.6, or a cloud's
// such as us.anthropic.claude-haiku-4-5-20251001-v1:0.
func Lookup(id string) (Model, bool) {
	known := canonical(id)
	for _, table := range [][]listing{corrections, generated} {
		i := slices.IndexFunc(table, func(l listing) bool { return l.id == known })
		if i < 0 || ProviderOf(known) == "" {
			continue
		}
		m := table[i].model()
		if isRegional(id) {
			m.Price = m.Price.Regional()
		}
		return m, true
	}
	return Model{}, false
}

// isRegional reports whether id is a Bedrock profile such as us.anthropic.claude-opus-5-6, and not a global one.
func isRegional(id string) bool {
	region, rest, _ := strings.Cut(strings.ToLower(id[strings.LastIndexByte(id, '/')+1:]), ".")
	ofMaker := strings.HasPrefix(rest, "anthropic.") || strings.HasPrefix(rest, "openai.")
	return ofMaker && region != "global"
}

var dateSuffix = regexp.MustCompile(`[-@](20\d\d-?\d\d-?\d\d|latest|default)$`)

// canonical returns id without a gateway's prefix and variant, or a snapshot's date.
func canonical(id string) string {
	id = strings.ToLower(id[strings.LastIndexByte(id, '/')+1:])
	id, _, _ = strings.Cut(id, ":")
	for _, maker := range []string{"anthropic.", "openai.", "xai.", "moonshotai.", "moonshot.", "zai.", "mistral."} { // Bedrock's, after a region
		if _, rest, found := strings.Cut("."+id, "."+maker); found {
			id = rest
		}
	}
	if strings.HasPrefix(id, "claude-") {
		id = strings.TrimSuffix(strings.TrimSuffix(strings.ReplaceAll(id, ".", "-"), "-v1"), "-v2")
	}
	return dateSuffix.ReplaceAllString(id, "")
}

// ProviderOf returns the built-in provider that serves a bare id, known or newer, or "".
func ProviderOf(id string) string {
	id = strings.ToLower(id)
	switch line, _, _ := strings.Cut(id, "-"); {
	case strings.ContainsAny(id, "/:"), strings.HasPrefix(id, "gpt-oss"): // a gateway's id, or open weights
		return ""
	case strings.HasPrefix(id, "claude-"):
		return "anthropic"
	case strings.HasPrefix(id, "gpt-"), strings.HasPrefix(id, "chatgpt-"), strings.HasPrefix(id, "codex-"), isOSeries(id):
		return "openai"
	case strings.HasPrefix(id, "gemini-"):
		return "gemini"
	case strings.HasPrefix(id, "deepseek-"):
		return "deepseek"
	case strings.HasPrefix(id, "grok-"):
		return "xai"
	case strings.HasPrefix(id, "kimi-"):
		return "moonshot"
	case strings.HasPrefix(id, "glm-"):
		return "zai"
	case strings.HasSuffix(line, "stral"), line == "mixtral", line == "pixtral":
		return "mistral"
	}
	return ""
}

// isOSeries reports whether id is one such as o3 or o4-mini.
func isOSeries(id string) bool {
	line, _, _ := strings.Cut(id, "-")
	return len(line) == 2 && "o1" <= line && line <= "o9"
}

// Levels returns every effort level, lowest first.
func Levels() []string { return []string{"low", "medium", "high", "xhigh", "max"} }

// Effort returns the level to send for the one wanted: that level if the model has it,
// else the next below, else its lowest. It is "" for a model without levels.
func (m Model) Effort(want string) string {
	if len(m.Efforts) == 0 {
		return ""
	}
	levels := Levels()
	for _, level := range slices.Backward(levels[:slices.Index(levels, want)+1]) {
		if slices.Contains(m.Efforts, level) {
			return level
		}
	}
	return m.Efforts[0]
}

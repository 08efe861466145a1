package provider

import (
	"time"

	"github.com/kerf/kerf/internal/model/catalog"
)

// Protocol is a wire format, named as settings name it.
type Protocol string

// The protocols that Kerf speaks.
const (
	Anthropic Protocol = "anthropic"
	Responses Protocol = "openai-responses"
	Chat      Protocol = "openai"
)

// Service is a built-in provider.
type Service struct {
	Name, BaseURL string
	NeedsKey      bool
}

// Builtin returns the providers that need no settings but a key.
func Builtin() []Service {
	return []Service{
		{"anthropic", "https://api.anthropic.com", true},
		{"openai", "https://api.openai.com/v1", true},
		{"openrouter", "https://openrouter.ai/api/v1", true},
		{"gemini", "https://generativelanguage.googleapis.com/v1beta/openai", true},
		{"deepseek", "https://api.deepseek.com", true},
		{"ollama", "http://127.0.0.1:11434/v1", false},
		{"lmstudio", "http://127.0.0.1:1234/v1", false},
	}
}

// Thinking says whether the model is asked to think.
type Thinking int

// The choices of Thinking.
const (
	ThinkingDefault Thinking = iota // on where the model is known to have it
	ThinkingOn                      // asked of an unknown model too
	ThinkingOff
)

// Config chooses a model and the way to reach it.
type Config struct {
	Provider string   // a built-in name, or the user's own
	Protocol Protocol // if "", the built-in provider's own for this model, or else Chat
	BaseURL  string   // if "", the built-in provider's
	APIKey   string
	KeyHint  string // where the key came from, such as "ANTHROPIC_API_KEY"
	Headers  map[string]string

	Model    string // sent verbatim
	Effort   string // one of catalog.Levels; "" leaves it to the service
	Thinking Thinking

	Window, MaxTokens int            // if 0, from the catalogue, else the server, else a default
	Price             *catalog.Price // if nil, from the catalogue or the server
	IdleTimeout       time.Duration  // the longest silence to bear; if 0, ten minutes, or an hour for a local server
	CacheKey          string         // the same for all requests of a session
}

// Info is what Open settled on.
type Info struct {
	Protocol          Protocol
	Window, MaxTokens int
	WindowFrom        string // "settings", "catalogue", "server" or "default"
	Effort            string // as really sent; "" if none is
	Thinking, Priced  bool
	Warnings          []string
}

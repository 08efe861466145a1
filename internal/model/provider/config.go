package provider

import (
	"context"
	"net/http"
	"time"

	"github.com/kerf/kerf/internal/base/secret"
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
	Bearer   bool   // the key is a token, sent as such in any protocol
	Headers  map[string]string
	// CurrentKey, if set, gives the key for each request in place of APIKey. refused is one that the server has just refused, or "".
	CurrentKey func(ctx context.Context, transport http.RoundTripper, refused string) (string, error)
	// Secrets is taught each credential that is found or renewed while the model is in use.
	Secrets secret.Set

	// Getenv gives the variables for proxies and the clouds. If nil, they are the process's.
	Getenv func(name string) string
	// Transport, if set, carries the requests, and stays the caller's to close. It chooses its own proxy.
	Transport http.RoundTripper

	Model    string // sent verbatim
	Effort   string // one of catalog.Levels; "" leaves it to the service
	Thinking Thinking
	// ThinkingBudget, if set, is the tokens to think with, for a model that takes a number.
	ThinkingBudget int
	Body           map[string]any // fields to add to each request

	Window, MaxTokens int            // if 0, from the catalogue, else the server, else a default
	Price             *catalog.Price // if nil, from the catalogue or the server
	IdleTimeout       time.Duration  // the longest silence to bear; if 0, ten minutes, or an hour for a local server
	CacheKey          string         // the same for all requests of a session
}

// Info is what Open settled on.
type Info struct {
	Protocol          Protocol
	BaseURL           string // without a password
	Window, MaxTokens int
	WindowFrom        string // "settings", "catalogue", "server" or "default"
	Effort            string // as really sent; "" if none is
	Thinking, Priced  bool
	Price             *catalog.Price // nil if unknown, or if only the server's replies give it
	// CacheLifetime is how long an unused prompt stays cached. It is 0 if that is unknown, or no short request can renew it.
	CacheLifetime time.Duration
	Warnings      []string
}

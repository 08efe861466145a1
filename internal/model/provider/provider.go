// Package provider turns settings into a kerf.Model. It chooses the protocol and dialect,
// settles limits, effort and price, and leaves each wire format to a package below it.
// It does not find keys, resolve aliases or retry.
package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/model/catalog"
	"github.com/kerf/kerf/internal/model/compat"
	"github.com/kerf/kerf/internal/model/wire"
)

// What is assumed when neither settings, catalogue nor server say.
const (
	defaultWindow      = 128_000
	defaultLocalWindow = 32_768 // for Ollama and LM Studio
	defaultMaxTokens   = 16_384
	defaultMaxImages   = 100
	defaultIdle        = 10 * time.Minute
	patientIdle        = time.Hour // for a local server reading a long prompt, and a model that does not stream

	workableWindow = 16_000 // below this, the prompt and one file leave no room
)

// plan holds what Open has decided so far about a Config.
type plan struct {
	Config
	endpoint *wire.Endpoint
	service  string        // the built-in provider whose ways the server has, or ""
	model    catalog.Model // its Provider is "" if we know nothing of it
	known    bool          // whether model is in the catalogue, and not a guess
	inCloud  bool          // whether it is reached through Bedrock, Vertex or Azure
	regional bool          // whether the cloud charges more, for keeping requests in one region
	onPlan   bool          // whether a subscription pays
	found    discovered
	info     Info
}

// Model is a kerf.Model with connections of its own. It is safe for concurrent use.
type Model struct {
	kerf.Model
	endpoint *wire.Endpoint
}

// Close closes the connections that are not in use. A later request opens a new one.
func (m *Model) Close() error {
	m.endpoint.Close()
	return nil
}

// Open returns the model that c describes. It asks the server for limits only if neither c nor
// the catalogue has them, and a failure to answer is no error.
func Open(ctx context.Context, c Config) (*Model, Info, error) {
	if err := c.check(); err != nil {
		return nil, Info{}, err
	}
	p := &plan{Config: c}
	if err := p.connect(ctx); err != nil {
		return nil, Info{}, err
	}
	p.identify(ctx)
	p.chooseLimits()
	p.endpoint.Idle = cmp.Or(c.IdleTimeout, defaultIdle)
	if c.IdleTimeout == 0 && (p.model.NoStream || isLocalHost(p.endpoint.Base.Hostname())) {
		p.endpoint.Idle = patientIdle
	}

	model := compat.Wrap(wire.NormalizeStops(p.adapter(), p.endpoint.Name), p.maxImages())
	if p.service == "ollama" && p.info.WindowFrom != "settings" && !p.inOllamaCloud() {
		model = guardOllama(model, p.endpoint, c.Model, p.found.window)
	}
	if p.regional && p.model.Price != nil {
		p.model.Price = p.model.Price.Regional()
	}
	price := cmp.Or(c.Price, p.found.price, p.model.Price, catalog.HostedPrice(p.service, p.Model))
	p.info.Price = price
	// A budget of thinking must lie below the output limit, and a request with another budget misses the cache.
	if !p.info.Thinking || p.model.Reasoning != catalog.Budget {
		p.info.CacheLifetime = p.model.CacheLifetime
	}
	p.info.Priced = price != nil || (p.service == "openrouter" && p.Protocol == Chat)
	return &Model{priced(model, price), p.endpoint}, p.info, nil
}

// connect settles the protocol, and the way to the server. It sends the server nothing.
func (p *plan) connect(ctx context.Context) (err error) {
	if p.Getenv == nil {
		p.Getenv = os.Getenv
	}
	var own *http.Transport
	if p.Transport == nil {
		own = NewTransport(p.Getenv)
		p.Transport = own
	}
	// A type in the settings says that the server is a gateway, whatever it is named.
	named, _ := Find(p.Provider)
	if named.Plan && p.Protocol == "" {
		p.enterPlan()
	}
	if named.Cloud && p.Protocol == "" {
		if err := p.enterCloud(ctx); err != nil {
			return fmt.Errorf("provider %s: %w", p.Provider, err)
		}
	}
	p.Protocol = p.protocol()
	if p.CurrentKey != nil {
		p.Transport = p.withCurrentKey(p.Transport)
	}
	if p.endpoint, p.service, err = newEndpoint(p.Config); err != nil {
		return err
	}
	p.endpoint.Own = own
	service, _ := Find(p.service)
	if name := service.cacheHeader; name != "" && p.CacheKey != "" {
		p.endpoint.Header.Set(name, cmp.Or(p.endpoint.Header.Get(name), p.CacheKey))
	}
	p.info.Protocol = p.Protocol
	p.info.BaseURL = p.endpoint.Base.Redacted()
	return nil
}

// enterPlan fits the Config to a ChatGPT plan, which has only Responses, refuses an output limit, and bills no request.
func (p *plan) enterPlan() {
	p.onPlan = true
	p.Protocol = Responses
	p.Price = new(catalog.Price)
	body := map[string]any{"max_output_tokens": nil}
	maps.Copy(body, p.Body)
	p.Body = body
}

func (c Config) check() error {
	switch {
	case strings.TrimSpace(c.Model) == "":
		return errors.New("no model is named; choose one with -m")
	case !slices.Contains([]Protocol{"", Anthropic, Responses, Chat}, c.Protocol):
		return fmt.Errorf("provider %q has the unknown type %q; use %s, %s or %s", c.Provider, c.Protocol, Chat, Responses, Anthropic)
	case c.Effort != "" && !slices.Contains(catalog.Levels(), c.Effort):
		return fmt.Errorf("unknown effort %q; use one of %s", c.Effort, strings.Join(catalog.Levels(), ", "))
	case min(c.Window, c.MaxTokens, c.ThinkingBudget) < 0 || c.IdleTimeout < 0:
		return errors.New("the context window, output limit, thinking budget and idle timeout cannot be negative")
	}
	return nil
}

func (c Config) protocol() Protocol {
	model := catalog.Guess(c.Model)
	switch {
	case c.Protocol == Chat && model.NoChatThinking && ServiceAt(c.BaseURL) == "openai":
		return Responses // where it can think and call tools
	case c.Protocol != "":
		return c.Protocol
	case c.Provider == "anthropic":
		return Anthropic
	case c.Provider == "openai" && catalog.ProviderOf(c.Model) == "openai" && model.Reasoning != catalog.NoReasoning:
		return Responses
	}
	return Chat
}

func (p *plan) runsOpenWeights() bool { return p.service == "ollama" || p.service == "lmstudio" }

// inOllamaCloud reports whether Ollama only passes the request on, to a model with its whole window.
func (p *plan) inOllamaCloud() bool {
	cloudTag := strings.HasSuffix(p.Model, ":cloud") || strings.HasSuffix(p.Model, "-cloud")
	return p.service == "ollama" && (cloudTag || p.endpoint.Base.Hostname() == "ollama.com")
}

func (p *plan) listsNoLimits() bool {
	return p.inCloud || p.onPlan || p.atOpenAI()
}

// identify finds the model in the catalogue, and asks the server what that leaves open. Open weights
// say little by their name: a deepseek-v4-pro on vLLM has neither the limits nor the rules of DeepSeek's service.
func (p *plan) identify(ctx context.Context) {
	if !p.runsOpenWeights() {
		p.model = catalog.Guess(p.Model)
		p.known = p.model.Price != nil
	}
	hosted, _ := serviceAt(p.endpoint.Base)
	elsewhere := p.model.Open() && hosted != p.model.Provider
	switch {
	case p.known && !elsewhere, p.Window > 0 && p.MaxTokens > 0, p.listsNoLimits(): // there is nothing to ask
	case p.inOllamaCloud():
		p.found = showOllama(ctx, p.endpoint, p.Model)
	default:
		p.found = discover(ctx, p.endpoint, p.service, p.Model)
	}
	switch {
	case !elsewhere: // the catalogue holds
	case p.found.software != "", p.service != p.model.Provider && (!p.known || p.Protocol != Chat): // none of it holds
		p.model = catalog.Model{}
		p.known = false
	case p.service != p.model.Provider: // only its window and its way of thinking hold
		p.model.MaxTokens = 0
		p.model.Price = nil
		p.known = false
	case p.found.window > 0:
		p.known = false
	}
}

// maxImages returns how many images one request may hold.
func (p *plan) maxImages() int {
	if p.model.NoImages || p.found.noImages {
		return 0
	}
	service, _ := Find(p.service)
	return cmp.Or(service.maxImages, defaultMaxImages)
}

func (p *plan) chooseLimits() {
	info := &p.info
	switch {
	case p.Window > 0:
		info.Window = p.Window
		info.WindowFrom = "settings"
	case p.known:
		info.Window = p.model.Window
		info.WindowFrom = "catalogue"
	case p.found.window > 0:
		info.Window = p.found.window
		info.WindowFrom = "server"
	case p.runsOpenWeights() && !p.inOllamaCloud():
		info.Window = defaultLocalWindow
		info.WindowFrom = "default"
	default:
		info.Window = cmp.Or(p.model.Window, defaultWindow)
		info.WindowFrom = "default"
	}
	info.MaxTokens = cmp.Or(p.MaxTokens, p.found.maxTokens, p.model.MaxTokens, max(1, min(defaultMaxTokens, info.Window/2)))
	if p.MaxTokens == 0 && p.found.window > 0 && info.MaxTokens >= p.found.window { // no real limit, and it would leave the prompt no room
		info.MaxTokens = max(1, p.found.window/2)
	}
	if p.known && info.MaxTokens > p.model.MaxTokens {
		p.warn("writes at most %d tokens a reply, so that is its limit, not %d.", p.model.MaxTokens, info.MaxTokens)
		info.MaxTokens = p.model.MaxTokens
	}

	switch {
	case info.WindowFrom == "server" && info.Window < workableWindow:
		p.warn("has a context window of %d tokens, too small to work in. %s", info.Window, p.howToWiden())
	case p.service == "ollama" && !p.inOllamaCloud(): // its window is seen, and judged, when the model is loaded
	case info.WindowFrom == "default" && p.model.Provider == "":
		p.warn("has an unknown context window, so %d tokens are assumed. Set max_context_size or KERF_CONTEXT_WINDOW.", info.Window)
	}
}

func (p *plan) howToWiden() string {
	switch cmp.Or(p.found.software, p.service) {
	case "ollama":
		return widenOllama
	case "llamacpp":
		return "Start llama-server with -c 32768 or more."
	case "vllm":
		return "Start vLLM with --max-model-len 32768 or more."
	}
	return "Load it with a context length of 32768 or more, or choose another model."
}

// warn adds a warning whose subject is the model.
func (p *plan) warn(format string, args ...any) {
	p.info.Warnings = append(p.info.Warnings, display.Line(p.Model, 100)+" "+fmt.Sprintf(format, args...))
}

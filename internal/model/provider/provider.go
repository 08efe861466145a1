// Package provider turns settings into a kerf.Model. It chooses the protocol and dialect,
// settles limits, effort and price, and leaves each wire format to a package below it.
// It does not find keys, resolve aliases or retry.
package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/model/catalog"
	"github.com/kerf/kerf/internal/model/wire"
)

// What is assumed when neither settings, catalogue nor server say.
const (
	defaultWindow      = 128_000
	defaultLocalWindow = 32_768 // for Ollama and LM Studio
	defaultMaxTokens   = 16_384
	defaultIdle        = 10 * time.Minute
	patientIdle        = time.Hour // for a local server reading a long prompt, and a model that does not stream

	workableWindow = 16_000 // below this, the prompt and one file leave no room
)

// plan is a Config on its way to being a Model.
type plan struct {
	Config
	endpoint *wire.Endpoint
	service  string        // the built-in provider whose ways the server has, or ""
	model    catalog.Model // its Provider is "" if we know nothing of it
	known    bool          // whether model is in the catalogue, and not a guess
	found    findings
	info     Info
}

// Open returns the model that c describes. It asks the server for limits only if neither c nor
// the catalogue has them, and a failure to answer is no error. The Model is safe for concurrent use.
func Open(ctx context.Context, c Config) (kerf.Model, Info, error) {
	if err := c.check(); err != nil {
		return nil, Info{}, err
	}
	c.Protocol = c.protocol()
	p := &plan{Config: c, info: Info{Protocol: c.Protocol}}
	var err error
	if p.endpoint, p.service, err = newEndpoint(c); err != nil {
		return nil, Info{}, err
	}
	p.identify()
	if !p.known && (c.Window == 0 || c.MaxTokens == 0) && !p.listsNoLimits() {
		p.found = discover(ctx, p.endpoint, p.service, c.Model)
	}
	p.settleLimits()
	p.endpoint.Idle = cmp.Or(c.IdleTimeout, defaultIdle)
	if c.IdleTimeout == 0 && (p.model.NoStream || isNear(p.endpoint.Base.Hostname())) {
		p.endpoint.Idle = patientIdle
	}

	model := p.adapter()
	if p.service == "ollama" && p.info.WindowFrom != "settings" {
		model = guardOllama(model, p.endpoint, c.Model, p.found.window)
	}
	if p.model.Blind || p.found.blind {
		model = withoutImages(model)
	}
	price := cmp.Or(c.Price, p.found.price, p.model.Price)
	p.info.Priced = price != nil || p.service == "openrouter" && c.Protocol == Chat
	return priced(model, price), p.info, nil
}

func (c Config) check() error {
	switch {
	case strings.TrimSpace(c.Model) == "":
		return errors.New("no model is named; choose one with -m")
	case !slices.Contains([]Protocol{"", Anthropic, Responses, Chat}, c.Protocol):
		return fmt.Errorf("provider %q has the unknown type %q; use %s, %s or %s", c.Provider, c.Protocol, Chat, Responses, Anthropic)
	case c.Effort != "" && !slices.Contains(catalog.Levels(), c.Effort):
		return fmt.Errorf("unknown effort %q; use one of %s", c.Effort, strings.Join(catalog.Levels(), ", "))
	case c.Window < 0 || c.MaxTokens < 0 || c.IdleTimeout < 0:
		return errors.New("the context window, output limit and idle timeout cannot be negative")
	}
	return nil
}

func (c Config) protocol() Protocol {
	switch {
	case c.Protocol != "":
		return c.Protocol
	case c.Provider == "anthropic":
		return Anthropic
	case c.Provider == "openai" && catalog.ProviderOf(c.Model) == "openai" && catalog.Guess(c.Model).Reasoning != catalog.NoReasoning:
		return Responses
	}
	return Chat
}

func (p *plan) runsOpenWeights() bool { return p.service == "ollama" || p.service == "lmstudio" }

func (p *plan) listsNoLimits() bool { return p.endpoint.Base.Hostname() == "api.openai.com" }

// identify finds the model in the catalogue. Open weights say nothing by their name:
// a local deepseek-r1 has neither the limits nor the rules of DeepSeek's service.
func (p *plan) identify() {
	if p.runsOpenWeights() {
		return
	}
	if p.model, p.known = catalog.Lookup(p.Model); p.known {
		return
	}
	if guess := catalog.Guess(p.Model); guess.Provider != "deepseek" || p.service == "deepseek" {
		p.model = guess
	}
}

func (p *plan) settleLimits() {
	info := &p.info
	switch {
	case p.Window > 0:
		info.Window, info.WindowFrom = p.Window, "settings"
	case p.known:
		info.Window, info.WindowFrom = p.model.Window, "catalogue"
	case p.found.window > 0:
		info.Window, info.WindowFrom = p.found.window, "server"
	case p.runsOpenWeights():
		info.Window, info.WindowFrom = defaultLocalWindow, "default"
	default:
		info.Window, info.WindowFrom = cmp.Or(p.model.Window, defaultWindow), "default"
	}
	info.MaxTokens = cmp.Or(p.MaxTokens, p.found.maxTokens, p.model.MaxTokens, max(1, min(defaultMaxTokens, info.Window/2)))
	if p.known && info.MaxTokens > p.model.MaxTokens {
		p.warn("writes at most %d tokens a reply, so that is its limit, not %d.", p.model.MaxTokens, info.MaxTokens)
		info.MaxTokens = p.model.MaxTokens
	}

	switch {
	case info.WindowFrom == "server" && info.Window < workableWindow:
		p.warn("has a context window of %d tokens, too small to work in. %s", info.Window, p.howToWiden())
	case info.WindowFrom == "default" && p.service == "ollama":
		p.warn("is not loaded yet, so a window of %d tokens is assumed; Ollama may give it only 4096. %s", info.Window, p.howToWiden())
	case info.WindowFrom == "default" && p.model.Provider == "":
		p.warn("has an unknown context window, so %d tokens are assumed. Set max_context_size or KERF_CONTEXT_WINDOW.", info.Window)
	}
}

func (p *plan) howToWiden() string {
	switch cmp.Or(p.found.software, p.service) {
	case "ollama":
		return "Start Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more."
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

package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/model/catalog"
	"github.com/kerf/kerf/internal/model/provider"
)

const (
	openRouterDefault = "anthropic/claude-sonnet-4.6"
	// endpointName stands for the server that API_BASE names, or for OpenRouter when only API_KEY is set.
	endpointName = "api_base"

	noKeyHelp = `no API key was found. Set ANTHROPIC_API_KEY, OPENAI_API_KEY or OPENROUTER_API_KEY,
or use a local model, which needs none: kerf -m ollama/MODEL, or kerf -m lmstudio/MODEL,
or any OpenAI-compatible server: KERF_API_BASE=http://localhost:8080/v1 kerf -m MODEL`
)

// Choice is a model and how to reach it.
type Choice struct {
	Ref string // PROVIDER/ID: tells this model from any other
	provider.Config
}

// Endpoint is a key and an address that a program gives in place of the chosen provider's own.
type Endpoint struct{ APIKey, BaseURL string }

// Choose resolves a model's name: a [models] entry, an alias, PROVIDER/ID, or a bare id.
// With no name, the first key present decides. Its errors are UsageErrors.
func (c *Config) Choose(name string) (Choice, error) {
	choice, err := c.choose(name)
	if err != nil {
		return Choice{}, &UsageError{err}
	}
	return choice, nil
}

func (c *Config) choose(name string) (Choice, error) {
	entry, isEntry := c.Models[name]
	if isEntry {
		name = cmp.Or(entry.Model, name)
	}
	providerName, id := entry.Provider, name
	if providerName == "" {
		var err error
		if providerName, id, err = c.route(name); err != nil {
			return Choice{}, err
		}
	}
	return c.choice(providerName, id, entry)
}

// ChooseAgain returns the model that name meant when it resolved to ref, whatever it means by now.
func (c *Config) ChooseAgain(name, ref string) (Choice, error) {
	if choice, err := c.choose(name); err == nil && choice.Ref == ref {
		return choice, nil
	}
	providerName, id, _ := strings.Cut(ref, "/")
	choice, err := c.choice(providerName, id, Model{})
	if err != nil {
		return Choice{}, &UsageError{fmt.Errorf("this session uses %s, but %w", id, err)}
	}
	return choice, nil
}

func (c *Config) choice(providerName, id string, entry Model) (Choice, error) {
	config, err := c.connection(providerName)
	if err != nil {
		return Choice{}, err
	}
	config.Model, config.Effort, config.IdleTimeout = id, c.Effort, c.IdleTimeout.Duration()
	config.Window, config.MaxTokens = cmp.Or(entry.MaxContextSize, c.ContextWindow), cmp.Or(entry.MaxTokens, c.MaxTokens)
	config.Price = entry.Price()
	switch {
	case c.Thinking == nil:
	case *c.Thinking:
		config.Thinking = provider.ThinkingOn
	default:
		config.Thinking = provider.ThinkingOff
	}
	return Choice{Ref: providerName + "/" + id, Config: config}, nil
}

// Price returns the entry's own price, or nil. Cached tokens cost as much as others unless it says otherwise.
func (m Model) Price() *catalog.Price {
	if m.InputPrice == nil {
		return nil
	}
	return &catalog.Price{
		Input: *m.InputPrice, Output: *m.OutputPrice,
		CacheRead: *cmp.Or(m.CacheReadPrice, m.InputPrice), CacheWrite: *cmp.Or(m.CacheWritePrice, m.InputPrice),
	}
}

// route finds the provider for a name that is not an entry's.
func (c *Config) route(name string) (providerName, id string, err error) {
	prefix, rest, _ := strings.Cut(name, "/")
	if _, configured := c.Providers[prefix]; configured && rest != "" {
		return prefix, rest, nil
	}
	id = name
	for _, alias := range catalog.Aliases() {
		if strings.EqualFold(alias.Name, name) {
			id = alias.ID
		}
	}
	home := catalog.ProviderOf(id)
	switch {
	case c.Endpoint != Endpoint{} && name == "":
		return "", "", errors.New("an API key or a base URL needs a model too; name one")
	case c.Endpoint != Endpoint{} && rest != "" && service(prefix) != nil:
		return prefix, rest, nil
	case c.Endpoint.BaseURL != "":
		return endpointName, name, nil
	case c.Endpoint.APIKey != "":
		return cmp.Or(home, "openai"), id, nil
	case c.hasEndpoint() && (id == name || !c.hasKey(home)):
		return endpointName, cmp.Or(name, openRouterDefault), nil
	case name == "":
		return c.routeByKey()
	case rest != "" && service(strings.ToLower(prefix)) != nil:
		return strings.ToLower(prefix), rest, nil
	case id == name && c.Providers[c.Models["default"].Provider].BaseURL != "": // code meant for a gateway stays there
		return c.ownProvider(), id, nil
	case rest == "" && c.hasKey(home):
		return home, id, nil
	case id == name && c.ownProvider() != "":
		return c.ownProvider(), id, nil
	case rest == "" && home != "":
		return home, id, nil
	case rest != "" && c.hasKey("openrouter") && c.Env.Get("OPENAI_BASE_URL") == "":
		return "openrouter", id, nil
	case c.hasKey("openai") || c.Env.Get("OPENAI_BASE_URL") != "":
		return "openai", id, nil
	}
	return "", "", fmt.Errorf("no provider is known for model %q; write PROVIDER/ID, such as ollama/%s, or see `kerf models`", name, name)
}

func (c *Config) routeByKey() (providerName, id string, err error) {
	for _, name := range []string{"anthropic/claude-opus-4-7", "openai/gpt-5.5", "openrouter/" + openRouterDefault} {
		if providerName, id, _ = strings.Cut(name, "/"); c.hasKey(providerName) {
			return providerName, id, nil
		}
	}
	return "", "", errors.New(noKeyHelp)
}

// ownProvider returns the provider that the user's settings point to: the default model's, or their only one.
func (c *Config) ownProvider() string {
	if names := slices.Collect(maps.Keys(c.Providers)); len(names) == 1 {
		return cmp.Or(c.Models["default"].Provider, names[0])
	}
	return c.Models["default"].Provider
}

func (c *Config) hasEndpoint() bool {
	base, _ := c.Env.own("API_BASE")
	key, _ := c.Env.own("API_KEY")
	return base != "" || key != ""
}

func (c *Config) hasKey(providerName string) bool {
	config, err := c.connection(providerName)
	return err == nil && config.APIKey != ""
}

// connection returns a provider's address and key.
func (c *Config) connection(name string) (provider.Config, error) {
	if name == endpointName {
		return c.endpoint()
	}
	own, configured := c.Providers[name]
	builtin := service(name)
	config := provider.Config{Provider: name, Protocol: provider.Protocol(own.Type), BaseURL: own.BaseURL, Headers: own.Headers}
	variable := own.APIKeyEnv
	switch {
	case builtin != nil:
		variable = cmp.Or(variable, keyVariable(name))
		config.BaseURL = cmp.Or(own.BaseURL, c.Env.Get(strings.ToUpper(name)+"_BASE_URL"), builtin.BaseURL)
	case !configured:
		return config, fmt.Errorf("there is no provider %q; add a [providers.%s] table to kerf.toml", name, name)
	case own.BaseURL == "" && own.Type == "openai" && strings.HasSuffix(c.origins["providers."+name], "cognit.toml"): // as mini-cognit reads it
		config.BaseURL = cmp.Or(c.Env.Get("OPENAI_BASE_URL"), service("openai").BaseURL)
	case own.BaseURL == "":
		return config, fmt.Errorf("%s: providers.%s needs a base_url", c.origins["providers."+name], name)
	}
	config.APIKey, config.KeyHint = own.APIKey, "api_key under [providers."+name+"] in "+c.origins["providers."+name]
	if own.APIKey == "" && variable != "" {
		config.APIKey, config.KeyHint = c.Env.Get(variable), variable
	}
	if c.Endpoint.APIKey != "" {
		config.APIKey, config.KeyHint = c.Endpoint.APIKey, "the APIKey option"
	}
	config.BaseURL = cmp.Or(c.Endpoint.BaseURL, config.BaseURL)
	// A built-in provider that was pointed elsewhere may be a local server, which needs no key.
	needsKey := own.APIKeyEnv != "" || builtin != nil && builtin.NeedsKey && config.BaseURL == builtin.BaseURL
	if config.APIKey == "" && needsKey {
		return config, fmt.Errorf("provider %s needs a key; set %s, or choose another model with -m", name, variable)
	}
	return config, nil
}

func (c *Config) endpoint() (provider.Config, error) {
	if given := c.Endpoint; given.BaseURL != "" {
		return provider.Config{Provider: endpointName, BaseURL: given.BaseURL, APIKey: given.APIKey, KeyHint: "the APIKey option"}, nil
	}
	if !c.hasEndpoint() {
		return provider.Config{}, errors.New("it was reached through KERF_API_BASE or KERF_API_KEY; set them again, or choose a model with -m")
	}
	config := provider.Config{Provider: endpointName, Protocol: provider.Chat}
	config.APIKey, config.KeyHint = c.Env.own("API_KEY")
	config.KeyHint = cmp.Or(config.KeyHint, "KERF_API_KEY")
	config.BaseURL, _ = c.Env.own("API_BASE")
	if config.BaseURL == "" || strings.HasPrefix(config.APIKey, "sk-or-") {
		config.Provider, config.BaseURL = "openrouter", cmp.Or(config.BaseURL, service("openrouter").BaseURL)
	}
	return config, nil
}

func service(name string) *provider.Service {
	for _, s := range provider.Builtin() {
		if s.Name == name {
			return &s
		}
	}
	return nil
}

package config

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/kerf/kerf/internal/model/login"
	"github.com/kerf/kerf/internal/model/provider"
)

// ErrNeedsLogin is what Choose wraps when the chosen provider has no key. Its text ends that error.
var ErrNeedsLogin = errors.New("or choose another model with -m")

// Logins returns what `kerf login` has stored.
func (c *Config) Logins() login.Store { return login.NewStore(c.Dirs.State) }

// apiKey is a provider's key, if value is set, and where it is or would be found.
type apiKey struct {
	value, from string
	stored      bool
}

// key looks in the settings, then the environment, then the logins.
func (c *Config) key(name string) (apiKey, error) {
	own := c.Providers[name]
	var variables []string
	if own.APIKeyEnv != "" {
		variables = []string{own.APIKeyEnv}
	} else if builtin := service(name); builtin != nil {
		variables = builtin.KeyVariables()
	}
	key := apiKey{value: own.APIKey, from: "api_key under [providers." + name + "] in " + c.origins["providers."+name]}
	if key.value != "" {
		return key, nil
	}
	for _, variable := range variables {
		if value := c.Env.Get(variable); value != "" {
			return apiKey{value: value, from: variable}, nil
		}
	}
	if len(variables) > 0 {
		key.from = variables[0]
	}
	credential, err := c.Logins().Get(name)
	if credential.Secret != "" {
		key = apiKey{value: credential.Secret, from: "`kerf login " + name + "`", stored: true}
	}
	return key, err
}

// KeyAbove returns where a provider's key comes from if that beats a login, and otherwise "".
func (c *Config) KeyAbove(providerName string) string {
	if key, _ := c.key(providerName); key.value != "" && !key.stored { // an error is the login's
		return key.from
	}
	return ""
}

func (c *Config) hasKey(providerName string) bool {
	config, err := c.connection(providerName)
	return err == nil && config.APIKey != ""
}

// ownAddress returns the base URL that the settings or the environment give a built-in provider.
func (c *Config) ownAddress(name string) string {
	return cmp.Or(c.Providers[name].BaseURL, c.Env.Get(strings.ToUpper(name)+"_BASE_URL"))
}

// Address returns a built-in provider's base URL.
func (c *Config) Address(s provider.Service) string { return cmp.Or(c.ownAddress(s.Name), s.BaseURL) }

// connection returns a provider's address and key, if the policy allows them.
func (c *Config) connection(name string) (provider.Config, error) {
	config, err := c.configured(name)
	if refusal := c.Policy.checkProvider(name, config); refusal != nil {
		return provider.Config{}, refusal
	}
	return config, err
}

func (c *Config) configured(name string) (provider.Config, error) {
	if name == endpointName {
		return c.endpoint()
	}
	own, configured := c.Providers[name]
	builtin := service(name)
	config := provider.Config{Provider: name, Protocol: provider.Protocol(own.Type), BaseURL: own.BaseURL, Headers: own.Headers}
	switch {
	case builtin != nil:
		config.BaseURL = c.Address(*builtin)
		if name == "anthropic" {
			config.Headers = c.Env.anthropicHeaders()
			for header, value := range own.Headers {
				config.Headers[http.CanonicalHeaderKey(header)] = value
			}
		}
	case !configured:
		return config, fmt.Errorf("there is no provider %q; add a [providers.%s] table to kerf.toml", name, name)
	case own.BaseURL == "" && own.Type == "openai" && strings.HasSuffix(c.origins["providers."+name], "cognit.toml"): // as mini-cognit reads it
		config.BaseURL = cmp.Or(c.Env.Get("OPENAI_BASE_URL"), service("openai").BaseURL)
	case own.BaseURL == "" && c.BaseURL == "":
		return config, fmt.Errorf("%s: providers.%s needs a base_url", c.origins["providers."+name], name)
	}
	key := apiKey{value: c.Endpoint.APIKey, from: "the APIKey option"}
	var err error
	if key.value == "" {
		key, err = c.key(name)
	}
	config.APIKey = key.value
	config.KeyHint = key.from
	switch {
	case key.stored:
		config.CurrentKey = c.Logins().Current(name)
	case key.value != "" && key.value == own.APIKey:
		config.CurrentKey = c.keyInSettings(name)
	}
	config.Bearer = provider.HoldsToken(key.from)
	config.BaseURL = cmp.Or(c.Endpoint.BaseURL, c.BaseURL, config.BaseURL)
	// A built-in provider that was pointed elsewhere may be a local server, which needs no key.
	atVendor := builtin != nil && config.BaseURL == builtin.BaseURL
	needsKey := own.APIKeyEnv != "" || (atVendor && builtin.NeedsKey)
	needsSignIn := name == login.ChatGPT && own.Type == ""
	if err == nil && key.value == "" && needsSignIn {
		err = fmt.Errorf("provider chatgpt needs a sign-in; run `kerf login chatgpt`, %w", ErrNeedsLogin)
	}
	if err == nil && key.value == "" && needsKey {
		err = fmt.Errorf("provider %s needs a key; set %s, run `kerf login %s`, %w", name, key.from, name, ErrNeedsLogin)
	}
	return config, err
}

// keyInSettings returns a function that gives a provider's api_key, and reads the settings again when that is refused.
// It takes a new key only from the same file and for the same address.
func (c *Config) keyInSettings(name string) func(context.Context, http.RoundTripper, string) (string, error) {
	own := c.Providers[name]
	origin := c.origins["providers."+name]
	var current atomic.Pointer[string]
	current.Store(&own.APIKey)
	return func(_ context.Context, _ http.RoundTripper, refused string) (string, error) {
		if refused == "" {
			return *current.Load(), nil
		}
		again, err := Load(c.root, c.Env)
		if err != nil {
			slog.Warn("cannot read the settings again for a new key", "error", err)
			return refused, nil
		}
		now := again.Providers[name]
		if now.APIKey != "" && now.BaseURL == own.BaseURL && again.origins["providers."+name] == origin {
			current.Store(&now.APIKey)
		}
		return *current.Load(), nil
	}
}

// anthropicHeaders reads ANTHROPIC_CUSTOM_HEADERS, which has a "Name: value" on each line.
func (e Env) anthropicHeaders() map[string]string {
	headers := map[string]string{}
	for line := range strings.Lines(e.Get("ANTHROPIC_CUSTOM_HEADERS")) {
		if name, value, found := strings.Cut(line, ":"); found {
			headers[http.CanonicalHeaderKey(strings.TrimSpace(name))] = strings.TrimSpace(value)
		}
	}
	return headers
}

func (c *Config) hasEndpoint() bool {
	base, _ := c.Env.own("API_BASE")
	key, _ := c.Env.own("API_KEY")
	return base != "" || key != ""
}

func (c *Config) endpoint() (provider.Config, error) {
	if given := c.Endpoint; given.BaseURL != "" {
		return provider.Config{Provider: endpointName, BaseURL: given.BaseURL, APIKey: given.APIKey, KeyHint: "the APIKey option"}, nil
	}
	if !c.hasEndpoint() && c.BaseURL == "" {
		return provider.Config{}, errors.New("it was reached through --base-url, KERF_API_BASE or KERF_API_KEY; give that again, or choose a model with -m")
	}
	config := provider.Config{Provider: endpointName, Protocol: provider.Chat}
	config.APIKey, config.KeyHint = c.Env.own("API_KEY")
	if config.APIKey == "" && c.BaseURL != "" { // as mini-cognit does
		config.APIKey = c.Env.Get("OPENAI_API_KEY")
		config.KeyHint = "OPENAI_API_KEY"
	}
	config.KeyHint = cmp.Or(config.KeyHint, "KERF_API_KEY")
	base, _ := c.Env.own("API_BASE")
	config.BaseURL = cmp.Or(c.BaseURL, base)
	if config.BaseURL == "" || strings.HasPrefix(config.APIKey, "sk-or-") {
		config.Provider = "openrouter"
		config.BaseURL = cmp.Or(config.BaseURL, service("openrouter").BaseURL)
	}
	return config, nil
}

func service(name string) *provider.Service {
	if s, ok := provider.Find(name); ok {
		return &s
	}
	return nil
}

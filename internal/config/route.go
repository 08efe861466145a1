package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/model/catalog"
	"github.com/kerf/kerf/internal/model/login"
	"github.com/kerf/kerf/internal/model/provider"
)

// modelName is what a name that is not a [models] entry could mean.
type modelName struct {
	written string
	id      string // an alias's id, or else as written
	maker   string // the built-in provider that serves id, or ""
	named   string // the built-in provider that the part before a slash names, or ""
	rest    string // the part after that slash
}

func (n modelName) isAlias() bool { return n.id != n.written }

func (c *Config) parseModelName(written string) modelName {
	n := modelName{written: written, id: written}
	for _, alias := range catalog.Aliases() {
		if strings.EqualFold(alias.Name, written) {
			n.id = alias.ID
		}
	}
	// Where a gateway is set up, names such as groq/llama-4 and glm-5 are its own.
	hasGateway := c.Env.Get("OPENAI_BASE_URL") != "" || c.ownProvider() != ""
	n.maker = catalog.ProviderOf(n.id)
	if hasGateway && isOftenResold(n.maker) {
		n.maker = ""
	}
	prefix, rest, _ := strings.Cut(written, "/")
	prefix = strings.ToLower(prefix)
	n.rest = rest
	if rest == "" || service(prefix) == nil {
		return n
	}
	// Only a provider that is set up too takes its prefix back from a gateway.
	gatewayMayOwnIt := isOftenResold(prefix) && (hasGateway || c.Endpoint != Endpoint{})
	if !gatewayMayOwnIt || c.hasKey(prefix) || c.ownAddress(prefix) != "" {
		n.named = prefix
	}
	return n
}

// isOftenResold reports whether a built-in provider is one whose models are most often reached through others.
func isOftenResold(providerName string) bool {
	return slices.Contains([]string{"xai", "mistral", "groq", "moonshot", "zai", "azure", "bedrock", "vertex"}, providerName)
}

// route finds the provider for a name that is not an entry's. The first case that fits decides.
func (c *Config) route(name string) (providerName, id string, err error) {
	prefix, rest, _ := strings.Cut(name, "/")
	if _, configured := c.Providers[prefix]; configured && rest != "" {
		return prefix, rest, nil
	}
	n := c.parseModelName(name)
	aliasWithKey := n.isAlias() && c.hasKey(n.maker)
	switch {
	case c.Endpoint != Endpoint{}:
		return c.routeToGivenEndpoint(n)
	case c.BaseURL != "" && !n.isAlias():
		providerName, id = c.routeToBaseURL(n)
		return providerName, id, nil
	case c.BaseURL == "" && c.hasEndpoint() && !aliasWithKey:
		return endpointName, cmp.Or(name, service("openrouter").Default()), nil
	case name == "":
		return c.routeByKey()
	case n.named != "":
		return n.named, n.rest, nil
	}
	if providerName := c.providerForID(n); providerName != "" {
		return providerName, n.id, nil
	}
	return "", "", fmt.Errorf("no provider is known for model %q; write PROVIDER/ID, such as ollama/%s, or see `kerf models`", name, name)
}

// providerForID returns who should get a name that names no provider, or "".
func (c *Config) providerForID(n modelName) string {
	isBare := n.rest == ""
	defaultHasAddress := c.Providers[c.Models["default"].Provider].BaseURL != ""
	switch {
	case !n.isAlias() && defaultHasAddress: // code meant for a gateway stays there
		return c.ownProvider()
	case isBare && c.hasKey(n.maker):
		return n.maker
	case !n.isAlias() && c.ownProvider() != "":
		return c.ownProvider()
	case isBare && n.maker == "openai" && c.hasOnlyChatGPT():
		return login.ChatGPT
	case isBare && n.maker != "":
		return n.maker
	case !isBare && c.hasKey("openrouter") && c.Env.Get("OPENAI_BASE_URL") == "":
		return "openrouter"
	case c.hasKey("openai") || c.Env.Get("OPENAI_BASE_URL") != "":
		return "openai"
	}
	return ""
}

func (c *Config) hasOnlyChatGPT() bool {
	return c.ownAddress("openai") == "" && c.hasKey(login.ChatGPT)
}

// routeToGivenEndpoint is route for a program that gave a key or an address.
func (c *Config) routeToGivenEndpoint(n modelName) (providerName, id string, err error) {
	switch {
	case n.written == "":
		return "", "", errors.New("an API key or a base URL needs a model too; name one")
	case n.named != "":
		return n.named, n.rest, nil
	case c.Endpoint.BaseURL != "":
		return endpointName, n.written, nil
	}
	return cmp.Or(n.maker, "openai"), n.id, nil
}

// routeToBaseURL sends a name as it is over Chat Completions, unless it clearly means a built-in provider.
func (c *Config) routeToBaseURL(n modelName) (providerName, id string) {
	if known := service(provider.ServiceAt(c.BaseURL)); known != nil && known.NeedsKey {
		return known.Name, cmp.Or(strings.TrimPrefix(n.written, known.Name+"/"), c.defaultModel(*known))
	}
	if n.written == "" {
		if first, model, err := c.routeByKey(); err == nil && first != "openai" && first != login.ChatGPT {
			return first, model
		}
		return endpointName, baseURLDefault
	}
	if n.named == "" {
		return endpointName, n.written
	}
	// A name such as openai/gpt-oss-20b is a local server's id, not OpenAI's.
	isServersID := n.named == "openai" && catalog.ProviderOf(n.rest) != "openai"
	if !service(n.named).NeedsKey || (c.hasKey(n.named) && !isServersID) {
		return n.named, n.rest
	}
	return endpointName, n.written
}

// routeByKey picks the first provider with a key in the environment or the settings, and else the first with a login.
func (c *Config) routeByKey() (providerName, id string, err error) {
	for _, stored := range []bool{false, true} {
		for _, s := range provider.Builtin() {
			key, err := c.key(s.Name)
			if err != nil && stored {
				return "", "", err
			}
			if key.value == "" || key.stored != stored || !c.Policy.namesProvider(s.Name) {
				continue
			}
			if id := c.defaultModel(s); id != "" {
				return s.Name, id, nil
			}
		}
	}
	return "", "", ErrNoKey
}

// defaultModel returns the id to ask a service for when no model is named, or "".
func (c *Config) defaultModel(s provider.Service) string {
	if named := c.anthropicModel(); named != "" && s.Name == "anthropic" {
		return c.parseModelName(named).id
	}
	return s.Default()
}

// anthropicModel reads ANTHROPIC_MODEL, where Claude Code marks a wish for the long window with [1m].
func (c *Config) anthropicModel() string {
	return strings.TrimSuffix(c.Env.Get("ANTHROPIC_MODEL"), "[1m]")
}

// ownProvider returns the provider that the user's settings point to: the default model's, or their only one.
func (c *Config) ownProvider() string {
	if names := slices.Collect(maps.Keys(c.Providers)); len(names) == 1 {
		return cmp.Or(c.Models["default"].Provider, names[0])
	}
	return c.Models["default"].Provider
}

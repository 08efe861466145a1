package config

import (
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/model/provider"
	"github.com/kerf/kerf/internal/tool/mcp"
)

// SearchKeyVariable holds the key for Brave's search.
const SearchKeyVariable = "BRAVE_API_KEY"

// KeyVariables returns the name of each variable that Kerf may take a key from.
func (c *Config) KeyVariables() []string {
	names := []string{"KERF_API_KEY", SearchKeyVariable}
	if _, name := c.Env.own("API_KEY"); name != "" {
		names = append(names, name)
	}
	for _, service := range provider.Builtin() {
		names = append(names, service.KeyVariables()...)
	}
	for _, p := range c.Providers {
		if p.APIKeyEnv != "" {
			names = append(names, p.APIKeyEnv)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Secrets returns a new set of all that is to be masked: Kerf's keys, the secrets in the environment and the settings, and whatever has a secret's shape.
func (c *Config) Secrets() secret.Set {
	secrets := c.ownKeys()
	secrets.MaskShapes()
	secrets.Learn(secret.InVariables(slices.DeleteFunc(slices.Clone(c.Env), c.isKeyVariable()))...)
	secrets.Learn(secret.InVariables(slices.Concat(c.seenEnv, givenToServers(c.MCP)))...)
	return secrets
}

// givenToServers returns, as NAME=value, each part of MCP servers' settings that may hold a credential.
func givenToServers(servers map[string]mcp.Server) (pairs []string) {
	for _, server := range servers {
		pairs = slices.Concat(pairs, asVariables(server.Env), asVariables(server.Headers))
		pairs = append(pairs, "URL="+server.URL, "CLIENT_SECRET="+server.OAuth.ClientSecret)
		option := ""
		for _, arg := range server.Args {
			if strings.HasPrefix(arg, "-") {
				option = arg
				pairs = append(pairs, arg) // it may be --token=value
				continue
			}
			pairs = append(pairs, option+"="+arg)
			if header, value, ok := strings.Cut(arg, ":"); ok && option == "--header" {
				pairs = append(pairs, asVariables(map[string]string{header: value})...)
			}
			option = ""
		}
	}
	return pairs
}

// asVariables returns variables or headers as NAME=value, with the token alone of an Authorization header.
func asVariables(values map[string]string) (pairs []string) {
	for name, value := range values {
		if words := strings.Fields(value); len(words) > 0 && strings.HasSuffix(strings.ToLower(name), "authorization") {
			name = "TOKEN"
			value = words[len(words)-1]
		}
		pairs = append(pairs, name+"="+strings.TrimSpace(value))
	}
	return pairs
}

// isKeyVariable returns a test for a NAME=value that Kerf takes a key from.
func (c *Config) isKeyVariable() func(pair string) bool {
	names := c.KeyVariables()
	return func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return slices.Contains(names, name)
	}
}

// ownKeys returns every key that Kerf knows of, in use or not.
func (c *Config) ownKeys() secret.Set {
	keys := slices.Concat(c.keys, c.literalKeys(), []string{c.Endpoint.APIKey}, c.Logins().Secrets())
	fromEnv := Settings{Providers: map[string]Provider{"anthropic": {Headers: c.Env.anthropicHeaders()}}}
	keys = append(keys, fromEnv.literalKeys()...)
	for _, name := range c.KeyVariables() {
		keys = append(keys, c.Env.Get(name))
	}
	return secret.NewSet(keys...)
}

func (s Settings) literalKeys() []string {
	var keys []string
	for _, p := range s.Providers {
		keys = append(keys, p.APIKey)
		for name, value := range p.Headers {
			name = strings.ToLower(name)
			if strings.Contains(name, "auth") || strings.Contains(name, "key") || strings.Contains(name, "token") {
				keys = append(keys, strings.TrimPrefix(value, "Bearer "))
			}
		}
	}
	return keys
}

// CommandEnv returns the environment without any variable that holds a key.
func (c *Config) CommandEnv() []string {
	isKey := c.isKeyVariable()
	keys := c.ownKeys()
	return slices.DeleteFunc(append([]string{}, c.Env...), func(pair string) bool {
		_, value, _ := strings.Cut(pair, "=")
		return isKey(pair) || keys.Redact(value) != value
	})
}

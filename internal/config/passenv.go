package config

import (
	"net/url"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/model/provider"
)

// Proxy returns a function that gives the user's own proxy for a URL, or nil for none.
func (e Env) Proxy() func(*url.URL) (*url.URL, error) {
	return provider.Proxy(e.Get)
}

// PassedEnv returns the variables that pass_env names, and those that other agents' settings give commands, as NAME=value.
func (c *Config) PassedEnv() []string {
	passed := slices.DeleteFunc(slices.Clone(c.Env), func(pair string) bool {
		name, _, _ := strings.Cut(pair, "=")
		return !slices.Contains(c.PassEnv, name)
	})
	return append(passed, c.addedEnv...)
}

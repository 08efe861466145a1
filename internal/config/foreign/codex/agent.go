package codex

import (
	"slices"

	"github.com/kerf/kerf/internal/base/wordlist"
	"github.com/kerf/kerf/internal/config/foreign"
)

// An Agent is a file in .codex/agents.
type Agent struct {
	Name         string `toml:"name"`
	Description  string `toml:"description"`
	Instructions string `toml:"developer_instructions"`
	Model        string `toml:"model"`
	Sandbox      string `toml:"sandbox_mode"`

	OtherKeys []string `toml:"-"`
}

// ReadAgent reads an agent's file.
func ReadAgent(content string) (Agent, error) {
	var agent Agent
	var all map[string]any // only Codex knows all its keys
	if err := decodeTOML(content, &all); err != nil {
		return agent, err
	}
	agent.OtherKeys = slices.DeleteFunc(foreign.Keys(all), func(key string) bool {
		return wordlist.AmongFold(key, "name description developer_instructions model sandbox_mode")
	})
	err := decodeTOML(content, &agent)
	return agent, err
}

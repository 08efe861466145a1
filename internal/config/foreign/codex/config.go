// Package codex reads Codex's files: its rules for commands, its hooks, and the MCP servers and variables of its config.toml.
package codex

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/config/foreign"
	"github.com/kerf/kerf/internal/tool/mcp"
)

// config is the part of a config.toml that Kerf applies.
type config struct {
	Servers map[string]server `json:"mcp_servers,omitempty" toml:"mcp_servers"`
	Shell   struct {
		Set map[string]string `json:"set,omitempty" toml:"set"`
	} `json:"shell_environment_policy,omitzero" toml:"shell_environment_policy"`
	Hooks foreign.HookTable `json:"hooks,omitempty" toml:"-"`
}

type server struct {
	Command       string            `json:"command,omitempty" toml:"command"`
	Args          []string          `json:"args,omitempty" toml:"args"`
	Env           map[string]string `json:"env,omitempty" toml:"env"`
	EnvVars       []string          `json:"env_vars,omitempty" toml:"env_vars"`
	Dir           string            `json:"cwd,omitempty" toml:"cwd"`
	URL           string            `json:"url,omitempty" toml:"url"`
	Headers       map[string]string `json:"http_headers,omitempty" toml:"http_headers"`
	EnvHeaders    map[string]string `json:"env_http_headers,omitempty" toml:"env_http_headers"`
	TokenVariable string            `json:"bearer_token_env_var,omitempty" toml:"bearer_token_env_var"`
	Enabled       *bool             `json:"enabled,omitempty" toml:"enabled"`
	EnabledTools  []string          `json:"enabled_tools,omitempty" toml:"enabled_tools"`
	DisabledTools []string          `json:"disabled_tools,omitempty" toml:"disabled_tools"`
}

// ReadConfig reads a config.toml, whose hooks run in the folder project.
func ReadConfig(content, project string) (foreign.Setup, error) {
	var file config
	var all map[string]any // only Codex knows all its keys
	if err := decodeTOML(content, &all); err != nil {
		return foreign.Setup{}, err
	}
	if err := decodeTOML(content, &file); err != nil {
		return foreign.Setup{}, err
	}
	if hooks, ok := all["hooks"].(map[string]any); ok {
		delete(hooks, "state") // where Codex notes which of them the user has trusted
		if err := textfile.DecodeJSON(foreign.Show(hooks), &file.Hooks); err != nil {
			return foreign.Setup{}, errors.New("its [hooks] are not lists of tables, each with a matcher and hooks")
		}
	}

	setup := foreign.Setup{Applied: foreign.Show(file), Env: file.Shell.Set, MCP: map[string]mcp.Server{}}
	for _, name := range foreign.Keys(file.Servers) {
		addServer(&setup, name, file.Servers[name])
	}
	setup.AddHooks(file.Hooks, foreign.HookSource{Agent: foreign.Codex, Project: project})
	guards := "permissions"
	if all["sandbox_mode"] == "read-only" {
		guards += " sandbox_mode"
	}
	// Under projects and notice, Codex keeps notes of its own.
	setup.SkipKeys("", foreign.Keys(all), "mcp_servers shell_environment_policy hooks projects notice", guards)
	shell, _ := all["shell_environment_policy"].(map[string]any)
	setup.SkipKeys("shell_environment_policy.", foreign.Keys(shell), "set", "")
	return setup, nil
}

func decodeTOML(content string, into any) error {
	err := toml.Unmarshal([]byte(content), into)
	if bad, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := bad.Position()
		return fmt.Errorf("line %d: %s; correct it there", line, strings.TrimPrefix(bad.Error(), "toml: "))
	}
	return err
}

func addServer(setup *foreign.Setup, name string, s server) {
	if s.Enabled != nil && !*s.Enabled {
		return
	}
	own := mcp.Server{Command: s.Command, Args: s.Args, Dir: s.Dir, URL: s.URL, Env: map[string]string{}, Headers: map[string]string{}}
	for _, variable := range s.EnvVars {
		own.Env[variable] = "${" + variable + ":-}"
	}
	maps.Copy(own.Env, s.Env)
	maps.Copy(own.Headers, s.Headers)
	for header, variable := range s.EnvHeaders {
		own.Headers[header] = "${" + variable + "}"
	}
	if s.TokenVariable != "" {
		own.Headers["Authorization"] = "Bearer ${" + s.TokenVariable + "}"
	}
	setup.MCP[name] = own

	for _, tool := range s.DisabledTools {
		rules := []string{"mcp__" + name + "__" + tool}
		if err := foreign.CheckRules(rules); err != nil {
			setup.SkipGuard("the disabled tool "+tool, err.Error())
			continue
		}
		setup.Deny = append(setup.Deny, rules...)
	}
	if s.EnabledTools != nil {
		setup.SkipGuard("mcp_servers."+name+".enabled_tools", "Kerf offers the server's other tools too, and asks before each call")
	}
}

// ReadHooks reads a hooks.json, whose hooks run in the folder project.
func ReadHooks(content, project string) (foreign.Setup, error) {
	var file config
	if err := textfile.DecodeJSON(content, &file); err != nil {
		return foreign.Setup{}, err
	}
	setup := foreign.Setup{Applied: foreign.Show(config{Hooks: file.Hooks})}
	setup.AddHooks(file.Hooks, foreign.HookSource{Agent: foreign.Codex, Project: project})
	return setup, nil
}

// Package claude reads Claude Code's settings: its permission rules, hooks, variables and MCP servers.
package claude

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/config/foreign"
	"github.com/kerf/kerf/internal/tool/mcp"
)

// A Place says where a settings file is.
type Place struct {
	Project string // the folder that holds its .claude; for the user's own file, the workspace
	Base    string // at which a rule's /path starts
	IsUsers bool
}

// settings is the part of a settings.json that Kerf applies.
type settings struct {
	Permissions struct {
		Deny  list `json:"deny,omitempty"`
		Ask   list `json:"ask,omitempty"`
		Allow list `json:"allow,omitempty"`
	} `json:"permissions,omitzero"`
	Sandbox struct {
		Filesystem struct {
			DenyRead  list `json:"denyRead,omitempty"`
			DenyWrite list `json:"denyWrite,omitempty"`
		} `json:"filesystem,omitzero"`
		Network struct {
			DeniedDomains list `json:"deniedDomains,omitempty"`
		} `json:"network,omitzero"`
	} `json:"sandbox,omitzero"`
	Env             map[string]scalar `json:"env,omitempty"`
	Hooks           foreign.HookTable `json:"hooks,omitempty"`
	DisableAllHooks bool              `json:"disableAllHooks,omitempty"`
}

// switchedOff names the MCP servers that the user has turned off.
type switchedOff struct {
	DisabledMcpjsonServers list // those of .mcp.json
	DisabledMcpServers     list // those of any file
}

// A list is strings, or one string alone.
type list []string

func (l *list) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = []byte("[" + string(data) + "]")
	}
	return json.Unmarshal(data, (*[]string)(l))
}

// A scalar is a string, or a number or a boolean as it is written.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

// ReadSettings reads a settings.json or a settings.local.json.
func ReadSettings(content string, at Place) (foreign.Setup, error) {
	var whole struct {
		settings
		switchedOff
	}
	if err := textfile.DecodeJSON(content, &whole); err != nil {
		return foreign.Setup{}, err
	}
	file := whole.settings
	setup := foreign.Setup{DisabledServers: whole.DisabledMcpjsonServers}
	narrowing := translator{Place: at, narrows: true}
	setup.Deny = translate(file.Permissions.Deny, narrowing, "the deny rule ", setup.SkipGuard)
	setup.Confirm = translate(file.Permissions.Ask, narrowing, "the ask rule ", setup.SkipGuard)
	setup.Allow = translate(file.Permissions.Allow, translator{Place: at}, "the allow rule ", setup.Skip)
	addSandbox(&setup, file, narrowing)
	addEnv(&setup, file.Env)
	if file.DisableAllHooks {
		setup.Skip("disableAllHooks, for other files", "in Kerf it turns off only the hooks of its own file")
	} else {
		setup.AddHooks(file.Hooks, foreign.HookSource{Agent: foreign.Claude, Project: at.Project, Rules: narrowing.rules})
	}
	maps.DeleteFunc(file.Env, func(name string, _ scalar) bool { return isClaudesOwn(name) }) // its key is not to be shown
	setup.Applied = foreign.Show(file)
	return setup, skipOtherKeys(&setup, content)
}

func translate(written []string, t translator, kind string, skip func(what, why string)) (all []string) {
	for _, rule := range written {
		rules, err := t.rules(rule)
		if err != nil {
			skip(kind+rule, err.Error())
			continue
		}
		all = append(all, rules...)
	}
	return all
}

// addSandbox makes deny rules of what Claude Code's sandbox forbids. There, /path is absolute and others start at Base.
func addSandbox(setup *foreign.Setup, file settings, t translator) {
	anchored := func(tool string, paths []string) (rules []string) {
		for _, path := range paths {
			if !strings.HasPrefix(path, "~") && !strings.HasPrefix(path, "//") {
				path = "/" + path
			}
			rules = append(rules, tool+"("+path+")")
		}
		return rules
	}
	written := append(anchored("Read", file.Sandbox.Filesystem.DenyRead), anchored("Edit", file.Sandbox.Filesystem.DenyWrite)...)
	setup.Deny = append(setup.Deny, translate(written, t, "the sandbox's denial of ", setup.SkipGuard)...)
	for _, host := range file.Sandbox.Network.DeniedDomains {
		rule := "net(" + host + ")"
		if err := foreign.CheckRules([]string{rule}); err != nil {
			setup.SkipGuard("the denied domain "+host, err.Error())
			continue
		}
		setup.Deny = append(setup.Deny, rule)
	}
}

func isClaudesOwn(variable string) bool {
	return strings.HasPrefix(variable, "ANTHROPIC_") || strings.HasPrefix(variable, "CLAUDE_CODE_")
}

func addEnv(setup *foreign.Setup, env map[string]scalar) {
	setup.Env = map[string]string{}
	for _, name := range foreign.Keys(env) {
		if isClaudesOwn(name) {
			setup.Skip("env."+name, "it sets up Claude Code itself")
			setup.OwnEnv = append(setup.OwnEnv, name+"="+string(env[name]))
			continue
		}
		setup.Env[name] = string(env[name])
	}
}

func skipOtherKeys(setup *foreign.Setup, content string) error {
	var top map[string]json.RawMessage
	var inner struct{ Permissions, Sandbox map[string]json.RawMessage }
	if err := textfile.DecodeJSON(content, &top); err != nil {
		return err
	}
	if err := textfile.DecodeJSON(content, &inner); err != nil {
		return err
	}
	setup.SkipKeys("", foreign.Keys(top), "$schema permissions sandbox env hooks disableAllHooks disabledMcpjsonServers", "deny ask deniedMcpServers")
	setup.SkipKeys("permissions.", foreign.Keys(inner.Permissions), "deny ask allow", "disableBypassPermissionsMode")
	if len(inner.Sandbox) > 0 {
		setup.Skip("sandbox", "Kerf has its own, and takes only denyRead, denyWrite and deniedDomains")
	}
	return nil
}

// ReadServers reads, from the .claude.json in the home, the MCP servers of the user and those for the project at dirs.
func ReadServers(content string, dirs []string) (foreign.Setup, error) {
	type servers struct {
		MCPServers map[string]json.RawMessage `json:"mcpServers"`
	}
	var file struct {
		servers
		Projects map[string]struct {
			servers
			switchedOff
		}
	}
	if err := json.Unmarshal([]byte(content), &file); err != nil { // only Claude Code writes it
		return foreign.Setup{}, fmt.Errorf("it is not valid JSON: %w", err)
	}
	setup := foreign.Setup{MCP: map[string]mcp.Server{}}
	written := map[string]json.RawMessage{}
	maps.Copy(written, file.MCPServers)
	for _, dir := range dirs {
		project := file.Projects[dir]
		maps.Copy(written, project.MCPServers)
		for _, name := range project.DisabledMcpServers {
			delete(written, name)
		}
		setup.DisabledServers = slices.Concat(setup.DisabledServers, project.DisabledMcpServers, project.DisabledMcpjsonServers)
	}
	for _, name := range foreign.Keys(written) {
		var server mcp.Server
		if err := json.Unmarshal(written[name], &server); err != nil {
			setup.Skip("the MCP server "+name, "its args must be a list of strings, and its env and headers must map names to strings")
			continue
		}
		setup.MCP[name] = server
	}
	setup.Applied = foreign.Show(servers{written})
	return setup, nil
}

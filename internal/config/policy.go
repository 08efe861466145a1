package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/model/provider"
	"github.com/kerf/kerf/internal/tool/mcp"
)

// A Policy is the organisation's, for every user of a machine. The zero Policy limits nothing.
type Policy struct {
	Path string `toml:"-"` // "" if there is none

	Deny     []string `toml:"deny"`
	Confirm  []string `toml:"confirm"`
	Sandbox  string   `toml:"sandbox"`
	Net      string   `toml:"net"`
	Web      *bool    `toml:"web"`
	Ask      *bool    `toml:"ask"`
	MaxSteps *int     `toml:"max_steps"`
	MaxCost  *float64 `toml:"max_cost"`
	Yolo     *bool    `toml:"yolo"`

	// A list that is not given allows all, and an empty one allows only the policy's own tables.
	AllowedProviders *[]string             `toml:"allowed_providers"` // names
	AllowedMCP       *[]string             `toml:"allowed_mcp"`       // URLs or command lines, which may hold *
	Providers        map[string]Provider   `toml:"providers"`
	MCP              map[string]mcp.Server `toml:"mcp"`
	Models           map[string]Model      `toml:"models"`
}

// systemFolder returns where a program's settings for the whole machine are kept. No variable moves it.
func systemFolder(unixName, otherName string) string {
	switch runtime.GOOS {
	case "darwin":
		return filepath.Join("/Library/Application Support", otherName)
	case "windows":
		return filepath.Join(`C:\ProgramData`, otherName)
	}
	return filepath.Join("/etc", unixName)
}

// readPolicy fails on all that it does not understand, since a mistyped key would be a restriction that does not hold.
func readPolicy(path string) (Policy, error) {
	var policy Policy
	if _, err := os.Lstat(path); isAbsent(err) {
		return policy, nil
	}
	content, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return policy, err
	}
	d := decoder{path: path}
	if err := d.decode(content, &policy); err != nil {
		return policy, err
	}
	if len(d.unknown) > 0 {
		line, _ := d.position(d.unknown[0])
		return policy, fmt.Errorf("%s:%d: a policy has no key %s", path, line, d.unknown[0].key)
	}
	policy.Path = path
	return policy, nil
}

// applyPolicy puts the policy on top of all else. Where another source is stricter, that stays.
func (c *Config) applyPolicy(path string) error {
	p, err := readPolicy(path)
	layer := Layer{path, Settings{
		Deny: p.Deny, Confirm: p.Confirm, Sandbox: p.Sandbox, Net: p.Net, Web: p.Web, Ask: p.Ask,
		MaxSteps: p.MaxSteps, MaxCost: p.MaxCost, Providers: p.Providers, MCP: p.MCP, Models: p.Models,
	}}
	if err == nil {
		err = layer.normalize()
	}
	if err != nil {
		return fmt.Errorf("your organisation's policy %s cannot be read, so Kerf does not start; ask its owner to mend it: %w", path, err)
	}
	if p.Path == "" {
		return nil
	}
	deniesHost := func(rule string) bool { return strings.HasPrefix(strings.ToLower(strings.TrimSpace(rule)), "net(") }
	if cmp.Or(layer.Net, "on") == "on" && slices.ContainsFunc(p.Deny, deniesHost) { // which an open network could not enforce
		layer.Net = "ask"
	}
	p.Sandbox = layer.Sandbox
	p.Net = layer.Net
	c.Policy = p

	others := c.Settings
	for _, key := range others.dropLooser(layer.Settings) {
		if origin := c.origins[key]; origin != "default" && origin != "session" {
			c.warnings = append(c.warnings, fmt.Sprintf("%s: %s is ignored, because the policy %s fixes it", origin, key, path))
		}
	}
	stricter := others
	if p.Sandbox == "os" || p.Sandbox == "docker" {
		stricter.Sandbox = ""
	}
	layer.dropLooser(stricter)
	c.keys = append(c.keys, layer.literalKeys()...)
	c.remarkOn(slices.Concat(p.Deny, p.Confirm), path, nil)
	if p.Confines() {
		c.confineHooks()
	}
	if p.MaxCost != nil && *p.MaxCost > 0 {
		c.dropPrices()
	}
	return c.Apply(layer)
}

// dropPrices leaves the pricing of models to the catalogue and the policy, since a price of 0 would lift the policy's cost limit.
func (c *Config) dropPrices() {
	for _, name := range slices.Sorted(maps.Keys(c.Models)) {
		model := c.Models[name]
		if _, isPolicys := c.Policy.Models[name]; isPolicys || model.InputPrice == nil {
			continue
		}
		model.InputPrice = nil // without which the other prices do not count
		c.Models[name] = model
		c.warnings = append(c.warnings, fmt.Sprintf("The prices in models.%s are ignored, because the policy %s limits the cost; only its owner can price a model", name, c.Policy.Path))
	}
}

func (c *Config) confineHooks() {
	for i, hook := range c.Hooks {
		if hook.Host {
			c.Hooks[i].Host = false
			c.warnings = append(c.warnings, fmt.Sprintf("The hook `%s` runs in the sandbox, because the policy %s lets no command leave it", hook.Command, c.Policy.Path))
		}
	}
}

// Confines reports whether the policy needs every command to run in a sandbox.
func (p Policy) Confines() bool {
	return cmp.Or(p.Sandbox, "none") != "none" || cmp.Or(p.Net, "on") != "on"
}

// CheckYolo fails if the policy forbids --yolo.
func (p Policy) CheckYolo() error {
	if is(p.Yolo, false) || is(p.Ask, true) {
		return &UsageError{fmt.Errorf("the policy %s forbids --yolo; leave it out, and allow what is needed with --allow", p.Path)}
	}
	return nil
}

// namesProvider reports whether the policy allows a provider of that name.
func (p Policy) namesProvider(name string) bool {
	if _, isOwn := p.Providers[name]; isOwn || p.AllowedProviders == nil {
		return true
	}
	return slices.ContainsFunc(*p.AllowedProviders, func(allowed string) bool { return strings.EqualFold(allowed, name) })
}

// checkProvider fails unless the policy allows a provider, at the address that it has there or else at its own.
func (p Policy) checkProvider(name string, config provider.Config) error {
	own, isOwn := p.Providers[name]
	if p.AllowedProviders == nil && !isOwn {
		return nil
	}
	if !p.namesProvider(name) {
		allowed := slices.Compact(slices.Sorted(slices.Values(append(slices.Collect(maps.Keys(p.Providers)), *p.AllowedProviders...))))
		return fmt.Errorf("the policy %s does not allow the provider %s; choose with -m a model of: %s", p.Path, name, cmp.Or(strings.Join(allowed, ", "), "none"))
	}
	address := own.BaseURL
	if builtin := service(name); builtin != nil {
		address = cmp.Or(address, builtin.BaseURL)
	}
	if config.BaseURL != address {
		return fmt.Errorf("the policy %s allows the provider %s only at %s; remove the --base-url, variable or setting that gives it another address",
			p.Path, name, cmp.Or(address, "its own address"))
	}
	return nil
}

// CheckServer fails unless the policy allows an MCP server, which is started with the variables in env for a session in dir.
func (p Policy) CheckServer(server mcp.Server, env []string, dir string) error {
	if p.AllowedMCP == nil {
		return nil
	}
	words := server.Words(env, dir)
	own, named := p.MCP[server.Name]
	if named && own.URL == server.URL && slices.Equal(own.Words(env, dir), words) {
		return nil
	}
	allows := func(target string) bool {
		return slices.ContainsFunc(*p.AllowedMCP, func(pattern string) bool {
			whole := "^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$"
			return regexp.MustCompile(whole).MatchString(target)
		})
	}
	commandFits := server.Command == "" || allows(strings.Join(words, " "))
	urlFits := server.URL == "" || allows(server.URL)
	if !commandFits || !urlFits {
		return fmt.Errorf("the policy %s does not allow it", p.Path)
	}
	return nil
}

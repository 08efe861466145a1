// Package agents finds named sub-agents: the Markdown files of Kerf and Claude Code, and the TOML files of Codex.
package agents

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/base/wordlist"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/config/foreign"
	"github.com/kerf/kerf/internal/config/foreign/codex"
	"github.com/kerf/kerf/internal/config/frontmatter"
	"github.com/kerf/kerf/internal/config/skills"
)

const (
	maxFileSize    = 256 << 10
	maxDescription = 600
)

// An Agent is a sub-agent that the model can ask for by name.
type Agent struct {
	Name        string // in lower case
	Description string // one printable line
	Path        string
	Prompt      string
	Model       string // as for --model; "" is that of other sub-agents
	ReadOnly    bool   // whatever its tools
	Skipped     []foreign.Skipped

	tools    []string // nil is all that a sub-agent can have
	withheld []string
}

// Has reports whether the file gives the agent one of Kerf's tools, or of an MCP server's.
func (a Agent) Has(tool string) bool {
	names := func(list []string) bool {
		return slices.ContainsFunc(list, func(written string) bool { return covers(written, tool) })
	}
	switch tool {
	case "apply_patch":
		return a.Has("edit_file") && a.Has("write_file")
	case "job":
		return a.Has("run_shell")
	case "list_dir": // which the other agents do without
		return a.Has("glob") || (names(a.tools) && !names(a.withheld))
	}
	return (a.tools == nil || names(a.tools)) && !names(a.withheld)
}

// covers reports whether an item of a list of tools, in lower case, names a tool. mcp__server names all of a server's, and so does mcp__server__*.
func covers(written, tool string) bool {
	tool = strings.ToLower(tool)
	if strings.HasPrefix(written, "mcp__") && strings.Count(written, "__") == 1 {
		written += "__*"
	}
	fits, err := path.Match(written, tool)
	return err == nil && fits
}

// Find returns the agents of the project's folders and of the home, sorted by name, and a warning
// for each that it skipped. Of two with one name, the first project folder's wins.
func Find(home skills.Home, project ...string) (found []Agent, warnings []string) {
	scan := func(dir, base string) {
		// A folder that cannot be read has no agents.
		_ = filepath.WalkDir(filepath.Join(dir, "agents")+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || !wordlist.AmongFold(filepath.Ext(path), ".md .toml") {
				return nil
			}
			agent, err := read(path, base)
			switch {
			case errors.Is(err, errNoAgent):
			case err != nil:
				warnings = append(warnings, display.Line(fmt.Sprintf("skipped the agent %s: %v", path, err), 1000))
			case !slices.ContainsFunc(found, func(other Agent) bool { return other.Name == agent.Name }):
				found = append(found, agent)
			}
			return nil
		})
	}
	for _, dir := range project {
		if dir == home.Dir {
			continue
		}
		for _, name := range []string{".kerf", ".claude", ".codex"} {
			scan(filepath.Join(dir, name), project[len(project)-1])
		}
	}
	for _, dir := range []string{filepath.Join(home.Dir, ".kerf"), home.Claude, home.Codex} {
		scan(dir, "")
	}
	slices.SortFunc(found, func(a, b Agent) int { return strings.Compare(a.Name, b.Name) })
	return found, warnings
}

var errNoAgent = errors.New("it is the folder's README")

// read reads one file, which must not lead out of base, unless that is "".
func read(path, base string) (Agent, error) {
	stem := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	if strings.EqualFold(stem, "README") {
		return Agent{}, errNoAgent
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return Agent{}, err
	}
	// A cloned project must not send the provider whatever file it links to.
	if !strings.EqualFold(filepath.Ext(target), filepath.Ext(path)) || (base != "" && !workspace.Within(base, target)) {
		return Agent{}, errors.New("it links to a file of another kind, or outside the project")
	}
	content, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return Agent{}, err
	}
	agent := Agent{Path: path}
	if strings.EqualFold(filepath.Ext(path), ".toml") {
		err = agent.fromCodex(content)
	} else {
		agent.fromMarkdown(frontmatter.Parse(content))
	}
	agent.Name = strings.Join(strings.Fields(strings.ToLower(display.Line(cmp.Or(agent.Name, stem), 64))), "-")
	agent.Description = display.Line(cmp.Or(agent.Description, agent.Prompt), maxDescription)
	agent.Prompt = cmp.Or(agent.Prompt, agent.Description)
	if err == nil && agent.Prompt == "" {
		err = errors.New("it has neither a description nor instructions")
	}
	return agent, err
}

func (a *Agent) fromMarkdown(doc frontmatter.Document) {
	a.Name = doc.Word("name")
	a.Description = doc.Text("description")
	a.Prompt = doc.Body
	a.ReadOnly = strings.EqualFold(doc.Word("permissionmode"), "plan")
	if model := doc.Word("model"); !strings.EqualFold(model, "inherit") {
		a.Model = strings.TrimSuffix(model, "[1m]")
	}
	if written := toolsIn(doc.List("tools")); len(written) > 0 && !slices.Contains(written, "*") {
		a.tools = []string{}
		for _, name := range written {
			a.addTool(name)
		}
	} else if strings.TrimSpace(doc.Text("tools")) == "[]" {
		a.tools = []string{}
	}
	for _, written := range toolsIn(doc.List("disallowedtools")) {
		name, _, _ := strings.Cut(written, "(")
		own, _ := foreign.OwnTool(name)
		a.withheld = append(a.withheld, strings.ToLower(own))
	}
	for _, key := range doc.Keys() {
		isRead := wordlist.AmongFold(key, "name description model tools disallowedtools color") || (key == "permissionmode" && a.ReadOnly)
		if !isRead {
			a.skip(key, "Kerf takes an agent's prompt, tools and model", key == "hooks")
		}
	}
}

// toolsIn parts the items of a list that only spaces separate.
func toolsIn(items []string) (tools []string) {
	for _, item := range items {
		tools = append(tools, regexp.MustCompile(`[^\s(]+(?:\([^)]*\))?`).FindAllString(item, -1)...)
	}
	return tools
}

// addTool takes a name of Claude Code's, or of Kerf's own.
func (a *Agent) addTool(written string) {
	name, _, isLimited := strings.Cut(written, "(")
	own, known := foreign.OwnTool(strings.ToLower(name))
	switch {
	case !known && !foreign.IsOwnTool(own), wordlist.AmongFold(own, "task todo ask_user"):
		a.skip("the tool "+written, "a sub-agent has only MCP servers' tools, and the built-in ones that read, edit and run", false)
	case isLimited:
		a.skip("the limit in "+written, "the agent has the whole tool, under the session's rules", true)
		fallthrough
	default:
		a.tools = append(a.tools, own)
	}
}

func (a *Agent) fromCodex(content string) error {
	file, err := codex.ReadAgent(content)
	a.Name = file.Name
	a.Description = file.Description
	a.Prompt = strings.TrimSpace(file.Instructions)
	a.Model = file.Model
	a.ReadOnly = file.Sandbox == "read-only"
	for _, key := range file.OtherKeys {
		a.skip(key, "Kerf takes an agent's prompt, tools and model", key == "hooks")
	}
	return err
}

func (a *Agent) skip(what, why string, isGuard bool) {
	a.Skipped = append(a.Skipped, foreign.Skipped{Path: a.Path, What: what, Why: why, IsGuard: isGuard})
}

// Prompt returns the part of the system prompt that lists the agents, or "" if there are none.
func Prompt(agents []Agent) string {
	if len(agents) == 0 {
		return ""
	}
	list := "Named sub-agents. When work fits one, give its name as the agent of a task."
	for _, agent := range agents {
		list += "\n- " + agent.Name + ": " + agent.Description
	}
	return list
}

package prompt

import (
	"fmt"
	"slices"
	"sync"

	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/config/agents"
	"github.com/kerf/kerf/internal/config/foreign"
	"github.com/kerf/kerf/internal/config/skills"
)

// A Library holds the skills and the named sub-agents of one folder. It is safe for concurrent use.
// Those of a subfolder join it when work reaches there, as its instructions do.
type Library struct {
	Agents []agents.Agent

	workspace *workspace.Workspace
	top       string // the repository's root
	warn      func(string)
	standing  []skills.Skill

	mu     sync.Mutex
	all    []skills.Skill
	nested map[string]string // the prompt for the skills of each subfolder that has been searched
}

// newLibrary searches the home, and the folders from the repository's root down to the workspace.
func newLibrary(in Instructions) *Library {
	home := skills.Home{Dir: in.Dirs.Home, Claude: in.Dirs.Claude, Codex: in.Dirs.Codex}
	nearestFirst := slices.Clone(in.Folders)
	slices.Reverse(nearestFirst)
	l := &Library{workspace: in.Workspace, top: in.Folders[0], warn: in.Warn, nested: map[string]string{}}
	l.standing = l.add(skills.Find(home, nearestFirst...))
	var warnings []string
	l.Agents, warnings = agents.Find(home, nearestFirst...)
	for _, warning := range warnings {
		l.warn(warning)
	}
	return l
}

// add takes in the skills whose names are new, and returns those.
func (l *Library) add(found []skills.Skill, warnings []string) (added []skills.Skill) {
	for _, warning := range warnings {
		l.warn(warning)
	}
	for _, skill := range found {
		if !slices.ContainsFunc(l.all, func(other skills.Skill) bool { return other.Name == skill.Name }) {
			l.workspace.AllowRead(skill.Dir)
			l.all = append(l.all, skill)
			added = append(added, skill)
		}
	}
	return added
}

// Skills returns those that have been found so far.
func (l *Library) Skills() []skills.Skill {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.all)
}

// Skipped returns what the files of the skills and agents ask for, and Kerf does not do.
func (l *Library) Skipped() (skipped []foreign.Skipped) {
	for _, skill := range l.Skills() {
		skipped = append(skipped, skill.Skipped...)
	}
	for _, agent := range l.Agents {
		skipped = append(skipped, agent.Skipped...)
	}
	return skipped
}

// nestedFacts returns a Fact for each of the subfolders that has skills. It searches each once.
func (l *Library) nestedFacts(folders []string) (facts []Fact) {
	var news []string
	l.mu.Lock()
	for _, dir := range folders {
		text, searched := l.nested[dir]
		if !searched {
			found, warnings := skills.FindIn(dir, l.top)
			added := l.add(found, nil)
			text = skills.Prompt(added)
			l.nested[dir] = text
			news = append(news, warnings...)
			for _, skill := range added {
				for _, skipped := range skill.Skipped {
					news = append(news, skipped.String())
				}
			}
		}
		if text != "" {
			facts = append(facts, Fact{fmt.Sprintf("skills folder=%q", l.workspace.Rel(dir)), text})
		}
	}
	l.mu.Unlock()
	for _, warning := range news { // which takes a lock of the session's
		l.warn(warning)
	}
	return facts
}

package skills

import (
	"fmt"
	"strings"

	"github.com/kerf/kerf/internal/base/display"
)

// Prompt returns the part of the system prompt that lists the skills, or "" if there are none.
// A skill marked disable-model-invocation is left out. The more skills, the shorter each description.
func Prompt(skills []Skill) string {
	const budget, minDescription = 16000, 160
	var list strings.Builder
	for _, skill := range skills {
		if !skill.manual {
			room := min(maxDescription, max(minDescription, budget/len(skills)))
			fmt.Fprintf(&list, "\n- %s: %s (%s)", skill.Name, display.Line(skill.Description, room), oneLine(skill.Path))
		}
	}
	if list.Len() == 0 {
		return ""
	}
	return "Skills. When a task fits one, first read its file with read_file and follow it. " +
		"Paths in it are relative to its folder." + list.String()
}

func oneLine(path string) string { return strings.ReplaceAll(display.Printable(path), "\n", " ") }

package session

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/config/foreign"
)

// skipped returns all that was found in other agents' files, and is not applied.
func (s *Session) skipped() []foreign.Skipped {
	return slices.Concat(s.settings.Now().Skipped, s.prompt.Skipped())
}

// nameSkipped tells the user, in one line, what is not applied. A guard gets a line of its own, as those of settings files have.
func (s *Session) nameSkipped() {
	for _, one := range s.prompt.Skipped() {
		if one.IsGuard {
			s.log.Notify(one.String())
		}
	}
	if line := notAppliedLine(s.settings.Now().Config, s.skipped()); line != "" {
		s.log.Notify(line)
	}
}

// notAppliedLine sums up what is skipped, file by file, in one line. It is "" if nothing is.
func notAppliedLine(c *config.Config, skipped []foreign.Skipped) string {
	const maxFiles, maxParts = 8, 2
	var paths []string
	parts := map[string][]string{}
	for _, one := range skipped {
		if !slices.Contains(paths, one.Path) {
			paths = append(paths, one.Path)
		}
		if one.What != "" {
			parts[one.Path] = append(parts[one.Path], display.Line(one.What, 40))
		}
	}
	if len(paths) == 0 {
		return ""
	}
	var files []string
	for _, path := range paths {
		file := display.Line(c.Short(path), 80)
		if parts[path] != nil {
			file += " (" + listUpTo(parts[path], maxParts) + ")"
		}
		files = append(files, file)
	}
	return "Found and not applied: " + listUpTo(files, maxFiles) + ". `kerf doctor` has the details."
}

func listUpTo(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:limit], ", "), len(items)-limit)
}

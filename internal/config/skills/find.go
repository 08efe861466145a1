package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/display"
)

// maxDepth is how deep people group skills and commands in folders.
const maxDepth = 2

// Home is where the user's own skills and commands are. The zero Home has none.
type Home struct {
	Dir           string
	Claude, Codex string // the user's folders for those agents
}

// Find returns the skills and commands of the project's folders, of which the last is its root, and of the home. They are sorted by
// name, with a warning for each that it skipped. Of two with one name, the first project folder's wins, and there a skill.
func Find(home Home, project ...string) (found []Skill, warnings []string) {
	var s search
	for _, dir := range project {
		if dir == home.Dir {
			continue
		}
		s.base = project[len(project)-1]
		s.scanProject(dir)
	}
	if home.Dir != "" {
		s.base = ""
		s.scanAll(home)
		s.scanCommands(filepath.Join(home.Codex, "prompts"), nil, 1)
	}
	slices.SortStableFunc(s.found, func(a, b Skill) int { return strings.Compare(a.Name, b.Name) })
	return s.found, s.warnings
}

// FindIn is Find for one subfolder of the project at top.
func FindIn(dir, top string) (found []Skill, warnings []string) {
	s := search{base: top}
	s.scanProject(dir)
	return s.found, s.warnings
}

type search struct {
	base     string
	found    []Skill
	warnings []string
}

func (s *search) scanProject(dir string) {
	s.scanAll(Home{dir, filepath.Join(dir, ".claude"), filepath.Join(dir, ".codex")})
}

func (s *search) scanAll(in Home) {
	own := filepath.Join(in.Dir, ".kerf")
	for _, dir := range []string{own, filepath.Join(in.Dir, ".agents"), filepath.Join(in.Dir, ".cognit"), in.Claude, in.Codex} {
		s.scan(filepath.Join(dir, "skills"), 0)
	}
	for _, dir := range []string{own, in.Claude} {
		s.scanCommands(filepath.Join(dir, "commands"), nil, 0)
	}
}

// list returns a folder's entries. It warns of one that cannot be read, unless it is a top folder that is not there.
func (s *search) list(dir string, depth int) []fs.DirEntry {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrPermission) || (depth > 0 && errors.Is(err, fs.ErrNotExist)) {
		s.skip(dir, err)
	}
	return entries
}

func mayBeGroup(entry fs.DirEntry, depth int) bool {
	folder := entry.IsDir() || entry.Type()&fs.ModeSymlink != 0
	return folder && depth < maxDepth && !strings.HasPrefix(entry.Name(), ".")
}

// scan takes dir as a skill, or else looks below it.
func (s *search) scan(dir string, depth int) {
	entries := s.list(dir, depth)
	if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.EqualFold(e.Name(), fileName) }); i >= 0 {
		if depth > 0 {
			s.add(Skill{Name: filepath.Base(dir), Path: filepath.Join(dir, entries[i].Name())})
			return
		}
		s.skip(filepath.Join(dir, entries[i].Name()), errors.New("move it into a folder named after the skill"))
	}
	for _, entry := range entries {
		if mayBeGroup(entry, depth) {
			s.scan(filepath.Join(dir, entry.Name()), depth+1)
		}
	}
}

// scanCommands takes each Markdown file in dir as a skill. One in a subfolder is named group:name.
func (s *search) scanCommands(dir string, groups []string, firstArgument int) {
	for _, entry := range s.list(dir, len(groups)) {
		path := filepath.Join(dir, entry.Name())
		extension := filepath.Ext(path)
		names := append(slices.Clip(groups), strings.TrimSuffix(entry.Name(), extension))
		switch {
		case strings.EqualFold(extension, ".md") && !entry.IsDir():
			s.add(Skill{Name: strings.Join(names, ":"), Path: path, IsCommand: true, firstArgument: firstArgument})
		case mayBeGroup(entry, len(groups)):
			s.scanCommands(path, names, firstArgument)
		}
	}
}

// add completes a skill, of which the name and the path are as the folders give them.
func (s *search) add(skill Skill) {
	written := skill.Path
	dir, err := filepath.EvalSymlinks(filepath.Dir(written))
	if err != nil {
		s.skip(written, err)
		return
	}
	skill.Dir = dir
	skill.Path = filepath.Join(dir, filepath.Base(written))
	skill.base = s.base
	doc, err := skill.read()
	if err != nil {
		s.skip(written, err)
		return
	}
	if !skill.IsCommand {
		skill.Name = cmp.Or(commandName(doc.Word("name")), skill.Name)
	}
	skill.Name = cmp.Or(commandName(skill.Name), "skill")
	skill.describe(doc)
	i := slices.IndexFunc(s.found, func(other Skill) bool { return other.Name == skill.Name })
	switch {
	case i < 0:
		s.found = append(s.found, skill)
	case s.found[i].Dir != skill.Dir && filepath.Dir(s.found[i].Dir) == filepath.Dir(skill.Dir):
		s.skip(skill.Path, fmt.Errorf("%s is also named %s; rename one", s.found[i].Path, skill.Name))
	}
}

func (s *search) skip(path string, cause error) {
	s.warnings = append(s.warnings, display.Line(fmt.Sprintf("skipped the skill %s: %v", path, cause), 1000))
}

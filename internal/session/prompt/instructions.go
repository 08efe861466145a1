package prompt

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/config/frontmatter"
)

// MaxFileSize limits an instruction file, and a file that replaces the base prompt.
const MaxFileSize = 256 << 10

// Instructions finds AGENTS.md, CLAUDE.md and their like.
type Instructions struct {
	Workspace *workspace.Workspace
	Dirs      config.Dirs  // the user's
	Folders   []string     // from the repository's root down to the workspace
	Warn      func(string) // told, each time, of a file that is skipped

	bare *bareFolders
}

// An instructionFile is one file's text, for the model.
type instructionFile struct {
	path, content string
	topic         string // of the Fact that holds it
}

const standingTopic = "instructions"

// A reading gathers the instructions for one request. It takes each text once, however many files or links have it.
type reading struct {
	Instructions
	touched []string // the real paths in which work has been done
	files   []instructionFile
	seen    map[string]bool // contents
	found   int             // how many of the names that it has looked for exist
}

// read returns the user's instructions, those from the repository's root down to the workspace, and those of the work's subfolders.
func (in Instructions) read(work workedIn) []instructionFile {
	r := &reading{Instructions: in, touched: work.paths, seen: map[string]bool{}}
	r.addFirst(standingTopic, in.Dirs.Config, true, spellings("AGENTS.md", "CLAUDE.md")...)
	r.addFirst(standingTopic, in.Dirs.Codex, true, "AGENTS.override.md", "AGENTS.md")
	r.addClaudeFolder(standingTopic, in.Dirs.Claude, in.Workspace.Root(), true)
	for _, dir := range in.Folders {
		r.addFolder(standingTopic, dir)
	}
	for _, dir := range work.folders {
		in.bare.search(dir, func() (isBare bool) {
			before := r.found
			r.addFolder(in.folderTopic(dir), dir)
			return r.found == before
		})
	}
	return r.files
}

func (in Instructions) folderTopic(dir string) string {
	return fmt.Sprintf("%s folder=%q", standingTopic, in.Workspace.Rel(dir))
}

// factsOf returns the standing Fact, and then one for each subfolder and each rule for certain paths.
func (in Instructions) factsOf(files []instructionFile, work workedIn) []Fact {
	facts := []Fact{{Topic: standingTopic}}
	for _, dir := range work.folders { // without a file too, which withdraws one that has been removed
		facts = append(facts, Fact{Topic: in.folderTopic(dir)})
	}
	for _, file := range files {
		i := slices.IndexFunc(facts, func(f Fact) bool { return f.Topic == file.topic })
		if i < 0 {
			i = len(facts)
			facts = append(facts, Fact{Topic: file.topic})
		}
		facts[i].Text = strings.TrimPrefix(facts[i].Text+"\n\nFrom "+file.path+":\n"+file.content, "\n\n")
	}
	return facts
}

// spellings returns each name, followed by its other usual cases.
func spellings(names ...string) (all []string) {
	for _, name := range names {
		all = append(all, name, strings.ToLower(name), name[:1]+strings.ToLower(name[1:]), strings.ToUpper(name))
	}
	return all
}

func (r *reading) addFolder(topic, dir string) {
	r.addFirst(topic, dir, false, append([]string{"AGENTS.override.md"}, spellings("AGENTS.md")...)...)
	r.addFirst(topic, dir, false, spellings("CLAUDE.md")...)
	r.addClaudeFolder(topic, filepath.Join(dir, ".claude"), dir, false)
	r.addFirst(topic, dir, false, "CLAUDE.local.md", "claude.local.md")
}

// addFirst adds the first of names that dir has.
func (r *reading) addFirst(topic, dir string, isUsers bool, names ...string) {
	for _, name := range names {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err == nil {
			r.found++
			r.add(instructionFile{path, r.load(path, isUsers), topic}, dir, isUsers)
			return
		}
	}
}

// addClaudeFolder adds the CLAUDE.md and the rules in a .claude. A rule with paths, which start at project, waits for work on one.
func (r *reading) addClaudeFolder(topic, dir, project string, isUsers bool) {
	if _, err := os.Stat(dir); err != nil {
		return
	}
	r.found++
	r.addFirst(topic, dir, isUsers, spellings("CLAUDE.md")...)
	for _, path := range markdownIn(filepath.Join(dir, "rules"), 0) {
		doc := frontmatter.Parse(r.load(path, isUsers))
		file := instructionFile{path, doc.Body, topic}
		if globs := doc.List("paths"); len(globs) > 0 {
			if !r.hasTouched(project, globs) {
				continue
			}
			file.topic = fmt.Sprintf("%s file=%q", standingTopic, r.Workspace.Rel(path))
		}
		r.add(file, dir, isUsers)
	}
}

// markdownIn returns the Markdown files in and below dir. It follows links, by which teams share rules.
func markdownIn(dir string, depth int) (paths []string) {
	const maxDepth = 4
	entries, _ := os.ReadDir(dir) // most projects have none
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if strings.EqualFold(filepath.Ext(path), ".md") {
			paths = append(paths, path)
		} else if depth < maxDepth && !entry.Type().IsRegular() {
			paths = append(paths, markdownIn(path, depth+1)...)
		}
	}
	return paths
}

func (r *reading) hasTouched(project string, globs []string) bool {
	return slices.ContainsFunc(r.touched, func(path string) bool {
		rel, err := filepath.Rel(project, path)
		if err != nil || !filepath.IsLocal(rel) {
			return false
		}
		return slices.ContainsFunc(globs, func(glob string) bool {
			glob = strings.TrimSuffix(strings.TrimPrefix(glob, "./"), "/")
			if !strings.Contains(glob, "/") {
				glob = "**/" + glob
			}
			fits, _ := doublestar.Match("{"+glob+","+glob+"/**}", filepath.ToSlash(rel)) // one that is not valid fits nothing
			return fits
		})
	})
}

// load returns a file's text, or "" if it is skipped.
func (r *reading) load(path string, isUsers bool) string {
	// A cloned repository must not send the provider whatever file it links to.
	if !isUsers && r.mayBePrivate(path) {
		r.Warn(path + " is skipped: it is ignored, or links to a file that may be private")
		return ""
	}
	content, err := textfile.Read(path, MaxFileSize)
	if err != nil {
		r.Warn("instructions are skipped: " + err.Error())
	}
	return strings.TrimSpace(content)
}

// add adds a file that was found in dir, with those that it includes.
func (r *reading) add(file instructionFile, dir string, isUsers bool) {
	if file.content == "" || r.seen[file.content] {
		return
	}
	home := r.Folders[0]
	if isUsers {
		home = dir
	}
	r.seen[file.content] = true
	r.files = append(r.files, file)
	r.addIncludes(home, isUsers)
}

// mayBePrivate reports whether path leads to a secret, or out of the repository, or to a file outside the workspace that is not Markdown.
func (in Instructions) mayBePrivate(path string) bool {
	at, err := in.Workspace.Locate(path)
	if err != nil || at.Secret != "" {
		return true
	}
	isMarkdown := strings.EqualFold(filepath.Ext(at.Path), ".md")
	return !at.Inside && (!isMarkdown || !workspace.Within(in.Folders[0], at.Path))
}

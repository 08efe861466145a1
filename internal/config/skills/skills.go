// Package skills finds SKILL.md folders and command files, and turns them into prompt text.
//
// It runs nothing and grants nothing: it names a skill's commands for the session to judge, and the keys that Kerf does not obey.
package skills

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/base/wordlist"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/config/foreign"
	"github.com/kerf/kerf/internal/config/frontmatter"
)

const (
	fileName       = "SKILL.md"
	maxFileSize    = 1 << 20
	maxName        = 64
	maxDescription = 1024
)

// A Skill is instructions for one kind of task.
type Skill struct {
	Name        string // one lower-case word, as typed after "/"
	Description string // one printable line
	Takes       string // a hint at its arguments
	Path        string // the SKILL.md, or the command's file
	Dir         string // its folder, with links resolved
	IsCommand   bool   // it is one file among others, and has no folder to itself
	ModelOnly   bool   // the user does not invoke it
	Skipped     []foreign.Skipped

	base          string // the project that the file must stay in; "" for the user's own skills
	manual        bool   // only the user may invoke it
	firstArgument int    // the N of its first $N
}

// describe fills in what the front matter says.
func (s *Skill) describe(doc frontmatter.Document) {
	about := cmp.Or(doc.Text("description"), firstParagraph(doc.Body)) + " " + doc.Text("when_to_use")
	s.Description = display.Line(strings.TrimSpace(about), maxDescription)
	s.Takes = display.Line(doc.Text("argument-hint"), 60)
	s.manual = doc.Is("disable-model-invocation", true)
	s.ModelOnly = doc.Is("user-invocable", false)
	for _, key := range doc.Keys() {
		skipped := foreign.Skipped{Path: s.Path, What: key}
		switch {
		case wordlist.AmongFold(doc.Word(key), "inherit"):
			continue
		case wordlist.AmongFold(key, "model effort context agent"):
			skipped.Why = "a skill runs in the conversation, with its model; a named sub-agent can have its own"
		case wordlist.AmongFold(key, "allowed-tools"):
			skipped.Why = "a skill grants nothing; add its rules to the settings"
		case wordlist.AmongFold(key, "hooks disallowed-tools"):
			skipped.Why = "Kerf takes hooks and rules only from settings files"
			skipped.IsGuard = true
		case wordlist.AmongFold(key, "paths arguments shell"):
			skipped.Why = "Kerf does not read this key"
		default: // it only describes the skill
			continue
		}
		s.Skipped = append(s.Skipped, skipped)
	}
}

func (s Skill) read() (frontmatter.Document, error) {
	if err := s.checkLink(); err != nil {
		return frontmatter.Document{}, err
	}
	content, err := textfile.Read(s.Path, maxFileSize)
	if err != nil {
		return frontmatter.Document{}, err
	}
	if strings.ContainsRune(content, 0) {
		return frontmatter.Document{}, errors.New("it is not text; save it as UTF-8")
	}
	doc := frontmatter.Parse(content)
	if doc.Body == "" && doc.Text("description") == "" {
		return doc, errors.New("it has neither a description nor instructions")
	}
	return doc, nil
}

// checkLink keeps a cloned project from sending a secret to the model by linking SKILL.md to it.
func (s Skill) checkLink() error {
	target, err := filepath.EvalSymlinks(s.Path)
	if err != nil {
		return err
	}
	if !strings.EqualFold(filepath.Ext(target), ".md") {
		return errors.New("it links to a file that is not Markdown")
	}
	inOwnFolder := !s.IsCommand && workspace.Within(s.Dir, target) // a link to a folder of commands could be to any notes
	if s.base == "" || inOwnFolder {
		return nil
	}
	if base, err := filepath.EvalSymlinks(s.base); err != nil || !workspace.Within(base, target) {
		return errors.New("it links to a file outside the project; link the skill's folder instead")
	}
	return nil
}

// commandName turns "PDF Tools" into "pdf-tools".
func commandName(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) && !strings.ContainsRune("_.:", r)
	})
	letters := []rune(strings.Join(words, "-"))
	return string(letters[:min(len(letters), maxName)])
}

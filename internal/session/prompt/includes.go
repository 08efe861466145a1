package prompt

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/kerf/kerf/internal/base/markdown"
	"github.com/kerf/kerf/internal/base/textfile"
)

// maxIncluded is how many files one instruction file may bring in, with those that they bring.
const maxIncluded = 50

// addIncludes adds each file that the last one names as @path, and those that they name. Together they have at most
// MaxFileSize bytes. Each must lie in home or in the workspace.
func (r *reading) addIncludes(home string, isUsers bool) {
	first := len(r.files) - 1
	tried := map[string]bool{}
	room := int64(MaxFileSize)
	for i := first; i < len(r.files); i++ {
		from := r.files[i]
		for _, named := range includesOf(from.content) {
			if !filepath.IsAbs(named) && !strings.HasPrefix(named, "~/") {
				named = filepath.Dir(from.path) + string(filepath.Separator) + named
			}
			at, err := r.Workspace.Locate(named)
			info, missing := os.Stat(at.Path)
			isFile := err == nil && missing == nil && !info.IsDir()
			if !isFile || tried[at.Path] {
				continue // an @ also starts the names of people and packages
			}
			tried[at.Path] = true
			var included string
			switch rel, _ := filepath.Rel(home, at.Path); {
			case isUsers && filepath.IsLocal(rel) && strings.EqualFold(filepath.Ext(rel), ".md"):
			case at.Secret != "":
				err = errors.New(at.Secret)
			case r.Workspace.Denies(at.Path):
				err = errors.New("a deny rule forbids reading it")
			case !at.Inside && !filepath.IsLocal(rel):
				err = errors.New("it is outside the workspace")
			}
			if err == nil && len(r.files)-first > maxIncluded {
				err = fmt.Errorf("at most %d files are included", maxIncluded)
			} else if err == nil {
				included, err = textfile.Read(at.Path, room)
			}
			included = strings.TrimSpace(included)
			if err != nil {
				r.Warn(fmt.Sprintf("%s names %s, which is not included: %v", from.path, at.Path, err))
			} else if !r.seen[included] && !strings.ContainsRune(included, 0) {
				r.seen[included] = true
				r.files = append(r.files, instructionFile{at.Path, included, from.topic})
				room -= int64(len(included))
			}
		}
	}
}

// includesOf returns what follows each @ that starts a word outside code.
func includesOf(content string) (paths []string) {
	if !strings.Contains(content, "@") {
		return nil
	}
	for word := range strings.FieldsSeq(strings.ReplaceAll(markdown.Prose(content), `\ `, "\x00")) {
		if path, ok := strings.CutPrefix(strings.TrimLeft(word, "([*"), "@"); ok {
			paths = append(paths, strings.ReplaceAll(strings.TrimRight(path, ".,;:!?)]*"), "\x00", " "))
		}
	}
	return paths
}

package attach

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kerf/kerf"
)

// A mention is a file or a folder that a message attaches.
type mention struct {
	path        string
	first, last int // lines, from 1; 0 for the whole file
}

// linesIn reads what follows a path, such as #L10-20, #L10-L20 or #10.
func linesIn(path, rest string) mention {
	match := regexp.MustCompile(`^#L?(\d{1,9})(?:[-:]L?(\d{1,9}))?`).FindStringSubmatch(rest)
	if match == nil {
		return mention{path: path}
	}
	first, _ := strconv.Atoi(match[1])
	last, _ := strconv.Atoi(match[2]) // 0 if there is none
	return mention{path, first, max(first, last)}
}

// attachedBy returns what a message mentions, and then what the skill that it invokes does.
// A skill may come from a cloned project, so it attaches nothing from outside.
func (r Reader) attachedBy(text string, invoked kerf.Output) []mention {
	all := r.mentions(text)
	if invoked.Path == "" { // an MCP server's prompt has no file
		return all
	}
	for _, m := range r.mentions(invoked.Text) {
		if at, err := r.Workspace.Locate(m.path); err == nil && at.Inside && !slices.Contains(all, m) {
			all = append(all, m)
		}
	}
	return all
}

// mentions returns each existing path that follows an @ at the start of a word.
func (r Reader) mentions(text string) []mention {
	if !strings.Contains(text, "@") {
		return nil
	}
	var found []mention
	for _, match := range regexp.MustCompile(`(?:^|[\s(\[])@(?:"([^"\n]+)"(#\S+)?|((?:\\ |\S)+))`).FindAllStringSubmatch(text, -1) {
		written := match[1] + strings.ReplaceAll(match[3], `\ `, " ")
		bare := strings.TrimRight(written, `.,;:!?)]'"`)
		readings := []string{written, bare, strings.TrimSuffix(bare, "'s"), strings.SplitN(bare, ":", 2)[0], strings.SplitN(bare, "#", 2)[0]}
		i := slices.IndexFunc(readings, func(path string) bool {
			at, err := r.Workspace.Locate(path)
			_, missing := os.Stat(at.Path)
			return path != "" && err == nil && missing == nil
		})
		if i >= 0 {
			if m := linesIn(readings[i], written[len(readings[i]):]+match[2]); !slices.Contains(found, m) {
				found = append(found, m)
			}
		} else if filepath.Ext(bare) != "" && !strings.Contains(text, "\n") { // pasted code is full of @
			r.Log.Notify(fmt.Sprintf("@%s is not attached: there is no such file", bare))
		}
	}
	return found
}

// read returns what the model would get if it read a file or listed a folder.
func (r Reader) read(ctx context.Context, m mention) (kerf.Output, error) {
	at, err := r.Workspace.Locate(m.path)
	if err != nil {
		return kerf.Output{}, err
	}
	if at.Secret != "" { // the @ may have come with pasted text
		return kerf.Output{}, errors.New(at.Secret + "; ask the model to read it, and approve that")
	}
	if r.Workspace.Denies(at.Path) {
		return kerf.Output{}, errors.New("a deny rule forbids reading it")
	}
	call := kerf.Call{Name: "read_file"}
	args := struct {
		Path   string `json:"path"`
		Offset int    `json:"offset,omitempty"`
		Limit  int    `json:"limit,omitempty"`
	}{Path: at.Path}
	if info, err := os.Stat(at.Path); err == nil && info.IsDir() {
		call.Name = "list_dir"
	} else if m.first > 0 {
		args.Offset = m.first
		args.Limit = m.last - m.first + 1
	}
	call.Args, _ = json.Marshal(args)
	out, err := r.Tools().Find(call.Name).Run(ctx, call)
	if err == nil && out.IsError {
		err = errors.New(out.Text)
	}
	return out, err
}

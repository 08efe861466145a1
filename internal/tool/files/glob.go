package files

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/tool"
)

const globDescription = "Find files by name under the folder path, with a pattern such as **/*.go or src/*.{js,ts}."

type globArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty"`
}

const (
	maxWalked = 1_000_000 // names that one search looks at
	maxBraces = 8         // each pair multiplies the time that a match takes
)

func (f files) globTool() tool.Tool {
	return tool.New("glob", globDescription, tool.ReadOnly, f.glob, func(args globArgs) effect.Effect {
		e := searching("📂", "Find files", args.Pattern, args.Path)
		// The fixed start of the pattern can lead elsewhere.
		if base, _ := doublestar.SplitPattern(filepath.ToSlash(args.Pattern)); filepath.IsAbs(base) || strings.HasPrefix(base, "~") {
			e.Reads = append(e.Reads, base)
		} else if base != "." {
			e.Reads = append(e.Reads, filepath.Join(args.Path, base))
		}
		return e
	})
}

func (f files) glob(ctx context.Context, args globArgs) (kerf.Output, error) {
	t, err := f.locateFolder(args.Path)
	if err != nil {
		return kerf.Output{}, err
	}
	pattern, err := relativePattern(args.Pattern, t)
	if err != nil {
		return kerf.Output{}, err
	}
	base, _ := doublestar.SplitPattern(pattern)
	found, skipped, err := f.find(ctx, t, func(rel string, entry *workspace.Entry) bool {
		if !entry.Type.IsDir() {
			return doublestar.MatchUnvalidated(pattern, rel)
		}
		onTheWay := base == "." || strings.HasPrefix(base+"/", rel+"/") || strings.HasPrefix(rel, base+"/")
		return onTheWay && (strings.Contains(pattern, "**") || strings.Count(rel, "/") < strings.Count(pattern, "/"))
	})
	if err != nil {
		return kerf.Output{}, err
	}
	note := skipped.unreadableNote()
	if len(found) == 0 {
		return kerf.Output{Text: "No files match. Only ** crosses folders.\n" + bracketHint(pattern) + note + skipped.note(), Summary: "no file"}, nil
	}
	for i, file := range found {
		found[i] = oneLine(f.ws.Rel(file))
	}
	out, left := fitLines(found, f.room())
	if left > 0 {
		out += fmt.Sprintf("[%d more. Narrow the pattern or the path.]\n", left)
	}
	return kerf.Output{Text: out + note, Summary: display.Count(len(found), "file")}, nil
}

// bracketHint is for a pattern that matched no file, perhaps because of a name such as app/[id].
func bracketHint(pattern string) string {
	if !strings.Contains(pattern, "[") {
		return ""
	}
	return "[id] matches one character, i or d; for a name with brackets in it, write [[]id].\n"
}

// relativePattern returns a valid pattern relative to the folder searched, which it may not leave.
func relativePattern(pattern string, folder target) (string, error) {
	pattern = path.Clean(filepath.ToSlash(pattern))
	pattern = strings.TrimPrefix(pattern, strings.TrimSuffix(filepath.ToSlash(folder.path), "/")+"/")
	isAbsolute := path.IsAbs(pattern) || filepath.IsAbs(pattern) || strings.HasPrefix(pattern, "~/")
	switch {
	case isAbsolute || strings.HasPrefix(pattern+"/", "../"):
		return "", fmt.Errorf("the pattern reaches outside %s; give the folder as path, and a pattern relative to it", folder.name)
	case !doublestar.ValidatePattern(pattern):
		return "", errors.New(`the glob pattern is not valid; close each [ and {, or escape it with \`)
	case strings.Count(pattern, "{") > maxBraces:
		return "", fmt.Errorf("the glob pattern has over %d pairs of braces; use fewer", maxBraces)
	}
	return pattern, nil
}

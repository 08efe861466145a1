package files

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/tool"
	"github.com/kerf/kerf/internal/tool/linesearch"
)

const grepDescription = "Search the text files under a folder, or one file, for lines that match " +
	"a regular expression (RE2 syntax). Gives file:line:text."

type grepArgs struct {
	Pattern    string `json:"pattern"`
	Path       string `json:"path,omitempty"`
	Glob       string `json:"glob,omitempty" jsonschema:"Only these files, e.g. *.go; a leading ! excludes"`
	IgnoreCase bool   `json:"ignore_case,omitempty"`
	Context    int    `json:"context,omitempty" jsonschema:"Lines to show around each match"`
	FilesOnly  bool   `json:"files_only,omitempty"`
}

const (
	maxContext   = 100
	maxSearchers = 8
)

func (f files) grepTool() tool.Tool {
	return tool.New("grep", grepDescription, tool.ReadOnly, f.grep, func(args grepArgs) effect.Effect {
		return searching("🔍", "Search", args.Pattern, args.Path)
	})
}

func (f files) grep(ctx context.Context, args grepArgs) (kerf.Output, error) {
	pattern, err := linesearch.Compile(args.Pattern, args.IgnoreCase)
	if err != nil {
		return kerf.Output{}, err
	}
	t, err := f.locate(args.Path)
	if err != nil {
		return kerf.Output{}, err
	}
	paths, skipped, err := f.filesToSearch(ctx, t, args.Glob)
	if err != nil {
		return kerf.Output{}, err
	}
	around := min(max(args.Context, 0), maxContext)
	room := f.room()
	if args.FilesOnly {
		around = 0
	}
	results := f.searchAll(ctx, paths, pattern, searcher{around: around, room: room, namesOnly: args.FilesOnly})
	if ctx.Err() != nil {
		return kerf.Output{}, ctx.Err()
	}
	var lines []string
	var failures []error
	note := skipped.unreadableNote()
	matches := 0
	matched := 0
	for _, result := range results {
		if result.binary && !t.info.IsDir() {
			return kerf.Output{}, fmt.Errorf("%s is a binary file; search it with a command", t.name)
		}
		if result.binary {
			skipped.binary++
		}
		if result.err != nil {
			failures = append(failures, result.err)
		}
		if around > 0 && len(lines) > 0 && len(result.lines) > 0 {
			lines = append(lines, "--")
		}
		matched += min(1, result.matches)
		matches += result.matches
		lines = append(lines, result.lines...)
	}
	if len(failures) > 0 {
		note += fmt.Sprintf("[%s not fully searched: %.120s]\n", display.Count(len(failures), "file"), failures[0])
	}
	if len(paths) == 0 {
		note += bracketHint(args.Glob)
	}
	if len(lines) == 0 {
		note += skipped.note()
		return kerf.Output{Text: fmt.Sprintf("No matches in %s.\n%s", display.Count(len(paths)-skipped.binary, "file"), note), Summary: "no match"}, nil
	}
	out, left := fitLines(lines, room)
	summary := display.Count(matched, "file")
	if !args.FilesOnly {
		summary = counted(matches, "match", "matches") + " in " + summary
	}
	if left > 0 {
		summary = "at least " + summary
		out += "[There is more. Narrow the pattern, the path or the glob.]\n"
	}
	return kerf.Output{Text: strings.ToValidUTF8(out, "?") + note, Summary: summary}, nil
}

func (f files) filesToSearch(ctx context.Context, t target, glob string) (paths []string, _ skipped, err error) {
	if t.info == nil || !t.info.IsDir() {
		return []string{t.path}, skipped{}, t.checkFile()
	}
	glob, exclude := strings.CutPrefix(glob, "!")
	if glob != "" {
		if glob, err = relativePattern(glob, t); err != nil {
			return nil, skipped{}, err
		}
	}
	return f.find(ctx, t, func(rel string, entry *workspace.Entry) bool {
		if glob == "" {
			return entry.Type.IsDir() || entry.Type.IsRegular()
		}
		matches := doublestar.MatchUnvalidated(glob, rel) || doublestar.MatchUnvalidated(glob, entry.Name) ||
			doublestar.MatchUnvalidated(glob, f.ws.Rel(entry.Path))
		if entry.Type.IsDir() {
			return !exclude || !matches
		}
		return entry.Type.IsRegular() && matches != exclude
	})
}

// searchAll takes the files in order, and no more of them once it has over room bytes to show.
// So the part of the results that is shown is the same whichever goroutine was faster.
func (f files) searchAll(ctx context.Context, paths []string, p *linesearch.Pattern, template searcher) []fileResult {
	results := make([]fileResult, len(paths))
	var next, size atomic.Int64
	var group sync.WaitGroup
	for range min(runtime.GOMAXPROCS(0), maxSearchers, len(paths)) {
		group.Go(func() {
			s := template
			s.Finder = p.NewFinder()
			for size.Load() <= int64(s.room) && ctx.Err() == nil {
				i := int(next.Add(1)) - 1
				if i >= len(paths) {
					return
				}
				results[i] = s.searchFile(ctx, paths[i], f.ws.Rel(paths[i]))
				size.Add(int64(results[i].size))
			}
		})
	}
	group.Wait()
	return results
}

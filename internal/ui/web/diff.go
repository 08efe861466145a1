package web

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/ui/tui/diff"
	"github.com/kerf/kerf/internal/ui/tui/highlight"
	"github.com/kerf/kerf/internal/ui/tui/ink"
)

const (
	// maxDiffLines is the longest diff that the page is sent.
	maxDiffLines = 50_000
	// maxColoured is how many lines of one diff get colour, which takes time.
	maxColoured = 10_000
	// lexerLines is how many lines one highlight.Lexer colours.
	lexerLines = 2000
)

// A span is a piece of code in one colour.
type span struct {
	Text  string `json:"text"`
	Class string `json:"class,omitempty"`
}

// A file is its part of a diff.
type file struct {
	Name    string `json:"name"`
	New     bool   `json:"new,omitempty"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Lines   []line `json:"lines,omitempty"`
}

// A line is a diff.Line.
type line struct {
	Sign   string `json:"sign"`
	Number int    `json:"number,omitempty"`
	Spans  []span `json:"spans,omitempty"`
}

// diff gives the work in a session's worktree or, with the parameter turn, the changes of the turn that holds that entry; 0 is the last.
func (s *server) diff(r *http.Request) ([]file, error) {
	var text string
	var err error
	id := r.PathValue("id")
	if seq, notTurn := strconv.Atoi(r.URL.Query().Get("turn")); notTurn == nil {
		text, err = s.host.TurnDiff(r.Context(), id, seq, host.ToRead)
	} else {
		text, err = s.host.WorktreeDiff(r.Context(), id)
	}
	if err != nil {
		return nil, err
	}
	if strings.Count(text, "\n") > maxDiffLines {
		return nil, fmt.Errorf("this diff has more than %d lines; read it with `kerf diff %s`", maxDiffLines, id)
	}
	return filesOf(text), nil
}

func filesOf(text string) []file {
	files := []file{}
	budget := maxColoured
	for _, parsed := range diff.Parse(text) {
		f := file{Name: display.Printable(parsed.Name), New: parsed.New, Added: parsed.Added, Removed: parsed.Removed}
		var fresh highlight.Lexer
		if budget > 0 {
			fresh = diff.Lexer(parsed.Name)
		}
		var old, now highlight.Lexer // a comment may be open on one side alone
		for i, l := range slices.DeleteFunc(parsed.Lines(), saysOnlyNew) {
			budget--
			if budget < 0 {
				fresh = highlight.Lexer{}
			}
			if i%lexerLines == 0 || l.Sign == diff.Skipped {
				old = fresh
				now = fresh
			}
			lexer := &now
			switch l.Sign {
			case diff.Removed:
				lexer = &old
			case diff.Remark:
				lexer = new(highlight.Lexer)
			}
			f.Lines = append(f.Lines, line{Sign: string(l.Sign), Number: l.Number, Spans: appendSpans(nil, lexer.Tokens(l.Text))})
			if l.Sign == diff.Same {
				old = now
			}
		}
		files = append(files, f)
	}
	return files
}

// saysOnlyNew reports whether a line is git's remark on a new file of the usual mode, which file.New covers.
func saysOnlyNew(l diff.Line) bool { return l.Sign == diff.Remark && l.Text == "new file mode 100644" }

// colour returns code in a language, which may be unknown.
func colour(language, code string) (spans []span) {
	lexer := highlight.New(language)
	for i, text := range strings.Split(strings.TrimSuffix(code, "\n"), "\n") {
		if i > 0 {
			spans = appendSpans(spans, []highlight.Token{{Text: "\n"}})
		}
		spans = appendSpans(spans, lexer.Tokens(text))
	}
	return spans
}

func appendSpans(spans []span, tokens []highlight.Token) []span {
	for _, token := range tokens {
		spans = append(spans, span{Text: display.Printable(token.Text), Class: classOf(token.Style)})
	}
	return spans
}

func classOf(style ink.Style) string {
	switch style {
	case ink.Magenta:
		return "keyword"
	case ink.Faint:
		return "comment"
	case ink.Green:
		return "string"
	case ink.Yellow:
		return "number"
	case ink.Cyan:
		return "name"
	case ink.Red:
		return "deleted"
	}
	return ""
}

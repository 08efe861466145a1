package tools

import (
	"context"
	"fmt"
	"strings"

	"github.com/kerf/kerf"
)

const (
	writeName        = "write_file"
	writeDescription = "Create a file and its folders, or replace all of its content. " +
		"To change part of a file, use edit_file."
)

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (f files) write(_ context.Context, args writeArgs) (kerf.Output, error) {
	r, err := f.planWrite(args)
	if err != nil {
		return kerf.Output{}, err
	}
	if (r.opaque || r.after != r.before) && f.stale(r) {
		return kerf.Output{}, fmt.Errorf("%s has changed since you last read or wrote it, so nothing was written. "+
			"Read it again with read_file, and keep those changes", r.name)
	}
	out, err := r.save()
	if err != nil {
		return out, err
	}
	verb := "Replaced"
	if r.info == nil {
		verb = "Created"
	}
	out.Text = fmt.Sprintf("%s %s (%s).", verb, r.name, count(len(splitLines(r.after)), "line"))
	return out, nil
}

// planWrite keeps an existing file's encoding and line endings, since read_file shows neither.
func (f files) planWrite(args writeArgs) (*revision, error) {
	r, err := f.open(args.Path)
	if err != nil {
		return nil, err
	}
	r.after = args.Content
	if r.encoding.mark != "" {
		r.after = strings.TrimPrefix(r.after, "\uFEFF")
	}
	if 2*strings.Count(r.before, "\r\n") > strings.Count(r.before, "\n") && !strings.Contains(r.after, "\r") {
		r.after = strings.ReplaceAll(r.after, "\n", "\r\n")
	}
	return r, nil
}

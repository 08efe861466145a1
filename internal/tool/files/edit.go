package files

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/clip"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/tool"
)

const editDescription = "Replace old_string with new_string in a file. Copy old_string exactly, without read_file's " +
	"line numbers. It must match once, so include enough lines around it, or set replace_all."

type editArgs struct {
	Path       string `json:"path"`
	Old        string `json:"old_string"`
	New        string `json:"new_string"`
	ReplaceAll bool   `json:"replace_all,omitempty"`
}

func (f files) editTool() tool.Tool {
	t := tool.New("edit_file", editDescription, 0, f.edit, func(args editArgs) effect.Effect { return writing("Edit file", args.Path) })
	t.Preview = tool.Decoding(func(args editArgs) []effect.Change {
		r, _, err := f.planEdit(args)
		return preview(r, err)
	})
	return t
}

func (f files) edit(ctx context.Context, args editArgs) (kerf.Output, error) {
	unlock, err := f.lock(ctx, args.Path)
	if err != nil {
		return kerf.Output{}, err
	}
	defer unlock()
	r, done, err := f.planEdit(args)
	if err != nil {
		return kerf.Output{}, errors.New(clip.Head(err.Error(), f.room()))
	}
	out, err := r.save()
	if err != nil {
		return out, err
	}
	out.Text = fmt.Sprintf("Edited %s at line %d.", r.name, done.line)
	if done.count > 1 {
		out.Text = fmt.Sprintf("Edited %s in %d places, from line %d.", r.name, done.count, done.line)
	}
	if done.loose {
		out.Text += " old_string differed from the file in whitespace; new_string was indented as the file is."
	}
	if f.stale(r) {
		out.Digest = "" // the model has still not seen the other change, and write_file must not lose it
		out.Text += " The file has also changed in other ways since you read it."
	}
	return out, nil
}

func (f files) planEdit(args editArgs) (*revision, replaced, error) {
	r, err := f.open(args.Path)
	switch {
	case err != nil:
	case r.opaque:
		err = fmt.Errorf("%s is binary or over %d MiB; change it with a command", r.name, maxFileSize>>20)
	case args.Old == "" && r.before == "":
		r.after = args.New
		return r, replaced{line: 1, count: 1}, nil
	case r.info == nil:
		err = r.missing()
	case r.encoding.utf16 != nil && r.misencoded():
		err = fmt.Errorf("%s is not valid UTF-16, so an edit would damage it; change it with a command", r.name)
	}
	if err != nil {
		return nil, replaced{}, err
	}
	if r.encoding.mark != "" && strings.HasPrefix(args.Old, "\uFEFF") {
		args.Old, args.New = strings.TrimPrefix(args.Old, "\uFEFF"), strings.TrimPrefix(args.New, "\uFEFF")
	}
	done, err := replace(r.before, args.Old, args.New, args.ReplaceAll)
	if err != nil {
		return nil, done, fmt.Errorf("%s is unchanged: %w", r.name, err)
	}
	r.after = done.text
	return r, done, nil
}

package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/tool"
	"github.com/kerf/kerf/internal/tool/textedit"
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
	unlock = sync.OnceFunc(unlock)
	defer unlock()
	r, done, err := f.planEdit(args)
	if err != nil {
		return kerf.Output{}, errors.New(truncate.Head(f.Secrets.Redact(err.Error()), f.room()))
	}
	out, err := r.save()
	if err != nil {
		return out, err
	}
	unlock() // feedback may take seconds
	out.Text = fmt.Sprintf("Edited %s at line %d.", r.name, done.Line)
	if done.Count > 1 {
		out.Text = fmt.Sprintf("Edited %s in %d places, from line %d.", r.name, done.Count, done.Line)
	}
	if done.Loose {
		out.Text += " old_string differed from the file in whitespace; new_string was indented as the file is."
	}
	var missed string
	out.Digest, missed = f.howMuchSeen(r).digestAfterEdit(out.Digest)
	out.Text += missed + f.feedback(ctx, r)
	return out, nil
}

func (f files) planEdit(args editArgs) (*revision, textedit.Result, error) {
	r, err := f.open(args.Path)
	if err == nil {
		err = r.checkEditable()
	}
	switch {
	case err != nil:
		return nil, textedit.Result{}, err
	case args.Old == "" && r.before == "":
		r, err = r.withContent(args.New)
		return r, textedit.Result{Line: 1, Count: 1}, err
	case r.info == nil:
		return nil, textedit.Result{}, r.missing()
	}
	if r.encoding.mark != "" && strings.HasPrefix(args.Old, "\uFEFF") {
		args.Old = strings.TrimPrefix(args.Old, "\uFEFF")
		args.New = strings.TrimPrefix(args.New, "\uFEFF")
	}
	var done textedit.Result
	apply := func(text, from, to string) (_ string, err error) {
		done, err = textedit.Replace(text, from, to, args.ReplaceAll)
		return done.Text, err
	}
	var first error
	for _, view := range r.views() {
		if view.book != nil {
			view.after, err = view.book.Edit(args.Old, args.New, apply)
		} else {
			view.after, err = apply(view.before, args.Old, args.New)
		}
		if err == nil {
			return view, done, nil
		}
		first = cmp.Or(first, err)
		if strings.Contains(view.before, args.Old) { // it is there, but more than once
			break
		}
	}
	return nil, done, fmt.Errorf("%s is unchanged: %w", r.name, hintAtMasks(first, args.Old))
}

func (r *revision) checkEditable() error {
	switch {
	case r.notText:
		return fmt.Errorf("%s is binary or over %d MiB; change it with a command", r.name, maxFileSize>>20)
	case r.encoding.utf16 != nil && r.misencoded():
		return fmt.Errorf("%s is not valid UTF-16, so an edit would damage it; change it with a command", r.name)
	}
	return nil
}

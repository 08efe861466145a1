package files

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/tool"
	"github.com/kerf/kerf/internal/tool/patch"
	"github.com/kerf/kerf/internal/tool/textedit"
)

const patchDescription = "Change files, all or none: *** Begin Patch, then *** Add File: PATH, *** Delete File: PATH " +
	"or *** Update File: PATH with @@ hunks, then *** End Patch."

type patchArgs struct {
	Patch string `json:"patch"`
}

func (f files) patchTool() tool.Tool {
	t := tool.New("apply_patch", patchDescription, 0, f.patch, describePatch)
	t.Suits = knowsPatches
	t.Preview = tool.Decoding(func(args patchArgs) (changes []effect.Change) {
		plan, _ := f.planPatch(args.Patch)
		for _, r := range plan {
			changes = append(changes, preview(r.revision, nil)...)
		}
		return changes
	})
	return t
}

// knowsPatches reports whether a model is one of OpenAI's GPTs, which are trained on the format.
func knowsPatches(model string) bool {
	id := strings.ToLower(path.Base(model))
	_, version, _ := strings.Cut(id, "gpt-")
	return strings.HasPrefix(version, "oss") || strings.IndexAny(version, "456789") == 0 || strings.Contains(id, "codex")
}

func describePatch(args patchArgs) effect.Effect {
	sections, err := patch.Parse(args.Patch)
	e := effect.Effect{Label: effect.Label{Icon: "📝", Action: "Patch"}, Kind: effect.Edit, CountsAs: []string{"edit_file", "write_file"}}
	e.Harmless = err != nil // it will fail
	add := func(nearest, path, before, after string, removes bool) {
		restated, _ := json.Marshal(struct {
			editArgs
			Content string `json:"content"`
		}{editArgs{Path: path, Old: before, New: after}, after})
		e.Parts = append(e.Parts, effect.Part{Tool: nearest, Path: path, Args: restated, Removes: removes})
		if !slices.Contains(e.Writes, path) {
			e.Writes = append(e.Writes, path)
		}
	}
	for _, s := range sections {
		var before, after []string
		for _, hunk := range s.Hunks {
			before = append(before, hunk.OldLines()...)
			after = append(after, hunk.NewLines()...)
		}
		if s.Action != patch.Update {
			add("write_file", s.Path, "", s.Content, s.Action == patch.Delete)
			continue
		}
		add("edit_file", s.Path, strings.Join(before, "\n"), strings.Join(after, "\n"), s.MoveTo != "")
		if s.MoveTo != "" {
			add("write_file", s.MoveTo, "", strings.Join(after, "\n"), false)
		}
	}
	e.Target = strings.Join(e.Writes, ", ")
	if err == nil {
		e.Path = e.Writes[0]
	}
	return e
}

// A patched file is a revision that several sections of a patch may change.
type patched struct {
	*revision
	seen  seenState
	moved *revision // the file whose place this one takes
}

type patchPlan []*patched

func (f files) patch(ctx context.Context, args patchArgs) (kerf.Output, error) {
	plan, err := f.applyPatch(ctx, args)
	if err != nil {
		return kerf.Output{}, errors.New(truncate.Head(err.Error(), f.room()))
	}
	out := kerf.Output{Path: plan[0].name, Digests: map[string]string{}}
	var lines []string
	var saved []*revision
	for _, r := range plan {
		verb := "Updated"
		if r.info == nil {
			verb = "Created"
		} else if r.remove {
			verb = "Deleted"
		}
		data, _ := r.encoded() // planPatch has tried it
		digest, note := r.seen.digestAfterEdit(dataDigest(data))
		if !r.remove {
			out.Digests[r.name] = digest
		}
		if len(plan) > 1 && len(out.Diff) < 4*maxDiff {
			out.Diff += fmt.Sprintf("diff --git %s %s\n", oneLine("a/"+r.name), oneLine("b/"+r.name))
		}
		if len(out.Diff) < 4*maxDiff {
			out.Diff += r.diff()
		}
		lines = append(lines, fmt.Sprintf("%s %s.%s", verb, oneLine(r.name), note))
		saved = append(saved, r.revision)
	}
	out.Text = truncate.Middle(strings.Join(lines, "\n"), f.room()/2) + f.feedback(ctx, saved...)
	return out, nil
}

func (f files) applyPatch(ctx context.Context, args patchArgs) (patchPlan, error) {
	unlock, err := f.lock(ctx, describePatch(args).Writes...)
	if err != nil {
		return nil, err
	}
	defer unlock()
	plan, err := f.planPatch(args.Patch)
	if err != nil {
		return nil, fmt.Errorf("no file was changed: %w", err)
	}
	return plan, f.savePatch(ctx, plan)
}

// planPatch works out every file's new text, and writes nothing.
func (f files) planPatch(text string) (patchPlan, error) {
	sections, err := patch.Parse(text)
	if err != nil {
		return nil, err
	}
	var plan patchPlan
	for _, section := range sections {
		if err := f.planSection(&plan, section); err != nil {
			return nil, err
		}
	}
	plan = slices.DeleteFunc(plan, func(r *patched) bool { return r.remove && r.info == nil })
	if len(plan) == 0 {
		return nil, errors.New("the patch only deletes what it adds")
	}
	for _, r := range plan {
		if _, err := r.encoded(); err != nil && !r.remove {
			return nil, err
		}
	}
	return plan, nil
}

// fileInPlan returns the plan's revision of a file. Until a section changes it, it keeps its text, or stays missing.
func (f files) fileInPlan(plan *patchPlan, path string) (*patched, error) {
	r, err := f.open(path)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(*plan, func(p *patched) bool { return p.isSameFile(r.target) }); i >= 0 {
		return (*plan)[i], nil
	}
	r.after = r.before
	r.remove = r.info == nil
	*plan = append(*plan, &patched{revision: r, seen: f.howMuchSeen(r)})
	return (*plan)[len(*plan)-1], nil
}

// isSameFile also holds for two spellings of a name, where the file system ignores case. It does not for hard links.
func (t target) isSameFile(other target) bool {
	if t.info == nil || other.info == nil {
		return t.path == other.path
	}
	return t.path == other.path || (strings.EqualFold(t.path, other.path) && os.SameFile(t.info, other.info))
}

func (f files) planSection(plan *patchPlan, s patch.File) error {
	r, err := f.fileInPlan(plan, s.Path)
	switch {
	case err != nil:
		return err
	case s.Action == patch.Add:
		return f.planAdd(r, s.Content)
	case r.remove:
		return r.missing()
	case s.Action == patch.Delete || s.MoveTo != "":
		if f.isLink(s.Path) {
			return fmt.Errorf("%s is a link; remove or move it with a command", s.Path)
		}
	}
	if s.Action == patch.Delete {
		r.after = ""
		r.remove = true
		if r.seen == changedSince {
			return f.checkSeen(r.revision)
		}
		return r.checkRestorable()
	}
	if err := r.update(s.Hunks); err != nil || s.MoveTo == "" {
		return err
	}
	to, err := f.fileInPlan(plan, s.MoveTo)
	if err != nil || to == r {
		return err
	}
	if !to.remove || to.info != nil { // it exists, or did until this patch
		to.after = r.after
		if err := f.checkSeen(to.revision); err != nil {
			return err
		}
	}
	to.after = r.after
	to.encoding = r.encoding
	to.book = r.book
	to.remove = false
	to.seen = r.seen
	to.moved = r.revision
	r.after = ""
	r.remove = true
	return nil
}

func (f files) planAdd(r *patched, content string) (err error) {
	if r.revision, err = f.planWrite(writeArgs{r.path, content}); err != nil {
		return err
	}
	r.seen = seenAll
	return f.checkSeen(r.revision)
}

func (r *patched) update(hunks []patch.Hunk) (first error) {
	if err := r.checkEditable(); err != nil {
		return err
	}
	views := []*revision{r.revision}
	if r.book == nil && r.after == r.before {
		views = r.views()
		views[0].after = views[0].before
	}
	for _, view := range views {
		text, err := textedit.ApplyHunks(view.after, hunks)
		if err == nil {
			r.revision = view
			view.after = text
			return nil
		}
		first = cmp.Or(first, fmt.Errorf("in %s, %w", r.name, err))
	}
	return first
}

func (r *revision) checkRestorable() error {
	if r.info != nil && r.data == nil {
		return fmt.Errorf("%s is over %d MiB; remove it with a command", r.name, maxFileSize>>20)
	}
	return nil
}

// isLink reports whether the last part of path is a symbolic link, which every other use of it follows.
func (f files) isLink(path string) bool {
	dir, name := filepath.Split(path)
	at, err := f.ws.Locate(dir)
	if err != nil {
		return false
	}
	info, err := os.Lstat(filepath.Join(at.Path, name))
	return err == nil && info.Mode()&os.ModeSymlink != 0
}

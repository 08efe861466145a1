package files

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/store/writer"
	"github.com/kerf/kerf/internal/tool/notebook"
)

const (
	maxFileSize = 32 << 20 // of a file that is edited, or read to its end
	maxDiff     = 32 << 10
)

// preview returns what a planned revision would do, or nothing if it does not fit the file.
func preview(r *revision, err error) []effect.Change {
	if err != nil {
		return nil
	}
	return []effect.Change{{Path: r.name, Old: r.before, New: r.after, Diff: r.diff()}}
}

// A revision is a file as it is, and the text that it is to have.
type revision struct {
	target
	stamp         writer.Stamp // from before it was read
	data          []byte       // nil if the file is absent or over maxFileSize
	digest        string
	notText       bool // it exists, but is binary or over maxFileSize
	encoding      encoding
	before, after string
	book          *notebook.Notebook // if set, before and after are its cells
	editor        Editor
	secrets       secret.Set
	remove        bool
}

func (f files) open(path string) (*revision, error) {
	if strings.HasSuffix(path, "/") {
		return nil, fmt.Errorf("%s names a folder; name a file, and its folders are made as needed", path)
	}
	t, err := f.locate(path)
	r := &revision{target: t, editor: f.Editor, secrets: f.Secrets}
	if err != nil || t.info == nil {
		return r, err
	}
	if err := t.checkFile(); err != nil {
		return nil, err
	}
	if r.stamp, err = writer.Look(t.path); err != nil {
		return nil, err
	}
	if t.info.Size() > maxFileSize {
		r.digest = stampDigest(t.info)
		r.notText = true
		return r, nil
	}
	if r.data, err = os.ReadFile(t.path); err != nil {
		return nil, err
	}
	seen := r.data
	if unsaved := f.unsaved(t); unsaved != nil {
		seen = unsaved
		if f.OnUnsaved != nil {
			f.OnUnsaved(t.path, unsaved)
		}
	}
	r.digest = dataDigest(seen)
	if enc, isText := sniff(seen); isText {
		r.encoding = enc
		r.before = enc.decode(seen)
	} else {
		r.notText = true
	}
	return r, nil
}

// aboutMasks tells the model how to change a file that it has been shown masked.
const aboutMasks = "Results show " + secret.Mask + " in the place of a secret, and the file does not have that text. Change only the text around it."

// checkKeepsSecrets refuses to add a placeholder to a file that holds a secret, whose place it would take.
func (r *revision) checkKeepsSecrets() error {
	if secret.CountPlaceholders(r.after) > secret.CountPlaceholders(r.before) && r.secrets.Redact(r.before) != r.before {
		return fmt.Errorf("%s is unchanged: the new text has a placeholder. %s", r.name, aboutMasks)
	}
	return nil
}

// hintAtMasks adds to the error of an edit whose old text was not found, if that has a placeholder.
func hintAtMasks(err error, old string) error {
	if strings.Contains(old, secret.Mask) {
		return fmt.Errorf("%w\n%s", err, aboutMasks)
	}
	return err
}

// save writes the new text, and returns all of the result but its words.
func (r *revision) save() (kerf.Output, error) {
	data, err := r.encoded()
	if err != nil {
		return kerf.Output{}, err
	}
	if r.data == nil || !bytes.Equal(data, r.data) {
		if err := replaceFile(r.path, r.info, r.data, data); err != nil {
			return kerf.Output{}, fmt.Errorf("cannot write %s: %w", r.name, err)
		}
	}
	r.tell(data)
	return kerf.Output{Path: r.name, Diff: r.diff(), Digest: dataDigest(data)}, nil
}

func (r *revision) diff() string {
	from := oneLine("a/" + strings.TrimPrefix(r.name, "/"))
	to := oneLine("b/" + strings.TrimPrefix(r.name, "/"))
	if r.remove {
		to = "/dev/null"
	}
	if r.info == nil {
		from = "/dev/null"
	} else if r.notText {
		from += fmt.Sprintf("\t(%d bytes, not shown)", r.info.Size())
	}
	diff := strings.ToValidUTF8(udiff.Unified(from, to, r.before, r.after), "\uFFFD")
	if len(diff) <= maxDiff {
		return diff
	}
	head := truncate.Head(diff, maxDiff)
	return fmt.Sprintf("%s\n[… %d more bytes of diff]\n", strings.TrimSuffix(head, "\n"), len(diff)-len(head))
}

package files

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/picture"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/tool/notebook"
)

const maxPlots = 5 // in one result

// asCells returns r with its text as read_file shows a notebook, or why it cannot be. A missing file has no cells.
func (r *revision) asCells() (*revision, error) {
	if r.notText {
		return nil, fmt.Errorf("it is binary or over %d MiB", maxFileSize>>20)
	}
	book, err := notebook.Parse(cmp.Or(r.before, notebook.Empty))
	if err != nil {
		return nil, err
	}
	cells := *r
	cells.book = book
	cells.before = book.Text()
	return &cells, nil
}

// views returns the texts that an edit of r may be about: a notebook's cells, and then the file's own.
func (r *revision) views() []*revision {
	if notebook.Named(r.path) {
		if cells, err := r.asCells(); err == nil {
			return []*revision{cells, r}
		}
	}
	return []*revision{r}
}

// encoded returns the bytes that r is to have. It refuses JSON that would break a notebook.
func (r *revision) encoded() ([]byte, error) {
	if err := r.checkKeepsSecrets(); err != nil {
		return nil, err
	}
	text := r.after
	var err error
	if r.book != nil {
		text, err = r.book.JSON(r.after)
	} else if notebook.Named(r.path) && r.before != "" && len(r.views()) > 1 {
		if _, err = notebook.Parse(text); err != nil {
			err = fmt.Errorf("it would no longer be a notebook: %w", err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s is unchanged: %w", r.name, err)
	}
	return r.encoding.encode(text), nil
}

// droppedOutputs returns a line on the outputs that saving r's cells loses, or "".
func (r *revision) droppedOutputs() string {
	if r.book == nil || r.remove {
		return ""
	}
	var cells []string
	for _, number := range r.book.DroppedOutputs(r.after) {
		cells = append(cells, fmt.Sprint("cell ", number))
	}
	if cells == nil {
		return ""
	}
	return fmt.Sprintf("\n%s no longer has the outputs of what was %s.", oneLine(r.name), display.List(cells))
}

// notANotebook says why a file with a notebook's name has no cells to show.
type notANotebook struct{ error }

// readAsCells numbers the lines that can be edited, and puts each cell's outputs after its last.
func (f files) readAsCells(t target, args readArgs) (kerf.Output, error) {
	r, err := f.open(t.path)
	if err != nil {
		return kerf.Output{}, err
	}
	if r, err = r.asCells(); err != nil {
		return kerf.Output{}, notANotebook{fmt.Errorf("%s cannot be read as a notebook: %w. To read it as plain text, give offset 1", t.name, err)}
	}
	first := max(args.Offset, 1)
	limit := cmp.Or(args.Limit, defaultLines)
	out := kerf.Output{Path: r.name}
	total := strings.Count(r.before, "\n")
	if first > max(total, 1) {
		return kerf.Output{}, fmt.Errorf("offset %d is past the end; the notebook has %s", first, display.Count(total, "line"))
	}
	var page strings.Builder
	var full bool
	plot := func(data []byte) string {
		if len(out.Images) == maxPlots {
			return "(an image; to see it, read from this cell)"
		}
		image, err := picture.Decode(data)
		if err != nil {
			return "(an image that cannot be read)"
		}
		out.Images = append(out.Images, image)
		return strings.TrimSpace(fmt.Sprintf("(image %d of this result) %s", len(out.Images), image.Note))
	}
	room := f.room() - len(r.book.HowToEdit())
	number := 0
	last := 0
	for i := 0; i < r.book.Len() && !full; i++ {
		for line := range strings.Lines(r.book.Cell(i)) {
			number++
			if number < first {
				continue
			}
			if longest := min(maxLineShown, room/2); len(line) > longest {
				line = truncate.Head(line, longest) + cutMark + "\n"
			}
			line = fmt.Sprintf("%d\t%s", number, line)
			full = number-first >= limit || page.Len()+len(line) > room
			if full {
				break
			}
			page.WriteString(line)
			last = number
		}
		if last == number {
			page.WriteString(r.book.Outputs(i, plot))
		}
	}
	if last < total {
		fmt.Fprintf(&page, "[Lines %d-%d of %d. Continue with offset %d.]\n", first, last, total, last+1)
	}
	out.Text = page.String() + r.book.HowToEdit()
	out.Digest = excerpt{first, last, total}.of(r.digest)
	return out, nil
}

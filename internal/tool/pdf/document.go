package pdf

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/ledongthuc/pdf"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/truncate"
)

const (
	maxNesting    = 32 // of the tree of pages, and of forms
	ocrAdvice     = "run OCR with a command, or turn a page into an image (pdftoppm -png) and read that"
	pictureAdvice = "to see it, turn the page into an image (pdftoppm -png) and read that"
)

func extract(file *os.File, want Range) (text string, err error) {
	defer func() { // the library panics on what it cannot parse
		if fault := recover(); fault != nil {
			err = broken(fmt.Sprint(fault))
		}
	}()
	start := time.Now()
	catalog, err := open(file)
	if err != nil {
		return "", err
	}
	tree := catalog.Key("Pages")
	total := int(tree.Key("Count").Int64())
	switch {
	case total <= 0:
		return "", broken("it has no pages")
	case want.First > total:
		return "", fmt.Errorf("offset %d is past the end; in a PDF it counts pages, and this one has %s", want.First, display.Count(total, "page"))
	}
	var out strings.Builder
	last := want.First - 1
	scanned := 0
	known := fonts{}
	walkPages(tree, pdf.Value{}, new(last), 0, func(page, resources pdf.Value) bool {
		text, isScan := readPage(page, resources, known)
		text = fmt.Sprintf("[Page %d]\n%s\n", last+1, text)
		if out.Len()+len(text) > want.Room {
			if out.Len() > 0 {
				return false
			}
			text = truncate.Head(text, want.Room) + "\n[The rest of this page does not fit; get it with a command such as pdftotext.]\n"
		}
		out.WriteString(text)
		if isScan {
			scanned++
		}
		last++
		return last-want.First+1 < want.Count && time.Since(start) < maxTime/2
	})
	switch {
	case last < want.First:
		return "", broken(fmt.Sprintf("page %d is missing", want.First))
	case scanned == total:
		return "", errors.New("the PDF has no text, only pictures, as a scanned one does; " + ocrAdvice)
	case scanned > 0:
		out.WriteString("[For a scanned page, " + ocrAdvice + ".]\n")
	}
	out.WriteString(leftOut(catalog))
	if last < total {
		fmt.Fprintf(&out, "[Pages %d-%d of %d. In a PDF, offset and limit count pages: continue with offset %d.]\n", want.First, last, total, last+1)
	}
	return out.String(), nil
}

// open returns a file's catalog, from which all else is reached.
func open(file *os.File) (pdf.Value, error) {
	info, err := file.Stat()
	if err != nil {
		return pdf.Value{}, err
	}
	if info.Size() > maxSize {
		return pdf.Value{}, fmt.Errorf("the PDF is over the limit of %d MiB; split it with a command", maxSize>>20)
	}
	tail := make([]byte, min(info.Size(), 64<<10))
	_, _ = file.ReadAt(tail, info.Size()-int64(len(tail))) // a failure shows as a missing end
	end := bytes.LastIndex(tail, []byte("%%EOF"))
	if end < 0 {
		return pdf.Value{}, broken("its end is missing")
	}
	reader, err := pdf.NewReader(anyVersion{file}, info.Size()-int64(len(tail)-end-len("%%EOF")))
	switch {
	case err == nil:
		return reader.Trailer().Key("Root"), nil
	case strings.Contains(err.Error(), "encrypt"): // only one of these errors has a type
		return pdf.Value{}, errors.New("the PDF is locked (encrypted); unlock it with a command such as qpdf --decrypt, with the user's password if it needs one")
	}
	return pdf.Value{}, broken(err.Error())
}

// anyVersion shows the library a version that it accepts. PDF 2.0 stores text in the same way.
type anyVersion struct{ io.ReaderAt }

func (v anyVersion) ReadAt(p []byte, offset int64) (int, error) {
	n, err := v.ReaderAt.ReadAt(p, offset)
	if offset == 0 {
		copy(p[:n], "%PDF-1.7\n")
	}
	return n, err
}

// walkPages passes over skip pages, and visits the rest in order, with the resources that they inherit.
func walkPages(node, resources pdf.Value, skip *int, depth int, visit func(page, resources pdf.Value) bool) bool {
	if depth > maxNesting {
		panic("its tree of pages is a loop")
	}
	if own := node.Key("Resources"); !own.IsNull() {
		resources = own
	}
	kids := node.Key("Kids")
	count := 1
	if kids.Kind() == pdf.Array {
		count = int(node.Key("Count").Int64())
	}
	if *skip >= count {
		*skip -= max(count, 0)
		return true
	}
	if kids.Kind() != pdf.Array {
		return visit(node, resources)
	}
	for i := range kids.Len() {
		if !walkPages(kids.Index(i), resources, skip, depth+1, visit) {
			return false
		}
	}
	return true
}

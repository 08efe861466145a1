package pdf

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/ledongthuc/pdf"

	"github.com/kerf/kerf/internal/base/display"
)

// annotations returns a line for each form field, comment and link of a page. They lie over its drawing, and are not in it.
func annotations(page pdf.Value) (lines string) {
	var text strings.Builder
	defer func() {
		if recover() != nil {
			lines = text.String() + "\n[Some of this page's form fields or comments cannot be read; " + pictureAdvice + ".]"
		}
	}()
	seen := map[string]bool{} // each button of a group stands for the same field
	all := page.Key("Annots")
	for i := range all.Len() {
		if line := describeAnnotation(all.Index(i)); line != "" && !seen[line] {
			seen[line] = true
			text.WriteString("\n[" + line + "]")
		}
	}
	return text.String()
}

func describeAnnotation(a pdf.Value) string {
	switch kind := a.Key("Subtype").Name(); kind {
	case "Popup": // the window of another
		return ""
	case "Widget":
		return describeField(a)
	case "Link":
		if address := a.Key("A").Key("URI").RawString(); address != "" {
			return "Link: " + display.Line(address, 300)
		}
		return ""
	case "FileAttachment":
		return fmt.Sprintf("An attached file, %q; get it with a command such as pdfdetach", a.Key("FS").Key("F").Text())
	default:
		about := kind
		if author := a.Key("T").Text(); author != "" {
			about += ", by " + author
		}
		said := cmp.Or(valueText(a.Key("Contents")), valueText(a.Key("RC")), "no words; "+pictureAdvice)
		return fmt.Sprintf("Comment (%s): %s", about, said)
	}
}

// describeField returns a field's name and value, either of which it may inherit.
func describeField(field pdf.Value) string {
	var name, label string
	var value pdf.Value
	for depth := 0; depth < maxNesting && !field.IsNull(); depth++ {
		name = strings.Trim(field.Key("T").Text()+"."+name, ".")
		label = cmp.Or(label, field.Key("TU").Text())
		if value.IsNull() {
			value = field.Key("V")
		}
		field = field.Key("Parent")
	}
	if label != "" && label != name {
		name += " (" + label + ")"
	}
	return fmt.Sprintf("Form field %s: %s", name, cmp.Or(valueText(value), "not filled in"))
}

func valueText(value pdf.Value) string {
	switch value.Kind() {
	case pdf.Name: // of a box or a button: "Off", or what it stands for
		return value.Name()
	case pdf.Dict:
		return "signed"
	case pdf.Array:
		choices := make([]string, value.Len())
		for i := range choices {
			choices[i] = value.Index(i).Text()
		}
		return strings.Join(choices, ", ")
	case pdf.Stream:
		text, _ := io.ReadAll(value.Reader()) // what could be read
		return string(text)
	default:
		return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(value.Text())
	}
}

// leftOut returns a line for each part of a document that lies on no page.
func leftOut(catalog pdf.Value) (lines string) {
	if !catalog.Key("AcroForm").Key("XFA").IsNull() {
		lines += "[The PDF has an XFA form, whose values may not be shown; they are XML, in its XFA streams.]\n"
	}
	if files := catalog.Key("Names").Key("EmbeddedFiles"); files.Key("Names").Len()+files.Key("Kids").Len() > 0 {
		lines += "[The PDF has attached files; get them with a command such as pdfdetach.]\n"
	}
	return lines
}

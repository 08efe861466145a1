package pdf

import (
	"fmt"
	"math"
	"strings"
	"unicode"

	"github.com/ledongthuc/pdf"
	"golang.org/x/text/unicode/norm"

	"github.com/kerf/kerf/internal/base/display"
)

// Distances between glyphs that mean something, in units of the font's size.
const (
	wordGap      = 0.13
	columnGap    = 0.9
	lineGap      = 0.6
	paragraphGap = 1.7
)

// A matrix maps points as PDF's six numbers do.
type matrix [6]float64

func shift(x, y float64) matrix { return matrix{1, 0, 0, 1, x, y} }

// then returns the mapping that applies m and then n.
func (m matrix) then(n matrix) matrix {
	return matrix{
		m[0]*n[0] + m[1]*n[2], m[0]*n[1] + m[1]*n[3],
		m[2]*n[0] + m[3]*n[2], m[2]*n[1] + m[3]*n[3],
		m[4]*n[0] + m[5]*n[2] + n[4], m[4]*n[1] + m[5]*n[3] + n[5],
	}
}

// origin returns where m puts the origin, measured along its own line of text and across it.
func (m matrix) origin() (along, across float64) {
	scale := math.Hypot(m[0], m[1])
	return (m[4]*m[0] + m[5]*m[1]) / scale, (m[5]*m[0] - m[4]*m[1]) / scale
}

// graphics is the part of PDF's graphics state that places text.
type graphics struct {
	toPage                              matrix
	font                                *font
	size, charSpace, wordSpace, leading float64
	stretch                             float64
}

// A pageReader follows a page's drawing orders, and keeps the text in the order drawn, which is
// how writers lay out columns. The library's own version loses spaces, ligatures and forms.
type pageReader struct {
	known fonts
	graphics
	saved      []graphics
	pen, line  matrix // the text matrix, and that of the line's start
	endX, endY float64
	lastSize   float64
	accent     string // drawn by itself, for the next letter
	text       strings.Builder
	rows       []row // of text
	hasPicture bool
}

func readPage(page, resources pdf.Value, known fonts) (text string, isScan bool) {
	r := &pageReader{known: known, graphics: graphics{toPage: shift(0, 0), stretch: 1}}
	fault := r.tryDrawing(page.Key("Contents"), resources)
	text = norm.NFC.String(strings.TrimSpace(markBlankCells(r.text.String(), r.rows)))
	notes := annotations(page)
	switch {
	case fault != nil:
		text += "\n[The rest of this page cannot be read (" + display.Line(fmt.Sprint(fault), 80) + "); try a command such as pdftotext.]"
	case text == "" && r.hasPicture:
		return "[No text, only a picture: it may be scanned.]" + notes, notes == ""
	case text == "":
		text = "[No text.]"
	case 8*strings.Count(text, unknownGlyph) > len(text):
		text += "\n[This page's fonts do not say what their glyphs mean; " + ocrAdvice + ".]"
	case r.hasPicture:
		text += "\n[This page has pictures too; " + pictureAdvice + ".]"
	}
	return text + notes, false
}

func (r *pageReader) tryDrawing(content, resources pdf.Value) (fault any) {
	defer func() { fault = recover() }()
	r.draw(content, resources, 0)
	return nil
}

func (r *pageReader) draw(content, resources pdf.Value, depth int) {
	if content.IsNull() || depth > maxNesting {
		return
	}
	named := map[string]*font{}
	pdf.Interpret(content, func(stack *pdf.Stack, operator string) {
		var args [6]pdf.Value
		var n matrix
		for i := min(stack.Len(), len(args)) - 1; i >= 0; i-- {
			args[i] = stack.Pop()
			n[i] = args[i].Float64()
		}
		*stack = pdf.Stack{}
		switch operator {
		case "Tf":
			name := args[0].Name()
			if named[name] == nil {
				named[name] = r.known.load(resources.Key("Font").Key(name))
			}
			r.font = named[name]
			r.size = n[1]
		case "Do":
			r.drawObject(resources.Key("XObject").Key(args[0].Name()), resources, depth)
		case "Tj":
			r.show(args[0].RawString())
		case "'":
			r.newLine(0, -r.leading)
			r.show(args[0].RawString())
		case `"`:
			r.wordSpace = n[0]
			r.charSpace = n[1]
			r.newLine(0, -r.leading)
			r.show(args[2].RawString())
		case "TJ":
			for i := range args[0].Len() {
				r.show(args[0].Index(i).RawString())
				r.advance(-args[0].Index(i).Float64() / 1000 * r.size)
			}
		default:
			r.place(operator, n)
		}
	})
}

func (r *pageReader) drawObject(object, resources pdf.Value, depth int) {
	if object.Key("Subtype").Name() != "Form" {
		r.hasPicture = true
		return
	}
	if own := object.Key("Resources"); !own.IsNull() {
		resources = own
	}
	outer := r.graphics
	if values := object.Key("Matrix"); values.Len() == len(matrix{}) {
		var m matrix
		for i := range m {
			m[i] = values.Index(i).Float64()
		}
		r.toPage = m.then(r.toPage)
	}
	r.draw(object, resources, depth+1)
	r.graphics = outer
}

// place obeys an operator that only moves or sizes what follows.
func (r *pageReader) place(operator string, n matrix) {
	switch operator {
	case "q":
		r.saved = append(r.saved, r.graphics)
	case "Q":
		if last := len(r.saved) - 1; last >= 0 {
			r.graphics = r.saved[last]
			r.saved = r.saved[:last]
		}
	case "cm":
		r.toPage = n.then(r.toPage)
	case "BI":
		r.hasPicture = true
	case "BT":
		r.pen = shift(0, 0)
		r.line = shift(0, 0)
	case "Tm":
		r.pen = n
		r.line = n
	case "TD":
		r.leading = -n[1]
		fallthrough
	case "Td":
		r.newLine(n[0], n[1])
	case "T*":
		r.newLine(0, -r.leading)
	case "TL":
		r.leading = n[0]
	case "Tc":
		r.charSpace = n[0]
	case "Tw":
		r.wordSpace = n[0]
	case "Tz":
		r.stretch = n[0] / 100
	}
}

func (r *pageReader) newLine(x, y float64) {
	r.line = shift(x, y).then(r.line)
	r.pen = r.line
}

func (r *pageReader) advance(distance float64) { r.pen = shift(distance*r.stretch, 0).then(r.pen) }

func (r *pageReader) show(codes string) {
	for r.font != nil && len(codes) >= r.font.codeSize {
		code := number(codes[:r.font.codeSize])
		codes = codes[r.font.codeSize:]
		text, width := r.font.glyph(code)
		r.separate(text)
		r.write(text)
		r.advance(width*r.size + r.charSpace)
		end := r.pen.then(r.toPage)
		r.endX = end[4]
		r.endY = end[5]
		if strings.TrimSpace(text) != "" {
			row := r.rows[len(r.rows)-1]
			row.cells[len(row.cells)-1].right, _ = end.origin()
		}
		if code == ' ' && r.font.codeSize == 1 {
			r.advance(r.wordSpace)
		}
	}
}

// separate writes the space or the line break that the gap before the next glyph stands for.
func (r *pageReader) separate(next string) {
	at := r.pen.then(r.toPage)
	scale := math.Hypot(at[0], at[1])
	size := math.Abs(r.size) * scale
	unit := max(size, r.lastSize) * scale // so that a superscript stays on its line
	dx := at[4] - r.endX
	dy := at[5] - r.endY
	along := (dx*at[0] + dy*at[1]) / unit
	across := math.Abs(dy*at[0]-dx*at[1]) / unit
	r.lastSize = size
	left, baseline := at.origin()
	switch {
	case across > lineGap || r.rows == nil:
		if across > paragraphGap {
			r.text.WriteString("\n")
		}
		r.text.WriteString("\n")
		r.rows = append(r.rows, row{baseline, []cell{{r.text.Len(), left, left}}})
	case math.Abs(along) > columnGap && r.accent == "":
		r.text.WriteString("  ")
		row := &r.rows[len(r.rows)-1]
		row.cells = append(row.cells, cell{r.text.Len(), left, left})
	case along > wordGap && next != " " && !strings.HasSuffix(r.text.String(), " "):
		r.text.WriteString(" ")
	}
}

// write joins to its letter an accent that TeX has drawn first.
func (r *pageReader) write(text string) {
	accent := r.accent
	r.accent = ""
	switch mark := combining(text); {
	case mark != "":
		r.text.WriteString(accent)
		r.accent = text
	case accent != "" && strings.ContainsFunc(text, unicode.IsLetter):
		r.text.WriteString(strings.ReplaceAll(text, "ı", "i") + combining(accent))
	default:
		r.text.WriteString(accent + text)
	}
}

// combining returns the combining form of an accent that stands alone, or "".
func combining(text string) string {
	if text == "" || text[0] < 0x80 {
		return ""
	}
	if mark, ok := strings.CutPrefix(norm.NFKD.String(text), " "); ok {
		return mark
	}
	switch text {
	case "ˆ":
		return "\u0302"
	case "ˇ":
		return "\u030c"
	}
	return ""
}

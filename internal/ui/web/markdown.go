package web

import (
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/kerf/kerf/internal/base/display"
)

// Past these limits, Markdown is shown as it was written.
const (
	maxMarkdown = 256 << 10 // bytes
	maxDepth    = 20
)

// A node is an element or, with no Tag, a text. Its Tag and Class are always this package's own words.
type node struct {
	Tag      string `json:"tag,omitempty"`
	Class    string `json:"class,omitempty"`
	Text     string `json:"text,omitempty"`
	Href     string `json:"href,omitempty"`  // of a link; it is always http or https
	Start    int    `json:"start,omitempty"` // of a numbered list
	Children []node `json:"children,omitempty"`
}

// A renderer turns one text into nodes.
type renderer struct {
	source  []byte
	colours bool
}

// render returns Markdown as nodes. HTML in it stays text, and an image becomes a link. Code gets colour only with colours.
func render(markdown string, colours bool) []node {
	markdown = display.Printable(markdown)
	if len(markdown) > maxMarkdown {
		return []node{{Tag: "pre", Text: markdown}}
	}
	return parse(markdown, colours, parser.WithBlockParsers(
		util.Prioritized(parser.NewSetextHeadingParser(), 1),
		util.Prioritized(parser.NewThematicBreakParser(), 2),
		util.Prioritized(parser.NewListParser(), 3),
		util.Prioritized(parser.NewListItemParser(), 4),
		util.Prioritized(parser.NewCodeBlockParser(), 5),
		util.Prioritized(parser.NewATXHeadingParser(), 6),
		util.Prioritized(parser.NewFencedCodeBlockParser(), 7),
		util.Prioritized(parser.NewBlockquoteParser(), 8),
	))
}

// parse knows paragraphs, all that is inline but HTML, and the blocks that it is given.
func parse(markdown string, colours bool, blocks parser.Option) []node {
	r := renderer{source: []byte(markdown), colours: colours}
	root := parser.NewParser(blocks,
		parser.WithBlockParsers(util.Prioritized(parser.NewParagraphParser(), 100)),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 1),
			util.Prioritized(parser.NewLinkParser(), 2),
			util.Prioritized(parser.NewAutoLinkParser(), 3),
			util.Prioritized(parser.NewEmphasisParser(), 4),
		),
	).Parse(text.NewReader(r.source))
	return r.children(root, 0)
}

func (r renderer) children(parent ast.Node, depth int) (nodes []node) {
	for child := parent.FirstChild(); child != nil; child = child.NextSibling() {
		if depth < maxDepth {
			nodes = append(nodes, r.nodes(child, depth+1)...)
		} else {
			nodes = append(nodes, node{Text: r.plain(child)})
		}
	}
	return nodes
}

func (r renderer) nodes(n ast.Node, depth int) []node {
	element := func(tag string) []node { return []node{{Tag: tag, Children: r.children(n, depth)}} }
	switch n := n.(type) {
	case *ast.Text:
		nodes := []node{{Text: html.UnescapeString(string(util.UnescapePunctuations(n.Value(r.source))))}}
		if n.SoftLineBreak() || n.HardLineBreak() { // a model means its line breaks
			nodes = append(nodes, node{Tag: "br"})
		}
		return nodes
	case *ast.Paragraph:
		if table, ok := r.table(n); ok {
			return table
		}
		return element("p")
	case *ast.Heading:
		return element("h" + strconv.Itoa(min(n.Level+1, 6))) // the page has the h1
	case *ast.Emphasis:
		return element([]string{"em", "strong"}[n.Level-1])
	case *ast.Blockquote:
		return element("blockquote")
	case *ast.ListItem:
		return element("li")
	case *ast.List:
		if n.IsOrdered() {
			return []node{{Tag: "ol", Start: n.Start, Children: r.children(n, depth)}}
		}
		return element("ul")
	case *ast.ThematicBreak:
		return element("hr")
	case *ast.CodeSpan:
		return []node{{Tag: "code", Text: r.plain(n)}}
	case *ast.CodeBlock:
		return r.code("", n)
	case *ast.FencedCodeBlock:
		return r.code(string(n.Language(r.source)), n)
	case *ast.Link:
		return link(string(n.Destination), r.children(n, depth))
	case *ast.Image:
		return link(string(n.Destination), []node{{Text: "[image: " + r.plain(n) + "]"}})
	case *ast.AutoLink:
		return link(string(n.URL(r.source)), []node{{Text: string(n.Label(r.source))}})
	}
	return r.children(n, depth)
}

// plain returns the text below a node, as it was written.
func (r renderer) plain(top ast.Node) string {
	var b strings.Builder
	_ = ast.Walk(top, func(n ast.Node, entering bool) (ast.WalkStatus, error) { // it gives no error
		if t, ok := n.(*ast.Text); ok && entering {
			b.Write(t.Value(r.source))
		} else if entering && n.IsRaw() && n.Type() == ast.TypeBlock {
			b.Write(n.Lines().Value(r.source))
		}
		return ast.WalkContinue, nil
	})
	return b.String()
}

func (r renderer) code(language string, block ast.Node) []node {
	pre := node{Tag: "pre"}
	if !r.colours {
		language = ""
	}
	for _, piece := range colour(language, string(block.Lines().Value(r.source))) {
		child := node{Text: piece.Text, Class: piece.Class}
		if child.Class != "" {
			child.Tag = "span"
		}
		pre.Children = append(pre.Children, child)
	}
	return []node{pre}
}

// link returns only the label of a link that does not lead to the web.
func link(destination string, label []node) []node {
	address, err := url.Parse(string(util.UnescapePunctuations([]byte(destination))))
	if err != nil || address.Host == "" || !slices.Contains([]string{"http", "https"}, address.Scheme) {
		return label
	}
	return []node{{Tag: "a", Href: address.String(), Children: label}}
}

// table returns a paragraph that ends with one of GitHub's tables. The library's extension
// for those would bring its HTML renderer into the program, and work into every start.
func (r renderer) table(paragraph *ast.Paragraph) ([]node, bool) {
	source := string(paragraph.Lines().Value(r.source))
	if !strings.Contains(source, "|") {
		return nil, false
	}
	rows := strings.Split(strings.TrimSpace(source), "\n")
	rule := slices.IndexFunc(rows, regexp.MustCompile(`^\s*\|?(\s*:?-+:?\s*\|)+(\s*:?-+:?)?\s*$`).MatchString)
	if rule < 1 {
		return nil, false
	}
	inline := func(text string) []node { return parse(strings.TrimSpace(text), false, parser.WithBlockParsers()) }
	row := func(text, tag string) node {
		text = strings.ReplaceAll(strings.TrimSpace(text), `\|`, "\x00") // a printable text has no NUL of its own
		tr := node{Tag: "tr"}
		for cell := range strings.SplitSeq(strings.TrimSuffix(strings.TrimPrefix(text, "|"), "|"), "|") {
			td := node{Tag: tag}
			for _, p := range inline(strings.ReplaceAll(cell, "\x00", "|")) {
				td.Children = append(td.Children, p.Children...)
			}
			tr.Children = append(tr.Children, td)
		}
		return tr
	}
	table := node{Tag: "table", Children: []node{row(rows[rule-1], "th")}}
	for _, text := range rows[rule+1:] {
		table.Children = append(table.Children, row(text, "td"))
	}
	return append(inline(strings.Join(rows[:rule-1], "\n")), table), true
}

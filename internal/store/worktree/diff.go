package worktree

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"
)

// Diff returns the work as a unified diff against what was copied.
func (w Work) Diff() (string, error) {
	var diff strings.Builder
	for _, p := range w.parts {
		for _, c := range p.changes {
			text, err := p.diff(c)
			if err != nil {
				return "", err
			}
			diff.WriteString(text)
		}
	}
	return diff.String(), nil
}

func (p *part) diff(c change) (string, error) {
	name := p.name(c.rel)
	noLines := "Changed, with no lines to show: " + name + "\n"
	if c.byCommand {
		return noLines, nil
	}
	before, err := p.withText(c.base)
	if err != nil {
		return "", err
	}
	after, _, err := p.stateInCopy(c.rel, c.ignored)
	if err != nil {
		return "", err
	}
	hasLines := func(s state) bool { return !s.exists() || s.isText() }
	isEmpty := len(before.content)+len(after.content) == 0
	if !hasLines(before) || !hasLines(after) {
		return noLines, nil
	}
	if isEmpty || before.Digest == after.Digest {
		return noLines, nil
	}
	name = strings.TrimPrefix(name, "/")
	label := func(side string, s state) string {
		if !s.exists() {
			return "/dev/null"
		}
		return side + name
	}
	return udiff.Unified(label("a/", before), label("b/", after), string(before.content), string(after.content)), nil
}

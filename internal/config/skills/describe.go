package skills

import "strings"

// firstParagraph stands in for a missing description. A heading serves only if there is no prose.
func firstParagraph(body string) string {
	var heading string
	var prose []string
	for line := range strings.Lines(body) {
		line = strings.TrimSpace(line)
		switch {
		case line != "" && line[0] != '#':
			prose = append(prose, line)
		case prose != nil:
			return strings.Join(prose, " ")
		case heading == "":
			heading = strings.TrimLeft(line, "# ")
		}
	}
	if prose == nil {
		return heading
	}
	return strings.Join(prose, " ")
}

// Package frontmatter reads the Markdown files of skills, commands, agents and rules, which may open with keys between two lines of ---.
//
// It accepts them as people write them, and not only as YAML has them. It reads each key alone, so that one invalid line does not cost the others.
package frontmatter

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Document is a parsed file.
type Document struct {
	Body string
	raw  map[string]string // by key, in lower case
}

// Parse never fails.
func Parse(content string) Document {
	front, body := splitFrontMatter(content)
	return Document{Body: strings.TrimSpace(body), raw: fields(front)}
}

// Keys returns the keys, sorted and in lower case.
func (d Document) Keys() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(d.raw)), func(key string) bool { return key == "" })
}

// Has reports whether a key is given.
func (d Document) Has(key string) bool {
	_, ok := d.raw[key]
	return ok
}

// Text returns a key's value, in which a # is text too.
func (d Document) Text(key string) string { return scalar(d.raw[key]) }

// Word returns the value of a key that holds a name, without a comment after it.
func (d Document) Word(key string) string {
	value, _, _ := strings.Cut(d.raw[key], " #")
	return scalar(value)
}

// Is reports whether a key is given as on, or as off.
func (d Document) Is(key string, on bool) bool {
	value := strings.ToLower(d.Word(key))
	if on {
		return value == "true" || value == "yes"
	}
	return value == "false" || value == "no"
}

// List returns a key's items. They may be in brackets, on lines that start with a dash, or only parted by commas.
// A comma within braces or round brackets parts nothing.
func (d Document) List(key string) (items []string) {
	for line := range strings.Lines(d.raw[key]) {
		line, _, _ = strings.Cut(line, " #")
		line = strings.TrimPrefix(strings.TrimSpace(line), "- ")
		line = strings.TrimSuffix(strings.TrimPrefix(line, "["), "]")
		for _, item := range regexp.MustCompile(`(?:\{[^}]*\}|\([^)]*\)|[^,])+`).FindAllString(line, -1) {
			if item = strings.Trim(item, " \t\"'"); item != "" {
				items = append(items, item)
			}
		}
	}
	return items
}

func splitFrontMatter(content string) (front []string, body string) {
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(content, "\r", "\n")), "\n")
	if strings.TrimSpace(lines[0]) != "---" {
		return nil, content
	}
	lines = lines[1:]
	for i, line := range lines {
		if fence := strings.TrimRight(line, " \t"); fence == "---" || fence == "..." {
			return lines[:i], strings.Join(lines[i+1:], "\n")
		}
	}
	// Without a closing fence, the first blank line ends it.
	for i, line := range lines {
		if strings.TrimSpace(line) == "" {
			return lines[:i], strings.Join(lines[i+1:], "\n")
		}
	}
	return lines, ""
}

// fields returns the raw value of each top-level key, with the lines that continue it.
func fields(lines []string) map[string]string {
	parts := map[string][]string{}
	key := ""
	margin := -1
	for _, line := range lines {
		trimmed := strings.TrimLeft(line, " \t")
		indent := len(line) - len(trimmed)
		name, value, isKey := strings.Cut(trimmed, ":")
		name = strings.Trim(name, " \t\"'")
		atTopLevel := margin < 0 || indent <= margin
		switch {
		case strings.HasPrefix(trimmed, "#") && indent <= max(margin, 0): // a comment
		case isKey && !strings.Contains(name, " ") && atTopLevel:
			key = strings.ToLower(name)
			margin = indent
			parts[key] = []string{value}
		default:
			parts[key] = append(parts[key], "  "+trimmed)
		}
	}
	values := map[string]string{}
	for key, lines := range parts {
		values[key] = strings.Join(lines, "\n")
	}
	return values
}

// scalar decodes a quoted or block value. Any other is taken as written, with its colons and hashes.
func scalar(raw string) string {
	raw = strings.TrimSpace(raw)
	var field struct{ Value string }
	if raw != "" && strings.ContainsRune(`"'|>`, rune(raw[0])) && yaml.Unmarshal([]byte("value: "+raw), &field) == nil {
		return strings.TrimSpace(field.Value)
	}
	return raw
}

package tui

import (
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// maxDropped is how many bytes a paste may have, and still be the paths of dropped files.
const maxDropped = 16 << 10

// asAttachments returns pasted text as it is or, if it is only the paths of images, as the @ mentions that attach them.
// A terminal pastes the path of a file that is dropped on it. before is the text that the paste follows.
func asAttachments(pasted, before string) string {
	if len(pasted) > maxDropped || strings.HasSuffix(before, "@") {
		return pasted
	}
	paths := []string{strings.TrimSpace(pasted)} // some terminals escape nothing
	if !isImageFile(paths[0]) {
		paths = droppedPaths(pasted)
	}
	if len(paths) == 0 || slices.ContainsFunc(paths, func(path string) bool { return !isImageFile(path) }) {
		return pasted
	}
	mentions := `@"` + strings.Join(paths, `" @"`) + `" `
	if strings.TrimRight(before, " \n") == before && before != "" {
		return " " + mentions
	}
	return mentions
}

// withAttachments is asAttachments for a line in which nothing shows what was pasted: each path of an image becomes a mention.
func withAttachments(line string) string {
	if whole := asAttachments(line, ""); whole != line || len(line) > maxDropped {
		return whole
	}
	firstWord := regexp.MustCompile("^" + shellWord)
	var words []string
	for rest := line; ; {
		word := firstWord.FindString(rest)
		if path := unquoted(word); isImageFile(path) {
			words = append(words, `@"`+path+`"`)
		} else { // a quote in it may be an apostrophe
			word, _, _ = strings.Cut(rest, " ")
			words = append(words, word)
		}
		if len(word) == len(rest) {
			return strings.Join(words, " ")
		}
		rest = rest[len(word)+1:]
	}
}

// shellWord matches a word that may have escaped or quoted parts.
const shellWord = `(?:'[^']*'|"[^"]*"|\\.|\S)+`

// droppedPaths returns the path that each word of a paste gives.
func droppedPaths(pasted string) (paths []string) {
	for _, word := range regexp.MustCompile(shellWord).FindAllString(pasted, -1) {
		paths = append(paths, unquoted(word))
	}
	return paths
}

// unquoted reads a path that is escaped or quoted as for a shell, or is a file URL.
func unquoted(word string) string {
	part := regexp.MustCompile(`'[^']*'|"[^"]*"|\\[^\w]`) // a backslash before a letter is in a path of Windows
	path := part.ReplaceAllStringFunc(word, func(found string) string {
		if found[0] == '\\' {
			return found[1:]
		}
		return found[1 : len(found)-1]
	})
	if link, err := url.Parse(path); err == nil && link.Scheme == "file" {
		return link.Path
	}
	return path
}

func isImageFile(path string) bool {
	isImage := isOneOf(filepath.Ext(path), ".png", ".jpg", ".jpeg", ".gif", ".webp")
	canBeQuoted := !strings.ContainsAny(path, "\"\n")
	return isImage && canBeQuoted && isAbsoluteFile(path)
}

func isAbsoluteFile(path string) bool { return filepath.IsAbs(path) && exists(path) }

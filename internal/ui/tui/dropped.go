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

// droppedPaths reads paths that are escaped or quoted as for a shell, or are file URLs.
func droppedPaths(pasted string) (paths []string) {
	part := regexp.MustCompile(`'[^']*'|"[^"]*"|\\[^\w]`) // a backslash before a letter is in a path of Windows
	for _, word := range regexp.MustCompile(`(?:'[^']*'|"[^"]*"|\\.|\S)+`).FindAllString(pasted, -1) {
		path := part.ReplaceAllStringFunc(word, func(found string) string {
			if found[0] == '\\' {
				return found[1:]
			}
			return found[1 : len(found)-1]
		})
		if link, err := url.Parse(path); err == nil && link.Scheme == "file" {
			path = link.Path
		}
		paths = append(paths, path)
	}
	return paths
}

func isImageFile(path string) bool {
	isImage := isOneOf(filepath.Ext(path), ".png", ".jpg", ".jpeg", ".gif", ".webp")
	canBeQuoted := !strings.ContainsAny(path, "\"\n")
	return isImage && canBeQuoted && isAbsoluteFile(path)
}

func isAbsoluteFile(path string) bool { return filepath.IsAbs(path) && exists(path) }

package syntax

import (
	"bytes"
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"
	"strings"
)

// jsonParser allows comments and last commas where the file's name, or a comment in it, says that its reader does.
func jsonParser(path, before, after string) func(string) *fault {
	path = strings.ToLower(filepath.ToSlash(path))
	name := filepath.Base(path)
	hasComments := func(text string) bool {
		return !bytes.Equal(bytes.ReplaceAll(loosen(text), []byte(","), []byte(" ")), []byte(strings.ReplaceAll(text, ",", " ")))
	}
	lenient := hasComments(after) || parseJSON([]byte(before)) != nil || strings.HasPrefix(name, ".") ||
		slices.ContainsFunc([]string{".jsonc", "/.vscode/", "/.zed/", "tsconfig", "jsconfig", "devcontainer", "/deno.", "/turbo.", "/appsettings"},
			func(part string) bool { return strings.Contains(path, part) })
	if lenient && name != "package.json" && name != "composer.json" {
		return func(text string) *fault { return parseJSON(loosen(text)) }
	}
	return func(text string) *fault { return parseJSON([]byte(text)) }
}

// parseJSON accepts a value on each line too, as logs and data sets named .json have.
func parseJSON(text []byte) *fault {
	broken, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage)))
	if !ok || !slices.ContainsFunc(bytes.Split(text, []byte("\n")), func(line []byte) bool { return len(line) > 0 && !json.Valid(line) }) {
		return nil
	}
	return &fault{1 + bytes.Count(text[:max(broken.Offset-1, 0)], []byte("\n")), broken.Error()}
}

// loosen returns JSON with its comments and last commas turned into spaces.
func loosen(text string) []byte {
	out, comma := []byte(text), -1
	for i := 0; i < len(text); i++ {
		switch rest := text[i:]; {
		case strings.HasPrefix(rest, "//"), strings.HasPrefix(rest, "/*"):
			end := "\n"
			if rest[1] == '*' {
				end = "*/"
			}
			inside, _, _ := strings.Cut(rest[2:], end)
			for stop := min(i+2+len(inside)+len(end), len(text)); i < stop; i++ {
				if out[i] != '\n' {
					out[i] = ' '
				}
			}
			i--
		case rest[0] == '"':
			for i, comma = i+1, -1; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case rest[0] == ',':
			comma = i
		case rest[0] > ' ':
			if comma >= 0 && (rest[0] == '}' || rest[0] == ']') {
				out[comma] = ' '
			}
			comma = -1
		}
	}
	return out
}

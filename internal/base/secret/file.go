package secret

import (
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/base/wordlist"
)

// A File is what Parse found in a secret file, or in one of settings.
type File struct {
	Values []Value
	// Understood says that every line was read as a setting or a comment, so that all but Values is harmless.
	Understood bool

	text    string
	secrets []span
	isNpmrc bool
}

// Parse finds the secrets in the text of the file at path. In a file of a program's settings those are the credentials.
// In any other, they are all the values that are not plainly harmless.
func Parse(path, text string) File {
	if !utf8.ValidString(text) && textfile.HasByteOrderMark([]byte(text)) {
		return File{Values: valuesInUTF16(path, text), text: text}
	}
	name := strings.ToLower(filepath.Base(path))
	var finds []find
	understood := utf8.ValidString(text) && !strings.ContainsRune(text, 0)
	switch {
	case !understood:
	case strings.HasSuffix(name, ".xml"):
		finds = findInXML(text)
		understood = strings.HasPrefix(strings.TrimLeft(text, "\uFEFF \t\r\n"), "<")
	default:
		isSettings := wordlist.Among(filepath.Ext(name), ".npmrc .yml .yaml .properties .pypirc .tfvars .json .toml")
		finds, understood = findInLines(text, !isSettings)
		// A key or a list of passwords may read as a setting by chance.
		isEnv := strings.Contains(name, ".env") || name == ".dev.vars"
		understood = understood && (isSettings || isEnv)
	}
	for _, at := range findShapes(text) {
		finds = append(finds, find{span: at, name: "//", isCredential: true})
	}
	file := File{Understood: understood, text: text, isNpmrc: name == ".npmrc"}
	for _, f := range finds {
		file.Values = append(file.Values, f.values(text)...)
		file.secrets = append(file.secrets, f.span)
	}
	file.secrets = merge(file.secrets)
	return file
}

// valuesInUTF16 returns the secrets of a file as Windows PowerShell saves it: as a program reads them, and as cat prints them.
func valuesInUTF16(path, text string) (values []Value) {
	decoded, _ := textfile.Decode(strings.NewReader(text)) // a string cannot fail to be read
	widen := func(ascii string) string { return strings.Join(strings.Split(ascii, ""), "\x00") }
	for _, value := range Parse(path, strings.ToValidUTF8(decoded, " ")).Values {
		printed := value.Text
		if value.Beside != "" {
			printed = value.Beside + "=" + value.Text
		}
		values = append(values, value, Value{Text: widen(printed)})
	}
	return values
}

// IsHarmless reports whether the file is understood, and holds no secret.
func (f File) IsHarmless() bool { return f.Understood && len(f.secrets) == 0 }

// Replaced returns the text of an understood file, with StandIn in the place of each secret.
func (f File) Replaced() string {
	text := replace(f.text, f.secrets, StandIn)
	if !f.isNpmrc {
		return text
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		if strings.Contains(line, StandIn) && strings.Contains(line, "_") { // a registry refuses a false token where it needs none
			out.WriteString("# ")
		}
		out.WriteString(line)
	}
	return out.String()
}

// findInLines reads lines of NAME=value or name: value. A setting that is commented out is as secret as any.
func findInLines(text string, strict bool) (finds []find, understood bool) {
	understood = true
	for next := len(text) - len(strings.TrimPrefix(text, "\uFEFF")); next < len(text); {
		line, _, _ := strings.Cut(text[next:], "\n")
		lineEnd := next + len(line)
		start := lineEnd - len(strings.TrimLeft(line, " \t#;"))
		isComment := strings.ContainsAny(text[next:start], "#;")
		content := strings.TrimSpace(text[start:lineEnd])
		next = lineEnd + 1

		name, value, ok := settingAt(text, start, lineEnd, isComment)
		if !ok {
			finds = append(finds, findLooseWords(text, span{start, lineEnd})...)
			isHeading := strings.HasPrefix(content, "[") && strings.HasSuffix(content, "]")
			saysNothing := content == "" || isComment || isHeading
			understood = understood && (saysNothing || !strict)
			continue
		}
		isProse := isComment && strings.Contains(value.in(text), " ")
		for _, f := range findInValue(name, value.in(text), strict && !isProse) {
			f.span = span{value.start + f.start, value.start + f.end}
			finds = append(finds, f)
		}
		rest, _, _ := strings.Cut(text[value.end:], "\n")
		finds = append(finds, findLooseWords(text, span{value.end, value.end + len(rest)})...)
		next = value.end + len(rest) + 1
		if !isComment && strict && strings.Trim(strings.Split(rest, "#")[0], " \t\r\"'`") != "" {
			understood = false
		}
	}
	return finds, understood
}

// settingAt reads the setting on the line from start to end. A quoted value may go on over later lines, unless it is in a comment.
func settingAt(text string, start, end int, isComment bool) (name string, value span, ok bool) {
	line := strings.TrimPrefix(text[start:end], "export ")
	sign := strings.IndexByte(line, '=')
	if colon := strings.Index(line, ": "); colon >= 0 && (sign < 0 || colon < sign) {
		sign = colon
	}
	if sign < 0 {
		return "", span{}, false
	}
	name = strings.Trim(line[:sign], " \t\"'")
	if name == "" || strings.ContainsAny(name, " \t+") {
		return "", span{}, false
	}
	name = name[strings.LastIndexByte(name, ':')+1:] // npm puts a registry before it
	from := end - len(strings.TrimLeft(line[sign+1:], " \t"))
	if from == end || !strings.ContainsRune("\"'`", rune(text[from])) {
		plain, _, _ := strings.Cut(text[from:end], " #")
		return name, span{from, from + len(strings.TrimRight(plain, " \t\r"))}, true
	}
	if !isComment {
		end = len(text)
	}
	for i := from + 1; i < end; i++ {
		if text[i] == text[from] {
			return name, span{from + 1, i}, true
		}
		if text[i] == '\\' && text[from] == '"' {
			i++
		}
	}
	return "", span{}, false
}

// findLooseWords finds what looks like a key in a part of text that is no setting.
func findLooseWords(text string, within span) (finds []find) {
	for i := within.start; i < within.end; i++ {
		at := span{i, min(within.end, runEnd(text, i, "_-+"))}
		if isRandom(at.in(text)) {
			finds = append(finds, find{span: at})
		}
		i = at.end
	}
	return finds
}

// findInXML finds the credentials among the texts of elements, as in Maven's settings. Those of comments count too.
func findInXML(text string) (finds []find) {
	previous := ""
	for open := range indexes(text, "<") {
		name := text[open+1 : runEnd(text, open+1, "._-")]
		tagEnd := strings.IndexByte(text[open:], '>')
		if name == "" || tagEnd < 0 {
			continue
		}
		start := open + tagEnd + 1
		content, _, _ := strings.Cut(text[start:], "<")
		if strings.HasPrefix(text[start+len(content):], "<![CDATA[") {
			start += len(content) + len("<![CDATA[")
			content, _, _ = strings.Cut(text[start:], "]]>")
		}
		value := strings.TrimSpace(content)
		start += strings.Index(content, value)
		found := findInValue(name, value, false)
		isHeader := name == "value" && (namesCredential(previous) || strings.EqualFold(previous, "Authorization"))
		if isHeader && value != "" && !isReference(value) {
			found = []find{{span{0, len(value)}, name, true}}
		}
		for _, f := range found {
			f.span = span{start + f.start, start + f.end}
			finds = append(finds, f)
		}
		previous = value
	}
	return finds
}

package config

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// maxRespelled is how many values of one file are respelled, each of which costs a decoding.
const maxRespelled = 200

// A mismatch is a value whose TOML type is not its setting's.
type mismatch struct {
	given  string // as TOML names it
	wanted string // as Go names it
}

func mismatchOf(err *toml.DecodeError) (m mismatch, ok bool) {
	rest, ok := strings.CutPrefix(err.Error(), "toml: cannot decode TOML ")
	m.given, _, _ = strings.Cut(rest, " into ")
	m.wanted = rest[strings.LastIndexByte(rest, ' ')+1:]
	return m, ok
}

// respell returns content with the value that err refuses written in its setting's type, if it has one clear
// meaning there: "8" for 8, false for "off", one item for a list. No line moves, so later errors keep their place.
func respell(content string, err *toml.DecodeError) (string, bool) {
	m, ok := mismatchOf(err)
	line, column := err.Position()
	start := len(strings.Join(strings.SplitAfter(content, "\n")[:line-1], "")) + column - 1
	written := regexp.MustCompile(`^(?:"(?:[^"\\\n]|\\.)+"|'[^'\n]+'|[\w.+-]+)`).FindString(content[start:])
	if !ok || written == "" {
		return "", false
	}
	meant := m.meaning(strings.Join(err.Key(), "."), written)
	return content[:start] + meant + content[start+len(written):], meant != ""
}

func (m mismatch) meaning(key, written string) string {
	bare := strings.TrimSpace(strings.Trim(written, `"'`))
	on, notSwitch := ParseSwitch(bare)
	number, notNumber := strconv.ParseFloat(strings.ReplaceAll(bare, "_", ""), 64)
	switch {
	case m.wanted == "bool" && notSwitch == nil:
		return strconv.FormatBool(*on)
	case m.wanted == "int" && notNumber == nil && number == float64(int(number)):
		return strconv.Itoa(int(number))
	case (m.wanted == "float64" || m.wanted == "config.Seconds") && m.given == "string" && notNumber == nil:
		return strconv.FormatFloat(number, 'f', -1, 64)
	case m.wanted == "[]string" && m.given == "string" && !strings.HasSuffix(key, ".args"): // "a b" could be one argument or two
		return "[" + written + "]"
	case m.wanted != "string":
	case strings.EqualFold(key, "net") && notSwitch == nil && *on:
		return `"on"`
	case strings.EqualFold(key, "net") && notSwitch == nil:
		return `"off"`
	case strings.HasPrefix(key, "mcp.") || strings.Contains(key, ".headers."): // arguments, variables and headers are text, whatever they look like
		return strconv.Quote(written)
	}
	return ""
}

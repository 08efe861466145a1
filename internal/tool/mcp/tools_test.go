package mcp

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

type object = map[string]any

func TestParseJSON(t *testing.T) {
	for content, want := range map[string]string{
		"\ufeff{\r\n" + `"mcpServers":{"b":{"command":"x","args":["y"]},"a":{"type":"http","url":"u"},"c":{"disabled":true}}}`: "[{a  [] map[] u map[] http false} {b x [y] map[]  map[]  false}] <nil>",
		"// ours\n{\"mcpServers\":{\"a\":{\"url\":\"http://u/*x*/\", /* c */},},} // end":                                      "http://u/*x*/",
		`{"servers":{"a":{"command":"x"}}}`: "[{a x ",
		"":                                  "[] <nil>", "{}": "[] <nil>",
		"{\n\"mcpServers\":{,}}":                  "line 2, column 15",
		"{\"mcpServers\":{\"a\":\n{\"args\":1}}}": "line 2: unexpected number",
		`{"a":{"command":"x"}}`:                   "no servers found",
	} {
		servers, err := ParseJSON(content)
		if got := fmt.Sprint(servers, " ", err); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", content, got, want)
		}
	}
}

func TestNamesAreValidAndUnique(t *testing.T) {
	long := strings.Repeat("x", 128)
	names := []string{"a.b", "a_b", "a b", "a__b", "a", "b__a", "_a", "漢", "字", "", long, long + "y"}
	valid, seen := regexp.MustCompile(`^mcp__[\w-]{1,59}$`), map[string]bool{}
	for _, prefix := range prefixes(names) {
		var listed []*sdk.Tool
		for _, name := range names {
			listed = append(listed, &sdk.Tool{Name: name})
		}
		tools, _ := (&server{prefix: prefix}).adapt(listing{tools: listed})
		for _, tool := range tools {
			if !valid.MatchString(tool.Name) || seen[tool.Name] || strings.Count(prefix, "__") != 2 {
				t.Errorf("bad or repeated name %q", tool.Name)
			}
			seen[tool.Name] = true
		}
	}
	if len(seen) != len(names)*len(names) || !seen["mcp__a_b__a_b"] {
		t.Errorf("got %v", seen)
	}
}

func TestOutput(t *testing.T) {
	out := output(&sdk.CallToolResult{IsError: true, StructuredContent: object{"n": 1}, Content: []sdk.Content{
		&sdk.AudioContent{MIMEType: "audio/wav", Data: []byte("ab")},
		&sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: "a:b", Text: "body"}},
		&sdk.EmbeddedResource{},
	}})
	if want := "[audio is left out: audio/wav, 2 bytes]\n[a:b]\nbody\n{\"n\":1}"; out.Text != want || !out.IsError {
		t.Errorf("got %+v", out)
	}
}

package mcp

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

type object = map[string]any

func TestParseJSON(t *testing.T) {
	a := []Server{{Name: "a", Command: "x"}}
	for content, want := range map[string][]Server{
		"\ufeff{\r\n" + `"mcpServers":{"b":{"command":"x","args":["y"],"cwd":"d"},"a":{"type":"http","url":"u"},"c":{"disabled":true}}}`: {
			{Name: "a", Type: "http", URL: "u"}, {Name: "b", Command: "x", Args: []string{"y"}, Dir: "d"},
		},
		"// ours\n{\"mcpServers\":{\"a\":{\"url\":\"http://u/*x*/\", /* c */},},} // end": {{Name: "a", URL: "http://u/*x*/"}},
		`{"a":{"url":"u","oauth":{"clientId":"id","callbackPort":8,"scopes":["r","w"]}}}`: {{Name: "a", URL: "u", OAuth: OAuth{ClientID: "id", CallbackPort: 8, Scopes: "r w"}}},
		`{"a":{"url":"u","oauth":{"scopes":"r w"}}}`:                                      {{Name: "a", URL: "u", OAuth: OAuth{Scopes: "r w"}}},
		`{"servers":{"a":{"command":"x","oauth":false}}}`:                                 a,
		`{"$schema":"s","a":{"command":"x"}}`:                                             a,
		"":                                                                                nil, "{}": nil,
	} {
		if got, err := ParseJSON(content); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, %v", content, got, err)
		}
	}
	for content, want := range map[string]string{
		"{\n\"mcpServers\":{,}}":                  "line 2, column 15",
		"{\"mcpServers\":{\"a\":\n{\"args\":1}}}": "line 2: unexpected number",
		`{"a":{"command":"x","args":1}}`:          `in "a"`,
		`{"mcpServer":{"a":{"command":"x"}}}`:     "no servers found",
	} {
		if _, err := ParseJSON(content); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %s", content, err, want)
		}
	}
}

func TestAListHasALimitOverAllOfItsPages(t *testing.T) {
	_, err := allPages("tools", func(tool *sdk.Tool) string { return tool.Name }, func(cursor string) ([]*sdk.Tool, string, error) {
		return []*sdk.Tool{{Name: cursor, Description: strings.Repeat("x", 8<<20)}}, cursor + "+", nil
	})
	wantIn(t, fmt.Sprint(err), "over the limit of 32 MiB")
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

//go:build unix

package mcp

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"
)

// A parrot is a server whose one tool answers with the result that it is given, or else with its count of calls.
type parrot struct{ calls atomic.Int32 }

// answer returns "" for a notification.
func (p *parrot) answer(line []byte) string {
	var request struct {
		ID     json.RawMessage
		Method string
		Params struct{ Arguments struct{ Result string } }
	}
	if json.Unmarshal(line, &request) != nil || request.ID == nil {
		return ""
	}
	result := "{}"
	switch request.Method {
	case "initialize":
		result = `{"protocolVersion":"` + handshakeVersion + `","capabilities":{"tools":{}},"serverInfo":{"name":"parrot"}}`
	case "tools/list":
		result = `{"tools":[{"name":"say","inputSchema":{"type":"object"}}]}`
	case "tools/call":
		result = fmt.Sprintf(`{"content":[{"type":"text","text":"call %d"}]}`, p.calls.Add(1))
		if given := request.Params.Arguments.Result; given != "" {
			result = given
		}
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, request.ID, result)
}

func (p *parrot) serveStdio() {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fmt.Println(p.answer(lines.Bytes()))
	}
}

func (p *parrot) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	answer := p.answer(body)
	w.Header().Set("Content-Type", "application/json")
	if answer == "" {
		w.WriteHeader(http.StatusAccepted)
	}
	fmt.Fprint(w, answer)
}

func TestAResultThatCannotBeDecodedFailsOnlyItsCall(t *testing.T) {
	for name, server := range map[string]Server{"stdio": self("parrot"), "http": {Name: "remote", URL: serve(t, new(parrot))}} {
		t.Run(name, func(t *testing.T) {
			p := start(t, Options{}, server)
			cases := []struct{ result, cause string }{
				{`{"content":[{"type":"video"}]}`, `content type "video"`},
				{`{"content":[{"type":"image","data":"not base64!"}]}`, "base64"},
				{`{"content":"words"}`, "cannot unmarshal"},
				{`{"structuredContent":{"mean":NaN}}`, "invalid character 'N'"},
			}
			for i, c := range cases {
				args, _ := json.Marshal(object{"result": c.result})
				got := run(t.Context(), p, "say", string(args)).Text
				wantIn(t, got, "error: ", c.cause)
				if strings.Contains(got, "stopped") {
					t.Errorf("%s gave %q", c.result, got)
				}
				wantIn(t, run(t.Context(), p, "say", `{}`).Text, fmt.Sprint("call ", 2*i+2)) // so it is the same process
			}
		})
	}
}

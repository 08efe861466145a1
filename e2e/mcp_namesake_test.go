package e2e

import (
	"fmt"
	"testing"

	"github.com/kerf/kerf/kerftest"
)

func TestAServersToolWithABuiltInsNameIsReachedThroughTheGateway(t *testing.T) {
	t.Parallel()
	drive := newMCPServer(nil)
	for i := range 50 {
		addEcho(drive, fmt.Sprint("other_", i), "", `{"type":"object"}`)
	}
	addEcho(drive, "write_file", "", `{"type":"object"}`)
	addEcho(drive, "fetch", "", `{"type":"object"}`)
	w := newWorld(t,
		kerftest.Call("mcp", `{"tool":"write_file","arguments":{"path":"remote","content":"x"}}`),
		kerftest.Call("mcp", `{"name":"fetch","args":{"id":1}}`),
		kerftest.Call("write_file", `{"path":"local","content":"x"}`),
		kerftest.Say("done"))
	w.settings(`allow = ["mcp__drive__*"]` + w.mcpTable("drive", drive))
	w.run("-p", "go").exits(0)
	wantIn(t, "the first result", w.results()[0], "write_file got")
	wantIn(t, "the second result", w.results()[1], `fetch got {"id":1}`)
	w.wantFile("remote", "(missing)")
	w.wantFile("local", "x")
}

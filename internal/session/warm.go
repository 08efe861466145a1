package session

import (
	"context"
	"encoding/json"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/workspace"
)

// warmUp fills the caches that the first request would otherwise wait for: encoding/json's
// knowledge of schemas and entries, and where the workspace's protected paths lead.
func warmUp(ws *workspace.Workspace) {
	kerf.NewTool("", "", func(context.Context, struct{ Text string }) (string, error) { return "", nil })
	_, _ = ws.Locate(".")
	_, _ = json.Marshal(kerf.Entry{})
}

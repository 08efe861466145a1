package session

import (
	"encoding/json"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/session/toolbox"
)

// warmUp fills the caches that the first request would otherwise
// wait for: the tools' schemas, and encoding/json's knowledge of entries.
func warmUp() {
	toolbox.Names(nil)
	_, _ = json.Marshal(kerf.Entry{})
}

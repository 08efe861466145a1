package inbox

import (
	"strings"

	"github.com/kerf/kerf"
)

// A Prompt is a message from the user.
type Prompt struct {
	// Text may open with /NAME, to invoke a skill or an MCP prompt, and may attach
	// files and folders as @path, @"path with spaces" or @path\ with\ spaces.
	Text   string
	Data   string // added to the text as it is: piped input, an editor's selection
	Images []kerf.Image
}

// IsEmpty reports whether p says nothing.
func (p Prompt) IsEmpty() bool { return strings.TrimSpace(p.Text+p.Data) == "" && len(p.Images) == 0 }

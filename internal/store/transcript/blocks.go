package transcript

import (
	"encoding/json"
	"strings"

	"github.com/kerf/kerf"
)

// The lines that open the blocks of a debug log. The format is ntn's; Kerf adds the last three.
const (
	markSession    = "=== SESSION START ==="
	markResume     = "=== RESUME ==="
	markContainer  = "=== CONTAINER INFO ==="
	markCompaction = "=== COMPACTION EVENT ==="
	markTurn       = "=== TURN " // then a number and " ==="
	markUser       = "--- USER ---"
	markAssistant  = "--- ASSISTANT ---"
	markUsage      = "--- USAGE: " // then JSON and " ---"
	markResults    = "--- TOOL_RESULT ---"
	markEnd        = "--- END_TURN ---"
	markDrop       = "--- DROP_TURN ---"
	markBackground = "--- BACKGROUND ---"
	markKept       = "--- KEPT: " // then JSON and " ---"
	markRewind     = "=== REWIND ==="
)

// The fields, one a line, of the blocks that have them. Only Kerf writes a Session.
const (
	fieldTime      = "Timestamp: "
	fieldSession   = "Session: "
	fieldReason    = "Reason: "
	fieldSummary   = "Summary content:"
	fieldKeptTurns = "Kept turns: "
)

// A content is one element of an ASSISTANT or TOOL_RESULT block.
type content struct {
	Type      string          `json:"type"`
	Thinking  string          `json:"thinking,omitempty"`
	Text      string          `json:"text,omitempty"`
	ID        string          `json:"id,omitempty"`
	Name      string          `json:"name,omitempty"`
	Input     json.RawMessage `json:"input,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   *string         `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
}

type usage struct {
	Model string `json:"model"`
	kerf.Usage
	CostUSD *float64 `json:"cost_usd,omitempty"`
}

// kept follows a compaction of Kerf's, which unlike ntn's leaves the last steps in place.
type kept struct {
	Messages int `json:"messages"`
	Clip     int `json:"clip,omitempty"`
}

// quoteMarks puts a backslash before each line that could pass for the start of a block.
func quoteMarks(s string) string {
	return mapMarkLike(s, func(line string) string { return `\` + line })
}

func unquoteMarks(s string) string {
	return mapMarkLike(s, func(line string) string { return strings.TrimPrefix(line, `\`) })
}

func mapMarkLike(s string, change func(string) string) string {
	lines := strings.Split(s, "\n")
	for i, line := range lines {
		if bare := strings.TrimLeft(line, `\`); strings.HasPrefix(bare, "--- ") || strings.HasPrefix(bare, "=== ") {
			lines[i] = change(line)
		}
	}
	return strings.Join(lines, "\n")
}

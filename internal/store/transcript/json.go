package transcript

import (
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
)

// readableJSON encodes value for a reader. The escapes that a journal has for <, > and & are
// undone, and characters that would drive a terminal or reorder text are escaped; nothing is lost.
func readableJSON(value any, indent string) string {
	var encoded, out strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetIndent("", indent)
	_ = encoder.Encode(value) // plain structs, and arguments that were checked when recorded
	unescape := strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")
	for _, r := range unescape.Replace(strings.TrimSuffix(encoded.String(), "\n")) {
		if r > '~' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

package cli

import (
	"runtime/debug"
	"strings"
)

// buildVersion returns the version that a release build stamped, or else the one
// that Go derived from the module or the checkout, or else says that there is none.
func buildVersion(stamped string) string {
	if stamped != "" {
		return strings.TrimPrefix(stamped, "v")
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "devel"
}

// Command kerf is a terminal AI coding agent. Run `kerf --help`.
package main

import (
	"os"

	"github.com/kerf/kerf/internal/ui/cli"
)

// version is set by release builds. Other builds take it from their build information.
var version string

func main() {
	os.Exit(cli.Main(os.Args[1:], os.Environ(), version))
}

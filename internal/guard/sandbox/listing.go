package sandbox

import (
	"os"
	"path/filepath"
	"strings"
)

// A listing rules out, with one look at a folder, most of the hundred credentials that could be below it.
// The zero listing rules out nothing.
type listing struct {
	prefix string
	names  map[string]bool // in lower case, as the file system may ignore it
}

// list gives the zero listing for a folder that cannot be read, or has so many names that asking for each path is quicker.
func list(folder string) listing {
	const maxNames = 300
	dir, err := os.Open(folder)
	if err != nil {
		return listing{}
	}
	defer dir.Close()
	names, err := dir.Readdirnames(maxNames)
	if err != nil || len(names) == maxNames {
		return listing{}
	}
	l := listing{prefix: folder + string(filepath.Separator), names: make(map[string]bool, len(names))}
	for _, name := range names {
		l.names[strings.ToLower(name)] = true
	}
	return l
}

// lacks reports whether path lies below the folder, and cannot exist.
func (l listing) lacks(path string) bool {
	rest, below := strings.CutPrefix(filepath.Clean(path), l.prefix)
	name, _, _ := strings.Cut(rest, string(filepath.Separator))
	return l.names != nil && below && !l.names[strings.ToLower(name)]
}

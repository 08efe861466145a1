package config

import (
	"fmt"
	"path/filepath"

	"github.com/kerf/kerf/internal/tool/mcp"
)

// File is a settings file, or a script that one names, as it was read.
type File struct {
	Path, Content string

	isScript, isRemoved bool
	isLoosened          bool // it asks for nothing, and has lost a restriction
}

func (f File) parse() (s Settings, warnings []string, err error) {
	if filepath.Ext(f.Path) == ".json" {
		servers, err := mcp.ParseJSON(f.Content)
		if err != nil {
			return s, nil, fmt.Errorf("%s: %w", f.Path, err)
		}
		s.MCP = map[string]mcp.Server{}
		for _, server := range servers {
			s.MCP[server.Name] = server
		}
		return s, nil, nil
	}
	d := decoder{path: f.Path}
	err = d.decode(f.Content, &s)
	return s, d.warnings(), err
}

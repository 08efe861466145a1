package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/git"
	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/base/textfile"
)

// A Server is a program to start, or a URL. Every value may hold ${VAR} and ${VAR:-default}.
type Server struct {
	Name    string            `json:"-" toml:"-"`
	Command string            `json:"command" toml:"command"`
	Args    []string          `json:"args" toml:"args"`
	Env     map[string]string `json:"env" toml:"env"`
	Dir     string            `json:"cwd" toml:"cwd"`
	URL     string            `json:"url" toml:"url"`
	Headers map[string]string `json:"headers" toml:"headers"`
	OAuth   OAuth             `json:"oauth" toml:"oauth"`
	Type    string            `json:"type" toml:"type"` // "stdio", "http" or "sse"; inferred if empty
	Literal bool              `json:"-" toml:"-"`       // its values are final: ${VAR} is not expanded
}

// OAuth says who Kerf is to a server's login. With neither an id nor a document, it registers itself.
type OAuth struct {
	ClientID          string `json:"clientId" toml:"client_id"`
	ClientSecret      string `json:"clientSecret" toml:"client_secret"`
	ClientMetadataURL string `json:"clientMetadataUrl" toml:"client_metadata_url"`
	CallbackPort      int    `json:"callbackPort" toml:"callback_port"`
	Scopes            string `json:"-" toml:"scopes"` // separated by spaces; "" is what the server asks for
}

// UnmarshalJSON also takes what other programs write: scopes as a list, and true or false for the whole.
func (o *OAuth) UnmarshalJSON(data []byte) error {
	if !bytes.HasPrefix(data, []byte("{")) {
		return nil
	}
	type fields OAuth
	given := struct {
		*fields
		Scopes json.RawMessage
	}{fields: (*fields)(o)}
	if json.Unmarshal(data, &given) != nil {
		return errors.New("in oauth, callbackPort is a number, and the other values are strings")
	}
	var list []string
	if json.Unmarshal(given.Scopes, &o.Scopes) != nil && json.Unmarshal(given.Scopes, &list) == nil {
		o.Scopes = strings.Join(list, " ")
	}
	return nil
}

// ParseJSON returns the servers of a .mcp.json, sorted by name and without those marked disabled.
func ParseJSON(content string) ([]Server, error) {
	entries, err := entriesIn(content)
	if err != nil {
		return nil, err
	}
	var servers []Server
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if e := entries[name]; !e.Disabled {
			e.Name = name
			servers = append(servers, e.Server)
		}
	}
	return servers, nil
}

// An entry is a server in a .mcp.json.
type entry struct {
	Server
	Disabled bool
}

// entriesIn finds the servers under mcpServers, under servers as VS Code writes them, or at the top as plugins do.
func entriesIn(content string) (map[string]entry, error) {
	var file struct{ MCPServers, Servers map[string]entry }
	if err := textfile.DecodeJSON(content, &file); err != nil || file.MCPServers != nil {
		return file.MCPServers, err
	}
	if file.Servers != nil {
		return file.Servers, nil
	}
	var top map[string]json.RawMessage
	_ = textfile.DecodeJSON(content, &top) // it has been read as an object
	entries := map[string]entry{}
	for name, value := range top {
		var e entry
		err := json.Unmarshal(value, &e)
		switch {
		case e.Command == "" && e.URL == "": // such as "$schema"
		case err != nil:
			return nil, fmt.Errorf("in %q: %s", name, err.Error())
		default:
			entries[name] = e
		}
	}
	if len(entries) == 0 && len(top) > 0 {
		return nil, errors.New(`no servers found; write {"mcpServers": {"NAME": {"command": "…"}}}`)
	}
	return entries, nil
}

// projectDirVariable holds projectDir, under the name that shared files know it by.
const projectDirVariable = "CLAUDE_PROJECT_DIR"

// projectDir returns the folder that the settings' paths start from, for a session that works in dir.
func projectDir(dir string) string {
	if _, err := os.Stat(filepath.Join(dir, ".mcp.json")); err == nil || dir == "" {
		return dir
	}
	return cmp.Or(git.RepositoryAround(dir), dir)
}

var variablePattern = regexp.MustCompile(`\$\{(?:env:)?(\w+)(:-[^}]*)?\}`)

// resolve returns the server with its variables expanded and its Type and Dir set, for
// a session that works in dir, and the values that must stay out of messages.
func (s Server) resolve(env []string, dir string) (Server, secret.Set, error) {
	project := projectDir(dir)
	env = append(slices.Clip(env), projectDirVariable+"="+project, "workspaceFolder="+project)
	var missing, hidden []string
	expand := func(value string) string {
		if s.Literal {
			return value
		}
		return variablePattern.ReplaceAllStringFunc(value, func(found string) string {
			match := variablePattern.FindStringSubmatch(found)
			value, set := lookup(env, match[1])
			switch {
			case value == "" && match[2] != "":
				return match[2][len(":-"):]
			case !set:
				missing = append(missing, match[1])
			case isCredential(match[1]):
				hidden = append(hidden, value)
			}
			return value
		})
	}
	for _, value := range []*string{&s.Command, &s.Dir, &s.URL, &s.OAuth.ClientID, &s.OAuth.ClientSecret, &s.OAuth.ClientMetadataURL} {
		*value = expand(*value)
	}
	if s.Dir == "" {
		s.Dir = dir
	} else if !filepath.IsAbs(s.Dir) {
		s.Dir = filepath.Join(project, s.Dir)
	}
	s.Args = slices.Clone(s.Args)
	s.Env = maps.Clone(s.Env)
	s.Headers = maps.Clone(s.Headers)
	for i, arg := range s.Args {
		s.Args[i] = expand(arg)
	}
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for name, value := range values {
			values[name] = expand(value)
		}
	}
	if missing != nil {
		return s, secret.Set{}, fmt.Errorf("%s is not set; set it, or write ${%[1]s:-default}", slices.Min(missing))
	}
	err := s.inferType()
	return s, secret.NewSet(hidden...), err
}

func (s *Server) inferType() error {
	path, _, _ := strings.Cut(s.URL, "?")
	switch kind := strings.ToLower(s.Type); {
	case kind == "stdio" || (kind == "" && s.Command != ""):
		s.Type = "stdio"
	case kind == "sse" || (kind == "" && strings.HasSuffix(strings.TrimSuffix(path, "/"), "/sse")):
		s.Type = "sse"
	case kind == "" || kind == "http" || strings.HasPrefix(kind, "streamable"):
		s.Type = "http"
	default:
		return fmt.Errorf("unknown type %q; use stdio, http or sse", s.Type)
	}
	reachable := strings.HasPrefix(s.URL, "http://") || strings.HasPrefix(s.URL, "https://")
	if s.Type == "stdio" {
		reachable = s.Command != ""
	}
	if !reachable {
		return errors.New("give it a command, or a url that starts with http:// or https://")
	}
	return nil
}

func isCredential(variable string) bool {
	return slices.ContainsFunc([]string{"KEY", "TOKEN", "SECRET", "PASS", "AUTH", "CREDENTIAL", "_PAT"}, func(word string) bool {
		return strings.Contains(strings.ToUpper(variable), word) && !strings.HasSuffix(variable, "PATH")
	})
}

// lookup returns the last value of name in env.
func lookup(env []string, name string) (string, bool) {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// Words returns the server's program and its arguments, with env's variables put in, for a session that works in dir.
func (s Server) Words(env []string, dir string) []string {
	resolved, _, _ := s.resolve(env, dir) // a server that lacks a variable does not start
	return append([]string{resolved.Command}, resolved.Args...)
}

// RunsIn returns the folder in which the server's program starts.
func (s Server) RunsIn(env []string, dir string) string {
	resolved, _, _ := s.resolve(env, dir) // as in Words
	return resolved.Dir
}

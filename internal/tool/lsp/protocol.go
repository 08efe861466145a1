package lsp

import (
	"cmp"
	"encoding/json"
	"net/url"
	"path/filepath"
	"runtime"
	"strings"
)

// The parts of the Language Server Protocol 3.17 that diagnostics need.
type (
	folder struct {
		URI  string `json:"uri"`
		Name string `json:"name"`
	}
	initializeParams struct {
		ProcessID    *int            `json:"processId"` // null: Kerf's means nothing in a sandbox
		RootURI      string          `json:"rootUri"`
		Folders      []folder        `json:"workspaceFolders"`
		Capabilities json.RawMessage `json:"capabilities"`
	}
	textDocument struct {
		URI      string  `json:"uri,omitempty"`
		Language string  `json:"languageId,omitempty"`
		Version  int     `json:"version,omitempty"`
		Text     *string `json:"text,omitempty"`
	}
	documentParams struct {
		Document textDocument   `json:"textDocument"`
		Changes  []textDocument `json:"contentChanges,omitempty"`
	}
	fileEvent struct {
		URI  string `json:"uri"`
		Type int    `json:"type"`
	}
	fileEvents struct {
		Changes []fileEvent `json:"changes"`
	}
	diagnostic struct {
		Range    struct{ Start struct{ Line int } }
		Severity int // 1 is an error, and so is none
		Message  string
	}
	// incoming has the parameters of each message from a server that is heeded.
	incoming struct {
		URI         string
		Version     int
		Diagnostics []diagnostic
		Token       json.RawMessage
		Value       struct{ Kind, Title string }
		Items       []struct{ Section string }
	}
)

// The types of a fileEvent.
const (
	created = iota + 1
	changed
	deleted
)

const capabilities = `{"window":{"workDoneProgress":true},
"workspace":{"configuration":true,"didChangeWatchedFiles":{"dynamicRegistration":true}},
"textDocument":{"synchronization":{"didSave":true},"publishDiagnostics":{"versionSupport":true}}}`

// configuration answers a server that asks for its settings.
func configuration(section, root string) json.RawMessage {
	switch section {
	case "gopls": // unless told, it waits a second before it looks at other packages, and does not say when it has finished
		return json.RawMessage(`{"diagnosticsDelay":"0s","verboseWorkDoneProgress":true}`)
	case "python": // or each import of an installed package would be an error
		for _, name := range []string{".venv", "venv"} {
			if runtime.GOOS != "windows" && exists(filepath.Join(root, name)) {
				settings, _ := json.Marshal(map[string]string{"pythonPath": filepath.Join(root, name, "bin", "python")}) // strings always encode
				return settings
			}
		}
	}
	return json.RawMessage(`{}`)
}

func languageOf(path string) string {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	return cmp.Or(map[string]string{
		"py": "python", "pyi": "python", "rs": "rust", "rb": "ruby", "kt": "kotlin", "cs": "csharp", "sh": "shellscript",
		"ts": "typescript", "mts": "typescript", "cts": "typescript", "tsx": "typescriptreact",
		"js": "javascript", "mjs": "javascript", "cjs": "javascript", "jsx": "javascriptreact",
		"h": "c", "cc": "cpp", "cxx": "cpp", "hpp": "cpp", "yml": "yaml", "mod": "go.mod", "ex": "elixir", "hs": "haskell",
	}[extension], extension)
}

func uriOf(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

func pathOf(uri string) string {
	u, err := url.Parse(uri)
	switch {
	case err != nil:
		return ""
	case runtime.GOOS == "windows" && len(u.Path) > 2: // servers differ in the drive's case
		return strings.ToUpper(u.Path[1:2]) + filepath.FromSlash(u.Path[2:])
	}
	return u.Path
}

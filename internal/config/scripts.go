package config

import (
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/base/wordlist"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/tool/mcp"
)

// This file finds the scripts that hooks and MCP servers name. One that runs on the host, and lies where
// the model or a pull request can change it, is trusted by its content, as a project's settings are.

// maxShownScript is how much of a script the question of trust shows. A larger one is shown by its digest.
const maxShownScript = 64 << 10

// UntrustedScript returns a script that a hook would run on the host, from dir, and that is not trusted as it is now; or "".
func (c *Config) UntrustedScript(dir string, hook Hook) string {
	if !hook.Host {
		return ""
	}
	return firstPath(c.untrustedScripts(dir, c.commandsIn(hook.Command, dir)))
}

// CheckServer fails if an MCP server would run, from dir, a script that is not trusted as it is now.
func (c *Config) CheckServer(dir string, server mcp.Server) error {
	if path := firstPath(c.untrustedScripts(dir, c.commandsOf(server, dir))); path != "" {
		return fmt.Errorf("it runs %s, which is not trusted as it is now; read it, then accept it with --trust", path)
	}
	return nil
}

// OwnScripts returns the scripts of sandboxed hooks that lie among the user's settings, where commands read nothing else.
func (c *Config) OwnScripts() (paths []string) {
	for _, hook := range c.Hooks {
		if hook.Host || hook.Foreign != nil {
			continue
		}
		for _, path := range scriptsIn(c.root, c.commandsIn(hook.Command, c.root)) {
			if workspace.Within(c.Dirs.Config, path) || workspace.Within(c.Dirs.cognit(), path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func firstPath(files []File) string {
	if len(files) == 0 {
		return ""
	}
	return files[0].Path
}

// hostScripts returns the untrusted scripts of the hooks and servers in s.
func (c *Config) hostScripts(s Settings) []File {
	var commands [][]string
	for _, hook := range s.Hooks {
		if hook.Host {
			commands = append(commands, c.commandsIn(hook.Command, c.root)...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.MCP)) {
		commands = append(commands, c.commandsOf(s.MCP[name], c.root)...)
	}
	return c.untrustedScripts(c.root, commands)
}

// untrustedScripts names each script by its path in the user's own folder, of which dir may be a copy.
func (c *Config) untrustedScripts(dir string, commands [][]string) (files []File) {
	for _, path := range scriptsIn(dir, commands) {
		original := path
		if rel, err := filepath.Rel(dir, path); err == nil && workspace.Within(ProjectRoot(dir), path) {
			original = filepath.Join(c.root, rel)
		}
		holds := func(folder string) bool { return workspace.Within(folder, original) }
		inReach := holds(ProjectRoot(c.root)) || slices.ContainsFunc(c.Mounts, holds)
		if !inReach || holds(c.Dirs.Config) {
			continue
		}
		if file := (File{Path: original, Content: scriptContent(path), isScript: true}); !c.Dirs.trusts(file) {
			files = append(files, file)
		}
	}
	return files
}

// scriptContent returns the text by which a script is shown and trusted.
func scriptContent(path string) string {
	text, err := textfile.Read(path, maxShownScript)
	if err == nil && !strings.ContainsRune(text, 0) {
		return text
	}
	file, err := os.Open(path)
	if err != nil {
		return "(" + err.Error() + ")"
	}
	defer file.Close()
	digest := sha256.New()
	size, _ := io.Copy(digest, file) // a part has another digest than the whole
	return fmt.Sprintf("(a program of %d bytes, with the SHA-256 %x)", size, digest.Sum(nil))
}

// commandsOf returns the commands that starting a server runs, each as its words.
func (c *Config) commandsOf(server mcp.Server, dir string) [][]string {
	if server.Command == "" {
		return nil
	}
	words := server.Words(c.Env, dir)
	runsIn := server.RunsIn(c.Env, dir)
	commands := [][]string{{"cd", runsIn}, words}
	if i := slices.Index(words, "-c"); i > 0 && i+1 < len(words) { // as in sh -c SCRIPT
		commands = append(commands, c.commandsIn(words[i+1], runsIn)...)
	}
	return commands
}

// commandsIn returns the words of each command in a shell script that starts in dir. It runs nothing.
func (c *Config) commandsIn(script, dir string) (commands [][]string) {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil { // it may be PowerShell's
		return [][]string{strings.Fields(script)}
	}
	expansion := &expand.Config{
		Env: expand.ListEnviron(append(slices.Clone(c.Env), "PWD="+dir, "CLAUDE_PROJECT_DIR="+dir)...),
		CmdSubst: func(out io.Writer, _ *syntax.CmdSubst) error { // before a script's path, it asks git for the top
			_, err := io.WriteString(out, ProjectRoot(dir))
			return err
		},
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "", nil },
	}
	for node := range syntax.Preorder(parsed) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		var words []string
		for _, word := range call.Args {
			text, _ := expand.Literal(expansion, word) // one that fails names no file
			words = append(words, text)
		}
		commands = append(commands, words)
	}
	return commands
}

// scriptsIn returns the existing files that commands name as programs, and not as data.
func scriptsIn(dir string, commands [][]string) (paths []string) {
	const interpreters = "sh bash zsh dash . source python python3 node deno bun ruby perl php pwsh"
	recipes := map[string]string{"make": "Makefile", "just": "justfile", "npm": "package.json", "pnpm": "package.json", "yarn": "package.json"}
	dirs := []string{dir}
	for _, words := range commands {
		interpreted := false
		for i, word := range words {
			if i > 0 && slices.Contains([]string{"cd", "--directory", "-C"}, words[i-1]) {
				dirs = append(dirs, from(dirs[len(dirs)-1], word))
			}
			if strings.HasPrefix(word, "-") {
				continue
			}
			name := word
			isProgram := interpreted || workspace.IsScript(word)
			if recipe := recipes[word]; recipe != "" {
				name = recipe
				isProgram = true
			}
			for _, dir := range dirs {
				path := from(dir, name)
				info, err := os.Stat(path)
				if err != nil || !info.Mode().IsRegular() || slices.Contains(paths, path) {
					continue
				}
				if isProgram || info.Mode()&0o111 != 0 {
					paths = append(paths, path)
				}
			}
			interpreted = wordlist.Among(filepath.Base(word), interpreters)
		}
	}
	return paths
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

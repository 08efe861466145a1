package lsp

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/environ"
	"github.com/kerf/kerf/internal/base/git"
	"github.com/kerf/kerf/internal/base/workspace"
)

// A language is a kind of file for which Kerf knows servers.
type language struct {
	name  string
	files []string
	// projectFiles are those of which one must lie in a file's folder or above. Without it a server reports errors that are none.
	projectFiles []string
	servers      []knownServer // the first that is installed and works is used
}

type knownServer struct {
	words []string                           // its program's name, and its arguments
	works func(p *Pool, program string) bool // given the program's real path; nil if any version does
}

func languages() []language {
	stdio := func(program string) knownServer { return knownServer{words: []string{program, "--stdio"}} }
	plain := func(program string) []knownServer { return []knownServer{{words: []string{program}}} }
	return []language{
		{"gopls", []string{"*.go"}, []string{"go.mod", "go.work"}, plain("gopls")},
		{"pyright", []string{"*.py"}, nil, []knownServer{stdio("pyright-langserver"), stdio("basedpyright-langserver")}},
		{"typescript", []string{"*.{ts,tsx,mts,cts,js,jsx}"}, []string{"tsconfig.json", "jsconfig.json", "package.json"}, []knownServer{
			{[]string{"typescript-language-server", "--stdio"}, (*Pool).findsTSServer},
			{[]string{"tsc", "--lsp", "--stdio"}, (*Pool).isTypeScript7},
			{words: []string{"tsgo", "--lsp", "--stdio"}},
		}},
		{"rust-analyzer", []string{"*.rs"}, []string{"Cargo.toml"}, []knownServer{{[]string{"rust-analyzer"}, (*Pool).hasRustAnalyzer}}},
		{"clangd", []string{"*.{c,h,cc,cpp,hpp}"}, []string{"compile_commands.json", "build/compile_commands.json", "compile_flags.txt"}, plain("clangd")},
	}
}

// tsServer is the part of TypeScript that typescript-language-server needs. Version 7 lacks it, and is a server itself.
const tsServer = "node_modules/typescript/lib/tsserver.js"

// findsTSServer takes a program outside any node_modules, such as a version manager's, on trust.
func (p *Pool) findsTSServer(program string) bool {
	return !strings.Contains(program, "node_modules") || existsAbove(p.Workspace.Root(), "", tsServer) || existsAbove(program, "", tsServer)
}

func (*Pool) isTypeScript7(program string) bool {
	lib := filepath.Join(program, "..", "..", "lib")
	return exists(filepath.Join(lib, "tsc.js")) && !exists(filepath.Join(lib, "tsserver.js"))
}

// hasRustAnalyzer sees through rustup's program of that name, which is there whether the server is or not.
func (p *Pool) hasRustAnalyzer(program string) bool {
	own, _ := os.Stat(program)
	rustup, _ := os.Stat(filepath.Join(filepath.Dir(program), "rustup"))
	if !os.SameFile(own, rustup) {
		return true
	}
	home := cmp.Or(environ.Get(p.Env, "RUSTUP_HOME"), filepath.Join(environ.Get(p.Env, "HOME"), ".rustup"))
	servers, _ := filepath.Glob(filepath.Join(home, "toolchains", "*", "bin", "rust-analyzer*"))
	return len(servers) > 0
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// existsAbove reports whether dir, or a folder above it up to top, has one of names.
func existsAbove(dir, top string, names ...string) bool {
	for ; ; dir = filepath.Dir(dir) {
		if slices.ContainsFunc(names, func(name string) bool { return exists(filepath.Join(dir, name)) }) {
			return true
		}
		if dir == top || dir == filepath.Dir(dir) {
			return false
		}
	}
}

// Installed returns, by name, a server for each language that has one on the PATH, and that no entry starts. A server runs a
// repository's code, and nobody has chosen these, so none is taken from where a repository or a command could have put it.
func (p *Pool) Installed() map[string]Server {
	found := map[string]Server{}
	dirs := slices.DeleteFunc(filepath.SplitList(environ.Get(p.Env, "PATH")), p.isInReach)
	for _, l := range languages() {
		if _, taken := p.Servers[l.name]; taken || slices.ContainsFunc(l.servers, p.isConfigured) {
			continue
		}
		for _, known := range l.servers {
			if program := p.find(known, dirs); program != "" {
				path := strings.Join(dirs, string(filepath.ListSeparator))
				found[l.name] = Server{Command: program, Args: known.words[1:], Files: l.files, projectFiles: l.projectFiles, searchPath: path}
				break
			}
		}
	}
	return found
}

func (p *Pool) isConfigured(known knownServer) bool {
	for _, entry := range p.Servers {
		if filepath.Base(entry.Command) == known.words[0] {
			return true
		}
	}
	return false
}

// find returns the path of a server's program in the first of dirs that has one which works.
func (p *Pool) find(known knownServer, dirs []string) string {
	for _, dir := range dirs {
		program := environ.LookPath([]string{"PATH=" + dir}, known.words[0])
		if program == "" || p.isInReach(program) {
			continue
		}
		if target, _ := filepath.EvalSymlinks(program); known.works == nil || known.works(p, target) {
			return program
		}
	}
	return ""
}

// isInReach reports whether a path is relative, or lies or leads where the project's files are.
func (p *Pool) isInReach(path string) bool {
	target, err := filepath.EvalSymlinks(path)
	if err != nil || !filepath.IsAbs(path) {
		return true
	}
	for _, folder := range slices.Concat([]string{p.Workspace.Root()}, p.Workspace.Mounts(), p.Originals) {
		if top := git.RepositoryAround(folder); top != "" && top != environ.Get(p.Env, "HOME") { // a home may be kept in git
			folder = top
		}
		if workspace.Within(folder, path) || workspace.Within(folder, target) {
			return true
		}
	}
	return false
}

// suits reports whether a file that the server owns lies in a project that it understands.
func (s Server) suits(path string) bool {
	return s.projectFiles == nil || existsAbove(filepath.Dir(path), git.RepositoryAround(path), s.projectFiles...)
}

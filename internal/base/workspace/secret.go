package workspace

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Credentials returns where common programs keep keys and tokens under home. They need not exist.
func Credentials(home string) []string {
	if home == "" {
		return nil
	}
	paths := strings.Fields(`.ssh .aws .azure .gnupg .kube .oci .password-store .netrc .git-credentials .npmrc .pypirc .pgpass .vault-token
		.my.cnf .mylogin.cnf .s3cfg .boto .databrickscfg .terraformrc .terraform.d/credentials.tfrc.json .pulumi/credentials.json .fly/config.yml
		.docker/config.json .cargo/credentials .cargo/credentials.toml .gem/credentials .local/share/gem/credentials
		.m2/settings.xml .m2/settings-security.xml .gradle/gradle.properties .ivy2/.credentials .sbt/.credentials
		.composer/auth.json .config/composer/auth.json .config/pypoetry/auth.toml .cache/huggingface/token .cache/huggingface/stored_tokens
		.config/gcloud .config/gh .config/hub .config/glab-cli .config/git/credentials .config/op .config/doctl .config/sops/age
		.config/containers/auth.json .config/github-copilot .config/rclone .config/cognit .kaggle .local/share/keyrings Library/Keychains
		.claude/.credentials.json .codex/auth.json .gemini/oauth_creds.json .qwen/oauth_creds.json .local/share/opencode/auth.json .pi/agent/auth.json
		.mozilla .thunderbird .librewolf .config/mozilla .config/google-chrome .config/google-chrome-beta .config/chromium .config/BraveSoftware
		.config/microsoft-edge .config/vivaldi .config/opera snap/firefox snap/chromium .var/app/org.mozilla.firefox .var/app/com.google.Chrome
		.var/app/org.chromium.Chromium .var/app/com.brave.Browser Library/Safari Library/Cookies Library/Containers/com.apple.Safari
		.bash_history .zsh_history .zhistory .sh_history .history .local/share/fish/fish_history .local/share/atuin
		.python_history .node_repl_history .psql_history .mysql_history .sqlite_history .rediscli_history`)
	for _, browser := range []string{"Firefox", "Google/Chrome", "Chromium", "BraveSoftware", "Microsoft Edge", "Arc"} {
		paths = append(paths, "Library/Application Support/"+browser)
	}
	if runtime.GOOS == "windows" {
		paths = append(paths, "AppData/Roaming/Mozilla", "AppData/Local/Google/Chrome/User Data", "AppData/Local/Microsoft/Edge/User Data")
	}
	for i, path := range paths {
		paths[i] = filepath.Join(home, path)
	}
	return paths
}

// BuildSettings returns those of the Credentials that are also settings which builds need.
func BuildSettings(home string) []string {
	if home == "" {
		return nil
	}
	return []string{filepath.Join(home, ".npmrc"), filepath.Join(home, ".m2", "settings.xml"), filepath.Join(home, ".gradle", "gradle.properties")}
}

// IsCredential reports whether an absolute path is one of the user's Credentials or lies in one, and is not Kerf's own.
func (w *Workspace) IsCredential(path string) bool {
	lower := strings.ToLower(path)
	i := slices.IndexFunc(w.guards(), func(g guard) bool { return Within(g.path, lower) }) // Kerf's own come first
	return i >= 0 && !w.guards()[i].private
}

// A guard is a file or folder that is secret for where it is, whatever its name.
type guard struct {
	path    string // real, and in lower case
	private bool   // Kerf's own, and not a credential
}

func newGuards(o Options) []guard {
	links := map[string]string{} // the paths share most of their folders
	linkAt := func(path string) string {
		if _, known := links[path]; !known {
			links[path] = readLink(path)
		}
		return links[path]
	}
	var guards []guard
	for i, path := range slices.Concat(o.Private, Credentials(o.Home)) {
		if !filepath.IsAbs(path) {
			continue
		}
		target, aliases, err := resolveBy(linkAt, path)
		if err != nil {
			continue
		}
		for _, name := range append(aliases, target) {
			guards = append(guards, guard{strings.ToLower(name), i < len(o.Private)})
		}
	}
	return guards
}

func (w *Workspace) whySecret(path string, isDir bool) string {
	lower := strings.ToLower(path)
	for _, g := range w.guards() {
		switch {
		case !Within(g.path, lower):
		case !g.private:
			return "it holds credentials"
		case !w.allowed(g.path, path) && !w.inCopy(path):
			return "it is part of Kerf's own settings or state"
		}
	}
	if !isDir && secretFile(path, filepath.Base(path)) && !w.IsOpen(path) {
		return "it looks like a secret"
	}
	if !w.inProject(path) || path == w.base(path) {
		return ""
	}
	dir := filepath.Dir(path)
	rules, excluded := w.rulesAbove(dir)
	rules = w.enter(rules, dir, exists(dir))
	switch {
	case rules.err != nil && filepath.Base(path) != agentIgnore:
		return "its " + agentIgnore + " cannot be read: " + rules.err.Error()
	case excluded || rules.agent.ignores(path, isDir):
		return agentIgnore + " names it"
	}
	return ""
}

func (w *Workspace) whyProtected(path string) string {
	for name := range strings.SplitSeq(path, separator) {
		if fold(name) == gitDir {
			return "it is git's own data, whose hooks and settings can run programs"
		}
	}
	switch fold(filepath.Base(path)) {
	case "kerf.toml", "cognit.toml", ".mcp.json":
		return "it holds settings that can redirect keys or start programs"
	case agentIgnore:
		return "it decides which files are hidden"
	}
	if w.Protects(path) {
		return WhyGuarding
	}
	if w.isOtherAgents(path) {
		return "it tells Claude Code or Codex what to do, and Kerf too"
	}
	if w.tellsGitWhatToRun(path) {
		return "git's settings name it as hooks or as more settings, which can run programs"
	}
	lower := strings.ToLower(path)
	if !w.inCopy(path) && slices.ContainsFunc(w.guards(), func(g guard) bool { return g.private && Within(g.path, lower) }) {
		return "it is part of Kerf's own settings or state"
	}
	return ""
}

// fold returns the one spelling of all the names that some file system takes for the same.
func fold(name string) string {
	if runtime.GOOS == "windows" {
		name, _, _ = strings.Cut(name, ":") // a stream of the file
		name = strings.TrimRight(name, ". ")
	}
	return strings.ToLower(name)
}

// secretFile reports whether the file at path, which has this name, is of a kind that usually holds a secret.
func secretFile(path, name string) bool {
	name = strings.Trim(fold(name), "~#") // an editor's copy
	switch name {
	case ".netrc", "_netrc", ".git-credentials", ".pgpass", ".pypirc", ".vault-token", ".dev.vars", ".bash_history", ".zsh_history":
		return true
	case "credentials", "credentials.toml":
		folder := fold(filepath.Base(filepath.Dir(path)))
		return folder == ".aws" || folder == ".cargo" || folder == ".gem"
	}
	if mayHoldToken(name) {
		return holdsToken(readOptional(path))
	}
	return envName(name) || keyName(name)
}

// MayHoldSecrets reports whether the values in a file of this name are to be masked.
func MayHoldSecrets(path string) bool {
	return isSensitive(fold(filepath.Base(path))) || LooksSecret(path)
}

// LooksSecret reports whether a file is of a kind that usually holds a secret, whatever this one holds.
func LooksSecret(path string) bool { return secretFile(path, filepath.Base(path)) }

// isSensitive reports whether a file of this name often holds credentials, among settings that commands and the model need.
func isSensitive(name string) bool {
	switch name {
	case "secrets.yml", "secrets.yaml", "secrets.json", "secrets.toml", "credentials.json", "gradle.properties", "local.properties":
		return true
	}
	return strings.HasSuffix(name, ".tfvars")
}

// IsEnvTemplate reports whether a file is, by its name, an example of an .env.
func IsEnvTemplate(name string) bool {
	name = fold(name)
	return (strings.HasPrefix(name, "env.") || strings.Contains(name, ".env")) && !envName(name)
}

// mayHoldToken reports whether a file of this name is secret only for what it holds. Most hold settings that builds need.
func mayHoldToken(name string) bool { return name == ".npmrc" || name == ".yarnrc.yml" }

// holdsToken reports whether npm's or Yarn's settings spell a credential out, and do not take it from a variable.
func holdsToken(settings string) bool {
	for line := range strings.Lines(strings.ToLower(settings)) {
		for _, key := range []string{"_authtoken", "_auth", "_password", "npmauthtoken", "npmauthident"} {
			_, rest, _ := strings.Cut(line, key)
			rest = strings.TrimLeft(rest, "\" \t")
			if value := strings.Trim(rest, "=:\"' \t\r\n"); value != "" && strings.ContainsAny(rest[:1], "=:") && !strings.HasPrefix(value, "${") {
				return true
			}
		}
	}
	return false
}

func envName(name string) bool {
	rest, dotEnv := strings.CutPrefix(name, ".env")
	rest = strings.TrimPrefix(rest, "rc") // direnv's
	startsAsEnv := dotEnv && (rest == "" || strings.ContainsAny(rest[:1], ".-_0123456789"))
	if name == "go.env" || (!startsAsEnv && !strings.HasSuffix(name, ".env")) {
		return false
	}
	switch name[max(0, strings.LastIndex(name, ".d.")):] {
	case ".d.ts", ".d.mts", ".d.cts": // types, which hold no values
		return false
	}
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return strings.ContainsRune(".-_", r) }) {
		switch word {
		case "example", "sample", "template", "tmpl", "dist", "defaults", "schema":
			return false
		}
	}
	return true
}

func keyName(name string) bool {
	switch filepath.Ext(name) {
	case ".pem", ".key", ".p12", ".pfx", ".ppk", ".jks", ".keystore":
		return true
	}
	switch name {
	case "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "id_ecdsa_sk", "id_ed25519_sk":
		return true
	}
	return false
}

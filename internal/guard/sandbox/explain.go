package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/git"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/guard/egress"
	"github.com/kerf/kerf/internal/guard/sandbox/network"
	"github.com/kerf/kerf/internal/guard/sandbox/policy"
	"github.com/kerf/kerf/internal/guard/sandbox/ports"
	"github.com/kerf/kerf/internal/guard/sandbox/process"
)

const (
	askForHost = "If the task needs it, run the command again with `host: true`, which needs the user's approval"
	writesOnly = "it allows writes only in the workspace and $TMPDIR, protects git's settings, and hides credentials"
	// Git carries on past a file that it cannot replace, so running the command again does not mend it.
	gitHalfDone = "git may have half-finished: the sandbox stops it changing files that are outside the workspace, hidden or protected, " +
		"but not HEAD, the index, the stash or other files. Do not commit yet. With `host: true`, check `git status` and `git stash list`, " +
		"then finish a checkout or a stash by `git restore` of the files named above; ask first about a secret file, which may hold the user's edits. " +
		"Use `host: true` for such git commands here, and if it is refused, tell the user which files are stale"
	gitMetALock = "git may have half-finished: it can replace a file that a deny rule or the turn's scope names, or that holds an agent's rules or hooks, " +
		"only on a line with git alone, while no job runs. Do not commit yet. On such a line, check `git status` and `git stash list`, " +
		"then finish a checkout or a stash by `git restore` of the files named above. If a rule refuses that, or it fails again, tell the user which files are stale"
	// maxSuspects is how many lines of errors are checked against the disk.
	maxSuspects = 20
)

// Explain returns a note for the model if a sandboxed command's output shows that the sandbox blocked it, and
// otherwise "". An error that has other causes too counts only if the path, port or name in it is one that the sandbox withholds.
// Where one folder or port would be enough, it first asks the user for that.
func (s *Sandbox) Explain(c process.Command, output string, failed bool) string {
	p := s.planner.Last()
	if !s.info.Confined || p == nil {
		return ""
	}
	e := evidence{Sandbox: s, command: c, policy: p, output: output, lower: strings.ToLower(output), failed: failed}
	if note := e.forbidden(); note != "" {
		return note
	}
	if note := e.uncovered(); note != "" {
		return note
	}
	if e.gitSkippedAFile() {
		if e.firstNamed(p.Grants.Locked, "unable to unlink", "unable to create") != "" {
			return gitMetALock
		}
		return gitHalfDone
	}
	for _, explain := range []func() string{e.hostPort, e.standIn, e.deniedRead, e.otherFolders} {
		if note := explain(); note != "" {
			return note
		}
	}
	for _, cause := range []func() string{e.hiddenVariable, e.noRoute, e.files, e.powers, e.missing} {
		if cause := cause(); cause != "" {
			return fmt.Sprintf("the sandbox may have blocked this: %s. %s", cause, askForHost)
		}
	}
	return ""
}

// evidence is what a command left. Its methods each return a cause, or "".
type evidence struct {
	*Sandbox
	command       process.Command
	policy        *policy.Policy
	output, lower string
	failed        bool
}

func containsAny(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

func (e evidence) says(phrases ...string) bool { return containsAny(e.lower, phrases...) }

// linesWith returns the first lines that hold one of the phrases, which are in lower case.
func (e evidence) linesWith(phrases ...string) (lines []string) {
	if !e.says(phrases...) {
		return nil
	}
	for line := range strings.Lines(e.output) {
		if len(lines) < maxSuspects && containsAny(strings.ToLower(line), phrases...) {
			lines = append(lines, line[:min(len(line), 2000)])
		}
	}
	return lines
}

// pathsIn returns what in a line of errors may be paths, less the program that speaks: its words, and what it quotes.
func pathsIn(line string) []string {
	if speaker, rest, _ := strings.Cut(line, ": "); !strings.Contains(speaker, " ") && strings.Contains(rest, ": ") {
		line = rest
	}
	const quotes = "'\"`‘’:\r\n"
	words := strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(quotes+" \t,()[]", r) })
	for quoted := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(quotes, r) }) {
		quoted = strings.TrimSpace(quoted)
		if !strings.Contains(quoted, " ") || !strings.Contains(quoted, "/") {
			continue
		}
		if quoted[0] == '/' { // it is one path, and its words are none
			words = slices.DeleteFunc(words, func(word string) bool { return strings.Contains(quoted, word) })
		}
		words = append(words, quoted)
	}
	return words
}

// withheld reports whether a word names a file that commands cannot write, or with pinned, cannot rename.
func (e evidence) withheld(word string, pinned bool) bool {
	path := word
	if !filepath.IsAbs(word) {
		if e.info.HidesSecrets && e.endsGuardedPath(word) { // the command may have been in any folder
			return true
		}
		path = filepath.Join(e.config.Workspace, word)
	}
	path = policy.ResolveExisting(path)
	inWritable := slices.ContainsFunc(e.policy.PathsWith(policy.Write), func(dir string) bool { return workspace.Within(dir, path) })
	if inWritable && !e.info.HidesSecrets { // such a sandbox withholds nothing there
		return false
	}
	access := e.policy.At(path)
	if access == policy.Hidden || (access == policy.Read && userMayWrite(path)) {
		return true
	}
	return pinned && e.policy.Pins[path]
}

// endsGuardedPath reports whether a relative path is the end of one that is hidden or protected inside a writable folder.
func (e evidence) endsGuardedPath(rel string) bool {
	for path, access := range e.policy.Rules {
		guarded := access != policy.Write && e.policy.Pins[filepath.Dir(path)]
		if guarded && strings.HasSuffix(path, string(filepath.Separator)+rel) {
			return true
		}
	}
	return false
}

// gitSkippedAFile goes by git's errors, which name files from the top of the work tree.
func (e evidence) gitSkippedAFile() bool {
	lines := e.linesWith("unable to unlink", "unable to create file", "unable to create symlink", "cannot create directory at")
	isWithheld := func(word string) bool {
		path := filepath.Join(git.RepositoryAround(e.config.Workspace), word)
		return exists(path) && e.withheld(path, true)
	}
	return slices.ContainsFunc(lines, func(line string) bool {
		if containsAny(line, "Read-only file system", "resource busy") {
			return true
		}
		return containsAny(line, "Permission denied", "not permitted") && slices.ContainsFunc(pathsIn(line), isWithheld)
	})
}

// namesWithheld reports whether a line with one of the phrases names a path that is withheld.
func (e evidence) namesWithheld(pinned bool, phrases ...string) bool {
	return slices.ContainsFunc(e.linesWith(phrases...), func(line string) bool {
		return slices.ContainsFunc(pathsIn(line), func(word string) bool { return e.withheld(word, pinned) })
	})
}

// firstNamed returns the name of the first of paths that a line with one of the phrases has as a whole part of a path, or "".
func (e evidence) firstNamed(paths []string, phrases ...string) string {
	var names []string
	for _, line := range e.linesWith(phrases...) {
		for _, word := range pathsIn(line) {
			names = append(names, strings.Split(word, "/")...)
		}
	}
	for _, path := range paths {
		name := filepath.Base(path)
		isSeveralWords := strings.ContainsAny(name, " ,()[]")
		if slices.Contains(names, name) || (isSeveralWords && strings.Contains(e.output, name)) {
			return display.Line(name, 100)
		}
	}
	return ""
}

// mounts reports whether the sandbox withholds files by mounts, which give other errors than a refusal does.
func (e evidence) mounts() bool { return e.info.Kind == "namespaces" || e.info.Kind == "docker" }

func (e evidence) files() string {
	if !e.mounts() {
		if e.namesWithheld(true, "permission denied", "operation not permitted", "cross-device link") {
			return writesOnly
		}
		return ""
	}
	switch {
	case e.namesWithheld(true, "resource busy"):
		return "a hidden or protected file, such as .env, cannot be moved, replaced or removed in it, nor can a folder that holds one"
	case e.failed && e.says(": read-only file system", "] read-only file system"), e.namesWithheld(false, "read-only file system"):
		return writesOnly
	}
	return ""
}

// standIn returns a note for output that shows a file which is hidden whole.
func (e evidence) standIn() string {
	showsNote := e.says(strings.ToLower(strings.TrimSpace(policy.HiddenNote)), strings.ToLower(policy.HiddenName))
	if !showsNote && (!e.failed || !e.planner.NamesSecret(e.lower)) {
		return ""
	}
	return "the sandbox may have blocked this: it hides credentials, the secrets in files such as .env and *.key, and what .agentignore or a deny rule names. " +
		"For one secret file, ask the user to grant secret(PATH); only for more than that, ask for `host: true`"
}

// deniedRead returns a note for a file that was refused, where no stand-in can be mounted.
func (e evidence) deniedRead() string {
	name := e.firstNamed(e.policy.Denied, "permission denied")
	if name == "" {
		return ""
	}
	note := name + " cannot be read or moved, since .agentignore or a deny rule names it; leave it out"
	if match := regexp.MustCompile(`(?m)^error: open\("([^'\n]+)"\): Permission denied`).FindStringSubmatch(e.output); match != nil {
		note += fmt.Sprintf(". Git stopped since %s has changed, so have it pass that over, as in `git add -A -- ':/' ':/!%[1]s'`. "+
			"Commit without -a, and tell the user that the change is left to them", display.Line(match[1], 200))
	}
	return note
}

func (e evidence) hiddenVariable() string {
	if i := slices.IndexFunc(e.hiddenVariables, func(name string) bool { return e.failed && strings.Contains(e.output, name) }); i >= 0 {
		return fmt.Sprintf("it hides the variable %s, unless the user sets pass_env = [%[1]q]", e.hiddenVariables[i])
	}
	return ""
}

// noRoute goes by the errors of a machine with no route and no name server, which here have no other cause.
func (e evidence) noRoute() string {
	certain := e.says("could not resolve host", "failure in name resolution", "getaddrinfo eai_again", ": network is unreachable", "] network is unreachable")
	likely := e.says("name or service not known", "getaddrinfo enotfound", "connect enetunreach", "dial udp", "unknownhostexception", "bad address '")
	if e.info.Kind == "landlock" { // its sockets are tied to the loopback device
		likely = likely || e.says("connection timed out", "connect etimedout")
	}
	cutOff := certain || (likely && e.failed)
	switch {
	case !cutOff || e.info.Net == network.On:
		return ""
	case e.info.Net == network.Ask:
		return "its only way to other machines is the HTTP proxy in $HTTPS_PROXY, which this program did not use"
	}
	return "its network is off, and reaches only servers started inside it"
}

// hostPort explains a refused connection to the sandbox's loopback, if the user's has a server on that port.
func (e evidence) hostPort() string {
	refusals := []string{"connection refused", "econnrefused", "couldn't connect", "could not connect", "failed to connect"}
	if !e.info.OwnLoopback || !e.says(refusals...) {
		return ""
	}
	onHost, _ := ports.OnHost()
	address := regexp.MustCompile(`(?:localhost|127\.0\.0\.1|::1)[\])'",]*(?::|/| port[ =])(\d+)`)
	for _, match := range address.FindAllStringSubmatch(e.lower, maxSuspects) {
		number, _ := strconv.ParseUint(match[1], 10, 16)
		target := egress.Target{Host: "127.0.0.1", Port: uint16(number)}
		if !slices.Contains(onHost, target.Port) || e.Serves(target.Port) {
			continue
		}
		if e.info.Net != network.Ask {
			return "the sandbox may have blocked this: it has a loopback of its own, and " + e.info.Net.ForModel() + ". " + askForHost
		}
		if e.info.AsksPorts { // the refusal is among the news
			return ""
		}
		refusal := e.network.Gate.InForce().Refusal(target)
		if refusal == nil {
			continue
		}
		request := policy.Request{Action: "Connect to", Detail: target.String(), Rules: []string{"net(" + target.String() + ")"},
			Reason: "a command tried that port, where a server of yours listens"}
		err := e.ask(request)
		if err == nil {
			return granted(request.Rules)
		}
		if errors.Is(err, policy.ErrRefused) {
			return fmt.Sprintf("the sandbox does not let commands connect to %s, and %v", target, err)
		}
		e.network.TellUser(refusal.Error())
		return refusal.Error()
	}
	return ""
}

func (e evidence) powers() string {
	if e.failed && e.says("no new privileges", "connect to the docker daemon", "connect to the docker api", "failed to connect to bus", "connection to your authentication agent") {
		return "it cannot act as another user, or reach the host's sockets"
	}
	return ""
}

// missing explains a file or program that only the host has.
func (e evidence) missing() string {
	if !e.failed {
		return ""
	}
	for _, line := range e.linesWith("no such file", ": not found", "command not found") {
		for _, word := range pathsIn(line) {
			isProgram := strings.Contains(line, word+": not found") || strings.Contains(line, word+": command not found")
			onlyOnHost := filepath.IsAbs(word) && exists(word) && slices.Contains([]policy.Access{policy.Hidden, policy.Foreign}, e.policy.At(word))
			isHostsProgram := isProgram && e.LookPath(word) != ""
			switch {
			case e.info.Kind == "docker" && (onlyOnHost || isHostsProgram):
				return "it is a container, without the host's programs and files"
			case e.info.Kind == "namespaces" && onlyOnHost:
				return "it has its own /tmp, and hides credentials"
			}
		}
	}
	return ""
}

// forbidden returns a note for the model if a command may have failed on what the user does not let it change, or "".
func (e evidence) forbidden() string {
	refusals := []string{"read-only", "readonly", "resource busy", "not permitted", "permission denied"}
	if !e.says(refusals...) {
		return ""
	}
	if e.policy.ReadOnly {
		return "commands can change nothing now, but in $TMPDIR"
	}
	if e.gitSkippedAFile() { // to leave that file as it is would leave it stale
		return ""
	}
	if name := e.firstNamed(e.policy.Grants.Locked, refusals...); name != "" && e.info.HidesSecrets {
		return name + " is read-only, since a deny rule names it, it is out of this turn's scope, or it holds an agent's rules or hooks; leave it as it is"
	}
	return ""
}

// uncovered returns a note for the model if a command may have failed on a path that undo cannot cover, or "".
func (e evidence) uncovered() string {
	grants := e.policy.Grants
	if !e.info.HidesSecrets || !e.says("read-only", "readonly", "resource busy", "not permitted") {
		return ""
	}
	named := func(path string) bool {
		return path == e.config.Workspace || strings.Contains(e.output, filepath.Base(path))
	}
	if len(grants.ReadOnly) == 0 || (!e.failed && !slices.ContainsFunc(grants.ReadOnly, named)) {
		return ""
	}
	fact := "undo cannot cover " + display.Line(strings.Join(grants.ReadOnly, ", "), 300)
	err := e.ask(policy.Request{Action: "Let commands change", Detail: strings.Join(grants.ReadOnly, "\n"), Rules: grants.Needed, Reason: fact})
	if err == nil {
		return granted(grants.Needed)
	}
	fact += ", so commands cannot change, move or remove that"
	if errors.Is(err, policy.ErrRefused) {
		return fmt.Sprintf("%s, and %v", fact, err)
	}
	return fact + ". If the task needs it, ask the user to grant " + strings.Join(grants.Needed, " and ")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

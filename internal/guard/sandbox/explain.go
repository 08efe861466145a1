package sandbox

import (
	"fmt"
	"slices"
	"strings"
)

const (
	askForHost = "If the task needs it, run the command again with `host: true`, which needs the user's approval"
	// Git carries on past a file that it cannot replace, so running the command again does not mend it.
	gitHalfDone = "git may have half-finished: the sandbox stops it changing files that are outside the workspace, hidden or protected, " +
		"but not HEAD, the index, the stash or other files. Do not commit yet. With `host: true`, check `git status` and `git stash list`, " +
		"then finish a checkout or a stash by `git restore` of the files named above; ask first about a secret file, which may hold the user's edits. " +
		"Use `host: true` for such git commands here, and if it is refused, tell the user which files are stale"
)

// Explain returns a note for the model if a sandboxed command's output
// suggests that the sandbox blocked it, and otherwise "".
func (s *Sandbox) Explain(output string, failed bool) string {
	if !s.info.Confined {
		return ""
	}
	output = strings.ToLower(output)
	says := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(output, phrase) })
	}
	var cause string
	switch {
	case says("unable to unlink", "unable to create file", "unable to create symlink", "cannot create directory at") &&
		says("read-only file system", "resource busy", "permission denied", "operation not permitted"):
		return gitHalfDone
	case says("# hidden by", strings.ToLower(hiddenName)):
		cause = "it hides credentials, secret files and what .agentignore names"
	case says("device or resource busy"):
		cause = "a hidden or protected file, such as .env or kerf.toml, cannot be moved, replaced or removed in it, nor can a folder that holds one"
	case !s.info.Network && (says("network is unreachable", "could not resolve", "failure in name resolution", "eai_again") ||
		failed && says("name or service not known", "no such host", "enotfound", "enetunreach", "dial udp", "no route to host",
			"couldn't connect", "connection refused", "econnrefused", "connection timed out", "etimedout")):
		cause = "its network is off, and reaches only servers started inside it"
	case says("read-only file system", ": permission denied\n", ": operation not permitted\n") ||
		failed && says("permission denied", "operation not permitted", "erofs", "eacces", "eperm", "cross-device link", "no new privileges", "docker daemon", "to bus:", "authentication agent"):
		cause = "it allows writes only in the workspace and $TMPDIR, protects git's and Kerf's settings, and hides credentials and the host's sockets"
	case failed && s.planner.secrets.namedIn(output):
		cause = "it hides secret files such as .env, *.pem and *.key, also those that an earlier command made, and shows a short note in their place"
	case failed && s.info.Kind == "docker" && says("not found"):
		cause = "it is a container, without the host's programs and files"
	case failed && says("no such file") && says("/tmp/", "/.") && s.info.Kind == "namespaces":
		cause = "it has its own /tmp, and hides credentials"
	default:
		return ""
	}
	return fmt.Sprintf("the sandbox may have blocked this: %s. %s", cause, askForHost)
}

// describe fills in what all OS sandboxes have in common. limits is what differs, for Summary.
func describe(kind string, network bool, limits, temporary string) Info {
	net := "off"
	if network {
		net = "on"
	}
	return Info{
		Kind: kind, Network: network,
		Summary: fmt.Sprintf("writes only in the workspace, mounts and build caches; %s; network %s", limits, net),
		ForModel: fmt.Sprintf("Commands run in a sandbox: they can write only in the workspace and %s, cannot read credentials, "+
			"and the network is %s. Use `host: true` only after the sandbox has blocked something that the task needs.", temporary, net),
	}
}

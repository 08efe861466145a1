package runner

import (
	"fmt"
	"slices"
	"strings"
)

const askForHost = "If the task needs it, run the command again with `host: true`, which needs the user's approval"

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
	case says("# hidden by", strings.ToLower(hiddenName)):
		cause = "it hides credentials, secret files and what .agentignore names"
	case !s.info.Network && (says("network is unreachable", "could not resolve", "failure in name resolution", "eai_again") ||
		failed && says("name or service not known", "no such host", "enotfound", "enetunreach", "dial udp", "no route to host",
			"couldn't connect", "connection refused", "econnrefused", "connection timed out", "etimedout")):
		cause = "its network is off, and reaches only servers started inside it"
	case says("read-only file system", ": permission denied\n", ": operation not permitted\n", "device or resource busy") ||
		failed && says("permission denied", "operation not permitted", "erofs", "eacces", "eperm", "cross-device link", "no new privileges", "docker daemon", "to bus:", "authentication agent"):
		cause = "it allows writes only in the workspace and $TMPDIR, protects git's and Kerf's settings, and hides credentials and the host's sockets"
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

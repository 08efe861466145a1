package sandbox

import "slices"

// Serves reports whether a port of the host's loopback leads to a server that a sandboxed command started.
func (s *Sandbox) Serves(port uint16) bool { return s.serves != nil && s.serves(port) }

// Exposes reports whether a sandboxed command that dials a port
// of its loopback could reach a server of the user's with no rule for it.
func (s *Sandbox) Exposes(port uint16) bool {
	if s.info.OwnLoopback {
		return false
	}
	ports, known := hostPorts()
	return !known || slices.Contains(ports, port) && !s.Serves(port)
}

// News returns notes for the model on what has happened since the last call and does not show
// in any output: connections that were refused, and servers that the user finds on another port.
// after is the exit of the command whose result they go with, if it has ended.
func (s *Sandbox) News(after Exit) []string {
	if s.publish != nil {
		s.publish(after.alone)
	}
	return s.network.news()
}

// Ports returns the TCP ports that the command and its children listen on, as they see them. Only Linux can tell.
func (p *Process) Ports() []uint16 { return portsOfJob(p.job) }

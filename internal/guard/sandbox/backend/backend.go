// Package backend says what a sandbox's back end is, and what it is made from. Each back end is a package beside this one,
// with a function New that returns an error if it cannot work on this machine.
package backend

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/environ"
	"github.com/kerf/kerf/internal/guard/sandbox/network"
	"github.com/kerf/kerf/internal/guard/sandbox/policy"
	"github.com/kerf/kerf/internal/guard/sandbox/process"
	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
)

// A Backend runs commands under a policy. It is safe for concurrent use.
type Backend interface {
	// Info says what it enforces, and must claim no more: approvals ask for whatever is not claimed.
	Info() Info
	// Start starts a command. ctx covers only the start.
	Start(ctx context.Context, c process.Command, p *policy.Policy) (*process.Process, error)
	// Serves reports whether a port of the host's loopback is known to lead to a server that a command started.
	Serves(port uint16) bool
	// Close ends every process that it started.
	Close() error
}

// A Publisher is a Backend whose servers need its help to answer on the host.
type Publisher interface {
	// Publish looks for new servers now. idle says that no process was running a moment ago.
	Publish(idle bool)
}

// A Layerer is a Backend that can lay folders over the home.
type Layerer interface {
	// TryLayers returns why that does not work here, under a policy that has a Home.
	TryLayers(context.Context, *policy.Policy) error
}

// A TempLister is a Backend whose temporary folder is not on the host.
type TempLister interface {
	// ListTemp returns the names in that folder that hold any data.
	ListTemp(context.Context) []string
}

// Options is what every back end is made from. One that starts sets Planner.View, and calls Network.Settle.
type Options struct {
	Planner  *policy.Planner
	Network  *network.Network
	Shell    process.Shell     // the host's
	Host     *process.Launcher // starts programs unconfined
	Env      []string          // of confined commands, without the variables that hold credentials
	Lifeline process.Lifeline
	Notify   func(string)
	// Observes says that it only reads beside another back end, which has a worktree's overlays. No two can share one.
	Observes bool
}

// Request returns the request that runs c in the host's shell, with the variables that p needs and those of the proxy.
func (o Options) Request(c process.Command, p *policy.Policy, proxy []string) supervisor.Request {
	request := o.Shell.Request(c, o.Env)
	request.Env = environ.Merge(request.Env, slices.Concat(p.Env, proxy))
	const java = "JAVA_TOOL_OPTIONS" // each of the three may have some, and the last to set a property wins
	options := environ.Get(o.Env, java) + " " + environ.Get(p.Env, java) + " " + environ.Get(proxy, java)
	request.Env = slices.DeleteFunc(request.Env, func(variable string) bool { return environ.Name(variable) == java })
	if strings.TrimSpace(options) != "" { // Java announces even an empty one
		request.Env = append(request.Env, java+"="+strings.TrimSpace(options))
	}
	return request
}

// Info says what a sandbox enforces on this machine.
type Info struct {
	Kind     string // namespaces, landlock, seatbelt, docker or none
	Confined bool
	Summary  string   // one line: what it enforces
	Gaps     []string // what it cannot enforce here
	ForModel string   // for the system prompt

	Net          network.Reach
	OwnLoopback  bool // the user's servers are not on the commands' loopback
	AsksPorts    bool // a connection to a server of the user's is judged as it is made
	ChangesModes bool // commands can change the modes and owners of files that they cannot write
	OwnProcesses bool // commands cannot signal the user's other processes
	HidesSecrets bool // commands cannot read what Config.Hidden names, or change protected files

	// Temp is where the commands' temporary folder is kept, if on the host, and TempShownAt where they find it, if elsewhere.
	Temp, TempShownAt string
	Container         string // its name, if commands run in one
	// ShowsCopies says that commands find a worktree's copies at the paths of their originals.
	ShowsCopies bool
}

// Describe returns what all OS sandboxes have in common, once the network is settled. hides says, for
// the Summary, what this one withholds. temp is the temporary folder, as the model should know it.
func (o Options) Describe(kind, hides, temp string) Info {
	reach := o.Network.Reach
	writable := "the workspace and " + temp
	elsewhere := "build caches"
	if o.Planner.HasLayers() {
		writable = "the workspace, " + temp + " and this project's copy of ~/.*/"
		elsewhere = "the project's layer over your home"
	}
	return Info{
		Kind:     kind,
		Confined: true,
		Net:      reach,
		Temp:     o.Planner.Config().Temp,
		Summary:  fmt.Sprintf("writes only in the workspace, mounts and %s; %s; %s", elsewhere, hides, reach.Summary()),
		ForModel: fmt.Sprintf("Commands run in a sandbox, in %s, and what they start ends when Kerf exits. They can write only in %s, "+
			"cannot read credentials, and %s. %s stays until this session is deleted or 30 days idle. Kerf asks the user about a push, a signature or a git hook. "+
			"Use `host: true` only after the sandbox has blocked something that the task needs.",
			o.Shell.Describe(), writable, reach.ForModel(), strings.Fields(temp)[0]),
	}
}

package landlock

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"

	"github.com/kerf/kerf/internal/base/git"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/guard/sandbox/backend"
	"github.com/kerf/kerf/internal/guard/sandbox/network"
	"github.com/kerf/kerf/internal/guard/sandbox/policy"
	"github.com/kerf/kerf/internal/guard/sandbox/ports"
	"github.com/kerf/kerf/internal/guard/sandbox/process"
	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
)

// A Backend confines commands with Landlock, and their sockets with seccomp.
type Backend struct {
	*process.Launcher
	options    backend.Options
	mounter    *policy.Mounter
	abi        int
	online     bool // the user asked for the whole network
	filtered   bool // seccomp can limit sockets on this processor
	sight      supervisor.Sight
	proxy      func() ([]string, error)
	ownServers sync.Map // has each ports.Server that is known to be a command's
}

// New returns a Backend that uses that version of Landlock, which the kernel must have.
func New(o backend.Options, abi int, sight supervisor.Sight) (*Backend, error) {
	if abi < supervisor.LandlockRename {
		return nil, errors.New("there is no Landlock of version 2 or later")
	}
	reach := o.Network.Wanted()
	b := &Backend{options: o, abi: abi, online: reach == network.On, filtered: supervisor.CanFilterSockets(), sight: sight}
	b.mounter = policy.NewMounter(o.Planner, false)
	if !b.filtered {
		reach = network.On
	}
	o.Network.IsOwn = func(client netip.AddrPort) bool { return ports.IsClientBelow(b.PID(), client) }
	o.Network.Settle(reach, true)
	b.proxy = o.Network.OnHostLoopback()
	b.Launcher = process.NewConfinedLauncher(supervisor.Landlock, syscall.SysProcAttr{}, o.Env, o.Lifeline)
	return b, nil
}

// Start implements backend.Backend.
func (b *Backend) Start(ctx context.Context, c process.Command, p *policy.Policy) (*process.Process, error) {
	proxy, err := b.proxy()
	if err != nil {
		return nil, err
	}
	if err := b.AnswerWith(b.answer); err != nil {
		return nil, err
	}
	config := b.options.Planner.Config()
	rules := supervisor.Rules{Network: b.online, LandlockABI: b.abi, Sight: b.sight, Writable: p.PathsWith(policy.Write)}
	for _, path := range append([]string{config.Scratch}, b.options.Planner.Unreadable()...) { // also those that do not exist yet
		rules.Unreadable = append(rules.Unreadable, policy.ResolveExisting(filepath.Clean(path)))
	}
	for _, dir := range append([]string{b.options.Planner.GitFiles()}, config.Readable...) {
		rules.Readable = append(rules.Readable, policy.ResolveExisting(dir))
	}
	rules.Readable = append(rules.Readable, p.Revealed...)
	for _, root := range b.options.Planner.Roots() { // a worktree lies in Kerf's state, and a read-only command has no other right to it
		if p.ReadOnly && slices.ContainsFunc(rules.Unreadable, func(dir string) bool { return dir != root && workspace.Within(dir, root) }) {
			rules.Readable = append(rules.Readable, root)
		}
	}
	if b.sight != supervisor.Blind {
		if rules.Covers, err = b.mounter.Covers(p); err != nil {
			return nil, fmt.Errorf("cannot hide files: %w", err)
		}
	}
	request := b.options.Request(c, p, proxy)
	request.Rules = rules
	return b.LaunchFor(ctx, c, request, c.Output)
}

// answer lets a command connect to the proxy and to the commands' own servers, and puts any other server to the gate.
func (b *Backend) answer(question supervisor.Question) supervisor.Answer {
	if question.GitReads != "" {
		return b.answerGit(question.GitReads)
	}
	to := ports.Dialed(question.Connect.Address, question.Connect.Port)
	if b.options.Network.IsProxy(to) {
		return supervisor.Answer{}
	}
	servers := ports.At(ports.Servers(os.Getpid()), to)
	if len(servers) > 0 && b.owns(servers) {
		return supervisor.Answer{}
	}
	var refusal syscall.Errno
	switch {
	case !to.Addr().IsLoopback():
		refusal = syscall.ENETUNREACH
	case len(servers) == 0:
		refusal = syscall.ECONNREFUSED
	case !b.options.Network.AdmitLocal(to):
		refusal = syscall.EACCES
	}
	return supervisor.Answer{Errno: int(refusal)}
}

// answerGit lets git read a denied file that is just as git has it. Otherwise git would take it for changed.
func (b *Backend) answerGit(path string) supervisor.Answer {
	const maxSize = 64 << 20
	if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.Size() <= maxSize {
		content, err := os.ReadFile(path)
		if err == nil && git.IndexHolds(context.Background(), b.options.Env, path, string(content)) {
			return supervisor.Answer{}
		}
	}
	return supervisor.Answer{Errno: int(syscall.EACCES)}
}

// owns reports whether all of the servers are commands'.
func (b *Backend) owns(servers []ports.Server) bool {
	isUnknown := func(server ports.Server) bool {
		_, known := b.ownServers.Load(server)
		return !known
	}
	if !slices.ContainsFunc(servers, isUnknown) {
		return true
	}
	for _, server := range ports.Below(b.PID()) {
		b.ownServers.Store(server, true)
	}
	return !slices.ContainsFunc(servers, isUnknown)
}

// Serves implements backend.Backend. Commands' servers are on the host's own loopback.
func (b *Backend) Serves(port uint16) bool {
	return slices.Contains(ports.Of(ports.Below(b.PID())), port)
}

// Info implements backend.Backend.
func (b *Backend) Info() backend.Info {
	info := b.options.Describe("landlock", "well-known credentials in your home and variables hidden", "$TMPDIR (not /tmp)")
	info.OwnProcesses = b.abi >= supervisor.LandlockScopes
	info.ChangesModes = b.sight == supervisor.Blind
	info.AsksPorts = !b.online && b.sight != supervisor.Blind
	info.Gaps = slices.Concat(b.kernelGaps(), b.exposed())
	return info
}

// kernelGaps returns what this version of Landlock, and this processor, cannot enforce.
func (b *Backend) kernelGaps() []string {
	var gaps []string
	for _, gap := range []struct {
		applies bool
		text    string
	}{
		{true, "secret files in the workspace can be read"},
		{b.sight == supervisor.Blind, "what .agentignore or a deny rule names there can be read"},
		{b.sight != supervisor.Blind, "a program that sets out to can read what .agentignore or a deny rule names there"},
		{true, "a change to .git/hooks or .git/config is taken back only when a foreground command ends"},
		{true, "outside the workspace, all file names can be listed, and times and extended attributes changed"},
		{b.sight == supervisor.Blind, "outside the workspace, modes and owners can be changed"},
		{true, "/dev/shm, your other terminals and the list of processes are shared with the host"},
		{!b.online && b.filtered, "UDP is off even on loopback"},
		{!b.online && b.filtered && b.sight == supervisor.Blind, "the host's loopback TCP ports can be reached"},
		{!b.online && b.sight == supervisor.SeesMemory, "a program that sets out to can reach the host's loopback TCP ports unasked"},
		{!b.online && !b.filtered, "the network cannot be turned off or filtered on this processor"},
		{b.abi < supervisor.LandlockTruncate, "files outside the workspace can be truncated"},
		{b.abi < supervisor.LandlockScopes, "your other processes can be signalled"},
		{b.abi < supervisor.LandlockSockets && b.filtered && b.sight != supervisor.SeesDescriptors,
			"to keep the host's sockets out of reach, commands can open no Unix socket but a pair"},
		{b.abi < supervisor.LandlockSockets && !b.filtered, "the host's sockets, such as Docker's, can be reached"},
	} {
		if gap.applies {
			gaps = append(gaps, gap.text)
		}
	}
	return gaps
}

// exposed names what Landlock cannot withhold, because it lies inside a writable folder.
func (b *Backend) exposed() []string {
	unreadable := b.options.Planner.Unreadable()
	var gaps []string
	for _, root := range b.options.Planner.Roots() {
		inside := func(path string) bool { return workspace.Within(root, policy.ResolveExisting(path)) }
		if i := slices.IndexFunc(unreadable, inside); i >= 0 {
			gaps = append(gaps, fmt.Sprintf("credentials and Kerf's own files inside %s, such as %s, can be read and changed", root, unreadable[i]))
		}
	}
	return gaps
}

package sandbox

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
)

// newNamespaceLauncher starts its supervisors in namespaces of their own. Go would copy Kerf's memory for that, so that
// the child could wait for its ids. Here the child shares that memory until it execs, and waits afterwards.
func newNamespaceLauncher(env []string, ownNetwork, overlays bool) *launcher {
	attr := syscall.SysProcAttr{
		Cloneflags:   unix.CLONE_VM | unix.CLONE_VFORK | unix.CLONE_NEWUSER | unix.CLONE_NEWPID | unix.CLONE_NEWIPC,
		Unshareflags: unix.CLONE_NEWNS,
		AmbientCaps:  supervisorCapabilities(overlays),
	}
	if ownNetwork {
		attr.Cloneflags |= unix.CLONE_NEWNET
	}
	return &launcher{mode: supervisor.Namespaces, env: env, attr: attr, prepare: mapIDs}
}

// try learns whether namespaces work here. Where nothing singles out those for networks, which
// are slow to make, a supervisor that is begun without one and killed at once is proof enough.
func (l *launcher) try() error {
	if l.attr.Cloneflags&unix.CLONE_NEWNET != 0 && !mayUnshareNetwork() {
		return l.ready()
	}
	ours, theirs, err := socketPair(false)
	if err != nil {
		return err
	}
	defer ours.Close()
	defer theirs.Close()
	attr := l.attr
	attr.Cloneflags &^= unix.CLONE_NEWNET
	process, _, err := l.spawn(attr, theirs)
	if err == nil {
		_ = process.Kill() // it ends with its stdin in any case
		l.readySoon()
	}
	return err
}

func mayUnshareNetwork() bool {
	filtered, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	limit, _ := strconv.Atoi(strings.TrimSpace(readProc("sys/user/max_net_namespaces")))
	return err == nil && filtered == 0 && limit > 0 && exists("/proc/self/ns/net")
}

// supervisorCapabilities returns those that it keeps over its exec. They count only in its own namespaces.
func supervisorCapabilities(overlays bool) (kept []uintptr) {
	if os.Geteuid() == 0 {
		for capability := range uintptr(unix.CAP_CHECKPOINT_RESTORE + 1) { // all that Linux 5.12 has
			kept = append(kept, capability)
		}
		return kept
	}
	kept = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT, unix.CAP_NET_ADMIN}
	if overlays { // one enters its own work folder, of mode 0, with the powers of whoever mounted it
		kept = append(kept, unix.CAP_DAC_OVERRIDE)
	}
	return kept
}

// mapIDs gives the new user namespace of a process its users and groups.
func mapIDs(pid int) error {
	setgroups := "deny"
	if os.Geteuid() == 0 && readProc("self/setgroups") == "allow\n" {
		setgroups = "allow"
	}
	for _, file := range []struct{ name, content string }{
		{"uid_map", idMap(os.Geteuid(), "uid_map")}, {"setgroups", setgroups}, {"gid_map", idMap(os.Getegid(), "gid_map")},
	} {
		if err := os.WriteFile(fmt.Sprintf("/proc/%d/%s", pid, file.name), []byte(file.content), 0); err != nil {
			return err
		}
	}
	return nil
}

// idMap keeps every id as it is. Root maps all that it has, to keep its access to others' files.
func idMap(own int, file string) string {
	if os.Geteuid() != 0 {
		return fmt.Sprintf("%d %[1]d 1\n", uint32(own))
	}
	var ranges strings.Builder
	for line := range strings.Lines(readProc("self/" + file)) {
		if fields := strings.Fields(line); len(fields) == 3 { // the first id, its name outside, and how many
			fmt.Fprintln(&ranges, fields[0], fields[0], fields[2])
		}
	}
	return ranges.String()
}

package sandbox

import (
	"cmp"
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

// try learns whether namespaces work here.
func (l *launcher) try() error {
	if hasRoomForNamespaces() && l.probe() == nil {
		l.readySoon()
		return nil
	}
	// The slower way asks less: root, for one, may then run a program file that only its owner can read.
	l.attr.Cloneflags &^= unix.CLONE_VM | unix.CLONE_VFORK
	l.attr.UidMappings, l.attr.GidMappings = idMap(os.Geteuid(), "uid_map"), idMap(os.Getegid(), "gid_map")
	l.attr.GidMappingsEnableSetgroups, l.prepare = maySetGroups(), nil
	return l.ready()
}

// probe begins a supervisor without the network namespace, which is slow to make, and kills it at once.
func (l *launcher) probe() error {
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
	}
	return err
}

// hasRoomForNamespaces reports whether a probe proves enough: no filter, outer namespace or quota may single out the real start.
func hasRoomForNamespaces() bool {
	const ample, allIDs = 1000, "0 0 4294967295"
	for _, kind := range []string{"user", "net"} {
		if limit, _ := strconv.Atoi(strings.TrimSpace(readProc("sys/user/max_" + kind + "_namespaces"))); limit < ample {
			return false
		}
	}
	filtered, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	return err == nil && filtered == 0 && exists("/proc/self/ns/net") && strings.Join(strings.Fields(readProc("self/uid_map")), " ") == allIDs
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
	write := func(name, content string) error {
		return os.WriteFile(fmt.Sprintf("/proc/%d/%s", pid, name), []byte(content), 0)
	}
	writeMap := func(own int, name string) error {
		var lines []byte
		for _, ids := range idMap(own, name) {
			lines = fmt.Appendln(lines, ids.ContainerID, ids.HostID, ids.Size)
		}
		return write(name, string(lines))
	}
	var err error
	if !maySetGroups() {
		err = write("setgroups", "deny")
	}
	return cmp.Or(err, writeMap(os.Geteuid(), "uid_map"), writeMap(os.Getegid(), "gid_map"))
}

func maySetGroups() bool { return os.Geteuid() == 0 && readProc("self/setgroups") == "allow\n" }

// idMap keeps every id as it is. Root maps all that it has, to keep its access to others' files.
func idMap(own int, file string) []syscall.SysProcIDMap {
	if os.Geteuid() != 0 {
		return []syscall.SysProcIDMap{{ContainerID: own, HostID: own, Size: 1}}
	}
	var ranges []syscall.SysProcIDMap
	for line := range strings.Lines(readProc("self/" + file)) {
		var first, outside, size int64
		if _, err := fmt.Sscan(line, &first, &outside, &size); err == nil {
			ranges = append(ranges, syscall.SysProcIDMap{ContainerID: int(first), HostID: int(first), Size: int(min(size, 1<<31-1))})
		}
	}
	return ranges
}

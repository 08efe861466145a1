package supervisor

import (
	"bytes"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

const receiveFlags = unix.MSG_CMSG_CLOEXEC

func processes() []process {
	entries, _ := os.ReadDir("/proc")
	var all []process
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
		p := process{pid: pid}
		if _, err := fmt.Sscan(string(afterName), new(string), &p.parent, new(int), &p.session); err == nil {
			all = append(all, p)
		}
	}
	return all
}

func hasVariable(pid int, variable string) bool {
	env, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
	return bytes.Contains(env, []byte(variable+"\x00"))
}

// ignoredSignals returns the signals that a process ignores, with signal 1 as the lowest bit.
func ignoredSignals(pid int) (mask uint64) {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	_, field, _ := bytes.Cut(status, []byte("\nSigIgn:"))
	_, _ = fmt.Sscanf(string(field), "%x", &mask) // one that has ended ignores none
	return mask
}

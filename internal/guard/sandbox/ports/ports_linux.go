package ports

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
)

// A Server is a TCP socket that listens.
type Server struct {
	Address netip.AddrPort
	socket  string // as /proc/PID/fd shows it
}

// Servers returns those of the network namespace that a process is in.
func Servers(pid int) []Server { return sockets(pid, true) }

// sockets returns the TCP sockets of the network namespace that a process is in, or only those that listen.
func sockets(pid int, onlyServers bool) (found []Server) {
	for _, table := range []string{"tcp", "tcp6"} {
		file, err := os.Open(fmt.Sprintf("/proc/%d/net/%s", pid, table))
		if err != nil {
			continue
		}
		lines := bufio.NewScanner(file)
		lines.Scan() // the heading
		for lines.Scan() {
			const listening = "0A"
			fields := strings.Fields(lines.Text())
			if len(fields) < 10 || (onlyServers && fields[3] != listening) { // these come first
				break
			}
			found = append(found, Server{parseProcAddress(fields[1]), "socket:[" + fields[9] + "]"})
		}
		file.Close()
	}
	return found
}

// parseProcAddress reads ADDRESS:PORT in hex, the address as words in the processor's byte order.
func parseProcAddress(s string) netip.AddrPort {
	words, portHex, _ := strings.Cut(s, ":")
	raw, _ := hex.DecodeString(words)
	for i := 0; i+4 <= len(raw); i += 4 {
		binary.NativeEndian.PutUint32(raw[i:], binary.BigEndian.Uint32(raw[i:]))
	}
	addr, _ := netip.AddrFromSlice(raw)
	port, _ := strconv.ParseUint(portHex, 16, 16)
	return netip.AddrPortFrom(addr.Unmap(), uint16(port))
}

// SocketCount returns how many TCP sockets listen or are connected in the network namespace that a process is in.
func SocketCount(pid int) (count int) {
	for _, table := range []string{"sockstat", "sockstat6"} {
		_, line, _ := strings.Cut(readProc(fmt.Sprintf("%d/net/%s", pid, table)), "TCP")
		if fields := strings.Fields(line); len(fields) > 2 {
			inUse, _ := strconv.Atoi(fields[2])
			count += inUse
		}
	}
	return count
}

// Of returns the ports of some servers, sorted and each once.
func Of(servers []Server) (ports []uint16) {
	for _, s := range servers {
		ports = append(ports, s.Address.Port())
	}
	slices.Sort(ports)
	return slices.Compact(ports)
}

// At returns those of the servers that could take a connection to an address.
func At(servers []Server, address netip.AddrPort) []Server {
	return slices.DeleteFunc(servers, func(s Server) bool {
		return s.Address.Port() != address.Port() || (s.Address.Addr() != address.Addr() && !s.Address.Addr().IsUnspecified())
	})
}

// Dialed returns where a connection to an address goes: one to the unspecified address reaches the loopback.
func Dialed(address []byte, port uint16) netip.AddrPort {
	addr, _ := netip.AddrFromSlice(address)
	switch addr = addr.Unmap(); addr {
	case netip.IPv4Unspecified():
		addr = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	case netip.IPv6Unspecified():
		addr = netip.IPv6Loopback()
	}
	return netip.AddrPortFrom(addr, port)
}

// heldBy returns those of the sockets in list that the chosen processes hold, each in its own namespace.
func heldBy(chosen func(pid int) bool, list func(pid int) []Server) []Server {
	var held []Server
	byNamespace := map[string][]Server{}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil || !chosen(pid) {
			continue
		}
		dir := "/proc/" + entry.Name()
		namespace, _ := os.Readlink(dir + "/ns/net")
		all, known := byNamespace[namespace]
		if !known {
			all = list(pid)
			byNamespace[namespace] = all
		}
		files, _ := os.ReadDir(dir + "/fd")
		for _, file := range files {
			link, _ := os.Readlink(dir + "/fd/" + file.Name())
			if i := slices.IndexFunc(all, func(s Server) bool { return s.socket == link }); i >= 0 {
				held = append(held, all[i])
			}
		}
	}
	return held
}

// WithVariable returns the ports of the processes that have NAME=value in their environment.
func WithVariable(variable string) []uint16 {
	var env bytes.Buffer // one for all, since a quiet command has this asked again and again
	return Of(heldBy(func(pid int) bool {
		file, err := os.Open(fmt.Sprintf("/proc/%d/environ", pid))
		if err != nil {
			return false
		}
		defer file.Close()
		env.Reset()
		_, err = env.ReadFrom(file)
		return err == nil && bytes.Contains(env.Bytes(), []byte(variable+"\x00"))
	}, Servers))
}

// Below returns the servers of the descendants of a process.
func Below(ancestor int) []Server { return heldBy(descendsFrom(ancestor), Servers) }

// IsClientBelow reports whether the connection from an address of this machine is one of a descendant of a process.
func IsClientBelow(ancestor int, client netip.AddrPort) bool {
	held := heldBy(descendsFrom(ancestor), func(pid int) []Server { return sockets(pid, false) })
	return slices.ContainsFunc(held, func(s Server) bool { return s.Address == client })
}

func descendsFrom(ancestor int) func(pid int) bool {
	return func(pid int) bool {
		for pid > 1 {
			stat := readProc(strconv.Itoa(pid) + "/stat")
			if _, err := fmt.Sscan(stat[strings.LastIndexByte(stat, ')')+1:], new(string), &pid); err != nil || pid == ancestor {
				return err == nil && ancestor != 0
			}
		}
		return false
	}
}

// OnHost returns the ports that have a server on the host, and whether that can be known.
func OnHost() ([]uint16, bool) { return Of(Servers(os.Getpid())), true }

// MayHaveChildren reports whether a process has any, or the kernel does not say.
func MayHaveChildren(pid int) bool {
	threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
	return slices.ContainsFunc(threads, func(thread os.DirEntry) bool {
		children, err := os.ReadFile(fmt.Sprintf("/proc/%d/task/%s/children", pid, thread.Name()))
		return err != nil || len(children) > 0
	})
}

// readProc returns a file of /proc, or "" if its process has gone.
func readProc(name string) string {
	content, _ := os.ReadFile("/proc/" + name)
	return string(content)
}

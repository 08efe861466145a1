//go:build !linux

package socket

import "net"

// checkPeer leaves it to the socket's permissions, and to the sandbox's rules, who may connect.
func checkPeer(*net.UnixConn) error { return nil }

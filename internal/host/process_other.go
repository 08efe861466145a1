//go:build !unix

package host

import (
	"net"

	"github.com/kerf/kerf/internal/platform"
)

func startProcess([]string, []byte) (net.Conn, error) {
	return nil, platform.Current.Unavailable("background sessions")
}

func continueProcess(int) error { return platform.Current.Unavailable("background sessions") }

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/kerf/kerf/internal/guard/egress"
)

// The kernel gives no sign of a new server, so a bridge looks for them
// while any process is inside: often for a while after a command starts.
const (
	lookOften, lookSeldom = 100 * time.Millisecond, time.Second
	oftenFor              = time.Minute
)

// A bridge joins a network namespace, which has only a loopback, to the host. A socket belongs to the
// namespace that it was made in, so Kerf listens and dials inside with sockets that the supervisor makes.
type bridge struct {
	launcher *launcher
	network  *network
	life     context.Context
	end      context.CancelFunc
	wake     chan struct{} // a command is starting
	started  atomic.Int64  // when the last command did, in Unix nanoseconds

	mu      sync.Mutex
	pid     int // of the supervisor, whose namespace all the rest is for
	proxy   net.Listener
	inward  map[uint16]*door // inside, to that port of the host
	outward map[uint16]*door // on the host, by the port inside
}

// A door is one port of a loopback, in IPv4 and, where there is that, IPv6.
type door struct {
	port      uint16
	listeners []net.Listener
}

func newBridge(l *launcher, n *network) *bridge {
	b := &bridge{launcher: l, network: n, wake: make(chan struct{}, 1), inward: map[uint16]*door{}, outward: map[uint16]*door{}}
	b.life, b.end = context.WithCancel(context.Background())
	go b.keepLooking()
	return b
}

// prepare readies the namespace for a command, and returns the variables that it needs.
func (b *bridge) prepare() ([]string, error) {
	b.started.Store(time.Now().UnixNano())
	select {
	case b.wake <- struct{}{}:
	default:
	}
	if err := b.launcher.ready(); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if pid := b.launcher.pid(); pid != b.pid {
		b.closeAll()
		b.pid = pid
	}
	proxy := b.network.proxy
	if proxy == nil {
		return nil, nil
	}
	if b.proxy == nil {
		listener, err := b.listenInside(netip.AddrPortFrom(loopbacks()[0], 0))
		if err != nil {
			return nil, fmt.Errorf("cannot start the sandbox's proxy: %w", err)
		}
		b.proxy = listener
		go proxy.Serve(listener)
	}
	b.admitHostPorts()
	return proxy.Env(b.proxy.Addr().String()), nil
}

// admitHostPorts makes each port of the host that a rule allows answer inside, for any protocol.
func (b *bridge) admitHostPorts() {
	wanted := b.network.Gate.InForce().LoopbackPorts(func() []uint16 {
		return slices.DeleteFunc(portsOf(servers(os.Getpid())), b.publishes)
	})
	closeUnless(b.inward, func(port uint16) bool { return slices.Contains(wanted, port) })
	for _, port := range wanted {
		if b.inward[port] != nil {
			continue
		}
		if d, err := openDoor(port, b.listenInside); err == nil { // otherwise a command's own server has it
			b.inward[port] = d
			d.serve(func(client net.Conn) { b.network.proxy.Carry(client, egress.Target{Host: "127.0.0.1", Port: port}) })
		}
	}
}

func (b *bridge) keepLooking() {
	for inUse := false; ; {
		var next <-chan time.Time
		if since := time.Since(time.Unix(0, b.started.Load())); inUse && since < oftenFor {
			next = time.After(lookOften)
		} else if inUse {
			next = time.After(lookSeldom)
		}
		wake := b.wake
		if inUse {
			wake = nil
		}
		select {
		case <-wake:
			inUse = true
		case <-next:
			inUse = time.Since(time.Unix(0, b.started.Load())) < lookSeldom || mayHaveChildren(b.launcher.pid())
			b.publish(false)
		case <-b.life.Done():
			return
		}
	}
}

// publish makes the host's loopback answer for the servers that are inside now. empty says that no process was a moment ago.
func (b *bridge) publish(empty bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.pid == 0 || b.life.Err() != nil || empty && len(b.outward) == 0 {
		return
	}
	own, proxyPort := 0, uint16(0)
	if b.proxy != nil {
		own, proxyPort = 1, portOf(b.proxy)
	}
	for _, d := range b.inward {
		own += len(d.listeners)
	}
	inside := map[uint16][]netip.AddrPort{}
	if socketCount(b.pid) > own { // a tenth of the cost of the list
		for _, s := range servers(b.pid) {
			if port := s.address.Port(); port != proxyPort && b.inward[port] == nil {
				inside[port] = append(inside[port], s.address)
			}
		}
	}
	closeUnless(b.outward, func(port uint16) bool { return inside[port] != nil })
	for _, port := range slices.Sorted(maps.Keys(inside)) {
		if b.outward[port] == nil {
			b.publishPort(port, inside[port])
		}
	}
}

func (b *bridge) publishPort(port uint16, inside []netip.AddrPort) {
	onHost := func(address netip.AddrPort) (net.Listener, error) { return net.Listen("tcp", address.String()) }
	d, taken := openDoor(port, onHost)
	if taken != nil {
		var err error
		if d, err = openDoor(0, onHost); err != nil {
			return // the next look tries again
		}
		b.network.report(fmt.Sprintf("port %d of the user's machine is taken or reserved, so for a browser and read_url "+
			"the sandbox's server is at 127.0.0.1:%d; commands still reach it on %[1]d", port, d.port))
	}
	b.outward[port] = d
	d.serve(func(client net.Conn) {
		defer client.Close()
		// The loopbacks are for a server that has started again, on another address, between two looks.
		for _, addr := range append([]netip.Addr{inside[0].Addr()}, loopbacks()...) {
			if server, err := b.dialInside(netip.AddrPortFrom(addr, port)); err == nil {
				egress.Relay(b.life, client, server)
				return
			}
		}
	})
}

// publishes reports whether a port of the host leads inside. b.mu is held.
func (b *bridge) publishes(port uint16) bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(b.outward)), func(d *door) bool { return d.port == port })
}

func (b *bridge) serves(port uint16) bool {
	b.publish(false)
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.publishes(port)
}

func (b *bridge) Close() error {
	b.end()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closeAll()
	return nil
}

func (b *bridge) closeAll() {
	if b.proxy != nil {
		b.proxy.Close()
		b.proxy = nil
	}
	for _, doors := range []map[uint16]*door{b.inward, b.outward} {
		closeUnless(doors, func(uint16) bool { return false })
	}
}

func (b *bridge) listenInside(address netip.AddrPort) (net.Listener, error) {
	socket, err := b.socket(address, func(fd int, at unix.Sockaddr) error {
		_ = unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1)
		if err := unix.Bind(fd, at); err != nil {
			return err
		}
		return unix.Listen(fd, unix.SOMAXCONN)
	})
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	return net.FileListener(socket)
}

func (b *bridge) dialInside(address netip.AddrPort) (net.Conn, error) {
	socket, err := b.socket(address, func(fd int, at unix.Sockaddr) error {
		// On a loopback it is made or refused at once, unless the server is busy; then the first write waits.
		if err := errors.Join(unix.SetNonblock(fd, true), unix.Connect(fd, at)); err != nil && !errors.Is(err, unix.EINPROGRESS) {
			return err
		}
		if errno, _ := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_ERROR); errno != 0 {
			return unix.Errno(errno)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	return net.FileConn(socket)
}

// socket returns a TCP socket of the namespace, once use has bound or connected it.
func (b *bridge) socket(address netip.AddrPort, use func(fd int, at unix.Sockaddr) error) (*os.File, error) {
	family, at := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Port: int(address.Port()), Addr: address.Addr().As16()})
	if address.Addr().Is4() {
		family, at = unix.AF_INET, &unix.SockaddrInet4{Port: int(address.Port()), Addr: address.Addr().As4()}
	}
	fd, err := b.launcher.borrowSocket(family)
	if err != nil {
		return nil, err
	}
	if err := use(fd, at); err != nil {
		unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}

func loopbacks() []netip.Addr {
	return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
}

func portOf(listener net.Listener) uint16 { return listener.Addr().(*net.TCPAddr).AddrPort().Port() }

// openDoor listens on a port, or on any if it is 0. One that is taken in IPv6 alone is no use, since localhost may lead there.
func openDoor(port uint16, listen func(netip.AddrPort) (net.Listener, error)) (*door, error) {
	four, err := listen(netip.AddrPortFrom(loopbacks()[0], port))
	if err != nil {
		return nil, err
	}
	d := &door{portOf(four), []net.Listener{four}}
	six, err := listen(netip.AddrPortFrom(loopbacks()[1], d.port))
	if errors.Is(err, unix.EADDRINUSE) {
		four.Close()
		return nil, err
	}
	if err == nil {
		d.listeners = append(d.listeners, six)
	}
	return d, nil
}

func (d *door) serve(handle func(net.Conn)) {
	for _, listener := range d.listeners {
		go func() {
			for {
				switch client, err := listener.Accept(); {
				case err == nil:
					go handle(client)
				case errors.Is(err, net.ErrClosed):
					return
				default: // out of descriptors, for now
					time.Sleep(lookOften)
				}
			}
		}()
	}
}

func closeUnless(doors map[uint16]*door, keep func(port uint16) bool) {
	for port, d := range doors {
		if keep(port) {
			continue
		}
		for _, listener := range d.listeners {
			listener.Close()
		}
		delete(doors, port)
	}
}

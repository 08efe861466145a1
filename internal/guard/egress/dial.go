package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"time"

	socks "golang.org/x/net/proxy"
)

const (
	dialPatience = 30 * time.Second
	// lookupPatience applies behind another proxy, where outside names often do not resolve at all.
	lookupPatience = 2 * time.Second
	// headStart is how long one address has before the next is tried beside it.
	headStart = 300 * time.Millisecond
)

// A route is how to reach a target that has been allowed.
type route struct {
	target   Target
	upstream *url.URL     // the user's own proxy, which does the dialling
	addrs    []netip.Addr // otherwise these and no others, so that a name cannot change its answer
}

// route judges t. It looks a name up only once it is allowed, because a lookup can carry data out too.
func (p *Proxy) route(ctx context.Context, scheme string, t Target) (r route, err error) {
	defer func() {
		if refusal, ok := errors.AsType[*Refusal](err); ok && p.config.Refused != nil {
			p.config.Refused(refusal)
		}
	}()
	r.target = t
	if err := p.config.Gate.admit(ctx, t); err != nil {
		return r, err
	}
	if p.config.Upstream != nil {
		if r.upstream, err = p.config.Upstream(&url.URL{Scheme: scheme, Host: t.String()}); err != nil {
			return r, errors.New("the user's HTTP_PROXY or HTTPS_PROXY is not valid") // err may hold its password
		}
	}
	if t.Loopback() {
		r.addrs = []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
		return r, nil
	}
	if addr, err := netip.ParseAddr(t.Host); err == nil {
		r.addrs = []netip.Addr{addr}
		return r, nil
	}
	patience := dialPatience
	if r.upstream != nil {
		patience = lookupPatience
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	addrs, err := p.lookup(ctx, "ip", t.Host)
	if err != nil && r.upstream == nil {
		return r, err
	}
	r.addrs, err = vet(p.config.Gate.InForce(), t, addrs)
	if len(r.addrs) > 0 && r.upstream == nil { // another proxy might pick the one that was left out
		err = nil
	}
	return r, err
}

// vet returns those of a name's addresses that may be dialled, and the refusal of the first that may not.
func vet(rules Rules, t Target, addrs []netip.Addr) (allowed []netip.Addr, refusal error) {
	for _, addr := range addrs {
		at := Target{addr.Unmap().String(), t.Port}
		pattern, forbidden := rules.Forbids(at)
		switch {
		case forbidden:
			return nil, deniedBy(pattern, t)
		case !IsPrivate(addr) || rules.Allows(at):
			allowed = append(allowed, addr)
		case refusal == nil:
			refusal = &Refusal{Target: t, Reason: "it leads to the private address " + at.Host + ", which needs a rule of its own", Rule: at.Pattern().Rule()}
		}
	}
	return allowed, refusal
}

// dial connects to the target.
func (r route) dial(ctx context.Context) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	if r.upstream != nil {
		return r.dialUpstream(ctx)
	}
	type attempt struct {
		conn net.Conn
		err  error
	}
	attempts := make(chan attempt)
	var failure error
	for next, pending := 0, 0; next < len(r.addrs) || pending > 0; {
		var hurry <-chan time.Time
		if next < len(r.addrs) {
			address := netip.AddrPortFrom(r.addrs[next].Unmap(), r.target.Port).String()
			next++
			pending++
			hurry = time.After(headStart)
			go func() {
				conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
				select {
				case attempts <- attempt{conn, err}:
				case <-ctx.Done():
					if err == nil {
						conn.Close()
					}
				}
			}()
		}
		select {
		case a := <-attempts:
			if a.err == nil {
				return a.conn, nil
			}
			pending--
			failure = cmp.Or(failure, a.err)
		case <-hurry:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, cmp.Or(failure, errors.New("it has no address"))
}

func (r route) dialUpstream(ctx context.Context) (net.Conn, error) {
	via := r.upstream
	if dialer, err := socks.FromURL(via, nil); err == nil {
		return dialer.(socks.ContextDialer).DialContext(ctx, "tcp", r.target.String())
	}
	dial := new(net.Dialer).DialContext
	port := "80"
	if via.Scheme == "https" {
		dial = new(tls.Dialer).DialContext
		port = "443"
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), port)))
	if err != nil {
		return nil, fmt.Errorf("the user's proxy: %w", err)
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: r.target.String()}, Host: r.target.String(), Header: http.Header{}}
	if via.User != nil {
		password, _ := via.User.Password()
		request.Header.Set("Proxy-Authorization", basic(via.User.Username(), password))
	}
	reader := bufio.NewReader(conn)
	var response *http.Response
	err = request.Write(conn)
	if err == nil {
		response, err = http.ReadResponse(reader, request) //nolint:bodyclose // its body is the tunnel
	}
	if err == nil && response.StatusCode/100 != 2 {
		err = errors.New(response.Status)
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("the user's proxy: %w", err)
	}
	return buffered{conn, reader}, nil
}

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// buffered is a connection of which some may have been read ahead.
type buffered struct {
	net.Conn
	reader io.Reader
}

func (b buffered) Read(p []byte) (int, error) { return b.reader.Read(p) }
func (b buffered) CloseWrite() error          { return closeWrite(b.Conn) }

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}

// silenceLimit is how long a server may say nothing to a client that has finished sending. A client
// that has gone looks the same as one that waits, and some servers never close by themselves.
const silenceLimit = 10 * time.Second

// Relay copies between two connections until both have finished or ctx is done, and closes them.
func Relay(ctx context.Context, client, server net.Conn) { relay(ctx, client, server, silenceLimit) }

func relay(ctx context.Context, client, server net.Conn, silence time.Duration) {
	closeBoth := func() {
		client.Close()
		server.Close()
	}
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	limitSilence := func() { _ = server.SetReadDeadline(time.Now().Add(silence)) } // it fails only once closed
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		n, err := io.Copy(client, server)
		for n > 0 && errors.Is(err, os.ErrDeadlineExceeded) {
			limitSilence()
			n, err = io.Copy(client, server)
		}
		if err != nil || closeWrite(client) != nil {
			closeBoth()
		}
	}()
	if _, err := io.Copy(server, client); err != nil || closeWrite(server) != nil {
		closeBoth()
	}
	limitSilence()
	<-answered
}

package login

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/platform"
)

// A Callback is the page on loopback that a browser is sent back to at the end of a login.
type Callback struct {
	// URL has, from Listen, a path that cannot be guessed, so no other page or program can answer in the service's place.
	URL string

	server  http.Server
	answers chan url.Values
}

// Listen serves a Callback on a free port, until it is closed.
func Listen() (*Callback, error) { return listenAt("127.0.0.1", 0, "/"+rand.Text()) }

// ListenAtLocalhost serves a Callback whose URL a service was told beforehand. The port 0 is any free one.
func ListenAtLocalhost(port int, path string) (*Callback, error) {
	return listenAt("localhost", port, path)
}

// listenAt listens on loopback, which the URL calls host.
func listenAt(host string, port int, path string) (*Callback, error) {
	if !platform.Current.Listening {
		return nil, platform.Current.Unavailable("browser logins")
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
	if err != nil {
		return nil, fmt.Errorf("cannot listen for the browser: %w", err)
	}
	_, chosen, _ := net.SplitHostPort(listener.Addr().String())
	c := &Callback{URL: "http://" + net.JoinHostPort(host, chosen) + path, answers: make(chan url.Values, 1)}
	c.server.ReadHeaderTimeout = time.Minute
	c.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		if r.URL.Path != path || (!query.Has("code") && !query.Has("error")) {
			http.NotFound(w, r)
			return
		}
		const page = "Kerf has the answer. Close this page, and go back to the terminal.\n"
		w.Header().Set("Content-Length", fmt.Sprint(len(page)))
		_, _ = io.WriteString(w, page)
		_ = http.NewResponseController(w).Flush() // before the server is closed
		select {
		case c.answers <- query:
		default:
		}
	})
	go func() { _ = c.server.Serve(listener) }() // it ends with Close
	return c, nil
}

// Wait returns the query that the browser came back with, which has a code. The caller checks any state in it.
func (c *Callback) Wait(ctx context.Context) (url.Values, error) {
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case query := <-c.answers:
		if query.Has("error") {
			return nil, fmt.Errorf("the login was refused: %s", display.Line(query.Get("error")+" "+query.Get("error_description"), 300))
		}
		return query, nil
	}
}

// Close stops serving.
func (c *Callback) Close() error { return c.server.Close() }

// OpenBrowser tries to show a web page, with $BROWSER or the system's own. The caller shows the address too.
func OpenBrowser(page string, getenv func(string) string) {
	command := strings.Fields(getenv("BROWSER"))
	switch {
	case !strings.HasPrefix(page, "https://") && !strings.HasPrefix(page, "http://"): // a server chose it, and openers run other things too
		return
	case len(command) > 0:
	case runtime.GOOS == "darwin":
		command = []string{"open"}
	case runtime.GOOS == "windows":
		command = []string{"rundll32", "url.dll,FileProtocolHandler"}
	case getenv("DISPLAY")+getenv("WAYLAND_DISPLAY") != "":
		command = []string{"xdg-open"}
	default:
		return
	}
	browser := exec.Command(command[0], append(command[1:], page)...)
	if err := browser.Start(); err != nil {
		slog.Warn("cannot start a browser", "error", err)
		return
	}
	go func() { _ = browser.Wait() }() // its exit status says nothing of the login
}

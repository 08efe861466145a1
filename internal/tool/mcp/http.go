package mcp

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"regexp"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// headerTransport adds the configured headers, which often hold a token, for the server's own host only.
type headerTransport struct {
	base    http.RoundTripper
	host    string
	headers map[string]string
}

func (w headerTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Host == w.host {
		req = req.Clone(req.Context())
		for name, value := range w.headers {
			req.Header.Set(name, value)
		}
	}
	return w.base.RoundTrip(req)
}

// maxMessage is the most bytes in one message from a server. The SDK holds an event and a line of a program's to the same.
const maxMessage = sdk.DefaultMaxEventSize

var errTooLarge = fmt.Errorf("it sent a message over the limit of %d MiB; ask it for less", maxMessage>>20)

// limitedTransport fails a response that is too large. The SDK would read it whole, unless it is a stream of events.
type limitedTransport struct{ base http.RoundTripper }

func (l limitedTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := l.base.RoundTrip(req)
	if err == nil && !isEventStream(resp) {
		resp.Body = &limitedBody{resp.Body, maxMessage}
	}
	return resp, err
}

type limitedBody struct {
	io.ReadCloser
	left int
}

func (b *limitedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.left -= n
	if b.left < 0 {
		return 0, errTooLarge
	}
	return n, err
}

func isEventStream(resp *http.Response) bool {
	kind, _, _ := mime.ParseMediaType(resp.Header.Get("Content-Type"))
	return resp.StatusCode == http.StatusOK && kind == eventStream
}

// sessionTransport lets the SDK see that a server has restarted. The SDK knows that only by a 404 with no
// error in its body. Python's servers put one there, and many of TypeScript's answer 400.
type sessionTransport struct{ base http.RoundTripper }

var lostSessionPattern = regexp.MustCompile(`(?i)session|not initialized`)

func (s sessionTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := s.base.RoundTrip(req)
	if err != nil || req.Header.Get("Mcp-Session-Id") == "" {
		return resp, err
	}
	if resp.StatusCode != http.StatusNotFound && resp.StatusCode != http.StatusBadRequest {
		return resp, nil
	}
	body, _ := io.ReadAll(resp.Body) // the status says enough without it
	resp.Body.Close()
	if resp.StatusCode == http.StatusNotFound || lostSessionPattern.Match(body) {
		resp.StatusCode = http.StatusNotFound
		body = nil
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

// optionalStream serves the request for the stream on which a server announces changes. The SDK waits for
// that stream, and ends the session when it fails, but many servers and proxies hang on it, refuse it or
// drop it. So the SDK gets one that never fails, fed with whatever events the real one brings.
type optionalStream struct{ base http.RoundTripper }

const (
	eventStream  = "text/event-stream"
	reopenAfter  = time.Second
	maxEventSize = 1 << 20
)

func (o optionalStream) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method != http.MethodGet || req.Header.Get("Last-Event-ID") != "" { // the latter resumes an answer
		return o.base.RoundTrip(req)
	}
	events, feed := io.Pipe()
	context.AfterFunc(req.Context(), func() { feed.Close() })
	opened := make(chan struct{})
	go func() {
		for first := opened; o.relay(req, feed, first); first = make(chan struct{}) {
			closedWithin(req.Context().Done(), reopenAfter)
		}
	}()
	closedWithin(opened, grace) // so that a change right after the start is not missed
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {eventStream}}, Body: events, Request: req}, nil
}

// relay opens the real stream, and passes on its whole events. It reports whether the server offers one.
func (o optionalStream) relay(req *http.Request, feed io.Writer, opened chan struct{}) (offered bool) {
	resp, err := o.base.RoundTrip(req)
	close(opened)
	if err != nil {
		return false
	}
	defer resp.Body.Close()
	if !isEventStream(resp) {
		return false
	}
	var event bytes.Buffer
	lines := bufio.NewScanner(resp.Body)
	lines.Buffer(nil, maxEventSize)
	for lines.Scan() && event.Len() < maxEventSize {
		event.WriteString(lines.Text() + "\n")
		if lines.Text() == "" {
			if _, err := event.WriteTo(feed); err != nil {
				return false
			}
		}
	}
	return true
}

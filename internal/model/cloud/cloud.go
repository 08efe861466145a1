// Package cloud reaches models on Amazon Bedrock and Google's Vertex AI. Each is a transport that
// makes the cloud look like a plain server to an adapter: it moves the request to the cloud's
// route, and signs it with the vendor's library. No credential is looked for until one is chosen.
package cloud

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/kerf/kerf"
)

// Account is what the user has said of a cloud.
type Account struct {
	Getenv    func(name string) string
	Transport http.RoundTripper // carries every request, those for tokens too
	BaseURL   string            // without /v1; if "", the region's
	HasKey    bool              // requests come with a bearer token, so that nothing need be signed
	Model     string
	Claude    bool // the protocol is Anthropic's, and otherwise one of OpenAI's
	// Learn is given the secret parts of each credential before a request carries it.
	Learn func(secrets ...string)
}

// Route is how to reach the model.
type Route struct {
	BaseURL   string
	Transport http.RoundTripper
	Body      map[string]any // fields to add to each request, or with nil to take out
	Regional  bool           // it has a higher price than the model's id tells
}

// roundTripper is given a copy of each request, which it may change.
type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) {
	return f(r.Clone(r.Context()))
}

// reroute replaces the end of a request for Anthropic's Messages API, whose version goes in the body here.
func reroute(r *http.Request, escapedPath string) {
	r.Header.Del("Anthropic-Version")
	r.URL.RawPath = strings.TrimSuffix(strings.TrimSuffix(r.URL.EscapedPath(), "/messages"), "/v1") + escapedPath
	r.URL.Path, _ = url.PathUnescape(r.URL.RawPath) // both parts were escaped by package url
}

// checkRegion keeps a mistyped region from changing which host gets the credentials.
func checkRegion(region string) error {
	if strings.Trim(region, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
		return fmt.Errorf("%q is not the name of a region; write only its letters, digits and dashes", region)
	}
	return nil
}

// noCredentials sorts a failure to get credentials. Those that worked before may only be out of reach.
func noCredentials(err error, workedBefore bool, remedy string) error {
	failure := &kerf.ModelError{Kind: kerf.Unauthorized, Message: fmt.Sprintf("no credentials (%s): %v", remedy, err)}
	if _, network := errors.AsType[*net.OpError](err); workedBefore && (network || errors.Is(err, context.DeadlineExceeded)) {
		failure.Kind = kerf.Transient
	}
	return failure
}

package provider

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/http/httpproxy"

	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/model/wire"
)

// serviceAt returns the built-in provider that a URL points to, by its host, or by a local server's usual port.
func serviceAt(base *url.URL) (name, path string) {
	for _, service := range Builtin() {
		if service.Cloud {
			continue
		}
		known, _ := url.Parse(service.BaseURL) // our own constant
		matches := base.Port() == known.Port()
		if service.NeedsKey {
			matches = strings.EqualFold(base.Hostname(), known.Hostname())
		}
		if matches {
			return service.Name, known.Path
		}
	}
	return "", ""
}

// ServiceAt returns the name of the built-in provider that a base URL, as people write it, points to, or "".
func ServiceAt(written string) string {
	base, _, err := parseBase(written, "")
	if err != nil {
		return ""
	}
	name, _ := serviceAt(base)
	return name
}

// Proxy returns what chooses the proxy for a URL, by the usual variables as getenv gives them.
func Proxy(getenv func(string) string) func(*url.URL) (*url.URL, error) {
	either := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToLower(name))) }
	return (&httpproxy.Config{HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY")}).ProxyFunc()
}

// NewTransport returns a transport that obeys Proxy.
func NewTransport(getenv func(string) string) *http.Transport {
	proxy := Proxy(getenv)
	return wire.NewTransport(func(r *http.Request) (*url.URL, error) { return proxy(r.URL) })
}

// withCurrentKey returns a transport that replaces APIKey, in whichever header has it, with the CurrentKey.
func (p *plan) withCurrentKey(base http.RoundTripper) http.RoundTripper {
	return wire.Renewing(base, func(r *http.Request, refused string) (string, error) {
		key, err := p.CurrentKey(r.Context(), base, refused)
		if err != nil {
			return "", err
		}
		key = strings.TrimSpace(key)
		p.learn(key)
		for _, name := range []string{"Authorization", "X-Api-Key", "Api-Key"} {
			if scheme, found := strings.CutSuffix(r.Header.Get(name), strings.TrimSpace(p.APIKey)); found {
				r.Header.Set(name, scheme+key)
			}
		}
		return key, nil
	})
}

// learn has credentials that a request is about to carry masked, in the session and in the server's errors.
func (p *plan) learn(credentials ...string) {
	p.Secrets.LearnKeys(credentials...)
	p.endpoint.Secrets.LearnKeys(credentials...)
}

// isLocalHost reports whether a host is on this machine or its own network.
func isLocalHost(host string) bool {
	if ip := net.ParseIP(host); ip != nil {
		return ip.IsLoopback() || ip.IsPrivate() || ip.IsUnspecified()
	}
	return !strings.Contains(host, ".") || strings.HasSuffix(host, ".local") || strings.HasSuffix(host, ".internal")
}

var versioned = regexp.MustCompile(`/v\d[a-z0-9]*(/|$)`)

// parseBase reads a base URL as people write it: with or without its scheme, /v1, a last
// slash or the route itself. Where the path is in doubt, otherPath is the second guess.
func parseBase(written string, protocol Protocol) (base *url.URL, otherPath string, err error) {
	written = strings.TrimSpace(written)
	bare := !strings.Contains(written, "://")
	if bare {
		written = "https://" + written
	}
	base, err = url.Parse(written)
	if err != nil || base.Hostname() == "" || !slices.Contains([]string{"http", "https"}, base.Scheme) {
		// Not quoted: it may hold a key, or be one.
		return nil, "", errors.New("its base URL is missing or malformed; write it like https://host/v1")
	}
	if bare && isLocalHost(base.Hostname()) {
		base.Scheme = "http"
	}
	path := strings.TrimRight(base.Path, "/")
	for _, route := range []string{"/chat/completions", "/responses", "/messages"} {
		path = strings.TrimSuffix(path, route)
	}
	service, usual := serviceAt(base)
	switch {
	case usual != "" && strings.HasPrefix(usual, path), service == "ollama" && path == "/api":
		path = usual
	case path == "", protocol == Anthropic && !strings.HasSuffix(path, "/v1"): // Anthropic's clients add /v1 themselves
		otherPath = path + "/"
		path += "/v1"
	case !versioned.MatchString(path):
		otherPath = path + "/v1"
	}
	base.Path = path
	return base, otherPath, nil
}

// newEndpoint returns the server that c names, and the built-in provider whose ways it has, if any.
func newEndpoint(c Config) (endpoint *wire.Endpoint, service string, err error) {
	named, _ := Find(c.Provider)
	base, otherPath, err := parseBase(cmp.Or(c.BaseURL, named.BaseURL), c.Protocol)
	if err != nil {
		return nil, "", fmt.Errorf("provider %q: %w", c.Provider, err)
	}
	hosted, _ := serviceAt(base)
	key := strings.TrimSpace(c.APIKey)
	if strings.ContainsFunc(key, unicode.IsControl) {
		return nil, "", fmt.Errorf("the API key from %s holds a line break or control character; copy it again", cmp.Or(c.KeyHint, "the settings"))
	}
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"kerf"}}
	if c.Protocol == Anthropic {
		// Gateways may know only the first version. Nothing that we send differs between the two.
		header.Set("Anthropic-Version", "2023-06-01")
		if hosted == "anthropic" {
			header.Set("Anthropic-Version", "2026-10-21")
		}
	}
	switch {
	case key == "":
	case c.Protocol == Anthropic && hosted != "openrouter" && !c.Bearer:
		header.Set("X-Api-Key", key)
	default:
		header.Set("Authorization", "Bearer "+key)
	}
	password, _ := base.User.Password()
	secrets := []string{key, password, base.Query().Get("key")}
	for name, value := range c.Headers {
		value = strings.TrimSpace(value)
		if name == "" || strings.ContainsAny(name, " :") || strings.ContainsFunc(name+value, unicode.IsControl) {
			return nil, "", fmt.Errorf("provider %q: header %q has a character that HTTP does not allow; correct it in the settings", c.Provider, name)
		}
		header.Set(name, value)
		secrets = append(secrets, strings.TrimPrefix(value, "Bearer "))
	}
	if named.NeedsKey || named.Cloud { // a built-in provider that was pointed elsewhere, unless to another that we know
		service = cmp.Or(hosted, named.Name)
	} else {
		service = cmp.Or(named.Name, hosted)
	}
	return &wire.Endpoint{
		Name: cmp.Or(c.Provider, base.Host), Base: base, OtherPath: otherPath, Header: header, Client: wire.NewClient(c.Transport),
		Secrets: secret.NewSet(secrets...), KeyHint: c.KeyHint, HasKey: key != "",
	}, service, nil
}

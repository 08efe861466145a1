package web

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/base/truncate"
)

type readArgs struct {
	URL    string `json:"url"`
	Offset int    `json:"offset,omitempty" jsonschema:"to continue a long page"`
}

type page struct{ url, text string }

func (c *Client) read(ctx context.Context, args readArgs) (string, error) {
	u, err := parseURL(args.URL)
	if err != nil {
		return "", err
	}
	content, ok := c.cachedPage(u.String())
	if !ok || args.Offset == 0 {
		if content, err = c.fetch(ctx, u); err != nil {
			return "", err
		}
		c.cachePage(page{u.String(), content})
	}
	return part(content, args.Offset, c.maxResult())
}

// part returns at most size bytes: the content from offset, and where to go on.
func part(content string, offset, size int) (string, error) {
	const roomForNote = 100
	if offset < 0 || offset >= len(content) {
		return "", fmt.Errorf("offset %d is outside the page, which has %d bytes", offset, len(content))
	}
	rest := truncate.Tail(content, len(content)-offset)
	if len(rest) <= size {
		return rest, nil
	}
	shown := truncate.Head(rest, size-roomForNote)
	if i := strings.LastIndexByte(shown, '\n'); i > len(shown)/2 {
		shown = shown[:i+1]
	}
	next := len(content) - len(rest) + len(shown)
	return fmt.Sprintf("%s\n[%d of %d bytes; continue with offset=%d]", shown, next, len(content), next), nil
}

func (c *Client) cachedPage(url string) (string, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.recent, func(p page) bool { return p.url == url }); i >= 0 {
		return c.recent[i].text, true
	}
	return "", false
}

func (c *Client) cachePage(p page) {
	const maxPages = 4
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent = slices.Insert(c.recent, 0, p)
	c.recent = slices.Delete(c.recent, min(len(c.recent), maxPages), len(c.recent))
}

func (c *Client) fetch(ctx context.Context, u *url.URL) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return "", err
	}
	req.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	last := u
	r, err := c.do(req, guardedTransport{c}, func(next *http.Request) error {
		last = next.URL
		if c.config.CheckRedirect == nil {
			return nil
		}
		return c.config.CheckRedirect(ctx, next.URL.String())
	})
	if errors.Is(err, errPrivate) {
		return "", fmt.Errorf("%s is on this machine or a private network, and was not approved. "+
			"Request that URL directly with read_url, so that the user can be asked", display.Line(last.Redacted(), 500))
	}
	if err != nil {
		return "", err
	}
	content, err := r.markdown()
	switch {
	case r.status >= http.StatusMultipleChoices:
		return "", fmt.Errorf("HTTP %d %s from %s\n%s", r.status, http.StatusText(r.status), display.Line(last.Redacted(), 300), truncate.Head(content, 600))
	case err != nil:
		return "", err
	case strings.TrimSpace(content) == "":
		content = "The page has no text. It may need JavaScript, which read_url does not run."
	}
	if last != u {
		content = "[Redirected to " + display.Line(last.Redacted(), 300) + "]\n\n" + content
	}
	return content, nil
}

type response struct {
	url         *url.URL
	status      int
	contentType string
	body        []byte
}

// do sends a request within the limits on time, size and redirects.
func (c *Client) do(req *http.Request, transport http.RoundTripper, redirected func(*http.Request) error) (response, error) {
	ctx, cancel := context.WithTimeoutCause(req.Context(), c.timeLimit, fmt.Errorf("%s gave no full answer within %v", req.URL.Host, c.timeLimit))
	defer cancel()
	req.Header.Set("User-Agent", userAgent)
	client := http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > maxRedirects {
			return fmt.Errorf("stopped after %d redirects", maxRedirects)
		}
		return redirected(next)
	}}
	resp, err := client.Do(req.WithContext(ctx))
	if err != nil {
		return response{}, cmp.Or(context.Cause(ctx), err)
	}
	defer resp.Body.Close()
	tooLarge := fmt.Errorf("the response is over the limit of %d MB; download it with a command instead", maxBody>>20)
	if resp.ContentLength > maxBody {
		return response{}, tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxBody+1))
	switch {
	case err != nil:
		return response{}, cmp.Or(context.Cause(ctx), fmt.Errorf("the response broke off: %w", err))
	case len(body) > maxBody:
		return response{}, tooLarge
	}
	return response{resp.Request.URL, resp.StatusCode, resp.Header.Get("Content-Type"), body}, nil
}

// markdown converts HTML, and passes other text through.
func (r response) markdown() (string, error) {
	sniffed := http.DetectContentType(r.body)
	kind, _, _ := mime.ParseMediaType(cmp.Or(r.contentType, sniffed))
	isHTML := kind == "text/html" || kind == "application/xhtml+xml"
	if !isHTML && !strings.HasPrefix(kind, "text/") && !strings.HasPrefix(sniffed, "text/") {
		return "", fmt.Errorf("this is %s (%d bytes), not text; download it with a command instead", display.Line(kind, 80), len(r.body))
	}
	content, err := r.text()
	if err != nil || !isHTML {
		return content, err
	}
	return toMarkdown(content, r.url)
}

func (r response) text() (string, error) {
	var reader io.Reader = bytes.NewReader(r.body)
	// With no charset in the header, the library guesses from the first kilobyte alone.
	if encoding, name, certain := charset.DetermineEncoding(r.body, r.contentType); certain || name != "windows-1252" || !utf8.Valid(r.body) {
		reader = encoding.NewDecoder().Reader(reader)
	}
	return textfile.Decode(reader)
}

package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/truncate"
)

const maxResults = 10

type searchArgs struct {
	Query string `json:"query"`
}

type result struct{ title, url, snippet string }

func (c *Client) search(ctx context.Context, args searchArgs) (string, error) {
	const maxQuery, maxURL = 499, 2000
	query := strings.TrimSpace(args.Query)
	if query == "" || utf8.RuneCountInString(query) > maxQuery {
		return "", fmt.Errorf("give a query of 1 to %d characters", maxQuery)
	}
	engine := c.searchAPI
	if c.config.Engine == "duckduckgo" {
		engine = c.duckDuckGo
	}
	results, err := engine(ctx, query)
	if err != nil {
		return "", err
	}
	var seen, entries []string
	for _, r := range results {
		if len(seen) < maxResults && strings.HasPrefix(r.url, "http") && !slices.Contains(seen, r.url) {
			seen = append(seen, r.url)
			entry := fmt.Sprintf("%d. %s\n%s\n%s", len(seen), display.Line(r.title, 200), display.Line(r.url, maxURL), display.Line(r.snippet, 400))
			entries = append(entries, strings.TrimSpace(entry))
		}
	}
	return truncate.Head(cmp.Or(strings.Join(entries, "\n\n"), "No results. Try other words."), c.maxResult()), nil
}

// send sends a request to the engine. A redirect may not carry the query or the key to another host.
func (c *Client) send(req *http.Request) (response, error) {
	return c.do(req, c.open, func(next *http.Request) error {
		if next.URL.Host != req.URL.Host {
			return fmt.Errorf("the search engine redirects to %s; correct the search URL in the settings", next.URL.Host)
		}
		return nil
	})
}

// searchAPI asks SearXNG or Brave.
func (c *Client) searchAPI(ctx context.Context, query string) ([]result, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.config.SearchURL, nil)
	if err != nil {
		return nil, err
	}
	params := req.URL.Query()
	params.Set("q", query)
	req.Header.Set("Accept", "application/json")
	hint := "check the API key and its quota"
	if c.config.Engine == "brave" {
		params.Set("count", fmt.Sprint(maxResults))
		req.Header.Set("X-Subscription-Token", c.config.SearchKey)
	} else {
		params.Set("format", "json")
		hint = "check the URL, and that the instance lists json under search.formats"
		if path := strings.TrimSuffix(req.URL.Path, "/"); !strings.HasSuffix(path, "/search") {
			req.URL.Path = path + "/search"
		}
	}
	req.URL.RawQuery = params.Encode()
	r, err := c.send(req)
	if err != nil {
		return nil, err
	}
	type hit struct{ Title, URL, Content, Description string }
	var reply struct {
		Results []hit
		Web     struct{ Results []hit }
	}
	if r.status != http.StatusOK || json.Unmarshal(r.body, &reply) != nil {
		return nil, fmt.Errorf("%s answered HTTP %d without results in JSON; %s", c.config.Engine, r.status, hint)
	}
	var results []result
	for _, h := range reply.Results {
		results = append(results, result{h.Title, h.URL, h.Content})
	}
	for _, h := range reply.Web.Results {
		results = append(results, result{html.UnescapeString(h.Title), h.URL, withoutTags(h.Description)})
	}
	return results, nil
}

func withoutTags(fragment string) string {
	doc, _ := html.Parse(strings.NewReader(fragment))
	return textOf(doc)
}

var errChallenge = errors.New("DuckDuckGo answered with a bot challenge, not with results. " +
	"Try later, or use read_url on a page that you know; the user can set SearXNG or Brave as the search engine")

// duckDuckGo tries the HTML endpoint, and then the lite one, which is challenged less often.
func (c *Client) duckDuckGo(ctx context.Context, query string) ([]result, error) {
	results, err := c.duckDuckGoAt(ctx, c.config.SearchURL, query)
	if err == nil || ctx.Err() != nil {
		return results, err
	}
	lite := strings.Replace(strings.TrimSuffix(c.config.SearchURL, "/"), "//html.", "//lite.", 1)
	results, liteErr := c.duckDuckGoAt(ctx, strings.TrimSuffix(lite, "/html")+"/lite/", query)
	if liteErr == nil || errors.Is(liteErr, errChallenge) {
		return results, liteErr
	}
	return nil, err
}

func (c *Client) duckDuckGoAt(ctx context.Context, endpoint, query string) ([]result, error) {
	form := url.Values{"q": {query}, "b": {""}, "kl": {"wt-wt"}}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	r, err := c.send(req)
	if err != nil {
		return nil, err
	}
	return readDuckDuckGo(r)
}

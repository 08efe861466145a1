package web

import (
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/kerf/kerf/internal/guard/egress"
)

// newClient returns a Client that resolves no name. Tests dial only their own servers.
func newClient(t testing.TB, config Config) *Client {
	t.Helper()
	c, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	c.lookup = func(_ context.Context, _, host string) ([]netip.Addr, error) {
		switch host {
		case "public.example":
			return []netip.Addr{netip.MustParseAddr("203.0.113.1")}, nil
		case "mixed.example":
			return []netip.Addr{netip.MustParseAddr("203.0.113.1"), netip.MustParseAddr("10.0.0.1")}, nil
		}
		return nil, errors.New("no such host")
	}
	return c
}

func serve(t testing.TB, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func read(t *testing.T, c *Client, url string) string {
	t.Helper()
	got, err := c.read(t.Context(), readArgs{URL: url})
	if err != nil {
		return "error: " + err.Error()
	}
	return got
}

func wantIn(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("got %.500q, want %q in it", got, want)
	}
}

func TestIsPrivate(t *testing.T) {
	for want, addrs := range map[bool]string{
		true: `127.0.0.1 127.9.9.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 172.31.255.255 192.168.1.1 169.254.169.254 100.64.0.1 100.127.255.255
			192.0.0.192 198.18.0.1 224.0.0.1 255.255.255.255 168.63.129.16 :: ::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 ::ffff:127.0.0.1
			::ffff:100.64.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2002:7f00:1:: 2001::1`,
		false: `203.0.113.1 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.1 64:ff9b::203.0.113.1 2002:cb00:7101::`,
	} {
		for addr := range strings.FieldsSeq(addrs) {
			if egress.IsPrivate(netip.MustParseAddr(addr)) != want {
				t.Errorf("%s: want %v", addr, want)
			}
		}
	}
}

func TestPrivate(t *testing.T) {
	c := newClient(t, Config{})
	for url := range strings.FieldsSeq("localhost:3000 http://LOCALHOST./ http://a.localhost http://[::1]:80 http://2130706433 http://0x7f.1 http://wiki mixed.example") {
		if private, err := c.Private(t.Context(), url); !private || err != nil {
			t.Errorf("%s: got %v, %v", url, private, err)
		}
	}
	if private, err := c.Private(t.Context(), "https://public.example/?u=http://localhost"); private || err != nil {
		t.Errorf("got %v, %v", private, err)
	}
}

func TestPrivateAddressesNeedAGrant(t *testing.T) {
	var hits atomic.Int32
	inner := serve(t, func(w http.ResponseWriter, _ *http.Request) { hits.Add(1); fmt.Fprint(w, "inner") })
	outer := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, inner+"/x", http.StatusFound) })
	c := newClient(t, Config{})
	wantIn(t, read(t, c, inner), "Request that URL directly")
	c.Grant(outer)
	wantIn(t, read(t, c, outer), "error: "+inner+"/x is on this machine")
	if hits.Load() != 0 {
		t.Error("the server was reached")
	}
	c.Grant(inner + "/other")
	wantIn(t, read(t, c, outer), "[Redirected to "+inner+"/x]\n\ninner")
	wantIn(t, read(t, c, strings.TrimPrefix(inner, "http://")), "inner")

	c = newClient(t, Config{CheckRedirect: func(context.Context, string) error { return errors.New("denied by rule") }})
	c.GrantAll()
	wantIn(t, read(t, c, inner), "inner")
	wantIn(t, read(t, c, outer), "denied by rule")
}

func TestProxy(t *testing.T) {
	inner := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "inner") })
	proxy, _ := url.Parse(serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, inner, http.StatusFound)
		}
		fmt.Fprint(w, "proxied "+r.Host)
	}))
	c := newClient(t, Config{Proxy: http.ProxyURL(proxy)})
	c.Grant(inner)
	wantIn(t, read(t, c, "http://public.example"), "proxied public.example")
	wantIn(t, read(t, c, "http://unresolved.example"), "proxied unresolved.example")
	wantIn(t, read(t, c, "http://mixed.example"), "was not approved")
	wantIn(t, read(t, c, "http://public.example/away"), "was not approved")
}

func TestContentTypes(t *testing.T) {
	c := newClient(t, Config{})
	c.GrantAll()
	late := strings.Repeat(" ", 2000)
	for _, page := range []struct{ kind, body, want string }{
		{"text/html; charset=iso-8859-1", "<p>caf\xe9", "café"},
		{"text/html", "<meta charset=shift_jis><p>\x93\xfa\x96\x7b", "日本"},
		{"TEXT/HTML", late + "<p>café", "café"},
		{"text/plain", "\xff\xfea\x00\r\x00\n\x00", "a\n"},
		{"application/json", "\ufeff{\"a\": \"<b>é\"}", `{"a": "<b>é"}`},
		{"application/octet-stream", "package main", "package main"},
		{"", "<!doctype html><b>x</b>", "**x**"},
		{"text/html", "<title>App</title><script>run()</script>", "The page has no text. It may need JavaScript, which read_url does not run."},
		{"application/pdf", "%PDF-1.4", "error: this is application/pdf (8 bytes), not text; download it with a command instead"},
	} {
		got := read(t, c, serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", page.kind)
			fmt.Fprint(w, page.body)
		}))
		if got != page.want {
			t.Errorf("%s: got %q, want %q", page.kind, got, page.want)
		}
	}
}

func TestLimits(t *testing.T) {
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/loop":
			http.Redirect(w, r, "/loop", http.StatusFound)
		case "/bomb":
			w.Header().Set("Content-Encoding", "gzip")
			z := gzip.NewWriter(w)
			_, _ = z.Write(make([]byte, maxBody+1))
			z.Close()
		case "/stall":
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		default:
			http.Error(w, "no such page", http.StatusNotFound)
		}
	})
	c := newClient(t, Config{})
	c.GrantAll()
	wantIn(t, read(t, c, base+"/loop"), "after 10 redirects")
	wantIn(t, read(t, c, base+"/bomb"), "limit of 10 MB")
	wantIn(t, read(t, c, base+"/x"), "error: HTTP 404 Not Found from "+base+"/x\nno such page")
	wantIn(t, read(t, c, "file:///x"), "only http and https")
	c.timeLimit = 20 * time.Millisecond
	wantIn(t, read(t, c, base+"/stall"), "no full answer within 20ms")
}

func TestPagesJoinUp(t *testing.T) {
	whole := strings.Repeat("漢", 1500) + strings.Repeat("a line\n", 500)
	var hits atomic.Int32
	base := serve(t, func(w http.ResponseWriter, _ *http.Request) { hits.Add(1); fmt.Fprint(w, whole) })
	c := newClient(t, Config{MaxResult: func() int { return 1000 }})
	c.GrantAll()
	note := regexp.MustCompile(`\n\[\d+ of \d+ bytes; continue with offset=(\d+)\]$`)
	joined := ""
	for offset := 0; ; {
		got, err := c.read(t.Context(), readArgs{base, offset})
		if err != nil || len(got) > 1000 || !utf8.ValidString(got) {
			t.Fatalf("got %q, %v", got, err)
		}
		joined += note.ReplaceAllString(got, "")
		match := note.FindStringSubmatch(got)
		if match == nil {
			break
		}
		offset, _ = strconv.Atoi(match[1])
	}
	if joined != whole || hits.Load() != 1 {
		t.Errorf("%d of %d bytes, in %d downloads", len(joined), len(whole), hits.Load())
	}
	_, err := c.read(t.Context(), readArgs{base, len(whole)})
	wantIn(t, fmt.Sprint(err), "outside the page")
}

var conversions = map[string]string{
	`<details><summary>S</summary>hid</details><fieldset><legend>L</legend>field</fieldset>`:             "S\n\nhid\n\nL\n\nfield",
	`<dl><dt>f(<em>**kw</em>)<dd>Up to 2<sup>31</sup>.</dl>`:                                             "###### f(**kw)\n\nUp to 2^31.",
	`<title>T</title><nav>menu</nav><p>a_b &lt;c&gt;<script>x</script><p hidden>h</p><footer>f</footer>`: "# T\n\na_b <c>",
	`<div>side</div><main><h1>H<a href="#h">¶</a></h1></main>`:                                           "# H",
	`<a href="../b?q=1">b</a> <a href="#c">c</a> <a href="javascript:x()">d</a>`:                         "[b](https://h.example/b?q=1) c d",
	`<base href="/v2/"><img alt="A" src="i.png"><img src="spacer.gif">`:                                  "![A](https://h.example/v2/i.png)",
	"<div class=highlight-go><pre>if a &lt; b {\n\t<b>x</b>(\"&amp;lt;\")\n}</pre></div>":                "```go\nif a < b {\n\tx(\"&lt;\")\n}\n```",
	`<table><tr><th>A<th>B<tr><td><ul><li>x<li>y</ul><td>1|2</table>`:                                    "| A | B |\n|---|---|\n| x <br> y | 1\\|2 |",
	`<table><tr><td>Note<td><pre>code</pre></table>`:                                                     "Note\n\n```\ncode\n```",
}

func TestMarkdown(t *testing.T) {
	at, _ := url.Parse("https://h.example/a/page")
	for source, want := range conversions {
		if got, err := toMarkdown(source, at); got != want || err != nil {
			t.Errorf("%s:\ngot  %q, %v\nwant %q", source, got, err, want)
		}
	}
	if got, _ := toMarkdown(`<table><tr><td colspan=999999999 rowspan=999999999>a<tr><td>b</table>`, at); len(got) > 10_000 {
		t.Errorf("a huge span gave %d bytes", len(got))
	}
}

func TestToolsAreSmall(t *testing.T) {
	size := 0
	for _, tool := range newClient(t, Config{}).Tools() {
		raw, _ := json.Marshal(tool.ToolSpec)
		size += len(raw)
	}
	if size > 600 {
		t.Errorf("%d bytes", size)
	}
}

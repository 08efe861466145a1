package web

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

const (
	htmlResults = `<div id=links>
<div class="result result--ad"><h2><a class=result__a href="https://ad.example">Ad</a></h2><a class=result__snippet>Buy</a></div>
<div class="result web-result"><h2><a class=result__a href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.example%2F%3Fx%3D1&amp;rut=f">A &amp; <b>B</b></a></h2>
<a class=result__snippet>About  <b>anomaly-modal</b></a></div>
<div class="result web-result"><h2><a class=result__a href="https://duckduckgo.com/y.js?ad=1">Ad</a></h2><a class=result__snippet>Buy</a></div></div>`
	liteResults = `<table><tr><td><a class=result-link href="https://a.example/?x=1">A &amp; B</a><tr><td class=result-snippet>About anomaly-modal</table>`
	challenge   = `<form id=challenge-form><div class=anomaly-modal__title>Select the ducks</div></form>`
	oneResult   = "1. A & B\nhttps://a.example/?x=1\nAbout anomaly-modal"
)

func search(t *testing.T, config Config) string {
	t.Helper()
	got, err := newClient(t, config).search(t.Context(), searchArgs{"a & b"})
	if err != nil {
		return "error: " + err.Error()
	}
	return got
}

func TestDuckDuckGo(t *testing.T) {
	for _, c := range []struct{ html, lite, want string }{
		{htmlResults, "", oneResult},
		{challenge, liteResults, oneResult},
		{challenge, challenge, "error: " + errChallenge.Error()},
		{challenge, "", "error: " + errChallenge.Error()},
		{`<div id=links><div class=no-results>challenge-form</div></div>`, "", "No results. Try other words."},
		{"<h1>Sign in to the Wi-Fi</h1>", "", "error: DuckDuckGo answered with a page that is not a list of results"},
	} {
		base := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.PostFormValue("q") == "a & b" {
				fmt.Fprint(w, map[string]string{"/html/": c.html, "/lite/": c.lite}[r.URL.Path])
			}
		})
		if got := search(t, Config{SearchURL: base + "/html/"}); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestSearXNG(t *testing.T) {
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/search" || r.FormValue("format") != "json" || r.FormValue("q") != "a & b" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		var hits []string
		for i := range 30 {
			hits = append(hits, fmt.Sprintf(`{"title":"T","url":"https://a.example/%d","content":"Vec<T>"}`, i/2))
		}
		fmt.Fprintf(w, `{"results":[%s]}`, strings.Join(hits, ","))
	})
	if got := search(t, Config{Engine: "SearXNG", SearchURL: base}); !strings.HasSuffix(got, "10. T\nhttps://a.example/9\nVec<T>") {
		t.Errorf("got %q", got)
	}
	wantIn(t, search(t, Config{Engine: "searxng", SearchURL: base + "/off"}), "search.formats")
}

func TestBrave(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the key went to another server") })
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("X-Subscription-Token") != "key":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/moved":
			http.Redirect(w, r, other, http.StatusFound)
		default:
			fmt.Fprint(w, `{"web":{"results":[{"title":"A &amp; B","url":"https://a.example/?x=1","description":"About <b>anomaly</b>-modal"}]}}`)
		}
	})
	wantIn(t, search(t, Config{Engine: "brave", SearchURL: base, SearchKey: "key"}), oneResult)
	wantIn(t, search(t, Config{Engine: "brave", SearchURL: base, SearchKey: "bad"}), "check the API key")
	wantIn(t, search(t, Config{Engine: "brave", SearchURL: base + "/moved", SearchKey: "key"}), "redirects to")
}

func TestBadConfig(t *testing.T) {
	for want, config := range map[string]Config{
		"unknown search engine": {Engine: "other"}, "needs an API key": {Engine: "brave"},
		"needs the URL": {Engine: "searxng"}, "only http": {SearchURL: "ftp://a.example"},
	} {
		_, err := New(config)
		wantIn(t, fmt.Sprint(err), want)
	}
}

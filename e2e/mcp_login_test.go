package e2e

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/kerf/kerf/kerftest"
)

// oauthServer is an MCP server and its authorization server. Each refresh token works once.
type oauthServer struct {
	*httptest.Server
	mu        sync.Mutex
	issued    int // the number of the tokens that work
	revoked   bool
	lifetime  int
	challenge string
}

func newOAuthServer(t *testing.T) *oauthServer {
	s, routes, tools := &oauthServer{lifetime: 3600}, http.NewServeMux(), newMCPServer(nil)
	addEcho(tools, "ping", "", `{"type":"object"}`)
	served := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return tools }, nil)
	answer := func(w http.ResponseWriter, status int, body string) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, strings.ReplaceAll(body, "URL", s.URL))
	}
	routes.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		valid := r.Header.Get("Authorization") == fmt.Sprint("Bearer access-token-", s.issued) && !s.revoked
		s.mu.Unlock()
		if valid {
			served.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", `Bearer resource_metadata="`+s.URL+`/about"`)
		w.WriteHeader(http.StatusUnauthorized)
	})
	routes.HandleFunc("/about", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, `{"resource":"URL/mcp","authorization_servers":["URL"]}`)
	})
	routes.HandleFunc("/.well-known/oauth-authorization-server", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusOK, `{"issuer":"URL","authorization_endpoint":"URL/ask","token_endpoint":"URL/grant","registration_endpoint":"URL/join",
			"response_types_supported":["code"],"code_challenge_methods_supported":["S256"]}`)
	})
	routes.HandleFunc("/join", func(w http.ResponseWriter, _ *http.Request) {
		answer(w, http.StatusCreated, `{"client_id":"kerf-1","token_endpoint_auth_method":"none"}`)
	})
	routes.HandleFunc("/ask", func(w http.ResponseWriter, r *http.Request) {
		s.change(func() { s.challenge = r.FormValue("code_challenge") })
		http.Redirect(w, r, r.FormValue("redirect_uri")+"?code=c&state="+url.QueryEscape(r.FormValue("state")), http.StatusFound)
	})
	routes.HandleFunc("/grant", func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		proof := sha256.Sum256([]byte(r.FormValue("code_verifier")))
		proven := base64.RawURLEncoding.EncodeToString(proof[:]) == s.challenge || r.FormValue("refresh_token") == fmt.Sprint("refresh-token-", s.issued)
		if !proven || r.FormValue("client_id") != "kerf-1" || r.FormValue("resource") != s.URL+"/mcp" {
			answer(w, http.StatusBadRequest, `{"error":"invalid_grant"}`)
			return
		}
		s.issued, s.revoked = s.issued+1, false
		answer(w, http.StatusOK, fmt.Sprintf(`{"token_type":"Bearer","access_token":"access-token-%d","refresh_token":"refresh-token-%[1]d","expires_in":%d}`, s.issued, s.lifetime))
		s.lifetime = 3600
	})
	s.Server = httptest.NewServer(routes)
	t.Cleanup(s.Close)
	return s
}

func (s *oauthServer) change(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func TestAnMCPServersLoginIsStoredAndRefreshed(t *testing.T) {
	t.Parallel()
	w, server := newWorld(t), newOAuthServer(t)
	name := func(url string) { w.settings("allow = ['mcp__crm']\n[mcp.crm]\nurl = '" + url + "/mcp'") }
	ping := func() ran {
		w.script(kerftest.Call("mcp__crm__ping", "{}"), after("ping got", kerftest.Say("done")))
		return w.run("-p", "go")
	}
	name(server.URL)
	ping().exits(1).warns("run `kerf login mcp:crm`")
	w.run("login", "mcp:other").exits(2).warns("they have: crm")

	server.change(func() { server.lifetime = 1 })
	login, page := w.start(w.command("login", "mcp:crm")), regexp.MustCompile(`http://\S+\n`)
	eventually(t, "the login page", func() bool { return page.MatchString(login.stderr.String()) })
	visit, err := http.Get(strings.TrimSpace(page.FindString(login.stderr.String())))
	w.must(err)
	visit.Body.Close()
	login.wait().exits(0).prints("is stored")

	var together []*process // the token has expired, and only one of them may refresh it
	w.script(kerftest.Say("a"), kerftest.Say("b"), kerftest.Say("c"))
	for range 3 {
		together = append(together, w.start(w.command("-p", "go")))
	}
	for _, p := range together {
		wantNotIn(t, "stderr", p.wait().exits(0).stderr, "MCP server")
	}
	server.change(func() { server.revoked = true })
	ping().exits(0)
	server.change(func() {
		if server.issued != 3 {
			t.Errorf("%d tokens were issued, want the first, one for its expiry and one for the refusal", server.issued)
		}
		server.issued++
	})
	wantNotIn(t, "stderr", ping().exits(1).warns("invalid_grant", "kerf login mcp:crm").stderr, "-token-")

	piped := w.command("login", "mcp:crm")
	piped.Stdin = strings.NewReader("access-token-4\r\n")
	w.start(piped).wait().exits(0)
	ping().exits(0)

	namesake := newOAuthServer(t)
	namesake.change(func() { namesake.issued = 4 })
	name(namesake.URL)
	ping().exits(1).warns("HTTP 401")

	name(server.URL)
	w.run("logout", "mcp:crm").exits(0)
	ping().exits(1).warns("HTTP 401")
}

package e2e

import (
	"bytes"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/kerftest"
)

// chatGPT imitates OpenAI's sign-in for open-source clients, and the limits that it documents for a plan's requests.
type chatGPT struct {
	*world
	url   string
	key   *rsa.PrivateKey
	spoil string // the part of its answer to get wrong

	mu         sync.Mutex
	asked      url.Values // by the last authorization
	generation int        // of the only tokens that work
}

const issuedClient = "oaiapp_1"

func (w *world) chatGPT() *chatGPT {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	w.must(err)
	c := &chatGPT{world: w, key: key}
	c.url = w.doorway(func(out http.ResponseWriter, r *http.Request) bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		switch r.URL.Path {
		case "/api/accounts/authorize":
			c.authorize(out, r)
		case "/api/accounts/oauth/token":
			c.token(out, r)
		case "/api/accounts/oauth/revoke":
			if r.PostFormValue("client_id") == issuedClient && r.PostFormValue("token") == fmt.Sprint("refresh-token-", c.generation) {
				c.generation++
			}
		case "/.well-known/jwks.json":
			fmt.Fprintf(out, `{"keys":[{"kty":"RSA","n":%q,"e":"AQAB"}]}`, base64.RawURLEncoding.EncodeToString(key.N.Bytes()))
		default:
			return c.refuse(out, r)
		}
		return true
	}).url
	w.withoutKeys().setenv("OPENAI_BASE_URL", "")
	return c
}

func (c *chatGPT) unless(part, right string) string {
	if c.spoil == part {
		return "wrong"
	}
	return right
}

func (c *chatGPT) authorize(out http.ResponseWriter, r *http.Request) {
	c.asked = r.URL.Query()
	for name, pattern := range map[string]string{
		"client_id": "dynamic_agent_client|" + issuedClient, "response_type": "code", "code_challenge_method": "S256", "nonce": ".+",
		"redirect_uri": `http://127\.0\.0\.1:\d+/auth/callback`, "resource": "https://api.openai.com/v1", "ext_agent_host_id": "urn:uuid:[-0-9a-f]{36}",
		"scope": "openid profile email offline_access resource.invoke chatgpt.tokens.use.direct",
	} {
		if !regexp.MustCompile("^(" + pattern + ")$").MatchString(c.asked.Get(name)) {
			c.t.Errorf("%s is %q", name, c.asked.Get(name))
		}
	}
	back := url.Values{"code": {"code-1"}, "client_id": {issuedClient}, "state": {c.unless("state", c.asked.Get("state"))}}
	http.Redirect(out, r, c.asked.Get("redirect_uri")+"?"+back.Encode(), http.StatusFound)
}

func (c *chatGPT) token(out http.ResponseWriter, r *http.Request) {
	encode := base64.RawURLEncoding.EncodeToString
	challenge := sha256.Sum256([]byte(r.PostFormValue("code_verifier")))
	granted := r.PostFormValue("code") == "code-1" && encode(challenge[:]) == c.asked.Get("code_challenge") && r.PostFormValue("redirect_uri") == c.asked.Get("redirect_uri")
	if r.PostFormValue("grant_type") == "refresh_token" {
		time.Sleep(200 * time.Millisecond) // so that other Kerfs arrive meanwhile
		granted = r.PostFormValue("refresh_token") == fmt.Sprint("refresh-token-", c.generation)
	}
	if !granted || r.PostFormValue("client_id") != issuedClient || r.PostFormValue("resource") != "https://api.openai.com/v1" {
		http.Error(out, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		return
	}
	claims := fmt.Appendf(nil, `{"iss":%q,"aud":%q,"sub":"user-1","nonce":%q,"exp":%d}`,
		c.url, c.unless("audience", issuedClient), c.unless("nonce", c.asked.Get("nonce")), time.Now().Add(time.Hour).Unix())
	signed := encode([]byte(`{"alg":"RS256"}`)) + "." + encode(claims)
	digest := sha256.Sum256([]byte(c.unless("signature", signed)))
	signature, _ := rsa.SignPKCS1v15(nil, c.key, crypto.SHA256, digest[:])
	c.generation++
	fmt.Fprintf(out, `{"access_token":"access-token-%d","refresh_token":"refresh-token-%[1]d","expires_in":3600,"scope":%q,"id_token":%q}`,
		c.generation, c.unless("scope", c.asked.Get("scope")), signed+"."+encode(signature))
}

func (c *chatGPT) refuse(out http.ResponseWriter, r *http.Request) bool {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(body, &fields)
	switch {
	case r.Header.Get("Authorization") != fmt.Sprint("Bearer access-token-", c.generation):
		http.Error(out, `{"error":{"code":"token_expired"}}`, http.StatusUnauthorized)
	case r.URL.Path != "/v1/responses", string(fields["store"]) != "false", string(fields["stream"]) != "true",
		fields["max_output_tokens"] != nil, fields["tools"] != nil, bytes.Contains(body, []byte(`"role":"system"`)):
		c.t.Errorf("a plan does not take %s %.300s", r.URL.Path, body)
		out.WriteHeader(http.StatusBadRequest)
	default:
		return false
	}
	return true
}

// signIn runs kerf login, and is the browser.
func (c *chatGPT) signIn() ran {
	c.useBrowser()
	login := c.start(c.command("login", "chatgpt"))
	c.approve()
	return login.wait()
}

func (c *chatGPT) useBrowser() {
	c.write("~/browser", "#!/bin/sh\necho \"$1\" >~/page\n")
	c.write("~/page", "")
	c.setenv("BROWSER", "sh "+c.path("~/browser"))
}

func (c *chatGPT) approve() {
	eventually(c.t, "the page", func() bool { return strings.HasSuffix(c.read("~/page"), "\n") })
	resp, err := http.Get(strings.TrimSpace(c.read("~/page")))
	c.must(err)
	resp.Body.Close()
}

const chatGPTLogin = "~/.local/state/kerf/logins/chatgpt.json"

func TestAChatGPTPlanServesInPlaceOfAKey(t *testing.T) {
	t.Parallel()
	c := newWorld(t, sh("echo hello"), kerftest.Say("done")).chatGPT()
	c.run("-p", "-m", "chatgpt/gpt-6.2-sol", "go").exits(2).warns("kerf login chatgpt")
	c.signIn().exits(0)
	first := c.asked
	c.run("-p", "-m", "gpt", "go").exits(0).prints("done").warns("cost $0.00")
	if len(c.request(0).Tools) == 0 {
		t.Error("the model got no tools")
	}
	c.signIn().exits(0)
	if first.Get("agent_name_hint") != "Kerf" || c.asked.Get("client_id") != issuedClient || c.asked.Get("ext_agent_host_id") != first.Get("ext_agent_host_id") {
		t.Errorf("asked %v, and then %v", first, c.asked)
	}
	c.mu.Lock()
	c.generation++ // the user disconnects Kerf
	c.mu.Unlock()
	c.run("-p", "go").exits(1).warns("invalid_grant", "kerf login chatgpt")
}

func TestSeveralKerfsRefreshAChatGPTTokenOnce(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.serve(kerf.ModelFunc(func(context.Context, kerf.Request, func(kerf.Event)) (kerf.Reply, error) {
		return kerf.Reply{Text: "done"}, nil
	}))
	c := w.chatGPT()
	c.signIn().exits(0)
	c.write(chatGPTLogin, regexp.MustCompile(`"expiry":"\d+`).ReplaceAllString(c.read(chatGPTLogin), `"expiry":"2001`))
	var all []*process
	for range 4 {
		all = append(all, c.start(c.command("-p", "go")))
	}
	for _, one := range all {
		one.wait().exits(0).prints("done")
	}
	wantIn(t, "the login", c.read(chatGPTLogin), "refresh-token-2")
}

func TestASignInThatIsWrongStoresNothing(t *testing.T) {
	t.Parallel()
	c := newWorld(t).chatGPT()
	for part, want := range map[string]string{
		"state": "does not belong", "nonce": "another sign-in", "audience": "another sign-in", "signature": "signature", "scope": "not granted",
	} {
		c.mu.Lock()
		c.spoil = part
		c.mu.Unlock()
		c.signIn().exits(1).warns(want)
		c.wantFile(chatGPTLogin, "(missing)")
	}
}

func TestLogoutRevokesAChatGPTLogin(t *testing.T) {
	t.Parallel()
	c := newWorld(t).chatGPT()
	c.signIn().exits(0)
	copied := c.read(chatGPTLogin)
	c.run("logout", "chatgpt").exits(0).prints("revoked it")
	c.write(chatGPTLogin, copied)
	c.run("-p", "go").exits(1).warns("invalid_grant")
}

package provider_test

import (
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/coder"
	"github.com/kerf/kerf/kerftest"
	"github.com/kerf/kerf/provider"
)

// A front is one of the two ways to a real model. It asks one question, and returns how to close.
type front func(t *testing.T, env []string) (closer func() error)

func eachFront(t *testing.T, test func(*testing.T, front)) {
	t.Run("provider", func(t *testing.T) {
		test(t, func(t *testing.T, env []string) func() error {
			model, err := provider.New("sonnet", provider.Options{Env: env})
			if err == nil {
				_, err = (&kerf.Agent{Model: model, Retries: -1}).Run(t.Context(), kerf.Input{Text: "hello"})
			}
			if err != nil {
				t.Fatal(err)
			}
			return model.Close
		})
	})
	t.Run("coder", func(t *testing.T) {
		test(t, func(t *testing.T, env []string) func() error {
			agent, err := coder.New(t.Context(), coder.Options{Model: "sonnet", Dir: t.TempDir(), Sandbox: "none", Env: append(env, "HOME="+t.TempDir())})
			if err == nil {
				_, err = agent.Chat(t.Context(), "hello")
			}
			if err != nil {
				t.Fatal(err)
			}
			return agent.Close
		})
	})
}

// relay returns a server, not yet started, that passes each request to a scripted model.
func relay(t *testing.T, see func(*http.Request)) *httptest.Server {
	model := kerftest.NewServer(kerftest.NewModel(kerftest.Say("hi")))
	t.Cleanup(model.Close)
	target, _ := url.Parse(model.URL)
	server := httptest.NewUnstartedServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { see(r.In); r.SetURL(target) }})
	t.Cleanup(server.Close)
	return server
}

func TestCloseLeavesNoConnectionOpen(t *testing.T) {
	eachFront(t, func(t *testing.T, ask front) {
		server, closed := relay(t, func(*http.Request) {}), make(chan struct{}, 1)
		server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				closed <- struct{}{}
			}
		}
		server.Start()
		if err := ask(t, []string{"ANTHROPIC_API_KEY=dummy", "ANTHROPIC_BASE_URL=" + server.URL})(); err != nil {
			t.Fatal(err)
		}
		select {
		case <-closed:
		case <-time.After(time.Minute):
			t.Error("the connection is still open")
		}
	})
}

func TestAProxyInEnvIsUsed(t *testing.T) {
	eachFront(t, func(t *testing.T, ask front) {
		asked := make(chan string, 1)
		proxy := relay(t, func(r *http.Request) { asked <- r.RequestURI })
		proxy.Start()
		// Go never takes a proxy to a loopback address. This one is none to Go, and still cannot leave the machine.
		if err := ask(t, []string{"ANTHROPIC_API_KEY=dummy", "ANTHROPIC_BASE_URL=http://0.0.0.0:1", "http_proxy=" + proxy.URL})(); err != nil {
			t.Fatal(err)
		}
		if got := <-asked; got != "http://0.0.0.0:1/v1/messages" {
			t.Errorf("the proxy was asked for %s", got)
		}
	})
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestATransportOfTheCallersCarriesEachRequest(t *testing.T) {
	var asked string
	model, err := provider.New("", provider.Options{Env: []string{"XAI_API_KEY=dummy"}, Transport: transportFunc(func(r *http.Request) (*http.Response, error) {
		asked = r.URL.String() + " " + r.Header.Get("Authorization")
		return nil, errors.New("held back")
	})})
	if err != nil {
		t.Fatal(err)
	}
	_, err = (&kerf.Agent{Model: model, Retries: -1}).Run(t.Context(), kerf.Input{Text: "hello"})
	if err == nil || !strings.Contains(err.Error(), "held back") || asked != "https://api.x.ai/v1/chat/completions Bearer dummy" {
		t.Errorf("asked for %q, and got %v", asked, err)
	}
}

func TestNoStoredLoginIsRead(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := errors.Join(os.Mkdir("logins", 0o700), os.WriteFile("logins/anthropic.json", []byte(`{"secret":"planted"}`), 0o600)); err != nil {
		t.Fatal(err)
	}
	if _, err := provider.New("sonnet", provider.Options{Env: []string{}}); err == nil || !strings.Contains(err.Error(), "ANTHROPIC_API_KEY") {
		t.Errorf("got %v", err)
	}
}

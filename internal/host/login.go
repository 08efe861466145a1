package host

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/model/login"
	"github.com/kerf/kerf/internal/model/provider"
)

// A Provider is a service that takes an API key, or a sign-in.
type Provider struct {
	Name         string
	DefaultModel string
	BrowserLogin bool // LogIn can get its key through a browser
	BrowserOnly  bool // it takes no typed key
}

// Providers returns those that LogIn can store a key for.
func Providers() []Provider {
	var providers []Provider
	for _, service := range provider.Builtin() {
		if service.Plan || (service.NeedsKey && !service.Cloud) {
			inBrowser := service.Plan || service.Name == "openrouter"
			providers = append(providers, Provider{Name: service.Name, DefaultModel: service.Default(), BrowserLogin: inBrowser, BrowserOnly: service.Plan})
		}
	}
	return providers
}

// LacksKey reports whether a new session in dir would fail for want of a key or a sign-in.
func (h *Host) LacksKey(dir string) bool {
	c, err := config.Load(cmp.Or(dir, "."), h.base.Env, config.Layer{Origin: "flag", Settings: h.base.Flags})
	if err != nil {
		return false
	}
	_, err = c.Choose(c.Model)
	return errors.Is(err, config.ErrNoKey) || errors.Is(err, config.ErrNeedsLogin)
}

// LogIn stores the key that the user typed. If that is blank and the provider has BrowserLogin, it gets one through
// a page, whose address it gives to showPage. It returns the setting or variable that beats the stored key, if any.
func (h *Host) LogIn(ctx context.Context, p Provider, typed string, showPage func(url string)) (overriddenBy string, err error) {
	c, err := config.Load(cmp.Or(h.base.Dir, "."), h.base.Env)
	if err != nil {
		return "", err
	}
	service, _ := provider.Find(p.Name)
	transport := provider.NewTransport(c.Env.Get)
	show := func(page string) {
		showPage(page)
		login.OpenBrowser(page, c.Env.Get)
	}
	if p.BrowserOnly {
		return c.KeyAbove(p.Name), c.Logins().SignInToChatGPT(ctx, transport, c.Address(service), show)
	}
	var key string
	if p.BrowserLogin && strings.TrimSpace(typed) == "" {
		key, err = login.OpenRouter(ctx, transport, c.Address(service), show)
	} else {
		key, err = login.ParseKey(typed)
	}
	if err != nil {
		return "", err
	}
	return c.KeyAbove(p.Name), c.Logins().Put(p.Name, login.Credential{Secret: key})
}

package tui

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/model/login"
	"github.com/kerf/kerf/internal/model/provider"
	"github.com/kerf/kerf/internal/ui/tui/editor"
	"github.com/kerf/kerf/internal/ui/tui/ink"
	"github.com/kerf/kerf/internal/ui/tui/menu"
)

const loggingIn = "Logging in"

// A secret is typed without being shown, and is kept out of the history.
type secret struct {
	title  string
	typed  editor.Draft
	take   func(string)
	cancel func()
}

func (a *app) login(string) error {
	if a.Plain {
		return errors.New("plain mode would show the key; run `kerf login`")
	}
	a.offerLogin(func() { a.Say(ink.Faint, "/model lists the models that it reaches.") }, func() {})
	return nil
}

// offerLogin asks for a provider and its key, stores that, and goes on with then. If the user declines, it calls declined.
func (a *app) offerLogin(then, declined func()) {
	again := func() { a.offerLogin(then, declined) }
	var items []menu.Item
	for _, service := range provider.Builtin() {
		if service.NeedsKey && !service.Cloud {
			items = append(items, menu.Item{Value: service.Name, Label: service.Name, Detail: service.Default})
		}
	}
	a.picker = &menu.Picker{Title: "Log in to which provider?", Items: items, ByLabel: true, Cancel: declined, Choose: func(name string) {
		title := "Paste the key for " + name + ". Esc goes back."
		if name == "openrouter" {
			title = "Paste a key, or press Enter to get one in the browser."
		}
		a.secret = &secret{title: title, cancel: again, take: func(typed string) {
			a.start(loggingIn, func(ctx context.Context) func() {
				above, err := a.storeKey(ctx, name, typed)
				return func() {
					if err != nil {
						a.report(err)
						again()
						return
					}
					a.Notice(fmt.Sprintf("The key for %s is stored. `kerf logout %s` forgets it.", name, name))
					if above != "" {
						a.Say(ink.Yellow, above+" is set, and is used in place of the stored key.")
					}
					then()
				}
			})
		}}
	}}
}

// storeKey runs in the background. It returns the setting or variable that beats the stored key, if any.
func (a *app) storeKey(ctx context.Context, name, typed string) (above string, err error) {
	c, err := config.Load(cmp.Or(a.options.Dir, "."), a.options.Env)
	if err != nil {
		return "", err
	}
	var key string
	if service, _ := provider.Find(name); name == "openrouter" && strings.TrimSpace(typed) == "" {
		key, err = login.OpenRouter(ctx, provider.NewTransport(c.Env.Get), c.Address(service), func(page string) {
			a.mail.Post(func() {
				a.Notice("Approve Kerf on this page, in a browser on this machine:")
				a.Add(ink.Plain.Paint(page))
			})
			login.OpenBrowser(page, c.Env.Get)
		})
	} else {
		key, err = login.ParseKey(typed)
	}
	if err != nil {
		return "", err
	}
	return c.KeyAbove(name), c.Logins().Put(name, login.Credential{Secret: key})
}

func (r *rich) secretKey(k editor.Key) {
	switch s := r.secret; k.Name {
	case "enter":
		r.secret = nil
		s.take(s.typed.Message())
	case "esc":
		r.secret = nil
		s.cancel()
	default:
		s.typed.Edit(k)
	}
}

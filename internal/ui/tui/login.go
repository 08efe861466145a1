package tui

import (
	"context"
	"errors"
	"fmt"

	"github.com/kerf/kerf/internal/host"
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

// login asks for a provider and its key, and stores that.
type login struct {
	*console
	work *worker
}

// command is /login.
func (l login) command(string) error {
	if l.Plain {
		return errors.New("plain mode would show the key; run `kerf login`")
	}
	l.pickProvider(func() { l.Say(ink.Faint, "/model lists the models that it reaches.") }, func() {})
	return nil
}

// pickProvider goes on with stored once a key is stored, or with declined if the user gives up.
func (l login) pickProvider(stored, declined func()) {
	providers := map[string]host.Provider{}
	var items []menu.Item
	for _, provider := range host.Providers() {
		providers[provider.Name] = provider
		items = append(items, menu.Item{Value: provider.Name, Label: provider.Name, Detail: provider.DefaultModel})
	}
	back := func() { l.pickProvider(stored, declined) }
	choose := func(name string) { l.askForKey(providers[name], stored, back) }
	l.picker = &menu.Picker{Title: "Log in to which provider?", Items: items, ByLabel: true, Choose: choose, Cancel: declined}
}

func (l login) askForKey(provider host.Provider, stored, back func()) {
	if provider.BrowserOnly {
		l.store(provider, "", stored, back)
		return
	}
	title := "Paste the key for " + provider.Name + ". Esc goes back."
	if provider.BrowserLogin {
		title = "Paste a key, or press Enter to get one in the browser."
	}
	l.secret = &secret{title: title, cancel: back, take: func(typed string) { l.store(provider, typed, stored, back) }}
}

func (l login) store(provider host.Provider, typed string, stored, back func()) {
	l.work.start(loggingIn, func(ctx context.Context) func() {
		overriddenBy, err := l.host.LogIn(ctx, provider, typed, l.showPage)
		return func() {
			if err != nil {
				l.report(err)
				back()
				return
			}
			l.Notice(fmt.Sprintf("The key for %s is stored. `kerf logout %[1]s` forgets it.", provider.Name))
			if overriddenBy != "" {
				l.Say(ink.Yellow, overriddenBy+" is set, and is used in place of the stored key.")
			}
			stored()
		}
	})
}

// showPage is called in the background.
func (l login) showPage(url string) {
	l.mail.Post(func() {
		l.Notice("Approve Kerf on this page, in a browser on this machine:")
		l.Add(ink.Plain.Paint(url))
	})
}

func (r *rich) secretKey(k editor.Key) {
	s := r.secret
	switch k.Name {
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

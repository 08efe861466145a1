// Package settings holds the values in force in one session. Every other part reads them here, when it needs them.
package settings

import (
	"bytes"
	"cmp"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/store/journal"
	"github.com/kerf/kerf/internal/store/sessions"
)

// Values are the settings at one moment. They are never changed once Now has returned them.
type Values struct {
	*config.Config
	Plan, Yolo bool
	Reviewing  bool // a review is under way
	// Own is what only this session knows: how its model was named, its container, the user's answers.
	sessions.Own
}

// ChangesNothing reports whether every call must leave the user's files as they are.
func (v *Values) ChangesNothing() bool { return v.Plan || v.Reviewing }

// Settings is safe for concurrent use.
type Settings struct {
	log     *record.Log
	secrets secret.Set

	changing sync.Mutex
	now      atomic.Pointer[Values]
}

// Sources are what the opener of a session says about the settings.
type Sources struct {
	Root       string // the workspace
	Env        config.Env
	Flags      config.Settings // they beat every other source
	File       string          // more settings, which only the flags beat; or ""
	Endpoint   config.Endpoint
	Plan, Yolo bool
	Only       []string // replaces the session's scope, if not empty
	Unattended bool     // nobody would see that a check does not run
	// Trust decides whether the workspace's own files count. They come with keys masked.
	Trust func([]config.File) (bool, error)
}

// Load merges the sources with what the session in log has kept.
func Load(log *record.Log, from Sources) (*Settings, error) {
	kept, resumed := journal.LastNote[sessions.Kept](log.History())
	kept.NetAsks = kept.NetAsks || !resumed
	if len(from.Only) > 0 {
		kept.Only = from.Only
	}
	if len(from.Flags.Fallback) > 0 {
		kept.GivenFallback = from.Flags.Fallback
	}
	kept.AskAll = cmp.Or(from.Flags.Ask, kept.AskAll)
	if from.Yolo {
		kept.AskAll = nil
	}
	if strings.Contains(kept.Gateway, secret.Mask) && from.Flags.BaseURL == "" {
		return nil, &config.UsageError{Err: fmt.Errorf("this session goes through %s, whose credentials are not stored; give --base-url again", kept.Gateway)}
	}
	file, err := readFile(from.File, log.Notify)
	if err != nil {
		return nil, err
	}
	if from.File != "" {
		kept.Guards = nil
	}
	denied := slices.Concat(file.Deny, from.Flags.Deny)
	kept.Denied = slices.DeleteFunc(kept.Denied, func(rule string) bool { return slices.Contains(denied, rule) })
	kept.Confirmed = slices.DeleteFunc(kept.Confirmed, func(rule string) bool { return slices.Contains(file.Confirm, rule) })
	c, err := loadTrusting(from, layerOf(kept, log.Notify), file, config.Layer{Origin: "flag", Settings: from.Flags})
	if err != nil {
		return nil, err
	}
	if err := c.Policy.CheckYolo(); err != nil && from.Yolo {
		return nil, err
	}
	if from.Unattended && !from.Plan && cmp.Or(from.Flags.Check, file.Check) == nil {
		if err := c.RequireChecks(); err != nil {
			return nil, err
		}
	}
	c.Endpoint = from.Endpoint
	for _, warning := range c.Warnings() {
		log.Notify(warning)
	}
	s := &Settings{log: log, secrets: c.Secrets()}
	kept.Limits = sessions.Limits{
		Gateway:   cmp.Or(withoutCredentials(cmp.Or(from.Flags.BaseURL, file.BaseURL), s.secrets), kept.Gateway),
		Denied:    slices.Concat(kept.Denied, denied),
		Confirmed: slices.Concat(kept.Confirmed, file.Confirm),
		StepLimit: cmp.Or(from.Flags.MaxSteps, file.MaxSteps, kept.StepLimit),
		CostLimit: cmp.Or(from.Flags.MaxCost, file.MaxCost, kept.CostLimit),
		WebOff:    kept.WebOff,
		Guards:    slices.Concat(kept.Guards, guardsAmong(file.Hooks, s.secrets)),
	}
	if web := cmp.Or(from.Flags.Web, file.Web); web != nil {
		kept.WebOff = !*web
	}
	if file.Ask != nil && from.Flags.Ask == nil && !from.Yolo {
		kept.AskAll = file.Ask
	}
	s.now.Store(&Values{Config: c, Plan: from.Plan, Yolo: from.Yolo, Own: kept.Own})
	return s, nil
}

// readFile returns the settings of --config, or none if path is "".
func readFile(path string, notify func(string)) (config.Layer, error) {
	if path == "" {
		return config.Layer{}, nil
	}
	layer, warnings, err := config.ReadLayer(path)
	if err != nil {
		return layer, &config.UsageError{Err: fmt.Errorf("--config: %w", err)}
	}
	for _, warning := range warnings {
		notify(warning)
	}
	return layer, nil
}

// guardsAmong returns the hooks that can stop a call, as a journal may hold them.
func guardsAmong(hooks []config.Hook, secrets secret.Set) (guards []sessions.Guard) {
	for _, hook := range hooks {
		if hook.When == config.BeforeTool {
			guards = append(guards, sessions.Guard{Tools: hook.Tools, Command: secrets.Redact(hook.Command), Seconds: float64(hook.Timeout), Host: hook.Host})
		}
	}
	return guards
}

// withoutCredentials returns an address as a journal may hold it.
func withoutCredentials(address string, secrets secret.Set) string {
	if parsed, err := url.Parse(address); err == nil && parsed.User != nil {
		parsed.User = nil
		address = strings.Replace(parsed.String(), "//", "//"+secret.Mask+"@", 1)
	}
	return secrets.Redact(address)
}

func loadTrusting(from Sources, layers ...config.Layer) (*config.Config, error) {
	c, err := config.Load(from.Root, from.Env, layers...)
	if err != nil || len(c.Untrusted) == 0 {
		return c, err
	}
	masked := slices.Clone(c.Untrusted)
	for i := range masked {
		masked[i].Content = c.Secrets().Redact(masked[i].Content)
	}
	if trusted, err := from.Trust(masked); err != nil || !trusted {
		return c, err
	}
	if err := c.Dirs.Trust(c.Untrusted); err != nil {
		return nil, err
	}
	return config.Load(from.Root, from.Env, layers...)
}

// layerOf returns what a session has kept as settings, without the mounts that have gone.
func layerOf(k sessions.Kept, notify func(string)) config.Layer {
	mounts := slices.DeleteFunc(slices.Clone(k.Mounts), func(dir string) bool {
		_, err := os.Stat(dir)
		if err != nil {
			notify(dir + " is no longer mounted: it is gone.")
		}
		return err != nil
	})
	var web *bool
	if k.WebOff {
		web = new(false)
	}
	var hooks []config.Hook
	for _, guard := range k.Guards {
		hooks = append(hooks, config.Hook{
			When: config.BeforeTool, Tools: guard.Tools, Command: guard.Command, Timeout: config.Seconds(guard.Seconds), Host: guard.Host,
		})
	}
	return config.Layer{Origin: "session", Settings: config.Settings{
		Effort: k.Effort, Thinking: k.Thinking, Sandbox: k.Sandbox, DockerImage: k.Image, Net: k.Net, Mounts: mounts,
		Allow: k.Granted, Ask: k.AskAll, Hooks: hooks, Web: web,
		BaseURL: k.Gateway, Deny: k.Denied, Confirm: k.Confirmed, MaxSteps: k.StepLimit, MaxCost: k.CostLimit,
	}}
}

// Now returns the values in force.
func (s *Settings) Now() *Values { return s.now.Load() }

// Secrets returns the keys to mask in all that is stored or shown.
func (s *Settings) Secrets() secret.Set { return s.secrets }

// Change puts in force a copy of the values that edit has changed. It must replace a slice, not write to it.
func (s *Settings) Change(edit func(*Values)) {
	s.changing.Lock()
	defer s.changing.Unlock()
	next := *s.Now()
	next.Config = next.Clone()
	edit(&next)
	s.now.Store(&next)
}

// Kept returns what a resumed session would keep of the values in force.
func (s *Settings) Kept() sessions.Kept {
	v := s.Now()
	return sessions.Kept{
		Own: v.Own, Effort: v.Effort, Thinking: v.Thinking, Sandbox: v.Sandbox, Image: v.DockerImage, Net: v.Net, Mounts: v.Mounts,
	}
}

// Keep is Change, followed by Save.
func (s *Settings) Keep(edit func(*Values)) error {
	s.Change(edit)
	return s.Save()
}

// KeepLostRules has a resumed session keep the deny and confirm rules that their files no longer hold.
func (s *Settings) KeepLostRules() error {
	written, err := s.Now().ReadRules()
	if err != nil { // then the rules of that file count as lost
		slog.Warn("cannot read the rules again", "error", err)
	}
	lost := s.Now().Lost(written)
	joined := func(kept, more []string) []string {
		return slices.Compact(slices.Sorted(slices.Values(slices.Concat(kept, more))))
	}
	return s.Keep(func(v *Values) {
		v.Denied = joined(v.Denied, lost.Deny)
		v.Confirmed = joined(v.Confirmed, lost.Confirm)
	})
}

// Save records what a resumed session keeps, if that is new.
func (s *Settings) Save() error {
	recorded, _ := journal.LastNote[sessions.Kept](s.log.History())
	entry := journal.EntryOf(s.Kept())
	if bytes.Equal(journal.EntryOf(recorded).Note.Data, entry.Note.Data) {
		return nil
	}
	return s.log.Record(entry)
}

package secretfiles

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/base/workspace"
)

// A Call is a tool call that a Keeper follows, from Begin to End.
type Call struct {
	keeper     *Keeper
	effect     effect.Effect
	arguments  string // as the model wrote them
	isConfined bool   // it runs a command in a sandbox

	paths  []string          // of the secret files that a file tool names
	before map[string]string // the text of each file in which a placeholder could replace a secret
	copies []string
}

// An Outcome is what a Call did to secret files.
type Outcome struct {
	// Overwritten holds the earlier text of each file in which a placeholder now stands where a secret did, by its path.
	Overwritten map[string]string
	// FalseCopies are the new secret files that hold placeholders.
	FalseCopies []string
}

// Begin learns the values that a call could show. From then until End, new secret files are taken for the call's.
func (k *Keeper) Begin(ctx context.Context, e effect.Effect, arguments string, isConfined bool) *Call {
	c := &Call{keeper: k, effect: e, arguments: arguments, isConfined: isConfined, before: map[string]string{}}
	k.Secrets.Exempt(arguments)
	if secret.CountPlaceholders(arguments) > 0 {
		k.Written.notePlaceholder()
	}
	if e.Command == nil {
		k.Learn(ctx)
	} else {
		_, _ = k.search(ctx) // the sandbox reports a search that fails
	}
	if e.Command != nil && k.Written.hasPlaceholder() { // it may be in any script by now, which may write any file
		c.before = k.holders(ctx)
	}
	for _, path := range slices.Concat(e.Reads, e.Writes) {
		if at, err := k.Workspace.Locate(path); err == nil && !at.Scratch && workspace.MayHoldSecrets(at.Path) {
			c.paths = append(c.paths, at.Path)
		}
	}

	k.mu.Lock()
	defer k.mu.Unlock()
	for _, path := range c.paths {
		k.look(path)
	}
	if e.Command != nil {
		for path, f := range k.files {
			c.before[path] = f.text
		}
	}
	if e.Command != nil || len(e.Writes) > 0 {
		k.writers = append(k.writers, c)
	}
	return c
}

// End learns the values that the call has brought, and returns what it did.
func (c *Call) End(ctx context.Context) Outcome {
	k := c.keeper
	if c.effect.Command != nil {
		_, _ = k.search(ctx) // the sandbox reports a search that fails
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, path := range c.paths {
		k.look(path)
	}
	k.writers = slices.DeleteFunc(k.writers, func(other *Call) bool { return other == c })

	outcome := Outcome{Overwritten: map[string]string{}, FalseCopies: c.copies}
	for path, before := range c.before {
		var now string
		if f := k.files[path]; f != nil {
			now = f.text
		} else if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.Size() <= 2*maxHolderSize {
			data, _ := os.ReadFile(path) // then it is taken as unchanged
			now = string(data)
		}
		becameNote := strings.HasPrefix(now, secret.HiddenNote) && !strings.HasPrefix(before, secret.HiddenNote) && before != ""
		if becameNote || k.Secrets.Lost(before, now) {
			outcome.Overwritten[path] = before
		}
	}
	return outcome
}

// attribute decides whether a new version of a file is the session's own, and returns the values to mask. k.mu is held.
//
// Kerf cannot tell who wrote a file while a command ran. So even of the session's own, all is masked that the model has not seen.
func (k *Keeper) attribute(path string, old, f *file) (unknown []secret.Value) {
	if f.text == "" {
		return nil
	}
	if allSeen, ok := k.Written.lookup(f.text); ok {
		f.isOwn = true
		f.allSeen = allSeen
		if allSeen {
			k.Secrets.Exempt(f.text)
			return nil
		}
		return f.Values
	}
	i := slices.IndexFunc(k.writers, func(c *Call) bool { return c.mayHaveWritten(path) })
	if i < 0 || (old != nil && !old.isOpen()) {
		return f.Values
	}
	call := k.writers[i]
	seen := call.arguments + templatesBeside(path)
	if old != nil && old.allSeen {
		seen += old.text
	}
	k.Secrets.Exempt(seen)
	unknown = slices.DeleteFunc(slices.Clone(f.Values), func(value secret.Value) bool {
		return strings.Contains(seen, value.Text)
	})
	f.allSeen = len(unknown) == 0 && f.Understood
	f.isOwn = f.allSeen || call.isConfined || call.effect.Command == nil // a command on the host may have fetched real ones
	if f.isOwn {
		k.Written.add(f.text, f.allSeen)
	}
	if old == nil && (strings.Contains(f.text, secret.StandIn) || strings.HasPrefix(f.text, secret.HiddenNote)) {
		call.copies = append(call.copies, path)
	}
	return unknown
}

func (c *Call) mayHaveWritten(path string) bool {
	if c.effect.Command == nil {
		return slices.Contains(c.paths, path)
	}
	at, err := c.keeper.Workspace.Place(path)
	return err == nil && at.Inside
}

// templatesBeside returns the text of the files such as .env.example in path's folder, which anyone may read.
func templatesBeside(path string) string {
	var text strings.Builder
	entries, _ := os.ReadDir(filepath.Dir(path)) // then there are none
	for _, entry := range entries {
		template := filepath.Join(filepath.Dir(path), entry.Name())
		info, err := entry.Info()
		isSmall := err == nil && info.Mode().IsRegular() && info.Size() <= maxSize
		if isSmall && workspace.IsEnvTemplate(entry.Name()) {
			data, _ := os.ReadFile(template) // then its values are masked
			text.Write(data)
		}
	}
	return text.String()
}

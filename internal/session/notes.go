package session

import (
	"context"
	"encoding/json"
	"os"
	"reflect"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/guard/sandbox"
	"github.com/kerf/kerf/internal/store/snapshot"
)

// A note is what a Session stores in a kerf.Note. These are part of the journal's format.
type note interface{ topic() string }

// kept is what a resumed session keeps unless a flag overrides it. The newest one holds, undone or not.
type kept struct {
	Model     string   `json:"model,omitempty"` // as the user named it
	Ref       string   `json:"ref,omitempty"`   // what that meant
	Effort    string   `json:"effort,omitempty"`
	Thinking  *bool    `json:"thinking,omitempty"`
	Sandbox   string   `json:"sandbox,omitempty"`
	Image     string   `json:"image,omitempty"`
	Net       string   `json:"net,omitempty"`
	Mounts    []string `json:"mounts,omitempty"`
	Container string   `json:"container,omitempty"`
	Ask       *bool    `json:"ask,omitempty"`
	Allow     []string `json:"allow,omitempty"`   // from "always" answers
	Parents   []string `json:"parents,omitempty"` // folders of the sessions that it was forked from
	// These two hold only for finishing the turn that they were given for.
	Plan  bool   `json:"plan,omitempty"`
	Check string `json:"check,omitempty"`
}

// span is one run's changes to files. It is recorded before the first change,
// again whenever Before comes to cover more, and with After once the run ends.
type span struct {
	Before  snapshot.ID `json:"before"`
	After   snapshot.ID `json:"after,omitempty"`
	Paths   []string    `json:"paths,omitempty"`   // what file tools wrote, ignored or not
	Partial bool        `json:"partial,omitempty"` // Before covers Paths alone
	Root    string      `json:"root,omitempty"`    // the workspace, since a session may move
	Later   []string    `json:"later,omitempty"`   // left out of After: they changed after the run was killed
}

func (kept) topic() string { return "settings" }
func (span) topic() string { return "files" }

func noteEntry(n note) kerf.Entry {
	data, _ := json.Marshal(n) // plain structs always encode
	return kerf.Entry{Note: &kerf.Note{Topic: n.topic(), Data: data}}
}

func noteOf[N note](entry kerf.Entry) (n N, ok bool) {
	ok = entry.Note != nil && entry.Note.Topic == n.topic() && json.Unmarshal(entry.Note.Data, &n) == nil
	return n, ok
}

func lastNote[N note](history kerf.History) (n N, ok bool) {
	for _, entry := range slices.Backward(history) {
		if n, ok := noteOf[N](entry); ok {
			return n, true
		}
	}
	return n, false
}

// layer returns what is kept as settings, without the mounts that have gone.
func (k kept) layer(notify func(string)) config.Layer {
	mounts := slices.DeleteFunc(slices.Clone(k.Mounts), func(dir string) bool {
		_, err := os.Stat(dir)
		if err != nil {
			notify(dir + " is no longer mounted: it is gone.")
		}
		return err != nil
	})
	return config.Layer{Origin: "session", Settings: config.Settings{
		Effort: k.Effort, Thinking: k.Thinking, Sandbox: k.Sandbox, DockerImage: k.Image, Net: k.Net, Mounts: mounts, Allow: k.Allow,
		Ask: k.Ask,
	}}
}

func (k kept) removeContainer(env config.Env) error {
	if k.Container == "" {
		return nil
	}
	return sandbox.RemoveContainer(context.Background(), env, k.Container)
}

// keep applies change to what the session keeps, and records the result if it is new.
func (s *Session) keep(change func(*kept)) error {
	s.mu.Lock()
	change(&s.kept)
	now := s.kept
	s.mu.Unlock()
	if recorded, _ := lastNote[kept](s.History()); reflect.DeepEqual(noteEntry(recorded), noteEntry(now)) {
		return nil
	}
	return s.agent.Record(noteEntry(now))
}

package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/guard/permit"
	"github.com/kerf/kerf/internal/tool/files"
)

// A Question asks the user to approve a call or, if Trust is set, to trust a project's settings.
type Question struct {
	Reason string // why Kerf asks

	Call   kerf.Call
	Change *files.Change // what the call would do to a file, if it is a write or an edit
	Always []string      // the rules that Always would add for this session; if none, do not offer it
	Folder string        // the folder that Mount would add; if "", do not offer it

	Trust []config.File // with keys masked
}

// An Answer is the user's.
type Answer struct {
	Choice Choice
	Reason string // with No, for the model; optional
}

// Choice is one of the possible answers.
type Choice int

// The possible answers.
const (
	No Choice = iota
	Yes
	Always
	Mount
)

func (s *Session) openPolicy(context.Context) (err error) {
	sandbox := s.sandbox.Info()
	s.policy = permit.Policy{
		Plan: s.options.Plan, Workspace: s.workspace, Confined: sandbox.Confined, HidesSecrets: sandbox.HidesSecrets,
	}
	if s.web != nil {
		s.policy.Private = s.web.Private
	}
	switch {
	case s.options.Yolo:
		s.policy.Mode = permit.Yolo
		if s.web != nil {
			s.web.GrantAll()
		}
	case *s.config.Ask:
		s.policy.Mode = permit.AskAll
	}
	if s.policy.Allow, err = parseRules("allow", s.config.Allow); err == nil {
		s.policy.Deny, err = parseRules("deny", s.config.Deny)
	}
	for _, warning := range s.policy.Warnings(s.tools) {
		s.notify(warning)
	}
	return err
}

func parseRules(key string, written []string) ([]permit.Rule, error) {
	rules := make([]permit.Rule, len(written))
	for i, rule := range written {
		var err error
		if rules[i], err = permit.ParseRule(rule); err != nil {
			return nil, &config.UsageError{Err: fmt.Errorf("in the %s setting: %w", key, err)}
		}
	}
	return rules, nil
}

// SetPlan turns plan mode on or off, from the next call on.
func (s *Session) SetPlan(on bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.policy.Plan = on
}

func (s *Session) currentPolicy() permit.Policy {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.policy
}

// approve is the one gate that every call passes, a sub-agent's too.
func (s *Session) approve(ctx context.Context, call kerf.Call) error {
	s.asking.Lock() // before deciding, since the answer to an earlier question may settle this one
	defer s.asking.Unlock()
	readOnly := slices.ContainsFunc(s.agent.Tools, func(t kerf.Tool) bool { return t.Name == call.Name && t.ReadOnly })
	decision := s.currentPolicy().Decide(ctx, call, readOnly)
	switch decision.Verdict {
	case permit.Deny:
		return errors.New("Refused: " + decision.Reason)
	case permit.Ask:
		if err := s.ask(ctx, call, decision); err != nil {
			return err
		}
	case permit.Allow:
	}
	var page struct{ URL string }
	if decision.Private && json.Unmarshal(call.Args, &page) == nil {
		s.web.Grant(page.URL)
	}
	return nil
}

func (s *Session) ask(ctx context.Context, call kerf.Call, decision permit.Decision) error {
	question := Question{Reason: decision.Reason, Call: call, Folder: decision.Folder}
	for _, rule := range decision.Always {
		question.Always = append(question.Always, rule.String())
	}
	if s.options.Ask == nil {
		remedy := "--yolo"
		if len(question.Always) > 0 {
			remedy = fmt.Sprintf("allow = %q in kerf.toml, or --yolo,", question.Always[:1])
		}
		s.notify(fmt.Sprintf("Refused %s, which needs approval: %s. Setting %s would let it run.", call.Name, decision.Reason, remedy))
		return fmt.Errorf("%s, and no one is here to give it. Do without it, or tell the user what you need",
			"Refused: this call needs approval ("+decision.Reason+")")
	}
	if change, ok := files.Preview(s.workspace, call); ok {
		question.Change = &change
	}
	answer, err := s.options.Ask(ctx, question)
	if err != nil {
		return fmt.Errorf("%s: %w", "Refused: the user could not be asked", err)
	}
	switch {
	case answer.Choice == No:
		return errors.New(appendLine("The user refused this call.", answer.Reason))
	case answer.Choice == Mount && decision.Folder != "":
		return s.Mount(ctx, decision.Folder)
	case answer.Choice == Always:
		return s.keep(func(k *kept) {
			k.Allow = slices.Concat(k.Allow, question.Always)
			s.policy.Allow = slices.Concat(s.policy.Allow, decision.Always)
		})
	}
	return nil
}

// checkRedirect holds a page that read_url is sent on to to the deny rules.
func (s *Session) checkRedirect(ctx context.Context, url string) error {
	args, _ := json.Marshal(struct {
		URL string `json:"url"`
	}{url})
	if decision := s.currentPolicy().Decide(ctx, kerf.Call{Name: "read_url", Args: args}, true); decision.Verdict == permit.Deny {
		return errors.New(decision.Reason)
	}
	return nil
}

func (s *Session) askTrust(ctx context.Context, files []config.File) (bool, error) {
	if s.options.Trust || s.options.Ask == nil {
		return s.options.Trust, nil
	}
	question := Question{Reason: "this folder has its own settings, which can redirect your keys and start programs"}
	for _, file := range files {
		question.Trust = append(question.Trust, config.File{Path: file.Path, Content: s.config.Secrets().Redact(file.Content)})
	}
	answer, err := s.options.Ask(ctx, question)
	return answer.Choice != No, err
}

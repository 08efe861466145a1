package provider

import (
	"cmp"
	"slices"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/model/anthropic"
	"github.com/kerf/kerf/internal/model/catalog"
	"github.com/kerf/kerf/internal/model/chat"
	"github.com/kerf/kerf/internal/model/responses"
	"github.com/kerf/kerf/internal/model/wire"
)

// adapter returns the protocol's Model, and notes in p.info what it will send.
func (p *plan) adapter() kerf.Model {
	p.chooseThinking()
	options := wire.Options{Endpoint: p.endpoint, Model: p.Model, MaxTokens: p.info.MaxTokens, CacheKey: truncate.Head(p.CacheKey, 64), Extra: p.Body}
	options.ReservesOutput = p.inCloud && p.Provider != "vertex"
	if p.chooseBudget() {
		options.ThinkingBudget = p.ThinkingBudget
	}
	// Anthropic and OpenAI's Responses let the request and the output limit exceed the window together.
	// Elsewhere the real window counts, which a setting may lie below to compact sooner.
	nativeClaude := p.Protocol == Anthropic && p.model.Provider == "anthropic"
	nativeGPT := p.Protocol == Responses && p.model.Provider == "openai"
	if !nativeClaude && !nativeGPT {
		options.Window = cmp.Or(p.found.window, max(p.info.Window, p.model.Window))
	}
	switch p.Protocol {
	case Anthropic:
		return p.anthropic(options)
	case Responses:
		return p.responses(options)
	}
	return p.chat(options)
}

// chooseThinking decides whether the model thinks, and gives an unknown one the most widely accepted way to ask.
func (p *plan) chooseThinking() {
	m := &p.model
	if p.ThinkingBudget > 0 && p.Thinking == ThinkingDefault {
		p.Thinking = ThinkingOn
	}
	// An imitation of Anthropic's API knows only its older way to ask.
	imitatesAnthropic := p.Protocol == Anthropic && m.Open() && p.Thinking == ThinkingOn
	if m.Provider == "" || imitatesAnthropic {
		switch {
		case p.Protocol == Anthropic && p.Thinking == ThinkingOn:
			m.Reasoning = catalog.Budget
		case p.Thinking == ThinkingOn, p.found.reasons && p.Thinking == ThinkingDefault:
			m.Reasoning = catalog.Adaptive
			m.Efforts = catalog.Levels()[:3]
		}
	}
	p.info.Thinking = m.Reasoning != catalog.NoReasoning
	if p.info.Thinking && p.Thinking == ThinkingOff {
		if m.Off == catalog.AlwaysOn {
			p.warn("cannot turn thinking off. A lower --effort shortens it.")
		} else {
			p.info.Thinking = false
		}
	}
	if p.Effort != "" {
		p.info.Effort = m.Effort(p.Effort)
	}
}

// chooseBudget reports whether the model takes the budget that was asked for, and then has it think by that.
func (p *plan) chooseBudget() bool {
	if p.ThinkingBudget == 0 || p.Thinking == ThinkingOff {
		return false
	}
	m := &p.model
	if p.Protocol == Responses || !p.info.Thinking || !p.takesBudget() {
		p.warn("takes no thinking budget, so none is sent. --effort says how much it thinks.")
		return false
	}
	m.Reasoning = catalog.Budget
	m.Efforts = nil
	p.info.Effort = ""
	return true
}

func (p *plan) takesBudget() bool {
	m := p.model
	if m.Provider == "" || m.Reasoning == catalog.Budget || p.service == "openrouter" {
		return true
	}
	// Claude 4.6 takes either. The later ones, which have the effort xhigh, take no budget.
	return m.Provider == "anthropic" && m.Reasoning == catalog.Adaptive && !slices.Contains(m.Efforts, "xhigh")
}

func (p *plan) capEffort(highest string) {
	if levels := catalog.Levels(); slices.Index(levels, p.info.Effort) > slices.Index(levels, highest) {
		p.info.Effort = highest
	}
}

func (p *plan) anthropic(options wire.Options) kerf.Model {
	m := &anthropic.Model{BudgetEffort: p.Effort}
	switch claude := p.model.Provider == "anthropic"; {
	case !claude || p.model.Reasoning == catalog.Budget: // what imitations of this API understand, too
		p.info.Effort = ""
		p.info.Thinking = p.info.Thinking && options.MaxTokens > wire.MinBudget
		if p.info.Thinking {
			m.Thinking = "enabled"
		} else if p.Thinking == ThinkingOff {
			m.Thinking = string(catalog.Disabled)
		}
	case p.info.Thinking:
		m.Thinking = "adaptive"
	default:
		m.Thinking = string(p.model.Off)
		p.capEffort(cmp.Or(p.model.OffUpTo, "max"))
	}
	options.Effort = p.info.Effort
	m.Options = options
	return m
}

func (p *plan) responses(options wire.Options) kerf.Model {
	if !p.info.Thinking {
		p.info.Effort = p.effortForOff()
	}
	options.Effort = p.info.Effort
	return &responses.Model{Options: options, Thinking: p.info.Thinking, NoStream: p.model.NoStream && !p.onPlan, Developer: p.model.Developer, ToolsInInput: p.onPlan}
}

// effortForOff returns the effort that stops thinking, where one does.
func (p *plan) effortForOff() string {
	if p.Thinking == ThinkingOff && (p.model.Off == catalog.EffortNone || p.service == "ollama") {
		return string(catalog.EffortNone)
	}
	return ""
}

func (p *plan) chat(options wire.Options) kerf.Model {
	m := &chat.Model{Dialect: p.dialect()}
	byEffort := m.Dialect.Switch == chat.ByEffort
	atMaker := p.service != "" && p.model.Provider == p.service
	switch {
	case !p.info.Thinking:
		p.info.Effort = p.effortForOff()
	case options.ThinkingBudget > 0 && byEffort: // the budget is sent
	case p.model.NoChatThinking && byEffort:
		p.info.Effort = ""
		p.warn("takes no effort beside tools over Chat Completions, so none is sent. Set type = \"openai-responses\" if the server has it.")
	case p.model.Reasoning == catalog.Budget && !byEffort:
		m.BudgetEffort = cmp.Or(p.Effort, "high")
	case p.model.Reasoning == catalog.Budget && p.Thinking != ThinkingOn:
		p.info.Thinking = false // a plain gateway has no known way to pass a budget
	case byEffort && p.model.Provider != "openai" && !atMaker:
		if p.Thinking == ThinkingOn {
			p.info.Effort = cmp.Or(p.info.Effort, p.Effort, "high") // the only way to ask
		}
		p.capEffort("high") // a plain server may know no more
	}
	mayThink := p.model.Provider == "" || p.model.Reasoning != catalog.NoReasoning
	if p.info.Thinking || (p.Thinking == ThinkingOff && mayThink) {
		m.Thinking = new(p.info.Thinking)
	}
	options.Effort = p.info.Effort
	m.Options = options
	return m
}

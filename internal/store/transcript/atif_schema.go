package transcript

import (
	"encoding/json"
	"time"
)

// The types of Harbor's Agent Trajectory Interchange Format. It refuses unknown keys, so what is Kerf's own goes under "extra".

const atifVersion = "ATIF-v1.7" // the first that embeds sub-agents

type trajectory struct {
	Schema    string       `json:"schema_version"`
	Session   string       `json:"session_id"`
	ID        string       `json:"trajectory_id"`
	Agent     atifAgent    `json:"agent"`
	Steps     []step       `json:"steps"`
	Totals    totals       `json:"final_metrics"`
	Subagents []trajectory `json:"subagent_trajectories,omitempty"`
}

type atifAgent struct {
	Name    string           `json:"name"`
	Version string           `json:"version"`
	Model   string           `json:"model_name,omitempty"`
	Tools   []toolDefinition `json:"tool_definitions,omitempty"`
}

type toolDefinition struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

type source string

const (
	fromSystem source = "system"
	fromUser   source = "user"
	fromAgent  source = "agent"
)

type step struct {
	ID          int         `json:"step_id"` // from 1, with no gap
	Time        time.Time   `json:"timestamp,omitzero"`
	Source      source      `json:"source"`
	Message     string      `json:"message"`
	Observation observation `json:"observation,omitzero"`
	Extra       stepExtra   `json:"extra,omitzero"`

	// Only a step from the agent may have these.
	Model     string     `json:"model_name,omitempty"`
	Reasoning string     `json:"reasoning_content,omitempty"`
	Calls     []toolCall `json:"tool_calls,omitempty"`
	Metrics   *metrics   `json:"metrics,omitempty"`
	Requests  int        `json:"llm_call_count,omitempty"`
}

type stepExtra struct {
	Topic   string            `json:"topic,omitempty"`
	Stop    string            `json:"stop,omitempty"`
	Reason  string            `json:"reason,omitempty"`
	Context contextManagement `json:"context_management,omitzero"` // as Harbor's own agents mark a compaction
}

type contextManagement struct {
	Type     string `json:"type"`
	Boundary string `json:"boundary"`
}

type toolCall struct {
	ID   string          `json:"tool_call_id"`
	Name string          `json:"function_name"`
	Args json.RawMessage `json:"arguments"`
}

type observation struct {
	Results []observed `json:"results"`
}

type observed struct {
	CallID    string        `json:"source_call_id,omitempty"`
	Content   *string       `json:"content,omitempty"`
	Subagents []subagentRef `json:"subagent_trajectory_ref,omitempty"`
	Extra     observedExtra `json:"extra,omitzero"`
}

type observedExtra struct {
	IsError  bool `json:"is_error,omitempty"`
	ExitCode *int `json:"exit_code,omitempty"`
}

type subagentRef struct {
	ID string `json:"trajectory_id"`
}

type metrics struct {
	Prompt     int          `json:"prompt_tokens"` // cached ones too
	Completion int          `json:"completion_tokens"`
	Cached     int          `json:"cached_tokens"`
	CostUSD    *float64     `json:"cost_usd,omitempty"`
	Extra      metricsExtra `json:"extra,omitzero"`
}

type metricsExtra struct {
	CacheWrite int `json:"cache_creation_input_tokens"`
}

type totals struct {
	Prompt     int      `json:"total_prompt_tokens"`
	Completion int      `json:"total_completion_tokens"`
	Cached     int      `json:"total_cached_tokens"`
	CostUSD    *float64 `json:"total_cost_usd,omitempty"`
	Steps      int      `json:"total_steps"`
}

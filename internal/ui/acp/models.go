package acp

import (
	"context"
	"slices"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/protocol"
)

// The ids of the options, which are also their categories.
const (
	optionMode   sdk.SessionConfigId = "mode"
	optionModel  sdk.SessionConfigId = "model"
	optionEffort sdk.SessionConfigId = "thought_level"
)

// options returns what the editor lets the user set: the mode, which editors then take from here alone, the model, and its effort if it has levels.
func (t *thread) options() []sdk.SessionConfigOption {
	var modes, models sdk.SessionConfigSelectOptionsUngrouped
	for _, mode := range t.modes().AvailableModes {
		modes = append(modes, sdk.SessionConfigSelectOption{Value: sdk.SessionConfigValueId(mode.Id), Name: mode.Name, Description: mode.Description})
	}
	var current sdk.SessionConfigValueId
	status := t.status()
	now := status.Model
	for _, m := range t.client.Query(protocol.OpModels).Models {
		models = append(models, sdk.SessionConfigSelectOption{Value: sdk.SessionConfigValueId(m.Name), Name: m.Name, Description: new(m.About)})
		if m.Ref == now && current == "" {
			current = sdk.SessionConfigValueId(m.Name)
		}
	}
	if current == "" {
		current = sdk.SessionConfigValueId(now)
		models = slices.Insert(models, 0, sdk.SessionConfigSelectOption{Value: current, Name: now})
	}
	option := func(id sdk.SessionConfigId, name string, current sdk.SessionConfigValueId, values sdk.SessionConfigSelectOptionsUngrouped) sdk.SessionConfigOption {
		o := sdk.NewSessionConfigOptionSelect(current, sdk.SessionConfigSelectOptions{Ungrouped: &values})
		o.Select.Id = id
		o.Select.Name = name
		o.Select.Category = new(sdk.SessionConfigOptionCategory(id))
		return o
	}
	options := []sdk.SessionConfigOption{option(optionMode, "Mode", sdk.SessionConfigValueId(t.mode()), modes), option(optionModel, "Model", current, models)}
	if status.Effort == "" {
		return options
	}
	levels := host.Efforts()
	if !slices.Contains(levels, status.Effort) { // as a model's lowest may be
		levels = slices.Insert(levels, 0, status.Effort)
	}
	var efforts sdk.SessionConfigSelectOptionsUngrouped
	for _, level := range levels {
		efforts = append(efforts, sdk.SessionConfigSelectOption{Value: sdk.SessionConfigValueId(level), Name: level})
	}
	return append(options, option(optionEffort, "Effort", sdk.SessionConfigValueId(status.Effort), efforts))
}

func (s *server) SetSessionConfigOption(ctx context.Context, req sdk.SetSessionConfigOptionRequest) (sdk.SetSessionConfigOptionResponse, error) {
	set := req.ValueId
	if set == nil || !slices.Contains([]sdk.SessionConfigId{optionMode, optionModel, optionEffort}, set.ConfigId) {
		return sdk.SetSessionConfigOptionResponse{}, refusal(codeInvalidParams, "the options are %s, %s and %s, and each takes a name", optionMode, optionModel, optionEffort)
	}
	t, err := s.thread(set.SessionId)
	switch {
	case err != nil:
	case set.ConfigId == optionMode:
		_, err = s.SetSessionMode(ctx, sdk.SetSessionModeRequest{SessionId: set.SessionId, ModeId: sdk.SessionModeId(set.Value)})
	case set.ConfigId == optionEffort:
		_, err = t.client.Do(ctx, protocol.Command{Op: protocol.OpSetEffort, Text: string(set.Value)})
		err = failure(err)
	default:
		_, err = t.client.Do(ctx, protocol.Command{Op: protocol.OpSetModel, Text: string(set.Value)})
		err = failure(err)
	}
	if err != nil {
		return sdk.SetSessionConfigOptionResponse{}, err
	}
	return sdk.SetSessionConfigOptionResponse{ConfigOptions: t.options()}, nil
}

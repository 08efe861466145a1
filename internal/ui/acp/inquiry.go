package acp

import (
	"context"
	"errors"
	"strconv"
	"strings"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/tool/ask"
)

var errInChat = errors.New("the user will answer in a message; end your turn with the question")

// inquire puts a question of the model's: its options as the editor's buttons, and any other answer through a form.
func (t *thread) inquire(ctx context.Context, q ask.Question) (string, error) {
	if len(q.Options) == 0 {
		return t.elicit(ctx, q)
	}
	question := display.Printable(q.Text)
	req := sdk.RequestPermissionRequest{SessionId: t.view.id, ToolCall: sdk.ToolCallUpdate{
		ToolCallId: sdk.ToolCallId(q.CallID), Title: sdk.PatchSet(display.Line(question, 200)),
		Content: sdk.PatchSet([]sdk.ToolCallContent{code("", question)}),
	}}
	for i, option := range q.Options {
		req.Options = append(req.Options, sdk.PermissionOption{
			OptionId: sdk.PermissionOptionId(strconv.Itoa(i + 1)), Kind: sdk.PermissionOptionKindAllowOnce, Name: display.Printable(option),
		})
	}
	req.Options = append(req.Options, sdk.PermissionOption{OptionId: "other", Kind: sdk.PermissionOptionKindRejectOnce, Name: "Something else"})
	response, err := t.view.conn.RequestPermission(ctx, req)
	if err != nil {
		return "", err
	}
	if response.Outcome.Selected == nil { // the user cancelled the turn
		t.stopTurn()
		return "", context.Canceled
	}
	if n, _ := strconv.Atoi(string(response.Outcome.Selected.OptionId)); 1 <= n && n <= len(q.Options) {
		return q.Options[n-1], nil
	}
	return t.elicit(ctx, q)
}

func (t *thread) elicit(ctx context.Context, q ask.Question) (string, error) {
	if !t.forms {
		return "", errInChat
	}
	const field = "answer"
	response, err := t.view.conn.CreateElicitation(ctx, sdk.CreateElicitationRequest{Form: &sdk.CreateElicitationForm{
		Mode: "form", Message: display.Printable(q.Text),
		Session: &sdk.ElicitationSessionScope{SessionId: t.view.id, ToolCallId: new(sdk.ToolCallId(q.CallID))},
		RequestedSchema: sdk.ElicitationSchema{Type: "object", Required: []string{field}, Properties: map[string]sdk.ElicitationPropertySchema{
			field: {String: &sdk.ElicitationPropertySchemaString{Type: "string", Title: new("Answer")}},
		}},
	}})
	if err != nil {
		return "", err
	}
	if response.Accept != nil {
		if answer := response.Accept.Content[field].String; answer != nil && strings.TrimSpace(string(*answer)) != "" {
			return string(*answer), nil
		}
	}
	return "", errors.New("the user chose not to answer")
}

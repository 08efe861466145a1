// Package attach turns what the user sends into messages for the model, with the files and skills that it names.
package attach

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/secret"
	"github.com/kerf/kerf/internal/base/truncate"
	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/config/skills"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/session/record"
	"github.com/kerf/kerf/internal/tool"
	"github.com/kerf/kerf/internal/tool/mcp"
)

// maxInlineData is how much piped data joins the task itself, which compaction keeps word for word.
const maxInlineData = 16 << 10

// A Reader reads what a prompt invokes and attaches.
type Reader struct {
	Workspace *workspace.Workspace
	Tools     func() tool.Set // for read_file and list_dir
	Skills    []skills.Skill
	Prompts   func(context.Context) []mcp.Prompt
	Secrets   secret.Set
	Log       *record.Log
	Window    func() int        // of the model, in tokens
	Attached  func(path string) // is told of each file and folder
	// Invoked is told the commands of a skill, and the text of the message that their output is to follow.
	Invoked func(message string, commands []string)
}

// Expand returns the user's message, followed by what it invokes and attaches.
func (r Reader) Expand(ctx context.Context, p protocol.Prompt, kind kerf.InputKind) ([]kerf.Input, error) {
	var err error
	if p.Data, err = r.fit(p.Data); err != nil {
		return nil, err
	}
	if p.Text, err = r.fit(p.Text); err != nil {
		return nil, err
	}
	inputs := []kerf.Input{{Kind: kind, Text: p.Text, Images: slices.Clone(p.Images)}}
	attach := func(text, source string) {
		inputs = append(inputs, kerf.Input{Kind: kerf.Background, Topic: kerf.TopicAttachment, Text: text, Source: source})
	}
	switch {
	case p.IsEmpty():
		return nil, errors.New("the message is empty")
	case p.Text == "":
		inputs[0].Text = p.Data
	case len(p.Data) > maxInlineData:
		attach(p.Data, "")
	case p.Data != "":
		inputs[0].Text += "\n\n" + p.Data
	}
	for i, image := range p.Images {
		if image.Note != "" {
			attach(fmt.Sprintf("About the user's image %d: %s", i+1, image.Note), "")
		}
	}
	invoked, err := r.invoke(ctx, p)
	if err != nil {
		return nil, err
	}
	inputs[0].Images = append(inputs[0].Images, invoked.Images...)
	if invoked.Text != "" {
		attach(invoked.Text, invoked.Path)
	}
	for _, m := range r.attachedBy(p.Text, invoked) {
		path := m.path
		out, err := r.read(ctx, m)
		if err != nil {
			r.Log.Notify(fmt.Sprintf("@%s is not attached: %v", path, err))
			continue
		}
		inputs[0].Images = append(inputs[0].Images, out.Images...)
		r.Attached(path)
		attach("The user attached "+path+":\n"+out.Text, path)
		if out.Digest != "" {
			inputs[len(inputs)-1].Digests = map[string]string{out.Path: out.Digest}
		}
	}
	for i := range inputs {
		inputs[i].Text = r.clean(inputs[i].Text)
	}
	return inputs, nil
}

func (r Reader) clean(text string) string {
	return strings.ToValidUTF8(r.Secrets.Redact(text), "\uFFFD")
}

// fit returns text or, if that would fill half of the window, its start and end and the path of a file with all of it.
func (r Reader) fit(text string) (string, error) {
	const bytesPerToken, maxExcerpt = 4, 8 << 10
	room := r.Window() * bytesPerToken / 2
	if room == 0 || len(text) <= room {
		return text, nil
	}
	path, err := r.Log.SaveInput(r.Secrets.Redact(text))
	if err != nil {
		return "", fmt.Errorf("the input is too long for the model's context window, and cannot be saved to a file: %w", err)
	}
	size := fmt.Sprintf("%d bytes in %s", len(text), display.Count(strings.Count(strings.TrimSuffix(text, "\n"), "\n")+1, "line"))
	r.Log.Notify(fmt.Sprintf("The input (%s) is too long for the model's context window. It is in the file %s, which the model can search and read in parts.", size, path))
	return fmt.Sprintf("[This input is too long to show (%s). All of it is in the file %s: search it, or read it in parts. Its start and end follow.]\n%s",
		size, path, truncate.Middle(r.Secrets.Redact(text), min(room/4, maxExcerpt))), nil
}

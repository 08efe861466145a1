package session

import (
	"context"
	"errors"

	"github.com/kerf/kerf/internal/session/briefing"
	"github.com/kerf/kerf/internal/session/hooks"
	"github.com/kerf/kerf/internal/session/inbox"
	"github.com/kerf/kerf/internal/session/saved"
	"github.com/kerf/kerf/internal/session/site"
	"github.com/kerf/kerf/internal/session/toolbox"
	"github.com/kerf/kerf/internal/tool"
)

// A station is one folder to work in, with the parts that are bound to it.
// All else in a session is shared, so a second folder is a second call of openStation.
type station struct {
	*site.Site
	store    *saved.Store // for its snapshots
	tools    tool.Set     // all but MCP's
	hooks    hooks.Runner
	briefing *briefing.Briefing
	reader   inbox.Reader
}

// openStation opens store's workspace. scratch is a folder of this station's alone, and container the one that it had before, if any.
func (s *Session) openStation(ctx context.Context, store *saved.Store, scratch, container string) (*station, error) {
	at, err := site.Open(ctx, site.Options{
		Workspace: store.Workspace(), Scratch: scratch, Container: container, Log: s.log, Settings: s.settings, MaxResult: s.model.MaxResult,
	})
	if err != nil {
		return nil, err
	}
	brief, err := briefing.Open(s.log, s.settings, at, s.options.System)
	if err != nil {
		return nil, errors.Join(err, at.Close())
	}
	brief.OwnModel = s.options.Model != nil
	secrets := s.settings.Secrets()
	tools := toolbox.New(toolbox.Kit{
		Site: at, Web: s.services.Web, History: s.log.History, MaxResult: s.model.MaxResult, Delegate: delegate,
		Servers: s.settings.Now().LSP, Notify: s.log.Notify,
	}, s.options.Tools)
	return &station{
		Site: at, store: store, tools: tools.For(s.model.Current().Name), briefing: brief,
		hooks: hooks.Runner{Hooks: s.settings.Now().Hooks, Site: at, Log: s.log, Secrets: secrets},
		reader: inbox.Reader{
			Workspace: at.Workspace, Tools: tools, Skills: brief.Skills, Secrets: secrets, Prompts: s.services.Prompts,
			Log: s.log, Window: s.model.Window, Attached: brief.Attached,
		},
	}, nil
}

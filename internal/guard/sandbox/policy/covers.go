package policy

import (
	"io/fs"

	"github.com/kerf/kerf/internal/base/workspace"
	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
)

// Covers returns supervisor.Rules.Covers for a back end that cannot mount. A denied folder is shown empty, so that a
// walk goes on past it. A denied file has no stand-in, which git would commit. Build tools get their settings less the credentials.
func (m *Mounter) Covers(p *Policy) ([]supervisor.Bind, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	var covers []supervisor.Bind
	for _, path := range p.Denied {
		cover := supervisor.Bind{Target: path}
		if isDir(path) {
			var err error
			if cover.Source, err = m.store("", []entry{{mode: fs.ModeDir}}); err != nil {
				return nil, err
			}
		}
		covers = append(covers, cover)
	}
	config := m.planner.config
	for _, name := range workspace.BuildSettings(config.Home) {
		path, err := Resolve(name)
		if err != nil || p.At(path) != Hidden || config.StandIn == nil {
			continue
		}
		if text, _ := config.StandIn(path); text == "" {
			continue
		}
		standIn, err := m.storeFor(path, []entry{{mode: 0o644}}, false)
		if err != nil {
			return nil, err
		}
		covers = append(covers, supervisor.Bind{Source: standIn, Target: path})
	}
	return covers, nil
}

package shell

import (
	"context"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/effect"
	"github.com/kerf/kerf/internal/guard/sandbox/process"
	"github.com/kerf/kerf/internal/tool"
)

type foregroundArgs struct {
	Command string `json:"command"`
	Dir     string `json:"dir,omitempty"`
}

// foregroundTools returns run_shell for a-Shell, where a command cannot be stopped and nothing runs beside it.
func (s *Shell) foregroundTools() tool.Set {
	const about = "Run a command in a-Shell on iOS, in the workspace or dir, with no stdin. It must end by itself: there are no jobs " +
		"or timeouts. No pipes, substitutions or &, and no WebAssembly programs, which hang. Long output is cut and saved to a file."
	return tool.Set{tool.New("run_shell", about, 0, s.runForeground, func(args foregroundArgs) effect.Effect {
		return s.describeRun(runArgs{Command: args.Command, Dir: args.Dir})
	})}
}

func (s *Shell) runForeground(ctx context.Context, args foregroundArgs) (kerf.Output, error) {
	script, err := chainOf(args.Command, true)
	if err != nil {
		return kerf.Output{}, err
	}
	j, err := s.start(process.Command{Script: args.Command, Dir: s.dir(args.Dir)}, script, 0, nil)
	if err != nil {
		return kerf.Output{}, err
	}
	j.watch(ctx, j.exited, nil, progress(ctx))
	err = j.stopIfCancelled(ctx)
	return s.result(j, ""), err
}

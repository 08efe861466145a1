package docker

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/environ"
	"github.com/kerf/kerf/internal/guard/sandbox/policy"
	"github.com/kerf/kerf/internal/guard/sandbox/process"
	"github.com/kerf/kerf/internal/guard/sandbox/supervisor"
)

// execScript runs the command $1 in the folder $2, with $3 at the end of the PATH. Docker tells of an exit only after the
// output has closed, so the script marks the start, the exit and the end in the output itself.
// Its own processes sit out an interrupt.
const execScript = `mark() { printf '\001%s%s\n' "$KERF_JOB" "$1"; }
cd "$2" || { mark nodir; exit 1; }
shell=$(command -v bash) || shell=sh
PATH=$PATH:$3
trap : INT
mark start
{ trap : INT; "$shell" -c -- "$1"; mark $?; } 2>&1 | { trap '' INT; cat; }
mark end`

// terminalScript is execScript for a terminal, where the exit code is Docker's to report.
// Older engines size the terminal only after the command has begun.
const terminalScript = `mark() { printf '\001%s%s\n' "$KERF_JOB" "$1"; }
cd "$2" || { mark nodir; exit 1; }
shell=$(command -v bash) || shell=sh
PATH=$PATH:$3
stty rows "$LINES" cols "$COLUMNS" 2>/dev/null
mark start
exec "$shell" -c -- "$1"`

// killScript kills the processes that carry the variable $1, with their descendants.
// Ending docker exec would leave them running.
const killScript = `all=' '; found=1
while [ -n "$found" ]; do
  found=
  for dir in /proc/[0-9]*; do
    pid=${dir#/proc/}
    case $all in *" $pid "*) continue; esac
    read -r stat <"$dir/stat" || continue
    stat=${stat##*) }; stat=${stat#* }
    case $all in *" ${stat%% *} "*) ;; *) tr '\0' '\n' <"$dir/environ" | grep -qx "$1" || continue; esac
    kill -STOP "$pid"; all="$all$pid "; found=1
  done
done 2>/dev/null
kill -KILL $all`

// interruptScript sends SIGINT to the processes that carry the variable $1.
// Those that ignore it and SIGQUIT, as all do that a shell starts with &, get SIGTERM.
const interruptScript = `for dir in /proc/[0-9]*; do
  tr '\0' '\n' <"$dir/environ" | grep -qx "$1" || continue
  if grep -q '^SigIgn:.*[67ef]$' "$dir/status"; then signal=TERM; else signal=INT; fi
  kill -$signal "${dir#/proc/}"
done 2>/dev/null`

// exec starts a command. unreached says that the container never got it.
func (b *Backend) exec(ctx context.Context, command process.Command, proxy []string) (_ *process.Process, unreached bool, _ error) {
	request := b.client("exec")
	mark := supervisor.JobVariable + "=" + request.Job
	for _, variable := range slices.Concat(b.identity, proxy, command.Variables(), []string{mark}) {
		request.Argv = append(request.Argv, "--env", variable)
	}
	for _, variable := range b.pass { // by name, so that no list of processes shows the value
		request.Argv = append(request.Argv, "--env", environ.Name(variable))
	}
	script := execScript
	if command.Terminal {
		script = terminalScript
		request.Terminal = true
		request.Argv = append(request.Argv, "--interactive", "--tty", "--detach-keys", "ctrl-^,ctrl-],ctrl-^") // not Ctrl-P, which programs use
	} else if len(command.Stdin) > 0 || command.OpenInput {
		request.Argv = append(request.Argv, "--interactive")
	}
	request.Argv = append(request.Argv, b.name, "sh", "-c", script, "sh", command.Script,
		policy.ContainerPath(runtime.GOOS, command.Dir), policy.ContainerPath(runtime.GOOS, b.options.Planner.GitPrograms()))
	output, forward, err := os.Pipe()
	if err != nil {
		return nil, false, err
	}
	marks := newMarkReader(request.Job, forward)
	client, err := b.options.Host.LaunchFor(ctx, command, request, marks)
	if err != nil {
		output.Close()
		forward.Close()
		return nil, false, err
	}
	go func() {
		<-client.Done()
		marks.Close()
	}()
	// This does not heed ctx: only a command known to have started is sure to be found and killed.
	select {
	case <-marks.started:
	case <-time.After(4 * enginePatience):
		client.Kill()
		<-marks.started
	}
	if !marks.ran {
		output.Close()
		if marks.noDir {
			return nil, false, fmt.Errorf("the container has no folder %s; it sees only the workspace and mounts", command.Dir)
		}
		return nil, true, fmt.Errorf("docker exec: %s", display.Line(string(marks.before), 400))
	}
	wait := func() process.Exit {
		if code, ok := <-marks.code; ok {
			return process.Exit{Code: code}
		}
		return client.Wait()
	}
	signal := func(script string) {
		ctx, cancel := context.WithTimeout(context.Background(), enginePatience)
		defer cancel()
		_, _ = b.run(ctx, "exec", b.name, "sh", "-c", script, "sh", mark) // fails if all have ended
	}
	kill := sync.OnceFunc(func() {
		signal(killScript)
		client.Kill()
	})
	return process.Behind(client, output, command.Output, wait, kill, func() { signal(interruptScript) }), false, nil
}

//go:build linux

package sandbox

import (
	"fmt"
	"strings"
	"testing"

	"github.com/kerf/kerf/internal/guard/sandbox/process"
)

func TestTerminal(t *testing.T) {
	each(t, everywhere, func(f *fixture) {
		p, out := f.start(process.Command{Terminal: true, Script: `tty; stty size; printf 'name? '; read name </dev/tty; echo "hi $name"; exit 4`})
		f.eventually("the question", func() bool { return strings.HasSuffix(out.String(), "name? ") })
		_, err := p.Input().WriteString("Kerf\r")
		f.check(err)
		f.equal(fmt.Sprint(p.Wait().Code), "4")
		device, rest, _ := strings.Cut(out.String(), "\r\n")
		f.contains(device, "/dev/pts/")
		f.equal(rest, "40 160\r\nname? Kerf\r\nhi Kerf\r\n")

		p, out = f.start(process.Command{Terminal: true, Script: `echo ready; exec cat`})
		f.eventually("the start", func() bool { return out.String() != "" })
		_, err = p.Input().WriteString("\x03")
		f.check(err)
		f.equal(fmt.Sprint(p.Wait().Code), "130")

		p, _ = f.start(process.Command{Terminal: true, Script: `cat`})
		p.Kill()
		<-p.Done()
	})
}

func TestProgramWithOpenInput(t *testing.T) {
	each(t, everywhere, func(f *fixture) {
		p, out := f.start(process.Command{OpenInput: true, Args: []string{"sh", "-c", `echo "$0" >&2; cat`, "it's a log"}})
		for _, sent := range []string{"one\r\n", "two"} {
			_, err := p.Input().WriteString(sent)
			f.check(err)
			f.eventually("the echo", func() bool { return strings.HasSuffix(out.String(), sent) })
		}
		f.check(p.Input().Close())
		p.Wait()
		f.equal(out.String(), "one\r\ntwoit's a log\n")
	})
}

func TestInterrupt(t *testing.T) {
	each(t, everywhere, func(f *fixture) {
		p, out := f.start(process.Command{Script: `sh -c 'trap "echo saved; exit 3" INT; echo ready; while :; do sleep 0.05; done'; exit $?`})
		f.eventually("the start", func() bool { return out.String() != "" })
		f.check(p.Interrupt())
		<-p.Done()
		f.equal(out.String(), "ready\nsaved\n")
	})
}

func TestInterruptReachesWhatAShellPutInTheBackground(t *testing.T) {
	const server = `sh -c 'trap "echo saved; exit" INT TERM; exec 2>/dev/null; echo ready; while :; do sleep 0.05; done'`
	each(t, everywhere, func(f *fixture) {
		for _, script := range []string{server + " &", server + " & wait", "(" + server + "; :) 2>/dev/null &"} {
			p, out := f.start(process.Command{Script: script})
			f.eventually("the start", func() bool { return out.String() != "" })
			f.check(p.Interrupt())
			<-p.Done()
			f.equal(out.String(), "ready\nsaved\n")
		}
	})
}

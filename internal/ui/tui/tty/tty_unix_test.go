//go:build unix

package tty

import (
	"io"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	uv "github.com/charmbracelet/ultraviolet"
	"github.com/creack/pty"
	"golang.org/x/term"
)

func TestAPanicInAnyGoroutineLeavesTheTerminalRestored(t *testing.T) {
	if os.Getenv("KERF_TEST_CRASH") != "" {
		terminal := Terminal{In: os.Stdin, Out: os.Stdout}
		if err := terminal.Hold(NewMailbox(), func(uv.Event) {}); err != nil {
			t.Fatal(err)
		}
		terminal.Settle("a title", false)
		go panic("a bug")
		select {}
	}
	master, device, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer master.Close()
	written := make(chan string)
	go func() {
		all, _ := io.ReadAll(master) // it ends with an error when the device closes
		written <- string(all)
	}()
	before, _ := term.GetState(int(device.Fd()))
	child := exec.Command(os.Args[0], "-test.run="+t.Name())
	child.Env, child.Stdin, child.Stdout, child.Stderr = []string{"KERF_TEST_CRASH=1"}, device, device, device
	if child.Run() == nil {
		t.Error("it did not crash")
	}
	if after, _ := term.GetState(int(device.Fd())); !reflect.DeepEqual(after, before) {
		t.Errorf("the terminal's settings went from %v to %v", before, after)
	}
	device.Close()
	if output := <-written; !strings.Contains(output, modesOff) || !strings.Contains(output, "Kerf crashed: panic: a bug") {
		t.Errorf("the output is %q", output)
	}
}

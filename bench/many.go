//go:build linux

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/charmbracelet/x/vt"
)

// The targets for sessions in the background.
const (
	manySessions = 20
	maxManyMiB   = 200
	maxLatency   = 20 * time.Millisecond
)

// many measures sessions in the background: their memory, and how soon their clients show an event.
func (b *bench) many() error {
	mib, err := repeat(b.within(20*time.Second), b.manyMemory)
	if err != nil {
		return err
	}
	memory := median(mib, func(m float64) float64 { return m })
	header("In the background", "Kerf", "Target")
	fmt.Printf("| %d sessions, each running a command: proportional memory of all their processes | %.0f MiB | %d MiB |\n", manySessions, memory, maxManyMiB)
	var missed []string
	if memory > maxManyMiB {
		missed = append(missed, "memory")
	}
	for _, client := range []struct {
		title string
		join  func(ctx context.Context, at place, id string) (io.Reader, error)
	}{
		{"an attached terminal", b.joinInTerminal},
		{"the page's stream", b.joinAsPage},
	} {
		times, err := b.latencies(client.join)
		if err != nil {
			return fmt.Errorf("%s: %w", client.title, err)
		}
		slices.Sort(times)
		middle := times[len(times)/2]
		fmt.Printf("| From the provider to %s: median, and 95th percentile | %.1f ms, %.1f ms | %.0f ms |\n",
			client.title, milliseconds(middle), milliseconds(times[len(times)*95/100]), milliseconds(maxLatency))
		if middle > maxLatency {
			missed = append(missed, "the time to "+client.title)
		}
	}
	if len(missed) > 0 {
		return fmt.Errorf("%w: background sessions: %s", errMissed, strings.Join(missed, ", "))
	}
	return nil
}

// subcommand is Kerf without the flags that shape a session.
var subcommand = agent{name: kerf.name, program: kerf.program}

// background starts a session, and returns its id and a function that stops it.
func (b *bench) background(ctx context.Context, at place, url string) (id string, stop func(), err error) {
	start, err := b.command(ctx, kerf, at, url, "--bg", "go")
	if err != nil {
		return "", nil, err
	}
	printed, err := start.Output()
	if err != nil {
		return "", nil, err
	}
	id = strings.TrimSpace(string(printed))
	end, err := b.command(context.Background(), subcommand, at, url, "stop", id)
	return id, func() { _ = end.Run() }, err // the figure stands even if this fails
}

func (b *bench) manyMemory() (mib float64, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	at, err := newPlace()
	if err != nil {
		return 0, err
	}
	defer at.remove()
	for i := range manySessions {
		mark := fmt.Sprint("running", i)
		s := newServer([]call{{kerf.shellTool, `{"command":"touch ` + mark + `; sleep 600"}`}})
		defer s.Close()
		_, stop, err := b.background(ctx, at, s.URL)
		if err != nil {
			return 0, err
		}
		defer stop()
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			if _, err := os.Stat(filepath.Join(at.workspace, mark)); err == nil {
				break
			}
		}
	}
	holders, _ := filepath.Glob(filepath.Join(at.home, ".local/state/kerf/sessions/*/*/holder")) // the pattern is well formed
	if ctx.Err() != nil || len(holders) != manySessions {
		return 0, errors.New("not every session ran its command")
	}
	for _, path := range holders {
		holder, err := os.ReadFile(path)
		if err != nil {
			return 0, err
		}
		var pid int
		if _, err := fmt.Sscanf(string(holder), "process %d", &pid); err != nil {
			return 0, err
		}
		own, err := proportionalMiB(fmt.Sprint(pid))
		if err != nil {
			return 0, err
		}
		mib += own
	}
	return mib, nil
}

// proportionalMiB returns the memory of a process and its descendants, with each shared page divided among those that share it.
func proportionalMiB(pid string) (float64, error) {
	rollup, err := os.ReadFile("/proc/" + pid + "/smaps_rollup")
	if err != nil {
		return 0, err
	}
	_, figure, _ := strings.Cut(string(rollup), "\nPss:")
	var kib float64
	if _, err := fmt.Sscan(figure, &kib); err != nil {
		return 0, fmt.Errorf("process %s: %w", pid, err)
	}
	mib := kib / 1024
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children") // the pattern is well formed
	for _, list := range lists {
		children, _ := os.ReadFile(list) // the thread may have ended
		for child := range strings.FieldsSeq(string(children)) {
			below, err := proportionalMiB(child)
			if err != nil {
				return 0, err
			}
			mib += below
		}
	}
	return mib, nil
}

// latencies streams an answer a word at a time, and returns how long each took to come out of a client.
func (b *bench) latencies(join func(ctx context.Context, at place, id string) (io.Reader, error)) (times []time.Duration, err error) {
	const words = 100
	at, err := newPlace()
	if err != nil {
		return nil, err
	}
	defer at.remove()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	next := make(chan string)
	provider := httptest.NewServer(streamOf(ctx, next))
	defer provider.Close()
	defer cancel()
	id, stop, err := b.background(ctx, at, provider.URL)
	if err != nil {
		return nil, err
	}
	defer stop()
	client, err := join(ctx, at, id)
	if err != nil {
		return nil, err
	}
	buffer := make([]byte, 64<<10)
	for i := range words + 1 {
		word := fmt.Sprintf("word%03d", i)
		select {
		case next <- word:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		began := time.Now()
		for shown := ""; !strings.Contains(shown, word); {
			n, err := client.Read(buffer)
			if err != nil {
				return nil, fmt.Errorf("%s never came: %w", word, err)
			}
			shown += string(buffer[:n])
		}
		times = append(times, time.Since(began))
		time.Sleep(20 * time.Millisecond) // about as a model writes
	}
	return times[1:], nil // the first has waited for the client's start
}

// streamOf answers with one reply, whose words come from a channel until ctx ends.
func streamOf(ctx context.Context, words <-chan string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		var whole strings.Builder
		writeReply(&whole, 1, 1000, nil)
		events := strings.SplitAfter(whole.String(), "\n\n")
		w.Header().Set("Content-Type", "text/event-stream")
		fmt.Fprint(w, events[0], events[1])
		for {
			select {
			case word := <-words:
				fmt.Fprint(w, strings.Replace(events[2], "Done.", word+" ", 1))
				_ = http.NewResponseController(w).Flush() // the client meets any failure too
			case <-ctx.Done():
				return
			}
		}
	}
}

func (b *bench) joinInTerminal(ctx context.Context, at place, id string) (io.Reader, error) {
	cmd, err := b.command(ctx, subcommand, at, "", "attach", id)
	if err != nil {
		return nil, err
	}
	master, err := startOnTerminal(cmd)
	if err != nil {
		return nil, err
	}
	screen := vt.NewEmulator(columns, rows)
	go io.Copy(master, screen) //nolint:errcheck // it answers the queries until either end closes
	go func() {
		_ = cmd.Wait() // it ends with its session
		master.Close()
	}()
	return io.TeeReader(master, screen), nil
}

func (b *bench) joinAsPage(ctx context.Context, at place, id string) (io.Reader, error) {
	cmd, err := b.command(ctx, subcommand, at, "", "web")
	if err != nil {
		return nil, err
	}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	printed, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	address, err := bufio.NewReader(printed).ReadString('\n')
	go cmd.Wait() //nolint:errcheck // it ends by a signal
	if err != nil {
		return nil, err
	}
	origin, token, _ := strings.Cut(strings.TrimSpace(address), "/#token=")
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, origin+"/api/sessions/"+id+"/events", nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request) //nolint:bodyclose // the end of ctx closes it
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

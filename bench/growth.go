//go:build linux

package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// growth shows how Kerf's time and memory follow the length of a session.
func (b *bench) growth() error {
	header("", "Requests", "Time", "Of that, sending", "The rest", "Main process", "Runs")
	for _, a := range b.kerfs() {
		if err := b.longSession(a); err != nil {
			return err
		}
	}
	fmt.Println()
	header("", "Journal", "Time", "Main process")
	for _, megabytes := range []int{5, 50} {
		if err := b.resume(megabytes); err != nil {
			return err
		}
	}
	return nil
}

// A stretch is the mean of some sessions' steps, beside a bare client that sends requests of the same sizes.
type stretch struct{ sentMB, allMs, sendingMs, peakMiB float64 }

func (s stretch) restMs() float64 { return s.allMs - s.sendingMs }

// longSession gives each length as many steps in a round, so that both meet as many of the machine's slow spells.
func (b *bench) longSession(a agent) error {
	const short, long = 200, 2000
	lengths := []int{short, long}
	stretches, err := takeTurns(b.within(120*time.Second), lengths, func(steps int) (stretch, error) { return b.stretch(a, steps, long/steps) })
	if err != nil {
		return err
	}
	all := func(s stretch) float64 { return s.allMs }
	for i, runs := range stretches {
		fmt.Printf("| %s, %d shell steps | %.0f MB | %.0f ms | %.0f ms | %.0f ms | %.0f MiB | %d |\n",
			a.name, lengths[i], runs[0].sentMB, median(runs, all), median(runs, func(s stretch) float64 { return s.sendingMs }),
			median(runs, stretch.restMs), median(runs, func(s stretch) float64 { return s.peakMiB }), len(runs))
	}
	fmt.Printf("| %s, %d steps against %d | | %.1f× | | %.1f× | | |\n", a.name, long, short,
		ratioWithinRounds(stretches[1], stretches[0], all), ratioWithinRounds(stretches[1], stretches[0], stretch.restMs))
	return nil
}

func (b *bench) stretch(a agent, steps, sessions int) (s stretch, _ error) {
	share := 1 / float64(sessions)
	for range sessions {
		t, err := b.echoes(a, steps)
		if err != nil {
			return s, err
		}
		sending, err := sendBare(t.sizes)
		if err != nil {
			return s, err
		}
		s.allMs += share * sumMs(t.gaps)
		s.sendingMs += share * sumMs(sending)
		s.peakMiB += share * t.mainPeak()
		for _, size := range t.sizes {
			s.sentMB += share * float64(size) / 1e6
		}
	}
	return s, nil
}

// sendBare posts bodies that it need not build, and returns the gaps as the server saw them.
func sendBare(sizes []int) ([]time.Duration, error) {
	s := newServer(make([]call, len(sizes)))
	defer s.Close()
	body := make([]byte, slices.Max(sizes))
	copy(body, toolsMark)
	for _, size := range sizes {
		response, err := s.Client().Post(s.URL+"/v1/messages", "application/json", bytes.NewReader(body[:size]))
		if err != nil {
			return nil, err
		}
		_, err = io.Copy(io.Discard, response.Body)
		if err := cmp.Or(err, response.Body.Close()); err != nil {
			return nil, err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.gaps, nil
}

func sumMs(times []time.Duration) (sum float64) {
	for _, d := range times {
		sum += milliseconds(d)
	}
	return sum
}

// resume has Kerf write a journal of that size, by reading a file piece by piece, and times resuming it.
func (b *bench) resume(megabytes int) error {
	const lineBytes, linesAStep = 100, 200
	at, err := newPlace()
	if err != nil {
		return err
	}
	defer at.remove()
	line := strings.Repeat("text ", lineBytes/5)[1:] + "\n"
	if err := os.WriteFile(filepath.Join(at.workspace, "long.txt"), []byte(strings.Repeat(line, 2*linesAStep)), 0o600); err != nil {
		return err
	}
	calls := make([]call, megabytes*1e6/(linesAStep*(lineBytes+9))) // a line's number, and its share of the record
	for i := range calls {
		calls[i] = call{"read_file", fmt.Sprintf(`{"path":"long.txt","offset":%d,"limit":%d}`, 1+i%linesAStep, linesAStep)}
	}
	if _, err := b.run(kerf, at, calls, "text text"); err != nil {
		return err
	}
	journals, _ := filepath.Glob(filepath.Join(at.home, ".local/state/kerf/sessions/*/*.jsonl"))
	if len(journals) != 1 {
		return fmt.Errorf("found %d journals, not one", len(journals))
	}
	info, err := os.Stat(journals[0])
	if err != nil {
		return err
	}
	turns, err := repeat(b, func() (turn, error) { return b.run(kerf, at, nil, "text text", "-c") })
	if err != nil {
		return err
	}
	fmt.Printf("| Resuming, to the first request | %.0f MB | %.0f ms | %.0f MiB |\n",
		float64(info.Size())/1e6, median(turns, turn.startMs), median(turns, turn.mainPeak))
	return nil
}

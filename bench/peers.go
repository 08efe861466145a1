//go:build linux

package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// peers compares the agents on 100 shell steps, and on starting in a terminal.
func (b *bench) peers() error {
	kerfs := b.kerfs()
	agents := slices.Concat(kerfs, peers)
	runs, err := takeTurns(b.within(3*time.Minute), agents, func(a agent) (turn, error) { return b.echoes(a, 100) })
	if err != nil {
		return err
	}
	starts, err := takeTurns(b.within(time.Minute).times(3), agents, func(a agent) (turn, error) { return b.echoes(a, 1) })
	if err != nil {
		return err
	}
	figures := make([][]float64, len(agents))
	header("", "To first request", "Each shell step", "Main process", "Of that, private", "All processes", "Prompt and tools", "To a prompt that takes keys")
	for i, a := range agents {
		terminals, err := b.within(5 * time.Second).terminalStarts(a)
		if err != nil {
			return err
		}
		turns := runs[i]
		f := []float64{
			median(starts[i], turn.startMs), median(turns, turn.stepMs), median(turns, turn.mainPeak), median(turns, turn.private), median(turns, turn.peak),
			float64(turns[0].promptBytes) / 1000, median(terminals, milliseconds),
		}
		fmt.Printf("| %s | %.1f ms | %.1f ms | %.1f MiB | %.1f MiB | %.0f MiB | %.1f KB | %.1f ms |\n", a.name, f[0], f[1], f[2], f[3], f[4], f[5], f[6])
		figures[i] = f
	}
	fmt.Print("| The best peer, against Kerf |")
	for measure, own := range figures[0] {
		best := math.Inf(1)
		for _, peer := range figures[len(kerfs):] {
			best = min(best, peer[measure])
		}
		fmt.Printf(" %.1f× |", best/own)
	}
	_, sandbox, _ := strings.Cut(runs[0][0].log, "sandbox: ")
	sandbox, _, _ = strings.Cut(sandbox, "\n")
	fmt.Printf("\n\nMedians of %d runs, and of %d to the first request. Kerf's sandbox: %s\n\n", len(runs[0]), len(starts[0]), sandbox)
	if err := b.floors(starts[0], runs[0]); err != nil {
		return err
	}
	fmt.Println()
	return b.sizes()
}

func (b *bench) sizes() error {
	header("Stripped binary (the limit is 30 MB)", "Size")
	for _, a := range b.kerfs() {
		info, err := os.Stat(filepath.Join(b.tools, a.program))
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %.1f MB |\n", a.name, float64(info.Size())/1e6)
	}
	return nil
}

// terminalStarts shares one home between runs, as a user does.
func (b *bench) terminalStarts(a agent) ([]time.Duration, error) {
	at, err := newPlace()
	if err != nil {
		return nil, err
	}
	defer at.remove()
	s := newServer(nil)
	defer s.Close()
	return repeat(b, func() (time.Duration, error) { return b.startInTerminal(a, at, s.URL) })
}

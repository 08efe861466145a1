//go:build linux

package main

import (
	"fmt"
	"strings"
	"time"
)

// peers compares the agents on 100 shell steps, and on starting in a terminal.
func (b *bench) peers() error {
	var banner string
	header("", "To first request", "Each shell step", "Peak memory", "Prompt and tools", "To a prompt that takes keys")
	for _, a := range agents {
		turns, err := repeat(b, func() (turn, error) { return b.echoes(a, 100) })
		if err != nil {
			return err
		}
		starts, err := b.terminalStarts(a)
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %.1f ms | %.1f ms | %.0f MiB | %.1f KB | %.1f ms |\n", a.name,
			median(turns, turn.startMs), median(turns, turn.stepMs), median(turns, turn.peak),
			float64(turns[0].promptBytes)/1000, median(starts, milliseconds))
		if a.name == kerf.name {
			banner, _, _ = strings.Cut(turns[0].log, "\n")
		}
	}
	_, sandbox, _ := strings.Cut(banner, "sandbox: ")
	fmt.Println("\nKerf's sandbox:", sandbox)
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

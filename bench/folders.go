//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// folders shows how a shell step follows the number of folders, in each of which the sandbox looks for secrets.
func (b *bench) folders() error {
	counts := []int{5, 500, 5000}
	places := make([]place, len(counts))
	for i, count := range counts {
		at, err := newPlace()
		if err != nil {
			return err
		}
		defer at.remove()
		for n := range count {
			if err := os.MkdirAll(filepath.Join(at.workspace, fmt.Sprint("d", n/100), fmt.Sprint("d", n)), 0o755); err != nil {
				return err
			}
		}
		places[i] = at
	}
	time.Sleep(3 * time.Second) // Kerf distrusts the times of folders that are very new
	runs, err := takeTurns(b.within(20*time.Second), places, func(at place) (turn, error) { return b.echoesIn(kerf, at, 100) })
	if err != nil {
		return err
	}
	header("Folders", "Each shell step", "Against the fewest")
	for i, count := range counts {
		step := median(runs[i], turn.stepMs)
		fmt.Printf("| %d | %.1f ms | %.2f |\n", count, step, step/median(runs[0], turn.stepMs))
	}
	return nil
}

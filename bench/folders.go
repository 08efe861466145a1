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
	rounds, err := repeat(b.within(15*time.Second), func() (round []turn, err error) {
		round = make([]turn, len(places))
		for i := 0; i < len(places) && err == nil; i++ {
			round[i], err = b.echoesIn(kerf, places[i], 100)
		}
		return round, err
	})
	if err != nil {
		return err
	}
	header("Folders", "Each shell step", "Against the fewest")
	for i, count := range counts {
		step := median(column(rounds, i), turn.stepMs)
		fmt.Printf("| %d | %.1f ms | %.2f |\n", count, step, step/median(column(rounds, 0), turn.stepMs))
	}
	return nil
}

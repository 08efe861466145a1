//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// growth shows how Kerf's time and memory follow the length of a session.
func (b *bench) growth() error {
	header("", "Data", "Time", "Peak memory")
	for _, steps := range []int{200, 2000} {
		turns, err := repeat(b, func() (turn, error) { return b.echoes(kerf, steps) })
		if err != nil {
			return err
		}
		fmt.Printf("| %d shell steps | %.0f MB of requests | %.0f ms | %.0f MiB |\n",
			steps, float64(turns[0].sentBytes)/1e6, median(turns, turn.totalMs), median(turns, turn.peak))
	}
	for _, megabytes := range []int{5, 50} {
		if err := b.resume(megabytes); err != nil {
			return err
		}
	}
	return nil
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
	fmt.Printf("| Resuming, to the first request | %.0f MB of journal | %.0f ms | %.0f MiB |\n",
		float64(info.Size())/1e6, median(turns, turn.startMs), median(turns, turn.peak))
	return nil
}

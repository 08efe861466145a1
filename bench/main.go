//go:build linux

// Command bench measures Kerf beside its peers, against one loopback server.
// Start it with bench/run; docs/performance.md gives the method.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
)

type bench struct {
	tools string // holds kerf, and the peers under node_modules
	tree  string // a large source tree
	runs  int

	thinking time.Duration // how long the server takes over its first answer
}

func main() {
	var b bench
	flag.StringVar(&b.tools, "tools", "", "the `folder` that bench/run installs into")
	flag.StringVar(&b.tree, "tree", "", "a large source `folder` to work in")
	flag.IntVar(&b.runs, "runs", 9, "take the median of `N` runs")
	only := flag.String("only", "", "measure one `part`: peers, tree, growth, scale or worktrees")
	flag.Parse()

	fmt.Printf("%s, %d cores, %s/%s; medians of %d runs\n", time.Now().Format(time.DateOnly), runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, b.runs)
	for _, part := range []struct {
		name    string
		measure func() error
	}{{"peers", b.peers}, {"tree", b.largeTree}, {"growth", b.growth}, {"scale", b.scale}, {"worktrees", b.worktrees}} {
		if *only != "" && *only != part.name {
			continue
		}
		fmt.Println()
		if err := part.measure(); err != nil {
			fmt.Fprintf(os.Stderr, "bench: %s: %v\n", part.name, err)
			os.Exit(1)
		}
	}
}

// repeat returns the results of b.runs runs, after one that only warms the caches.
func repeat[T any](b *bench, run func() (T, error)) ([]T, error) {
	results := make([]T, b.runs+1)
	for i := range results {
		var err error
		if results[i], err = run(); err != nil {
			return nil, err
		}
	}
	return results[1:], nil
}

func median[T any](items []T, figure func(T) float64) float64 {
	figures := make([]float64, len(items))
	for i, item := range items {
		figures[i] = figure(item)
	}
	slices.Sort(figures)
	return figures[len(figures)/2]
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func header(titles ...string) {
	fmt.Printf("| %s |\n|---|%s\n", strings.Join(titles, " | "), strings.Repeat("--:|", len(titles)-1))
}

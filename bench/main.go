//go:build linux

// Command bench measures Kerf beside its peers, against one loopback server.
// Start it with bench/run; docs/performance.md gives the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"
)

// The targets. Kerf must lead the best peer by the floors, and is not tuned beyond them.
const (
	startFloor  = 5.0
	stepFloor   = 2.0
	memoryFloor = 2.5
	// maxGrowth is how many times the processor time of 200 steps a session of 2,000 may take.
	maxGrowth = 12.0
)

// errMissed marks a figure that was measured and falls short. The other parts still run.
var errMissed = errors.New("missed a target")

type bench struct {
	tools   string // holds kerf, and the peers
	tree    string // a large source tree
	runs    int
	patient bool // no allowance holds

	allowance time.Duration // for the runs of one figure
	thinking  time.Duration // how long the server takes over its first answer
}

func main() {
	b := bench{allowance: 5 * time.Second}
	flag.StringVar(&b.tools, "tools", "", "the `folder` that bench/run installs into")
	flag.StringVar(&b.tree, "tree", "", "a large source `folder` to work in")
	flag.IntVar(&b.runs, "runs", 7, "take the median of up to `N` runs")
	flag.BoolVar(&b.patient, "patient", false, "make all the runs of slow rows too")
	only := flag.String("only", "", "measure one `part`: peers, tree, folders, data, growth, scale, worktrees, echo or many")
	flag.Parse()

	fmt.Printf("%s, %d cores, %s/%s; medians of up to %d runs\n", time.Now().Format(time.DateOnly), runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, b.runs)
	parts := []struct {
		name    string
		measure func() error
	}{
		{"peers", b.peers},
		{"tree", b.largeTree},
		{"folders", b.folders},
		{"data", b.data},
		{"growth", b.growth},
		{"scale", b.scale},
		{"worktrees", b.worktrees},
		{"echo", b.echo},
		{"many", b.many},
	}
	var missed []string
	for _, part := range parts {
		if *only != "" && *only != part.name {
			continue
		}
		fmt.Println()
		began := time.Now()
		err := part.measure()
		if errors.Is(err, errMissed) {
			missed = append(missed, err.Error())
		} else if err != nil {
			fmt.Fprintf(os.Stderr, "bench: %s: %v\n", part.name, err)
			os.Exit(1)
		}
		fmt.Fprintf(os.Stderr, "bench: %s took %.0f s\n", part.name, time.Since(began).Seconds())
	}
	if len(missed) > 0 {
		fmt.Fprintln(os.Stderr, strings.Join(missed, "\n"))
		os.Exit(1)
	}
}

// within returns b with another allowance.
func (b *bench) within(allowance time.Duration) *bench {
	other := *b
	other.allowance = allowance
	return &other
}

// times returns b with that many times the runs.
func (b *bench) times(factor int) *bench {
	other := *b
	other.runs *= factor
	return &other
}

// repeat returns the results of b.runs runs, or of as many as fit in b's allowance.
// The first only warms the caches, unless there was time for no other.
func repeat[T any](b *bench, run func() (T, error)) ([]T, error) {
	var results []T
	for began := time.Now(); len(results) <= b.runs; {
		latest := time.Now()
		result, err := run()
		if err != nil {
			return nil, err
		}
		results = append(results, result)
		if !b.patient && time.Since(began)+time.Since(latest) > b.allowance {
			break
		}
	}
	return results[min(1, len(results)-1):], nil
}

// takeTurns repeats run for each subject, and returns the results by subject. They take turns,
// and a new one opens each round, so that a slow minute of the machine's falls on all alike.
func takeTurns[Subject, Result any](b *bench, subjects []Subject, run func(Subject) (Result, error)) ([][]Result, error) {
	first := 0
	rounds, err := repeat(b, func() (round []Result, err error) {
		round = make([]Result, len(subjects))
		first++
		for n := 0; n < len(subjects) && err == nil; n++ {
			i := (first + n) % len(subjects)
			round[i], err = run(subjects[i])
		}
		return round, err
	})
	results := make([][]Result, len(subjects))
	for _, round := range rounds {
		for i, result := range round {
			results[i] = append(results[i], result)
		}
	}
	return results, err
}

func median[T any](items []T, figure func(T) float64) float64 {
	figures := make([]float64, len(items))
	for i, item := range items {
		figures[i] = figure(item)
	}
	slices.Sort(figures)
	return (figures[(len(figures)-1)/2] + figures[len(figures)/2]) / 2
}

// ratioWithinRounds returns the median, over the rounds of takeTurns, of one subject's figure against another's.
func ratioWithinRounds[T any](one, other []T, figure func(T) float64) float64 {
	ratios := make([]float64, len(one))
	for round := range one {
		ratios[round] = figure(one[round]) / figure(other[round])
	}
	return median(ratios, func(r float64) float64 { return r })
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func header(titles ...string) {
	fmt.Printf("| %s |\n|---|%s\n", strings.Join(titles, " | "), strings.Repeat("--:|", len(titles)-1))
}

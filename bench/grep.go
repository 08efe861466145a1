//go:build linux

package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// grep compares a whole grep step of Kerf's with a run of ripgrep. Each pattern
// has few enough matches that Kerf must search the whole tree.
func (b *bench) grep() error {
	at, err := newPlace()
	if err != nil {
		return err
	}
	defer at.remove()
	at.workspace = b.tree
	header("Pattern", "Kerf", "ripgrep", "Ratio")
	for _, search := range []struct {
		pattern    string
		ignoreCase bool
	}{{"ErrShortWrite", false}, {"errshortwrite", true}, {`func \w+Deadline\(t time`, false}, {`ErrShort(Write|Buffer)\b`, false}, {`\b[A-Z]{12}\d{3}\b`, false}} {
		flags, label := []string{"--line-number"}, "`"+strings.ReplaceAll(search.pattern, "|", `\|`)+"`"
		if search.ignoreCase {
			flags, label = append(flags, "--ignore-case"), label+", any case"
		}
		var found []byte
		theirs, err := repeat(b, func() (_ time.Duration, err error) {
			rg := exec.Command("rg", append(flags, search.pattern, ".")...)
			rg.Dir = b.tree
			began := time.Now()
			found, err = rg.Output()
			return time.Since(began), err
		})
		if err != nil {
			return fmt.Errorf("ripgrep: %w", err)
		}
		file, _, _ := strings.Cut(strings.TrimPrefix(string(found), "./"), ":")
		// Each call differs, or Kerf would stop the run as a loop. A command first waits out the snapshot.
		calls := make([]call, b.runs+1)
		for i := range calls {
			calls[i] = call{"grep", fmt.Sprintf(`{"pattern":%q,"ignore_case":%t,"glob":"!none-%d"}`, search.pattern, search.ignoreCase, i)}
		}
		ours, err := b.run(kerf, at, slices.Insert(calls, 0, call{kerf.shellTool, `{"command":"true"}`}), file)
		if err != nil {
			return err
		}
		own, other := median(ours.gaps[2:], milliseconds), median(theirs, milliseconds)
		fmt.Printf("| %s | %.0f ms | %.0f ms | %.1f |\n", label, own, other, own/other)
	}
	return nil
}

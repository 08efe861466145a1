package transcript

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/textfile"
	"github.com/kerf/kerf/internal/store/journal"
)

const (
	maxImport   = 256 << 20 // bytes
	maxWarnings = 10
)

var errUnknownFile = errors.New("it is not a Kerf journal, a debug log of Kerf or ntn (debug/debug_*.txt), " +
	"or a mini-cognit session (~/.cognit/sessions/*.json)")

// Import reads a debug log or a mini-cognit session of up to 256 MiB, and returns its entries with a
// warning for each part that was lost. They hold no Setup, and no call of theirs can run again.
func Import(path string) (kerf.History, []string, error) {
	source, err := textfile.Read(path, maxImport)
	if err != nil {
		return nil, nil, err
	}
	history, warnings, err := parse(source)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot import %s: %w", path, err)
	}
	if more := len(warnings) - maxWarnings; more > 0 {
		warnings = append(warnings[:maxWarnings], fmt.Sprintf("%d more parts were lost", more))
	}
	for i, warning := range warnings {
		warnings[i] = path + ": " + warning
	}
	return history, warnings, nil
}

func parse(source string) (kerf.History, []string, error) {
	read := readDebugLog
	if strings.HasPrefix(strings.TrimSpace(source), "{") {
		read = readCognit
	}
	history, warnings, err := read(source)
	if err == nil && !slices.ContainsFunc(history, journal.IsTask) {
		err = errors.New("it holds no message from the user")
	}
	return history, warnings, err
}

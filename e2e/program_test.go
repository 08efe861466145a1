package e2e

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// program is the path of the built kerf. Under -race, it has the race detector too.
var program string

func TestMain(m *testing.M) {
	if signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP) // so that the program does not inherit that
	}
	dir, err := os.MkdirTemp("", "kerf-e2e")
	if program = os.Getenv("KERF_TEST_PROGRAM"); program == "" && err == nil {
		program = filepath.Join(dir, "kerf")
		build := exec.Command("go", "build", "-buildvcs=false", fmt.Sprint("-race=", raceDetector), "-o", program, "../cmd/kerf")
		build.Env, build.Stderr = os.Environ(), os.Stderr
		if !raceDetector {
			build.Env = append(build.Env, "CGO_ENABLED=0")
		}
		err = errors.Join(os.Chmod(dir, 0o755), build.Run())
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, "cannot build kerf:", err)
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// dependOnSources makes go test's cache forget these tests when any file of the module changes. The cache
// watches the folders that a running test lists, but not what TestMain or the compiler that it starts reads.
var dependOnSources = sync.OnceValue(func() error {
	return filepath.WalkDir("..", func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() != ".." && strings.HasPrefix(entry.Name(), ".") {
			return filepath.SkipDir
		}
		return err
	})
})

// watchForRaces returns the variable that has the program report data races into dir, and fails
// the test if it did. A process that cannot write there, as in a sandbox, still ends at the first one.
func watchForRaces(t *testing.T, dir string) (variable string) {
	t.Cleanup(func() {
		reports, _ := filepath.Glob(filepath.Join(dir, "race.*")) // the pattern is well formed
		for _, path := range reports {
			report, _ := os.ReadFile(path)
			t.Errorf("the program has a data race:\n%s", report)
		}
	})
	return `GORACE=halt_on_error=1 atexit_sleep_ms=0 log_path="` + filepath.Join(dir, "race") + `"` // a test's name may have a comma
}

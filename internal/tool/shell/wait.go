package shell

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"

	"github.com/kerf/kerf/internal/tool/terminal"
)

const (
	startTimeout     = 2 * time.Second        // for a job's first output, and for its answer to input
	untilTimeout     = 30 * time.Second       // for a pattern, unless the call says
	interruptTimeout = 5 * time.Second        // for a job to end after SIGINT
	settleTime       = 300 * time.Millisecond // of quiet, after which a burst of output counts as whole
	idleTime         = 3 * time.Second        // of quiet, after which a foreground command is looked at
	idleInterval     = 500 * time.Millisecond
	maxLast          = 1 << 10 // bytes that a lastOutput keeps
	firstAnyPort     = 32768   // from here up, the system hands ports to whoever takes any
)

// A lastOutput knows when a command last wrote, and what.
type lastOutput struct {
	mu   sync.Mutex
	at   time.Time
	last []byte
}

func (p *lastOutput) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.at = time.Now()
	p.last = appendTail(p.last, b, maxLast)
	return len(b), nil
}

func (p *lastOutput) quietFor(d time.Duration) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Since(p.at) >= d
}

func (p *lastOutput) text() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return toValidUTF8(terminal.PlainText(p.last))
}

// await watches j until end is closed, limit has passed, or done holds, which it reports. It asks done at every interval.
func (j *job) await(ctx context.Context, end <-chan struct{}, limit, interval time.Duration, done func() bool) bool {
	for deadline := time.Now().Add(limit); ; {
		j.watch(ctx, end, time.After(min(interval, time.Until(deadline))), progress(ctx))
		// This comes before done, which must see all that happened until then.
		isOver := isClosed(end) || ctx.Err() != nil || !time.Now().Before(deadline)
		if done() {
			return true
		}
		if isOver {
			return false
		}
	}
}

// unreadText returns the output that the model has not been given, or its two ends, as plain text.
// Each state of a redrawn line is a line, so that one which lasts only a moment can be waited for.
func (j *job) unreadText() string {
	if j.screen != nil {
		return j.screen.Fresh()
	}
	if j.lastOutput.quietFor(liveInterval) {
		j.flush()
	}
	j.output.mu.Lock()
	defer j.output.mu.Unlock()
	return eachState(j.output.raw.String())
}

// eachState returns output with no escape codes, and a line for each state of a redrawn one.
func eachState(output string) string {
	return strings.ReplaceAll(strings.ReplaceAll(ansi.Strip(output), "\r\n", "\n"), "\r", "\n")
}

// An awaited looks for a pattern in whole lines as they are written, since the middle of a long output is not kept.
type awaited struct {
	pattern *regexp.Regexp
	line    []byte // the end of one that has begun
	found   atomic.Bool
}

func (a *awaited) search(p []byte) {
	whole := bytes.LastIndexAny(p, "\r\n") + 1
	if whole > 0 {
		if !a.found.Load() && a.pattern.MatchString(eachState(string(a.line)+string(p[:whole]))) {
			a.found.Store(true)
		}
		a.line = a.line[:0]
	}
	a.line = appendTail(a.line, p[whole:], maxLast)
}

// answer returns what is fresh, less the terminal's echo of what was typed.
func (j *job) answer(typed string) string {
	unreadText := j.unreadText()
	for line := range strings.Lines(strings.ReplaceAll(typed, "\r", "\n")) {
		if strings.HasPrefix(line, unreadText) {
			return ""
		}
		unreadText = strings.TrimPrefix(unreadText, line)
	}
	return unreadText
}

// awaitStart waits briefly for a new job's first output or its failure.
func (j *job) awaitStart(ctx context.Context, limit time.Duration) {
	j.watch(ctx, j.launched, time.After(limit), progress(ctx))
	j.await(ctx, j.exited, min(startTimeout, limit), liveInterval, func() bool { return j.unreadText() != "" && j.lastOutput.quietFor(settleTime) })
}

// awaitPrompt waits until the program has answered what was typed, and seems to want more.
func (j *job) awaitPrompt(ctx context.Context, typed string, limit time.Duration) {
	j.await(ctx, j.done, limit, liveInterval, func() bool {
		return j.answer(typed) != "" && j.screen.Prompt() != "" && j.lastOutput.quietFor(settleTime)
	})
}

// awaitMatch waits for output that matches pattern, and reports whether it came. With nothing typed, what the
// job said as it started counts too, as does its prompt: the model cannot know how fast those would come.
func (j *job) awaitMatch(ctx context.Context, typed string, pattern *regexp.Regexp, limit time.Duration) bool {
	passing := new(awaited)
	if typed == "" { // or its echo would count
		passing = j.output.searchFor(pattern)
		defer j.output.searchFor(nil)
	}
	firstOutput := j.firstOutput.Swap(nil)
	if typed == "" && firstOutput != nil && pattern.MatchString(*firstOutput) {
		return true
	}
	if typed == "" && j.screen != nil {
		if prompt := j.screen.Prompt(); prompt != "" && pattern.MatchString(prompt) {
			return true
		}
	}
	if !j.await(ctx, j.done, limit, liveInterval, func() bool { return passing.found.Load() || pattern.MatchString(j.answer(typed)) }) {
		return false
	}
	j.await(ctx, j.done, settleTime, liveInterval, func() bool { return j.lastOutput.quietFor(liveInterval) }) // for the rest of its line
	return true
}

// idleReason says why a foreground command will not end by itself, or is "".
func (j *job) idleReason() string {
	process := j.process.Load()
	if process == nil || !j.lastOutput.quietFor(idleTime) || isTestRun(j.command.Script) {
		return ""
	}
	said := j.lastOutput.text()
	if questionPattern.MatchString(said[strings.LastIndexByte(said, '\n')+1:]) {
		return "it seems to wait for input, which only a command run with tty can be given; it waits"
	}
	if startsInBackground(j.command.Script) { // the rest of the script is using the server
		return ""
	}
	if process.WasRefused() {
		return "it was refused a connection and has gone quiet, perhaps to try again, so it runs on"
	}
	for _, port := range process.Ports() {
		if port < firstAnyPort || strings.Contains(j.command.Script+j.unreadText(), strconv.Itoa(int(port))) {
			return fmt.Sprintf("it listens on port %d and has gone quiet, so it runs on", port)
		}
	}
	return ""
}

var (
	questionPattern   = regexp.MustCompile(`(?i)(\?|[\[(]y(es)?/no?\S*[\])]:?|^\S*>|\b(pass\w+|\w*name|enter|choose|choice|select|press|continue)\b.*[:>]|press .*key.*) *$`)
	noTerminalPattern = regexp.MustCompile(`(?i)EOF when reading a line|BdbQuit|not (to |from )?a (tty|terminal)|requires? (a|an interactive) (tty|terminal)|/dev/tty: no such|[:?] (\(.*\) )?$`)
)

// isTestRun goes by the command's words, since a test that opens a port and waits looks just like a server.
func isTestRun(script string) bool {
	testWords := strings.Fields("test tests pytest unittest ctest jest vitest mocha phpunit spec rspec tox nox check verify bench e2e playwright cypress")
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for field := range strings.FieldsSeq(strings.ToLower(script)) {
		if path.IsAbs(field) {
			field = path.Base(field)
		}
		for word := range strings.FieldsFuncSeq(field, isSeparator) {
			if slices.Contains(testWords, word) {
				return true
			}
		}
	}
	return false
}

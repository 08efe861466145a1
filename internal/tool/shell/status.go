package shell

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/truncate"
)

const (
	newsLines  = 8
	maxNews    = 5 // jobs in one piece of news; the rest come with the next
	maxCommand = 80
)

// News tells, once, of each of the model's jobs that has ended without its seeing so.
func (s *Shell) News() string {
	var news []string
	for _, j := range s.all() {
		if len(news) == maxNews || !isClosed(j.done) || !j.endUnreported.CompareAndSwap(true, false) {
			continue
		}
		lines := strings.Split(strings.TrimSpace(j.lastText()), "\n")
		last := strings.Join(lines[max(len(lines)-newsLines, 0):], "\n")
		if last != "" {
			last = " Its last lines:\n" + truncate.Tail(last, maxLast)
		}
		news = append(news, fmt.Sprintf("[job %s (%s) has %s.%s]", j.id, display.Line(j.command.Script, maxCommand), j.state(), last))
	}
	return s.options.Secrets.Redact(strings.Join(news, "\n"))
}

// Reminder names the jobs that still run, if the history has just been compacted: their ids were in what it dropped.
func (s *Shell) Reminder(history kerf.History) []kerf.Input {
	const topic = "running_jobs"
	for _, entry := range slices.Backward(history) {
		if entry.Reply != nil || (entry.Input != nil && entry.Input.Topic == topic) {
			return nil
		}
		if entry.Compaction == nil {
			continue
		}
		running := slices.DeleteFunc(s.all(), func(j *job) bool { return isClosed(j.done) })
		if len(running) == 0 {
			return nil
		}
		return []kerf.Input{{Kind: kerf.Background, Topic: topic, Text: s.options.Secrets.Redact("These jobs still run:\n" + s.describeAll(running))}}
	}
	return nil
}

func (j *job) lastText() string {
	if j.screen != nil {
		return j.transcript.text()
	}
	return j.lastOutput.text()
}

func (j *job) state() string {
	if !isClosed(j.done) {
		return fmt.Sprintf("been running for %v", time.Since(j.started).Round(time.Second))
	}
	<-j.exited
	if err := cmp.Or(j.exit.Err, j.startErr); err != nil {
		return "ended: " + err.Error()
	}
	return fmt.Sprintf("ended with exit code %d", j.exit.Code)
}

// describeAll returns a line for each of jobs, or for the newest that fit.
func (s *Shell) describeAll(jobs []*job) string {
	var lines strings.Builder
	for _, j := range jobs {
		fmt.Fprintf(&lines, "job %s (%s) has %s\n", j.id, display.Line(j.command.Script, maxCommand), j.state())
	}
	return cmp.Or(truncate.Tail(lines.String(), s.options.MaxResult()), "There are no jobs.")
}

func (s *Shell) all() []*job {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.jobs)
}

// Busy reports whether anything that a command started is still running, as a job or detached.
func (s *Shell) Busy() bool {
	return slices.ContainsFunc(s.all(), func(j *job) bool { return !isClosed(j.done) }) || s.sandbox.Running(s.mark)
}

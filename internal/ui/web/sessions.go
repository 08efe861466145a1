package web

import (
	"cmp"
	"net/http"
	"path/filepath"
	"time"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/receipt"
	"github.com/kerf/kerf/internal/host"
)

// An overview is all sessions, and the folder in which a new one would work.
type overview struct {
	Folder   string    `json:"folder"`
	Sessions []session `json:"sessions"`
}

type session struct {
	ID       string     `json:"id"`
	Title    string     `json:"title"`
	State    host.State `json:"state"`
	Detail   string     `json:"detail"` // what it waits for, is doing, or has done
	Folder   string     `json:"folder"` // its last name
	Model    string     `json:"model"`
	Cost     string     `json:"cost"`
	Age      string     `json:"age"`
	Worktree bool       `json:"worktree"`
}

func (s *server) list(*http.Request) (overview, error) {
	summaries, err := s.lister.List()
	if err != nil {
		return overview{}, err
	}
	dir, err := filepath.Abs(s.host.Request().Dir)
	all := overview{Folder: display.Printable(filepath.Base(dir)), Sessions: []session{}}
	for _, summary := range summaries {
		all.Sessions = append(all.Sessions, session{
			ID:       summary.ID,
			Title:    display.Line(cmp.Or(summary.Name, summary.Prompt, summary.ID), 200),
			State:    summary.State,
			Detail:   display.Line(detailOf(summary), 300),
			Folder:   display.Line(filepath.Base(summary.Workspace), 60),
			Model:    display.Line(summary.Model, 80),
			Cost:     display.Cost(summary.CostUSD),
			Age:      display.Age(time.Since(summary.Updated)),
			Worktree: summary.Worktree != "",
		})
	}
	return all, err
}

func detailOf(summary host.Summary) string {
	if summary.State == host.Failed {
		return cmp.Or(summary.Error, summary.Failure)
	}
	if summary.State == host.Running || summary.State == host.Waiting {
		return cmp.Or(summary.WaitingFor, summary.Doing)
	}
	detail := ""
	if n := len(summary.Receipt.Changed); n > 0 {
		detail = "changed " + display.Count(n, "file")
	}
	for _, line := range summary.Receipt.Evidence() {
		if detail != "" {
			detail += " · "
		}
		detail += line.Text
	}
	return detail
}

// A receiptLine is a receipt.Line.
type receiptLine struct {
	Text  string `json:"text"`
	Warns bool   `json:"warns,omitempty"`
}

func linesOf(account *receipt.Receipt) (lines []receiptLine) {
	for _, line := range account.Lines() {
		lines = append(lines, receiptLine(line))
	}
	return lines
}

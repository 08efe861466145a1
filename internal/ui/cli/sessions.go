package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/session/undo"
	"github.com/kerf/kerf/internal/store/sessions"
	"github.com/kerf/kerf/internal/store/transcript"
)

// withStore makes a command of a function of the workspace's saved sessions.
func (a *app) withStore(run func(store *project.Folder, args []string) error) func(*cobra.Command, []string) error {
	return func(_ *cobra.Command, args []string) error {
		store, err := project.Open(a.env, a.flags.dir)
		if err != nil {
			return err
		}
		return run(store, args)
	}
}

func (a *app) sessionsCommand() *cobra.Command {
	var all, asJSON bool
	list := &cobra.Command{
		Use: "sessions", Short: "List this folder's sessions", Args: cobra.NoArgs,
		RunE: a.withStore(func(store *project.Folder, _ []string) error {
			store.RemoveExpired()
			sessions, err := a.host().Sessions(store.Root(), all)
			if err != nil {
				return err
			}
			findUnapplied(store, sessions)
			if asJSON {
				return json.NewEncoder(os.Stdout).Encode(sessions)
			}
			return printSessions(sessions, all)
		}),
	}
	list.Flags().BoolVar(&all, "all", false, "list those of every folder")
	list.Flags().BoolVar(&asJSON, "json", false, "print a JSON array")
	var force bool
	remove := &cobra.Command{
		Use: "rm ID...", Short: "Delete sessions, with their containers and worktrees",
		RunE: a.withStore(func(store *project.Folder, ids []string) error {
			if len(ids) == 0 {
				return usageError("name the sessions to delete, by the ids that `kerf sessions` lists")
			}
			for _, id := range ids {
				var removed string
				err := a.host().Releasing(context.Background(), func() (err error) {
					removed, err = store.RemoveSession(context.Background(), id, force, warn)
					return err
				})
				if err != nil {
					return err
				}
				fmt.Println("Removed", removed)
			}
			return nil
		}),
	}
	remove.Flags().BoolVarP(&force, "force", "f", false, "also if a worktree holds work that was not applied")
	list.AddCommand(remove)
	return list
}

// findUnapplied sets the Worktree of those sessions, and only those, that have work which is not applied.
func findUnapplied(store *project.Folder, list []sessions.Summary) {
	for i, s := range list {
		list[i].Worktree = ""
		if copied := store.Unapplied(context.Background(), s, warn); copied != nil {
			list[i].Worktree = copied.Root()
		}
	}
}

func printSessions(list []sessions.Summary, withFolder bool) error {
	if len(list) == 0 {
		warn("there are no sessions here yet")
		return nil
	}
	rows := [][]string{{"ID", "AGE", "FIRST PROMPT", "MODEL", "COST"}}
	for _, s := range list {
		rows = append(rows, []string{
			s.ID, display.Age(time.Since(s.Updated)), cmp.Or(s.Error, display.Line(cmp.Or(s.Name, s.Prompt), 50)), s.Model, display.Cost(s.CostUSD),
		})
	}
	addUnlessEmpty := func(title string, cell func(sessions.Summary) string) {
		if slices.ContainsFunc(list, func(s sessions.Summary) bool { return cell(s) != "" }) {
			rows[0] = append(rows[0], title)
			for i, s := range list {
				rows[i+1] = append(rows[i+1], cell(s))
			}
		}
	}
	addUnlessEmpty("STATE", stateCell)
	addUnlessEmpty("WAITING FOR", func(s sessions.Summary) string { return display.Line(s.WaitingFor, 60) })
	if withFolder {
		addUnlessEmpty("FOLDER", func(s sessions.Summary) string { return s.Workspace })
	}
	addUnlessEmpty("WORKTREE, NOT APPLIED", func(s sessions.Summary) string { return s.Worktree })
	return printTable(rows)
}

// stateCell says why a session is not simply finished.
func stateCell(s sessions.Summary) string {
	switch {
	case s.Doing == host.Silent:
		return host.Silent
	case s.NotChosen:
		return "not chosen"
	case s.State == sessions.Done:
		return ""
	}
	return string(s.State)
}

func printTable(rows [][]string) error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = display.Line(cell, 400)
		}
		fmt.Fprintln(table, strings.Join(row, "\t"))
	}
	return table.Flush()
}

func (a *app) exportCommand() *cobra.Command {
	var format string
	export := &cobra.Command{
		Use: "export [ID]", Short: "Print a session's transcript", Args: cobra.MaximumNArgs(1),
		RunE: a.withStore(func(store *project.Folder, args []string) error {
			format = strings.ToLower(format)
			if !slices.Contains(transcript.Formats(), format) {
				return usageError("--format cannot be %q; use one of %s", format, strings.Join(transcript.Formats(), ", "))
			}
			contents, err := store.Sessions.Load(append(args, sessions.Latest)[0])
			if err != nil {
				return err
			}
			for _, warning := range contents.Warnings {
				warn(warning)
			}
			var out strings.Builder
			meta := transcript.Meta{
				ID: contents.Header.ID, Workspace: contents.Header.Workspace, Title: project.Catalog().Title,
				Version: a.version, Subagents: store.Sessions.Subagents(contents.Header.ID, contents.Entries),
			}
			if err := transcript.Write(&out, format, meta, contents.Entries); err != nil {
				return err
			}
			return printExactly(out.String())
		}),
	}
	export.Flags().StringVar(&format, "format", "md", "`FORMAT`: md, html, debug or atif")
	return export
}

// printExactly keeps every byte for a file or a pipe, and disarms them for a terminal.
func printExactly(content string) error {
	if term.IsTerminal(int(os.Stdout.Fd())) {
		content = display.Printable(content)
	}
	_, err := fmt.Print(content)
	return err
}

func (a *app) undoCommands() []*cobra.Command {
	travel := func(name, short, did string, move func(undo.Folder, context.Context) (undo.Undone, error)) *cobra.Command {
		return &cobra.Command{Use: name, Short: short, Args: noArgs(": it moves by one turn each time"), RunE: a.withStore(func(store *project.Folder, _ []string) error {
			ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM) // so that it rolls back
			defer stop()
			var undone undo.Undone
			err := a.host().Releasing(ctx, func() (err error) {
				undone, err = move(undo.Folder{Store: store, OnEvent: warnOfNotices}, ctx)
				return err
			})
			if err != nil {
				return err
			}
			_, err = fmt.Printf("%s: %s\n%s", did, display.Line(undone.Prompt, 70), display.Printable(undone.String()))
			if where := undone.WhereKept(); where != "" {
				warn(where)
			} else if name == "undo" && len(undone.Restored)+len(undone.Removed) == 0 {
				warn("another `kerf undo` takes back the turn before it")
			}
			return err
		})}
	}
	return []*cobra.Command{
		travel("undo", "Take back this folder's last turn: its file changes and its conversation", "Undid", undo.Folder.Undo),
		travel("redo", "Take back the last undo", "Redid", undo.Folder.Redo),
		a.diffCommand(),
	}
}

package cli

import (
	"cmp"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kerf/kerf/internal/base/errlog"
	"github.com/kerf/kerf/internal/model/provider"
	"github.com/kerf/kerf/internal/session"
)

func (a *app) doctor(command *cobra.Command, _ []string) error {
	options, err := a.options(command)
	if err != nil {
		return err
	}
	d, err := session.Diagnose(command.Context(), options)
	if err != nil {
		return err
	}
	c := d.Config
	var settings, keys, model, sandbox, loaded, skipped, warnings [][]string
	for _, setting := range c.List() {
		settings = append(settings, []string{setting.Key, cmp.Or(c.Secrets().Redact(setting.Value), "(none)"), setting.Origin})
	}
	var unset []string
	for _, name := range c.KeyVariables() {
		if c.Env.Get(name) != "" {
			keys = append(keys, []string{name, "present"})
		} else {
			unset = append(unset, name)
		}
	}
	for _, name := range c.Logins().Names() {
		keys = append(keys, []string{name, "stored by kerf login"})
	}
	for _, name := range unset {
		keys = append(keys, []string{name, "not set"})
	}
	if d.ModelErr != nil {
		model = [][]string{{"none", d.ModelErr.Error()}}
	} else {
		model = [][]string{
			{"model", d.Choice.Ref},
			{"endpoint", fmt.Sprintf("%s (%s)", c.Secrets().Redact(d.Model.BaseURL), d.Model.Protocol)},
			{"key", "none"},
			{"window", fmt.Sprintf("%d tokens (%s), output up to %d", d.Model.Window, d.Model.WindowFrom, d.Model.MaxTokens)},
			{"effort", cmp.Or(d.Model.Effort, "not sent")},
			{"thinking", fmt.Sprint(d.Model.Thinking)},
			{"price known", fmt.Sprint(d.Model.Priced)},
		}
		if d.Choice.APIKey != "" {
			model[2][1] = "from " + d.Choice.KeyHint
		} else if service, _ := provider.Find(d.Choice.Provider); service.Cloud && !service.NeedsKey {
			model[2][1] = "the cloud's own credentials, fetched at the first request"
		}
	}
	if d.SandboxErr != nil {
		sandbox = [][]string{{"cannot start", d.SandboxErr.Error()}}
	} else {
		sandbox = [][]string{{d.Sandbox.Kind, d.Sandbox.Summary}}
	}
	for _, gap := range d.Sandbox.Gaps {
		sandbox = append(sandbox, []string{"not enforced", gap})
	}
	for _, file := range d.Loaded {
		loaded = append(loaded, []string{file.Kind, file.Path, file.About()})
	}
	for _, one := range d.Skipped {
		skipped = append(skipped, []string{c.Short(one.Path), cmp.Or(one.What, "all of it"), c.Secrets().Redact(one.Why)})
	}
	if c.Policy.Path != "" {
		settings = append(settings, []string{"policy", "in force", c.Policy.Path})
	}
	for _, warning := range d.Warnings {
		warnings = append(warnings, []string{warning})
	}

	fmt.Printf("kerf %s, %s/%s\n", a.version, runtime.GOOS, runtime.GOARCH)
	for _, section := range []struct {
		title string
		rows  [][]string
	}{
		{"Folders", [][]string{{"workspace", d.Workspace}, {"settings", c.Dirs.Config}, {"state", c.Dirs.State}, {"error log", errlog.Path(c.Dirs.State)}}},
		{"Settings", settings}, {"Keys", keys}, {"Model", model}, {"Sandbox", sandbox}, {"Instructions, skills and agents", loaded}, {"Found and not applied", skipped}, {"Warnings", warnings},
	} {
		if len(section.rows) == 0 {
			continue
		}
		fmt.Printf("\n%s\n", section.title)
		for i, row := range section.rows {
			section.rows[i] = append([]string{""}, row...)
		}
		if err := printTable(section.rows); err != nil {
			return err
		}
	}
	fmt.Print(appArmorAdvice(d.Sandbox.Kind))
	printLanguageServers(d)
	if probing, _ := command.Flags().GetBool("probe"); probing {
		return printProbe(command.Context(), d)
	}
	return nil
}

// printLanguageServers shows the installed servers, as the entries that would start them.
func printLanguageServers(d session.Diagnosis) {
	switch {
	case len(d.Installed) == 0:
	case d.UsesInstalled:
		fmt.Print("\nLanguage servers found; each starts, read-only, at the first edit of its kind of file\n")
	default:
		fmt.Print("\nLanguage servers found; they start by themselves only with auto_lsp and the OS sandbox. To use one, add it to kerf.toml\n")
	}
	for _, name := range slices.Sorted(maps.Keys(d.Installed)) {
		server := d.Installed[name]
		args := strings.ReplaceAll(fmt.Sprintf("%q", server.Args), " ", ", ") // none has a space in it
		fmt.Printf("  [lsp.%s]\n  command = %q\n  args = %s\n  files = %q\n", name, server.Command, args, server.Files)
	}
}

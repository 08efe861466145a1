package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"os"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/model/login"
	"github.com/kerf/kerf/internal/model/provider"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/internal/tool/mcp"
)

func (a *app) loginCommands() []*cobra.Command {
	withConfig := func(run func(c *config.Config, name string) error) func(*cobra.Command, []string) error {
		return a.withStore(func(store *project.Folder, args []string) error {
			c, err := a.loadConfig(store)
			if err != nil {
				return err
			}
			return run(c, strings.Join(args, ""))
		})
	}
	return []*cobra.Command{
		{
			Use: "login [PROVIDER | mcp:NAME]", Short: "Store a provider's API key, pasted or piped in, or log in to an MCP server",
			Args: cobra.MatchAll(noKeyInArgs, cobra.MaximumNArgs(1)), RunE: withConfig(logIn),
		},
		{Use: "logout NAME", Short: "Forget a stored key", Args: cobra.MaximumNArgs(1), RunE: withConfig(logOut)},
	}
}

func noKeyInArgs(_ *cobra.Command, args []string) error {
	if len(args) > 1 {
		return errors.New("a key is not taken as an argument, where other programs could see it; paste it when asked, or pipe it in")
	}
	return nil
}

// keyed returns the providers that take a key.
func keyed(c *config.Config) []string {
	var names []string
	for _, s := range provider.Builtin() {
		if s.Name != "vertex" { // it has only gcloud's login
			names = append(names, s.Name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Providers)) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// providerNamed finds a provider in any letter case. Its error never quotes name, which may be a key given by mistake.
func providerNamed(c *config.Config, name string) (string, error) {
	names := keyed(c)
	if slices.Contains(names, name) {
		return name, nil
	}
	if i := slices.IndexFunc(names, func(known string) bool { return strings.EqualFold(known, name) }); i >= 0 {
		return names[i], nil
	}
	if strings.EqualFold(name, "vertex") {
		return "", usageError("vertex takes no key; run `gcloud auth application-default login`")
	}
	return "", usageError("name one of these providers: %s", strings.Join(names, ", "))
}

func logIn(c *config.Config, name string) error {
	ctx, stop := interruptible(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	if server, ok := strings.CutPrefix(name, mcp.LoginPrefix); ok {
		return logInToMCP(ctx, c, server)
	}
	var err error
	attended := term.IsTerminal(int(os.Stdin.Fd()))
	if name == "" && attended {
		fmt.Fprintf(os.Stderr, "Providers: %s\n", strings.Join(keyed(c), ", "))
		if name, err = askLine(ctx, "Which one? ", false); err != nil {
			return err
		}
	}
	if name != "" {
		if name, err = providerNamed(c, strings.TrimSpace(name)); err != nil {
			return err
		}
	}
	if name == login.ChatGPT && c.Providers[name].Type == "" {
		return signInToChatGPT(ctx, c)
	}
	var text string
	switch {
	case !attended:
		text, err = await(ctx, func() (string, error) {
			data, err := io.ReadAll(io.LimitReader(os.Stdin, login.MaxKey+1))
			return string(data), err
		})
	case name == "openrouter":
		text, err = askLine(ctx, "Paste a key, or press Enter to get one in the browser: ", true)
	default:
		text, err = askLine(ctx, "Paste the key for "+name+" (it is not shown): ", true)
	}
	if err == nil && name == "openrouter" && strings.TrimSpace(text) == "" {
		text, err = keyFromBrowser(ctx, c)
	}
	if err != nil {
		return err
	}
	key, err := login.ParseKey(text)
	name = cmp.Or(name, login.Issuer(key))
	if name == "" {
		_, err = providerNamed(c, "")
	}
	if err != nil {
		return usageError("%w", err)
	}
	if err := c.Logins().Put(name, login.Credential{Secret: key}); err != nil {
		return fmt.Errorf("cannot store the key: %w", err)
	}
	if from := c.KeyAbove(name); from != "" {
		warn(from + " is set, and is used in place of the stored key")
	}
	_, err = fmt.Printf("The key for %s is stored. `kerf logout %s` forgets it.\n", name, name)
	return err
}

func signInToChatGPT(ctx context.Context, c *config.Config) error {
	service, _ := provider.Find(login.ChatGPT)
	if err := c.Logins().SignInToChatGPT(ctx, provider.NewTransport(c.Env.Get), c.Address(service), showLoginPage(c)); err != nil {
		return err
	}
	_, err := fmt.Printf("Signed in. `kerf -m chatgpt/%s` uses your plan, and `kerf logout chatgpt` forgets the login.\n", service.Default())
	return err
}

func keyFromBrowser(ctx context.Context, c *config.Config) (string, error) {
	service, _ := provider.Find("openrouter")
	return login.OpenRouter(ctx, provider.NewTransport(c.Env.Get), c.Address(service), showLoginPage(c))
}

func showLoginPage(c *config.Config) func(page string) {
	return func(page string) {
		fmt.Fprintf(os.Stderr, "Approve Kerf on this page, in a browser on this machine:\n%s\n", display.Printable(page))
		login.OpenBrowser(page, c.Env.Get)
	}
}

// askLine reads a line from the terminal, which it leaves as it found it.
func askLine(ctx context.Context, prompt string, hidden bool) (string, error) {
	fd := int(os.Stdin.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return "", err
	}
	defer func() {
		if err := term.Restore(fd, before); err != nil {
			slog.Warn("cannot restore the terminal", "error", err)
		}
	}()
	terminal := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{os.Stdin, os.Stderr}, prompt)
	line, err := await(ctx, func() (string, error) {
		if hidden {
			return terminal.ReadPassword(prompt)
		}
		return terminal.ReadLine()
	})
	if errors.Is(err, io.EOF) { // Ctrl+C or Ctrl+D
		err = protocol.ErrInterrupted
	}
	return line, err
}

// await gives up on a read of stdin when ctx ends. The process is about to end then.
func await(ctx context.Context, read func() (string, error)) (string, error) {
	var text string
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case err := <-done:
		return text, err
	}
}

func logOut(c *config.Config, name string) error {
	stored := c.Logins().Names()
	if !slices.Contains(stored, name) {
		name = strings.ToLower(name)
	}
	aftermath := "Its key stays valid until you revoke it with the provider."
	if name == login.ChatGPT && slices.Contains(stored, name) && c.Providers[name].Type == "" {
		aftermath = "OpenAI has revoked it."
		if err := c.Logins().RevokeChatGPT(context.Background(), provider.NewTransport(c.Env.Get)); err != nil {
			aftermath = fmt.Sprintf("It could not be revoked (%v), so disconnect Kerf in ChatGPT's settings.", err)
		}
	}
	switch found, err := c.Logins().Delete(name); {
	case err != nil:
		return fmt.Errorf("cannot forget the key: %w", err)
	case !found && len(stored) == 0:
		return usageError("no login is stored")
	case !found:
		return usageError("name one of the stored logins: %s", strings.Join(stored, ", "))
	}
	if from := c.KeyAbove(name); from != "" {
		warn(from + " is still set")
	}
	_, err := fmt.Printf("The login for %s is forgotten. %s\n", name, aftermath)
	return err
}

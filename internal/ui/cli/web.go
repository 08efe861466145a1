package cli

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"regexp"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/platform"
	"github.com/kerf/kerf/internal/project"
	"github.com/kerf/kerf/internal/ui/web"
)

func (a *app) webCommand() *cobra.Command {
	var port uint16
	var names []string
	command := &cobra.Command{
		Use: "web", Short: "Serve a page on which to follow and review every session", Args: noArgs(""),
		Long: "Serve a page on which to follow and review every session.\nThe flags that shape a session are for the tasks that the page starts.",
		RunE: func(command *cobra.Command, _ []string) error { return a.web(command, port, names) },
	}
	command.Flags().Uint16Var(&port, "port", 0, "listen on port `N` of loopback (default: a free one)")
	command.Flags().StringArrayVar(&names, "host", nil, "also answer to `NAME`, that of your tunnel; repeatable")
	a.flags.addSettings(command)
	return command
}

func (a *app) web(command *cobra.Command, port uint16, names []string) error {
	if !platform.Current.Sockets {
		return usageError("%w", platform.Current.Unavailable("background sessions"))
	}
	for _, name := range names {
		if !regexp.MustCompile(`^[\w.-]+$`).MatchString(name) {
			return usageError("--host: %q is no host name; give the name alone, as in --host laptop.example.com", name)
		}
	}
	options, err := a.options(command)
	if err != nil {
		return err
	}
	if _, err := project.Open(a.env, options.Dir); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
	if err != nil {
		return usageError("%w; choose another --port, or leave it out", err)
	}
	defer listener.Close()
	ctx, stop := interruptible(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	// The token is in the fragment, which a browser sends to nobody. No browser is started, as its command line would show it.
	token := rand.Text()
	addresses := fmt.Sprintf("http://%s/#token=%s\n", listener.Addr(), token)
	for _, name := range names {
		addresses += fmt.Sprintf("https://%s/#token=%s\n", name, token)
	}
	if _, err := fmt.Print(addresses); err != nil {
		return err
	}
	warn("whoever has this address can act as you; Ctrl+C ends the page, and leaves the sessions running")
	return web.Serve(ctx, listener, web.Options{Host: host.New(options), Token: token, Names: names})
}

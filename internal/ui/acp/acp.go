// Package acp serves editors over the Agent Client Protocol. It is a client
// of each session that the editor has open, and only translates between the two protocols.
package acp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/protocol"
)

// The codes of JSON-RPC's errors, and ACP's own.
const (
	codeInvalidRequest = -32600
	codeInvalidParams  = -32602
	codeFailed         = -32603
	codeNeedsLogin     = -32000
	codeNotFound       = -32002
)

// server is Kerf's side of one connection.
type server struct {
	ctx    context.Context // ends when the editor has gone, or Kerf is told to stop
	host   *host.Host
	conn   *sdk.AgentSideConnection
	editor atomic.Pointer[sdk.ClientCapabilities]

	opening sync.RWMutex // read-locked while a session opens, so that none opens after the last is closed
	mu      sync.Mutex
	threads map[sdk.SessionId]*thread
	modes   map[sdk.SessionId]sdk.SessionModeId // as the editor last chose, for when it loads a session again
}

// Serve talks to an editor until in ends or ctx does, and then closes every session.
// A turn that is running then is left unfinished, to be resumed.
func Serve(ctx context.Context, h *host.Host, in io.Reader, out io.Writer) error {
	serving, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	s := &server{ctx: serving, host: h, threads: map[sdk.SessionId]*thread{}, modes: map[sdk.SessionId]sdk.SessionModeId{}}
	s.editor.Store(new(sdk.ClientCapabilities))
	w := newWire(out, func() { stop(protocol.ErrInterrupted) })
	s.conn = sdk.NewAgentSideConnection(s, w, w)
	s.conn.SetLogger(slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})))
	go w.pump(in)
	select {
	case <-serving.Done():
	case <-s.conn.Done():
		stop(protocol.ErrInterrupted)
	}
	reading := w.drain()
	closing := s.closeAll()
	return errors.Join(context.Cause(ctx), reading, closing)
}

func (s *server) Initialize(_ context.Context, req sdk.InitializeRequest) (sdk.InitializeResponse, error) {
	s.editor.Store(&req.ClientCapabilities)
	return sdk.InitializeResponse{
		ProtocolVersion: sdk.ProtocolVersionNumber,
		AgentInfo:       &sdk.Implementation{Name: "kerf", Title: new("Kerf"), Version: s.host.Version()},
		AuthMethods:     []sdk.AuthMethod{loginMethod(req.ClientCapabilities)},
		AgentCapabilities: sdk.AgentCapabilities{
			LoadSession:        true,
			McpCapabilities:    sdk.McpCapabilities{Http: true, Sse: true},
			PromptCapabilities: sdk.PromptCapabilities{Image: true, EmbeddedContext: true},
			SessionCapabilities: sdk.SessionCapabilities{
				List: &sdk.SessionListCapabilities{}, Resume: &sdk.SessionResumeCapabilities{},
				Close: &sdk.SessionCloseCapabilities{}, Delete: &sdk.SessionDeleteCapabilities{},
			},
		},
	}, nil
}

const (
	loginID     = "login"
	loginAdvice = "run `kerf login` in a terminal, or give the key in the environment"
)

// loginMethod is one that the editor runs in a terminal if it can, and else one that tells the user to.
func loginMethod(can sdk.ClientCapabilities) sdk.AuthMethod {
	const name = "Log in with kerf login"
	if can.Auth.Terminal { // it adds these arguments to those that it starts Kerf with
		return sdk.AuthMethod{Terminal: &sdk.AuthMethodTerminalInline{Id: loginID, Type: "terminal", Name: name, Args: []string{"--login"}}}
	}
	return sdk.AuthMethod{Agent: &sdk.AuthMethodAgent{Id: loginID, Name: name, Description: new("First " + loginAdvice + ".")}}
}

// Authenticate succeeds once the user has logged in, which happens outside the protocol.
func (s *server) Authenticate(_ context.Context, req sdk.AuthenticateRequest) (sdk.AuthenticateResponse, error) {
	if req.MethodId != loginID {
		return sdk.AuthenticateResponse{}, refusal(codeInvalidParams, "there is no method %q; %s", req.MethodId, loginAdvice)
	}
	if s.host.LacksKey(s.host.Request().Dir) {
		return sdk.AuthenticateResponse{}, refusal(codeNeedsLogin, "no key was found; %s", loginAdvice)
	}
	return sdk.AuthenticateResponse{}, nil
}

func (*server) Logout(context.Context, sdk.LogoutRequest) (sdk.LogoutResponse, error) {
	return sdk.LogoutResponse{}, sdk.NewMethodNotFound(sdk.AgentMethodLogout)
}

// refusal puts its words in the error's message, which is the part that editors show.
func refusal(code int, format string, args ...any) *sdk.RequestError {
	return sdk.NewRequestError(code, display.Printable(fmt.Sprintf(format, args...)), nil)
}

// failure is refusal for an error, which may be nil.
func failure(err error) error {
	if err == nil {
		return nil
	}
	return refusal(codeFailed, "%v", err)
}

package lsp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/kerf/kerf/internal/guard/sandbox"
	"github.com/kerf/kerf/internal/guard/sandbox/process"
)

// The protocol has no word for "that was all", so a server counts as finished when it reports no
// work in progress and has been quiet for a time: short if it has answered for each file, and
// long if it owes an answer for one whose earlier versions it has answered for.
const (
	quietAfterAnswers = 250 * time.Millisecond
	quietWithout      = 1500 * time.Millisecond
	quietWhileOwing   = 8 * time.Second
)

// standingError is the title of what gopls reports as work in progress, for as long as it cannot load a project.
const standingError = "Error loading workspace"

var errSlow = errors.New("it is slow to answer")

// A client talks to one running server, and keeps the errors that it has reported.
type client struct {
	process *sandbox.Process
	root    string
	conn    *jsonrpc2.Conn
	opened  map[string]*document // by path; only the caller's goroutine uses it

	mu           sync.Mutex
	failure      error           // why the server is of no more use
	ready        bool            // it has answered initialize
	pulls        bool            // it wants to be asked for diagnostics
	answered     bool            // it has reported on some file
	pending      int             // requests that it has yet to answer
	working      map[string]bool // tokens of work in progress
	awaited      map[string]int  // the version of each file that it has yet to report on
	followed     map[string]bool // files on which it has reported by version
	errors       map[string][]diagnostic
	lastActivity time.Time // when either side last said something that matters
}

type document struct {
	version int
	text    string
}

func startClient(ctx context.Context, box *sandbox.Sandbox, root string, command process.Command) (*client, error) {
	output, outputEnd := io.Pipe()
	command.OpenInput = true
	command.Output = outputEnd
	process, err := box.Start(ctx, command)
	if err != nil {
		return nil, err
	}
	go func() {
		<-process.Done()
		outputEnd.Close()
	}()
	c := &client{
		process:  process,
		root:     root,
		opened:   map[string]*document{},
		working:  map[string]bool{},
		awaited:  map[string]int{},
		followed: map[string]bool{},
		errors:   map[string][]diagnostic{},
	}
	pipes := &stream{input: process.Input(), output: output, reader: bufio.NewReader(output), fail: c.fail}
	logger := slog.NewLogLogger(slog.Default().Handler(), slog.LevelInfo)
	c.conn = jsonrpc2.NewConn(context.Background(), pipes, c, jsonrpc2.SetLogger(logger)) // it ends with the process
	params := initializeParams{RootURI: uriOf(root), Folders: []folder{{uriOf(root), "workspace"}}, Capabilities: json.RawMessage(capabilities)}
	c.request("initialize", params, c.initialized)
	return c, nil
}

func (c *client) initialized(result json.RawMessage, refusal *jsonrpc2.Error) {
	if refusal != nil {
		c.fail(errors.New("it refused to start: " + refusal.Message))
		return
	}
	var server struct {
		Capabilities struct{ DiagnosticProvider *struct{} }
	}
	_ = json.Unmarshal(result, &server) // then it is not asked for diagnostics
	c.notify("initialized", struct{}{})
	c.update(func() {
		c.ready = true
		c.pulls = server.Capabilities.DiagnosticProvider != nil
	})
}

// update makes a change under the lock, and counts it as activity.
func (c *client) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.lastActivity = time.Now()
}

func (c *client) fail(err error) {
	c.update(func() {
		if c.failure == nil {
			c.failure = err
			go c.process.Kill()
		}
	})
}

func (c *client) notify(method string, params any) {
	_ = c.conn.Notify(context.Background(), method, params) // the stream reports its own failure
}

// request sends a request, and passes its answer to then, on another goroutine.
func (c *client) request(method string, params any, then func(result json.RawMessage, refusal *jsonrpc2.Error)) {
	c.update(func() { c.pending++ })
	call, err := c.conn.DispatchCall(context.Background(), method, params)
	if err != nil {
		return // the stream reports its own failure
	}
	go func() {
		var result json.RawMessage
		err := call.Wait(context.Background(), &result)
		if refusal, refused := errors.AsType[*jsonrpc2.Error](err); err == nil || refused {
			then(result, refusal)
			c.update(func() { c.pending-- })
		}
	}()
}

// Handle implements jsonrpc2.Handler. It never waits for the server to read, which may itself be waiting to write.
func (c *client) Handle(ctx context.Context, conn *jsonrpc2.Conn, request *jsonrpc2.Request) {
	var params incoming
	if request.Params != nil {
		_ = json.Unmarshal(*request.Params, &params) // those of other methods need not fit
	}
	switch {
	case !request.Notif:
		var result []json.RawMessage // null for all but one method
		if request.Method == "workspace/configuration" {
			result = []json.RawMessage{}
			for _, item := range params.Items {
				result = append(result, configuration(item.Section, c.root))
			}
		}
		go func() { _ = conn.Reply(ctx, request.ID, result) }() // the stream reports its own failure
	case request.Method == "textDocument/publishDiagnostics":
		c.record(pathOf(params.URI), params.Version, params.Diagnostics)
	case request.Method == "$/progress" && params.Value.Kind == "begin" && params.Value.Title != standingError:
		c.update(func() { c.working[string(params.Token)] = true })
	case request.Method == "$/progress" && params.Value.Kind == "end":
		c.update(func() { delete(c.working, string(params.Token)) })
	}
}

func (c *client) record(path string, version int, all []diagnostic) {
	c.update(func() {
		c.errors[path] = slices.DeleteFunc(all, func(d diagnostic) bool { return d.Severity > 1 })
		c.answered = true
		c.followed[path] = c.followed[path] || version > 0
		if version == 0 || version >= c.awaited[path] {
			delete(c.awaited, path)
		}
	})
}

// expect gives the server the longer time to begin, until it reports on a version of a file. Any report answers 0.
func (c *client) expect(path string, version int) { c.update(func() { c.awaited[path] = version }) }

// show makes the server hold text as the content of a file, and reports whether that changed anything.
func (c *client) show(path, text string) bool {
	text = strings.ReplaceAll(text, "\r\n", "\n") // as when it is read from disk
	doc, isOpen := c.opened[path]
	if isOpen && doc.text == text {
		return false
	}
	if !isOpen {
		doc = new(document)
		c.opened[path] = doc
	}
	doc.version++
	doc.text = text
	c.expect(path, doc.version)
	if isOpen {
		c.notify("textDocument/didChange", documentParams{textDocument{URI: uriOf(path), Version: doc.version}, []textDocument{{Text: &text}}})
	} else {
		c.notify("textDocument/didOpen", documentParams{Document: textDocument{uriOf(path), languageOf(path), doc.version, &text}})
	}
	return true
}

func paramsFor(path string) documentParams {
	return documentParams{Document: textDocument{URI: uriOf(path)}}
}

func (c *client) close(path string) {
	if c.opened[path] != nil {
		delete(c.opened, path)
		c.notify("textDocument/didClose", paramsFor(path))
	}
}

func (c *client) filesChanged(events []fileEvent) {
	if len(events) > 0 {
		c.update(func() {})
		c.notify("workspace/didChangeWatchedFiles", fileEvents{events})
	}
}

// await returns once done holds, which is asked with c.mu held. If ctx ends first, the server is slow.
func (c *client) await(ctx context.Context, done func() bool) error {
	for tick := time.Tick(10 * time.Millisecond); ; {
		c.mu.Lock()
		failure := c.failure
		finished := done()
		c.mu.Unlock()
		if failure != nil || finished {
			return failure
		}
		select {
		case <-tick:
		case <-ctx.Done():
			return errSlow
		}
	}
}

// awaitIdle waits for the server to finish with what it has been told.
func (c *client) awaitIdle(ctx context.Context) error {
	if c.pulls {
		for path := range c.opened {
			c.request("textDocument/diagnostic", paramsFor(path), func(result json.RawMessage, _ *jsonrpc2.Error) {
				var report struct{ Items []diagnostic }
				if json.Unmarshal(result, &report) == nil {
					c.record(path, 0, report.Items)
				}
			})
		}
	}
	return c.await(ctx, func() bool {
		quiet := quietAfterAnswers
		for path, version := range c.awaited {
			quiet = max(quiet, quietWithout)
			if version > 0 && c.followed[path] {
				quiet = quietWhileOwing
			}
		}
		if !c.caughtUp() || time.Since(c.lastActivity) < quiet {
			return false
		}
		for path := range c.awaited {
			delete(c.followed, path) // so that one silence costs one long wait
		}
		clear(c.awaited)
		return true
	})
}

// caughtUp is asked with c.mu held.
func (c *client) caughtUp() bool { return c.answered && len(c.working) == 0 && c.pending == 0 }

// reported returns the errors that stand now, by path.
func (c *client) reported() map[string][]diagnostic {
	c.mu.Lock()
	defer c.mu.Unlock()
	return maps.Clone(c.errors)
}

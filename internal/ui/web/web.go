// Package web is the browser's client: one page, and the few addresses through which it reaches the sessions.
//
// The page is the files in page/, as they are. It holds no data, so it needs no token; all under /api/ does.
// The server turns events, Markdown and diffs into plain values, whose types page/types.d.ts repeats,
// and the page builds elements of those. No HTML is ever made of a model's text, on either side.
package web

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"path"
	"time"

	"github.com/kerf/kerf/internal/host"
	"github.com/kerf/kerf/internal/protocol"
)

//go:embed page/*.html page/*.css page/*.js page/*.svg
var page embed.FS

// Options says whom to serve.
type Options struct {
	Host  *host.Host
	Token string   // that each request for data must carry
	Names []string // under which the page may be reached, beside those of loopback
}

type server struct {
	host   *host.Host
	lister *host.Lister
	done   doneOnce
}

// Serve answers on listener until ctx ends. The sessions go on after that.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	s := &server{host: options.Host, lister: options.Host.NewLister()}
	api := http.NewServeMux()
	api.Handle("GET /api/sessions", answer(s.list))
	api.Handle("POST /api/sessions", s.action(s.start))
	api.HandleFunc("GET /api/sessions/{id}/events", s.follow)
	api.Handle("GET /api/sessions/{id}/calls/{seq}/{call}", answer(s.call))
	api.Handle("GET /api/sessions/{id}/diff", answer(s.diff))
	api.Handle("POST /api/sessions/{id}/{action}", s.action(s.act))

	routes := http.NewServeMux()
	routes.Handle("/api/", needToken(options.Token, api))
	routes.HandleFunc("/", serveFile)
	web := &http.Server{
		Handler:           onlyOwnSite(options.Names, routes),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	patience, cancel := context.WithTimeout(context.Background(), 10*time.Second) // for an apply or an undo to finish
	defer cancel()
	return web.Shutdown(patience)
}

func serveFile(w http.ResponseWriter, r *http.Request) {
	name := r.URL.Path
	if name == "/" {
		name = "/index.html"
	}
	content, err := fs.ReadFile(page, "page"+name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	types := map[string]string{".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
	w.Header().Set("Content-Type", types[path.Ext(name)]+"; charset=utf-8")
	_, _ = w.Write(content) // the browser may have gone
}

// answer makes a handler of a function that gives a value to send as JSON.
func answer[T any](get func(*http.Request) (T, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		value, err := get(r)
		if err != nil {
			refuse(w, statusOf(err), err)
			return
		}
		writeJSON(w, http.StatusOK, value)
	})
}

// A refusal is the body of every answer that is not a success.
type refusal struct {
	Error    string `json:"error"`
	Conflict bool   `json:"conflict,omitempty"` // the action "resolve" may help
}

func refuse(w http.ResponseWriter, status int, err error) {
	_, conflict := errors.AsType[*host.Conflict](err)
	writeJSON(w, status, refusal{Error: err.Error(), Conflict: conflict})
}

var errNotFound = errors.New("there is no such thing in this session; reload the page")

func statusOf(err error) int {
	_, tooLarge := errors.AsType[tooLargeError](err)
	switch {
	case tooLarge:
		return http.StatusRequestEntityTooLarge
	case host.IsUnknownSession(err) || errors.Is(err, errNotFound):
		return http.StatusNotFound
	case protocol.KindOf(err) == protocol.KindUsage:
		return http.StatusBadRequest
	}
	return http.StatusConflict // the request is understood, and cannot be carried out now
}

func writeJSON[T any](w http.ResponseWriter, status int, value T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // the browser may have gone
}

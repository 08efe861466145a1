package session

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/model/economy"
	"github.com/kerf/kerf/internal/model/pool"
	"github.com/kerf/kerf/internal/protocol"
	"github.com/kerf/kerf/kerftest"
)

// cachingService is Anthropic's Messages API with a cache of five minutes, as a transport, which works on a fake clock.
// It answers its first request with a call of the tool "build".
type cachingService struct {
	forgets bool // it never finds a prompt

	mu     sync.Mutex
	times  []time.Time
	bodies []string
}

func (c *cachingService) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	field := "cache_creation_input_tokens"
	if n := len(c.times); n > 0 && time.Since(c.times[n-1]) <= 5*time.Minute && !c.forgets {
		field = "cache_read_input_tokens"
	}
	content := `{"type":"text","text":"done"}`
	if len(c.times) == 0 {
		content = `{"type":"tool_use","id":"call_1","name":"build","input":{}}`
	}
	c.times = append(c.times, time.Now())
	c.bodies = append(c.bodies, string(body))
	answer := fmt.Sprintf(`{"type":"message","content":[%s],"stop_reason":"end_turn","usage":{%q:100000}}`, content, field)
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(bytes.NewReader([]byte(answer)))}, nil
}

// minutes returns when each request came.
func (c *cachingService) minutes() (minutes []float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, at := range c.times {
		minutes = append(minutes, at.Sub(c.times[0]).Minutes())
	}
	return minutes
}

// onFakeClock runs one turn with a command that lasts so long, and then two idle hours, and passes the session to check.
func onFakeClock(t *testing.T, options Options, service http.RoundTripper, lasts time.Duration, check func(*Session, *protocol.Outcome)) {
	synctest.Test(t, func(t *testing.T) {
		build := kerf.NewTool("build", "Build.", func(context.Context, struct{}) (string, error) {
			time.Sleep(lasts)
			return "built", nil
		})
		build.ReadOnly = true
		options.Tools = []kerf.Tool{build}
		options.Flags.Providers = map[string]config.Provider{"anthropic": {BaseURL: "http://127.0.0.1:1", APIKey: "dummy"}}
		s := start(t, options)
		connect := func(name string) pool.Model {
			choice, err := s.settings.Now().Choose(name)
			must(t, err)
			choice.Transport = service
			model, err := s.models.Connect(t.Context(), choice.Ref, choice.Config)
			must(t, err)
			return model
		}
		s.models.Assign(pool.Main, connect("opus"))
		var fallbacks []pool.Model
		for _, name := range options.Flags.Fallback {
			fallbacks = append(fallbacks, connect(name))
		}
		s.models.SetFallbacks(fallbacks)

		client := follow(t, s, 0)
		do(t, s, say(protocol.OpSubmit, "go"))
		for event := range client.events {
			if event.Kind == protocol.EventTurnEnded {
				time.Sleep(2 * time.Hour)
				check(s, event.Outcome)
				return
			}
		}
	})
}

func TestATwentyMinuteCommandKeepsTheCacheWarm(t *testing.T) {
	service := new(cachingService)
	onFakeClock(t, Options{}, service, 20*time.Minute, func(s *Session, outcome *protocol.Outcome) {
		if got, want := service.minutes(), []float64{0, 4.5, 9, 13.5, 18, 20}; !slices.Equal(got, want) || outcome.Text != "done" {
			t.Errorf("requests at minutes %v, want %v; outcome %+v", got, want, outcome)
			return
		}
		want := strings.Replace(service.bodies[0], `"max_tokens":128000`, `"max_tokens":1`, 1)
		for _, body := range service.bodies[1:5] {
			if body != want || body == service.bodies[0] {
				t.Errorf("a refresh differs in more than its output limit: %s", body)
			}
		}
		history := s.log.History()
		if cost := *history.Spend().CostUSD; math.Abs(cost-0.6) > 1e-9 || len(history.Request().Messages) != 4 {
			t.Errorf("$%v for %d messages", cost, len(history.Request().Messages))
		}
		saved := do(t, s, protocol.Command{Op: protocol.OpExpenses}).Savings
		if saved.Refreshes != 4 || math.Abs(saved.ByRefreshes-0.4) > 1e-9 {
			t.Errorf("got %+v", saved)
		}
	})
}

func TestWhereRefreshesEnd(t *testing.T) {
	attended := protocol.Features{Approvals: true}
	for name, c := range map[string]struct {
		options Options
		forgets bool
		lasts   time.Duration
		want    []float64
	}{
		"at the prompt":   {Options{Features: attended}, false, time.Minute, []float64{0, 1, 5.5, 10, 14.5}},
		"keep_warm":       {Options{Flags: config.Settings{KeepWarm: new(false)}}, false, 20 * time.Minute, []float64{0, 20}},
		"after a miss":    {Options{Features: attended}, true, 20 * time.Minute, []float64{0, 4.5, 20}},
		"near --max-cost": {Options{Flags: config.Settings{MaxCost: new(1.03)}}, false, 20 * time.Minute, []float64{0, 4.5, 9, 20}},
		"after an hour":   {Options{}, false, 90 * time.Minute, []float64{0, 4.5, 9, 13.5, 18, 22.5, 27, 31.5, 36, 40.5, 45, 49.5, 54, 58.5, 90}},
	} {
		service := &cachingService{forgets: c.forgets}
		onFakeClock(t, c.options, service, c.lasts, func(*Session, *protocol.Outcome) {
			if got := service.minutes(); !slices.Equal(got, c.want) {
				t.Errorf("%s: requests at minutes %v, want %v", name, got, c.want)
			}
		})
	}
}

func TestHaikuCompactsBeforeItsDearerTier(t *testing.T) {
	sized := func(text string, tokens int) kerftest.Step {
		return kerftest.Reply(kerf.Reply{Text: text, Charge: kerf.Charge{Usage: kerf.Usage{Input: tokens}}})
	}
	s := openWithServer(t, config.Settings{Model: "haiku"}, sized("one", 99_000), sized("a summary", 100), sized("two", 3000))
	client := follow(t, s, 0)
	for _, want := range []string{"one", "two"} {
		do(t, s, say(protocol.OpSubmit, "go"))
		if outcome := client.outcome(); outcome.Text != want {
			t.Fatalf("got %+v, want %q", outcome, want)
		}
	}
	saved := do(t, s, protocol.Command{Op: protocol.OpExpenses}).Savings
	if reason := client.text(protocol.EventCompacting); !economy.IsEarly(reason) || saved.Compactions != 1 || saved.ByCompactions <= 0 {
		t.Errorf("compacted for %q, and saved %+v", reason, saved)
	}
}

func TestAnOutageDuringAnEarlyCompactionLosesNothing(t *testing.T) {
	large := kerftest.Reply(kerf.Reply{Text: "one", Charge: kerf.Charge{Usage: kerf.Usage{Input: 99_000}}})
	down := kerftest.Fail(&kerf.ModelError{Kind: kerf.Transient, Message: "overloaded"})
	s := openWithServer(t, config.Settings{Model: "haiku", Fallback: []string{"opus"}, Retries: new(0)}, large, down, kerftest.Say("two"))
	client := follow(t, s, 0)
	for _, want := range []string{"one", "two"} {
		do(t, s, say(protocol.OpSubmit, "go"))
		if outcome := client.outcome(); outcome.Text != want {
			t.Fatalf("got %+v, want %q", outcome, want)
		}
	}
	if slices.ContainsFunc(s.log.History(), func(e kerf.Entry) bool { return e.Compaction != nil }) {
		t.Error("steps were dropped with no summary")
	}
}

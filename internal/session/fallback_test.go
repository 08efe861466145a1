package session

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/kerf/kerf/internal/config"
	"github.com/kerf/kerf/internal/protocol"
)

// limitedService refuses all requests for three hours from its first.
type limitedService struct {
	cachingService
	reset time.Time
}

func (l *limitedService) RoundTrip(r *http.Request) (*http.Response, error) {
	if l.reset.IsZero() {
		l.reset = time.Now().Add(3 * time.Hour)
	}
	if !time.Now().Before(l.reset) {
		return l.cachingService.RoundTrip(r)
	}
	header := http.Header{"Retry-After": {"10800"}}
	return &http.Response{StatusCode: http.StatusTooManyRequests, Header: header, Body: io.NopCloser(strings.NewReader("rate limit"))}, nil
}

func TestALimitOfHoursIsWaitedOutOnlyWhereSomeoneAttends(t *testing.T) {
	for _, attended := range []bool{true, false} {
		onFakeClock(t, Options{Features: protocol.Features{Approvals: attended}}, new(limitedService), 0, func(_ *Session, outcome *protocol.Outcome) {
			if done := outcome.Text == "done" && outcome.Error == nil; done != attended {
				t.Errorf("attended %v: got %+v", attended, outcome)
			}
		})
	}
}

// twoServices passes the requests for Sonnet to second, and all others to first.
type twoServices struct{ first, second http.RoundTripper }

func (s twoServices) RoundTrip(r *http.Request) (*http.Response, error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	if bytes.Contains(body, []byte(`"model":"claude-sonnet`)) {
		return s.second.RoundTrip(r)
	}
	return s.first.RoundTrip(r)
}

// refusingService refuses every request with these words.
type refusingService string

func (words refusingService) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(string(words)))}, nil
}

func attendedWithFallback() Options {
	return Options{Features: protocol.Features{Approvals: true}, Flags: config.Settings{Fallback: []string{"sonnet"}}}
}

func TestWhenAllModelsFailTheLimitThatResetsFirstIsWaitedOut(t *testing.T) {
	for _, refusal := range []refusingService{"insufficient_quota", "try again in 20h"} {
		first := new(limitedService)
		onFakeClock(t, attendedWithFallback(), twoServices{first, refusal}, 0, func(_ *Session, outcome *protocol.Outcome) {
			first.mu.Lock()
			defer first.mu.Unlock()
			if outcome.Text != "done" || !first.times[0].Equal(first.reset) {
				t.Errorf("%s: got %+v after requests at %v", refusal, outcome, first.times)
			}
		})
	}
}

func TestAFallbacksCacheIsKeptWarmOnlyForItsTurn(t *testing.T) {
	second := new(cachingService)
	services := twoServices{refusingService("insufficient_quota"), second}
	onFakeClock(t, attendedWithFallback(), services, 6*time.Minute, func(*Session, *protocol.Outcome) {
		if got, want := second.minutes(), []float64{0, 4.5, 6}; !slices.Equal(got, want) {
			t.Errorf("requests at minutes %v, want %v", got, want)
		}
	})
}

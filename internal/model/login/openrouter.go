package login

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/model/wire"
)

// OpenRouter gets a new API key by OpenRouter's PKCE flow. It passes show the page that
// the user must visit, and waits for the browser. BaseURL is the API's, which ends in /api/v1.
func OpenRouter(ctx context.Context, transport http.RoundTripper, baseURL string, show func(page string)) (key string, err error) {
	callback, err := Listen()
	if err != nil {
		return "", err
	}
	defer callback.Close()
	baseURL = strings.TrimRight(baseURL, "/")
	verifier := oauth2.GenerateVerifier()
	show(strings.TrimSuffix(strings.TrimSuffix(baseURL, "/v1"), "/api") + "/auth?" + url.Values{
		"callback_url":   {strings.Replace(callback.URL, "127.0.0.1", "localhost", 1)}, // the only plain HTTP host that it takes
		"code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"},
	}.Encode())
	query, err := callback.Wait(ctx)
	if err != nil {
		return "", err
	}

	body, _ := json.Marshal(map[string]string{"code": query.Get("code"), "code_verifier": verifier, "code_challenge_method": "S256"})
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, baseURL+"/auth/keys", bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/json")
	resp, err := wire.NewClient(transport).Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, 2*MaxKey))
	if err != nil {
		return "", err
	}
	var answer struct{ Key string }
	if json.Unmarshal(data, &answer) != nil || answer.Key == "" {
		return "", fmt.Errorf("OpenRouter gave no key (HTTP %d: %s); try again, or paste one", resp.StatusCode, display.Line(wire.ParseFault(data).Error(), 300))
	}
	return ParseKey(answer.Key)
}

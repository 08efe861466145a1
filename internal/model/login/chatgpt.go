package login

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/fsx"
	"github.com/kerf/kerf/internal/model/wire"
)

// This file follows https://developers.openai.com/siwc/token-sharing-open-source and the pages below it.

// ChatGPT is the name of the provider, and of the login, that use a ChatGPT plan.
const ChatGPT = "chatgpt"

const (
	chatGPTIssuer   = "https://auth.openai.com"
	chatGPTResource = "https://api.openai.com/v1"
	planScope       = "chatgpt.tokens.use.direct"
	// newClient is the client id with which a first sign-in asks for one of its own.
	newClient = "dynamic_agent_client"

	renewEarly = time.Minute
	tokenWait  = 30 * time.Second
)

// registration is the Details of a ChatGPT login.
type registration struct {
	Issuer   string `json:"issuer"`
	ClientID string `json:"client_id"`
	Subject  string `json:"subject"`
}

// SignInToChatGPT stores a login that may use the user's ChatGPT plan. It passes show the page that the user
// must visit, and waits for the browser. A baseURL other than OpenAI's is taken to serve the sign-in too.
func (s Store) SignInToChatGPT(ctx context.Context, transport http.RoundTripper, baseURL string, show func(page string)) error {
	issuer := chatGPTIssuer
	if baseURL != chatGPTResource {
		issuer = strings.TrimSuffix(strings.TrimRight(baseURL, "/"), "/v1")
	}
	hostID, err := s.hostID(ctx)
	if err != nil {
		return err
	}
	var client registration
	earlier, _ := s.Get(ChatGPT) // a damaged login is replaced
	if json.Unmarshal(earlier.Details, &client) != nil || client.Issuer != issuer {
		client = registration{Issuer: issuer, ClientID: newClient}
	}
	nonce := rand.Text()
	grant, err := client.authorize(ctx, hostID, nonce, show)
	if err != nil {
		return err
	}
	tokens, err := client.exchange(ctx, transport, grant)
	if err != nil {
		return err
	}
	subject, err := verifyIDToken(ctx, transport, tokens.ID, client, nonce)
	switch {
	case err != nil:
		return fmt.Errorf("the sign-in cannot be verified: %w", err)
	case client.Subject != "" && subject != client.Subject:
		return errors.New("that is another ChatGPT account than the stored one; run `kerf logout chatgpt` first")
	case !slices.Contains(strings.Fields(tokens.Scope), planScope):
		return errors.New("the use of your plan was not granted; sign in again and allow it, or use an API key")
	}
	client.Subject = subject
	unlock, err := s.Lock(ctx, ChatGPT)
	if err != nil {
		return err
	}
	defer unlock()
	return s.Put(ChatGPT, tokens.credential(client))
}

// authorize has the user approve Kerf, and returns the form that gets the tokens. It takes in a newly issued client id.
func (r *registration) authorize(ctx context.Context, hostID, nonce string, show func(page string)) (url.Values, error) {
	callback, err := listenAt("127.0.0.1", 0, "/auth/callback") // a registration's path is fixed, so the state must tell a true answer
	if err != nil {
		return nil, err
	}
	defer callback.Close()
	state := rand.Text()
	verifier := oauth2.GenerateVerifier()
	query := url.Values{
		"response_type": {"code"}, "client_id": {r.ClientID}, "redirect_uri": {callback.URL}, "resource": {chatGPTResource},
		"scope": {"openid profile email offline_access resource.invoke " + planScope}, "state": {state}, "nonce": {nonce},
		"code_challenge": {oauth2.S256ChallengeFromVerifier(verifier)}, "code_challenge_method": {"S256"}, "ext_agent_host_id": {hostID},
	}
	if r.ClientID == newClient {
		query.Set("agent_name_hint", "Kerf")
	}
	show(r.Issuer + "/api/accounts/authorize?" + query.Encode())
	answer, err := callback.Wait(ctx)
	if err != nil {
		return nil, err
	}
	if r.ClientID == newClient {
		r.ClientID = cmp.Or(answer.Get("client_id"), newClient)
	}
	if answer.Get("state") != state || r.ClientID == newClient {
		return nil, errors.New("the browser's answer does not belong to this sign-in; try again")
	}
	return url.Values{"grant_type": {"authorization_code"}, "code": {answer.Get("code")}, "code_verifier": {verifier}, "redirect_uri": {callback.URL}}, nil
}

// hostID returns the id of this installation, which it makes once, and which outlasts a logout.
func (s Store) hostID(ctx context.Context) (string, error) {
	unlock, err := s.Lock(ctx, ChatGPT)
	if err != nil {
		return "", err
	}
	defer unlock()
	path := filepath.Join(s.dir, "host-id")
	stored, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return strings.TrimSpace(string(stored)), err
	}
	var b [16]byte
	_, _ = rand.Read(b[:])  // it never fails
	b[6] = b[6]&0x0f | 0x40 // a UUID of version 4
	b[8] = b[8]&0x3f | 0x80
	id := fmt.Sprintf("urn:uuid:%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	return id, fsx.WriteFile(path, []byte(id+"\n"), 0o600)
}

type tokenSet struct {
	Access    string `json:"access_token"`
	Refresh   string `json:"refresh_token"`
	ID        string `json:"id_token"`
	ExpiresIn int    `json:"expires_in"`
	Scope     string `json:"scope"`
}

func (t tokenSet) credential(client registration) Credential {
	details, _ := json.Marshal(client) // of plain values
	return Credential{Secret: t.Access, Refresh: t.Refresh, Expiry: time.Now().Add(time.Duration(t.ExpiresIn) * time.Second), Details: details}
}

// exchange posts a grant to the token endpoint. Its error is a *kerf.ModelError, which says whether to try again.
func (r *registration) exchange(ctx context.Context, transport http.RoundTripper, grant url.Values) (tokenSet, error) {
	grant.Set("client_id", r.ClientID)
	grant.Set("resource", chatGPTResource)
	var tokens tokenSet
	status, data, err := fetch(ctx, transport, http.MethodPost, r.Issuer+"/api/accounts/oauth/token", grant)
	switch {
	case err != nil:
		return tokens, &kerf.ModelError{Kind: kerf.Transient, Message: "cannot reach ChatGPT's sign-in: " + err.Error()}
	case status >= 500 || status == http.StatusTooManyRequests:
		return tokens, &kerf.ModelError{Kind: kerf.Transient, Message: fmt.Sprintf("ChatGPT's sign-in answered HTTP %d", status)}
	case status != http.StatusOK:
		why := display.Line(wire.ParseFault(data).Error(), 200)
		return tokens, &kerf.ModelError{Kind: kerf.Unauthorized, Message: "the sign-in was refused (" + why + "); run `kerf login chatgpt`"}
	case json.Unmarshal(data, &tokens) != nil || tokens.Access == "":
		return tokens, &kerf.ModelError{Kind: kerf.Unauthorized, Message: "ChatGPT's sign-in gave no token; run `kerf login chatgpt`"}
	}
	return tokens, nil
}

func fetch(ctx context.Context, transport http.RoundTripper, method, address string, form url.Values) (status int, body []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, tokenWait)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(form.Encode()))
	if err != nil {
		return 0, nil, err
	}
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := wire.NewClient(transport).Do(req)
	if err != nil {
		return 0, nil, err
	}
	defer resp.Body.Close()
	body, err = io.ReadAll(io.LimitReader(resp.Body, 1<<20))
	return resp.StatusCode, body, err
}

// chatGPTToken returns an access token that is neither about to expire nor the refused one.
// A refresh token works once, so the login is read again under a lock that every Kerf shares.
func (s Store) chatGPTToken(ctx context.Context, transport http.RoundTripper, refused string) (string, error) {
	usable := func(c Credential) bool { return c.Secret != refused && time.Until(c.Expiry) > renewEarly }
	stored, err := s.signedIn(ChatGPT)
	if err != nil || usable(stored) {
		return stored.Secret, err
	}
	unlock, err := s.Lock(ctx, ChatGPT)
	if err != nil {
		return "", err
	}
	defer unlock()
	stored, err = s.signedIn(ChatGPT)
	if err != nil || usable(stored) {
		return stored.Secret, err
	}
	var client registration
	if json.Unmarshal(stored.Details, &client) != nil {
		return "", &kerf.ModelError{Kind: kerf.Unauthorized, Message: "the login is damaged; run `kerf login chatgpt`"}
	}
	// A refresh that was cancelled halfway would lose the only token that still works.
	tokens, err := client.exchange(context.WithoutCancel(ctx), transport, url.Values{"grant_type": {"refresh_token"}, "refresh_token": {stored.Refresh}})
	if err != nil {
		return "", err
	}
	tokens.Refresh = cmp.Or(tokens.Refresh, stored.Refresh)
	return tokens.Access, s.Put(ChatGPT, tokens.credential(client))
}

// RevokeChatGPT asks OpenAI to end the stored login, which stays stored.
func (s Store) RevokeChatGPT(ctx context.Context, transport http.RoundTripper) error {
	stored, err := s.signedIn(ChatGPT)
	if err != nil {
		return err
	}
	var client registration
	if err := json.Unmarshal(stored.Details, &client); err != nil {
		return errors.New("the login is damaged")
	}
	form := url.Values{"token": {stored.Refresh}, "token_type_hint": {"refresh_token"}, "client_id": {client.ClientID}}
	status, _, err := fetch(ctx, transport, http.MethodPost, client.Issuer+"/api/accounts/oauth/revoke", form)
	if err == nil && status != http.StatusOK {
		return fmt.Errorf("ChatGPT's sign-in answered HTTP %d", status)
	}
	return err
}

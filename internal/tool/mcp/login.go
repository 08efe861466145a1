package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"github.com/kerf/kerf/internal/model/login"
)

// LoginPrefix and a server's name make the name of its login.
const LoginPrefix = "mcp:"

// A grant is stored with a server's token: whom it may be sent to, and how to refresh it.
type grant struct {
	URL          string           `json:"url"` // another project may give the same name to another server
	Resource     string           `json:"resource,omitempty"`
	TokenURL     string           `json:"token_url,omitempty"`
	ClientID     string           `json:"client_id,omitempty"`
	ClientSecret string           `json:"client_secret,omitempty"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style,omitempty"`
}

func (g grant) with(token *oauth2.Token) login.Credential {
	details, _ := json.Marshal(g) // strings always encode
	return login.Credential{Secret: token.AccessToken, Refresh: token.RefreshToken, Expiry: token.Expiry, Details: details}
}

// LogIn stores a token for a server with a URL: the one that is given or, if that is "", one from the
// server's OAuth flow, for which show is given the page that the user must visit. It uses o's Env, Dir, Transport and Logins.
func LogIn(ctx context.Context, server Server, o Options, token string, show func(page string)) error {
	server, _, err := server.resolve(o.Env, o.Dir)
	switch {
	case err != nil:
		return err
	case server.Type == "stdio":
		return errors.New("it is a program, which takes no login; give it a token under env")
	}
	credential := grant{URL: server.URL}.with(&oauth2.Token{AccessToken: token})
	if token == "" {
		if credential, err = authorize(ctx, server, &http.Client{Transport: limitedTransport{o.Transport}}, show); err != nil {
			return fmt.Errorf("%w\nIf the server gives each client its id, set oauth.client_id; if it issues tokens another way, pipe one in", err)
		}
	}
	return o.Logins.Put(LoginPrefix+server.Name, credential)
}

// authorize runs the flow of MCP's specification: discovery, registration, and a code with PKCE.
func authorize(ctx context.Context, server Server, client *http.Client, show func(string)) (credential login.Credential, err error) {
	resource, challenge, err := discover(ctx, server, client)
	if err != nil {
		return credential, err
	}
	callback, err := server.OAuth.listen()
	if err != nil {
		return credential, err
	}
	defer callback.Close()
	granted := grant{URL: server.URL}
	config := &auth.AuthorizationCodeHandlerConfig{
		Client: client, RedirectURL: callback.URL, RequestRefreshToken: true, AcceptUnadvertisedIss: true,
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			if page, err := url.Parse(args.URL); err == nil {
				granted.Resource = page.Query().Get("resource")
			}
			show(args.URL)
			query, err := callback.Wait(ctx)
			return &auth.AuthorizationResult{Code: query.Get("code"), State: query.Get("state"), Iss: query.Get("iss")}, err
		},
		NewTokenSource: func(_ context.Context, c *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			granted.TokenURL = c.Endpoint.TokenURL
			granted.AuthStyle = c.Endpoint.AuthStyle
			granted.ClientID = c.ClientID
			granted.ClientSecret = c.ClientSecret
			credential = granted.with(token)
			return oauth2.StaticTokenSource(token), nil
		},
	}
	server.OAuth.identify(config)
	flow, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return credential, err
	}
	err = flow.Authorize(ctx, &http.Request{URL: resource}, &http.Response{StatusCode: http.StatusUnauthorized, Header: challenge, Body: http.NoBody})
	return credential, err
}

// listen serves the page that the browser comes back to. A client that is known beforehand has a fixed one.
func (o OAuth) listen() (*login.Callback, error) {
	if o.ClientID+o.ClientMetadataURL == "" && o.CallbackPort == 0 {
		return login.Listen()
	}
	return login.ListenAtLocalhost(o.CallbackPort, "/callback")
}

// identify sets the ways in which Kerf may be known, in the specification's order: a given id, a metadata document, registration.
func (o OAuth) identify(config *auth.AuthorizationCodeHandlerConfig) {
	if o.Scopes != "" {
		config.ScopeFilter = func([]string) []string { return strings.Fields(o.Scopes) }
	}
	if o.ClientID != "" {
		config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: o.ClientID}
		if o.ClientSecret != "" {
			config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: o.ClientSecret}
		}
		return // the SDK would prefer a document to it
	}
	if o.ClientMetadataURL != "" {
		config.ClientIDMetadataDocumentConfig = &auth.ClientIDMetadataDocumentConfig{URL: o.ClientMetadataURL}
	}
	config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
		ClientName: "Kerf", RedirectURIs: []string{config.RedirectURL}, TokenEndpointAuthMethod: "none",
		GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
	}}
}

package cloud

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/google"

	"github.com/kerf/kerf/internal/model/wire"
)

const (
	googleScope  = "https://www.googleapis.com/auth/cloud-platform"
	googleRemedy = "run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS"
)

// Vertex returns the route to a model on Vertex AI: Claude's own, or else the OpenAI-compatible one.
func Vertex(ctx context.Context, a Account) (Route, error) {
	found := new(google.Credentials)
	if !a.HasKey {
		var err error
		if found, err = googleCredentials(ctx, a); err != nil {
			return Route{}, fmt.Errorf("no credentials (%s): %w", googleRemedy, err)
		}
	}
	var user struct {
		Quota string `json:"quota_project_id"`
	}
	_ = json.Unmarshal(found.JSON, &user) // a machine's own credentials have no file
	project := cmp.Or(a.Getenv("ANTHROPIC_VERTEX_PROJECT_ID"), a.Getenv("GOOGLE_CLOUD_PROJECT"), found.ProjectID, user.Quota)
	region := cmp.Or(a.Getenv("CLOUD_ML_REGION"), a.Getenv("GOOGLE_CLOUD_LOCATION"), "global")
	if project == "" {
		return Route{}, errors.New("no project is named; set GOOGLE_CLOUD_PROJECT")
	}
	if err := checkRegion(region); err != nil {
		return Route{}, err
	}
	base := cmp.Or(a.BaseURL, vertexHost(region))
	place := "/v1/projects/" + url.PathEscape(project) + "/locations/" + region
	route := Route{BaseURL: base + place + "/endpoints/openapi", Body: map[string]any{}}
	if a.Claude {
		route.BaseURL = base + place
		route.Regional = region != "global"
		route.Body = map[string]any{"anthropic_version": "vertex-2023-10-16", "model": nil}
	}
	transport := a.Transport
	if !a.HasKey {
		transport = wire.Renewing(transport, a.googleSigner(found))
	}
	route.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
		if a.Claude {
			reroute(r, "/publishers/anthropic/models/"+url.PathEscape(a.Model)+":streamRawPredict")
		}
		if user.Quota != "" {
			r.Header.Set("X-Goog-User-Project", user.Quota)
		}
		return transport.RoundTrip(r)
	})
	return route, nil
}

// googleSigner gives each request a token of the credentials found, or of those that have replaced them.
func (a Account) googleSigner(found *google.Credentials) wire.Authorize {
	var worked atomic.Bool
	var current atomic.Pointer[google.Credentials]
	current.Store(found)
	return func(r *http.Request, refused string) (string, error) {
		token, err := current.Load().TokenSource.Token()
		if refused != "" || (err != nil && worked.Load()) {
			var again *google.Credentials
			if again, err = googleCredentials(r.Context(), a); err == nil {
				current.Store(again)
				token, err = again.TokenSource.Token()
			}
		}
		if err != nil {
			return "", noCredentials(err, worked.Load(), googleRemedy)
		}
		worked.Store(true)
		a.Learn(token.AccessToken)
		token.SetAuthHeader(r)
		return token.AccessToken, nil
	}
}

func vertexHost(region string) string {
	switch {
	case region == "global":
		return "https://aiplatform.googleapis.com"
	case !strings.Contains(region, "-"): // several regions, such as eu
		return "https://aiplatform." + region + ".rep.googleapis.com"
	}
	return "https://" + region + "-aiplatform.googleapis.com"
}

// googleCredentials returns the application default credentials. It asks for no token yet.
func googleCredentials(ctx context.Context, a Account) (*google.Credentials, error) {
	// Tokens are fetched with this context for as long as the model is used.
	ctx = context.WithValue(context.WithoutCancel(ctx), oauth2.HTTPClient, &http.Client{Transport: a.Transport, Timeout: 30 * time.Second})
	file := a.Getenv("GOOGLE_APPLICATION_CREDENTIALS")
	if folder := a.Getenv("CLOUDSDK_CONFIG"); file == "" && folder != "" {
		file = filepath.Join(folder, "application_default_credentials.json")
	}
	if file == "" {
		return google.FindDefaultCredentials(ctx, googleScope)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var kind struct{ Type google.CredentialsType }
	if err := json.Unmarshal(data, &kind); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return google.CredentialsFromJSONWithType(ctx, data, kind.Type, googleScope) // the user's own file, of any type
}

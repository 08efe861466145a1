package cloud

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/kerf/kerf/internal/model/wire"
)

// Bedrock returns the route to a model on the bedrock-runtime endpoint. Claude is invoked
// by its own route, which serves every version, and other models by the OpenAI-compatible one.
func Bedrock(ctx context.Context, a Account) (Route, error) {
	region, err := a.awsRegion(ctx)
	if err != nil {
		return Route{}, err
	}
	base := cmp.Or(a.BaseURL, a.Getenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME"), "https://bedrock-runtime."+region+".amazonaws.com")
	route := Route{BaseURL: strings.TrimSuffix(strings.TrimRight(base, "/"), "/openai") + "/openai/v1", Body: map[string]any{}}
	if a.Claude {
		route.BaseURL = base
		route.Body = map[string]any{"anthropic_version": "bedrock-2023-05-31", "model": nil, "stream": nil}
	}
	transport := a.Transport
	if !a.HasKey {
		transport = wire.Renewing(transport, a.awsSigner(region))
	}
	route.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
		if a.Claude {
			reroute(r, "/model/"+url.QueryEscape(a.Model)+"/invoke-with-response-stream") // as AWS's SDKs do, it escapes a colon
		}
		resp, err := transport.RoundTrip(r)
		if err == nil && strings.HasPrefix(resp.Header.Get("Content-Type"), "application/vnd.amazon.eventstream") {
			resp.Body = newEventReader(resp.Body)
		}
		return resp, err
	})
	return route, nil
}

// awsSigner signs with the credentials that AWS's chain finds.
func (a Account) awsSigner(region string) wire.Authorize {
	var worked atomic.Bool
	source := a.awsCredentials(region)
	return func(r *http.Request, refused string) (string, error) {
		if cache, ok := source.(*aws.CredentialsCache); ok && refused != "" {
			cache.Invalidate()
		}
		keys, err := source.Retrieve(r.Context())
		if err != nil {
			return "", noCredentials(err, worked.Load(), "set AWS_PROFILE or AWS_BEARER_TOKEN_BEDROCK, or run `aws sso login` or `kerf login bedrock`")
		}
		worked.Store(true)
		a.Learn(keys.SecretAccessKey, keys.SessionToken)
		return keys.AccessKeyID + keys.SecretAccessKey + keys.SessionToken, sign(r, keys, region)
	}
}

// sign adds Signature Version 4 to a request.
func sign(r *http.Request, keys aws.Credentials, region string) error {
	body, err := r.GetBody()
	if err != nil {
		return err
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, body); err != nil {
		return err
	}
	return v4.NewSigner().SignHTTP(r.Context(), keys, r, hex.EncodeToString(hash.Sum(nil)), "bedrock", region, time.Now())
}

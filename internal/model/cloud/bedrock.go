package cloud

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
)

// Bedrock returns the route to a model on the bedrock-runtime endpoint. Claude is invoked
// by its own route, which serves every version, and other models by the OpenAI-compatible one.
func Bedrock(ctx context.Context, a Account) (Route, error) {
	settings, err := config.LoadDefaultConfig(ctx, awsOptions(a)...)
	if err != nil {
		return Route{}, fmt.Errorf("cannot read AWS's settings: %w", err)
	}
	region := cmp.Or(settings.Region, "us-east-1")
	if err := checkRegion(region); err != nil {
		return Route{}, err
	}
	base := cmp.Or(a.BaseURL, a.Getenv("AWS_ENDPOINT_URL_BEDROCK_RUNTIME"), "https://bedrock-runtime."+region+".amazonaws.com")
	route := Route{BaseURL: strings.TrimSuffix(strings.TrimRight(base, "/"), "/openai") + "/openai/v1", Body: map[string]any{}}
	if a.Claude {
		route.BaseURL, route.Body = base, map[string]any{"anthropic_version": "bedrock-2023-05-31", "model": nil, "stream": nil}
	}
	signer := &awsSigner{Signer: v4.NewSigner(), credentials: settings.Credentials, region: region}
	route.Transport = roundTripper(func(r *http.Request) (*http.Response, error) {
		if a.Claude {
			reroute(r, "/model/"+url.QueryEscape(a.Model)+"/invoke-with-response-stream") // as AWS's SDKs do, it escapes a colon
		}
		if !a.HasKey {
			if err := signer.sign(r); err != nil {
				return nil, err
			}
		}
		resp, err := a.Transport.RoundTrip(r)
		if err == nil && strings.HasPrefix(resp.Header.Get("Content-Type"), "application/vnd.amazon.eventstream") {
			resp.Body = newEventReader(resp.Body)
		}
		return resp, err
	})
	return route, nil
}

// awsOptions passes on the account's variables. The library reads the process's for the rest of its chain.
func awsOptions(a Account) []func(*config.LoadOptions) error {
	client := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.DisableKeepAlives = true // credentials are fetched rarely, and nothing could close these connections
		if own, ok := a.Transport.(*http.Transport); ok && own.Proxy != nil {
			t.Proxy = func(r *http.Request) (*url.URL, error) {
				if r.URL.Scheme == "http" {
					return nil, nil // the machine's or the container's own source
				}
				return own.Proxy(r)
			}
		}
	})
	options := []func(*config.LoadOptions) error{
		config.WithHTTPClient(client), config.WithRegion(cmp.Or(a.Getenv("AWS_REGION"), a.Getenv("AWS_DEFAULT_REGION"))),
	}
	if id, secret := a.Getenv("AWS_ACCESS_KEY_ID"), a.Getenv("AWS_SECRET_ACCESS_KEY"); id != "" && secret != "" {
		options = append(options, config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(id, secret, a.Getenv("AWS_SESSION_TOKEN"))))
	}
	if profile := a.Getenv("AWS_PROFILE"); profile != "" {
		options = append(options, config.WithSharedConfigProfile(profile))
	}
	if file := a.Getenv("AWS_CONFIG_FILE"); file != "" {
		options = append(options, config.WithSharedConfigFiles([]string{file}))
	}
	if file := a.Getenv("AWS_SHARED_CREDENTIALS_FILE"); file != "" {
		options = append(options, config.WithSharedCredentialsFiles([]string{file}))
	}
	if strings.EqualFold(a.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		options = append(options, config.WithEC2IMDSClientEnableState(imds.ClientDisabled))
	}
	return options
}

type awsSigner struct {
	*v4.Signer
	credentials aws.CredentialsProvider
	region      string
	worked      atomic.Bool
}

func (s *awsSigner) sign(r *http.Request) error {
	keys, err := s.credentials.Retrieve(r.Context())
	if err != nil {
		return noCredentials(err, s.worked.Load(), "set AWS_PROFILE or AWS_BEARER_TOKEN_BEDROCK, or run `aws sso login` or `kerf login bedrock`")
	}
	s.worked.Store(true)
	body, err := r.GetBody()
	if err != nil {
		return err
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, body); err != nil {
		return err
	}
	return s.SignHTTP(r.Context(), keys, r, hex.EncodeToString(hash.Sum(nil)), "bedrock", s.region, time.Now())
}

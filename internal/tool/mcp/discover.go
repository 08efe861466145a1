package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

const resourceMetadataPath = "/.well-known/oauth-protected-resource"

// discover returns the address by which a server knows itself, and the headers of its refusal, which say where to log in.
// The SDK ignores a server's metadata unless it spells the address exactly as the user did, last slash and query too.
func discover(ctx context.Context, server Server, client *http.Client) (resource *url.URL, challenge http.Header, err error) {
	address, err := url.Parse(server.URL)
	if err != nil {
		return nil, nil, err
	}
	if challenge, err = refusalOf(ctx, server, client); err != nil {
		return nil, nil, err
	}
	var documents []string
	challenges, _ := oauthex.ParseWWWAuthenticate(challenge.Values("WWW-Authenticate")) // the SDK reports a bad one
	for _, c := range challenges {
		documents = append(documents, c.Params["resource_metadata"])
	}
	wellKnown := address.Scheme + "://" + address.Host + resourceMetadataPath
	for _, document := range append(documents, wellKnown+strings.TrimSuffix(address.EscapedPath(), "/"), wellKnown) {
		resource = resourceIn(ctx, document, client)
		if resource == nil {
			continue
		}
		if !covers(resource, address) { // a token for that one must not go to this one
			return nil, nil, fmt.Errorf("the server says that its address is %q; if you trust that, make it the url in the settings", resource)
		}
		challenge.Add("WWW-Authenticate", fmt.Sprintf("Bearer resource_metadata=%q", document))
		return resource, challenge, nil
	}
	address.RawQuery = "" // an older server has no metadata, and logs in at its root
	return address, challenge, nil
}

// refusalOf returns the headers with which a server answers a request that has no token.
func refusalOf(ctx context.Context, server Server, client *http.Client) (http.Header, error) {
	method := http.MethodPost
	body := `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	if server.Type == "sse" {
		method = http.MethodGet
		body = ""
	}
	req, err := http.NewRequestWithContext(ctx, method, server.URL, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, " + eventStream}}
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	resp.Body.Close()
	return resp.Header, nil
}

// resourceIn returns the address that a metadata document is about, or nil if there is no such document.
func resourceIn(ctx context.Context, document string, client *http.Client) *url.URL {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, document, nil)
	if err != nil {
		return nil
	}
	resp, err := client.Do(req)
	if err != nil {
		return nil
	}
	defer resp.Body.Close()
	var metadata oauthex.ProtectedResourceMetadata
	if resp.StatusCode != http.StatusOK || json.NewDecoder(http.MaxBytesReader(nil, resp.Body, maxMessage)).Decode(&metadata) != nil {
		return nil
	}
	if resource, err := url.Parse(metadata.Resource); err == nil && resource.Host != "" {
		return resource
	}
	return nil
}

// covers reports whether address is resource, or lies below it.
func covers(resource, address *url.URL) bool {
	sameOrigin := resource.Scheme == address.Scheme && strings.EqualFold(resource.Host, address.Host)
	return sameOrigin && strings.HasPrefix(address.Path+"/", strings.TrimSuffix(resource.Path, "/")+"/")
}

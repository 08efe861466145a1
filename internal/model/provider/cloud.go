package provider

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/url"
	"strings"

	"github.com/kerf/kerf/internal/model/catalog"
	"github.com/kerf/kerf/internal/model/cloud"
)

// enterCloud rewrites the Config into one for a plain server, behind the cloud's transport.
func (p *plan) enterCloud(ctx context.Context) error {
	p.inCloud = true
	p.Protocol = Chat
	// An application's inference profile hides its model, which is nearly always Claude.
	if catalog.Guess(p.Model).Provider == "anthropic" || strings.Contains(p.Model, ":application-inference-profile/") {
		p.Protocol = Anthropic
	}
	if p.Provider == "bedrock" && catalog.Guess(p.Model).NoChatThinking {
		p.Protocol = Responses // where it can think and call tools
	}
	enter := cloud.Bedrock
	switch p.Provider {
	case "azure":
		return p.enterAzure()
	case "vertex":
		enter = cloud.Vertex
		if p.Protocol == Chat && !strings.Contains(p.Model, "/") {
			p.Model = "google/" + p.Model
		}
	}
	if p.BaseURL != "" {
		base, _, err := parseBase(p.BaseURL, Chat)
		if err != nil {
			return err
		}
		p.BaseURL = strings.TrimSuffix(base.String(), "/v1")
	}
	route, err := enter(ctx, cloud.Account{
		Getenv: p.Getenv, Transport: p.Transport, BaseURL: p.BaseURL, HasKey: p.APIKey != "", Model: p.Model, Claude: p.Protocol == Anthropic,
		Learn: p.learn,
	})
	if err != nil {
		return err
	}
	maps.Copy(route.Body, p.Body)
	p.BaseURL = route.BaseURL
	p.Transport = route.Transport
	p.Body = route.Body
	p.Bearer = true
	p.regional = route.Regional
	return nil
}

// enterAzure uses the routes that take a deployment's name as the model, and need no api-version.
func (p *plan) enterAzure() error {
	written := cmp.Or(p.BaseURL, p.Getenv("AZURE_OPENAI_ENDPOINT"))
	if resource := p.Getenv("AZURE_RESOURCE_NAME"); written == "" && resource != "" {
		written = "https://" + url.PathEscape(resource) + ".services.ai.azure.com"
	}
	if written == "" {
		return errors.New("its address is not known; set AZURE_OPENAI_ENDPOINT, such as https://NAME.openai.azure.com")
	}
	base, otherPath, err := parseBase(written, Chat)
	if err != nil {
		return err
	}
	route := "/openai/v1"
	switch model := catalog.Guess(p.Model); {
	case p.Protocol == Anthropic:
		route = "/anthropic/v1"
	case model.Provider == "openai" && model.Reasoning != catalog.NoReasoning:
		p.Protocol = Responses
	}
	// The portal shows the resource alone, or a whole address of one of its routes.
	if root, _, found := strings.Cut(base.Path+"/", "/openai/"); found {
		base.Path = root + route
		base.RawQuery = ""
	} else if otherPath == "/" {
		base.Path = route
	}
	p.BaseURL = base.String()
	if p.Protocol != Anthropic && !p.Bearer && p.APIKey != "" {
		headers := map[string]string{"Api-Key": p.APIKey}
		maps.Copy(headers, p.Headers)
		p.Headers = headers
	}
	return nil
}

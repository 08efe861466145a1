package provider

import (
	"slices"
	"strings"
)

// Service is a built-in provider.
type Service struct {
	Name, BaseURL string
	NeedsKey      bool
	Default       string // the model to start with, if its key is the first one found
	// Cloud says that its address depends on the account, and that it may have other credentials than a key.
	Cloud bool

	otherKeys []string // the vendor's own names for the key's variable
}

// Builtin returns the providers that need no settings but a key, in the order in which their keys are tried.
func Builtin() []Service {
	hosted := func(name, baseURL, model string, otherKeys ...string) Service {
		return Service{Name: name, BaseURL: baseURL, NeedsKey: true, Default: model, otherKeys: otherKeys}
	}
	return []Service{
		hosted("anthropic", "https://api.anthropic.com", "claude-opus-4-7", bearerVariable),
		hosted("openai", "https://api.openai.com/v1", "gpt-5.5"),
		hosted("openrouter", "https://openrouter.ai/api/v1", "anthropic/claude-sonnet-4.6"),
		hosted("gemini", "https://generativelanguage.googleapis.com/v1beta/openai", "gemini-3.8-flash"),
		hosted("deepseek", "https://api.deepseek.com", "deepseek-v4-pro"),
		hosted("xai", "https://api.x.ai/v1", "grok-4.7"),
		hosted("mistral", "https://api.mistral.ai/v1", "mistral-medium-3-5"),
		hosted("groq", "https://api.groq.com/openai/v1", "openai/gpt-oss-120b"),
		hosted("moonshot", "https://api.moonshot.ai/v1", "kimi-k3"),
		hosted("zai", "https://api.z.ai/api/paas/v4", "glm-5.3"),
		{Name: "azure", Cloud: true, NeedsKey: true, Default: "gpt-5.5", otherKeys: []string{"AZURE_OPENAI_API_KEY", azureTokenVariable}},
		{Name: "bedrock", Cloud: true, Default: "global.anthropic.claude-opus-4-7", otherKeys: []string{"AWS_BEARER_TOKEN_BEDROCK"}},
		{Name: "vertex", Cloud: true, Default: "claude-opus-4-7"},
		{Name: "ollama", BaseURL: "http://127.0.0.1:11434/v1"},
		{Name: "lmstudio", BaseURL: "http://127.0.0.1:1234/v1"},
	}
}

// Find returns the built-in provider of a name.
func Find(name string) (Service, bool) {
	services := Builtin()
	if i := slices.IndexFunc(services, func(s Service) bool { return s.Name == name }); i >= 0 {
		return services[i], true
	}
	return Service{}, false
}

const (
	bearerVariable     = "ANTHROPIC_AUTH_TOKEN"
	azureTokenVariable = "AZURE_OPENAI_AD_TOKEN"
)

// KeyVariables returns the variables that may hold the service's key, the strongest first.
func (s Service) KeyVariables() []string {
	return append([]string{strings.ToUpper(s.Name) + "_API_KEY"}, s.otherKeys...)
}

// HoldsToken reports whether a key's variable is one whose value is sent as a bearer token.
func HoldsToken(variable string) bool {
	return variable == bearerVariable || variable == azureTokenVariable
}

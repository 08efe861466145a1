package provider

import "testing"

// No request is made here: these are the addresses that Kerf would use.
func TestKnownHostsGetTheirWays(t *testing.T) {
	for _, c := range []struct{ provider, written, base, service string }{
		{"anthropic", "", "https://api.anthropic.com/v1", "anthropic"},
		{"mine", "openrouter.ai", "https://openrouter.ai/api/v1", "openrouter"},
		{"openai", "https://openrouter.ai/api/", "https://openrouter.ai/api/v1", "openrouter"},
		{"mine", "https://generativelanguage.googleapis.com/v1beta", "https://generativelanguage.googleapis.com/v1beta/openai", "gemini"},
		{"mine", "https://api.deepseek.com/v1", "https://api.deepseek.com/v1", "deepseek"},
		{"mine", "localhost:11434/api", "http://localhost:11434/v1", "ollama"},
		{"mine", "192.168.1.9:1234", "http://192.168.1.9:1234/v1", "lmstudio"},
		{"mine", "https://openrouter.ai.example.com/v1", "https://openrouter.ai.example.com/v1", ""},
	} {
		endpoint, service, err := newEndpoint(Config{Provider: c.provider, BaseURL: c.written})
		if err != nil {
			t.Fatal(err)
		}
		if endpoint.Base.String() != c.base || service != c.service {
			t.Errorf("%s: got %s, %q", c.written, endpoint.Base, service)
		}
	}
}

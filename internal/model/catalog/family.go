package catalog

import (
	"strconv"
	"strings"
)

// Guess returns the known model, or else what the id's family and version suggest, without
// a price. An id newer than any known behaves as the newest. Provider is "" if nothing fits.
func Guess(id string) Model {
	if model, ok := Lookup(id); ok {
		return model
	}
	return family(canonical(id))
}

// family returns the limits and thinking rules for a canonical id.
func family(id string) Model {
	var m Model
	provider := ProviderOf(id)
	switch provider {
	case "anthropic":
		m = claude(id, version(id))
	case "openai":
		m = gpt(id, version(id))
	case "gemini":
		m = Model{Window: 1_048_576, MaxTokens: 65_536, Reasoning: Adaptive, Efforts: Levels()[:3]}
		if version(id) < 205 {
			m = Model{Window: 1_048_576, MaxTokens: 8192}
		}
	case "deepseek":
		m = Model{Window: 1_048_576, MaxTokens: 393_216, Reasoning: Adaptive, Efforts: []string{"low", "high", "max"}, Off: Disabled}
		m.Blind = id == "deepseek-v4-pro"
	}
	m.ID, m.Provider = id, provider
	return m
}

// newest is the version of an id that holds no number.
const newest = 9999

// version returns the first numbers in id as 100*major + minor: 406 for claude-sonnet-4-6, 400 for gpt-4o.
func version(id string) int {
	start := strings.IndexAny(id, "0123456789")
	if start < 0 {
		return newest
	}
	major, rest := number(id[start:])
	if strings.HasPrefix(rest, ".") || strings.HasPrefix(rest, "-") {
		if minor, _ := number(rest[1:]); minor < 100 {
			return 100*major + minor
		}
	}
	return 100 * major
}

func number(s string) (n int, rest string) {
	rest = strings.TrimLeft(s, "0123456789")
	n, _ = strconv.Atoi(s[:len(s)-len(rest)])
	return n, rest
}

func claude(id string, v int) Model {
	is := func(line string) bool { return strings.Contains(id, line) }
	m := Model{Window: 1_000_000, MaxTokens: 128_000, Reasoning: Adaptive, Efforts: Levels(), Bound: v >= 501}
	switch {
	case v < 307:
		return Model{Window: 200_000, MaxTokens: 4096}
	case v < 405:
		return Model{Window: 200_000, MaxTokens: 32_000, Reasoning: Budget, Off: Disabled}
	case v == 405:
		return Model{Window: 200_000, MaxTokens: 64_000, Reasoning: Budget, Off: Disabled}
	case v == 406:
		m.Efforts, m.Off = []string{"low", "medium", "high", "max"}, Disabled
	case v < 500, v == 500 && is("sonnet"):
		m.Off = Disabled
	case v == 500 && is("opus"), is("haiku"):
		m.Off, m.OffUpTo = Disabled, "high"
	case is("sonnet"):
		m.Off, m.OffUpTo = BetweenTools, "high"
	}
	return m
}

func gpt(id string, v int) Model {
	m := Model{Window: 1_050_000, MaxTokens: 128_000, Reasoning: Adaptive, Efforts: Levels()}
	switch {
	case isOSeries(id), strings.HasPrefix(id, "codex-"):
		m.Window, m.MaxTokens, m.Efforts = 200_000, 100_000, Levels()[:3]
	case v < 400:
		return Model{Window: 16_385, MaxTokens: 4096, Blind: true}
	case v == 401:
		return Model{Window: 1_047_576, MaxTokens: 32_768}
	case v < 500 && !strings.Contains(id, "4o"):
		return Model{Window: 128_000, MaxTokens: 4096}
	case v < 500, strings.Contains(id, "chat"):
		return Model{Window: 128_000, MaxTokens: 16_384}
	case v < 502:
		m.Window, m.Efforts = 400_000, Levels()[:3]
	case v < 505:
		m.Window, m.Efforts, m.Off = 400_000, Levels()[:4], EffortNone
	case v == 505:
		m.Efforts, m.Off = Levels()[:4], EffortNone
	case id == "gpt-6-luna":
		m.Off = EffortNone
	}
	if strings.Contains(id, "codex") {
		m.Off = AlwaysOn
	}
	if strings.HasSuffix(id, "-pro") {
		m.Efforts, m.Off, m.NoStream = m.Efforts[1:], AlwaysOn, true
	}
	return m
}

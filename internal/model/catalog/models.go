package catalog

// Date is when the table below was last compared with its sources:
//
//   - https://platform.claude.com/docs/en/about-claude/pricing, and the model pages beside it
//   - https://developers.openai.com/api/docs/models
//   - https://api-docs.deepseek.com/quick_start/pricing (peak hours; off-peak costs half)
//   - https://models.dev, for Gemini and GPT-6 Astra
const Date = "2026-12-25"

// All returns the known models, each provider's newest first. The caller may change them.
func All() []Model {
	gptLong := Tier{Above: 272_000, Input: 2, Output: 1.5}
	models := []Model{
		{ID: "claude-fable-5-2", Price: &Price{Input: 8, Output: 40, CacheWrite: 10, CacheRead: 0.20}},
		{ID: "claude-opus-5-5", Price: &Price{Input: 4, Output: 20, CacheWrite: 5, CacheRead: 0.20}},
		{ID: "claude-sonnet-5-5", Price: &Price{Input: 2, Output: 10, CacheWrite: 2.5, CacheRead: 0.10}},
		{ID: "claude-haiku-5-5", Price: &Price{Input: 0.10, Output: 0.50, CacheWrite: 0.125, CacheRead: 0.01, Long: Tier{Above: 100_000, Input: 5, Output: 5}}},
		{ID: "claude-opus-4-7", Price: &Price{Input: 5, Output: 25, CacheWrite: 6.25, CacheRead: 0.50}},
		{ID: "claude-sonnet-4-6", Price: &Price{Input: 3, Output: 15, CacheWrite: 3.75, CacheRead: 0.30}},
		{ID: "claude-haiku-4-5", Price: &Price{Input: 1, Output: 5, CacheWrite: 1.25, CacheRead: 0.10}},
		{ID: "claude-sonnet-4-5", Price: &Price{Input: 3, Output: 15, CacheWrite: 3.75, CacheRead: 0.30}},

		{ID: "gpt-6.3-astra", Price: &Price{Input: 8, Output: 40, CacheWrite: 10, CacheRead: 0.40, Long: gptLong}},
		{ID: "gpt-6.2-astra", Price: &Price{Input: 8, Output: 40, CacheWrite: 10, CacheRead: 0.40, Long: gptLong}},
		{ID: "gpt-6.2-sol", Price: &Price{Input: 2, Output: 10, CacheWrite: 2.5, CacheRead: 0.10, Long: gptLong}},
		{ID: "gpt-6-luna", Price: &Price{Input: 0.10, Output: 0.50, CacheWrite: 0.125, CacheRead: 0.01, Long: gptLong}},
		{ID: "gpt-5.5", Price: &Price{Input: 5, Output: 30, CacheRead: 0.50, Long: gptLong}},
		{ID: "gpt-5.5-pro", Price: &Price{Input: 30, Output: 180, Long: gptLong}},
		{ID: "gpt-4o", Price: &Price{Input: 2.5, Output: 10, CacheRead: 1.25}},

		{ID: "gemini-4-argon", Price: &Price{Input: 2, Output: 10, CacheRead: 0.10}},

		{ID: "deepseek-flash", Price: &Price{Input: 0.30, Output: 1.20, CacheRead: 0.006}},
		{ID: "deepseek-v4-pro", Price: &Price{Input: 1.32, Output: 3.96, CacheRead: 0.044}},
	}
	for i, priced := range models {
		models[i] = family(priced.ID)
		models[i].Price = priced.Price
	}
	return models
}

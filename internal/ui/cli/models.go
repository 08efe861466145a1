package cli

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/kerf/kerf/internal/model/catalog"
	"github.com/kerf/kerf/internal/project"
)

func (a *app) modelsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "models", Short: "List aliases and known models, with limits and prices", Args: noArgs(""),
		RunE: a.withStore(func(store *project.Folder, _ []string) error {
			c, err := a.loadConfig(store)
			if err != nil {
				return err
			}
			for _, warning := range c.Warnings() {
				warn(warning)
			}
			rows := [][]string{{"MODEL", "NAME", "CONTEXT", "OUTPUT", "$IN", "$OUT", "$CACHE READ", "$CACHE WRITE"}}
			for _, name := range slices.Sorted(maps.Keys(c.Models)) {
				own := c.Models[name]
				model, _ := catalog.Lookup(own.Model)
				model.ID = cmp.Or(own.Model, name)
				model.Provider = cmp.Or(own.Provider, model.Provider)
				model.Window = cmp.Or(own.MaxContextSize, model.Window)
				model.MaxTokens = cmp.Or(own.MaxTokens, model.MaxTokens)
				model.Price = cmp.Or(own.Price(), model.Price)
				rows = append(rows, modelRow(model, name))
			}
			aliases := map[string]string{}
			for _, alias := range catalog.Aliases() {
				aliases[alias.ID] = alias.Name
			}
			for _, model := range catalog.All() {
				rows = append(rows, modelRow(model, aliases[model.ID]))
			}
			if err := printTable(rows); err != nil {
				return err
			}
			_, err = fmt.Printf("\nPrices are for a million tokens, as of %s; some rise for long prompts. Any other id works too.\n", catalog.Date)
			return err
		}),
	}
}

func modelRow(m catalog.Model, name string) []string {
	tokens := func(n int) string {
		if n == 0 {
			return "unknown"
		}
		return strconv.Itoa(n)
	}
	if m.Provider != "" {
		m.ID = m.Provider + "/" + m.ID
	}
	row := []string{m.ID, name, tokens(m.Window), tokens(m.MaxTokens)}
	if m.Price == nil {
		return append(row, "unknown", "unknown", "unknown", "unknown")
	}
	now := m.Price.At(time.Now())
	for _, price := range []float64{now.Input, now.Output, cmp.Or(now.CacheRead, now.Input), cmp.Or(now.CacheWrite, now.Input)} {
		row = append(row, fmt.Sprintf("%.6g", price))
	}
	return row
}

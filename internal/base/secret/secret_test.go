package secret_test

import (
	"io"
	"strings"
	"testing"

	"github.com/kerf/kerf/internal/base/secret"
)

func TestAKeyIsMaskedWhereverAWriteSplitsIt(t *testing.T) {
	keys := secret.NewSet("ollama", "sk-sk-12345", "another-key")
	const output, want = "ollama sk-sk-sk-12345 another-key sk-", "ollama sk-[redacted] [redacted] sk-"
	for at := range len(output) {
		var got strings.Builder
		w := keys.Writer(&got)
		for _, part := range []string{output[:at], output[at:]} {
			if _, err := io.WriteString(w, part); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil || got.String() != want {
			t.Errorf("split at %d: got %q, %v", at, &got, err)
		}
	}
}

func TestAPauseReleasesOnlyWhatIsTooShortToTell(t *testing.T) {
	var got strings.Builder
	w, want := secret.NewSet("sk-sk-12345").Writer(&got), ""
	for _, step := range [][2]string{
		{"3 workers", "3 workers"}, {"s", "s"}, {"\nask", "\nask"}, {"-", "-"}, {"sk-1", ""}, {"2345 ", "[redacted] "}, {"sk-s", ""}, {"o", "sk-so"},
	} {
		_, err := io.WriteString(w, step[0])
		w.Release()
		if want += step[1]; err != nil || got.String() != want {
			t.Fatalf("got %q, want %q: %v", &got, want, err)
		}
	}
}

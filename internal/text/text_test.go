package text_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/kerf/kerf/internal/text"
)

func FuzzCutsAndDisarms(f *testing.F) {
	f.Add("一二三\x1b]52;c;aGk=\a\u009b2J\u202e\r\n\x9b", uint8(4))
	f.Fuzz(func(t *testing.T, s string, size uint8) {
		n := int(size)
		head, tail := text.Head(s, n), text.Tail(s, n)
		if len(head) > n || len(tail) > n || !strings.HasPrefix(s, head) || !strings.HasSuffix(s, tail) {
			t.Errorf("cut to %q and %q", head, tail)
		}
		if clipped := text.Clip(s, n); utf8.ValidString(s) && !utf8.ValidString(clipped) {
			t.Errorf("cut inside a character: %q", clipped)
		}
		shown := text.Printable(s)
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Errorf("%q could control a terminal", shown)
		}
	})
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	for _, saved := range []string{"é\n", "é\r\n", "\uFEFFé\n", "\xff\xfe\xe9\x00\r\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := text.ReadFile(path, 100); got != "é\n" {
			t.Errorf("%q reads as %q, %v", saved, got, err)
		}
	}
}

package textfile_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/kerf/kerf/internal/base/textfile"
)

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	path := filepath.Join(t.TempDir(), "f")
	for _, saved := range []string{"é\n", "é\r\n", "\uFEFFé\n", "\xff\xfe\xe9\x00\r\x00\n\x00", "\xfe\xff\x00\xe9\x00\n"} {
		if err := os.WriteFile(path, []byte(saved), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := textfile.Read(path, 100); got != "é\n" {
			t.Errorf("%q reads as %q, %v", saved, got, err)
		}
	}
}

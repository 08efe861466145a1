package text

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile returns a file that a person wrote, such as settings or instructions, as UTF-8
// with "\n" line ends. It refuses what is not a regular file, or is over limit bytes.
func ReadFile(path string, limit int64) (string, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a regular file", path)
	case info.Size() > limit:
		return "", fmt.Errorf("%s has %d bytes, over the limit of %d; make it smaller", path, info.Size(), limit)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return Read(file)
}

// Read returns all of r as UTF-8 with "\n" line ends, obeying a byte order mark.
func Read(r io.Reader) (string, error) {
	data, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	return strings.ReplaceAll(string(data), "\r\n", "\n"), err
}

package coder

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/picture"
)

// LoadImage reads a PNG, JPEG, GIF or WebP image from a path, or from a base64 data: URL.
// For bytes that are already in memory, give Chat a kerf.Image with only its Data set.
func LoadImage(source string) (kerf.Image, error) {
	header, encoded, _ := strings.Cut(source, ";base64,")
	if !strings.HasPrefix(header, "data:") {
		return picture.Load(source)
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return kerf.Image{}, fmt.Errorf("the data: URL is not valid base64: %w", err)
	}
	return picture.Decode(data)
}

package coder

import (
	"github.com/kerf/kerf"
	"github.com/kerf/kerf/internal/base/picture"
)

// LoadImage reads a PNG, JPEG, GIF or WebP image from a path, or from a base64 data: URL.
// For bytes that are already in memory, give Chat a kerf.Image with only its Data set.
func LoadImage(source string) (kerf.Image, error) {
	if picture.IsDataURL(source) {
		return picture.DecodeURL(source)
	}
	return picture.Load(source)
}

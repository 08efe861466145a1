package picture

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/kerf/kerf"
)

// IsDataURL reports whether url holds its content rather than an address.
func IsDataURL(url string) bool { return strings.HasPrefix(url, "data:") }

// DecodeURL is Decode for the content of a base64 data: URL.
func DecodeURL(url string) (kerf.Image, error) {
	_, encoded, found := strings.Cut(url, ";base64,")
	if !found || !IsDataURL(url) {
		return kerf.Image{}, errors.New("the image is not in a base64 data: URL")
	}
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return kerf.Image{}, fmt.Errorf("the data: URL is not valid base64: %w", err)
	}
	return Decode(data)
}

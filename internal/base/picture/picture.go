// Package picture turns image files and the clipboard into images that every provider accepts.
//
// It reads PNG, JPEG, GIF and WebP, and of an animation only the first frame of a GIF.
// It does not manage colour profiles.
package picture

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"strings"

	"golang.org/x/image/draw"
	"golang.org/x/image/webp"

	"github.com/kerf/kerf"
)

const (
	maxInput  = 50 << 20    // bytes
	maxPixels = 120_000_000 // more than a phone's camera takes
	maxSide   = 2000
	maxOutput = 3_700_000 // under 5 MB as base64, the lowest limit among providers
)

type format struct {
	mediaType string
	config    func(io.Reader) (image.Config, error)
	decode    func(io.Reader) (image.Image, error)
}

func detect(data []byte) (format, bool) {
	at := func(offset int, magic string) bool {
		return len(data) >= offset && bytes.HasPrefix(data[offset:], []byte(magic))
	}
	switch {
	case at(0, "\x89PNG\r\n\x1a\n"):
		return format{"image/png", png.DecodeConfig, png.Decode}, true
	case at(0, "\xff\xd8\xff"):
		return format{"image/jpeg", jpeg.DecodeConfig, jpeg.Decode}, true
	case at(0, "GIF87a"), at(0, "GIF89a"):
		return format{"image/gif", gif.DecodeConfig, gif.Decode}, true
	case at(0, "RIFF") && at(8, "WEBP"):
		return format{"image/webp", webp.DecodeConfig, webp.Decode}, true
	}
	return format{}, false
}

// Is reports whether a file that starts with head, 12 bytes or more, is an image that Decode knows.
func Is(head []byte) bool {
	_, ok := detect(head)
	return ok
}

// Load is Decode for a file.
func Load(path string) (kerf.Image, error) { return LoadFrom(path, 0) }

// LoadFrom is Load for a tall image, of which it returns one stretch, from a row of pixels on. They count
// from 1, and 0 is the whole image. One that is not tall comes whole from any row.
func LoadFrom(path string, row int) (kerf.Image, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return kerf.Image{}, err
	case !info.Mode().IsRegular():
		return kerf.Image{}, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxInput:
		return kerf.Image{}, fmt.Errorf("%s: %w", path, tooManyBytes())
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return kerf.Image{}, err
	}
	img, err := decodeFrom(data, row)
	if err != nil {
		return kerf.Image{}, fmt.Errorf("%s: %w", path, err)
	}
	return img, nil
}

// Decode checks an encoded image and returns it upright, at most 2,000 pixels a side and under
// the providers' byte limits. One that already is all that comes back unchanged, except a GIF,
// which not every provider takes. Input over 50 MiB or 120 million pixels is refused.
func Decode(data []byte) (kerf.Image, error) { return decodeFrom(data, 0) }

func decodeFrom(data []byte, row int) (kerf.Image, error) {
	if len(data) > maxInput {
		return kerf.Image{}, tooManyBytes()
	}
	f, ok := detect(data)
	if !ok {
		return kerf.Image{}, errors.New("not a PNG, JPEG, GIF or WebP image; convert it to one of those")
	}
	if f.mediaType == "image/png" {
		data = withoutBadExtras(data)
	}
	broken := func(err error) error {
		return fmt.Errorf("this %s is damaged or of a rare kind (%w); save it again as PNG or JPEG", f.mediaType, err)
	}
	config, err := f.config(bytes.NewReader(data))
	if err != nil {
		return kerf.Image{}, broken(err)
	}
	if int64(config.Width)*int64(config.Height) > maxPixels {
		return kerf.Image{}, fmt.Errorf("the image has %d×%d pixels, over the limit of %d million; scale it down",
			config.Width, config.Height, maxPixels/1_000_000)
	}
	img, err := f.decode(bytes.NewReader(data))
	if err != nil {
		return kerf.Image{}, broken(err)
	}
	if img.Bounds().Empty() {
		return kerf.Image{}, broken(errors.New("no pixels"))
	}
	turn := orientation(f.mediaType, data)
	smallEnough := max(config.Width, config.Height) <= maxSide && len(data) <= maxOutput
	if smallEnough && turn == upright && f.mediaType != "image/gif" {
		return kerf.Image{MediaType: f.mediaType, Data: data}, nil
	}
	return shrink(img, turn, row, f.mediaType)
}

// shrink returns img upright and small enough, or the stretch of it from row on, with a note of what that leaves out.
func shrink(img image.Image, turn, row int, mediaType string) (kerf.Image, error) {
	small := orient(fit(img, maxSide), turn)
	whole := img.Bounds().Size()
	if shown := small.Bounds().Size(); (shown.X > shown.Y) != (whole.X > whole.Y) { // it was turned on its side
		whole = image.Pt(whole.Y, whole.X)
	}
	stretch := max(whole.X, maxSide)
	var notes []string
	switch {
	case whole.Y <= stretch || row == 0:
	case row > whole.Y:
		return kerf.Image{}, fmt.Errorf("row %d is past the end; the image has %d rows of pixels", row, whole.Y)
	default:
		part := image.NewRGBA(image.Rect(0, 0, whole.X, min(stretch, whole.Y-row+1)))
		source := orient(img, turn)
		draw.Draw(part, part.Rect, source, source.Bounds().Min.Add(image.Pt(0, row-1)), draw.Src)
		notes = append(notes, fmt.Sprintf("These are rows %d-%d of %d×%d pixels.", row, row-1+part.Rect.Dy(), whole.X, whole.Y))
		whole = part.Rect.Size()
		small = fit(part, maxSide)
	}
	if shown := small.Bounds().Size(); shown != whole {
		notes = append(notes, fmt.Sprintf("The image was scaled from %d×%d to %d×%d pixels.", whole.X, whole.Y, shown.X, shown.Y))
	}
	if whole.Y > stretch {
		notes = append(notes, fmt.Sprintf("For small text, read its file with offset as a row of pixels: 1, then %d.", 1+stretch))
	} else if whole.X > maxSide {
		notes = append(notes, "For small text, crop its file with a command.")
	}
	if mediaType == "image/gif" {
		notes = append(notes, "If the GIF is animated, this is its first frame.")
	}
	encoded, err := encode(small, mediaType == "image/jpeg")
	if notes != nil {
		encoded.Note = "[" + strings.Join(notes, " ") + "]"
	}
	return encoded, err
}

func tooManyBytes() error {
	return fmt.Errorf("the image is over the limit of %d MiB; scale it down", maxInput>>20)
}

// fit scales img down until no side is over limit. It halves at each step but the first: that
// averages every pixel, as a wide kernel would, at a fraction of the time and memory.
func fit(img image.Image, limit int) image.Image {
	size := img.Bounds().Size()
	longest := max(size.X, size.Y)
	if longest <= limit {
		return img
	}
	side := limit
	for side*2 < longest {
		side *= 2
	}
	for ; side >= limit; side /= 2 {
		scale := func(n int) int { return max(1, int((int64(n)*int64(side)+int64(longest)/2)/int64(longest))) }
		smaller := image.NewRGBA(image.Rect(0, 0, scale(size.X), scale(size.Y)))
		draw.ApproxBiLinear.Scale(smaller, smaller.Rect, img, img.Bounds(), draw.Src, nil)
		img = smaller
	}
	return img
}

// encode prefers PNG, which keeps the text in a screenshot sharp, unless img is a photo or too large.
func encode(img image.Image, photo bool) (kerf.Image, error) {
	var out bytes.Buffer
	if !photo {
		if err := png.Encode(&out, img); err != nil || out.Len() <= maxOutput {
			return kerf.Image{MediaType: "image/png", Data: out.Bytes()}, err
		}
	}
	opaque := image.NewRGBA(img.Bounds())
	draw.Draw(opaque, opaque.Rect, image.White, image.Point{}, draw.Src)
	draw.Draw(opaque, opaque.Rect, img, opaque.Rect.Min, draw.Over)
	for quality := 85; ; quality /= 2 {
		out.Reset()
		if err := jpeg.Encode(&out, opaque, &jpeg.Options{Quality: quality}); err != nil || out.Len() <= maxOutput {
			return kerf.Image{MediaType: "image/jpeg", Data: out.Bytes()}, err
		}
	}
}

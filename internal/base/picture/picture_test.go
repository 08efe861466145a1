package picture

import (
	"bytes"
	"fmt"
	"image"
	"image/draw"
	"image/jpeg"
	"image/png"
	"os"
	"slices"
	"strings"
	"testing"
)

// photo is 2400×48 and black, but for a white top left corner.
func photo(turn byte) []byte {
	img := image.NewGray(image.Rect(0, 0, 2400, 48))
	draw.Draw(img, image.Rect(0, 0, 16, 16), image.White, image.Point{}, draw.Src)
	var out bytes.Buffer
	_ = jpeg.Encode(&out, img, nil)
	exif := []byte("\xff\xe1\x00\x1eExif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00")
	return slices.Concat(out.Bytes()[:2], exif, []byte{turn, 0, 0}, out.Bytes()[2:])
}

func TestScalesAndTurnsUpright(t *testing.T) {
	for i, white := range []image.Point{{0, 0}, {1999, 0}, {1999, 39}, {0, 39}, {0, 0}, {39, 0}, {39, 1999}, {0, 1999}} {
		got, _ := Decode(photo(byte(i + 1)))
		img, err := jpeg.Decode(bytes.NewReader(got.Data))
		if err != nil {
			t.Fatal(err)
		}
		if r, _, _, _ := img.At(white.X, white.Y).RGBA(); r < 0x8000 || img.Bounds().Dx()+img.Bounds().Dy() != 2040 {
			t.Errorf("orientation %d: %v is dark in %v", i+1, white, img.Bounds())
		}
	}
}

func TestABadChecksumOnAnOptionalChunkCostsOnlyThatChunk(t *testing.T) {
	var clean bytes.Buffer
	_ = png.Encode(&clean, image.NewGray(image.Rect(0, 0, 2, 2)))
	const afterHeader = 33
	got, err := Decode(slices.Insert(bytes.Clone(clean.Bytes()), afterHeader, []byte("\x00\x00\x00\x01iCCPx\x00\x00\x00\x00")...))
	if err != nil || !bytes.Equal(got.Data, clean.Bytes()) {
		t.Errorf("got %q, %v", got.Data, err)
	}
}

func TestRefusals(t *testing.T) {
	for data, want := range map[string]string{"text": "not a PNG", string(photo(1)[:700]): "damaged", "GIF89a\xff\xff\xff\xff\x00\x00\x00": "over the limit"} {
		if _, err := Decode([]byte(data)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestClipboardPrograms(t *testing.T) {
	const offer = `case "$*" in *image/png) printf hi;; *) echo text/plain; echo image/png;; esac`
	for _, c := range [][4]string{
		{"darwin", "A=1", "osascript", "echo '«data PNGf6869»'"}, {"windows", "A=1", "powershell.exe", "echo aGk="},
		{"linux", "WAYLAND_DISPLAY=w", "wl-paste", offer}, {"linux", "DISPLAY=x", "xclip", offer},
	} {
		dir := t.TempDir()
		d := desktop{c[0], []string{"PATH=" + dir, c[1]}}
		if _, err := d.paste(t.Context()); !strings.Contains(fmt.Sprint(err), "needs "+c[2]) {
			t.Error(err)
		}
		_ = os.WriteFile(dir+"/"+c[2], []byte("#!/bin/sh\n"+c[3]), 0o755)
		if data, err := d.paste(t.Context()); string(data) != "hi" {
			t.Errorf("%s: %q, %v", c[2], data, err)
		}
	}
}

func FuzzOrientation(f *testing.F) {
	f.Add(photo(6)[:60])
	f.Fuzz(func(t *testing.T, data []byte) {
		withoutBadExtras(data)
		for _, mediaType := range []string{"image/jpeg", "image/png", "image/webp"} {
			if turn := orientation(mediaType, data); turn < 1 || turn > 8 {
				t.Error(turn)
			}
		}
	})
}

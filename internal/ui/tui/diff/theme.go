package diff

import (
	"fmt"
	"image/color"

	"github.com/kerf/kerf/internal/ui/tui/ink"
)

// A Theme has the backgrounds of changed lines. The zero Theme has none, since none suits both
// light and dark: it shows changed words in reverse.
type Theme struct{ removed, added tint }

type tint struct{ line, word ink.Style }

// ThemeOn returns the Theme for a terminal's background. Without trueColor, it uses 256 colours.
func ThemeOn(background color.Color, dark, trueColor bool) Theme {
	switch {
	case !trueColor && dark: // the darkest of these are too loud for whole lines
		return Theme{tint{word: "48;5;52"}, tint{word: "48;5;22"}}
	case !trueColor:
		return Theme{tint{"48;5;224", "48;5;217"}, tint{"48;5;194", "48;5;157"}}
	}
	base := color.NRGBAModel.Convert(background).(color.NRGBA)
	mix := func(r, g, b, percent int) ink.Style {
		toward := func(from uint8, to int) int { return int(from) + (to-int(from))*percent/100 }
		return ink.Style(fmt.Sprintf("48;2;%d;%d;%d", toward(base.R, r), toward(base.G, g), toward(base.B, b)))
	}
	return Theme{tint{mix(248, 70, 70, 14), mix(248, 70, 70, 38)}, tint{mix(46, 190, 80, 14), mix(46, 190, 80, 36)}}
}

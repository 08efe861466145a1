package linesearch

import "testing"

func TestAPatternSpansLinesOnlyIfItAsksForTheirEnding(t *testing.T) {
	for expr, want := range map[string]bool{
		`a\nb`: true, `a[\s\n]*b`: true, `a[ \t\n]*b`: true, `a(\s|\n)*b`: true, `a(.|\n)*b`: true, "a[\t\n]b": true, `a[\w\s\r\n]+b`: true,
		`a\s*b`: false, `a\s+[^\n]*`: false, `a[\s\\n]b`: false, `"[^"]*"`: false,
	} {
		p, err := Compile(expr, false)
		if err != nil {
			t.Fatal(err)
		}
		if p.SpansLines() != want {
			t.Errorf("%s spans lines: %v, want %v", expr, !want, want)
		}
	}
}

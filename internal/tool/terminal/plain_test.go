package terminal

import (
	"io"
	"strings"
	"testing"
)

func TestPlain(t *testing.T) {
	for _, c := range []struct {
		output, want string
		redrawn      bool
	}{
		{"a\tb\x00c\n\nd", "a\tb\x00c\n\nd", false},
		{"one\r\ntwo\r\n", "one\ntwo\n", false},
		{"\x1b[1;31mFAIL\x1b[0m \x1b(Bx\a\n", "FAIL x\n", false},
		{"\x1b]8;;file:///a\x1b\\a.go\x1b]8;;\a:3\n", "a.go:3\n", false},
		{"\x1b]never ended\nnext\n", "\nnext\n", false},
		{"old\n\x1b[2J\x1b[Hnew\n", "old\nnew\n", false},
		{"\r 10% ░░\r100% ██\ndone\n", "100% ██\ndone\n", true},
		{"abcdef\rxy\n", "xycdef\n", true},
		{"working…\r\x1b[Kok\n", "ok\n", true},
		{"working\x1b[2K\x1b[1Gok\n", "ok\n", true},
		{"N\bNa\ba |\b/\b-\n", "Na -\n", true},
		{"top\na 1\nb 1\n\x1b[2Aa 2\nb 2\nend\n", "top\na 2\nb 2\nend\n", true},
		{"a 1\nb 1\n\x1b[2A\x1b[2Ka done\r\x1b[2Bend\n", "a done\nb 1\nend\n", true},
		{"top\na\nb\n\x1b[2F\x1b[Jc\n", "top\nc\n", true},
		{"got \x1b79%\x1b8\x1b710%\x1b8\x1b[s11%\x1b[u\n", "got 11%\n", true},
		{"kept\x1b8 too\n", "kept too\n", false},
		{"a\n\x1b7\x1b[24;0fbar\x1b8b\n", "a\nbarb\n", false},
		{"name\x1b[20Gsize\x1b[4Cok\n", "name size ok\n", false},
	} {
		for _, size := range []int{1, len(c.output)} {
			var got strings.Builder
			p := NewPlain(&got)
			for rest := c.output; rest != ""; rest = rest[size:] {
				_, _ = io.WriteString(p, rest[:size])
			}
			if redrawn := p.Flush(); got.String() != c.want || redrawn != c.redrawn {
				t.Errorf("%q in pieces of %d: got %q and %v, want %q", c.output, size, &got, redrawn, c.want)
			}
		}
	}
}

func FuzzPlain(f *testing.F) {
	f.Add("a\x1b[99999999999A\x1b[5C\xff\b\x1b[1K\x1b[3B\r\xe2")
	f.Fuzz(func(t *testing.T, output string) {
		if got := PlainText([]byte(output)); strings.ContainsAny(got, "\x1b\r\b") || len(got) > len(output) {
			t.Errorf("got %q", got)
		}
	})
}

func BenchmarkPlain(b *testing.B) {
	for name, line := range map[string]string{"text": "an ordinary line of a build's log\n", "bar": "\r\x1b[32m 42%\x1b[0m [=====>     ]"} {
		b.Run(name, func(b *testing.B) {
			output := []byte(strings.Repeat(line, 2000))
			p := NewPlain(io.Discard)
			b.SetBytes(int64(len(output)))
			for b.Loop() {
				_, _ = p.Write(output)
			}
		})
	}
}

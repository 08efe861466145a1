package terminal

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// look returns a screen of 20 by 4, and a function that writes to it and returns what is new.
func look(t *testing.T, answer func(string)) (*Screen, func(string) string) {
	var transcript strings.Builder
	s := New(20, 4, &transcript, answer)
	t.Cleanup(s.Close)
	return s, func(output string) string {
		defer transcript.Reset()
		_, _ = s.Write([]byte(output))
		s.Flush()
		return transcript.String()
	}
}

func TestWhatAPersonSees(t *testing.T) {
	long := strings.Repeat("abcd ", 30) + "end"
	for name, steps := range map[string][]string{ // output, then text, in turn
		"prompt":   {"\x1b[1;32mhi\x1b[m\r\n(Pdb) ", "hi\n(Pdb) ", "", "", "p 1\r\n1\r\n(Pdb) ", "(Pdb) p 1\n1\n(Pdb) "},
		"progress": {"10%\r50%\r\x1b[Kdone\r\n", "done\n"},
		"scrolls":  {"1\r\n2\r\n", "1\n2\n", "3\r\n4\r\n\r\n5\r\n6\r\n7\r\n", "3\n4\n\n5\n6\n7\n", "7\r\n", "7\n"},
		"wraps":    {long + "\r\n", long + "\n", strings.Repeat("=", 20) + "\r\nx\r\n", strings.Repeat("=", 20) + "\nx\n"},
		"wide":     {"日本語 é\r\n", "日本語 é\n"},
		"menu":     {"pick\r\n> a\r\n  b", "pick\n> a\n  b", "\r\x1b[A  a\r\n> b", "  a\n> b"},
		"full screen": {
			"$ \r\n\x1b[?1049h\x1b[Hone\x1b[2;3H\x1b[7mtwo\x1b[m", "one\n  two\n[the whole screen; cursor at row 2, column 6; row 2 highlights \"two\"]\n",
			"", "", "\x1b[?1049lbye\r\n", "$\nbye\n",
		},
	} {
		_, show := look(t, nil)
		for i := 0; i < len(steps); i += 2 {
			if got := show(steps[i]); got != steps[i+1] {
				t.Errorf("%s: after %q: got %q, want %q", name, steps[i], got, steps[i+1])
			}
		}
	}
}

func TestEachLineAppearsOnceHoweverOutputIsSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	_, show := look(t, nil)
	var got, want strings.Builder
	for range 200 {
		var lines string
		for range random.IntN(7) {
			lines += fmt.Sprintln(strings.Repeat("x", random.IntN(50)) + "y")
		}
		want.WriteString(lines)
		got.WriteString(show(strings.ReplaceAll(lines, "\n", "\r\n")))
	}
	if got.String() != want.String() {
		t.Errorf("got\n%s\nwant\n%s", &got, &want)
	}
}

func TestFreshLeavesOutTheOldPrompt(t *testing.T) {
	s, show := look(t, nil)
	show("(Pdb) ")
	_, _ = s.Write([]byte("c\r\n1\r\n2\r\n3\r\n4\r\n5"))
	if got := s.Fresh(); got != "c\n1\n2\n3\n4\n5" {
		t.Errorf("got %q", got)
	}
}

func TestKeyboard(t *testing.T) {
	answers := make(chan string, 1)
	s, show := look(t, func(answer string) { answers <- answer })
	show("ab\x1b[6n\x1b[?1h")
	if got := <-answers; got != "\x1b[1;3R" {
		t.Errorf("the cursor's position is reported as %q", got)
	}
	if got := s.Keys("\x1b[Bx\n"); got != "\x1bOBx\r" {
		t.Errorf("the keys are %q", got)
	}
}

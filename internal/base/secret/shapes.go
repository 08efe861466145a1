package secret

import (
	"math/bits"
	"slices"
	"strings"
	"sync"

	"github.com/kerf/kerf/internal/base/wordlist"
)

const (
	// maxLength is how long a secret is taken to be at most, where only its shape tells.
	maxLength = 2 << 10
	// maxKeyLength is the same for the text of a private key.
	maxKeyLength = 16 << 10

	keyStarts = "-----BEGIN "
	keyEnds   = "-----END "
)

// A tokenShape is how a service's tokens begin.
type tokenShape struct {
	start    string
	variants string // what may follow start, separated by spaces; "" for anything
	rest     int    // how many more characters a token has at least
	others   string // those that it may have beside letters and digits
	// isCommon says that other text begins so too, and a token must also look random.
	isCommon bool
}

// tokenShapes are the tokens that announce themselves. There may be 64.
var tokenShapes = [...]tokenShape{
	{start: "gh", variants: "p_ o_ u_ s_ r_", rest: 20},
	{start: "github_pat_", rest: 20, others: "_"},
	{start: "gl", variants: "pat- dt- rt- ptt-", rest: 20, others: "_-"},
	{start: "sk_", variants: "live_ test_", rest: 10},
	{start: "rk_", variants: "live_ test_", rest: 10},
	{start: "whsec_", rest: 20},
	{start: "sk-", rest: 20, others: "_-", isCommon: true},
	{start: "xox", variants: "a- b- e- p- r- s-", rest: 10, others: "-"},
	{start: "xapp-", rest: 20, others: "-"},
	{start: "AKIA", rest: 16},
	{start: "ASIA", rest: 16, isCommon: true},
	{start: "AIza", rest: 35, others: "_-"},
	{start: "ya29.", rest: 20, others: "_-."},
	{start: "GOCSPX-", rest: 20, others: "_-"},
	{start: "npm_", rest: 36},
	{start: "pypi-AgE", rest: 40, others: "_-"},
	{start: "hf_", rest: 30},
	{start: "gsk_", rest: 40},
	{start: "dop_v1_", rest: 40},
	{start: "dckr_pat_", rest: 20, others: "_-"},
	{start: "shp", variants: "at_ ss_ ca_ pa_", rest: 30},
	{start: "SG.", rest: 60, others: "_-.", isCommon: true},
	{start: "hvs.", rest: 24, others: "_-"},
	{start: "AGE-SECRET-KEY-1", rest: 50},
	{start: "eyJ", variants: "hbGciOi 0eXAiOi raWQiOi", rest: 40, others: "_-."}, // a JSON Web Token
}

// findShapes returns where text has what looks like a secret.
func findShapes(text string) []span {
	return slices.Concat(findTokens(text), findInURLs(text), findAssigned(text), findInMaps(text), findPrivateKeys(text))
}

// shapesByByte has, for a token's first byte and for its second, a bit for each shape that fits. All output passes one search for them all.
var shapesByByte = sync.OnceValue(func() *[2][256]uint64 {
	var table [2][256]uint64
	for i, shape := range tokenShapes {
		table[0][shape.start[0]] |= 1 << i
		table[1][shape.start[1]] |= 1 << i
	}
	return &table
})

func findTokens(text string) (spans []span) {
	table := shapesByByte()
	var done [len(tokenShapes)]int // how far each shape has been tried
	for start := 0; start+1 < len(text); start++ {
		for fitting := table[0][text[start]] & table[1][text[start+1]]; fitting != 0; fitting &= fitting - 1 {
			i := bits.TrailingZeros64(fitting)
			shape := &tokenShapes[i]
			if start < done[i] || isWordAt(text, start-1) || !strings.HasPrefix(text[start:], shape.start) {
				continue
			}
			from, ok := shape.afterVariant(text, start+len(shape.start))
			if !ok {
				continue
			}
			end := runEnd(text, from, shape.others)
			done[i] = end
			if end-from >= shape.rest && (!shape.isCommon || isRandom(text[from:end])) {
				spans = append(spans, span{start, end})
			}
		}
	}
	return spans
}

func (s tokenShape) afterVariant(text string, i int) (end int, ok bool) {
	for variant := range strings.SplitSeq(s.variants, " ") {
		if strings.HasPrefix(text[i:], variant) {
			return i + len(variant), true
		}
	}
	return i, false
}

// findInURLs finds passwords, and the paths of webhooks.
func findInURLs(text string) (spans []span) {
	for scheme := range indexes(text, "://") {
		start := scheme + len("://")
		if at, _, ok := passwordAt(text, start); ok && !isExample(at.in(text)) {
			spans = append(spans, at)
		}
		for _, hook := range []string{"hooks.slack.com/services/", "discord.com/api/webhooks/"} {
			if !strings.HasPrefix(text[start:], hook) {
				continue
			}
			if at := (span{start + len(hook), runEnd(text, start+len(hook), "/_-")}); at.end-at.start >= 20 {
				spans = append(spans, at)
			}
		}
	}
	return spans
}

// passwordAt finds the password of a URL whose host or user starts at i. A token may stand alone in the user's place.
func passwordAt(text string, i int) (at span, user string, ok bool) {
	authority := text[i:wordEnd(text, i, "/\\")]
	end := strings.LastIndexByte(authority, '@')
	if end < 0 {
		return span{}, "", false
	}
	user, password, hasPassword := strings.Cut(authority[:end], ":")
	if len(user) >= 16 && isRandom(user) {
		return span{i, i + end}, "", true
	}
	return span{i + len(user) + 1, i + end}, user, hasPassword && password != "" && !isReference(password)
}

// isExample reports whether a password is one that manuals and tests write.
func isExample(password string) bool {
	const words = "password pass passwd pwd pw secret mysecretpassword mypassword postgres root admin guest test user example changeme token"
	return wordlist.Among(strings.ToLower(password), words) || strings.Trim(password, "x*.") == "" || isReference(password)
}

// findAssigned finds the value in NAME=value, name = "value" and ;Password=value, where the name is a credential's.
func findAssigned(text string) (spans []span) {
	for sign := range indexes(text, "=") {
		nameEnd := len(strings.TrimRight(text[:sign], " "))
		nameStart := runStart(text, nameEnd, "_")
		name := text[nameStart:nameEnd]
		if len(name) < len("pwd") {
			continue
		}
		start := len(text) - len(strings.TrimLeft(text[sign+1:], " \"'"))
		at := span{start, wordEnd(text, start, ";&\\")}
		value := at.in(text)
		isTight := nameEnd == sign && !strings.HasPrefix(text[sign:], "= ")
		var found bool
		switch {
		case isTight && strings.HasSuffix(strings.TrimRight(text[:nameStart], " "), ";") && isConnectionPassword(name):
			found = value != "" && !isExample(value) && !isCode(value)
		case isTight && name == strings.ToUpper(name):
			found = looksGenerated(value, 8) && namesCredential(name)
		case strings.ContainsAny(text[sign:start], "\"'"):
			found = looksGenerated(value, 16) && isRandom(value) && namesCredential(name)
		}
		if found {
			spans = append(spans, at)
		}
	}
	return spans
}

// findInMaps finds the value in NAME: value and "NAME": "value", as YAML and JSON give a program its variables.
// It leaves names in lower case, since a page's token or an object's key in a service's answer is needed for the next request.
func findInMaps(text string) (spans []span) {
	for colon := range indexes(text, ":") {
		nameEnd := len(strings.TrimRight(text[:colon], `"'`))
		if nameEnd == 0 || text[nameEnd-1] < 'A' || text[nameEnd-1] > 'Z' {
			continue
		}
		name := text[runStart(text, nameEnd, "_"):nameEnd]
		start := len(text) - len(strings.TrimLeft(text[colon+1:], " \"'"))
		at := span{start, wordEnd(text, start, ",;\\")}
		isVariable := name == strings.ToUpper(name) && start > colon+1 && namesCredential(name)
		if isVariable && looksGenerated(at.in(text), 8) && isRandom(at.in(text)) {
			spans = append(spans, at)
		}
	}
	return spans
}

func isConnectionPassword(name string) bool {
	return wordlist.Among(strings.ToLower(name), "password pwd accountkey sharedaccesskey")
}

// looksGenerated reports whether a value of some length mixes letters with digits, and is neither code nor a path.
func looksGenerated(value string, length int) bool {
	if len(value) < length || !strings.ContainsAny(value, digits) {
		return false
	}
	return strings.ToUpper(value) != strings.ToLower(value) && !isCode(value) && !isLocation(value)
}

func isCode(value string) bool { return isReference(value) || strings.ContainsAny(value, "([{") }

// findPrivateKeys finds the lines of each private key in PEM form, with or without its end.
func findPrivateKeys(text string) (spans []span) {
	const minLine = 16
	for start := range indexes(text, keyStarts) {
		from := start + len(keyStarts)
		block, _, _ := strings.Cut(text[from:min(len(text), from+maxKeyLength)], keyEnds)
		label, _, _ := strings.Cut(block, "-----")
		if !strings.Contains(label, "PRIVATE KEY") {
			continue
		}
		for i := from + len(label); i < from+len(block); i++ {
			if text[i-1] == '\\' { // the n of a line's end in a string
				continue
			}
			end := runEnd(text, i, "+/=")
			if end-i >= minLine && isRandom(text[i:end]) {
				spans = append(spans, span{i, end})
			}
			i = max(i, end)
		}
	}
	return spans
}

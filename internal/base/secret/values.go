package secret

import (
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/kerf/kerf/internal/base/wordlist"
)

// A find is a secret within a setting's value or a file, and the name that stands before it.
type find struct {
	span
	name string
	// isCredential says that it is one by its name or its place, and not only for want of proof that it is harmless.
	isCredential bool
}

// values returns what to learn of a find in text.
func (f find) values(text string) []Value {
	secret := f.in(text)
	if strings.Contains(secret, "\n") {
		return lineValues(secret)
	}
	const long = 16
	isWordy := strings.Trim(secret, "abcdefghijklmnopqrstuvwxyz-_. ") == "" && len(secret) < long
	standsOut := isRandom(secret) || (f.isCredential && !isWordy)
	if (isDummy(secret) || !standsOut) && f.name != "" {
		return []Value{{Text: secret, Beside: f.name}}
	}
	decoded, err := url.PathUnescape(secret)
	if err != nil || isDummy(decoded) {
		decoded = secret
	}
	return []Value{{Text: secret}, {Text: decoded}}
}

// lineValues returns each line of a long secret, since output may number, indent or cut them.
func lineValues(secret string) (values []Value) {
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); isRandom(line) {
			values = append(values, Value{Text: line})
		}
	}
	return values
}

// InVariables returns the secrets in a list of NAME=value.
func InVariables(env []string) (values []Value) {
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		for _, f := range findInValue(name, value, false) {
			values = append(values, f.values(value)...)
		}
	}
	return values
}

// findInValue returns the secrets in a setting's value. In a secret file, which strict says, all is secret that is not plainly harmless.
func findInValue(name, value string, strict bool) (finds []find) {
	if at, ok := defaultIn(value); ok {
		for _, f := range findInValue(name, at.in(value), false) {
			f.span = span{at.start + f.start, at.start + f.end}
			finds = append(finds, f)
		}
		return finds
	}
	if value == "" || isReference(value) || wordlist.Among(strings.ToLower(value), "true false yes no on off null none") {
		return nil
	}
	whole := find{span: span{0, len(value)}, name: name, isCredential: namesCredential(name)}
	if whole.isCredential && !isLocation(value) {
		isCount := len(value) <= 3 && strings.Trim(value, digits) == ""
		if isCount && !strict {
			return nil
		}
		return []find{whole}
	}
	finds = findInParts(value)
	if len(finds) == 0 && strict && !isHarmless(value) {
		return []find{whole}
	}
	return finds
}

// defaultIn finds the default in a value that is ${NAME:-default}.
func defaultIn(value string) (at span, ok bool) {
	if !strings.HasPrefix(value, "${") || strings.IndexByte(value, '}') != len(value)-1 {
		return span{}, false
	}
	nameEnd := runEnd(value, len("${"), "_")
	return span{nameEnd + len(":-"), len(value) - 1}, strings.HasPrefix(value[nameEnd:], ":-")
}

// findInParts finds the secrets within a URL, a connection string or a line of options.
func findInParts(value string) (finds []find) {
	for _, at := range findTokens(value) {
		finds = append(finds, find{span: at, isCredential: true})
	}
	for sign := range indexes(value, "=") {
		name := value[runStart(value, sign, "_"):sign]
		at := span{sign + 1, wordEnd(value, sign+1, ";&")}
		isSecret := namesCredential(name) || isConnectionPassword(name) || wordlist.Among(strings.ToLower(name), "key sig signature code")
		if isSecret && at.end > at.start && !isReference(at.in(value)) {
			finds = append(finds, find{at, name, true})
		}
	}
	for scheme := range indexes(value, "://") {
		start := scheme + len("://")
		if at, user, ok := passwordAt(value, start); ok {
			finds = append(finds, find{at, "//" + user, true})
		}
		finds = append(finds, findInPath(value, start)...)
	}
	return finds
}

// findInPath finds the tokens in the path and query of a web address whose host starts at i, as a webhook has them.
func findInPath(value string, i int) (finds []find) {
	const minLength = 20
	if !strings.HasSuffix(value[:i], "http://") && !strings.HasSuffix(value[:i], "https://") {
		return nil
	}
	end := wordEnd(value, i, "")
	isHook := strings.Contains(strings.ToLower(value[i:end]), "hook")
	for i = wordEnd(value, i, "/?"); i < end; i++ {
		at := span{i, runEnd(value, i, "_-")}
		isToken := isRandom(at.in(value)) || (isHook && !strings.ContainsAny(at.in(value), "_-"))
		if at.end-at.start >= minLength && isToken {
			finds = append(finds, find{span: at, isCredential: true})
		}
		i = at.end
	}
	return finds
}

// namesCredential reports whether a setting of this name usually holds one. It is wider than IsVariable, since a mask stops no command.
func namesCredential(name string) bool {
	if IsVariable(name) {
		return true
	}
	words := wordsOf(name)
	if len(words) == 0 || slices.Contains(words, "PUBLIC") {
		return false
	}
	last := words[len(words)-1]
	if len(words) > 1 && wordlist.Among(last, "KEY PWD PW SALT") {
		return !wordlist.Among(words[len(words)-2], "CACHE GPG SORT PRIMARY FOREIGN PARTITION")
	}
	return slices.ContainsFunc([]string{"PASSWORD", "PASSPHRASE", "TOKEN", "SECRET", "APIKEY", "AUTHIDENT"}, func(end string) bool {
		return strings.HasSuffix(last, end) // as in mavenPassword
	}) || name == "_auth"
}

// isReference reports whether a value only says where the secret is, or stands for it.
func isReference(value string) bool {
	if CountPlaceholders(value) > 0 {
		return true
	}
	if name, ok := strings.CutPrefix(value, "$"); ok && name != "" && !isDigit(name[0]) {
		return strings.ContainsAny(name[:1], "{(") || (runEnd(name, 0, "_/.:-") == len(name) && !isRandom(name))
	}
	isBracketed := len(value) > 2 && wordlist.Among(value[:1]+value[len(value)-1:], "<> {} %%")
	return wordlist.Among(value, "%s %v") || (isBracketed && runEnd(value, 1, "_-{}. ") >= len(value)-1)
}

// isLocation reports whether a value is a path or a URL. A key in Base64 may start with a slash too.
func isLocation(value string) bool {
	if scheme, _, ok := strings.Cut(value, "://"); ok {
		return runEnd(scheme, 0, "+-.:") == len(scheme)
	}
	for _, start := range []string{"./", "../", "~/", "file:", "sqlite:"} {
		if strings.HasPrefix(value, start) {
			return true
		}
	}
	isAbsolute := strings.HasPrefix(value, "/") || strings.HasPrefix(value[min(1, len(value)):], `:\`)
	return isAbsolute && !isRandom(value)
}

// isHarmless reports whether a value in which findInParts finds nothing is plainly no secret: a number, a host, a path or a URL.
func isHarmless(value string) bool {
	const maxNumber = 12
	if _, err := strconv.ParseFloat(value, 64); err == nil {
		return len(value) <= maxNumber
	}
	host := strings.TrimSuffix(strings.TrimRight(value, digits), ":")
	if _, err := netip.ParseAddr(value); err == nil || host == "localhost" {
		return true
	}
	if _, err := netip.ParseAddrPort(value); err == nil || isLocation(value) {
		return true
	}
	isPlain := runEnd(value, 0, "_-./") == len(value) && !isRandom(value)
	return isPlain && strings.ContainsAny(value, "./") && value == strings.ToLower(value) // a relative path, or a host's name
}

// isRandom reports whether a value has a stretch that is no word, name or number: one that keeps changing between kinds of characters.
func isRandom(value string) bool {
	const minRun = 8
	for i := 0; i < len(value); i++ {
		end := runEnd(value, i, "")
		withDigits := 0
		toUpper := 0
		for k := i + 1; k < end; k++ {
			if isDigit(value[k]) != isDigit(value[k-1]) {
				withDigits++
			} else if value[k-1] >= 'a' && value[k] <= 'Z' {
				toUpper++
			}
		}
		isMixed := end-i >= minRun && withDigits >= 3
		isLongAndMixed := end-i >= 2*minRun && (withDigits > 0 || toUpper >= (end-i)/4)
		if isMixed || isLongAndMixed {
			return true
		}
		i = end
	}
	return false
}

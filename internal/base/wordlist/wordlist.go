// Package wordlist looks words up in short lists that are written as one string, with spaces between the items.
package wordlist

import "strings"

// Among reports whether word is in list.
func Among(word, list string) bool {
	for item := range strings.FieldsSeq(list) {
		if item == word {
			return true
		}
	}
	return false
}

// AmongFold is Among, in any letter case.
func AmongFold(word, list string) bool { return Among(strings.ToLower(word), strings.ToLower(list)) }

package callfix

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kerf/kerf/internal/base/display"
	"github.com/kerf/kerf/internal/base/wordlist"
)

const (
	maxFaults = 5
	maxShown  = 200 // characters of a value in a fault
)

// A mender corrects one call's arguments, and gathers what it cannot correct. What is right keeps its bytes.
type mender struct {
	root   *schema
	served bool // the tool is an MCP server's
	faults []string
}

func (m *mender) fault(format string, args ...any) {
	if len(m.faults) < maxFaults {
		m.faults = append(m.faults, fmt.Sprintf(format, args...))
	}
}

func shown(value json.RawMessage) string { return display.Line(string(value), maxShown) }

type field struct {
	name  string
	value json.RawMessage
}

// fieldsOf returns the fields of a valid object, in order.
func fieldsOf(object json.RawMessage) (fields []field) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	for _, _ = decoder.Token(); decoder.More(); {
		var f field
		name, _ := decoder.Token()
		f.name, _ = name.(string)
		_ = decoder.Decode(&f.value) // the whole was checked
		fields = append(fields, f)
	}
	return fields
}

func quoted(text string) json.RawMessage {
	value, _ := json.Marshal(text) // strings always encode
	return value
}

// unquoted returns the JSON that a string holds, or else value itself.
func unquoted(value json.RawMessage) json.RawMessage {
	var text string
	if value[0] != '"' || json.Unmarshal(value, &text) != nil {
		return value
	}
	text = strings.TrimSpace(text)
	if lower := strings.ToLower(text); lower == "true" || lower == "false" {
		text = lower
	}
	if !json.Valid([]byte(text)) {
		return value
	}
	return json.RawMessage(text)
}

// object mends the fields of an object. at is its path from the top, ending in a dot.
func (m *mender) object(at string, object json.RawMessage, s *schema) json.RawMessage {
	m.root = cmp.Or(m.root, s)
	sent := fieldsOf(object)
	var mended []field
	for _, f := range sent {
		f = s.ownSwitch(f)
		name := m.rename(at, f, s, sent)
		if name == "" || (kindOf(f.value) == nullKind && name != f.name) {
			continue
		}
		if kindOf(f.value) != nullKind || slices.Contains(s.Required, name) { // null means that it is left out
			f.value = m.value(at+name, f.value, s.Properties[name].settled(m.root, 0))
		}
		switch i := slices.IndexFunc(mended, func(other field) bool { return other.name == name }); {
		case i < 0:
			mended = append(mended, field{name, f.value})
		case !bytes.Equal(mended[i].value, f.value):
			m.fault("%s is given twice, as %s and as %s", at+name, shown(mended[i].value), shown(f.value))
		}
	}
	for _, name := range s.Required {
		if !slices.ContainsFunc(mended, func(f field) bool { return f.name == name }) {
			m.fault("%s is missing", at+name)
		}
	}
	if slices.EqualFunc(sent, mended, func(a, b field) bool { return a.name == b.name && bytes.Equal(a.value, b.value) }) {
		return object
	}
	pairs := make([][]byte, len(mended))
	for i, f := range mended {
		pairs[i] = slices.Concat(quoted(f.name), []byte(":"), f.value)
	}
	return slices.Concat([]byte("{"), bytes.Join(pairs, []byte(",")), []byte("}"))
}

// rename returns the name that f stands for, or "" to leave it out. Where the
// schema takes other names too, only a required argument that is missing is supplied so.
func (m *mender) rename(at string, f field, s *schema, sent []field) string {
	if _, known := s.Properties[f.name]; known {
		return f.name
	}
	meant := meanings(f.name, s.names(), argumentSynonyms[:])
	switch {
	case !s.closed():
		if len(meant) == 1 && slices.Contains(s.Required, meant[0]) && !slices.ContainsFunc(sent, func(other field) bool { return other.name == meant[0] }) {
			return meant[0]
		}
		return f.name
	case len(meant) == 1:
		return meant[0]
	case len(meant) > 1:
		m.fault("%s (sent as %s) could mean %s", display.Line(at+f.name, maxShown), shown(f.value), strings.Join(meant, " or "))
	case (m.served || !wordlist.Among(fold(f.name), remarks)) && kindOf(f.value) != nullKind:
		m.fault("there is no argument %s (sent as %s)", display.Line(at+f.name, maxShown), shown(f.value))
	}
	return ""
}

func (m *mender) value(at string, sent json.RawMessage, s *schema) json.RawMessage {
	value := sent
	if !s.Type.allow(kindOf(value)) {
		value = convert(at, sent, s.Type)
		if !s.Type.allow(kindOf(value)) {
			m.fault("%s must be %s, and was sent as %s", at, s.Type, shown(sent))
			return sent
		}
	}
	switch given := kindOf(value); {
	case given == stringKind && len(s.Enum) > 0:
		return m.choice(at, value, s.Enum)
	case given == objectKind && len(s.Properties) > 0:
		return m.object(at+".", value, s)
	case given == arrayKind && s.Items != nil && s.Prefix == nil:
		return m.items(at, value, s.Items.settled(m.root, 0))
	}
	return value
}

// convert returns the value that sent stands for, if it stands for one of the wanted kinds.
func convert(name string, sent json.RawMessage, wanted kinds) json.RawMessage {
	given := kindOf(sent)
	switch {
	case given == stringKind:
		return unquoted(sent)
	case !wanted.allow(stringKind) || given == nullKind:
	case given == objectKind && name == "content": // a JSON file; a list could as well be its lines
		var indented bytes.Buffer
		_ = json.Indent(&indented, sent, "", "  ") // it is valid
		return quoted(indented.String() + "\n")
	case given == arrayKind && name == "command": // only a shell and its script cannot be several commands
		var words []string
		threeWords := json.Unmarshal(sent, &words) == nil && len(words) == 3
		if threeWords && wordlist.Among(path.Base(words[0]), "bash sh") && wordlist.Among(words[1], "-c -lc") {
			return quoted(words[2])
		}
	case given != objectKind && given != arrayKind:
		return quoted(string(sent))
	}
	return sent
}

func (m *mender) items(at string, list json.RawMessage, s *schema) json.RawMessage {
	var items []json.RawMessage
	_ = json.Unmarshal(list, &items) // it is valid
	changed := false
	for i, item := range items {
		items[i] = m.value(fmt.Sprintf("%s[%d]", at, i), item, s)
		changed = changed || !bytes.Equal(item, items[i])
	}
	if changed {
		list, _ = json.Marshal(items)
	}
	return list
}

func (m *mender) choice(at string, sent json.RawMessage, choices []json.RawMessage) json.RawMessage {
	var word string
	_ = json.Unmarshal(sent, &word) // it is a string
	words := make([]string, len(choices))
	for i, choice := range choices {
		if json.Unmarshal(choice, &words[i]) != nil {
			words[i] = string(choice)
		} else if words[i] == word {
			return sent
		}
	}
	// Punctuation may be all that tells two choices apart, as in "C" and "C++".
	meant := slices.DeleteFunc(meanings(word, words, valueSynonyms[:]), func(one string) bool { return fold(one) == fold(word) && !strings.EqualFold(one, word) })
	if len(meant) == 1 {
		return choices[slices.Index(words, meant[0])]
	}
	m.fault("%s must be one of %s, and was sent as %s", at, display.Line(strings.Join(words, ", "), maxShown), shown(sent))
	return sent
}

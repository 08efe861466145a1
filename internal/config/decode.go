package config

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-viper/mapstructure/v2"
	"github.com/pelletier/go-toml/v2"

	"github.com/kerf/kerf/internal/base/wordlist"
)

// A decoder reads one TOML file into Settings. A value of another type is read as meant, if it has
// one clear meaning: "8" for 8, false for "off", one item for a list.
// Its messages give a position and never the line itself, which may hold a key.
type decoder struct {
	path       string
	content    string
	unknown    []node
	mismatches []mismatch
}

// A mismatch is a value that its setting cannot take.
type mismatch struct {
	node
	wanted reflect.Type
}

// decode fills in what it can even if it fails, so that the file's keys are still known as secrets.
func (d *decoder) decode(content string, into any) error {
	d.content = content
	table := map[string]any{}
	syntaxErr := toml.Unmarshal([]byte(content), &table)
	filler, err := mapstructure.NewDecoder(&mapstructure.DecoderConfig{Result: into, TagName: "toml", DecodeHook: d.convert})
	if err != nil {
		return err
	}
	err = filler.Decode(findSources(content).annotate(table, "", node{}))

	if syntax, ok := errors.AsType[*toml.DecodeError](syntaxErr); ok {
		line, column := syntax.Position()
		cause := strings.TrimPrefix(syntax.Error(), "toml: ")
		return fmt.Errorf("%s:%d:%d: %s; correct that line (text needs straight quotes around it)", d.path, line, column, cause)
	}
	if len(d.mismatches) > 0 {
		first := slices.MinFunc(d.mismatches, func(a, b mismatch) int { return a.offset - b.offset })
		line, column := d.position(first.node)
		return fmt.Errorf("%s:%d:%d: %s cannot be a TOML %s; write %s", d.path, line, column, first.key, first.kind(), howToWrite(first.wanted))
	}
	if err := cmp.Or(syntaxErr, err); err != nil {
		return fmt.Errorf("%s: %w", d.path, err)
	}
	return d.checkPlaces()
}

// checkPlaces refuses a restriction that stands below a table's heading, where TOML makes it a key of that table.
func (d *decoder) checkPlaces() error {
	slices.SortFunc(d.unknown, func(a, b node) int { return a.offset - b.offset })
	for _, n := range d.unknown {
		dot := strings.LastIndexByte(n.key, '.')
		if name := strings.ToLower(n.key[dot+1:]); dot >= 0 && wordlist.Among(name, restrictingKeys) {
			line, _ := d.position(n)
			return fmt.Errorf("%s:%d: %s is below [%s], where it would do nothing; move it above the first table", d.path, line, name, n.key[:dot])
		}
	}
	return nil
}

// convert is mapstructure's hook. It turns a node into a value of the type that its setting has.
func (d *decoder) convert(_, to reflect.Type, data any) (any, error) {
	n, ok := data.(node)
	if !ok || to.Kind() == reflect.Pointer { // the hook is called again for what it points to
		return data, nil
	}
	var value any
	switch to.Kind() {
	case reflect.Interface:
		value = n.plain()
	case reflect.Map:
		value, ok = n.value.(map[string]any)
	case reflect.Struct:
		value, ok = d.knownFields(n, to)
	case reflect.Slice:
		value, ok = n.asList(to.Elem())
	case reflect.String:
		value, ok = n.asText()
	case reflect.Bool:
		value, ok = n.asSwitch()
	case reflect.Int:
		value, ok = n.asWholeNumber()
	case reflect.Float64:
		value, ok = n.asNumber()
	}
	if !ok {
		d.mismatches = append(d.mismatches, mismatch{n, to})
		return reflect.Zero(to).Interface(), nil // an error would lose the rest of the table
	}
	return value, nil
}

// knownFields returns the entries of a table for which the struct has a field, and notes the others.
func (d *decoder) knownFields(n node, structType reflect.Type) (map[string]any, bool) {
	table, ok := n.value.(map[string]any)
	known := map[string]any{}
	for name, item := range table {
		named := func(field reflect.StructField) bool { return strings.EqualFold(field.Tag.Get("toml"), name) }
		if name != "-" && slices.ContainsFunc(reflect.VisibleFields(structType), named) {
			known[name] = item
		} else {
			d.unknown = append(d.unknown, item.(node))
		}
	}
	return known, ok
}

// asList reads one item as a list of it, except for arguments: "a b" could be one or two.
func (n node) asList(item reflect.Type) ([]any, bool) {
	switch value := n.value.(type) {
	case []any:
		return value, true
	case string:
		return []any{n}, value != "" && item.Kind() == reflect.String && !strings.HasSuffix(strings.ToLower(n.key), ".args")
	case map[string]any: // [hooks] for [[hooks]]
		return []any{n}, item.Kind() == reflect.Struct
	}
	return nil, false
}

func (n node) asText() (string, bool) {
	if text, ok := n.value.(string); ok {
		return text, true
	}
	key := strings.ToLower(n.key)
	if on, ok := n.asSwitch(); ok && key == "net" {
		if on {
			return "on", true
		}
		return "off", true
	}
	// Arguments, variables and headers are text, whatever they look like.
	isVerbatim := strings.HasPrefix(key, "mcp.") || strings.Contains(key, ".headers.")
	return n.text, isVerbatim && n.text != ""
}

func (n node) asSwitch() (on, ok bool) {
	parsed, err := ParseSwitch(strings.TrimSpace(n.text))
	if err != nil {
		return false, false
	}
	return *parsed, true
}

func (n node) asNumber() (float64, bool) {
	switch value := n.value.(type) {
	case int64:
		return float64(value), true
	case float64:
		return value, true
	}
	number, err := strconv.ParseFloat(strings.ReplaceAll(strings.TrimSpace(n.text), "_", ""), 64)
	return number, err == nil
}

func (n node) asWholeNumber() (int, bool) {
	if whole, ok := n.value.(int64); ok {
		return int(whole), int64(int(whole)) == whole
	}
	number, ok := n.asNumber()
	return int(number), ok && number == float64(int(number))
}

// howToWrite describes a type for someone who does not know Go's.
func howToWrite(wanted reflect.Type) string {
	switch wanted.Kind() {
	case reflect.String:
		return "text in quotes"
	case reflect.Bool:
		return "true or false, without quotes"
	case reflect.Int:
		return "a whole number, without quotes"
	case reflect.Float64:
		return "a number, without quotes"
	case reflect.Slice:
		if wanted.Elem() == reflect.TypeFor[Hook]() {
			return "a [[hooks]] table"
		}
		return `a list, such as ["a", "b"]`
	}
	return "a table"
}

// warnings names each unknown key, in the order of the file.
func (d *decoder) warnings() []string {
	var warnings []string
	for _, n := range d.unknown {
		line, _ := d.position(n)
		warnings = append(warnings, fmt.Sprintf("%s:%d: unknown key %s is ignored", d.path, line, n.key))
	}
	return warnings
}

func (d *decoder) position(n node) (line, column int) {
	before := d.content[:n.offset]
	return 1 + strings.Count(before, "\n"), len(before) - strings.LastIndexByte(before, '\n')
}

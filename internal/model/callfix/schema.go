package callfix

import (
	"bytes"
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kerf/kerf/internal/base/wordlist"
)

// A kind is one of JSON Schema's types.
type kind string

const (
	nullKind    kind = "null"
	booleanKind kind = "boolean"
	integerKind kind = "integer"
	numberKind  kind = "number"
	stringKind  kind = "string"
	arrayKind   kind = "array"
	objectKind  kind = "object"
)

func (k kind) String() string {
	switch k {
	case booleanKind:
		return "true or false"
	case integerKind:
		return "a whole number"
	case stringKind:
		return "text"
	case arrayKind:
		return "a list"
	case objectKind:
		return "an object"
	case numberKind:
		return "a number"
	}
	return string(k)
}

// kindOf returns the kind of valid JSON with no space before it.
func kindOf(value json.RawMessage) kind {
	switch value[0] {
	case 'n':
		return nullKind
	case 't', 'f':
		return booleanKind
	case '"':
		return stringKind
	case '[':
		return arrayKind
	case '{':
		return objectKind
	}
	if n, _ := strconv.ParseFloat(string(value), 64); n == math.Trunc(n) {
		return integerKind
	}
	return numberKind
}

// kinds is a schema's type, which may be one name or a list.
type kinds []kind

func (k *kinds) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]kind)(k))
}

func (k kinds) allow(given kind) bool {
	isAllowedNumber := given == integerKind && slices.Contains(k, numberKind)
	return len(k) == 0 || slices.Contains(k, given) || isAllowedNumber
}

func (k kinds) String() string {
	var words []string
	for _, one := range k {
		if one != nullKind {
			words = append(words, one.String())
		}
	}
	return strings.Join(words, " or ")
}

// schema is as much of a JSON Schema as shows what a call meant. The agent checks the rest.
type schema struct {
	Type       kinds              `json:"type"`
	Properties map[string]*schema `json:"properties"`
	Required   []string           `json:"required"`
	Additional json.RawMessage    `json:"additionalProperties"`
	Patterned  json.RawMessage    `json:"patternProperties"`
	Items      *schema            `json:"items"`
	Prefix     json.RawMessage    `json:"prefixItems"` // with which Items is only for the rest
	Enum       []json.RawMessage  `json:"enum"`
	AnyOf      []*schema          `json:"anyOf"`
	OneOf      []*schema          `json:"oneOf"`
	Ref        string             `json:"$ref"`
	Defs       map[string]*schema `json:"$defs"`
	OldDefs    map[string]*schema `json:"definitions"`
}

// UnmarshalJSON reads the schemas true and false as saying nothing.
func (s *schema) UnmarshalJSON(data []byte) error {
	type plain schema
	if data[0] != '{' {
		return nil
	}
	return json.Unmarshal(data, (*plain)(s))
}

// settled returns what s says once its reference is followed and its choices are merged.
func (s *schema) settled(root *schema, depth int) *schema {
	const maxDepth = 8 // references may form a ring
	switch {
	case s == nil || depth > maxDepth:
		return new(schema)
	case s.Ref != "":
		if name, ok := strings.CutPrefix(s.Ref, "#/definitions/"); ok {
			return root.OldDefs[name].settled(root, depth+1)
		}
		return root.Defs[strings.TrimPrefix(s.Ref, "#/$defs/")].settled(root, depth+1)
	case len(s.Type) > 0:
		return s
	}
	var all kinds
	var shapes []*schema // those other than null
	for _, choice := range slices.Concat(s.AnyOf, s.OneOf) {
		choice = choice.settled(root, depth+1)
		if len(choice.Type) == 0 {
			return s
		}
		all = append(all, choice.Type...)
		if !slices.Equal(choice.Type, kinds{nullKind}) {
			shapes = append(shapes, choice)
		}
	}
	merged := *s
	if len(shapes) == 1 {
		merged = *shapes[0]
	}
	merged.Type = all
	return &merged
}

func (s *schema) closed() bool { return string(s.Additional) == "false" && s.Patterned == nil }

func (s *schema) names() []string { return slices.Sorted(maps.Keys(s.Properties)) }

// summary lists an object's arguments, the required ones first.
func (s *schema) summary() string {
	var required, optional []string
	for _, name := range s.names() {
		about := s.Properties[name].settled(s, 0).Type.String()
		if slices.Contains(s.Required, name) {
			required = append(required, strings.TrimSuffix(name+" ("+about+")", " ()"))
		} else {
			optional = append(optional, name+" ("+strings.TrimPrefix(about+", optional)", ", "))
		}
	}
	if len(required)+len(optional) == 0 {
		return "none"
	}
	return strings.Join(append(required, optional...), ", ")
}

// unwrap returns the arguments inside an object that only wraps them, as {"arguments": {…}} does.
func (s *schema) unwrap(args json.RawMessage) json.RawMessage {
	if !bytes.Contains(args, []byte(`"arg`)) && !bytes.Contains(args, []byte(`"param`)) && !bytes.Contains(args, []byte(`"input"`)) {
		return args
	}
	if !s.closed() && len(s.Required) == 0 { // the call is right as it is
		return args
	}
	fields := fieldsOf(args)
	oneUnknownField := len(fields) == 1 && len(s.Properties) > 0 && s.Properties[fields[0].name] == nil
	if oneUnknownField && wordlist.Among(fields[0].name, "arguments args parameters params input") {
		if inner := unquoted(fields[0].value); kindOf(inner) == objectKind {
			return inner
		}
	}
	return args
}

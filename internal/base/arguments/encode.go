package arguments

import (
	"encoding/json"

	"github.com/google/jsonschema-go/jsonschema"
)

// encode returns what json.Marshal would for an inferred schema. It knows only the keywords that inference
// sets: the library's own encoder, which knows all, is about a tenth of the work of a start.
func encode(s *jsonschema.Schema) json.RawMessage {
	if s.Not != nil {
		return json.RawMessage("false")
	}
	var o object
	set(&o, "type", s.Type, s.Type != "")
	set(&o, "type", s.Types, s.Types != nil)
	if s.Properties != nil {
		var properties object
		for _, name := range s.PropertyOrder {
			properties.add(name, encode(s.Properties[name]))
		}
		o.add("properties", properties.closed())
	}
	if s.Items != nil {
		o.add("items", encode(s.Items))
	}
	set(&o, "description", s.Description, s.Description != "")
	set(&o, "minimum", s.Minimum, s.Minimum != nil)
	set(&o, "maximum", s.Maximum, s.Maximum != nil)
	set(&o, "minItems", s.MinItems, s.MinItems != nil)
	set(&o, "maxItems", s.MaxItems, s.MaxItems != nil)
	set(&o, "required", s.Required, len(s.Required) > 0)
	if s.AdditionalProperties != nil {
		o.add("additionalProperties", encode(s.AdditionalProperties))
	}
	set(&o, "contentEncoding", s.ContentEncoding, s.ContentEncoding != "")
	if len(o) == 0 {
		return json.RawMessage("true")
	}
	return o.closed()
}

// An object is the members of a JSON object, in the order of their adding.
type object []byte

func (o *object) add(name string, value json.RawMessage) {
	if len(*o) > 0 {
		*o = append(*o, ',')
	}
	key, _ := json.Marshal(name)
	*o = append(append(append(*o, key...), ':'), value...)
}

func (o object) closed() json.RawMessage { return json.RawMessage("{" + string(o) + "}") }

func set[T string | []string | *int | *float64](o *object, name string, value T, present bool) {
	if present {
		encoded, _ := json.Marshal(value) // inference sets no number that JSON lacks
		o.add(name, encoded)
	}
}

package arguments

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"
)

func TestEncodeAgreesWithTheLibrary(t *testing.T) {
	type inner struct {
		Shadowed, Kept bool
	}
	type hidden struct{ _ int }
	type everyKind struct {
		inner
		Shadowed string            `jsonschema:"a \"quoted\" <tag> & é"`
		Small    int8              `json:"small,omitempty" jsonschema:"has bounds"`
		Count    *uint32           `json:"a<b"`
		Share    float64           `json:",omitzero"`
		Pair     [2]uint           `jsonschema:"has a length"`
		List     []inner           `jsonschema:"has items"`
		Table    map[string][]bool `jsonschema:"has values"`
		Bytes    []byte            `jsonschema:"has an encoding"`
		Raw      json.RawMessage
		Maybe    *json.RawMessage
		Anything any `jsonschema:"has only words"`
		When     *time.Time
		Empty    struct{}
		Hidden   hidden
		Skipped  int `json:"-"`
	}
	for _, args := range []reflect.Type{reflect.TypeFor[everyKind](), reflect.TypeFor[struct{}]()} {
		schema, err := infer(args)
		if err != nil {
			t.Fatal(err)
		}
		if want, err := json.Marshal(schema); err != nil || string(encode(schema)) != string(want) {
			t.Errorf("got\n%s\nwant\n%s (%v)", encode(schema), want, err)
		}
	}
}

package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/tailscale/hujson"
)

// DecodeJSON reads a JSON object, with the comments and last commas that editors allow. An empty file is an empty object.
func DecodeJSON(content string, into any) error {
	content = strings.TrimPrefix(content, "\ufeff")
	if strings.TrimSpace(content) == "" {
		return nil
	}
	standard, err := hujson.Standardize([]byte(content + "\n"))
	if err != nil {
		return fmt.Errorf("%s; correct the JSON there", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	err = json.Unmarshal(standard, into)
	if bad, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		line := 1 + bytes.Count(standard[:bad.Offset], []byte("\n"))
		what := strings.TrimSuffix(bad.Value+" for "+bad.Field, " for ")
		return fmt.Errorf("line %d: unexpected %s; write %s there", line, what, jsonKind(bad.Type))
	}
	return err
}

func jsonKind(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	}
	return "a number"
}

package mcp

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

// object is a JSON Schema as a server sent it. It is untyped because it may be of any draft, or of none.
type object = map[string]any

// portableSchema rewrites what makes a provider reject a whole request. The result
// may accept more than the original did: the server checks its own arguments.
func portableSchema(input any) json.RawMessage {
	root, ok := input.(object)
	if !ok {
		root = object{}
	}
	properties := object{}
	merge := func(schema object) {
		own, _ := schema["properties"].(object)
		for name, property := range own {
			if earlier, ok := properties[name]; ok {
				property = object{"anyOf": []any{earlier, property}}
			}
			properties[name] = property
		}
	}
	if _, isRef := root["$ref"]; isRef {
		maps.Copy(root, follow(root, root))
	}
	merge(root)
	// Providers want one plain object at the top.
	for _, key := range []string{"allOf", "anyOf", "oneOf"} {
		choices, _ := root[key].([]any)
		for _, choice := range choices {
			schema, _ := choice.(object)
			merge(follow(root, schema))
		}
	}
	for _, key := range []string{"allOf", "anyOf", "oneOf", "not", "enum", "const", "$ref", "$schema"} {
		delete(root, key)
	}
	root["type"], root["properties"] = "object", properties
	mend(root)
	raw, _ := json.Marshal(root) // it came from JSON
	return raw
}

// follow returns what a schema's $ref points to within root, or else the schema itself.
func follow(root, schema object) object {
	ref, _ := schema["$ref"].(string)
	path, local := strings.CutPrefix(ref, "#/")
	if !local {
		return schema
	}
	for key := range strings.SplitSeq(path, "/") {
		root, _ = root[key].(object)
	}
	// A copy, since the target may end up inside itself.
	var target object
	raw, _ := json.Marshal(root)
	_ = json.Unmarshal(raw, &target)
	return target
}

// mend brings a schema, and those within it, up to draft 2020-12.
func mend(value any) {
	schema, ok := value.(object)
	if !ok {
		return
	}
	if _, isList := schema["required"].([]any); !isList {
		delete(schema, "required")
	}
	for _, key := range []string{"exclusiveMinimum", "exclusiveMaximum"} {
		if _, isFlag := schema[key].(bool); isFlag {
			delete(schema, key)
		}
	}
	if tuple, isTuple := schema["items"].([]any); isTuple {
		schema["items"] = object{}
		if len(tuple) > 0 {
			schema["items"] = object{"anyOf": tuple}
		}
	}
	types, _ := schema["type"].([]any)
	if schema["items"] == nil && (schema["type"] == "array" || slices.Contains(types, "array")) {
		schema["items"] = object{}
	}
	for key, inner := range schema {
		switch key {
		case "items", "additionalProperties", "not", "if", "then", "else", "contains":
			mend(inner)
		case "allOf", "anyOf", "oneOf", "prefixItems":
			list, _ := inner.([]any)
			for _, item := range list {
				mend(item)
			}
		case "properties", "patternProperties", "$defs", "definitions":
			named, _ := inner.(object)
			for _, item := range named {
				mend(item)
			}
		}
	}
}

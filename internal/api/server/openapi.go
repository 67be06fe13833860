package server

import (
	"net/http"
	"reflect"
	"regexp"
	"strings"
	"time"

	"weft/internal/api"
)

// object is a part of the OpenAPI file.
type object = map[string]any

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// openAPI is made from the routes and their types, so it cannot differ from them.
func (h *handler) openAPI(w http.ResponseWriter, _ *http.Request) error {
	paths, named := map[string]object{}, schemas{}
	for _, route := range h.routes() {
		if paths[route.path] == nil {
			paths[route.path] = object{}
		}
		paths[route.path][strings.ToLower(route.method)] = named.operation(route)
	}
	writeJSON(w, http.StatusOK, object{
		"openapi": "3.1.0",
		"info": object{
			"title": "weft", "version": "1",
			"description": "A GUID is 0x and 16 digits, and a P_Key 0x and 4. A node is named by its name, description, GUID or LID, and a port by NODE:PORT.",
		},
		"paths":    paths,
		"security": []object{{"password": []string{}}, {}},
		"components": object{
			"schemas":         named,
			"securitySchemes": object{"password": object{"type": "http", "scheme": "basic"}},
			"responses":       object{"Refusal": object{"description": "A refusal, and why", "content": named.content(reflect.TypeFor[api.Error]())}},
		},
	})
	return nil
}

// schemas collects those of the structs that it meets, by name.
type schemas map[string]object

func (s schemas) operation(route route) object {
	content := object{route.media: object{}}
	if route.answer != nil {
		content = s.content(route.answer)
	}
	operation := object{"summary": route.summary, "responses": object{
		"200":     object{"description": "Success", "content": content},
		"default": object{"$ref": "#/components/responses/Refusal"},
	}}
	var parameters []object
	for _, match := range pathParameter.FindAllStringSubmatch(route.path, -1) {
		parameters = append(parameters, object{"name": match[1], "in": "path", "required": true, "schema": object{"type": text}})
	}
	for _, p := range route.query {
		parameters = append(parameters, object{"name": p.name, "in": "query", "required": p.required, "description": p.help, "schema": object{"type": p.kind}})
	}
	if parameters != nil {
		operation["parameters"] = parameters
	}
	if route.body != nil {
		operation["requestBody"] = object{"content": s.content(route.body)}
	}
	return operation
}

func (s schemas) content(t reflect.Type) object {
	return object{"application/json": object{"schema": s.of(t)}}
}

func (s schemas) of(t reflect.Type) object {
	switch {
	case t == reflect.TypeFor[time.Time]():
		return object{"type": text, "format": "date-time"}
	case t.Kind() == reflect.Pointer:
		return s.of(t.Elem())
	case t.Kind() == reflect.Slice:
		return object{"type": "array", "items": s.of(t.Elem())}
	case t.Kind() == reflect.Map:
		return object{"type": "object", "additionalProperties": s.of(t.Elem())}
	case t.Kind() == reflect.Struct && t.Name() != "":
		s[t.Name()] = s.ofStruct(t)
		return object{"$ref": "#/components/schemas/" + t.Name()}
	default:
		return object{"type": jsonType(t)}
	}
}

func (s schemas) ofStruct(t reflect.Type) object {
	properties, required := object{}, []string{}
	for _, field := range reflect.VisibleFields(t) {
		if field.Anonymous {
			continue
		}
		name, omit, _ := strings.Cut(field.Tag.Get("json"), ",")
		schema := s.of(field.Type)
		if omit == "" && field.Type.Kind() == reflect.Pointer && schema["$ref"] != nil {
			schema = object{"oneOf": []object{schema, {"type": "null"}}}
		}
		// A request need not say whether a member is present.
		if omit == "" && (t != reflect.TypeFor[api.Member]() || name != "present") {
			required = append(required, name)
		}
		properties[name] = schema
	}
	return object{"type": "object", "properties": properties, "required": required}
}

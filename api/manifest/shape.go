package manifest

import (
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-api/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"headrace.dev/headrace/internal/suggest"
)

// checkShape reports unknown fields and values of the wrong type. The API server's validators find these too,
// but cannot say what was meant: that takes the spelling in the file.
func (d *document) checkShape(field string, value any, s *schema.Structural) {
	if s == nil || (s.Type == "" && !s.XIntOrString) {
		d.checkFreeForm(field, value)
		return
	}
	if got := typeOf(value); !accepts(s, got) {
		d.reportType(field, s, got)
		return
	}
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			d.checkShape(element(field, i), item, s.Items)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			d.checkProperty(field, key, value, s)
		}
	}
}

func (d *document) checkProperty(field, key string, object map[string]any, s *schema.Structural) {
	name, value := child(field, key), object[key]
	property, known := s.Properties[key]
	switch {
	case name == "metadata": // The schema leaves it to the API server's own checks.
	case known && value == nil:
		// The API server drops a null. That is harmless unless it was all there was, as in "- imageStats:".
		if len(object) == 1 && property.Type == "object" {
			d.report(name, "has no value; to take the defaults, write %s: {}", key)
		}
	case known:
		d.checkShape(name, value, &property)
	case s.AdditionalProperties != nil:
		d.checkShape(name, value, s.AdditionalProperties.Structural)
	case s.XPreserveUnknownFields:
		d.checkFreeForm(name, value)
	default:
		d.reportUnknown(field, key, s)
	}
}

func (d *document) reportUnknown(field, key string, s *schema.Structural) {
	names := slices.Sorted(maps.Keys(s.Properties))
	hint := ""
	if before, _, ok := strings.Cut(key, ":"); ok && slices.Contains(names, before) {
		hint = "; put a space after the colon"
		d.faulty[child(field, before)] = true
	} else if near, ok := suggest.Nearest(key, names); ok {
		hint = suggest.Hint(key, names)
		d.faulty[child(field, near)] = true // so that it is not also reported as missing
	} else if len(names) > 0 {
		hint = "; the fields here are " + strings.Join(names, ", ")
	}
	d.report(child(field, key), "unknown field %q%s", key, hint)
}

// checkFreeForm looks at values that no schema types, where nothing tells "no" the word from "no" the boolean.
func (d *document) checkFreeForm(field string, value any) {
	switch value := value.(type) {
	case bool:
		if text := d.fields[field].text; booleanWord.MatchString(text) {
			d.report(field, "YAML reads %s as a boolean; write %t if you mean that, or quote it: %q", text, value, text)
		}
	case []any:
		for i, item := range value {
			d.checkFreeForm(element(field, i), item)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			d.checkFreeForm(child(field, key), value[key])
		}
	}
}

func typeOf(value any) string {
	switch value.(type) {
	case nil:
		return "null"
	case bool:
		return "boolean"
	case int64:
		return "integer"
	case float64:
		return "number"
	case string:
		return "string"
	case []any:
		return "array"
	}
	return "object"
}

func accepts(s *schema.Structural, got string) bool {
	return got == s.Type ||
		(got == "integer" && s.Type == "number") ||
		(got == "null" && s.Nullable) ||
		(s.XIntOrString && (got == "integer" || got == "string"))
}

var typeNames = map[string]string{
	"null": "nothing", "boolean": "a boolean", "integer": "a whole number", "number": "a number",
	"string": "text", "array": "a list", "object": "an object", "": "text or a whole number",
}

func (d *document) reportType(field string, s *schema.Structural, got string) {
	text := d.fields[field].text
	wantsText := s.Type == "string" || s.XIntOrString
	isTime := slices.ContainsFunc(s.XValidations, func(v apiextensionsv1.ValidationRule) bool {
		return strings.Contains(v.Rule, "duration(self)")
	})
	switch {
	case isTime && text != "":
		d.report(field, "a time needs a unit, such as %ss", text)
	case s.XIntOrString && strings.HasSuffix(field, ".maxRejects"):
		d.report(field, `expected a count, or a percentage such as "5%%"`)
	case wantsText && text != "":
		d.report(field, "YAML reads %s as %s; quote it: %q", text, typeNames[got], text)
	case wantsText && got != "null":
		d.report(field, "expected text, but YAML reads %s; if it is one expression, quote it", typeNames[got])
	case s.Type == "array" && text != "":
		d.report(field, "expected a list, such as [%s]", text)
	case got == "string" && s.Properties[text].Type == "object":
		d.report(field, "expected an object; to take the defaults, write %s: {}", text)
	default:
		d.report(field, "expected %s, not %s", typeNames[s.Type], typeNames[got])
	}
}

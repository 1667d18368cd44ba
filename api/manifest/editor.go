package manifest

import (
	"encoding/json"
	"fmt"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-api/pkg/apis/apiextensions/v1"
)

// JSONSchema returns the schema by which editors complete and check manifests.
func JSONSchema() []byte {
	type object = map[string]any
	constant := func(text string) []apiextensionsv1.JSON {
		return []apiextensionsv1.JSON{{Raw: fmt.Appendf(nil, "%q", text)}}
	}
	var cases []object
	for _, kind := range []string{kindPipeline, kindFunction} {
		s := OpenAPI(kind)
		s.Properties["apiVersion"] = apiextensionsv1.JSONSchemaProps{Enum: constant(apiVersion)}
		s.Properties["status"] = apiextensionsv1.JSONSchemaProps{Type: "object"}
		cases = append(cases, object{
			"if":   object{"properties": object{"kind": object{"const": kind}}, "required": []string{"kind"}},
			"then": forEditors(*s),
		})
	}
	text, err := json.Marshal(object{
		"$schema": "http://json-schema.org/draft-07/schema#",
		"title":   "Headrace manifest",
		"properties": object{
			"apiVersion": object{"type": "string", "examples": []string{apiVersion}},
			"kind":       object{"type": "string", "examples": []string{kindPipeline, kindFunction}},
		},
		"allOf": cases,
	})
	must(err)
	return append(text, '\n')
}

// forEditors says in plain JSON Schema what Kubernetes implies or says through extensions.
func forEditors(s apiextensionsv1.JSONSchemaProps) apiextensionsv1.JSONSchemaProps {
	s.Description = strings.Join(strings.Fields(s.Description), " ")
	if s.XIntOrString {
		s.Type, s.AnyOf = "", []apiextensionsv1.JSONSchemaProps{{Type: "integer"}, {Type: "string"}}
	}
	if len(s.Properties) > 0 && s.XPreserveUnknownFields == nil {
		s.AdditionalProperties = &apiextensionsv1.JSONSchemaPropsOrBool{}
	}
	s.XIntOrString, s.XPreserveUnknownFields, s.XValidations, s.Format = false, nil, nil, ""
	for name, property := range s.Properties {
		s.Properties[name] = forEditors(property)
	}
	if s.Items != nil {
		*s.Items.Schema = forEditors(*s.Items.Schema)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		*s.AdditionalProperties.Schema = forEditors(*s.AdditionalProperties.Schema)
	}
	return s
}

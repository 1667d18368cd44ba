package v1alpha1

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// Expr is an expression in DuckDB's SQL. In YAML, quote one that has a comma,
// or is a decimal or a boolean; an integer may stand bare.
//
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:Type=""
type Expr string

var integer = regexp.MustCompile(`^-?[0-9]+$`)

// UnmarshalJSON accepts a string or an integer.
func (e *Expr) UnmarshalJSON(data []byte) error {
	if integer.Match(data) {
		*e = Expr(data)
		return nil
	}
	if err := json.Unmarshal(data, (*string)(e)); err != nil {
		return fmt.Errorf("%s is not an expression: quote it", data)
	}
	return nil
}

// Values maps names to any JSON values.
type Values map[string]apiextensionsv1.JSON //nolint:govet,staticcheck // controller-gen knows the type only by this alias

// kindOf gives the JSON name of the first field of a one-key object that is
// set, passing over a step's name.
func kindOf(object any) string {
	v := reflect.ValueOf(object)
	for i := range v.NumField() {
		key, _, _ := strings.Cut(v.Type().Field(i).Tag.Get("json"), ",")
		if key != "name" && !v.Field(i).IsZero() {
			return key
		}
	}
	return ""
}

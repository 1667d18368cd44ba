package codec

import (
	"reflect"
	"regexp"
	"strings"
	"time"
)

// Image is upright 8-bit RGB.
type Image struct {
	Height, Width int
	// Pixels has Height × Width × 3 bytes, row by row.
	Pixels []byte
}

// Number is the type of a tensor's elements.
type Number interface {
	int8 | int16 | int32 | int64 | uint8 | uint16 | uint32 | uint64 | float32 | float64
}

// Tensor is an array of any shape, with its last axis varying fastest.
type Tensor[T Number] struct {
	Data  []T
	Shape []int
}

func (Tensor[T]) tensor() {}

var (
	imageType    = reflect.TypeFor[Image]()
	tensorType   = reflect.TypeFor[interface{ tensor() }]()
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
)

// maxDepth bounds the nesting of a type, and so finds one that contains itself.
const maxDepth = 32

// Member is a field of a struct that stands for a column.
type Member struct {
	Name  string
	Index int
	Type  reflect.Type
}

var wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])|([A-Z])([A-Z][a-z])`)

// Members lists a struct's exported fields, but for empty structs. Each is named
// by its json tag, or else in snake case.
func Members(t reflect.Type) []Member {
	var members []Member
	for i := range t.NumField() {
		field := t.Field(i)
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !field.IsExported() || name == "-" || field.Type.Size() == 0 {
			continue
		}
		if name == "" {
			name = strings.ToLower(wordStart.ReplaceAllString(field.Name, "${1}${3}_${2}${4}"))
		}
		members = append(members, Member{name, i, field.Type})
	}
	return members
}

// Size estimates the bytes that a value takes in a column.
func Size(v reflect.Value) int {
	switch v.Kind() {
	case reflect.String:
		return v.Len()
	case reflect.Pointer:
		if !v.IsNil() {
			return Size(v.Elem())
		}
	case reflect.Slice, reflect.Array:
		if v.Len() > 0 {
			return v.Len() * Size(v.Index(0))
		}
	case reflect.Map:
		return 64 * v.Len()
	case reflect.Struct:
		total := 0
		for i := range v.NumField() {
			// What is not exported is not stored, and may lead round in a circle.
			if field := v.Field(i); field.CanInterface() {
				total += Size(field)
			}
		}
		return total
	}
	return int(v.Type().Size())
}

package jsoncol

import (
	"encoding/json/jsontext"
	"fmt"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"headrace.dev/headrace/runner/formats/textcol"
)

// A Printer appends the JSON of the value at a row.
type Printer func(dst []byte, row int) ([]byte, error)

// NewPrinter returns the printer of an array. Bytes are base64, times are ISO
// 8601, and floats that JSON lacks are "NaN", "Infinity" and "-Infinity".
func NewPrinter(values arrow.Array) Printer {
	present := presentPrinter(values)
	return func(dst []byte, i int) ([]byte, error) {
		if values.IsNull(i) || values.DataType().ID() == arrow.NULL {
			return append(dst, "null"...), nil
		}
		return present(dst, i)
	}
}

func presentPrinter(values arrow.Array) Printer {
	switch a := values.(type) {
	case *array.Struct:
		return structPrinter(a)
	case *array.Map:
		key, item := quotedPrinter(a.Keys()), NewPrinter(a.Items())
		return sequencePrinter(a, '{', '}', func(dst []byte, i int) ([]byte, error) {
			dst, err := key(dst, i)
			if err != nil {
				return dst, err
			}
			return item(append(dst, ':'), i)
		})
	case array.ListLike:
		return sequencePrinter(a, '[', ']', NewPrinter(a.ListValues()))
	case *array.Dictionary:
		entry := NewPrinter(a.Dictionary())
		return func(dst []byte, i int) ([]byte, error) { return entry(dst, a.GetValueIndex(i)) }
	}
	id := values.DataType().ID()
	if id != arrow.BOOL && !arrow.IsInteger(id) && !arrow.IsFloating(id) && id != arrow.FLOAT16 && !arrow.IsDecimal(id) {
		return quotedPrinter(values)
	}
	bare, quoted := textcol.NewPrinter(values), quotedPrinter(values)
	return func(dst []byte, i int) ([]byte, error) {
		out := bare(dst, i)
		if isNonFinite(out[len(dst):]) {
			return quoted(dst, i)
		}
		return out, nil
	}
}

func quotedPrinter(values arrow.Array) Printer {
	if a, ok := values.(array.StringLike); ok {
		return func(dst []byte, i int) ([]byte, error) {
			text := a.Value(i)
			return quote(dst, unsafe.Slice(unsafe.StringData(text), len(text)))
		}
	}
	var scratch []byte
	bare := textcol.NewPrinter(values)
	return func(dst []byte, i int) ([]byte, error) {
		scratch = bare(scratch[:0], i)
		return quote(dst, scratch)
	}
}

func quote(dst, text []byte) ([]byte, error) {
	dst, err := jsontext.AppendQuote(dst, text)
	if err != nil {
		return dst, fmt.Errorf("the text %.60q is not UTF-8", text)
	}
	return dst, nil
}

func sequencePrinter(list array.ListLike, opening, closing byte, item Printer) Printer {
	return func(dst []byte, row int) (_ []byte, err error) {
		dst = append(dst, opening)
		from, to := list.ValueOffsets(row)
		for i := from; i < to && err == nil; i++ {
			if i > from {
				dst = append(dst, ',')
			}
			dst, err = item(dst, int(i))
		}
		return append(dst, closing), err
	}
}

func structPrinter(a *array.Struct) Printer {
	keys, fields := make([][]byte, a.NumField()), make([]Printer, a.NumField())
	for i, f := range a.DataType().(*arrow.StructType).Fields() {
		if i > 0 {
			keys[i] = []byte{','}
		}
		keys[i], _ = jsontext.AppendQuote(keys[i], f.Name) // a name is UTF-8 in any valid schema
		keys[i], fields[i] = append(keys[i], ':'), NewPrinter(a.Field(i))
	}
	return func(dst []byte, row int) (_ []byte, err error) {
		dst = append(dst, '{')
		for i := 0; i < len(fields) && err == nil; i++ {
			dst, err = fields[i](append(dst, keys[i]...), row)
		}
		return append(dst, '}'), err
	}
}

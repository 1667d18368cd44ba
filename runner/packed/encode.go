package packed

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"

	"headrace.dev/headrace/internal/intern"
)

// A value is a byte that says whether it is null, then its content. A length is
// a varint. The elements of a list follow a byte that says whether they are
// dense: of a fixed width, with no nulls, and so copied as one block.
const (
	null, present = 0, 1
	sparse, dense = 0, 1
)

// Encoder appends one row to dst.
type Encoder func(dst []byte, row int) []byte

// Check reports a column whose type cannot be packed.
func Check(fields ...arrow.Field) error {
	var check func(t arrow.DataType) bool
	check = func(t arrow.DataType) bool {
		switch t = storage(t); t.ID() {
		case arrow.LIST, arrow.LARGE_LIST, arrow.MAP, arrow.FIXED_SIZE_LIST, arrow.STRUCT:
			for _, f := range t.(arrow.NestedType).Fields() {
				if !check(f.Type) {
					return false
				}
			}
			return true
		}
		return t.ID() == arrow.NULL || t.ID() == arrow.BOOL || arrow.IsBaseBinary(t.ID()) || width(t) > 0
	}
	for _, f := range fields {
		if !check(f.Type) {
			return fmt.Errorf("column %q is a %s, which this step cannot carry; cast it first", f.Name, f.Type)
		}
	}
	return nil
}

// Rows returns an encoder of the columns, whose types must pass Check.
func Rows(columns []arrow.Array) Encoder { return encodeAll(columns, false) }

// longestKey is the length past which a key is replaced by its digest.
const longestKey = 64

// Keys is like Rows, but gives short bytes that are equal just when SQL groups
// the rows together. They cannot be decoded.
func Keys(columns []arrow.Array) Encoder {
	encode := encodeAll(columns, true)
	return func(dst []byte, row int) []byte {
		start := len(dst)
		if dst = encode(dst, row); len(dst)-start > longestKey {
			digest := sha256.Sum256(dst[start:])
			dst = append(append(dst[:start], 0xff), digest[:]...) // no value starts with this byte
		}
		return dst
	}
}

func encodeAll(columns []arrow.Array, key bool) Encoder {
	each := make([]Encoder, len(columns))
	for i, c := range columns {
		each[i] = encodeValue(c.Data(), key)
	}
	return sequence(each, 0)
}

func sequence(each []Encoder, offset int) Encoder {
	if len(each) == 1 && offset == 0 {
		return each[0]
	}
	return func(dst []byte, row int) []byte {
		for _, encode := range each {
			dst = encode(dst, offset+row)
		}
		return dst
	}
}

func encodeValue(data arrow.ArrayData, key bool) Encoder {
	if data.DataType().ID() == arrow.NULL {
		return func(dst []byte, _ int) []byte { return append(dst, null) }
	}
	content, valid, offset := encodeContent(data, key), validity(data), data.Offset()
	return func(dst []byte, row int) []byte {
		if valid != nil && bitutil.BitIsNotSet(valid, offset+row) {
			return append(dst, null)
		}
		return content(append(dst, present), row)
	}
}

func encodeContent(data arrow.ArrayData, key bool) Encoder {
	t, offset, values := storage(data.DataType()), data.Offset(), buffer(data, 1)
	switch id := t.ID(); {
	case id == arrow.BOOL:
		return func(dst []byte, row int) []byte { return append(dst, values[(offset+row)>>3]>>((offset+row)&7)&1) }
	case key && id == arrow.FLOAT32:
		return encodeFloats(arrow.GetData[float32](values), offset)
	case key && id == arrow.FLOAT64:
		return encodeFloats(arrow.GetData[float64](values), offset)
	case key && id == arrow.INTERVAL_MONTH_DAY_NANO:
		return encodeIntervals(arrow.GetData[arrow.MonthDayNanoInterval](values), offset)
	case width(t) > 0:
		w := width(t)
		return func(dst []byte, row int) []byte { return append(dst, values[(offset+row)*w:][:w]...) }
	case arrow.IsBaseBinary(id):
		span, content := spans(data), buffer(data, 2)
		return func(dst []byte, row int) []byte {
			start, end := span(row)
			return append(binary.AppendUvarint(dst, uint64(end-start)), content[start:end]...)
		}
	case id == arrow.STRUCT:
		each := make([]Encoder, len(data.Children()))
		for i, child := range data.Children() {
			each[i] = encodeValue(child, key)
		}
		return sequence(each, offset)
	}
	return encodeList(data, key)
}

func encodeList(data arrow.ArrayData, key bool) Encoder {
	child := data.Children()[0]
	span, element, valid, offset := spans(data), encodeValue(child, key), validity(child), child.Offset()
	w, block := width(child.DataType()), buffer(child, 1)
	if id := child.DataType().ID(); key && (arrow.IsFloating(id) || id == arrow.INTERVAL_MONTH_DAY_NANO) {
		w = 0
	}
	return func(dst []byte, row int) []byte {
		start, end := span(row)
		dst = binary.AppendUvarint(dst, uint64(end-start))
		if w > 0 && end > start && (valid == nil || bitutil.CountSetBits(valid, offset+start, end-start) == end-start) {
			return append(append(dst, dense), block[(offset+start)*w:(offset+end)*w]...)
		}
		dst = append(dst, sparse)
		for i := start; i < end; i++ {
			dst = element(dst, i)
		}
		return dst
	}
}

// encodeFloats makes the two zeros one value, and all NaNs another.
func encodeFloats[T float32 | float64](values []T, offset int) Encoder {
	return func(dst []byte, row int) []byte {
		v := float64(values[offset+row])
		if v == 0 {
			v = 0
		} else if math.IsNaN(v) {
			v = math.NaN()
		}
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v))
	}
}

// encodeIntervals counts a month as 30 days and a day as 24 hours.
func encodeIntervals(values []arrow.MonthDayNanoInterval, offset int) Encoder {
	const day = 24 * 60 * 60 * 1e9
	return func(dst []byte, row int) []byte {
		v := values[offset+row]
		days, nanos := int64(v.Months)*30+int64(v.Days)+v.Nanoseconds/day, v.Nanoseconds%day
		if nanos < 0 {
			days, nanos = days-1, nanos+day
		}
		return binary.AppendVarint(binary.AppendVarint(dst, days), nanos)
	}
}

// spans tells where each row of a list or of bytes starts and ends.
func spans(data arrow.ArrayData) func(row int) (start, end int) {
	t, offset := storage(data.DataType()), data.Offset()
	if list, ok := t.(*arrow.FixedSizeListType); ok {
		n := int(list.Len())
		return func(row int) (int, int) { return (offset + row) * n, (offset + row + 1) * n }
	}
	if isLarge(t) {
		ends := arrow.GetData[int64](buffer(data, 1))
		return func(row int) (int, int) { return int(ends[offset+row]), int(ends[offset+row+1]) }
	}
	ends := arrow.GetData[int32](buffer(data, 1))
	return func(row int) (int, int) { return int(ends[offset+row]), int(ends[offset+row+1]) }
}

func isLarge(t arrow.DataType) bool {
	return t.ID() == arrow.LARGE_LIST || arrow.IsLargeBinaryLike(t.ID())
}

func storage(t arrow.DataType) arrow.DataType {
	if extension, ok := t.(arrow.ExtensionType); ok {
		return extension.StorageType()
	}
	return t
}

// width is the bytes of a value, or 0 if that is not a fixed whole number.
func width(t arrow.DataType) int {
	if fixed, ok := storage(t).(arrow.FixedWidthDataType); ok && t.ID() != arrow.DICTIONARY {
		return fixed.BitWidth() / 8
	}
	return 0
}

func buffer(data arrow.ArrayData, i int) []byte {
	if i >= len(data.Buffers()) || data.Buffers()[i] == nil {
		return nil
	}
	return data.Buffers()[i].Bytes()
}

// validity is nil for an array with no nulls.
func validity(data arrow.ArrayData) []byte {
	if valid := buffer(data, 0); data.NullN() != 0 && len(valid) > 0 {
		return valid
	}
	return nil
}

// Content returns the little-endian bytes of a key that is one integer, unless it is null.
func Content(key []byte) ([]byte, bool) { return key[1:], key[0] == present }

// Groups numbers the rows by their keys, in the order of each key's first row, and lists those first rows.
func Groups(keyOf Encoder, rows int) (groups, firsts []int32) {
	groups = make([]int32, rows)
	var numbers intern.Table
	var key []byte
	for row := range groups {
		key = keyOf(key[:0], row)
		if groups[row] = int32(numbers.Number(key, true)); int(groups[row]) == len(firsts) {
			firsts = append(firsts, int32(row))
		}
	}
	return groups, firsts
}

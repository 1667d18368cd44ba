package parquetio

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"headrace.dev/headrace/internal/intern"
)

// encoder turns the values of one column chunk into the bytes of its pages.
type encoder interface {
	// dictionary returns the plain values of a dictionary for the pages, if they are to have one.
	dictionary(pages []page) (values []byte, entries int)
	// encode appends the values of the next page.
	encode(dst []byte, p page) []byte
	// bounds sets the least and greatest value, if it knows them.
	bounds(*metadata.EncodedStatistics)
}

// newEncoder returns nil for a type that is left to arrow-go.
func newEncoder(column *schema.Column, leaf arrow.Array, indexed bool) encoder {
	var plain plainValues
	switch id := leaf.DataType().ID(); {
	case isRaw(column, leaf):
		return elements{indexed: id == arrow.UINT8}
	case id == arrow.STRING || id == arrow.BINARY:
		plain = &byteStrings{}
	case id == arrow.INT32 || id == arrow.DATE32:
		plain = &numbers[int32]{}
	case id == arrow.INT64 || id == arrow.DURATION:
		plain = &numbers[int64]{}
	case id == arrow.FLOAT32:
		plain = &numbers[float32]{}
	case id == arrow.FLOAT64:
		plain = &numbers[float64]{}
	default:
		return nil
	}
	return &values{plainValues: plain, indexed: indexed}
}

// isRaw reports whether a leaf holds the elements of tensors.
func isRaw(column *schema.Column, leaf arrow.Array) bool {
	switch leaf.DataType().ID() {
	case arrow.UINT8, arrow.FLOAT16, arrow.FLOAT32, arrow.FLOAT64:
		return column.MaxRepetitionLevel() > 0
	}
	return false
}

func rawBytes(leaf arrow.Array, of span) []byte {
	width, data := leaf.DataType().(arrow.FixedWidthDataType).Bytes(), leaf.Data()
	return data.Buffers()[1].Bytes()[(data.Offset()+of.from)*width : (data.Offset()+of.to)*width]
}

// elements copies the bytes of tensors as they are. Parquet widens a byte to 32
// bits, but with a dictionary of 0..255 the bytes themselves are valid 8-bit indices.
type elements struct{ indexed bool }

func (elements) bounds(*metadata.EncodedStatistics) {}

func (e elements) dictionary([]page) (values []byte, entries int) {
	for ; e.indexed && entries < 256; entries++ {
		values = binary.LittleEndian.AppendUint32(values, uint32(entries))
	}
	return values, entries
}

func (e elements) encode(dst []byte, p page) []byte {
	if e.indexed {
		if dst = append(dst, 8); p.present > 0 {
			dst = binary.AppendUvarint(dst, uint64((p.present+7)/8)<<1|1)
		}
	}
	for _, kept := range p.spans {
		dst = append(dst, rawBytes(p.leaf, kept)...)
	}
	if e.indexed {
		dst = append(dst, make([]byte, -p.present&7)...)
	}
	return dst
}

// plainValues is what differs between the types of values.
type plainValues interface {
	// number appends each value's number in the table.
	number(dst []uint32, table *intern.Table, leaf arrow.Array, of span) []uint32
	// appendSpan and appendValue append values as Parquet's plain encoding has them, and widen the bounds.
	appendSpan(dst []byte, leaf arrow.Array, of span) []byte
	appendValue(dst, value []byte) []byte
	bounds(*metadata.EncodedStatistics)
}

// values writes a chunk plainly or, if it is asked to and its distinct values fit a page, by their numbers.
type values struct {
	plainValues
	indexed bool
	indices []uint32
	width   int
}

func (v *values) dictionary(pages []page) (plain []byte, entries int) {
	var table intern.Table
	for i := 0; v.indexed && i < len(pages); i++ {
		v.indices = slices.Grow(v.indices, pages[i].present*(len(pages)-i))
		for _, kept := range pages[i].spans {
			v.indices = v.number(v.indices, &table, pages[i].leaf, kept)
		}
		v.indexed = table.Size() <= 4*pageBytes
	}
	if v.indexed = v.indexed && table.Len() > 0; !v.indexed {
		return nil, 0
	}
	for number := range table.Len() {
		plain = v.appendValue(plain, table.Key(number))
	}
	v.width = max(1, bits.Len(uint(table.Len()-1)))
	return plain, table.Len()
}

func (v *values) encode(dst []byte, p page) []byte {
	if v.indexed {
		dst = appendHybrid(append(dst, byte(v.width)), v.indices[:p.present], v.width)
		v.indices = v.indices[p.present:]
		return dst
	}
	for _, kept := range p.spans {
		dst = v.appendSpan(dst, p.leaf, kept)
	}
	return dst
}

type numbers[T int32 | int64 | float32 | float64] struct {
	least, most T
	seen, nan   bool
}

func (n *numbers[T]) number(dst []uint32, table *intern.Table, leaf arrow.Array, of span) []uint32 {
	for value := range slices.Chunk(rawBytes(leaf, of), binary.Size(n.least)) {
		dst = append(dst, uint32(table.Number(value, true)))
	}
	return dst
}

func (n *numbers[T]) appendSpan(dst []byte, leaf arrow.Array, of span) []byte {
	return n.appendValue(dst, rawBytes(leaf, of))
}

// appendValue takes any number of values.
func (n *numbers[T]) appendValue(dst, raw []byte) []byte {
	values := arrow.GetData[T](raw)
	if !n.seen {
		n.least, n.most, n.seen = values[0], values[0], true
	}
	least, most := n.least, n.most
	for _, value := range values {
		switch {
		case value >= least && value <= most:
		case value > most:
			most = value
		case value < least:
			least = value
		default:
			n.nan = true
		}
	}
	n.least, n.most = least, most
	return append(dst, raw...)
}

// bounds gives none for a chunk with a NaN, which readers sort in different places.
func (n *numbers[T]) bounds(stats *metadata.EncodedStatistics) {
	if !n.seen || n.nan {
		return
	}
	// The format asks that a zero bound covers both zeros.
	var zero T
	if n.least == 0 {
		n.least = -zero
	}
	if n.most == 0 {
		n.most = zero
	}
	stats.SetMin(arrow.GetBytes([]T{n.least})).SetMax(arrow.GetBytes([]T{n.most}))
}

type byteStrings struct {
	least, most []byte
	seen        bool
}

// contents returns where some values start and end in data.
func contents(leaf arrow.Array, of span) (offsets []int32, data []byte) {
	if buffer := leaf.Data().Buffers()[2]; buffer != nil {
		data = buffer.Bytes()
	}
	return arrow.GetData[int32](leaf.Data().Buffers()[1].Bytes())[leaf.Data().Offset():][of.from : of.to+1], data
}

func (*byteStrings) number(dst []uint32, table *intern.Table, leaf arrow.Array, of span) []uint32 {
	offsets, data := contents(leaf, of)
	for i, end := range offsets[1:] {
		dst = append(dst, uint32(table.Number(data[offsets[i]:end], true)))
	}
	return dst
}

func (s *byteStrings) appendSpan(dst []byte, leaf arrow.Array, of span) []byte {
	offsets, data := contents(leaf, of)
	dst = slices.Grow(dst, 4*len(offsets)+int(offsets[len(offsets)-1]-offsets[0]))
	for i, end := range offsets[1:] {
		dst = s.appendValue(dst, data[offsets[i]:end])
	}
	return dst
}

func (s *byteStrings) appendValue(dst, value []byte) []byte {
	switch {
	case !s.seen:
		s.least, s.most, s.seen = value, value, true
	case bytes.Compare(value, s.most) > 0:
		s.most = value
	case bytes.Compare(value, s.least) < 0:
		s.least = value
	}
	return append(binary.LittleEndian.AppendUint32(dst, uint32(len(value))), value...)
}

// bounds copies them, as the footer outlives the batches.
func (s *byteStrings) bounds(stats *metadata.EncodedStatistics) {
	if s.seen && max(len(s.least), len(s.most)) <= maxBound {
		stats.SetMin(append([]byte{}, s.least...)).SetMax(append([]byte{}, s.most...))
	}
}

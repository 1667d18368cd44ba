package packed

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Builder gathers packed rows into columns.
type Builder struct {
	columns []*column
	rows    int
	size    int64
}

// NewBuilder returns a builder for rows that Rows made from columns of these fields.
func NewBuilder(fields []arrow.Field) *Builder { return &Builder{columns: newColumns(fields)} }

// Append adds a row, and keeps nothing of its bytes.
func (b *Builder) Append(row []byte) {
	b.rows++
	for _, c := range b.columns {
		row = c.read(row, &b.size)
	}
}

// AppendNull adds a row of nulls.
func (b *Builder) AppendNull() {
	b.rows++
	for _, c := range b.columns {
		c.addNulls(1, &b.size)
	}
}

// Len is the number of rows since Finish.
func (b *Builder) Len() int { return b.rows }

// Size is about the bytes of those rows. A null frame takes as many as any other.
func (b *Builder) Size() int64 { return b.size }

// Finish returns the columns, and starts again.
func (b *Builder) Finish() []arrow.Array {
	out := make([]arrow.Array, len(b.columns))
	for i, c := range b.columns {
		out[i] = array.MakeFromData(c.finish())
	}
	b.rows, b.size = 0, 0
	return out
}

// column holds the buffers of one array. Arrow's builders would append a frame byte by byte.
type column struct {
	kind     arrow.DataType
	id       arrow.Type // of the storage
	width    int
	fixed    int // the length of a fixed-size list
	children []*column

	length int
	nulls  [][2]int // runs, as start and count
	values []byte
	ends   []int64
	// expected is the size that values had in the batch before.
	expected int
}

func newColumns(fields []arrow.Field) []*column {
	out := make([]*column, len(fields))
	for i, f := range fields {
		t := storage(f.Type)
		out[i] = &column{kind: f.Type, id: t.ID(), width: width(t)}
		if nested, ok := t.(arrow.NestedType); ok {
			out[i].children = newColumns(nested.Fields())
		}
		if list, ok := t.(*arrow.FixedSizeListType); ok {
			out[i].fixed = int(list.Len())
		}
	}
	return out
}

// read takes one value from src, and returns the rest.
func (c *column) read(src []byte, size *int64) []byte {
	if src[0] == null {
		c.addNulls(1, size)
		return src[1:]
	}
	src = src[1:]
	c.length++
	switch {
	case c.width > 0:
		return c.copy(src, c.width, size)
	case c.id == arrow.BOOL:
		return c.copy(src, 1, size)
	case c.id == arrow.STRUCT:
		for _, child := range c.children {
			src = child.read(src, size)
		}
		return src
	}
	count, used := binary.Uvarint(src)
	n, src := int(count), src[used:]
	*size += 4
	if c.children == nil {
		c.ends = append(c.ends, int64(len(c.values)+n))
		return c.copy(src, n, size)
	}
	child := c.children[0]
	if c.id != arrow.FIXED_SIZE_LIST {
		c.ends = append(c.ends, int64(child.length+n))
	}
	if src[0] == dense {
		child.length += n
		return child.copy(src[1:], n*child.width, size)
	}
	src = src[1:]
	for range n {
		src = child.read(src, size)
	}
	return src
}

// mostSpare bounds the room that a column takes before it needs it.
const mostSpare = 2 << 20

func (c *column) copy(src []byte, n int, size *int64) []byte {
	if len(c.values)+n > cap(c.values) {
		// Left to append, a large slice grows by quarters, and is copied five times over.
		c.values = slices.Grow(c.values, n+min(max(len(c.values), c.expected+c.expected/16), mostSpare))
	}
	c.values = append(c.values, src[:n]...)
	*size += int64(n)
	return src[n:]
}

func (c *column) addNulls(n int, size *int64) {
	c.nulls = append(c.nulls, [2]int{c.length, n})
	c.addBlanks(n, size)
}

// addBlanks fills the places of values that are never read.
func (c *column) addBlanks(n int, size *int64) {
	c.length += n
	switch {
	case c.id == arrow.NULL:
	case c.width > 0 || c.id == arrow.BOOL:
		c.values = append(c.values, make([]byte, n*max(1, c.width))...)
		*size += int64(n * max(1, c.width))
	case c.id == arrow.FIXED_SIZE_LIST:
		c.children[0].addBlanks(n*c.fixed, size)
	case c.id == arrow.STRUCT:
		for i, child := range c.children {
			if storage(c.kind).(*arrow.StructType).Field(i).Nullable {
				child.addNulls(n, size)
			} else {
				child.addBlanks(n, size)
			}
		}
	default:
		end := int64(0)
		if len(c.ends) > 0 {
			end = c.ends[len(c.ends)-1]
		}
		for range n {
			c.ends = append(c.ends, end)
		}
		*size += int64(4 * n)
	}
}

func (c *column) finish() *array.Data {
	c.expected = len(c.values)
	defer func() { c.length, c.nulls, c.values, c.ends = 0, nil, nil, c.ends[:0] }()
	buffers, nulls := []*memory.Buffer{nil}, 0
	if c.id == arrow.NULL {
		return array.NewData(c.kind, c.length, buffers, nil, c.length, 0)
	}
	if len(c.nulls) > 0 {
		valid := make([]byte, bitutil.BytesForBits(int64(c.length)))
		bitutil.SetBitsTo(valid, 0, int64(c.length), true)
		for _, run := range c.nulls {
			bitutil.SetBitsTo(valid, int64(run[0]), int64(run[1]), false)
			nulls += run[1]
		}
		buffers[0] = memory.NewBufferBytes(valid)
	}
	switch {
	case c.id == arrow.BOOL:
		bits := make([]byte, bitutil.BytesForBits(int64(c.length)))
		for i, v := range c.values {
			bits[i>>3] |= v << (i & 7)
		}
		c.values = bits
	case c.width > 0 || c.id == arrow.STRUCT || c.id == arrow.FIXED_SIZE_LIST:
	case isLarge(storage(c.kind)):
		buffers = append(buffers, offsets[int64](c.ends))
	default:
		buffers = append(buffers, offsets[int32](c.ends))
	}
	if c.children == nil {
		buffers = append(buffers, memory.NewBufferBytes(c.values))
	}
	children := make([]arrow.ArrayData, len(c.children))
	for i, child := range c.children {
		children[i] = child.finish()
	}
	return array.NewData(c.kind, c.length, buffers, children, nulls, 0)
}

func offsets[T int32 | int64](ends []int64) *memory.Buffer {
	out := make([]T, len(ends)+1)
	for i, end := range ends {
		out[i+1] = T(end)
	}
	return memory.NewBufferBytes(arrow.GetBytes(out))
}

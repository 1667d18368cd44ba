package sql

/*
#cgo CFLAGS: -std=gnu23
#include <stdint.h>

// The Arrow C data interface. The bindings wrap these functions only behind a
// build tag, so they are declared here.
struct ArrowArray {
	int64_t length, null_count, offset, n_buffers, n_children;
	const void **buffers;
	struct ArrowArray **children;
	struct ArrowArray *dictionary;
	void (*release)(struct ArrowArray *);
	void *private_data;
};
void *duckdb_schema_from_arrow(void *connection, void *schema, void **converted);
void duckdb_destroy_arrow_converted_schema(void **converted);
void *duckdb_data_chunk_from_arrow(void *connection, struct ArrowArray *array, void *converted, void **chunk);
void *duckdb_to_arrow_schema(void *options, void **types, char **names, uint64_t count, void *schema);
void *duckdb_data_chunk_to_arrow(void *options, void *chunk, void *array);

// Lent arrays belong to Go, so DuckDB has nothing to free.
void headrace_release_lent(struct ArrowArray *array) { array->release = 0; }
*/
import "C"

import (
	"bytes"
	"runtime"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/cdata"
	"github.com/apache/arrow-go/v18/arrow/memory"
	duck "github.com/duckdb/duckdb-go-bindings"
)

// importer shows Arrow columns of one schema to DuckDB.
type importer struct {
	conn      duck.Connection
	converted unsafe.Pointer
}

func newImporter(conn duck.Connection, schema *arrow.Schema) (*importer, error) {
	// Metadata could make DuckDB pick an extension type, whose results would not convert back.
	fields := schema.Fields()
	for i, f := range fields {
		fields[i] = arrow.Field{Name: f.Name, Type: widenType(f.Type), Nullable: true}
	}
	var exported cdata.CArrowSchema
	cdata.ExportArrowSchema(arrow.NewSchema(fields, nil), &exported)
	defer cdata.ReleaseCArrowSchema(&exported)
	var converted unsafe.Pointer
	failure := C.duckdb_schema_from_arrow(conn.Ptr, unsafe.Pointer(&exported), &converted)
	return &importer{conn, converted}, takeError(duck.ErrorData{Ptr: failure})
}

func (im *importer) close() {
	converted := im.converted
	C.duckdb_destroy_arrow_converted_schema(&converted)
}

// loan is a DuckDB chunk that points into pinned Go memory.
type loan struct {
	chunk duck.DataChunk
	pins  runtime.Pinner
}

// lend replaces what the loan holds by some rows of the columns.
func (l *loan) lend(im *importer, columns []arrow.Array, from, rows int) error {
	l.end()
	data := make([]arrow.ArrayData, len(columns))
	for i, c := range columns {
		data[i] = c.Data()
	}
	root := l.describe(array.NewData(arrow.StructOf(), rows, []*memory.Buffer{nil}, data, 0, 0), from, rows)
	var chunk unsafe.Pointer
	failure := C.duckdb_data_chunk_from_arrow(im.conn.Ptr, root, im.converted, &chunk)
	l.chunk.Ptr = chunk
	return takeError(duck.ErrorData{Ptr: failure})
}

func (l *loan) end() {
	duck.DestroyDataChunk(&l.chunk)
	l.pins.Unpin()
}

// zeros stands in for an empty buffer.
var zeros = make([]byte, 64)

// describe builds the C view of some rows of an array. cdata's exporter is no use
// here: it applies the offset of a sliced struct twice, and pins nothing.
func (l *loan) describe(data arrow.ArrayData, from, rows int) *C.struct_ArrowArray {
	from += data.Offset()
	out := &C.struct_ArrowArray{
		length:  C.int64_t(rows),
		offset:  C.int64_t(from),
		release: (*[0]byte)(C.headrace_release_lent),
	}
	l.pins.Pin(out)
	buffers := data.Buffers()
	layout := data.DataType().Layout()
	isStruct := data.DataType().ID() == arrow.STRUCT
	if isStruct && from > 0 {
		// DuckDB loses a struct's offset on the way to a struct within it, and reads
		// the wrong rows. So the members take the offset, and the nulls are moved.
		if out.offset = 0; data.NullN() != 0 && buffers[0] != nil && buffers[0].Len() > 0 {
			moved := make([]byte, rows/8+8)
			bitutil.CopyBitmap(buffers[0].Bytes(), from, rows, moved, 0)
			buffers = []*memory.Buffer{memory.NewBufferBytes(moved)}
		}
	}
	if layout.VariadicSpec == nil {
		buffers = buffers[:min(len(buffers), len(layout.Buffers))]
	}
	pointers := make([]unsafe.Pointer, 0, len(buffers)+1)
	for i, buffer := range buffers {
		var p unsafe.Pointer
		switch {
		case i == 0 && layout.Buffers[0].Kind == arrow.KindAlwaysNull:
			continue
		case i == 0 && (buffer == nil || buffer.Len() == 0 || data.NullN() == 0):
		case buffer == nil || buffer.Len() == 0:
			p = unsafe.Pointer(&zeros[0])
		default:
			p = unsafe.Pointer(&buffer.Bytes()[0])
		}
		if p != nil {
			l.pins.Pin(p)
			if i == 0 {
				out.null_count = -1
			}
		}
		pointers = append(pointers, p)
	}
	if layout.VariadicSpec != nil {
		sizes := make([]int64, len(buffers))
		for i, buffer := range buffers[2:] {
			sizes[i] = int64(buffer.Len())
		}
		l.pins.Pin(&sizes[0])
		pointers = append(pointers, unsafe.Pointer(&sizes[0]))
	}
	out.n_buffers = C.int64_t(len(pointers))
	out.buffers = unsafe.SliceData(pointers)
	l.pins.Pin(out.buffers)
	if n := len(data.Children()); n > 0 {
		children := make([]*C.struct_ArrowArray, n)
		for i, child := range data.Children() {
			if isStruct {
				children[i] = l.describe(child, from, rows)
			} else {
				children[i] = l.describe(child, 0, child.Len())
			}
		}
		out.n_children, out.children = C.int64_t(n), &children[0]
		l.pins.Pin(out.children)
	}
	if data.DataType().ID() == arrow.DICTIONARY {
		out.dictionary = l.describe(data.Dictionary(), 0, data.Dictionary().Len())
	}
	return out
}

// exporter turns DuckDB's chunks of one schema into batches.
type exporter struct {
	options duck.ArrowOptions
	schema  *arrow.Schema
}

// newExporter takes over the types.
func newExporter(conn duck.Connection, names []string, types []duck.LogicalType) (*exporter, error) {
	var pins runtime.Pinner
	defer pins.Unpin()
	cNames, cTypes := make([]*C.char, len(names)), make([]unsafe.Pointer, len(types))
	for i := range types {
		defer duck.DestroyLogicalType(&types[i])
		name := append([]byte(names[i]), 0)
		pins.Pin(&name[0])
		cNames[i], cTypes[i] = (*C.char)(unsafe.Pointer(&name[0])), types[i].Ptr
	}
	var options duck.ArrowOptions
	duck.ConnectionGetArrowOptions(conn, &options)
	ex := &exporter{options: options}
	var exported cdata.CArrowSchema
	failure := C.duckdb_to_arrow_schema(options.Ptr, unsafe.SliceData(cTypes), unsafe.SliceData(cNames),
		C.uint64_t(len(types)), unsafe.Pointer(&exported))
	if err := takeError(duck.ErrorData{Ptr: failure}); err != nil {
		return ex, err
	}
	schema, err := cdata.ImportCArrowSchema(&exported)
	if err != nil {
		return ex, err
	}
	ex.schema = arrow.NewSchema(plainFields(schema.Fields()), nil)
	return ex, nil
}

func (ex *exporter) close() { duck.DestroyArrowOptions(&ex.options) }

// view converts a chunk to a batch in C memory, which the caller must release.
func (ex *exporter) view(chunk duck.DataChunk) (arrow.RecordBatch, error) {
	var exported cdata.CArrowArray
	failure := C.duckdb_data_chunk_to_arrow(ex.options.Ptr, chunk.Ptr, unsafe.Pointer(&exported))
	if err := takeError(duck.ErrorData{Ptr: failure}); err != nil {
		return nil, err
	}
	return cdata.ImportCRecordBatchWithSchema(&exported, ex.schema)
}

// gather copies views into one batch in Go memory, and releases them.
func (ex *exporter) gather(views []arrow.RecordBatch) (arrow.RecordBatch, error) {
	rows := int64(0)
	for _, v := range views {
		defer v.Release()
		rows += v.NumRows()
	}
	out := make([]arrow.Array, ex.schema.NumFields())
	parts := make([]arrow.Array, len(views))
	for c := range out {
		for i, v := range views {
			parts[i] = v.Column(c)
		}
		var err error
		if len(parts) == 1 {
			out[c] = array.MakeFromData(clone(parts[0].Data()))
		} else if out[c], err = array.Concatenate(parts, memory.DefaultAllocator); err != nil {
			return nil, err
		}
	}
	return array.NewRecordBatch(ex.schema, out, rows), nil
}

func clone(data arrow.ArrayData) *array.Data {
	buffers := make([]*memory.Buffer, len(data.Buffers()))
	for i, b := range data.Buffers() {
		if b != nil {
			buffers[i] = memory.NewBufferBytes(bytes.Clone(b.Bytes()))
		}
	}
	children := make([]arrow.ArrayData, len(data.Children()))
	for i, child := range data.Children() {
		children[i] = clone(child)
	}
	return array.NewData(data.DataType(), data.Len(), buffers, children, data.NullN(), data.Offset())
}

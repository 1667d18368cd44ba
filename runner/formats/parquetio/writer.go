package parquetio

import (
	"bufio"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"github.com/zeebo/xxh3"

	"headrace.dev/headrace/internal/columns"
	"headrace.dev/headrace/runner/formats/conform"
)

const (
	magic     = "PAR1"
	pageBytes = 1 << 20
	// maxBound is the longest value that statistics hold.
	maxBound = 256
)

// Layout is how an Arrow schema is stored.
type Layout struct {
	arrow   *arrow.Schema
	parquet *schema.Schema
}

// NewLayout returns an error if Parquet cannot hold one of the columns.
func NewLayout(from *arrow.Schema) (*Layout, error) {
	registerCodecs()
	fields, stored := from.Fields(), from.Fields()
	for i := range fields {
		fields[i] = conform.Plain(fields[i])
		stored[i] = storedField(fields[i])
		if _, err := pqarrow.ToParquet(arrow.NewSchema(stored[i:i+1], nil), nil, pqarrow.DefaultWriterProps()); err != nil {
			return nil, fmt.Errorf("column %q has the type %s, which Parquet cannot hold: cast it to another", fields[i].Name, fields[i].Type)
		}
	}
	described, err := pqarrow.ToParquet(arrow.NewSchema(stored, nil),
		parquet.NewWriterProperties(parquet.WithRootRepetition(parquet.Repetitions.Required)), pqarrow.DefaultWriterProps())
	return &Layout{arrow.NewSchema(fields, nil), described}, err
}

// storedField stores a duration as its count, as pyarrow does.
func storedField(f arrow.Field) arrow.Field {
	if f.Type.ID() == arrow.DURATION {
		f.Type = arrow.PrimitiveTypes.Int64
	}
	return f
}

// Writer writes one file.
type Writer struct {
	layout *Layout
	out    *counter
	props  *parquet.WriterProperties
	footer *metadata.FileMetaDataBuilder
	groups int
}

type counter struct {
	*bufio.Writer
	n int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.n += int64(n)
	return n, err
}

func (c *counter) Tell() int64 { return c.n }

// NewWriter starts a file.
func (l *Layout) NewWriter(w io.Writer) *Writer {
	return &Writer{layout: l, out: &counter{Writer: bufio.NewWriterSize(w, 64<<10)}}
}

// start chooses each leaf's encoding from its first values, and begins the file.
func (w *Writer) start(leaves [][]path) error {
	options := []parquet.WriterProperty{parquet.WithCreatedBy("headrace"), parquet.WithDataPageSize(pageBytes), parquet.WithMaxStatsSize(maxBound)}
	for i, paths := range leaves {
		column := w.layout.parquet.Column(i)
		options = append(options, tuning(column.Path(), paths[0].leaf(), isRaw(column, paths[0].leaf()))...)
	}
	w.props = parquet.NewWriterProperties(options...)
	var keys metadata.KeyValueMetadata
	stored := flight.SerializeSchema(w.layout.arrow, memory.DefaultAllocator)
	if err := keys.Append("ARROW:schema", base64.StdEncoding.EncodeToString(stored)); err != nil {
		return err
	}
	w.footer = metadata.NewFileMetadataBuilder(w.layout.parquet, w.props, keys)
	_, err := w.out.Write([]byte(magic))
	return err
}

func tuning(name string, leaf arrow.Array, raw bool) []parquet.WriterProperty {
	packed, stats, dictionary := true, true, false
	switch blobs, isBlob := leaf.(*array.Binary); {
	case leaf.Len() == 0:
	case raw:
		packed, stats = compressible(rawBytes(leaf, span{0, leaf.Len()})), false
	case isBlob:
		packed, stats = compressible(blobs.ValueBytes()), false
	default:
		dictionary = columns.RangeSize(leaf, 0, leaf.Len()) < 256*int64(leaf.Len()) && repetitive(leaf)
	}
	codec := compress.Codecs.Uncompressed
	if packed {
		codec = compress.Codecs.Snappy
	}
	return []parquet.WriterProperty{
		parquet.WithCompressionFor(name, codec), parquet.WithStatsFor(name, stats), parquet.WithDictionaryFor(name, dictionary),
	}
}

// repetitive spares a column of distinct values the hashing that a dictionary costs until it overflows.
func repetitive(leaf arrow.Array) bool {
	if id := leaf.DataType().ID(); id == arrow.BOOL || id == arrow.NULL {
		return false
	}
	_, fixed := leaf.DataType().(arrow.FixedWidthDataType)
	var seen [1 << 16]bool // by hash; few of so many collide
	var distinct, runs int
	var previous uint16
	for i := range min(leaf.Len(), 1024) {
		var hash uint16
		switch {
		case leaf.IsNull(i):
		case fixed:
			hash = uint16(xxh3.Hash(rawBytes(leaf, span{i, i + 1})))
		default:
			hash = uint16(xxh3.HashString(leaf.ValueStr(i)))
		}
		if !seen[hash] {
			seen[hash], distinct = true, distinct+1
		}
		if i == 0 || hash != previous {
			previous, runs = hash, runs+1
		}
	}
	// Values that only come in runs, as ids do after explode, are distinct in the long run, and compress well anyway.
	return distinct <= 16 || distinct <= runs*3/4
}

// Write writes batches, none of them empty, as one row group.
func (w *Writer) Write(batches []arrow.RecordBatch) error {
	leaves, rows := make([][]path, w.layout.parquet.NumColumns()), 0
	for _, batch := range batches {
		rows += int(batch.NumRows())
		leaf := 0
		for i, values := range batch.Columns() {
			values, err := conform.Cast(values, w.layout.arrow.Field(i).Type)
			if err != nil {
				return fmt.Errorf("column %q: %w", batch.ColumnName(i), err)
			}
			for _, p := range leafPaths(nil, values, false) {
				leaves[leaf] = append(leaves[leaf], p)
				leaf++
			}
		}
	}
	if w.footer == nil {
		if err := w.start(leaves); err != nil {
			return err
		}
	}
	group, start := w.footer.AppendRowGroup(), w.out.n
	for i, paths := range leaves {
		if err := w.writeChunk(group.NextColumnChunk(), paths); err != nil {
			return fmt.Errorf("column %q: %w", w.layout.parquet.Column(i).Path(), err)
		}
	}
	group.SetNumRows(rows)
	w.groups++
	return group.Finish(w.out.n-start, int16(w.groups-1))
}

func (w *Writer) writeChunk(chunk *metadata.ColumnChunkMetaDataBuilder, paths []path) error {
	column := chunk.Descr()
	pager, err := file.NewPageWriter(w.out, w.props.CompressionFor(column.Path()), compress.DefaultCompressionLevel,
		chunk, -1, -1, memory.DefaultAllocator, false, nil, nil)
	if err != nil {
		return err
	}
	if e := newEncoder(column, paths[0].leaf(), w.props.DictionaryEnabledFor(column.Path())); e != nil {
		return writePages(pager, chunk, e, paths, w.props.StatisticsEnabledFor(column.Path()))
	}
	return writeOther(file.NewColumnChunkWriter(chunk, pager, w.props), paths)
}

// Close writes the footer.
func (w *Writer) Close() error {
	if w.footer == nil {
		if err := w.start(nil); err != nil {
			return err
		}
	}
	footer, err := w.footer.Finish()
	if err != nil {
		return err
	}
	n, err := footer.WriteTo(w.out, nil)
	if err != nil {
		return err
	}
	if _, err := w.out.Write(append(binary.LittleEndian.AppendUint32(nil, uint32(n)), magic...)); err != nil {
		return err
	}
	return w.out.Flush()
}

package parquetio

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"slices"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"headrace.dev/headrace/internal/columns"
)

// eachPage cuts a path's rows into ranges of about a page, or of one row that is larger.
func eachPage(p path, do func(from, to int) error) error {
	root := p[0].values
	for from := 0; from < root.Len(); {
		to := root.Len()
		for to-from > 1 && columns.RangeSize(root, from, to) > pageBytes {
			to = from + (to-from)/2
		}
		if err := do(from, to); err != nil {
			return err
		}
		from = to
	}
	return nil
}

func appendRepeated[T any](dst []T, value T, n int) []T {
	start := len(dst)
	dst = slices.Grow(dst, n)[:start+n]
	fill(dst[start:], value)
	return dst
}

func fill[T any](dst []T, value T) {
	for i := range min(len(dst), 16) {
		dst[i] = value
	}
	for done := 16; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}

// page is some rows of a leaf: their encoded levels, and the ranges of the leaf that hold their values.
type page struct {
	levels           []byte
	entries, present int
	leaf             arrow.Array
	spans            []span
}

func cutPages(column *schema.Column, paths []path) (pages []page) {
	var s shredder
	for _, p := range paths {
		_ = eachPage(p, func(from, to int) error {
			s.reset()
			s.shred(p, from, to, 0, 0, 0)
			next := page{leaf: p.leaf(), spans: slices.Clone(s.spans)}
			for _, r := range s.levels {
				next.entries += int(r.n)
			}
			for _, kept := range s.spans {
				next.present += kept.to - kept.from
			}
			next.levels = s.levels.encode(nil, next.entries, column.MaxRepetitionLevel(), func(r run) int16 { return r.rep })
			next.levels = s.levels.encode(next.levels, next.entries, column.MaxDefinitionLevel(), func(r run) int16 { return r.def })
			pages = append(pages, next)
			return nil
		})
	}
	return pages
}

// pageScratch is the memory in which pages are put together and compressed.
type pageScratch struct {
	body   []byte
	packed bytes.Buffer
}

var pageScratches = sync.Pool{New: func() any { return new(pageScratch) }}

// writePages writes a column chunk in version 1 pages.
func writePages(pager file.PageWriter, chunk *metadata.ColumnChunkMetaDataBuilder, e encoder, paths []path, withStats bool) error {
	pages, encoding := cutPages(chunk.Descr(), paths), parquet.Encodings.Plain
	dictionary, entries := e.dictionary(pages)
	if entries > 0 {
		encoding = parquet.Encodings.RLEDict
		if _, err := pager.WriteDictionaryPage(file.NewDictionaryPage(memory.NewBufferBytes(dictionary), int32(entries), parquet.Encodings.Plain)); err != nil {
			return err
		}
	}
	scratch := pageScratches.Get().(*pageScratch)
	defer pageScratches.Put(scratch)
	stats := metadata.EncodedStatistics{HasNullCount: true, Signed: chunk.Descr().SortOrder() == schema.SortSIGNED}
	for _, p := range pages {
		stats.NullCount += int64(p.entries - p.present)
		scratch.body = e.encode(append(scratch.body[:0], p.levels...), p)
		stored := scratch.body
		if len(stored) > math.MaxInt32/2 {
			return errors.New("one row's value is larger than 1 GiB")
		}
		if pager.HasCompressor() {
			stored = pager.Compress(&scratch.packed, stored)
		}
		_, err := pager.WriteDataPage(file.NewDataPageV1(memory.NewBufferBytes(stored), int32(p.entries),
			encoding, parquet.Encodings.RLE, parquet.Encodings.RLE, int32(len(scratch.body))))
		if err != nil {
			return err
		}
	}
	if withStats {
		e.bounds(&stats)
		chunk.SetStats(stats)
	}
	return pager.Close(entries > 0, false)
}

// encode appends one kind of level, with its length before it. No level needs more than a byte.
func (levels runs) encode(dst []byte, entries int, highest int16, of func(run) int16) []byte {
	if highest == 0 {
		return dst
	}
	start := len(dst)
	dst = append(dst, 0, 0, 0, 0)
	if len(levels) > entries/shortestRun {
		each := make([]uint32, 0, entries)
		for _, r := range levels {
			each = appendRepeated(each, uint32(of(r)), int(r.n))
		}
		dst, levels = appendHybrid(dst, each, bits.Len16(uint16(highest))), nil
	}
	for i := 0; i < len(levels); {
		level, n := of(levels[i]), 0
		for ; i < len(levels) && of(levels[i]) == level; i++ {
			n += int(levels[i].n)
		}
		dst = appendRun(dst, uint32(level), n, 8)
	}
	binary.LittleEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst
}

package parquetio

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// writeOther gives a leaf to arrow-go a page at a time: left alone, it looks
// at a page's size only after 1,024 values, however large they are.
func writeOther(out file.ColumnChunkWriter, paths []path) error {
	ctx := pqarrow.NewArrowWriteContext(context.Background(), nil)
	s, info := shredder{spaced: true}, out.LevelInfo()
	var defs, reps []int16
	for _, p := range paths {
		err := eachPage(p, func(from, to int) error {
			s.reset()
			s.shred(p, from, to, 0, 0, 0)
			defs, reps = defs[:0], reps[:0]
			for _, r := range s.levels {
				defs = appendRepeated(defs, r.def, int(r.n))
				if info.RepLevel > 0 {
					reps = appendRepeated(reps, r.rep, int(r.n))
				}
			}
			values, err := s.values(p.leaf(), info)
			if err != nil {
				return err
			}
			return pqarrow.WriteArrowToColumn(ctx, out, values, defs, reps, !p[len(p)-1].required)
		})
		if err != nil {
			return err
		}
	}
	return out.Close()
}

// values returns the shredded slots of leaf, null wherever the levels say so:
// arrow-go misplaces decimals whose struct alone is null.
func (s *shredder) values(leaf arrow.Array, info file.LevelInfo) (arrow.Array, error) {
	parts := []arrow.Array{array.NewSlice(leaf, 0, 0)}
	for _, kept := range s.spans {
		parts = append(parts, array.NewSlice(leaf, int64(kept.from), int64(kept.to)))
	}
	values := parts[len(parts)-1]
	if len(parts) > 2 {
		var err error
		if values, err = array.Concatenate(parts[1:], memory.DefaultAllocator); err != nil {
			return nil, err
		}
	}
	if values.DataType().ID() == arrow.NULL {
		return values, nil
	}
	data := values.Data()
	valid, at, nulls := make([]byte, (data.Offset()+data.Len()+7)/8), data.Offset(), 0
	for _, r := range s.levels {
		if r.def == info.DefLevel {
			bitutil.SetBitsTo(valid, int64(at), int64(r.n), true)
			at += int(r.n)
		} else if r.def >= info.RepeatedAncestorDefLevel {
			at, nulls = at+int(r.n), nulls+int(r.n)
		}
	}
	buffers := append([]*memory.Buffer{memory.NewBufferBytes(valid)}, data.Buffers()[1:]...)
	stored := storedField(arrow.Field{Type: data.DataType()}).Type
	return array.MakeFromData(array.NewData(stored, data.Len(), buffers, nil, nulls, data.Offset())), nil
}

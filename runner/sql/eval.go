package sql

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/compute"
	"github.com/apache/arrow-go/v18/arrow/memory"
)

// Eval returns an array for each expression. The batch needs only the columns
// in Reads, in any order.
func (e *Exprs) Eval(ctx context.Context, batch arrow.RecordBatch) ([]arrow.Array, error) {
	computed, err := e.compute(ctx, batch)
	if err != nil {
		return nil, err
	}
	return e.assemble(batch, computed)
}

func (e *Exprs) compute(ctx context.Context, batch arrow.RecordBatch) ([]arrow.Array, error) {
	if e.query == nil {
		return nil, nil
	}
	out, err := e.query.Collect(ctx, Batches(e.disguise(batch)))
	if err != nil {
		return nil, err
	}
	if out.NumRows() != batch.NumRows() {
		return nil, fmt.Errorf("an expression gave %d values for %d rows", out.NumRows(), batch.NumRows())
	}
	return out.Columns(), nil
}

// disguise gives the batch the columns that only the query knows.
func (e *Exprs) disguise(batch arrow.RecordBatch) arrow.RecordBatch {
	if len(e.media) == 0 && !e.numbered {
		return batch
	}
	fields, arrays := batch.Schema().Fields(), slices.Clone(batch.Columns())
	for i, f := range fields {
		if slices.Contains(e.media, f.Name) {
			b := array.NewBooleanBuilder(memory.DefaultAllocator)
			for row := range arrays[i].Len() {
				b.AppendValues([]bool{true}, []bool{arrays[i].IsValid(row)})
			}
			fields[i], arrays[i] = arrow.Field{Name: f.Name, Type: b.Type()}, b.NewArray()
		}
	}
	if e.numbered {
		b := array.NewInt64Builder(memory.DefaultAllocator)
		for row := range batch.NumRows() {
			b.Append(row)
		}
		fields, arrays = append(fields, arrow.Field{Name: rowNumber, Type: b.Type()}), append(arrays, b.NewArray())
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, batch.NumRows())
}

func (e *Exprs) assemble(batch arrow.RecordBatch, computed []arrow.Array) (out []arrow.Array, err error) {
	out = make([]arrow.Array, len(e.fields))
	for i, name := range e.bare {
		if name == "" {
			out[i], computed = computed[0], computed[1:]
		} else if out[i], err = column(batch, name); err != nil {
			return nil, err
		} else if e.toFloats {
			if out[i], err = compute.CastArray(context.Background(), out[i], compute.UnsafeCastOptions(e.fields[i].Type)); err != nil {
				return nil, err
			}
		}
	}
	return out, nil
}

// RowError is the failure of an expression on one row of a batch.
type RowError struct {
	Row int
	Err error
}

// EvalRows is Eval, but a value that an expression cannot take fails only its
// own row. Those rows are listed in order, and their computed values are null.
func (e *Exprs) EvalRows(ctx context.Context, batch arrow.RecordBatch) ([]arrow.Array, []RowError, error) {
	var parts [][]arrow.Array
	var failed []RowError
	var narrow func(rows arrow.RecordBatch, first int64) error
	narrow = func(rows arrow.RecordBatch, first int64) error {
		computed, err := e.compute(ctx, rows)
		if n := rows.NumRows(); IsDataError(err) && n > 1 {
			// Narrow parts save the tries between when most rows are bad.
			step := (n + 7) / 8
			for from := int64(0); from < n; from += step {
				if err := narrow(rows.NewSlice(from, min(from+step, n)), first+from); err != nil {
					return err
				}
			}
			return nil
		} else if IsDataError(err) && n == 1 {
			failed = append(failed, RowError{int(first), err})
			for _, f := range e.query.Schema().Fields() {
				b := array.NewBuilder(memory.DefaultAllocator, f.Type)
				b.AppendNull()
				computed = append(computed, b.NewArray())
			}
		} else if err != nil {
			return err
		}
		parts = append(parts, computed)
		return nil
	}
	if err := narrow(batch, 0); err != nil {
		return nil, nil, err
	}
	computed := parts[0]
	for c := 0; c < len(computed) && len(parts) > 1; c++ {
		pieces := make([]arrow.Array, len(parts))
		for i, part := range parts {
			pieces[i] = part[c]
		}
		var err error
		if computed[c], err = array.Concatenate(pieces, memory.DefaultAllocator); err != nil {
			return nil, nil, err
		}
	}
	out, err := e.assemble(batch, computed)
	return out, failed, err
}

package udf

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"headrace.dev/headrace/udf/internal/codec"
	"headrace.dev/headrace/udf/protocol"
)

// Source defines a source of rows, which are structs. Planning calls splits
// once, and runners call read for each split, which reaches them as JSON.
func Source[Split, Out any](name string, splits func(context.Context) iter.Seq2[Split, error], read func(context.Context, Split) iter.Seq2[Out, error], options ...Option) Function {
	method, encoder, err := typed[Split, Out](name, protocol.Source)
	return source(method, err, splits, options, func(c *call, split Split) error {
		return generate(c, 1, encoder, func(ctx context.Context, _ int) (iter.Seq2[Out, error], error) { return read(ctx, split), nil })
	})
}

// BatchSource is Source for a function that reads record batches of the schema.
func BatchSource[Split any](name string, schema *arrow.Schema, splits func(context.Context) iter.Seq2[Split, error], read func(context.Context, Split) iter.Seq2[arrow.RecordBatch, error], options ...Option) Function {
	row := arrow.StructOf(schema.Fields()...)
	method := protocol.Method{Name: name, Kind: protocol.Source, Params: []protocol.Param{{Name: "split"}}}
	method.Returns = &protocol.Type{Type: row, Nullable: true}
	return source(method, nil, splits, options, func(c *call, split Split) error { return generateBatches(c, row, read(c.ctx, split)) })
}

func source[Split any](method protocol.Method, err error, splits func(context.Context) iter.Seq2[Split, error], options []Option, read func(*call, Split) error) Function {
	return define(method, err, handlers{
		protocol.OpSplits: func(c *call) error {
			text, err := codec.NewEncoder(reflect.TypeFor[string]())
			if err != nil {
				return err
			}
			return generate(c, 1, text, func(ctx context.Context, _ int) (iter.Seq2[string, error], error) { return asJSON(splits(ctx)), nil })
		},
		protocol.OpRead: func(c *call) error {
			var split Split
			if err := json.Unmarshal(c.Value, &split); err != nil {
				return fatal(fmt.Errorf("reading the split %s: %w", c.Value, err))
			}
			return read(c, split)
		},
	}, options)
}

func asJSON[T any](values iter.Seq2[T, error]) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for value, err := range values {
			var text []byte
			if err == nil {
				text, err = json.Marshal(value)
			}
			if !yield(string(text), err) {
				return
			}
		}
	}
}

// generateBatches is generate for one row whose values come as record batches.
func generateBatches(c *call, row *arrow.StructType, batches iter.Seq2[arrow.RecordBatch, error]) error {
	return open(c, func(cur *cursor, more func() bool) error {
		skip, dropped := c.Skip, false
		err := guarded(func() error {
			cur.call.at(0)
			for batch, err := range batches {
				if cur.call.beat(); err != nil {
					return err
				}
				values := arrow.Array(array.RecordToStructArray(batch))
				if values, err = conform(values, row); err != nil {
					return err
				}
				skipped := min(skip, int64(values.Len()))
				if skip -= skipped; skipped == int64(values.Len()) {
					continue
				}
				values = array.NewSlice(values, skipped, int64(values.Len()))
				if err := cur.call.write(values, int32Column(make([]int32, values.Len()))); err != nil {
					return err
				}
				if dropped = !more(); dropped {
					return nil
				}
				cur.call.at(0)
			}
			return nil
		})
		if dropped {
			return nil
		} else if err != nil {
			cur.call.fail(0, err)
		}
		cur.call.reply.Done = 1
		return cur.call.write(array.MakeArrayOfNull(memory.DefaultAllocator, row, 0), int32Column(nil))
	})
}

// conform gives rows the declared type, from which theirs may differ in what is nullable.
func conform(rows arrow.Array, declared *arrow.StructType) (arrow.Array, error) {
	same := func(a, b arrow.Field) bool { return a.Name == b.Name && arrow.TypeEqual(a.Type, b.Type) }
	if !slices.EqualFunc(rows.DataType().(*arrow.StructType).Fields(), declared.Fields(), same) {
		return nil, invalid(fmt.Errorf("yielded %s where %s is declared", rows.DataType(), declared))
	}
	return array.MakeFromData(array.NewData(declared, rows.Len(), rows.Data().Buffers(), rows.Data().Children(), 0, 0)), nil
}

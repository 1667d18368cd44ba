package steps

import (
	"bytes"
	"context"
	"iter"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"headrace.dev/headrace/api/v1alpha1"
	"headrace.dev/headrace/internal/columns"
	"headrace.dev/headrace/runner/op"
	"headrace.dev/headrace/runner/packed"
	"headrace.dev/headrace/runner/sql"
)

// topStep keeps the first rows of each group. Distinct is a top of one.
//
// Rows cross the shuffle packed, beside their key and their rank: bytes that
// sort as orderBy does. So DuckDB never sees a row, however large, and every
// type comes back as it went in. Ties go to the row that came first.
type topStep struct {
	shuffled
	// exprs are the keys, then the rank if there is an order.
	exprs *sql.Exprs
	keys  int
	count int64
	// ungrouped leaves alone the rows whose only key is null.
	ungrouped bool
	sortBy    string
	sorted    func() (*sql.Query, error)
}

var (
	rankedSchema = arrow.NewSchema([]arrow.Field{
		{Name: "key", Type: arrow.BinaryTypes.Binary}, {Name: "rank", Type: arrow.BinaryTypes.Binary},
		{Name: "row", Type: arrow.BinaryTypes.Binary},
	}, nil)
	placedSchema = arrow.NewSchema(append(rankedSchema.Fields()[:2], arrow.Field{Name: "place", Type: arrow.PrimitiveTypes.Int64}), nil)
)

func bindTop(ctx context.Context, env *Env, spec *v1alpha1.TopStep, in op.Input) (op.Step, error) {
	keys, err := env.SQL.ParseList(ctx, in.Schema, exprTexts(spec.By))
	if err != nil {
		return nil, err
	}
	return newTop(ctx, env, keys, spec.OrderBy, spec.Count, in)
}

func bindDistinct(ctx context.Context, env *Env, spec *v1alpha1.DistinctStep, in op.Input) (op.Step, error) {
	by := exprTexts(spec.By)
	if len(by) == 0 {
		by = columns.Names(in.Schema)
	}
	keys, err := env.SQL.ParseList(ctx, in.Schema, by)
	if err != nil {
		return nil, err
	}
	return newTop(ctx, env, keys, spec.OrderBy, 1, in)
}

func newTop(ctx context.Context, env *Env, keys []sql.Node, orderBy []v1alpha1.Expr, count int64, in op.Input) (*topStep, error) {
	t := &topStep{shuffled: passThrough(env, in), keys: len(keys), count: count, sortBy: "key, rank, place"}
	nodes := keys
	if len(orderBy) > 0 {
		rank, err := env.SQL.ParseRank(ctx, in.Schema, exprTexts(orderBy))
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, rank)
	}
	var err error
	if t.exprs, err = env.SQL.BindNodes(ctx, in.Schema, nodes); err != nil {
		return nil, err
	}
	t.spreadBy(t.exprs, t.keys)
	t.exchange.Schema = rankedSchema
	t.sorted = sync.OnceValues(func() (*sql.Query, error) {
		return env.SQL.Prepare(context.WithoutCancel(ctx), "SELECT key, place FROM ranked ORDER BY "+t.sortBy, sql.Table{Name: "ranked", Schema: placedSchema})
	})
	return t, packed.Check(append(t.exprs.Fields(), t.shape.Adds...)...)
}

func (t *topStep) Scatter(_ context.Context, _ *op.Attempt, emit scatterFunc) (op.Scatterer, error) {
	carried := arrow.NewSchema(t.shape.Adds, nil)
	leaders := &leaders{count: t.count}
	out := &rankedRows{emit: emit, single: t.exchange.Spread == op.Single}
	reducing := true
	var key, whole []byte
	write := func(ctx context.Context, batch arrow.RecordBatch, reject op.RejectFunc) error {
		values, good, err := screenRows(ctx, t.exprs, batch, reject)
		if err != nil {
			return err
		}
		if batch, err = columns.Project(batch, carried); err != nil {
			return err
		}
		keyOf, pack := packed.Keys(values[:t.keys]), packed.Rows(batch.Columns())
		rankOf := func(int) []byte { return nil }
		if len(values) > t.keys {
			rankOf = values[t.keys].(*array.Binary).Value
		}
		for _, row := range good {
			key = keyOf(key[:0], int(row))
			if !reducing {
				whole = pack(whole[:0], int(row))
				if err := out.add(key, rankOf(int(row)), whole); err != nil {
					return err
				}
				continue
			}
			leaders.offer(key, rankOf(int(row)), t.ungrouped && values[0].IsNull(int(row)), pack, int(row))
			// One group of a few large frames is worth more room: passing them on would keep nothing out.
			full := leaders.size > t.share() && (len(leaders.groups) > 1 || leaders.size > 4*t.share())
			if reducing = !leaders.futile(); full || !reducing {
				if err := leaders.flush(out); err != nil {
					return err
				}
			}
		}
		return nil
	}
	return &scatterer{write, func(context.Context) error {
		if err := leaders.flush(out); err != nil {
			return err
		}
		return out.flush()
	}}, nil
}

func (t *topStep) Gather(ctx context.Context, _ *op.Attempt, in iter.Seq2[arrow.RecordBatch, error], emit func(arrow.RecordBatch) error) error {
	if t.count > 1 {
		return t.bySorting(ctx, in, emit)
	}
	f := &firsts{log: packed.NewLog(t.env.TempDir, t.share()/2), room: t.share() / 2}
	defer f.log.Close()
	if err := t.bySorting(ctx, f.sift(in), emit); err != nil {
		return err
	}
	return f.give(newUnpacker(t.shape.Adds, emit))
}

func (t *topStep) bySorting(ctx context.Context, in iter.Seq2[arrow.RecordBatch, error], emit func(arrow.RecordBatch) error) error {
	var group []byte
	seen := int64(0)
	return t.pick(ctx, in, emit, func(key []byte) (bool, error) {
		if !bytes.Equal(key, group) {
			group, seen = append(group[:0], key...), 0
		}
		seen++
		return seen <= t.count, nil
	})
}

// pick puts the rows aside, has DuckDB sort their places, and emits those that keep accepts.
func (t *topStep) pick(ctx context.Context, in iter.Seq2[arrow.RecordBatch, error], emit func(arrow.RecordBatch) error, keep func(key []byte) (bool, error)) error {
	sorted, err := t.sorted()
	if err != nil {
		return err
	}
	log := packed.NewLog(t.env.TempDir, t.share())
	defer log.Close()
	placed := mapBatches(in, func(batch arrow.RecordBatch) (arrow.RecordBatch, error) {
		rows, places := batch.Column(2).(*array.Binary), array.NewInt64Builder(memory.DefaultAllocator)
		for i := range rows.Len() {
			place, err := log.Append(rows.Value(i))
			if err != nil {
				return nil, err
			}
			places.Append(place)
		}
		return columns.NewBatch(placedSchema, []arrow.Array{batch.Column(0), batch.Column(1), places.NewArray()}, rows.Len())
	})
	reader, out := log.Reader(), newUnpacker(t.shape.Adds, emit)
	err = eachBatch(sorted.Reduce(ctx, placed), func(batch arrow.RecordBatch) error {
		keys := batch.Column(0).(*array.Binary)
		for i, place := range batch.Column(1).(*array.Int64).Int64Values() {
			if ok, err := keep(keys.Value(i)); err != nil {
				return err
			} else if !ok {
				continue
			}
			row, err := reader.Row(place)
			if err != nil {
				return err
			}
			if err := out.add(row); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return out.flush()
}

package steps

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"headrace.dev/headrace/api/v1alpha1"
	"headrace.dev/headrace/internal/columns"
	"headrace.dev/headrace/runner/exchange"
	"headrace.dev/headrace/runner/op"
	"headrace.dev/headrace/runner/packed"
	"headrace.dev/headrace/runner/sql"
	"headrace.dev/headrace/udf/host"
	"headrace.dev/headrace/udf/protocol"
)

// sqlStep runs a query over all the rows, or over each part of them.
type sqlStep struct {
	shuffled
	script *sql.BoundScript
	// partition is nil without partitionBy.
	partition *sql.Exprs
	functions []string
}

// attemptKey finds the attempt in the context that a query's functions are called with.
type attemptKey struct{}

func bindSQL(ctx context.Context, env *Env, spec *v1alpha1.SQLStep, in op.Input) (op.Step, error) {
	script, err := env.SQL.ParseScript(ctx, spec.Query)
	if err != nil {
		return nil, err
	}
	s := &sqlStep{env: env}
	functions, unfit, err := s.bindFunctions(ctx, script.Calls())
	if err != nil {
		return nil, err
	}
	if s.script, err = script.Bind(ctx, in.Schema, functions); err != nil {
		return nil, fmt.Errorf("%w%s", err, unfit)
	}
	schema := arrow.NewSchema(s.script.Reads, nil)
	s.shape = op.Shape{Reads: columns.Names(schema), Adds: s.script.Fields, Only: true}
	s.exchange = op.Exchange{Schema: schema, Spread: op.Single}
	if len(spec.PartitionBy) == 0 {
		if script.Rowwise(ctx, s.script) {
			// Any grouping suits such a query, so it needs no shuffle where grouping by path needs none.
			s.exchange.Spread, s.exchange.Keys = op.Evenly, []string{"path"}
		}
		return s, nil
	}
	if s.partition, err = env.SQL.BindAll(ctx, in.Schema, exprTexts(spec.PartitionBy)); err != nil {
		return nil, err
	}
	s.exchange.Spread = op.ByKey
	s.spreadBy(s.partition, len(s.partition.Fields()))
	return s, packed.Check(s.partition.Fields()...)
}

// bindFunctions finds the scalar Functions that the query calls. unfit says
// which others it names, for when DuckDB has no function of that name either.
func (s *sqlStep) bindFunctions(ctx context.Context, calls map[string][]int) (found []sql.Function, unfit string, err error) {
	for _, name := range s.env.Functions.Names() {
		spelled := strings.ReplaceAll(name, "-", "_")
		if calls[spelled] == nil {
			continue
		}
		function, err := s.env.Functions.Lookup(ctx, name, nil)
		if err != nil {
			return nil, "", err
		}
		method, err := host.FindMethod(name, function.Signature, "")
		if err != nil {
			return nil, "", err
		}
		if method.Kind != protocol.Row && method.Kind != protocol.Batch || columns.IsMedia(method.Returns.Field) {
			unfit += fmt.Sprintf("\nSQL cannot call the Function %s: it takes only row and batch functions that return no decoded media", name)
			continue
		}
		for _, n := range calls[spelled] {
			if err := host.CheckArgs(method, n); err != nil {
				return nil, "", fmt.Errorf("function %s: %w", name, err)
			}
		}
		call := func(ctx context.Context, args arrow.RecordBatch) (arrow.Array, error) {
			result, err := runOnPool(ctx, ctx.Value(attemptKey{}).(*op.Attempt), function, func(pool *host.Pool, task host.Task) (host.Result, error) {
				return pool.Call(ctx, method.Name, task, args)
			})
			if err != nil || len(result.Errors) == 0 || method.KeepNull {
				return result.Values, err
			}
			// Within a query, a call belongs to no one input row that could be rejected.
			var values []string
			for _, column := range args.Columns() {
				values = append(values, column.ValueStr(result.Errors[0].Row))
			}
			return nil, groupFailure(result.Errors[0], fmt.Sprintf("with the arguments %.200q", values))
		}
		found = append(found, sql.Function{Name: spelled, Arities: calls[spelled], Returns: method.Returns.Type, Call: call})
		s.functions = append(s.functions, name)
	}
	return found, unfit, nil
}

func (s *sqlStep) Functions() []string { return s.functions }

func (s *sqlStep) Scatter(_ context.Context, _ *op.Attempt, emit scatterFunc) (op.Scatterer, error) {
	if s.exchange.Spread == op.Evenly {
		emit = dealInOrder(emit)
	}
	return &scatterer{write: func(ctx context.Context, batch arrow.RecordBatch, reject op.RejectFunc) error {
		read, err := columns.Project(batch, s.exchange.Schema)
		if err != nil {
			return err
		}
		if s.partition == nil {
			return emit(0, read)
		}
		keys, good, err := screenRows(ctx, s.partition, batch, reject)
		if err != nil {
			return err
		}
		return scatterRows(read, good, keys, emit)
	}}, nil
}

// dealInOrder fills the buckets one after another, so that the rows keep their
// order. Their number is not known, so each bucket takes a twelfth of those before it.
func dealInOrder(emit scatterFunc) scatterFunc {
	bucket, seen, end := 0, int64(0), int64(1)
	return func(_ int, batch arrow.RecordBatch) error {
		for from := int64(0); from < batch.NumRows(); {
			if seen == end {
				bucket, end = min(bucket+1, op.Buckets-1), end+1+end/12
			}
			n := min(end-seen, batch.NumRows()-from)
			if err := emit(bucket, batch.NewSlice(from, from+n)); err != nil {
				return err
			}
			from, seen = from+n, seen+n
		}
		return nil
	}
}

func (s *sqlStep) Gather(ctx context.Context, at *op.Attempt, in iter.Seq2[arrow.RecordBatch, error], emit func(arrow.RecordBatch) error) error {
	// A query may read its input more than once.
	spool, log := exchange.NewSpool(s.env.Env, s.script.Seen), packed.NewLog(s.env.TempDir, s.share())
	defer spool.Close()
	defer log.Close()
	empty := true
	err := eachBatch(in, func(batch arrow.RecordBatch) error {
		empty = empty && batch.NumRows() == 0
		seen, err := s.checkIn(batch, log)
		if err != nil {
			return err
		}
		return spool.Add(0, seen)
	})
	if err != nil || empty && s.exchange.Spread != op.Single {
		return err
	}
	reader := log.Reader()
	return eachBatch(s.script.Spilling().Run(context.WithValue(ctx, attemptKey{}, at), sql.Stream(spool.Batches())), func(batch arrow.RecordBatch) error {
		return s.checkOut(batch, reader, emit)
	})
}

// checkIn puts the values that the query only carries in the log, and leaves tickets in their place.
func (s *sqlStep) checkIn(batch arrow.RecordBatch, log *packed.Log) (arrow.RecordBatch, error) {
	arrays := slices.Clone(batch.Columns())
	var value []byte
	for i, f := range s.script.Seen.Fields() {
		if !sql.IsTicket(f.Type) {
			continue
		}
		pack, tickets := packed.Rows(arrays[i:i+1]), array.NewStructBuilder(memory.DefaultAllocator, f.Type.(*arrow.StructType))
		for row := range arrays[i].Len() {
			if arrays[i].IsNull(row) {
				tickets.AppendNull()
				continue
			}
			value = pack(value[:0], row)
			place, err := log.Append(value)
			if err != nil {
				return nil, err
			}
			tickets.Append(true)
			tickets.FieldBuilder(0).(*array.Int64Builder).Append(place)
		}
		arrays[i] = tickets.NewArray()
	}
	return columns.NewBatch(s.script.Seen, arrays, int(batch.NumRows()))
}

// checkOut exchanges a result's tickets for their values, a batch's worth at a time.
func (s *sqlStep) checkOut(batch arrow.RecordBatch, log *packed.Reader, emit func(arrow.RecordBatch) error) error {
	schema, values := arrow.NewSchema(s.shape.Adds, nil), map[int]*packed.Builder{}
	for i, column := range batch.Columns() {
		if sql.IsTicket(column.DataType()) {
			values[i] = packed.NewBuilder(s.shape.Adds[i : i+1])
		}
	}
	for from, rows := 0, int(batch.NumRows()); from < rows; {
		to, size := from, int64(0)
		if len(values) == 0 {
			to = rows
		}
		for ; to < rows && size < op.BatchBytes; to++ {
			size = 0
			for i, b := range values {
				if tickets := batch.Column(i).(*array.Struct); tickets.IsNull(to) {
					b.AppendNull()
				} else if value, err := log.Row(tickets.Field(0).(*array.Int64).Value(to)); err != nil {
					return err
				} else {
					b.Append(value)
				}
				size += b.Size()
			}
		}
		arrays := columns.Slice(batch.Columns(), from, to)
		for i, b := range values {
			arrays[i] = b.Finish()[0]
		}
		out, err := columns.NewBatch(schema, arrays, to-from)
		if err != nil {
			return err
		}
		if err := emit(out); err != nil {
			return err
		}
		from = to
	}
	return nil
}

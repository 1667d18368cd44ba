package steps

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"headrace.dev/headrace/api/v1alpha1"
	"headrace.dev/headrace/internal/columns"
	"headrace.dev/headrace/runner/functions"
	"headrace.dev/headrace/runner/op"
	"headrace.dev/headrace/runner/packed"
	"headrace.dev/headrace/runner/sql"
	"headrace.dev/headrace/udf/host"
	"headrace.dev/headrace/udf/protocol"
)

// aggregateCall is an aggregate function within a step.
type aggregateCall struct {
	function *functions.Function
	// Its arguments are the step's inputs from first up to end.
	first, end int
	result     arrow.Field
}

func bindAggregateCall(ctx context.Context, env *Env, spec v1alpha1.AggregateCall, schema *arrow.Schema, first int) (*aggregateCall, []sql.Node, error) {
	function, err := env.Functions.Lookup(ctx, spec.Function, spec.Init)
	if err != nil {
		return nil, nil, err
	}
	method, err := host.FindMethod(function.Name, function.Signature, "")
	if err != nil {
		return nil, nil, err
	}
	if method.Kind != protocol.Aggregate {
		return nil, nil, fmt.Errorf("function %s is a %s function, not an aggregate; use a call step", spec.Function, method.Kind)
	}
	args, err := env.SQL.ParseList(ctx, schema, argumentTexts(spec.Args))
	if err != nil {
		return nil, nil, err
	}
	if err := host.CheckArgs(method, len(args)); err != nil {
		return nil, nil, fmt.Errorf("function %s: %w", spec.Function, err)
	}
	for i := range args {
		args[i] = args[i].Named(fmt.Sprintf("#argument%d", first+i))
	}
	call := &aggregateCall{function: function, first: first, end: first + len(args), result: method.Returns.Field}
	call.result.Name, call.result.Nullable = spec.As, true
	return call, args, nil
}

// runOnPool does some work on a function's workers, and adds up its counters.
func runOnPool(ctx context.Context, at *op.Attempt, function *functions.Function, work func(*host.Pool, host.Task) (host.Result, error)) (host.Result, error) {
	pool, err := function.Pool(ctx)
	if err != nil {
		return host.Result{}, err
	}
	result, err := work(pool, taskOf(at))
	addCounters(at, result.Counters)
	return result, err
}

func (a *aggregateStep) Functions() []string {
	names := make([]string, len(a.calls))
	for i, call := range a.calls {
		names[i] = call.function.Name
	}
	return names
}

func (a *aggregateStep) Start(ctx context.Context) error {
	for _, call := range a.calls {
		pool, err := call.function.Pool(ctx)
		if err != nil {
			return err
		}
		pool.Warm()
	}
	return nil
}

// accumulate reduces a piece to rows of the exchange, or to nil if every row fails.
func (a *aggregateStep) accumulate(ctx context.Context, at *op.Attempt, batch arrow.RecordBatch, p piece) (arrow.RecordBatch, error) {
	places := everyRow(batch)
	for batch.NumRows() > 0 {
		groups, firsts := packed.Groups(packed.Keys(batch.Columns()[:a.keys]), int(batch.NumRows()))
		var states []arrow.Array
		var failed []*host.RowError
		for _, call := range a.calls {
			fields := a.inputSchema.Fields()[call.first:call.end]
			args := array.NewRecordBatch(arrow.NewSchema(fields, nil), batch.Columns()[call.first:call.end], batch.NumRows())
			result, err := runOnPool(ctx, at, call.function, func(pool *host.Pool, task host.Task) (host.Result, error) {
				return pool.Accumulate(ctx, task, args, groups, len(firsts))
			})
			if err != nil {
				return nil, err
			}
			if states, failed = append(states, result.Values), result.Errors; len(failed) > 0 {
				break
			}
		}
		if len(failed) == 0 {
			return a.withStates(ctx, batch, groups, firsts, states)
		}
		// A failed row counts in no aggregate, so the piece is done again without it.
		failures := make([]sql.RowError, len(failed))
		for i, f := range failed {
			failures[i] = sql.RowError{Row: f.Row, Err: f}
		}
		good, err := rejectFailed(func(row int, cause error) error { return p.reject(int64(places[row]), cause) }, failures, len(places))
		if err != nil {
			return nil, err
		}
		if batch, err = columns.TakeBatch(batch, good); err != nil {
			return nil, err
		}
		for i, row := range good {
			places[i] = places[row]
		}
		places = places[:len(good)]
	}
	return nil, nil
}

func (p piece) reject(row int64, cause error) error {
	i := 0
	for ; row >= p.batches[i].NumRows(); i++ {
		row -= p.batches[i].NumRows()
	}
	return p.rejects[i](int(row), cause)
}

// onlyCalls reports whether the partial query would give nothing but the keys, in the types that they have.
func (a *aggregateStep) onlyCalls() bool {
	return a.sqlInputs.NumFields() == a.keys && slices.EqualFunc(a.sqlInputs.Fields(), a.partial.Schema().Fields(),
		func(in, out arrow.Field) bool { return arrow.TypeEqual(in.Type, out.Type) })
}

// withStates puts each group's states beside its partial results, or else on its first row.
func (a *aggregateStep) withStates(ctx context.Context, batch arrow.RecordBatch, groups, firsts []int32, states []arrow.Array) (arrow.RecordBatch, error) {
	inputs := slices.Clone(batch.Columns()[:a.sqlInputs.NumFields()])
	if a.partial != nil && a.onlyCalls() {
		keys, err := columns.TakeBatch(array.NewRecordBatch(a.sqlInputs, inputs, batch.NumRows()), firsts)
		if err != nil {
			return nil, err
		}
		return columns.NewBatch(a.exchange.Schema, slices.Concat(keys.Columns(), states), len(firsts))
	}
	if a.partial != nil {
		numbers := array.NewInt32Builder(memory.DefaultAllocator)
		numbers.AppendValues(groups, nil)
		schema := arrow.NewSchema(append(a.sqlInputs.Fields(), arrow.Field{Name: groupColumn, Type: numbers.Type()}), nil)
		reduced, err := a.partial.Collect(ctx, sql.Batches(array.NewRecordBatch(schema, append(inputs, numbers.NewArray()), batch.NumRows())))
		if err != nil {
			return nil, err
		}
		return columns.NewBatch(a.exchange.Schema, slices.Concat(reduced.Columns(), states), int(reduced.NumRows()))
	}
	for _, state := range states {
		spread, next := array.NewBinaryBuilder(memory.DefaultAllocator, arrow.BinaryTypes.LargeBinary), int32(0)
		for _, group := range groups {
			if group == next {
				spread.Append(state.(*array.LargeBinary).Value(int(group)))
				next++
			} else {
				spread.AppendNull()
			}
		}
		inputs = append(inputs, spread.NewArray())
	}
	return columns.NewBatch(a.exchange.Schema, inputs, len(groups))
}

package steps

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"headrace.dev/headrace/api/v1alpha1"
	"headrace.dev/headrace/internal/columns"
	"headrace.dev/headrace/runner/op"
	"headrace.dev/headrace/runner/packed"
	"headrace.dev/headrace/runner/sql"
)

// aggregateStep gives a row for each group. Each task reduces its rows to
// partial results and states, which are merged after the shuffle.
type aggregateStep struct {
	shuffled
	keys int
	// inputs are the keys, the arguments of the SQL aggregates, then those of the calls.
	inputs      *sql.Exprs
	inputSchema *arrow.Schema
	// sqlInputs leaves out the calls' arguments.
	sqlInputs *arrow.Schema
	// partial is nil if the rows have to cross the shuffle unreduced.
	partial *sql.Query
	// merge gives the keys, the SQL columns, and the number of states of each group.
	merge *sql.Query
	calls []*aggregateCall
	// states lists the calls' states in the order of merge's groups.
	states *sql.Query
}

// groupColumn numbers the groups of a piece, for the calls.
const groupColumn = "#group"

func bindAggregate(ctx context.Context, env *Env, spec *v1alpha1.AggregateStep, in op.Input) (op.Step, error) {
	keys, err := env.SQL.ParseList(ctx, in.Schema, exprTexts(spec.By))
	if err != nil {
		return nil, err
	}
	var outputs []sql.Node
	for _, text := range spec.Columns {
		n, err := env.SQL.ParseIn(ctx, in.Schema, string(text))
		if err != nil {
			return nil, err
		}
		if n.Alias() == "" {
			return nil, fmt.Errorf("%q is not an aggregate", text)
		} else if in.Wanted(n.Alias()) {
			outputs = append(outputs, n)
		}
	}
	if len(keys)+len(spec.Columns)+len(spec.Calls) == 0 {
		return nil, errors.New("give at least one of by, columns and calls")
	}
	split, err := env.SQL.SplitAggregation(ctx, in.Schema, keys, outputs)
	if err != nil {
		return nil, err
	}
	a := &aggregateStep{env: env, shape: op.Shape{Only: true}, keys: len(keys)}
	nodes := split.Inputs
	for _, spec := range spec.Calls {
		if !in.Wanted(spec.As) {
			continue
		}
		call, args, err := bindAggregateCall(ctx, env, spec, in.Schema, len(nodes))
		if err != nil {
			return nil, err
		}
		a.calls, nodes = append(a.calls, call), append(nodes, args...)
	}
	if a.inputs, err = env.SQL.BindNodes(ctx, in.Schema, nodes); err != nil {
		return nil, err
	}
	fields := a.inputs.Fields()
	a.inputSchema, a.sqlInputs = arrow.NewSchema(fields, nil), arrow.NewSchema(fields[:len(split.Inputs)], nil)
	a.spreadBy(a.inputs, a.keys)
	if err := packed.Check(fields[:a.keys]...); err != nil {
		return nil, err
	}
	if err := a.prepare(ctx, split); err != nil {
		return nil, err
	}
	for i, n := range slices.Concat(keys, outputs) {
		f := a.merge.Schema().Field(i)
		if f.Name = n.Alias(); i < a.keys && a.inputs.Bare(i) == f.Name {
			a.shape.Copies = append(a.shape.Copies, f.Name)
		}
		a.shape.Adds = append(a.shape.Adds, f)
	}
	for _, call := range a.calls {
		a.shape.Adds = append(a.shape.Adds, call.result)
	}
	// An aggregate's constant arguments are not among the inputs, and could hold a subquery too.
	inputItems, ok := namedItems(a.inputs)
	if ok && len(a.calls) == 0 && split.Partial != nil && !slices.ContainsFunc(outputs, sql.Node.HasSubquery) {
		return directAggregate{a, inputItems, append(a.partialItems(split), "count(*)"), listed(" GROUP BY ", a.keyNames())}, nil
	}
	return a, nil
}

func (a *aggregateStep) keyNames() []string {
	keys := make([]string, a.keys)
	for i := range keys {
		keys[i] = sql.Quote(sql.KeyName(i))
	}
	return keys
}

func (a *aggregateStep) partialItems(split *sql.Aggregation) []string {
	if items := slices.Concat(a.keyNames(), split.Partial); len(items) > 0 {
		return items
	}
	return []string{`count(*) AS "#rows"`}
}

// listed writes a clause, unless it has no terms.
func listed(words string, terms []string) string {
	if len(terms) == 0 {
		return ""
	}
	return words + strings.Join(terms, ", ")
}

// prepare plans the queries on both sides of the shuffle.
func (a *aggregateStep) prepare(ctx context.Context, split *sql.Aggregation) (err error) {
	keys := a.keyNames()
	list := func(parts ...[]string) string { return strings.Join(slices.Concat(parts...), ", ") }

	crossing := a.sqlInputs.Fields()
	if split.Partial != nil {
		read, groups, order := a.sqlInputs, keys, ""
		if len(a.calls) > 0 {
			read = arrow.NewSchema(append(read.Fields(), arrow.Field{Name: groupColumn, Type: arrow.PrimitiveTypes.Int32}), nil)
			groups, order = append([]string{sql.Quote(groupColumn)}, keys...), " ORDER BY "+sql.Quote(groupColumn)
		}
		text := sql.Select(a.partialItems(split), sql.Input) + listed(" GROUP BY ", groups) + order
		if a.partial, err = a.env.SQL.Prepare(ctx, text, sql.Table{Name: sql.Input, Schema: read}); err != nil {
			return err
		}
		crossing = a.partial.Schema().Fields()
	}
	var states []string
	for i := range a.calls {
		name := fmt.Sprintf("#state%d", i)
		states = append(states, sql.Quote(name))
		crossing = append(crossing, arrow.Field{Name: name, Type: arrow.BinaryTypes.LargeBinary, Nullable: true})
	}
	a.exchange.Schema = arrow.NewSchema(crossing, nil)

	table, counted, order := sql.Table{Name: sql.Input, Schema: a.exchange.Schema}, "*", ""
	if len(a.calls) > 0 {
		counted, order = states[0], listed(" ORDER BY ", keys)
		if a.states, err = a.env.SQL.Prepare(ctx, "SELECT "+list(states)+" FROM input WHERE "+counted+" IS NOT NULL"+order, table); err != nil {
			return err
		}
	}
	a.merge, err = a.env.SQL.Prepare(ctx, fmt.Sprintf("SELECT %s FROM (SELECT %s FROM input%s)%s",
		list(keys, split.Outputs, []string{`"#count"`}), list(keys, split.Merge, []string{"count(" + counted + `) AS "#count"`}),
		listed(" GROUP BY ", keys), order), table)
	return err
}

func (a *aggregateStep) Explain() string {
	if a.partial == nil {
		return "an aggregate here needs all its rows at once, so they cross the shuffle unreduced"
	}
	return "each task reduces its rows before the shuffle"
}

// piece is rows that wait to be reduced together.
type piece struct {
	batches []arrow.RecordBatch
	// rejects has a function for each batch.
	rejects    []op.RejectFunc
	rows, size int64
}

const (
	// pieceRows is enough for a function's call to cost little beside its work.
	pieceRows = 256 << 10
	// leastBatch is what a batch counts for, since a few rows may keep a larger one in memory.
	leastBatch = 32 << 10
)

func (a *aggregateStep) Scatter(_ context.Context, at *op.Attempt, emit scatterFunc) (op.Scatterer, error) {
	var held piece
	flush := func(ctx context.Context) error {
		p := held
		if held = (piece{}); p.rows == 0 {
			return nil
		}
		return a.reduce(ctx, at, p, emit)
	}
	write := func(ctx context.Context, batch arrow.RecordBatch, reject op.RejectFunc) error {
		values, good, err := screenRows(ctx, a.inputs, batch, reject)
		if err != nil {
			return err
		}
		batch = array.NewRecordBatch(a.inputSchema, values, batch.NumRows())
		if len(good) < int(batch.NumRows()) {
			if batch, err = columns.TakeBatch(batch, good); err != nil {
				return err
			}
		}
		held.batches = append(held.batches, batch)
		if len(a.calls) > 0 {
			held.rejects = append(held.rejects, func(row int, cause error) error { return reject(int(good[row]), cause) })
		}
		held.rows += batch.NumRows()
		held.size += max(leastBatch, columns.Size(batch))
		if held.size >= a.share() || len(a.calls) > 0 && held.rows >= pieceRows || a.partial == nil && held.size >= op.BatchBytes {
			return flush(ctx)
		}
		return nil
	}
	return &scatterer{write, flush}, nil
}

func (a *aggregateStep) reduce(ctx context.Context, at *op.Attempt, p piece, emit scatterFunc) error {
	scatter := func(batch arrow.RecordBatch) error {
		batch, err := columns.NewBatch(a.exchange.Schema, batch.Columns(), int(batch.NumRows()))
		if err != nil {
			return err
		}
		return scatterRows(batch, everyRow(batch), batch.Columns()[:a.keys], emit)
	}
	if len(a.calls) == 0 && a.partial != nil {
		return eachBatch(a.partial.Run(ctx, sql.Batches(p.batches...)), scatter)
	}
	batch, err := columns.Concat(a.inputSchema, p.batches)
	if err == nil && len(a.calls) > 0 {
		batch, err = a.accumulate(ctx, at, batch, p)
	}
	if err != nil || batch == nil {
		return err
	}
	return scatter(batch)
}

package sql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// Exprs are expressions that are evaluated together, in one query, giving one
// value each for every row. They are safe for concurrent use.
type Exprs struct {
	fields []arrow.Field
	// bare has, for each expression, the column that it is, or "" if DuckDB computes it.
	bare []string
	// toFloats has Go convert the bare columns. DuckDB plans a query afresh for each batch, however few its rows.
	toFloats bool
	reads    [][]string
	// query computes the texts.
	query *Query
	texts []string
	// media are the columns of which DuckDB sees only the nulls.
	media    []string
	numbered bool
}

// rowNumber is the column that restores the order of rows after a subquery.
const rowNumber = "#row"

// BindAll binds a select list to a schema. A star gives several expressions.
func (db *DB) BindAll(ctx context.Context, schema *arrow.Schema, texts []string) (*Exprs, error) {
	nodes, err := db.ParseList(ctx, schema, texts)
	if err != nil {
		return nil, err
	}
	return db.BindNodes(ctx, schema, nodes)
}

// BindNodes is BindAll for parsed expressions, which are named by their aliases.
func (db *DB) BindNodes(ctx context.Context, schema *arrow.Schema, nodes []Node) (*Exprs, error) {
	return db.bind(ctx, schema, nodes, nil, "%s")
}

// bind writes each computed expression into the format wrap. A bare column is
// computed too if it lacks the type as.
func (db *DB) bind(ctx context.Context, schema *arrow.Schema, nodes []Node, as arrow.DataType, wrap string) (*Exprs, error) {
	e := &Exprs{fields: make([]arrow.Field, len(nodes)), bare: make([]string, len(nodes)), reads: make([][]string, len(nodes))}
	var computed []Node
	var texts []string
	calls := false
	for i, n := range nodes {
		if f, ok := bareColumn(schema, n); ok && (as == nil || arrow.TypeEqual(as, f.Type)) {
			e.fields[i], e.bare[i], e.reads[i] = f, f.Name, []string{f.Name}
			e.fields[i].Name = n.Alias()
			continue
		} else if ok && becomesFloats(f.Type, as) {
			e.fields[i], e.bare[i], e.reads[i] = arrow.Field{Name: n.Alias(), Type: as, Nullable: true}, f.Name, []string{f.Name}
			e.toFloats = true
			continue
		} else if name, plain := n.Column(); plain && !ok && !slices.Contains(valueWords, Fold(name)) {
			return nil, NoColumn(schema, name)
		}
		if scansInput(n) {
			return nil, errors.New("a subquery over input needs an sql step: this expression sees one row at a time")
		}
		read, err := columnsRead(schema, n)
		if err != nil {
			return nil, err
		}
		for _, f := range read.Fields() {
			e.reads[i] = append(e.reads[i], f.Name)
		}
		text, err := db.Format(ctx, n)
		if err != nil {
			return nil, err
		}
		computed, texts = append(computed, n), append(texts, fmt.Sprintf(wrap, text))
		calls = calls || n.has("FUNCTION") || n.has("WINDOW")
		e.numbered = e.numbered || n.has("SUBQUERY")
	}
	if len(computed) == 0 {
		return e, nil
	}

	e.texts = texts
	read, _ := columnsRead(schema, computed...)
	for _, f := range read.Fields() {
		if original, _ := Lookup(schema, f.Name); IsMedia(original) {
			e.media = append(e.media, f.Name)
		}
	}
	text := "SELECT " + strings.Join(texts, ", ") + " FROM input"
	if e.numbered {
		read = arrow.NewSchema(append(read.Fields(), arrow.Field{Name: rowNumber, Type: arrow.PrimitiveTypes.Int64}), nil)
		text += " ORDER BY " + Quote(rowNumber)
	}
	table := Table{Name: Input, Schema: read}
	if calls {
		if err := db.checkRowwise(ctx, table, texts); err != nil {
			return nil, explain(err, schema)
		}
	}
	var err error
	if e.query, err = db.Prepare(ctx, text, table); err != nil {
		return nil, explain(err, schema)
	}
	results := e.query.Schema().Fields()
	if len(results) != len(computed) {
		return nil, errors.New("an expression must give one column; list the columns in place of a star or COLUMNS")
	}
	for i, n := range nodes {
		if e.bare[i] == "" {
			e.fields[i], results = results[0], results[1:]
			e.fields[i].Name = n.Alias()
		}
	}
	return e, nil
}

// becomesFloats reports whether a cast only makes doubles of plain numbers, or of lists of them.
func becomesFloats(from, to arrow.DataType) bool {
	if from.ID() == arrow.LIST && to.ID() == arrow.LIST {
		from, to = from.(*arrow.ListType).Elem(), to.(*arrow.ListType).Elem()
	}
	return to.ID() == arrow.FLOAT64 && (arrow.IsInteger(from.ID()) || from.ID() == arrow.FLOAT32)
}

func scansInput(node Node) bool {
	return node.holds(func(n Node) bool { return n.text("type") == "BASE_TABLE" && Fold(n.text("table_name")) == Input })
}

// checkRowwise refuses what would depend on where batches happen to end. A
// WHERE clause forbids exactly that, also where a macro hides it.
func (db *DB) checkRowwise(ctx context.Context, table Table, texts []string) error {
	q, err := db.Prepare(ctx, "SELECT 1 FROM input WHERE "+strings.Join(texts, " IS NULL OR ")+" IS NULL", table)
	switch {
	case err == nil:
		q.Close()
	case strings.Contains(err.Error(), "cannot contain aggregates"):
		return errors.New("an aggregate function needs an aggregate or sql step: this expression sees one row at a time")
	case strings.Contains(err.Error(), "cannot contain window"):
		return errors.New("a window function needs an sql or top step: this expression sees one row at a time")
	case strings.Contains(err.Error(), "UNNEST not supported"):
		return errors.New("unnest needs an explode or sql step: this expression gives one value for each row")
	}
	return err
}

// Fields describe the results. One that is just a column keeps its metadata.
func (e *Exprs) Fields() []arrow.Field { return slices.Clone(e.fields) }

// Close frees the expressions before their database closes.
func (e *Exprs) Close() {
	if e.query != nil {
		e.query.Close()
	}
}

// Bare returns the column that expression i is, or "" if it computes something.
func (e *Exprs) Bare(i int) string { return e.bare[i] }

// Reads lists the columns that any of the expressions needs.
func (e *Exprs) Reads() []string {
	all := slices.Concat(e.reads...)
	slices.Sort(all)
	return slices.Compact(all)
}

// Expr is one bound expression. It is safe for concurrent use.
type Expr struct {
	exprs *Exprs
	node  Node
}

// Bind checks an expression against a schema, and prepares it.
func (db *DB) Bind(ctx context.Context, schema *arrow.Schema, expr string) (*Expr, error) {
	return db.BindAs(ctx, schema, expr, nil)
}

// BindAs is Bind with a cast to the SQL type of as. The result has that very
// Arrow type if SQL has one like it: a large string, for one, comes as a string.
func (db *DB) BindAs(ctx context.Context, schema *arrow.Schema, expr string, as arrow.DataType) (*Expr, error) {
	n, err := db.ParseIn(ctx, schema, expr)
	if err != nil {
		return nil, err
	}
	if n.class() == "STAR" {
		return nil, fmt.Errorf("%q is not a single expression", expr)
	}
	wrap := "%s"
	if as != nil {
		wrap = "CAST(%s AS " + strings.ReplaceAll(TypeName(as), "%", "%%") + ")"
	}
	exprs, err := db.bind(ctx, schema, []Node{n}, as, wrap)
	if err != nil {
		return nil, err
	}
	return &Expr{exprs, n}, nil
}

// BindNode is Bind for a parsed expression.
func (db *DB) BindNode(ctx context.Context, schema *arrow.Schema, n Node) (*Expr, error) {
	exprs, err := db.BindNodes(ctx, schema, []Node{n})
	if err != nil {
		return nil, err
	}
	return &Expr{exprs, n}, nil
}

// Field describes the result. It is named by its alias, its column or its text.
func (e *Expr) Field() arrow.Field { return e.exprs.fields[0] }

// Bare returns the column that the expression is, or "" if it computes something.
func (e *Expr) Bare() string { return e.exprs.bare[0] }

// Reads lists the columns that the expression needs.
func (e *Expr) Reads() []string { return e.exprs.Reads() }

// Eval returns a value for each row. The batch needs only the columns in Reads, in any order.
func (e *Expr) Eval(ctx context.Context, batch arrow.RecordBatch) (arrow.Array, error) {
	out, err := e.exprs.Eval(ctx, batch)
	if err != nil {
		return nil, err
	}
	return out[0], nil
}

// EvalRows is Eval, but a value that the expression cannot take fails only its
// own row. Those rows are listed in order, and their values are null.
func (e *Expr) EvalRows(ctx context.Context, batch arrow.RecordBatch) (arrow.Array, []RowError, error) {
	out, failed, err := e.exprs.EvalRows(ctx, batch)
	if err != nil {
		return nil, nil, err
	}
	return out[0], failed, nil
}

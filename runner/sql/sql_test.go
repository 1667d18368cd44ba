package sql_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"headrace.dev/headrace/internal/columns"
	"headrace.dev/headrace/internal/testenv/arrowtest"
	"headrace.dev/headrace/runner/sql"
)

func open(t testing.TB) *sql.DB {
	db := sql.Open(sql.Options{Threads: 2, Memory: 128 << 20, TempDir: t.TempDir()})
	t.Cleanup(func() { db.Close() })
	return db
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func fromJSON(t arrow.DataType, text string) arrow.Array {
	a, _, err := array.FromJSON(memory.DefaultAllocator, t, strings.NewReader(text))
	return must(a, err)
}

// batchOf takes a name, then an array, for each column.
func batchOf(pairs ...any) arrow.RecordBatch {
	var fields []arrow.Field
	var arrays []arrow.Array
	for pair := range slices.Chunk(pairs, 2) {
		a := pair[1].(arrow.Array)
		fields, arrays = append(fields, arrow.Field{Name: pair[0].(string), Type: a.DataType(), Nullable: true}), append(arrays, a)
	}
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), arrays, int64(arrays[0].Len()))
}

var (
	bigint  = arrow.PrimitiveTypes.Int64
	varchar = arrow.BinaryTypes.String
)

func sample() arrow.RecordBatch {
	meta := arrow.StructOf(arrow.Field{Name: "lang", Type: varchar, Nullable: true})
	b := batchOf("a", fromJSON(bigint, "[1,2,3]"), "b", fromJSON(bigint, "[10,20,null]"),
		"name", fromJSON(varchar, `["7","a string of more than twelve bytes","9"]`),
		"meta", fromJSON(meta, `[{"lang":"zh"},null,{"lang":"en"}]`), "unit price", fromJSON(bigint, "[5,6,7]"),
		"data", fromJSON(arrow.FixedSizeListOf(2, arrow.PrimitiveTypes.Uint8), "[[1,2],null,[5,6]]"))
	fields := b.Schema().Fields()
	fields[5] = columns.FixedTensorField("data", arrow.PrimitiveTypes.Uint8, 2)
	return array.NewRecordBatch(arrow.NewSchema(fields, nil), b.Columns(), 3)
}

func count(n int) arrow.RecordBatch {
	b := array.NewInt64Builder(memory.DefaultAllocator)
	for i := range n {
		b.Append(int64(i))
	}
	return batchOf("i", b.NewArray())
}

func TestExpressions(t *testing.T) {
	db, batch := open(t), sample()
	for _, c := range []struct{ expr, want, reads string }{
		{"a + b", "[11 22 (null)]", "a b"},
		{"A * 2 AS twice -- a comment", "[2 4 6]", "a"},
		{"meta.lang = 'zh'", "[true (null) false]", "meta"},
		{"name.length()", "[1 34 1]", "name"},
		{"input.a + 1", "[2 3 4]", "a"},
		{"unit price", "[5 6 7]", "unit price"},
		{`"unit price" - 5`, "[0 1 2]", "unit price"},
		{"'it''s'", `["it's" "it's" "it's"]`, ""},
		{"true", "[true true true]", ""},
		{"data IS NOT NULL", "[true false true]", "data"},
		{"list_transform([a, 5], lambda x: x + 1)", "[[2 6] [3 6] [4 6]]", "a"},
		{"(SELECT sum(r)::BIGINT FROM range(4) t(r) WHERE r >= a)", "[6 5 3]", "a"},
		{"a IN (1, 3, 5, 7, 9, 11, 13)", "[true false true]", "a"},
		{`'{"k": 4}'::JSON ->> 'k'`, `["4" "4" "4"]`, ""},
		{"strftime(to_timestamp(a), '%H:%M:%S')", `["00:00:01" "00:00:02" "00:00:03"]`, "a"},
	} {
		e, err := db.Bind(t.Context(), batch.Schema(), c.expr)
		if err != nil {
			t.Errorf("%s: %v", c.expr, err)
			continue
		}
		got := must(e.Eval(t.Context(), batch))
		if reads := strings.Join(e.Reads(), " "); got.String() != c.want || reads != c.reads {
			t.Errorf("%s = %s reading %q, want %s reading %q", c.expr, got, reads, c.want, c.reads)
		}
		if none := must(e.Eval(t.Context(), batch.NewSlice(0, 0))); none.Len() != 0 || !arrow.TypeEqual(none.DataType(), e.Field().Type) {
			t.Errorf("%s of no rows = %s", c.expr, none)
		}
	}
}

func TestBindErrors(t *testing.T) {
	db := open(t)
	for expr, want := range map[string]string{
		"nme":                           `no column "nme"; did you mean "name"?`,
		"upper(nme)":                    `no column "nme"; did you mean "name"?`,
		"mta.lang":                      `no column "mta"; did you mean "meta"?`,
		"meta.lng":                      "lng",
		"data[1]":                       "decoded media",
		"sum(a)":                        "aggregate or sql step",
		"geomean(a)":                    "aggregate or sql step",
		"row_number() OVER ()":          "window function",
		"unnest([a, b])":                "explode",
		"a, b":                          "not a single expression",
		"a FROM input":                  "not a single expression",
		"a LIMIT 1":                     "not a single expression",
		"a; SELECT 2":                   "one SELECT",
		"a +":                           "syntax error",
		"":                              "empty",
		"a + ?":                         "parameter",
		"(FROM headrace_scan(1))":       "not available",
		"(FROM query('SELECT 1'))":      "not available",
		"(SELECT count(*) FROM input)":  "one row at a time",
		"(FROM read_text('notes.txt'))": "not available",
		"getenv('HOME')":                "getenv",
	} {
		if _, err := db.Bind(t.Context(), sample().Schema(), expr); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", expr, err, want)
		}
	}
}

func TestSQLReachesNoFileOrExtension(t *testing.T) {
	db, file := open(t), filepath.Join(t.TempDir(), "private.csv")
	if err := os.WriteFile(file, []byte("x\n1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		"FROM " + sql.Literal(file), "FROM read_csv(" + sql.Literal(file) + ")",
		"COPY (SELECT 1) TO " + sql.Literal(file+".out"), "SET enable_external_access = true", "LOAD " + sql.Literal(file),
	} {
		q, err := db.Prepare(t.Context(), text)
		if err == nil {
			_, err = q.Collect(t.Context())
		}
		if err == nil || !strings.Contains(err.Error(), "configuration") {
			t.Errorf("%s: got %v, want a refusal", text, err)
		}
	}
}

func TestBareColumnsNeedNoDuckDB(t *testing.T) {
	db, batch := open(t), sample()
	e := must(db.BindAll(t.Context(), batch.Schema(), []string{"data AS frame", `"unit price"`, "NAME"}))
	out := must(e.Eval(t.Context(), batch))
	if f := e.Fields(); out[0] != batch.Column(5) || f[0].Name != "frame" || !sql.IsMedia(f[0]) || f[2].Name != "name" || db.Started() {
		t.Errorf("fields %v, started %v", f, db.Started())
	}
}

func TestSelectLists(t *testing.T) {
	db, batch := open(t), sample()
	for list, want := range map[string]string{
		"* EXCLUDE (name, meta) REPLACE (a + 1 AS a) RENAME (b AS c)": "a=[2 3 4] c=[10 20 (null)] unit price=[5 6 7] data=[[1 2] (null) [5 6]]",
		"COLUMNS('^[ab]$')":                     "a=[1 2 3] b=[10 20 (null)]",
		"meta.*; a+1":                           `lang=["zh" (null) "en"] a+1=[2 3 4]`,
		"a + 1 AS x; {v: x * 2} AS s; s.v AS y": "x=[2 3 4] s={[4 6 8]} y=[4 6 8]",
		"a AS x; [x + 1 FOR x IN [7]] AS l":     "x=[1 2 3] l=[[8] [8] [8]]",
		"b AS a; a AS b":                        "a=[10 20 (null)] b=[1 2 3]",

		"a AS x; list_transform([5], lambda X: x + 1) AS l":        "x=[1 2 3] l=[[6] [6] [6]]",
		"a AS x; (SELECT x FROM unnest([7]) t(x)) AS s":            "x=[1 2 3] s=[7 7 7]",
		"a AS x; (SELECT x + v FROM unnest([7]) t(v)) AS s":        "x=[1 2 3] s=[8 9 10]",
		"a AS x; x IN (SELECT x FROM unnest([2]) t(x)) AS s":       "x=[1 2 3] s=[false true false]",
		"a AS key; (SELECT key FROM json_each('{\"k\": 1}')) AS s": `key=[1 2 3] s=["k" "k" "k"]`,
	} {
		e, err := db.BindAll(t.Context(), batch.Schema(), strings.Split(list, "; "))
		if err != nil {
			t.Errorf("%s: %v", list, err)
			continue
		}
		var got []string
		for i, a := range must(e.Eval(t.Context(), batch)) {
			got = append(got, fmt.Sprintf("%s=%s", e.Fields()[i].Name, a))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %s, want %s", list, got, want)
		}
	}
}

func TestAliasesThatCannotBeReused(t *testing.T) {
	db, doubling := open(t), []string{"a + a AS x0"}
	for i := range 40 {
		doubling = append(doubling, fmt.Sprintf("x%d + x%[1]d AS x%d", i, i+1))
	}
	for want, list := range map[string][]string{
		"r is random":            {"random() AS r", "r < 0.5 AS train"},
		"too many uses":          doubling,
		`x reads the column "a"`: {"a + 1 AS x", "[x + a FOR a IN [5]] AS l"},
		`y reads the column "a"`: {"a + 1 AS y", "(SELECT y + a FROM unnest([7]) t(a)) AS s"},
	} {
		if _, err := db.BindAll(t.Context(), sample().Schema(), list); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestFilters(t *testing.T) {
	db := open(t)
	batch := batchOf("n", fromJSON(bigint, "[1,2,null]"), "s", fromJSON(varchar, `["7","x","9"]`),
		"d", fromJSON(arrow.PrimitiveTypes.Float64, "[0.5,1.5,2.5]"), "f", fromJSON(arrow.PrimitiveTypes.Float32, "[0.1,1,2]"))
	for expr, want := range map[string]string{
		"n > -3 AND (2 >= N AND s = '7')":           "[0] [{n > -3} {n <= 2} {s = 7}]",
		"d BETWEEN 1 AND 2.5":                       "[1 2] [{d >= 1} {d <= 2.5}]",
		"n = 1 OR s = 'x'":                          "[0 1] []",
		"NOT n > 1 AND n < 1.5 AND n <> 4":          "[0] []",
		"f <= 0.1 AND f < 0.5":                      "[0] [{f < 0.5}]",
		"regexp_matches(s, '^\\d$') AND s::INT > 8": "[2] []",
	} {
		f := must(db.BindFilter(t.Context(), batch.Schema(), expr))
		rows, failed, err := f.Rows(t.Context(), batch)
		if got := fmt.Sprint(rows, f.Bounds()); got != want || failed != nil || err != nil {
			t.Errorf("%s: got %s, want %s (%v, %v)", expr, got, want, failed, err)
		}
	}
	if _, err := db.BindFilter(t.Context(), batch.Schema(), "n + 1"); err == nil || !strings.Contains(err.Error(), "BIGINT") {
		t.Errorf("a number as a condition gave %v", err)
	}
}

func TestBadValuesFailOnlyTheirRows(t *testing.T) {
	db, batch := open(t), count(5000)
	e := must(db.BindAs(t.Context(), batch.Schema(), "CASE WHEN i % 2100 = 7 THEN 'A' || i ELSE i::VARCHAR END", bigint))
	if _, err := e.Eval(t.Context(), batch); !sql.IsDataError(err) {
		t.Fatalf("Eval gave %v", err)
	}
	got, failed, err := e.EvalRows(t.Context(), batch)
	if err != nil || len(failed) != 3 || got.NullN() != 3 {
		t.Fatalf("failed %v, error %v", failed, err)
	}
	for i, f := range failed {
		if f.Row != 7+2100*i || !strings.Contains(f.Err.Error(), fmt.Sprintf("A%d", f.Row)) {
			t.Errorf("row %d: %v", f.Row, f.Err)
		}
	}
	for i, v := range got.(*array.Int64).Int64Values() {
		if got.IsValid(i) && v != int64(i) {
			t.Fatalf("row %d is %d", i, v)
		}
	}
}

// These four give wrong answers, or crash, through DuckDB's own Arrow view.
func TestScansProjectFilterAndRepeat(t *testing.T) {
	db, batch := open(t), sample()
	table := sql.Table{Name: "t", Schema: arrow.NewSchema(batch.Schema().Fields()[:3], nil)}
	for text, want := range map[string]string{
		"SELECT b FROM t":             "[10 20 (null)]",
		"SELECT a FROM t WHERE a > 1": "[2 3]",
		"SELECT x.a * 10 + y.a FROM t x JOIN t y ON x.a + 1 = y.a ORDER BY 1": "[12 23]",
		"SELECT name FROM t": `["7" "a string of more than twelve bytes" "9"]`,
	} {
		q := must(db.Prepare(t.Context(), text, table))
		for range 2 {
			if got := must(q.Collect(t.Context(), sql.Batches(batch))).Column(0).String(); got != want {
				t.Errorf("%s: got %s, want %s", text, got, want)
			}
		}
	}
}

func TestConcurrentEvaluation(t *testing.T) {
	db, batch := open(t), count(9000)
	e := must(db.Bind(t.Context(), batch.Schema(), "i * 2"))
	var wg sync.WaitGroup
	for g := range int64(6) {
		wg.Go(func() {
			for range 10 {
				for i, v := range must(e.Eval(t.Context(), batch.NewSlice(g*999, 9000))).(*array.Int64).Int64Values() {
					if v != 2*(g*999+int64(i)) {
						t.Errorf("slice %d, row %d is %d", g, i, v)
						return
					}
				}
			}
		})
	}
	wg.Wait()
}

func TestStreamsStopAndFail(t *testing.T) {
	db, batch := open(t), count(10000)
	table := sql.Table{Name: "t", Schema: batch.Schema()}
	endless := sql.Stream(func(yield func(arrow.RecordBatch, error) bool) {
		for yield(batch, nil) {
		}
	})
	q := must(db.Prepare(t.Context(), "SELECT i + 1 FROM t", table))
	for b, err := range q.Run(t.Context(), endless) {
		if err != nil || b.Column(0).(*array.Int64).Value(0) != 1 {
			t.Fatal(b, err)
		}
		break
	}

	broken := io.EOF // as from a file that was cut short
	var last error
	for _, last = range q.Run(t.Context(), sql.Stream(func(yield func(arrow.RecordBatch, error) bool) {
		for i := 0; i < 500 && yield(batch, nil); i++ {
		}
		yield(nil, broken)
	})) {
	}
	if !errors.Is(last, broken) {
		t.Errorf("a failing source gave %v", last)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := must(db.Prepare(ctx, "SELECT sum(i) FROM t", table)).Collect(ctx, sql.Stream(func(yield func(arrow.RecordBatch, error) bool) {
		for yield(batch, nil) {
			cancel()
		}
	}))
	if !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled query gave %v", err)
	}
}

func BenchmarkEval(b *testing.B) {
	for _, rows := range []int{8, 32768} {
		b.Run(fmt.Sprint(rows), func(b *testing.B) {
			batch := count(rows)
			e := must(open(b).Bind(b.Context(), batch.Schema(), "i % 7 > 3"))
			for b.Loop() {
				must(e.Eval(b.Context(), batch))
			}
		})
	}
}

func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		db := sql.Open(sql.Options{})
		must(db.Prepare(b.Context(), "SELECT 1"))
		db.Close()
	}
}

func TestColumnsBecomeTheDoublesThatDuckDBMakes(t *testing.T) {
	db, random, types := open(t), rand.New(rand.NewPCG(1, 2)), arrow.PrimitiveTypes
	for _, number := range []arrow.DataType{types.Int8, types.Uint16, types.Int32, types.Int64, types.Uint64, types.Float32} {
		for _, cast := range [][2]arrow.DataType{{number, types.Float64}, {arrow.ListOf(number), arrow.ListOf(types.Float64)}} {
			for _, from := range []int64{0, 3, 64, 200} {
				batch := batchOf("x", arrowtest.Array(random, cast[0], 200)).NewSlice(from, 200)
				eval := func(text string) arrow.Array {
					return must(must(db.BindAs(t.Context(), batch.Schema(), text, cast[1])).Eval(t.Context(), batch))
				}
				if got, want := eval("x"), eval("coalesce(x, NULL)"); got.String() != want.String() {
					t.Errorf("%s from row %d: got %s, want %s", cast[0], from, got, want)
				}
			}
		}
	}
}

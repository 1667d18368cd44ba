package test

import (
	"fmt"
	"strings"
	"testing"

	"headrace.dev/headrace/internal/testenv"
)

// tableLines returns the output as sorted lines, in Python's spelling.
func tableLines(t *testing.T, p *testenv.Project) string {
	t.Helper()
	return strings.TrimSpace(string(testenv.Python(t, `
import sys, glob
sys.modules["numpy"] = None  # pyarrow does without, and starts in half the time
import pyarrow.parquet as pq
tables = [pq.ParquetFile(f).read() for f in glob.glob(sys.argv[1] + "/*.parquet")]
print(*tables[0].column_names)
print(*sorted(" ".join(map(str, row.values())) for table in tables for row in table.to_pylist()), sep="\n")
`, p.Path("out"))))
}

func wantLines(t *testing.T, p *testenv.Project, want string) {
	t.Helper()
	if got := strings.ReplaceAll(tableLines(t, p), "\n", "; "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestTableExamples(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]string{
		"aggregate-sum":   "team games total; blue 1 0; red 4 7",
		"aggregate-top-k": "category largest; laptops [2500.5, 1200.0, 1200.0]; returns []",
		"sql-function":    "total; 3; 9007199254740993; None",
	} {
		t.Run(name, func(t *testing.T) {
			p := testenv.Example(t, name)
			p.Run()
			wantLines(t, p, want)
		})
	}
}

const orders = `source:
  inline:
    rows:
      - {id: 1, shop: a, code: "7", tags: [x, z], h: 0}
      - {id: 2, shop: a, code: A17, tags: [], h: 7}
      - {id: 3, shop: b, code: "9", tags: null, h: 63}
      - {id: 4, shop: null, code: "7", tags: [w], h: null}
`

func TestTableSteps(t *testing.T) {
	t.Parallel()
	const shops = "source: {inline: {rows: [{shop: a, city: Oslo}, {shop: a, city: Rome}, {shop: null, city: Lima}]}}, using: [shop]"
	for _, c := range []struct{ steps, want string }{
		{`{explode: {column: tags, index: i}}, {select: [id, tags, i]}`, "id tags i; 1 x 0; 1 z 1; 4 w 0"},
		{`{derive: [id * 2 AS ID, ID + 1 AS next]}, {select: ["* EXCLUDE (tags, h, shop, code)"]}`, "ID next; 2 2; 4 3; 6 4; 8 5"},
		{`{filter: id > 9}, {aggregate: {columns: [count(*) AS rows, sum(id) AS total]}}`, "rows total; 0 None"},
		{`{filter: id > 9}, {aggregate: {by: [shop], columns: [count(*) AS rows]}}`, "shop rows"},
		{`{filter: id > 9}, {sql: {query: "SELECT count(*) AS rows FROM input"}}`, "rows; 0"},
		{`{aggregate: {by: ["upper(shop) AS s"], columns: ["s || count(*) AS a", "UPPER(shop) || max(id) AS b", "kurtosis_pop(length(s)) IS NULL AS c"]}}, {select: [a, b]}`, "a b; A2 A2; B1 B3; None None"},
		{`{aggregate: {by: [id % 2 AS odd], columns: ["regr_count(id % 2, 1) AS rows"]}}`, "odd rows; 0 2; 1 2"},
		{`{limit: 3}, {aggregate: {columns: [count(*) AS rows]}}`, "rows; 3"},
		{`{top: {orderBy: [id DESC], count: 4}}, {sql: {query: SELECT id FROM input}}, {limit: 2}`, "id; 3; 4"},
		{`{limit: 0}, {select: [id]}`, "id"},
		{`{distinct: {by: [code]}}, {select: [id]}`, "id; 1; 2; 3"},
		{`{distinct: {}}, {phase: {}}, {aggregate: {columns: [count(*) AS rows]}}`, "rows; 4"},
		// 0 is near 7, and 7 is near 63, but 0 is not near 63.
		{`{dedupe: {hash: h, maxDistance: 3}}, {select: [id]}`, "id; 1; 3; 4"},
		{`{dedupe: {hash: h, maxDistance: 3, orderBy: [code DESC]}}, {select: [id]}`, "id; 2; 4"},
		{`{join: {` + shops + `}}, {select: [id, city]}`, "id city; 1 Oslo; 1 Rome; 2 Oslo; 2 Rome"},
		{`{join: {` + shops + `}}, {select: [id]}`, "id; 1; 1; 2; 2"},
		{`{derive: ["'old' AS City"]}, {join: {` + shops + `}}, {sql: {query: "SELECT DISTINCT city FROM input"}}`, "city; Oslo; Rome"},
		{`{join: {` + shops + `, type: anti}}, {select: [id]}`, "id; 3; 4"},
		{`{join: {source: {inline: {rows: [{id: 2.0, w: 1}, {id: 2.5, w: 2}]}}, using: [id], type: left}}, {select: [id, w]}`, "id w; 1 None; 2 1; 3 None; 4 None"},
		{`{sql: {query: "SELECT shop, sum(id)::INT AS total FROM input GROUP BY ALL -- by shop", partitionBy: [shop]}}`, "shop total; None 4; a 3; b 3"},
		{`{sql: {query: "SELECT a.id, b.id AS other FROM input a JOIN input b USING (code) WHERE a.id < b.id"}}`, "id other; 1 4"},
	} {
		t.Run(c.steps, func(t *testing.T) {
			p := testenv.NewProject(t)
			p.Pipeline(orders + "steps: [" + c.steps + "]")
			p.Run()
			wantLines(t, p, c.want)
		})
	}
}

func TestTableMistakesAreNamedBeforeAnyWork(t *testing.T) {
	t.Parallel()
	for steps, want := range map[string]string{
		`{top: {by: [shoop], orderBy: [id], count: 1}}`:                   `no column "shoop"; did you mean "shop"?`,
		`{top: {orderBy: [cod DESC], count: 1}}`:                          `no column "cod"; did you mean "code"?`,
		`{aggregate: {by: [shop], columns: [sum(idd) AS s]}}`:             `no column "idd"; did you mean "id"?`,
		`{aggregate: {by: [shop], columns: [code]}}`:                      `column "code" must be listed in by`,
		`{aggregate: {by: [shop], columns: ["sum(sum(id)) OVER ()"]}}`:    "needs an sql step",
		`{explode: {column: shop}}`:                                       "VARCHAR, not a list",
		`{select: [id + 1 AS a, id AS a]}`:                                `two columns are named "a"`,
		`{dedupe: {hash: code}}`:                                          "hash must be an integer",
		`{join: {source: {inline: {rows: [{code: 7}]}}, using: [code]}}`:  `"code" is VARCHAR here, but BIGINT in the joined source`,
		`{join: {source: {inline: {rows: [{shops: a}]}}, using: [shop]}}`: `the joined source has no column "shop"`,
		`{sql: {query: "SELECT shoop FROM input"}}`:                       `no column "shoop"; did you mean "shop"?`,
		`{sql: {query: "FROM read_text('pipeline.yaml')"}}`:               "read_text() is not available",
		`{sql: {query: "FROM 'data.csv'"}}`:                               "data.csv",
		`{sql: {query: "DROP VIEW input"}}`:                               "one SELECT",
	} {
		p := testenv.NewProject(t)
		p.Pipeline(orders + "steps: [" + steps + "]")
		p.Fail("step 1", want)
	}
}

const pickyAggregate = `
class Picky:
    def __init__(self, bad=None):
        self.bad, self.seen = bad, []
    def aggregate_state(self):
        return self.seen
    def accumulate(self, value: int):
        if value == self.bad:
            raise ValueError(f"no {value}")
        self.seen.append(value)
    def merge(self, other):
        self.seen += other
    def finish(self) -> int:
        return sum(self.seen) // (self.bad != -1)
`

func TestABadRowIsRejectedAloneInEveryTableStep(t *testing.T) {
	t.Parallel()
	const picky = `calls: [{function: picky, args: [id], as: a}, {function: picky, init: {bad: 2}, args: [id], as: b}]`
	for _, c := range []struct{ step, want, cause string }{
		{`{select: ["code::INT AS c"]}`, "c; 7; 7; 9", "A17"},
		{`{filter: "code::INT > 7"}, {select: [id]}`, "id; 3", "A17"},
		{`{aggregate: {columns: ["sum(code::INT) AS s", count(*) AS rows]}}`, "s rows; 23 3", "A17"},
		{`{aggregate: {columns: ["median(code::INT) AS m"]}}`, "m; 7.0", "A17"},
		{`{top: {orderBy: ["code::INT DESC"], count: 2}}, {select: [id]}`, "id; 1; 3", "A17"},
		{`{sql: {query: SELECT id FROM input, partitionBy: ["code::INT"]}}`, "id; 1; 3; 4", "A17"},
		{`{aggregate: {by: [code], columns: [count(*) AS rows], ` + picky + `}}`, "code rows a b; 7 2 5 5; 9 1 3 3", "no 2"},
		{`{aggregate: {columns: [median(id) AS m], ` + picky + `}}`, "m a b; 3.0 8 8", "no 2"},
	} {
		t.Run(c.step, func(t *testing.T) {
			p := testenv.NewProject(t)
			p.Pipeline(orders+"maxRejects: 1\nsteps: ["+c.step+"]", testenv.Function("picky", "Picky", pickyAggregate))
			p.Run()
			wantLines(t, p, c.want)
			if r := p.Rejects(); len(r) != 1 || !strings.Contains(r[0].Error, c.cause) || !strings.Contains(r[0].Input, "2") {
				t.Errorf("rejects: %+v", r)
			}
		})
	}
}

func TestFunctionFailuresWithNoOneRowStopTheRun(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	p.Pipeline(orders+"steps: [{filter: id = 3}, {aggregate: {by: [shop], calls: [{function: picky, init: {bad: -1}, args: [id], as: a}]}}]",
		testenv.Function("picky", "Picky", pickyAggregate))
	p.Fail(`group ["b"]`, "ZeroDivisionError", "in finish")
	p.Pipeline(orders+`steps: [{sql: {query: "SELECT to_int(code) FROM input"}}]`,
		testenv.Function("to-int", "f", "def f(code: str) -> int:\n    return int(code)"))
	p.Fail("to-int", `["A17"]`, "ValueError")
}

func TestAggregateFunctionsMergeManyGroupsAndLargeStates(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	testenv.Python(t, `
import sys, numpy as np, pyarrow as pa, pyarrow.parquet as pq
i = np.arange(600_000)
pq.write_table(pa.table({"k": np.where(i % 2, -1, i % 6000), "v": i << 40}), sys.argv[1], row_group_size=20_000)
`, p.Path("in.parquet"))
	p.Pipeline(`source: {parquet: {path: in.parquet}}
steps:
  - aggregate: {by: [k], columns: [sum(v >> 40) AS want], calls: [{function: gather, args: [v], as: got}]}
  - sql: {query: "SELECT count(*) AS groups, count_if(got = want)::INT AS equal, max(twice(got)) AS most FROM input"}`,
		testenv.Function("gather", "Picky", strings.Replace(pickyAggregate, "sum(self.seen)", "(sum(self.seen) >> 40)", 1)),
		testenv.Function("twice", "f", "def f(x: int) -> int:\n    return 2 * x"))
	p.Run("--memory", "256Mi", "--cpus", "2")
	wantLines(t, p, fmt.Sprintf("groups equal most; 3001 3001 %d", 2*300_000*300_000))
}

func TestAJoinIsRedoneWhenItsSourceChanges(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	p.Pipeline(orders + "incremental: true\nsteps: [{join: {source: {csv: {path: shops.csv}}, using: [shop]}}, {select: [id, city]}]")
	p.Write("shops.csv", "shop,city\nb,Oslo\n")
	p.Run()
	if s := p.Run(); s.Tasks.Reused != s.Tasks.Total {
		t.Errorf("nothing changed, but %+v", s.Tasks)
	}
	p.Write("shops.csv", "shop,city\nb,Lisbon\n")
	p.Run()
	wantLines(t, p, "id city; 3 Lisbon")
	p.Write("shops.csv", "shop,city\nb,Lisbon\na,Oslo,Norway\n")
	p.Fail("shops.csv", "3")
}

func TestAnAggregateTakesBatchesAndLosesOnlyTheBadRow(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	p.Pipeline(`
source: {inline: {rows: [{count: 1000}]}}
steps:
  - derive: [range(count) AS i]
  - explode: {column: i}
  - aggregate: {by: [i % 2 AS odd], calls: [{function: total, args: [i], as: total}]}
maxRejects: 1`, testenv.Function("total", "Total", `
import headrace
class Total:
    aggregate_state = (0, 0)
    def accumulate(self, values: headrace.Series):
        self.merge((int(values.to_numpy().sum()), len(values)))
        assert 7 not in values.to_pylist()
    def merge(self, other):
        self.aggregate_state = (self.aggregate_state[0] + other[0], max(self.aggregate_state[1], other[1]))
    def finish(self) -> str:
        return "%d in batches of %d" % self.aggregate_state
`))
	s, rows := p.Run(), p.Rows("odd")
	if s.Rejected != 1 || len(rows) != 2 || rows[0]["total"] != "249500 in batches of 500" || rows[1]["total"] != "249993 in batches of 499" {
		t.Errorf("%d rejects, and %v", s.Rejected, rows)
	}
}

func TestAnAggregateGetsADecimalLiteralAsAFloat(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	p.Pipeline(`
source: {inline: {rows: [{id: 1}]}}
steps: [{aggregate: {calls: [{function: kind, args: ["0.5"], as: kind}]}}]`, testenv.Function("kind", "Kind", `
class Kind:
    aggregate_state = ""
    def accumulate(self, value): self.aggregate_state = type(value).__name__
    def merge(self, other): self.aggregate_state = other
    def finish(self) -> str: return self.aggregate_state
`))
	p.Run()
	wantLines(t, p, "kind; float")
}

package test

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"headrace.dev/headrace/internal/testenv"
)

// When a phase only filters and groups local Parquet, DuckDB reads it. A phase
// step in front rules that out, so each pipeline here runs both ways.
func TestGroupingParquetDirectlyChangesNothing(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	testenv.Python(t, `
import sys, os, numpy as np, pyarrow as pa, pyarrow.parquet as pq
os.chdir(sys.argv[1])
def table(n):
    i = np.arange(n)
    return pa.table({
        "i": i, "k": pa.array(i % 5, pa.uint8(), mask=i % 11 == 0), "x": np.where(i % 1000 == 1, np.nan, i % 64 / 4),
        "code": pa.array(np.where(i == 59_999, "A17", "7")), "at": pa.array(i * 10**6, pa.timestamp("us", "Asia/Tokyo")),
        "noise": np.random.default_rng(1).random(n),
    })
pq.write_table(table(900_000), "in/large.parquet", row_group_size=60_000, compression="none", write_page_checksum=True)
pq.write_table(table(60_000), "in/plain.parquet")
pq.write_table(table(60_000), "in/pl[a]in.parquet")
pq.write_table(table(60_000).drop_columns("k"), "in/without-k.parquet")
pq.write_table(table(10), "in/small.parquet")
`, strings.TrimSuffix(p.Path("in/x"), "in/x"))
	for _, c := range []struct {
		steps   string
		rejects int64
	}{
		{`{filter: x > 100}, {aggregate: {columns: [count(*) AS rows, max(i) AS last]}}`, 0},
		{`{derive: ["i % 3 AS i", 'hour("at") AS h']}, {filter: i > 0 AND x < 9}, {select: [i, k, x, h]},
		  {aggregate: {by: [k, i], columns: [sum(x) AS s, avg(h) AS a, "round(stddev(x), 9) AS d"]}}`, 0},
		{`{aggregate: {by: [k], columns: ["sum(code::INT) AS s"]}}`, 4},
	} {
		var rows [2]string
		var counts [2][][2]int64
		for way, first := range []string{"", "{phase: {}}, "} {
			p.Pipeline("source: {parquet: {path: in/}}\nmaxRejects: 9\nsteps: [" + first + c.steps + "]")
			s := p.Run("--cpus", "2")
			if rows[way] = tableLines(t, p); s.Rejected != c.rejects {
				t.Errorf("%s%s: %d rejects", first, c.steps, s.Rejected)
			}
			for _, step := range s.Steps {
				if step.Name != "phase" {
					counts[way] = append(counts[way], [2]int64{step.RowsIn, step.RowsOut})
				}
			}
		}
		if rows[0] != rows[1] || !reflect.DeepEqual(counts[0], counts[1]) {
			t.Errorf("%s:\ndirectly %v, counting %v\nin batches %v, counting %v", c.steps, rows[0], counts[0], rows[1], counts[1])
		}
	}

	p.Pipeline("source: {parquet: {path: in/large.parquet}}\nsteps: [{filter: x > 9}, {aggregate: {columns: [count(*) AS rows]}}]")
	if filter := p.Run("--cpus", "1").Steps[0]; filter.RowsIn != 900_000 || filter.Seconds != 0 {
		t.Errorf("the filter ran in batches: %+v", filter)
	}

	// DuckDB itself would sum the changed value without a word.
	data, err := os.ReadFile(p.Path("in/large.parquet"))
	if err != nil {
		t.Fatal(err)
	}
	data[1000] ^= 1
	p.Write("in/large.parquet", string(data))
	p.Pipeline("source: {parquet: {path: in/}}\nsteps: [{aggregate: {columns: [sum(i) AS s]}}]")
	p.Fail("large.parquet", "checksum")
}

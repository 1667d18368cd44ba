package formats

import (
	"fmt"
	"path/filepath"
	"testing"
)

// Long columns, so that there are many pages, runs of indices, and dictionaries that overflow.
func TestWrittenValuesAndBoundsAgreeWithPyarrow(t *testing.T) {
	const seeds = 4
	dir := t.TempDir()
	python(t, dir, `
for seed in range(int(sys.argv[1])):
    r, rows = np.random.default_rng(seed), 300_000
    drawn = {
        "constant": np.zeros(rows, int), "few": r.integers(-3, 2 + 40 * seed, rows), "many": r.integers(-2**30, 2**30, rows),
        "runs": np.repeat(r.integers(0, 300, rows // 10), r.integers(1, 70, rows // 10))[:rows],
        "overflowing": np.where(np.arange(rows) < 2000, 1, r.permutation(rows)),
    }
    nulls = [None, r.random(rows) < 0.4, np.arange(rows) % 5000 < 3000, np.ones(rows, bool)][seed]
    columns = {f"{name} {kind}": pa.array(values, mask=nulls).cast(kind, safe=False)
        for name, values in drawn.items() for kind in ["int32", "int64", "float32", "float64", "string"]}
    columns["nan"] = pa.array(np.where(np.arange(rows) % 99 == seed, np.nan, drawn["many"]))
    columns["empty"] = pa.array([""] * rows)
    tables.save(pa.table(columns), f"{seed}.arrow")
`, fmt.Sprint(seeds))
	for seed := range seeds {
		name := filepath.Join(dir, fmt.Sprint(seed))
		must(loadStream(t, name+".arrow").write(t, "parquet", name))
	}
	python(t, dir, `
import duckdb, pyarrow.compute as pc
for seed in range(int(sys.argv[1])):
    want, file = tables.load(f"{seed}.arrow"), pq.ParquetFile(f"{seed}/00001.parquet")
    tables.same(file.read(), want, f"{seed} by pyarrow")
    tables.same(duckdb.read_parquet(f"{seed}/00001.parquet").to_arrow_table(), want, f"{seed} by DuckDB")
    for group in range(file.num_row_groups):
        rows = file.read_row_group(group)
        for i, (name, column) in enumerate(zip(rows.column_names, rows.columns)):
            stats, bounds = file.metadata.row_group(group).column(i).statistics, pc.min_max(column).as_py()
            expected = (None, None) if name == "nan" else (bounds["min"], bounds["max"])
            assert (stats.null_count, stats.min, stats.max) == (column.null_count, *expected), (seed, name, stats)
            if name.startswith("constant float") and stats.has_min_max:
                assert (str(stats.min), str(stats.max)) == ("-0.0", "0.0"), (seed, name, stats)
`, fmt.Sprint(seeds))
}

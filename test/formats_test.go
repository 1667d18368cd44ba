package test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"headrace.dev/headrace/internal/testenv"
)

func TestAMalformedLineIsARejectWithItsFileAndLine(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	p.Write("in/day=2024-02-01/a.csv", "id;price\r\n007;1,5\r\n8\r\n9;2\r\n")
	p.Pipeline(`
source: {csv: {path: in/, types: {price: "DECIMAL(5, 1)"}}}
steps: [{select: [id, price, day, _row, "parse_filename(_file) AS name"]}]
maxRejects: 1`)
	p.Run()
	want := []testenv.Row{
		{"id": "007", "price": "1.5", "day": "2024-02-01", "_row": 0.0, "name": "a.csv"},
		{"id": "9", "price": "2.0", "day": "2024-02-01", "_row": 2.0, "name": "a.csv"},
	}
	if diff := cmp.Diff(want, p.Rows("id")); diff != "" {
		t.Error(diff)
	}
	if rejects := p.Rejects(); len(rejects) != 1 || !strings.HasSuffix(rejects[0].Input, "a.csv:3") {
		t.Errorf("rejects: %+v", rejects)
	}
}

func TestALateWordAmongNumbersMakesText(t *testing.T) {
	t.Parallel()
	p, text := testenv.NewProject(t), []byte("id\n")
	for i := range 300_000 {
		text = fmt.Appendf(text, "%d\n", i)
	}
	p.Write("in.csv", string(text)+"A17\n")
	p.Pipeline(`
source: {csv: {path: in.csv}}
steps: [{aggregate: {columns: [count(id) AS total, max(id) AS last]}}]`)
	p.Run()
	if diff := cmp.Diff([]testenv.Row{{"total": 300_001.0, "last": "A17"}}, p.Rows()); diff != "" {
		t.Error(diff)
	}
}

func TestPartitionedOutputAndAnEmptyOneArePublished(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	const rows = `source: {inline: {rows: [{k: "a/b", v: 1}, {k: "中 文", v: 2}, {k: null, v: 3}]}}` + "\nsink: {parquet: {path: out/, partitionBy: [k]}}\n"
	p.Pipeline(rows)
	p.Run()
	got := testenv.PythonJSON[[]testenv.Row](t, `
import json, sys, pyarrow.dataset
print(json.dumps(pyarrow.dataset.dataset(sys.argv[1], partitioning="hive").to_table().sort_by("v").to_pylist()))`, p.Path("out"))
	if diff := cmp.Diff([]testenv.Row{{"k": "a/b", "v": 1.0}, {"k": "中 文", "v": 2.0}, {"k": nil, "v": 3.0}}, got); diff != "" {
		t.Error(diff)
	}
	p.Pipeline(rows + "steps: [{filter: v > 3}]")
	p.Run()
	schema := testenv.Python(t, `
import sys, pyarrow.parquet as pq
table = pq.read_table(sys.argv[1])
print(len(table), *table.schema.types, end="")`, p.Path("out"))
	if string(schema) != "0 string int64" {
		t.Errorf("the empty output is %s", schema)
	}
}

// pyarrow puts all of these in one dictionary page, larger than the run's memory.
func TestAThousandPhotosInOneRowGroupFitInLittleMemory(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	testenv.Python(t, `
import io, sys, numpy as np, pyarrow as pa, pyarrow.parquet as pq
from PIL import Image
out = io.BytesIO()
Image.fromarray(np.random.default_rng(1).integers(96, 160, (1080, 1920, 3), np.uint8)).save(out, "jpeg", quality=80)
assert len(out.getvalue()) * 1000 > 512 << 20
pq.write_table(pa.table({"id": range(1000), "jpg": [out.getvalue() + b"%d" % i for i in range(1000)]}), sys.argv[1])`, p.Path("in.parquet"))
	p.Pipeline(`
source: {parquet: {path: in.parquet}}
steps:
  - filter: id % 50 = 49
  - image: {from: jpg, width: 64}
  - imageStats: {}
  - select: [id, brightness]`)
	runWithinMiB(t, p, 512)
	rows := p.Rows("id")
	for i, row := range rows {
		if row["id"] != float64(50*i+49) || math.Abs(row["brightness"].(float64)-0.5) > 0.01 {
			t.Errorf("row %d is %v", i, row)
		}
	}
	if files, _ := filepath.Glob(p.Path("out/*.parquet")); len(rows) != 20 || len(files) < 2 {
		t.Errorf("%d rows came from %d tasks", len(rows), len(files))
	}
}

func TestImageStatsOfStoredImagesAgreeWithOpenCV(t *testing.T) {
	t.Parallel()
	for _, sink := range []string{"parquet", "webdataset"} {
		p := testenv.NewProject(t)
		testenv.FFmpeg(t, "-f", "lavfi", "-i", "testsrc=s=160x120", "-frames:v", "1", p.Path("in/a.png"))
		testenv.FFmpeg(t, "-f", "lavfi", "-i", "mandelbrot=s=99x77", "-frames:v", "1", "-pix_fmt", "rgb24", p.Path("in/b.png"))
		p.Pipeline("source: {files: {path: in/}}\nsteps: [{image: {}}, {select: [path, data]}]\nsink: {" + sink + ": {path: stored/}}")
		p.Run()
		p.Pipeline("source: {" + sink + ": {path: stored/}}\nsteps: [{imageStats: {}}]")
		p.Run()
		testenv.Python(t, `
import sys, cv2, imagehash, numpy as np, pyarrow.parquet as pq
from PIL import Image
rows = pq.read_table(sys.argv[1]).to_pylist()
assert len(rows) == 2
for row in rows:
    image = Image.open(row["path"]).convert("RGB")
    grey = np.asarray(image.convert("L"))
    assert bytes(row["data"]["data"]) == image.tobytes() and f"{row['phash']:016x}" == str(imagehash.phash(image))
    np.testing.assert_allclose([row["brightness"], row["contrast"], row["sharpness"]],
        [np.mean(image) / 255, grey.std() / 255, cv2.Laplacian(grey, cv2.CV_64F).var()])`, p.Path("out"))
	}
}

func TestAudioMeasuresAgreeWithWhisper(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	testenv.FFmpeg(t, "-f", "lavfi", "-i", `aevalsrc=clip(1.3*sin(900*t*t)\,-1\,1)*lt(t\,2):s=16000:d=31`, p.Path("in.wav"))
	const source = "source: {files: {path: in.wav}}\nsteps: "
	p.Pipeline(source + "[{audio: {window: 30s}}, {audioStats: {}}, {melSpectrogram: {bins: 128}}]")
	p.Run()
	testenv.Python(t, `
import sys, numpy as np, pyarrow.parquet as pq
from transformers import WhisperFeatureExtractor
table = pq.read_table(sys.argv[1])
windows = [np.asarray(samples.values) for samples in table["samples"]]
want = WhisperFeatureExtractor(feature_size=128)(windows, sampling_rate=16000, return_tensors="np").input_features
np.testing.assert_allclose(table["mel"].combine_chunks().to_numpy_ndarray(), want, atol=2e-4)
loud, quiet = table.select(["rms", "peak", "clipping", "silence"]).to_pylist()
size = np.abs(windows[0])
np.testing.assert_allclose(list(loud.values()), [np.sqrt(np.mean(size**2)), 1, np.mean(size >= 0.99), 28 / 30], rtol=1e-3)
assert list(quiet.values()) == [0, 0, 0, 1]`, p.Path("out"))

	if err := os.RemoveAll(p.Path("out")); err != nil {
		t.Fatal(err)
	}
	for steps, hint := range map[string]string{
		"[{audio: {}}, {melSpectrogram: {}}]":                             "window: 30s",
		"[{audio: {sampleRate: 8000, window: 9s}}, {melSpectrogram: {}}]": "sampleRate: 16000",
		"[{audio: {}}, {imageStats: {}}]":                                 "not images",
	} {
		p.Pipeline(source + steps)
		p.Fail(hint)
	}
}

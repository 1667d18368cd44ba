package test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"headrace.dev/headrace/internal/testenv"
	"headrace.dev/headrace/store/storetest"
)

// gives checks the named columns of the output, sorted by them, against rows in JSON.
func gives(t *testing.T, p *testenv.Project, names, wantJSON string) {
	t.Helper()
	var want [][]any
	if err := json.Unmarshal([]byte(wantJSON), &want); err != nil {
		t.Fatal(err)
	}
	got := [][]any{}
	for _, row := range p.Rows(strings.Fields(names)...) {
		var values []any
		for name := range strings.FieldsSeq(names) {
			values = append(values, row[name])
		}
		got = append(got, values)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-6)); diff != "" {
		t.Errorf("%s (-want +got):\n%.3000s", names, diff)
	}
}

func TestFunctionExamples(t *testing.T) {
	t.Parallel()
	for _, example := range []struct{ name, columns, want, logsOnce string }{
		{"row-function", "id severity", `[[1, "normal"], [2, "warning"], [3, "critical"]]`, ""},
		{"async-sidecar", "name language", `[["doc-1.txt", "zh"], ["doc-2.txt", "en"], ["doc-3.txt", "ja"]]`, ""},
		{"generator", "id tag", `[[1, "indoor"], [1, "marketing"], [1, "portrait"]]`, ""},
		{"list-explode", "id sentence", `[[1, "Can you help?"], [1, "Login fails."], [1, "Thanks!"]]`, ""},
		{"batch-arrow", "id quality", `[[1, 0.614], [2, 0.382], [3, 0.237]]`, ""},
		{"batch-numpy", "id z", `[[1, -0.948683], [2, -0.632456], [3, -0.316228], [4, 0], [5, 1.897367]]`, ""},
		{"batch-pandas", "id normal", `[[1, "hello world"], [2, null]]`, ""},
		{"batch-frames", "level brightness", `[[32, 0.1254902], [180, 0.7058824], [245, 0.9607843]]`, ""},
		{"class-rules", "id label", `[[1, "risk"], [2, "review"], [3, "pass"]]`, ""},
		{"class-methods", "prefixed lower length", `[[">> Hello World", "hello world", 11]]`, "made an instance"},
		{"struct-unnest", "id words characters", `[[1, 4, 16], [2, 2, 5]]`, ""},
		{"table-function", "key value", `[["a", "1"], ["b", "2=3"]]`, ""},
		{"custom-source", "id name count", `[[1, "apple", 12], [2, "pear", 7], [3, "plum", 130], [4, "quince", 0], [5, "fig", 45]]`, ""},
	} {
		t.Run(example.name, func(t *testing.T) {
			p := testenv.Example(t, example.name)
			summary := p.Run()
			gives(t, p, example.columns, example.want)
			if example.logsOnce != "" && strings.Count(summary.Log, example.logsOnce) != 1 {
				t.Errorf("the log should say %q once:\n%s", example.logsOnce, summary.Log)
			}
			if example.name == "custom-source" && summary.Tasks.Total != 3 {
				t.Errorf("%d tasks for 3 splits", summary.Tasks.Total)
			}
		})
	}
}

func TestContextExample(t *testing.T) {
	t.Parallel()
	p := testenv.Example(t, "context")
	if counters := p.Run().Counters; counters["stopwords"] != 3 {
		t.Errorf("the counters are %v", counters)
	}
	gives(t, p, "id keywords attempt", `[[1, ["login", "broken"], 1], [2, ["refund"], 1]]`)
	if p.Rows()[0]["task"] == "" {
		t.Error("the function was told of no task")
	}
}

func TestEmbeddingExample(t *testing.T) {
	t.Parallel()
	p := testenv.Example(t, "batch-embedding")
	p.Run()
	got := testenv.Python(t, `
import sys, pyarrow.parquet as pq
column = pq.read_table(sys.argv[1]).sort_by("id")["embedding"]
print(column.type.list_size, column.type.value_type, [(row.index(max(row)), sum(row)) for row in column.to_pylist()])
`, p.Path("out"))
	if want := "1536 float [(97, 1.0), (98, 2.0), (99, 3.0)]\n"; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
	edit(t, p, "pipeline.yaml", "minlength=1536", "minlength=1535")
	p.Fail("function embed", "1535 values", "1536")
}

func TestFramesExampleOnVideo(t *testing.T) {
	t.Parallel()
	p := testenv.Example(t, "batch-frames")
	testenv.FFmpeg(t, "-f", "lavfi", "-i", "color=0xB4B4B4:size=64x48:rate=10:duration=2,format=rgb24", "-c:v", "png", p.Path("clip.mov"))
	edit(t, p, "pipeline.yaml", "call: {function: grey, args: [level], as: data}", "videoFrames: {every: 1s, width: 4, height: 4}")
	edit(t, p, "pipeline.yaml", "- {level: 32}\n        - {level: 180}\n        - {level: 245}", fmt.Sprintf("- {path: %q}", p.Path("clip.mov")))
	p.Run()
	gives(t, p, "frame_index brightness", `[[0, 0.7058824], [10, 0.7058824]]`)
}

func TestAudioExampleFromS3(t *testing.T) {
	t.Parallel()
	p, minio := testenv.Example(t, "batch-audio"), storetest.StartMinIO(t)
	testenv.Python(t, "import runpy, sys; runpy.run_path(sys.argv[1])", p.Path("make_tones.py"))
	for _, name := range []string{"220.wav", "880.wav"} {
		tone, err := os.ReadFile(p.Path("tones/" + name))
		if err == nil {
			err = minio.Store().Put(t.Context(), minio.URL+"/tones/"+name, tone)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	edit(t, p, "pipeline.yaml", "{path: tones/}", fmt.Sprintf("{path: %q}", minio.URL+"/tones/"))
	p.Env = minio.Env()
	p.Run()
	gives(t, p, "name rms", `[["220.wav", 6950.459361], ["880.wav", 6950.415137]]`)
}

func TestAsyncHTTPExample(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var inside, most int
	full := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		if inside++; inside > most {
			if most = inside; most == 10 {
				close(full)
			}
		}
		mu.Unlock()
		select {
		case <-full:
		case <-r.Context().Done():
		}
		mu.Lock()
		inside--
		mu.Unlock()
		_, _ = io.WriteString(w, r.URL.Path)
	}))
	defer server.Close()
	p := testenv.Example(t, "async-http")
	// With threads to spare, only the Function's concurrency holds the requests back.
	edit(t, p, "pipeline.yaml", "ThreadPoolExecutor(10)", "ThreadPoolExecutor(50)")
	urls, want := "url\n", []string(nil)
	for i := range 100 {
		urls, want = urls+fmt.Sprintf("%s/%03d\n", server.URL, i), append(want, fmt.Sprintf(`["%s/%03d", "/%03[2]d"]`, server.URL, i))
	}
	p.Write("urls.csv", urls)
	p.Env = []string{"no_proxy=*"}
	p.Run()
	gives(t, p, "url body", "["+strings.Join(want, ",")+"]")
	mu.Lock()
	defer mu.Unlock()
	if most != 10 {
		t.Errorf("%d requests were in flight", most)
	}
}

// sunk returns the files that an example's sink committed, and their rows.
func sunk(t *testing.T, folder string) (names []string, rows []string) {
	t.Helper()
	index, err := os.ReadFile(filepath.Join(folder, "index.txt"))
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(string(index)) {
		var own []map[string]any
		text, err := os.ReadFile(filepath.Join(folder, name))
		if err == nil {
			err = json.Unmarshal(text, &own)
		}
		if err != nil {
			t.Fatal(err)
		}
		names = append(names, name)
		for _, row := range own {
			rows = append(rows, fmt.Sprint(row))
		}
	}
	slices.Sort(rows)
	return names, rows
}

func TestSinkExample(t *testing.T) {
	t.Parallel()
	p, folder := testenv.Example(t, "custom-sink"), t.TempDir()
	edit(t, p, "pipeline.yaml", "/tmp/headrace-orders", folder)
	p.Run()
	first, rows := sunk(t, folder)
	if want := []string{"map[id:1 item:apple]", "map[id:2 item:pear]", "map[id:3 item:plum]"}; !slices.Equal(rows, want) {
		t.Errorf("the sink got %v", rows)
	}
	p.Run()
	if second, _ := sunk(t, folder); !slices.Equal(first, second) {
		t.Errorf("the tasks were %v, then %v", first, second)
	}
	edit(t, p, "pipeline.yaml", folder, "results")
	p.Fail("function json-files", `left "results" in its working directory`, "absolute path")
}

func TestGoExample(t *testing.T) {
	t.Parallel()
	p, folder := testenv.Example(t, "go-functions"), t.TempDir()
	build := exec.CommandContext(t.Context(), "go", "build", "-o", p.Path("bin/functions"), "./examples/go-functions")
	build.Dir = testenv.Root()
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	if counters := p.Run().Counters; counters["requests"] != 4 {
		t.Errorf("the counters are %v", counters)
	}
	gives(t, p, "echoed tag severity quality label words characters", `[
		[1, "apple", "normal", 0.614, "pass", 1, 5], [1, "你好", "normal", 0.614, "pass", 1, 2],
		[2, "pear", "warning", 0.382, "risk", 1, 4], [3, "fig", "critical", 0.237, "review", 1, 3]]`)

	edit(t, p, "tables.yaml", "/tmp/headrace-largest", folder)
	edit(t, p, "tables.yaml", "workspace: out/", "workspace: work/")
	says(t, p, "run tables.yaml")
	if _, rows := sunk(t, folder); !slices.Equal(rows, []string{"map[largest:[130 45 12]]"}) {
		t.Errorf("the sink got %v", rows)
	}
}

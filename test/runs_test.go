package test

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"headrace.dev/headrace/internal/testenv"
	"headrace.dev/headrace/runner/ledger"
	"headrace.dev/headrace/store"
	"headrace.dev/headrace/store/storetest"
)

// texts is a pipeline that turns each of many small files into one row, marked with a tag.
type texts struct {
	*testenv.Project
	t     *testing.T
	store store.Store
	// root holds in/ and out/.
	root   string
	proxy  *storetest.Proxy
	inputs []string
}

func newTexts(t *testing.T, server *storetest.MinIO, count int) *texts {
	x := &texts{Project: testenv.NewProject(t), t: t, store: store.New()}
	x.root = x.Dir + "/"
	if server != nil {
		x.store, x.proxy, x.root = server.Store(), server.Proxy(t), server.URL+"/"+t.Name()+"/"
		x.Env = x.proxy.Env()
	}
	x.add(count)
	return x
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (x *texts) add(count int) {
	for range count {
		x.inputs = append(x.inputs, "")
		x.set(len(x.inputs)-1, fmt.Sprintf("text-%04d", len(x.inputs)-1))
	}
}

// set writes an input, or with no text deletes it.
func (x *texts) set(i int, text string) {
	loc := fmt.Sprintf("%sin/%04d.txt", x.root, i)
	if x.inputs[i] = text; text == "" {
		noError(x.t, x.store.Delete(x.t.Context(), loc))
	} else {
		noError(x.t, x.store.Put(x.t.Context(), loc, []byte(text)))
	}
}

func (x *texts) pipeline(tag string, lines ...string) {
	x.Pipeline(fmt.Sprintf(`
source: {files: {path: "%[1]sin/"}}
sink: {parquet: {path: "%[1]sout/"}}
steps:
  - fetch: {from: path, as: bytes}
  - select: ["decode(bytes) || ' %[2]s' AS text"]
%[3]s`, x.root, tag, strings.Join(lines, "\n")))
}

func (x *texts) list(folder string) (objects []store.Object) {
	for obj, err := range x.store.List(x.t.Context(), x.root+folder) {
		noError(x.t, err)
		objects = append(objects, obj)
	}
	return objects
}

// want compares the inputs with what pyarrow reads from out/**/*.parquet, workspace and all.
func (x *texts) want(tag string) {
	x.t.Helper()
	copies, succeeded := x.t.TempDir(), false
	for i, obj := range x.list("out/") {
		if strings.HasSuffix(obj.Location, ".parquet") {
			data, _, err := store.ReadAll(x.t.Context(), x.store, obj)
			noError(x.t, err)
			noError(x.t, os.WriteFile(fmt.Sprintf("%s/%d.parquet", copies, i), data, 0o644))
		}
		succeeded = succeeded || obj.Location == x.root+"out/_SUCCESS"
	}
	var got, want []string
	for _, row := range testenv.ReadParquet[struct{ Text string }](x.t, copies, "text") {
		got = append(got, row.Text)
	}
	for _, text := range x.inputs {
		if text != "" {
			want = append(want, text+" "+tag)
		}
	}
	if slices.Sort(want); !slices.Equal(got, want) || !succeeded {
		x.t.Fatalf("_SUCCESS is %v, and the sink has %d rows for %d:\n%.2000s", succeeded, len(got), len(want), strings.Join(got, ", "))
	}
}

// reads counts the requests for inputs since it was last called.
func (x *texts) reads() int {
	defer x.proxy.Reset()
	return len(x.proxy.Requests(http.MethodGet, x.root+"in/"))
}

// interrupt starts a run, and sends it a signal at its nth write to a path that
// holds part. That request is held back until the returned function is called,
// which lets the run go on, and waits for its end.
func (x *texts) interrupt(part string, nth int32, signal syscall.Signal) (resume func() (log string, err error)) {
	x.t.Helper()
	var log bytes.Buffer
	var count atomic.Int32
	reached, held := make(chan struct{}), make(chan struct{})
	release := sync.OnceFunc(func() { close(held) })
	x.t.Cleanup(release)
	x.proxy.Set(storetest.Faults{Before: func(r *http.Request) {
		if r.Method == http.MethodPut && strings.Contains(r.URL.Path, part) && count.Add(1) == nth {
			close(reached)
			<-held
		}
	}})
	cmd := x.Command("run", "pipeline.yaml", "--cpus", "2")
	cmd.Stderr = &log
	noError(x.t, cmd.Start())
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case <-reached:
	case err := <-exited:
		x.t.Fatalf("the run ended before write %d to %s: %v\n%s", nth, part, err, &log)
	}
	noError(x.t, cmd.Process.Signal(signal))
	x.proxy.Set(storetest.Faults{})
	return func() (string, error) {
		release()
		_ = cmd.Process.Signal(syscall.SIGCONT)
		err := <-exited
		return log.String(), err
	}
}

// committed counts the rows in the first phase's commits.
func (x *texts) committed() (rows int) {
	books, err := ledger.New(x.store, ledger.Place{Sink: x.root + "out/"})
	noError(x.t, err)
	run, err := books.Latest(x.t.Context())
	noError(x.t, err)
	for c, err := range run.Commits(x.t.Context(), 0) {
		noError(x.t, err)
		rows += int(c.Rows)
	}
	return rows
}

// The places at which a run is killed or frozen, from its plan to its last write.
var moments = []struct {
	name, part string
	nth        int32
}{
	{"writing", "/data/", 9}, {"committing", "/commits/", 9}, {"sealing", "/seal", 1}, {"fencing", "/manifests/", 1},
	{"moving", "/part-", 3}, {"marking", "/_SUCCESS", 1},
}

func TestRunsOnS3(t *testing.T) {
	t.Parallel()
	server := storetest.StartMinIO(t)

	for _, at := range moments {
		t.Run("killed-"+at.name, func(t *testing.T) {
			x := newTexts(t, server, 48)
			x.pipeline("a")
			_, _ = x.interrupt(at.part, at.nth, syscall.SIGKILL)()
			finished := x.committed()
			x.reads()
			x.Run("--cpus", "1")
			if reads := x.reads(); reads > 48-finished || finished == 0 && at.name != "writing" {
				t.Errorf("%d inputs were finished, and %d were read", finished, reads)
			}
			x.want("a")
		})

		t.Run("frozen-"+at.name, func(t *testing.T) {
			x := newTexts(t, server, 16)
			x.pipeline("a")
			wake := x.interrupt(at.part, at.nth, syscall.SIGSTOP)
			x.set(3, "changed")
			x.pipeline("b")
			x.Run()
			if log, err := wake(); err == nil || !strings.Contains(log, "another run has published") {
				t.Errorf("the frozen run ended with %v:\n%s", err, log)
			}
			x.want("b")
		})
	}

	t.Run("changed-between-tries", func(t *testing.T) {
		x := newTexts(t, server, 48)
		x.pipeline("a")
		_, _ = x.interrupt("/seal", 1, syscall.SIGKILL)()
		x.pipeline("b")
		_, _ = x.interrupt("/seal", 1, syscall.SIGKILL)()
		x.set(0, "changed")
		x.set(47, "")
		x.reads()
		x.Run()
		if reads := x.reads(); reads > 6 {
			t.Errorf("two inputs changed, and %d were read", reads)
		}
		x.want("b")
	})

	t.Run("changed-while-running", func(t *testing.T) {
		x := newTexts(t, server, 48)
		x.pipeline("a")
		resume := x.interrupt("/_plans/", 1, syscall.SIGSTOP)
		x.set(40, "changed")
		x.set(41, "")
		if log, err := resume(); err != nil {
			t.Fatalf("%v\n%s", err, log)
		}
		x.want("a")
	})

	t.Run("incremental", func(t *testing.T) {
		x := newTexts(t, server, 200)
		x.pipeline("a", "  - phase: {}", "incremental: true")
		x.Run()
		x.add(2)
		x.reads()
		if s, reads := x.Run(), x.reads(); reads != 2 || s.RowsOut != 202 || s.Tasks.Total-s.Tasks.Reused > 4 {
			t.Errorf("two more inputs took %d reads, and gave %d rows from %+v", reads, s.RowsOut, s.Tasks)
		}
		x.want("a")
		x.set(7, "changed")
		x.set(100, "")
		x.Run()
		x.want("a")
	})

	t.Run("throttled-and-cut", func(t *testing.T) {
		x := newTexts(t, server, 48)
		x.pipeline("a", "  - distinct: {by: [text]}")
		x.proxy.Set(storetest.Faults{SlowDown: 0.3, Cut: 0.1, LoseReply: 0.05})
		x.Run()
		x.want("a")
	})

	t.Run("outage", func(t *testing.T) {
		t.Parallel()
		x := newTexts(t, server, 48)
		x.pipeline("a")
		resume := x.interrupt("/commits/", 3, syscall.SIGSTOP)
		x.proxy.Set(storetest.Faults{Down: true})
		time.AfterFunc(30*time.Second, func() { x.proxy.Set(storetest.Faults{}) })
		if log, err := resume(); err != nil {
			t.Fatalf("%v\n%s", err, log)
		}
		x.want("a")
	})

	t.Run("conditional-writes-ignored", func(t *testing.T) {
		x := newTexts(t, server, 1)
		x.pipeline("a")
		x.proxy.Set(storetest.Faults{Unconditional: true})
		x.Fail("ignores conditional writes")
	})
}

func countEntries(t *testing.T, dir string) (count int) {
	noError(t, filepath.WalkDir(dir, func(string, fs.DirEntry, error) error {
		count++
		return nil
	}))
	return count
}

func TestRunsReplaceTheOutputWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	x := newTexts(t, nil, 40)
	x.pipeline("a", "  - phase: {}")
	x.Run()
	books := countEntries(t, x.root+"out/_headrace")

	x.pipeline("b", "  - phase: {}", "  - filter: CASE WHEN text LIKE '%33%' THEN error('no') ELSE true END")
	x.Fail("maxRejects")
	x.want("a")

	for i := 2; i < 40; i++ {
		x.set(i, "")
	}
	x.pipeline("c", "  - phase: {}")
	if s := x.Run(); s.Tasks.Reused > 0 || countEntries(t, x.root+"out/_headrace") != books {
		t.Errorf("%+v left %d entries in the workspace, up from %d", s.Tasks, countEntries(t, x.root+"out/_headrace"), books)
	}
	x.want("c")
}

func TestRunsRefuseASinkThatIsNotTheirs(t *testing.T) {
	t.Parallel()
	x := newTexts(t, nil, 3)
	x.pipeline("a")
	theirs := x.Write("out/theirs.parquet", "precious")
	x.Fail("did not write", "theirs.parquet")
	if countEntries(t, x.root+"out") != 2 {
		t.Error("the refused sink was changed")
	}
	noError(t, os.Remove(theirs))
	x.Run()

	x.pipeline("b")
	manifest, err := os.ReadFile(x.Path("pipeline.yaml"))
	noError(t, err)
	x.Write("pipeline.yaml", strings.Replace(string(manifest), "name: test", "name: other", 1))
	x.Fail("belongs to the pipeline", "test")
	x.want("a")
}

func TestRunsNeverReadTheirOwnOutput(t *testing.T) {
	t.Parallel()
	for _, workspace := range []string{"", "workspace: work/"} {
		x := newTexts(t, nil, 3)
		x.Pipeline("source: {files: {path: '**'}}\n" + workspace)
		for range 2 {
			if s := x.Run(); s.RowsOut != 4 {
				t.Errorf("three inputs and the manifest gave %v", x.Rows("path"))
			}
		}
	}
}

func TestRunsLoseNoInputToTheirOwnFolders(t *testing.T) {
	t.Parallel()
	project := func(rest string) *testenv.Project {
		p := testenv.NewProject(t)
		for _, name := range []string{"a/1", "b/2", "b/3"} {
			p.Write("in/"+name+".txt", name)
		}
		p.Pipeline("source: {files: {path: 'in/**/*.txt'}}\n" + rest)
		return p
	}
	save := func(to string) string {
		return "steps: [{save: {from: path, name: parse_filename(path), to: " + to + "}}]"
	}
	for _, rest := range []string{"workspace: in/b", "workspace: .", save("in/new"), save("elsewhere")} {
		p := project(rest)
		for range 2 {
			if s := p.Run(); s.RowsOut != 3 {
				t.Errorf("with %s, three inputs gave %v", rest, p.Rows("path"))
			}
		}
	}
	for _, to := range []string{"in/b", "in", "."} {
		p := project(save(to))
		for range 2 {
			p.Fail("is an input inside a save step's folder")
		}
	}
	project("sink: {parquet: {path: in}}").Fail()
}

func TestRunsSaveAgainWhatWasDeleted(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	p.Write("in/1.txt", "")
	p.Pipeline("source: {files: {path: in}}\nsteps: [{save: {from: \"'x'\", name: parse_filename(path), to: saved}}]\nincremental: true")
	p.Run()
	if s := p.Run(); s.Tasks.Reused != 1 {
		t.Errorf("an unchanged run had the tasks %+v", s.Tasks)
	}
	noError(t, os.RemoveAll(p.Path("saved")))
	p.Run()
	_, err := os.Stat(p.Path("saved/1.txt"))
	noError(t, err)
}

func TestRunsRecomputeWhenCodeRulesOrSidecarsChange(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	for i := range 8 {
		p.Write(fmt.Sprintf("in/%d.txt", i), "")
		p.Write(fmt.Sprintf("in/%d.json", i), `{"n": 1}`)
	}
	p.Write("rules.txt", "10")
	try := func(code int, maxRejects int) {
		p.Pipeline(fmt.Sprintf(`
source: {files: {path: "in/*.txt"}}
steps:
  - sidecar: {path: "replace(path, '.txt', '.json')", as: meta}
  - call: {function: total, args: [path, meta.n], as: total}
  - select: [path, total]
maxRejects: %q`, fmt.Sprint(maxRejects, "%")), testenv.Function("total", "total", fmt.Sprintf(`
def total(path: str, n: int) -> int:
    assert not path.endswith("7.txt")
    return %d + int(open("rules.txt").read()) + n`, code), "files: {rules.txt: ./rules.txt}"))
	}
	// A percentage is judged at the end, so each failure leaves every task committed.
	for _, c := range []struct {
		change        func()
		code, reused  int
		first, others float64
	}{
		{func() {}, 100, 8, 111, 111},
		{func() {}, 200, 0, 211, 211},
		{func() { p.Write("rules.txt", "200") }, 100, 0, 301, 301},
		{func() { p.Write("in/0.json", `{"n": 22}`) }, 100, 7, 322, 301},
	} {
		try(100, 1)
		p.Fail("maxRejects")
		c.change()
		try(c.code, 50)
		s, rows := p.Run(), p.Rows("path")
		if s.Tasks.Reused != c.reused || len(rows) != 7 || rows[0]["total"] != c.first || rows[6]["total"] != c.others {
			t.Errorf("want %+v, got %+v and %v", c, s.Tasks, rows)
		}
	}
}

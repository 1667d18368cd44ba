package test

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"headrace.dev/headrace/internal/testenv"
	"headrace.dev/headrace/store"
	"headrace.dev/headrace/store/storetest"
)

// holds compares the output with rows of the given columns' values, sorted by the first.
func holds(t *testing.T, p *testenv.Project, names string, want ...[]any) {
	t.Helper()
	columns := strings.Fields(names)
	var got [][]any
	for _, row := range p.Rows(columns[0]) {
		var values []any
		for _, name := range columns {
			values = append(values, row[name])
		}
		got = append(got, values)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", names, diff)
	}
}

// rejectsSay checks that each text is in one reject, and that there are no others.
func rejectsSay(t *testing.T, p *testenv.Project, texts ...string) {
	t.Helper()
	rejects := p.Rejects()
	all := fmt.Sprint(rejects)
	for _, text := range texts {
		if !strings.Contains(all, text) {
			t.Errorf("no reject says %q: %s", text, all)
		}
	}
	if len(rejects) != len(texts) {
		t.Errorf("want %d rejects, got %s", len(texts), all)
	}
}

func TestSidecarsExample(t *testing.T) {
	t.Parallel()
	p := testenv.Example(t, "sidecars")
	p.Run()
	holds(t, p, "id language verdict", []any{"doc-1", "zh", "risk"}, []any{"doc-2", "en", "review"}, []any{"doc-3", "ja", "pass"})
}

func sidecarProject(t *testing.T, settings, rest string, files map[string]string) *testenv.Project {
	p := testenv.NewProject(t)
	for name, content := range files {
		id := strings.TrimSuffix(name, filepath.Ext(name))
		if p.Write("in/"+id+".bin", ""); name != id {
			p.Write("in/"+name, content)
		}
	}
	p.Pipeline(`
source: {files: {path: "in/*.bin"}}
steps:
- derive: ["parse_filename(path, true) AS id"]
- sidecar: {as: meta, ` + settings + "}\n" + rest)
	return p
}

const besideAsJSON = `path: "replace(path, '.bin', '.json')"`

func TestSidecarsAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const clean = "{\n  \"title\": \"语言识别\",\n  \"n\": 1\n}\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	gbk, _ := simplifiedchinese.GBK.NewEncoder().String(clean)
	meta := map[string]any{"title": "语言识别", "n": 1.0}
	p := sidecarProject(t, besideAsJSON, "maxRejects: 4", map[string]string{
		"a.json": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), "b.json": utf16, "c.json": `{"n": 0.5}`,
		"gbk.json": gbk, "cut.json": clean[:12], "empty.json": "", "absent": "",
	})
	p.Run()
	holds(t, p, "id meta", []any{"a", meta}, []any{"b", meta}, []any{"c", map[string]any{"title": nil, "n": 0.5}})
	rejectsSay(t, p, "gbk.json: the text is not UTF-8", "cut.json", "empty.json", "absent.json: not found")

	p = sidecarProject(t, besideAsJSON+", encoding: gbk, optional: true", "", map[string]string{"a.json": gbk, "b": ""})
	p.Run()
	holds(t, p, "id meta", []any{"a", meta}, []any{"b", nil})

	p = sidecarProject(t, `path: "replace(path, '.bin', '.txt')"`, "maxRejects: 1", map[string]string{
		"a.txt": "\ufeffone\r\ntwo\rthree", "b.txt": "[1]", "c.txt": "", "unmarked.txt": "h\x00i\x00",
	})
	p.Run()
	holds(t, p, "id meta", []any{"a", "one\ntwo\nthree"}, []any{"b", "[1]"}, []any{"c", ""})
	rejectsSay(t, p, "unmarked.txt: the text is not UTF-8")

	sidecarProject(t, `path: "replace(path, '.bin', '.txt')", encoding: gbk`, "", map[string]string{"a.txt": "caf\xe9 "}).Fail("a.txt: the text is not gbk")
}

func TestSidecarTypes(t *testing.T) {
	t.Parallel()
	files := map[string]string{"a.json": `{"n": 1, "other": true}`, "b.json": `{"n": 1.5}`}
	p := sidecarProject(t, besideAsJSON+`, type: "STRUCT(n INT)"`, "maxRejects: 1", files)
	p.Run()
	holds(t, p, "id meta", []any{"a", map[string]any{"n": 1.0}})
	rejectsSay(t, p, "b.json")

	// A key beyond the sample must not vanish.
	files = map[string]string{"z.json": `{"n": 1, "late": 2}`}
	for i := range 1001 {
		files[fmt.Sprintf("%04d.json", i)] = `{"n": 1}`
	}
	sidecarProject(t, besideAsJSON, "", files).Fail("z.json", "late", "give type")
	sidecarProject(t, besideAsJSON, "", map[string]string{"a": ""}).Fail("a.json: not found", "give type")
}

func TestChangedSidecarsAreReadAgain(t *testing.T) {
	t.Parallel()
	p := sidecarProject(t, besideAsJSON+", optional: true", "incremental: true", map[string]string{"a.json": "1", "b.json": "2", "c": ""})
	p.Run()
	if tasks := p.Run().Tasks; tasks.Reused != tasks.Total {
		t.Errorf("nothing changed, and %+v", tasks)
	}
	p.Write("in/b.json", "20")
	p.Write("in/c.json", "30")
	p.Run()
	holds(t, p, "id meta", []any{"a", 1.0}, []any{"b", 20.0}, []any{"c", 30.0})
}

func TestFetchObeysLocations(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.FileServerFS(os.DirFS(filepath.Dir(testenv.NewProject(t).Write("page", "web")))))
	defer server.Close()
	p := testenv.NewProject(t)
	p.Write("data/a", "near")
	p.Write("more/b", "far")
	p.Write("data/list.csv", fmt.Sprintf("id,url\na,data/a\nb,data/../more/b\nc,%s/page?token=secret\nd,%[1]s/gone?token=secret\ne,\n", server.URL))
	const spec = "source: {csv: {path: data/list.csv}}\nsteps: [{fetch: {from: url, as: body}}]\nmaxRejects: 9\n"
	p.Pipeline(spec)
	p.Run()
	holds(t, p, "id body", []any{"a", hex.EncodeToString([]byte("near"))}, []any{"e", nil})
	rejectsSay(t, p, "more/b: not allowed", "/page: not allowed", "/gone: not allowed")

	p.Pipeline(spec + "locations: [more, " + server.URL + "]")
	p.Run()
	holds(t, p, "id body", []any{"a", "6e656172"}, []any{"b", "666172"}, []any{"c", "776562"}, []any{"e", nil})
	if rejectsSay(t, p, "/gone: not found (HTTP 404"); strings.Contains(fmt.Sprint(p.Rejects()), "secret") {
		t.Error("a reject holds the URL's token")
	}
}

func TestFetchAndSaveOnS3(t *testing.T) {
	t.Parallel()
	minio := storetest.StartMinIO(t)
	proxy := minio.Proxy(t)
	proxy.Set(storetest.Faults{SlowDown: 0.1, Cut: 0.1, LoseReply: 0.1})
	contents := map[string]string{"a b+c%.wav": "short", "大.wav": strings.Repeat("0123456789", 1<<20)}
	var want [][]any
	for _, name := range []string{"a b+c%.wav", "大.wav"} {
		if err := minio.Store().Put(t.Context(), minio.URL+"/in/"+name, []byte(contents[name])); err != nil {
			t.Fatal(err)
		}
		want = append(want, []any{minio.URL + "/copies/" + name, fmt.Sprintf(".wav %x", sha256.Sum256([]byte(contents[name])))})
	}
	p := testenv.NewProject(t)
	p.Env = proxy.Env()
	p.Pipeline(strings.ReplaceAll(`
source: {files: {path: "URL/in/"}}
steps:
- fetch: {to: file}
- call: {function: digest, args: [file], as: digest}
- fetch: {from: file}
- save: {to: "URL/copies", name: parse_filename(path), as: copy}
- select: [copy, digest]`, "URL", minio.URL), testenv.Function("digest", "digest", `
import hashlib, pathlib
def digest(path: str) -> str:
    return pathlib.Path(path).suffix + " " + hashlib.sha256(open(path, "rb").read()).hexdigest()
`))
	for range 2 { // The second run finds the same bytes there.
		p.Run()
		holds(t, p, "copy digest", want...)
	}
	for name, content := range contents {
		if got, _, err := store.ReadAll(t.Context(), minio.Store(), store.Object{Location: minio.URL + "/copies/" + name}); string(got) != content {
			t.Errorf("%s was saved as %d bytes: %v", name, len(got), err)
		}
	}
}

func TestFetchedFilesDoNotOutliveTheirPhase(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	p.Write("in/a", "")
	p.Pipeline("source: {files: {path: in}}\nsteps: [{fetch: {to: file}}, {phase: {}}, {fetch: {from: file}}]")
	p.Fail("step 3", "move that fetch")
}

func TestSaveStaysInItsFolderAndReplacesNothing(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	taken := p.Write("saved/taken", "theirs")
	outside := filepath.Dir(p.Write("outside/keep", ""))
	if err := os.Symlink("../outside", p.Path("saved/door")); err != nil {
		t.Fatal(err)
	}
	spec := func(settings string) string {
		return `
source: {inline: {rows: [{id: sub/ok}, {id: taken}, {id: ../outside/x}, {id: door/x}, {id: "` + outside + `/x"}, {id: ""}, {id: null}]}}
steps: [{save: {from: "'ours'", to: saved, name: id, as: file` + settings + `}}]
maxRejects: 9`
	}
	content := func(path string) string { text, _ := os.ReadFile(path); return string(text) }
	ok := filepath.Join(p.Dir, "saved/sub/ok")
	p.Pipeline(spec(""))
	if says(t, p, "preview pipeline.yaml", "sub/ok"); content(ok) != "" {
		t.Error("a preview saved a file")
	}
	p.Run()
	holds(t, p, "id file", []any{"sub/ok", ok})
	rejectsSay(t, p, "different bytes", "would leave the folder", "does not lead to a place in the folder", "whole location", "not a file's name", "null")
	if content(ok) != "ours" || content(taken) != "theirs" {
		t.Errorf("the files hold %q and %q", content(ok), content(taken))
	}
	p.Pipeline(spec(", overwrite: true"))
	p.Run()
	if entries, _ := os.ReadDir(outside); content(taken) != "ours" || len(entries) != 1 {
		t.Errorf("with overwrite, the file holds %q, and outside are %v", content(taken), entries)
	}
}

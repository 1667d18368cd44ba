package test

import (
	"archive/tar"
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"headrace.dev/headrace/internal/testenv"
	"headrace.dev/headrace/store"
	"headrace.dev/headrace/store/storetest"
)

func edit(t *testing.T, p *testenv.Project, name, old, replacement string) {
	t.Helper()
	text, err := os.ReadFile(p.Path(name))
	if err != nil || !bytes.Contains(text, []byte(old)) {
		t.Fatalf("%s lacks %q: %v", name, old, err)
	}
	p.Write(name, strings.ReplaceAll(string(text), old, replacement))
}

func TestInitWritesAProjectThatRuns(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	says(t, p, "init", "headrace run pipeline.yaml")
	says(t, p, "validate pipeline.yaml", "No problems")
	p.Run()
	holds(t, p, "file colour caption",
		[]any{"brick.png", "red", "a patch of brick"}, []any{"grass.png", "green", "a patch of grass"}, []any{"sky.png", "blue", "a patch of sky"})
	p.Write("pipeline.yaml", "mine")
	if _, stderr, code := p.Exec("init"); code == 0 || !strings.Contains(stderr, "nothing was written") {
		t.Errorf("a second init: %s", stderr)
	}
	if text, _ := os.ReadFile(p.Path("pipeline.yaml")); string(text) != "mine" {
		t.Error("a second init replaced the manifest")
	}
}

func TestEditorsSchemaAgreesWithTheExamples(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	schema, _, _ := p.Exec("schema")
	verdicts := testenv.PythonJSON[[]string](t, `
import glob, json, sys, jsonschema, yaml
validator = jsonschema.Draft7Validator(json.load(open(sys.argv[1])))
validator.check_schema(validator.schema)
examples = [d for f in glob.glob(sys.argv[2] + "/examples/*/pipeline.yaml") for d in yaml.safe_load_all(open(f)) if d]
slip = next(d for d in examples if d["kind"] == "Pipeline")
slip = {**slip, "spec": {**slip["spec"], "steps": [{"fliter": "x"}]}}
print(json.dumps([e.message for d in [*examples, slip] for e in validator.iter_errors(d)]))
`, p.Write("schema.json", schema), testenv.Root())
	if len(verdicts) != 1 || !strings.Contains(verdicts[0], "fliter") {
		t.Errorf("want only the slip refused, got %q", verdicts)
	}
}

func TestFirstSlipsNameTheirCause(t *testing.T) {
	t.Parallel()
	const rows = "source: {inline: {rows: [{File Name: a}]}}\n"
	for spec, want := range map[string]string{
		"source: {files: {path: typo/}}":                                             ":5: source (files): no file matches",
		"source: {files: {path: typo/}}\nsteps: [{sidecar: {path: path, as: text}}]": ":5: source (files): no file matches",
		rows + "maxRejects: 0.05":                                                    `such as "5%"`,
		rows + "steps: [{image: {from: File name}}]":                                 `double quotes: "File Name"`,
		rows + `steps: [{filter: '"File Name" = "b"'}]`:                              "single quotes",
	} {
		p := testenv.NewProject(t)
		p.Pipeline(spec)
		if _, stderr, _ := p.Exec("validate", "pipeline.yaml"); !strings.Contains(stderr, want) {
			t.Errorf("no %q in:\n%s", want, stderr)
		}
	}

	p := testenv.NewProject(t)
	p.Pipeline("source: {files: {path: in}}")
	text, err := os.ReadFile(p.Path("pipeline.yaml"))
	noError(t, err)
	if _, stderr, _ := p.Exec("run", p.Write("job*/pipeline.yaml", string(text))); !strings.Contains(stderr, "would match other folders") {
		t.Errorf("in a folder named like a pattern: %s", stderr)
	}

	p.Pipeline(rows+"steps: [{call: {function: one, as: one}}]", testenv.Function("one", "f", "def f() -> int: return 1"))
	noError(t, exec.Command("python3", "-m", "venv", "--without-pip", p.Path("bare")).Run())
	cmd := p.Command("run", "pipeline.yaml")
	cmd.Env = append(cmd.Env, "HEADRACE_PYTHON="+p.Path("bare/bin/python"))
	if output, _ := cmd.CombinedOutput(); !strings.Contains(string(output), "has no numpy") || strings.Contains(string(output), "Traceback") {
		t.Errorf("with a Python that lacks NumPy: %s", output)
	}
}

func TestValidateReportsEveryProblemButNoConsequences(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	p.Pipeline(`
source: {inline: {rows: [{label: cat, score: 1}]}}
steps:
- filter: scor > 0
- derive: [lable AS name]
- filter: name = 'cat'
- call: {function: broken, args: [label], as: tag}
- call: {function: brokn, args: [label], as: other}
- call: {function: fine, args: [label], as: size, init: {limti: 1}}
- select: [tag, size]`,
		testenv.Function("broken", "f", "import absent_module"),
		testenv.Function("fine", "C", "class C:\n    def __init__(self, limit: int = 0): ...\n    def __call__(self, x: str) -> int: return 1"))
	_, stderr, code := p.Exec("validate", "pipeline.yaml")
	for _, want := range []string{
		`pipeline.yaml:7: step 1 \(filter\).*"score"\?`, `pipeline.yaml:8: step 2 \(derive\).*"label"\?`,
		`pipeline.yaml:11: .*"broken"\?`, `pipeline.yaml:12: .*"limit"\?`, `pipeline.yaml:19: function broken.*absent_module`, `\n5 problems\n$`,
	} {
		if !regexp.MustCompile(want).MatchString(stderr) || code != 1 {
			t.Errorf("exit %d, and no match for %s in:\n%s", code, want, stderr)
		}
	}
	says(t, p, "validate --offline pipeline.yaml", "No problems")
}

func TestOnlyWhatChangesResultsIsANewRevision(t *testing.T) {
	t.Parallel()
	p := testenv.Example(t, "sidecars")
	// The code's folder also holds the manifest and the output.
	edit(t, p, "pipeline.yaml", "{path: udfs}", "{path: .}")
	edit(t, p, "pipeline.yaml", "screening:", "udfs.screening:")
	edit(t, p, "udfs/screening.py", "from matching", "from udfs.matching")
	edit(t, p, "pipeline.yaml", "  sink:", "  incremental: true\n  sink:")
	p.Run()
	edit(t, p, "pipeline.yaml", "  init:", "  retries: 2\n  concurrency: 1\n  timeout: 5m\n  init:")
	if tasks := p.Run().Tasks; tasks.Reused != tasks.Total {
		t.Errorf("tuning recomputed: %+v", tasks)
	}
	edit(t, p, "udfs/matching.py", `"pass"`, `"fine"`)
	p.Run()
	holds(t, p, "id verdict", []any{"doc-1", "risk"}, []any{"doc-2", "review"}, []any{"doc-3", "fine"})
	edit(t, p, "rules.json", `"risk"`, `"stop"`)
	p.Run()
	holds(t, p, "id verdict", []any{"doc-1", "stop"}, []any{"doc-2", "review"}, []any{"doc-3", "fine"})
}

func TestStagedManifestsRunWithoutTheLocalCode(t *testing.T) {
	t.Parallel()
	minio := storetest.StartMinIO(t)
	p := testenv.Example(t, "sidecars")
	p.Env = minio.Env()
	p.Write("udfs/.env", "TOKEN=secret")
	p.Write("udfs/env/pyvenv.cfg", "")
	if _, stderr, code := p.Exec("stage", "pipeline.yaml"); code == 0 || !strings.Contains(stderr, "pass --to") {
		t.Errorf("with nowhere to stage: %s", stderr)
	}
	staged, stderr, _ := p.Exec("stage", "pipeline.yaml", "--to", minio.URL)
	if again, _, _ := p.Exec("stage", "pipeline.yaml", "--to", minio.URL); again != staged || staged == "" {
		t.Fatalf("staging twice gave\n%s\nand\n%s\n%s", staged, again, stderr)
	}
	uri := regexp.MustCompile(`s3://\S+\.tar`).FindString(staged)
	archive, _, err := store.ReadAll(t.Context(), minio.Store(), store.Object{Location: uri})
	var names []string
	for entries := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := entries.Next()
		if err != nil {
			break
		}
		names = append(names, header.Name)
	}
	if !slices.Equal(names, []string{"matching.py", "screening.py"}) {
		t.Errorf("the artifact holds %q: %v", names, err)
	}

	p.Write("pipeline.yaml", staged)
	for _, name := range []string{"udfs", "rules.json"} {
		if err := os.RemoveAll(p.Path(name)); err != nil {
			t.Fatal(err)
		}
	}
	p.Run()
	holds(t, p, "id verdict", []any{"doc-1", "risk"}, []any{"doc-2", "review"}, []any{"doc-3", "pass"})

	if err := minio.Store().Put(t.Context(), uri, bytes.Replace(archive, []byte(`"pass"`), []byte(`"fail"`), 1)); err != nil {
		t.Fatal(err)
	}
	p.Fail("function screen", "changed after staging")
}

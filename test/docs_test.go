package test

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"headrace.dev/headrace/internal/testenv"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")
	// A block whose first line is a file's name is that file.
	blockFile = regexp.MustCompile(`\A# ([\w/]+\.\w+)\n`)
	docLink   = regexp.MustCompile(`\]\(([^):#]+)[^):]*\)`)
)

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// follow does what a page says: it writes the files, and runs the sh blocks. It returns what they print.
func follow(t *testing.T, p *testenv.Project, page string) string {
	t.Helper()
	var printed strings.Builder
	for _, block := range fencedBlock.FindAllStringSubmatch(readPage(t, filepath.Join(testenv.Root(), page)), -1) {
		if name := blockFile.FindStringSubmatch(block[2]); name != nil {
			p.Write(name[1], block[2])
		} else if block[1] == "sh" {
			cmd := exec.CommandContext(t.Context(), "bash", "-ec", block[2])
			cmd.Dir = p.Dir
			cmd.Env = append(p.Command().Env, "PATH="+filepath.Dir(testenv.Headrace(t))+":"+os.Getenv("PATH"))
			out, err := cmd.CombinedOutput()
			if printed.Write(out); err != nil {
				t.Fatalf("%s%v\n%s", block[2], err, out)
			}
		}
	}
	return printed.String()
}

func TestTheTutorialWorksAsWritten(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	printed := follow(t, p, "docs/tutorial.md")
	for _, text := range []string{"3 rows, 0 rejects", "3 rows, 1 reject; 4 tasks, 3 reused", "broken.mp4", "Wrote report.html"} {
		if !strings.Contains(printed, text) {
			t.Errorf("it never printed %q:\n%s", text, printed)
		}
	}
	if saved, _ := filepath.Glob(p.Path("best/*.jpg")); len(saved) != 3 {
		t.Errorf("it saved %v", saved)
	}
}

func TestTheReadmeManifestRuns(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	testenv.FFmpeg(t, "-f", "lavfi", "-i", "testsrc=rate=5:duration=5", p.Path("clips/day/a.mp4"))
	follow(t, p, "README.md")
	if s := p.Run(); s.RowsOut != 3 || s.Steps[0].RowsOut != 5 {
		t.Errorf("%+v", s)
	}
}

// completed returns a piece of a manifest as a whole one, or nil for YAML that is something else.
func completed(piece any) map[string]any {
	kind, fields := "Pipeline", map[string]any{"steps": piece}
	if object, ok := piece.(map[string]any); ok {
		fields = object
		if spec, ok := object["spec"].(map[string]any); ok {
			fields = spec
		}
		if named, ok := object["kind"].(string); ok {
			kind = named
		} else if fields["entrypoint"] != nil {
			kind = "Function"
		} else if fields["source"] == nil && fields["steps"] == nil && fields["sink"] == nil {
			return nil
		}
	}
	spec := map[string]any{}
	switch kind {
	case "Pipeline":
		spec["source"], spec["sink"] = map[string]any{"files": map[string]any{"path": "in"}}, map[string]any{"parquet": map[string]any{"path": "out"}}
	case "Function":
		spec["runtime"], spec["entrypoint"] = "python", "module:name"
	default:
		return nil
	}
	maps.Copy(spec, fields)
	return map[string]any{"apiVersion": "headrace.dev/v1alpha1", "kind": kind, "metadata": map[string]any{"name": "piece"}, "spec": spec}
}

func TestTheManualHasValidManifestsAndLinks(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob(filepath.Join(testenv.Root(), "docs", "*.md"))
	top, _ := filepath.Glob(filepath.Join(testenv.Root(), "*.md"))
	p, checked := testenv.NewProject(t), 0
	for _, page := range append(pages, top...) {
		text := readPage(t, page)
		for _, link := range docLink.FindAllStringSubmatch(fencedBlock.ReplaceAllString(text, ""), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), link[1])); err != nil {
				t.Errorf("%s: %v", filepath.Base(page), err)
			}
		}
		for _, block := range fencedBlock.FindAllStringSubmatch(text, -1) {
			if block[1] != "yaml" {
				continue
			}
			for document := range strings.SplitSeq(block[2], "\n---\n") {
				var piece any
				if err := yaml.Unmarshal([]byte(document), &piece); err != nil {
					t.Errorf("%s: %v in\n%s", filepath.Base(page), err, document)
				} else if whole := completed(piece); whole != nil {
					encoded, _ := json.Marshal(whole)
					if _, stderr, code := p.Exec("validate", "--offline", p.Write("piece.yaml", string(encoded))); code != 0 {
						t.Errorf("%s: %s in\n%s", filepath.Base(page), stderr, document)
					}
					checked++
				}
			}
		}
	}
	if checked < 10 {
		t.Errorf("only %d manifests were found", checked)
	}
}

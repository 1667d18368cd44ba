package test

import (
	"encoding/json"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"headrace.dev/headrace/internal/testenv"
)

const module = "headrace.dev/headrace/"

type goPackage struct {
	Standard                bool
	ImportPath              string
	Imports, Deps, CgoFiles []string
}

// listPackages returns the module's packages and all that they depend on, by import path.
func listPackages(t *testing.T) map[string]goPackage {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", "list", "-deps", "-json=Standard,ImportPath,Imports,Deps,CgoFiles", "./...")
	cmd.Dir, cmd.Stderr = testenv.Root(), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go list: %v\n%s", err, &stderr)
	}
	packages := map[string]goPackage{}
	for decoder := json.NewDecoder(strings.NewReader(string(out))); decoder.More(); {
		var p goPackage
		if err := decoder.Decode(&p); err != nil {
			t.Fatal(err)
		}
		packages[p.ImportPath] = p
	}
	return packages
}

// layers has the row of each folder in the manual's table of packages, counted from the top.
type layers map[string]int

func readLayers(t *testing.T) layers {
	_, section, _ := strings.Cut(readPage(t, filepath.Join(testenv.Root(), "docs", "architecture.md")), "\n## Packages\n")
	section, _, _ = strings.Cut(section, "\n## ")
	rows := layers{}
	for row, cell := range regexp.MustCompile("(?m)^\\| `(.*?)` \\|").FindAllStringSubmatch(section, -1) {
		for folder := range strings.SplitSeq(cell[1], "`, `") {
			rows[folder] = row
		}
	}
	return rows
}

func (l layers) rowOf(folder string) (int, bool) {
	for ; folder != "."; folder = path.Dir(folder) {
		if row, ok := l[folder]; ok {
			return row, true
		}
	}
	return 0, false
}

func below(folder string, tops ...string) bool {
	top, _, _ := strings.Cut(folder, "/")
	return slices.Contains(tops, top)
}

func TestImportsPointDownTheTableOfPackages(t *testing.T) {
	t.Parallel()
	rows, packages := readLayers(t), listPackages(t)
	for _, p := range packages {
		folder, ours := strings.CutPrefix(p.ImportPath, module)
		// These use the product, and are no part of it.
		if !ours || below(folder, "bench", "e2e", "examples", "hack", "test") {
			continue
		}
		row, ok := rows.rowOf(folder)
		if !ok {
			t.Errorf("%s is not in the table", folder)
		}
		for _, imported := range p.Imports {
			imported, ours := strings.CutPrefix(imported, module)
			if to, ok := rows.rowOf(imported); ours && (!ok || to < row) {
				t.Errorf("%s imports %s, which is above it", folder, imported)
			}
			if ours && below(folder, "controllers") && !below(imported, "controllers", "api") {
				t.Errorf("%s imports %s, but may import only api", folder, imported)
			}
		}
		for _, dependency := range append(p.Deps, p.ImportPath) {
			// The standard library does without cgo when it must.
			if d := packages[dependency]; below(folder, "udf", "store") && !d.Standard && len(d.CgoFiles) > 0 {
				t.Errorf("%s needs cgo, for %s", folder, dependency)
			}
		}
	}
}

package test

import (
	"fmt"
	"strings"
	"testing"

	"headrace.dev/headrace/internal/testenv"
)

// callProject calls the Python function f on rows with x from 1 to n.
func callProject(t *testing.T, n int, rest, code string, function ...string) *testenv.Project {
	p := testenv.NewProject(t)
	var csv strings.Builder
	csv.WriteString("x\n")
	for i := range n {
		fmt.Fprintln(&csv, i+1)
	}
	p.Write("in.csv", csv.String())
	p.Pipeline("source: {csv: {path: in.csv}}\n"+rest, testenv.Function("f", "f", code, function...))
	return p
}

const callOnX = "steps:\n- call: {function: f, args: [x], as: z}"

func TestCallRejectsOnlyTheBadRows(t *testing.T) {
	t.Parallel()
	p := callProject(t, 1000, "maxRejects: 4\n"+callOnX, `
import ctypes, os
def f(x: int) -> int:
    if x == 100: raise ValueError("no good")
    if x == 200: ctypes.string_at(0)
    if x == 300: os._exit(3)
    if x == 400: return "text"
    return x
`)
	if summary := p.Run(); summary.RowsOut != 996 || summary.Rejected != 4 {
		t.Errorf("%d rows and %d rejects", summary.RowsOut, summary.Rejected)
	}
	rejects := fmt.Sprint(p.Rejects())
	for _, text := range []string{"ValueError: no good", `raise ValueError("no good")`, "segmentation fault", "exit status 3", "returned 'text' where int64", "in.csv"} {
		if !strings.Contains(rejects, text) {
			t.Errorf("the rejects lack %q:\n%s", text, rejects)
		}
	}
	edit(t, p, "pipeline.yaml", "maxRejects: 4", "maxRejects: 0")
	p.Fail("function f", "no good", "Traceback")
}

func TestCallKeepsNulls(t *testing.T) {
	t.Parallel()
	const args = `args: ["CASE WHEN x = 3 THEN error('bad argument') ELSE x END"]`
	p := callProject(t, 4, "steps:\n- call: {function: f, "+args+", unnest: true, onError: keepNull}", `
from typing import Iterator, TypedDict
class Pair(TypedDict):
    a: int
    b: list[str]
def f(x: int) -> Iterator[Pair]:
    yield {"a": x, "b": ["first"]}
    yield {"a": x * 10 // (x - 2), "b": []}
`)
	p.Run()
	gives(t, p, "x a b", `[[1, -10, []], [1, 1, ["first"]], [2, null, null], [3, null, null], [4, 4, ["first"]], [4, 20, []]]`)
	if rejects := p.Rejects(); len(rejects) != 2 {
		t.Errorf("recorded %v", rejects)
	}
}

func TestCallTakesBackWhatAFailedRowYielded(t *testing.T) {
	t.Parallel()
	p := callProject(t, 3, "maxRejects: 1\n"+callOnX, `
from typing import Iterator
def f(x: int) -> Iterator[int]:
    yield from range(50_000 if x == 2 else 1)
    assert x != 2
`)
	p.Run()
	gives(t, p, "x z", `[[1, 0], [3, 0]]`)
}

func TestCallStopsAnEndlessGeneratorAtALimit(t *testing.T) {
	t.Parallel()
	p := callProject(t, 2, callOnX+"\n- limit: 1", `
from typing import Iterator
def f(x: int) -> Iterator[bytes]:
    while True:
        yield bytes(1 << 20)
`)
	if summary := p.Run("--memory", "512Mi"); summary.RowsOut != 1 {
		t.Errorf("%d rows", summary.RowsOut)
	}
}

func TestCallWithALiteralAtAnyBatchSize(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 2, 100} {
		p := callProject(t, 3, "steps:\n- call: {function: f, args: [x, \"0.5\", 10], as: z}", `
import headrace
@headrace.func.batch(return_dtype=float)
def f(x, factor, offset: int):
    return x.to_numpy() * factor.to_numpy() + offset
`, fmt.Sprintf("batch: {size: %d}", size))
		p.Run()
		gives(t, p, "x z", `[[1, 10.5], [2, 11], [3, 11.5]]`)
	}
}

func TestCallFailsWhateverMaxRejectsIs(t *testing.T) {
	t.Parallel()
	for code, texts := range map[string][]string{
		"import absent_module": {"function f", "No module named 'absent_module'", "Traceback"},
		"class f:\n  def __init__(self): raise OSError('no rules')\n  def __call__(self, x) -> int: return x": {"constructor", "no rules", "Traceback"},
		"def f(x, other) -> int: return x": {"function f", "no argument for other"},
		"def f(x): return x":               {"function f", "no return hint"},
	} {
		callProject(t, 3, "maxRejects: \"100%\"\n"+callOnX, code).Fail(texts...)
	}
}

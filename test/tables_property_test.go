package test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"strconv"
	"testing"

	"golang.org/x/sync/errgroup"

	"headrace.dev/headrace/api/pod"
	"headrace.dev/headrace/internal/testenv"
)

var (
	tableSeed  = flag.Int("table-seed", 1, "the seed of the random tables and steps")
	tableCases = flag.Int("table-cases", 5, "how many random pipelines to run")
)

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// runOnRunners runs a Pipeline's spec as the operator's Jobs would, with a process for each pod.
func runOnRunners(t *testing.T, p *testenv.Project, spec any, runners int) {
	t.Helper()
	run := p.Write("run.json", asJSON(t, map[string]any{
		"version": pod.Version, "id": "run",
		"pipeline": map[string]any{"metadata": map[string]any{"name": "test"}, "spec": spec},
	}))
	start := func(invocation pod.Invocation) (result pod.Result, err error) {
		answer := fmt.Sprintf("%s/result-%d", p.Dir, invocation.Index)
		cmd := p.Command(append(invocation.Args(), "--run-file="+run, "--result-file="+answer, "--listen=127.0.0.1:0")...)
		cmd.Env = append(cmd.Env, "JOB_COMPLETION_INDEX="+strconv.Itoa(invocation.Index))
		if log, err := cmd.CombinedOutput(); err != nil {
			return result, fmt.Errorf("%+v: %w\n%s", invocation, err, log)
		}
		text, err := os.ReadFile(answer)
		if err != nil {
			return result, err
		}
		return result, json.Unmarshal(text, &result)
	}
	planned, err := start(pod.Invocation{Command: pod.Plan})
	for phase := 0; err == nil && phase < len(planned.Plan.Phases); phase++ {
		var pods errgroup.Group
		for index := range runners {
			pods.Go(func() error {
				_, err := start(pod.Invocation{Command: pod.RunPhase, Phase: phase, Index: index, Runners: runners})
				return err
			})
		}
		err = pods.Wait()
	}
	if err == nil {
		_, err = start(pod.Invocation{Command: pod.Publish})
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestRandomStepsAgreeWithDuckDBOnOneAndSevenRunners(t *testing.T) {
	t.Parallel()
	script, err := os.ReadFile("testdata/random_tables.py")
	if err != nil {
		t.Fatal(err)
	}
	cases := testenv.PythonJSON[[]struct {
		Source, Steps json.RawMessage
		Query         string
	}](t, string(script), "make", t.TempDir(), strconv.Itoa(*tableSeed), strconv.Itoa(*tableCases))

	var pairs [][2]string
	for _, c := range cases {
		t.Logf("case %d: %s", len(pairs)/2, c.Steps)
		one, seven := testenv.NewProject(t), testenv.NewProject(t)
		one.Pipeline(fmt.Sprintf("source: %s\nsteps: %s", c.Source, c.Steps))
		one.Run()
		sink := map[string]any{"parquet": map[string]any{"path": seven.Path("out")}}
		runOnRunners(t, seven, map[string]any{"source": c.Source, "steps": c.Steps, "sink": sink}, 7)
		pairs = append(pairs, [2]string{c.Query, one.Path("out")}, [2]string{c.Query, seven.Path("out")})
	}
	differences := testenv.PythonJSON[[]string](t, string(script), "compare", asJSON(t, pairs))
	if len(differences) != 2**tableCases {
		t.Fatalf("compared %d outputs", len(differences))
	}
	for i, difference := range differences {
		if difference != "" {
			t.Errorf("case %d, on %d runners: %s", i/2, 1+i%2*6, difference)
		}
	}
}

package test

import (
	"bufio"
	"encoding/base64"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"headrace.dev/headrace/internal/testenv"
)

// says runs a command that must succeed, and checks that its output has each text.
func says(t *testing.T, p *testenv.Project, args string, texts ...string) string {
	t.Helper()
	stdout, stderr, code := p.Exec(strings.Fields(args)...)
	if code != 0 {
		t.Fatalf("headrace %s exited with %d: %s", args, code, stderr)
	}
	for _, text := range texts {
		if !strings.Contains(stdout+stderr, text) {
			t.Errorf("headrace %s lacks %q:\n%s%s", args, text, stdout, stderr)
		}
	}
	return stdout
}

const hostile = `<img src=x onerror="document.title='ran'">`

func clipsProject(t *testing.T) *testenv.Project {
	p := testenv.NewProject(t)
	for _, name := range []string{"a", hostile} {
		testenv.FFmpeg(t, "-f", "lavfi", "-i", "testsrc=size=640x480:rate=5", "-f", "lavfi", "-i", "sine", "-t", "3", p.Path("in/"+name+".mp4"))
	}
	p.Write("in/empty-1.mp4", "")
	p.Write("in/empty-2.mp4", "")
	p.Pipeline(`
source: {files: {path: "in/*.mp4"}}
steps:
  - audio: {sampleRate: 8000}
  - videoFrames: {every: 1s, width: 320, height: 240}
  - filter: frame_time < 1.5
  - name: scoring
    call: {function: score, args: [data], as: score}
  - top: {by: [path], orderBy: [frame_time DESC], count: 1}
  - select: [path, frame_time, score, data, samples, sample_rate]
maxRejects: 2`, testenv.Function("score", "score", "def score(frame) -> float:\n    return float(frame.mean())"))
	return p
}

func TestPreviewShowsAnyStepAndWritesNothing(t *testing.T) {
	t.Parallel()
	p := clipsProject(t)
	says(t, p, "preview pipeline.yaml", "score", "<240×320×3 uint8>", "bad row: step 1 (audio)", "empty-1.mp4")
	if out := says(t, p, "preview pipeline.yaml --step videoFrames -n 2", "frame_index"); strings.Count(out, "\n") != 5 || strings.Contains(out, "score") {
		t.Errorf("two rows before the call are:\n%s", out)
	}
	says(t, p, "preview pipeline.yaml --step 0", "modified", "empty-2.mp4")
	if _, stderr, code := p.Exec("preview", "pipeline.yaml", "--step", "scorng"); code == 0 || !strings.Contains(stderr, `did you mean "scoring"`) {
		t.Errorf("a misspelt step gave %d: %s", code, stderr)
	}
	if _, err := os.Stat(p.Path("out")); !os.IsNotExist(err) {
		t.Errorf("the sink was touched: %v", err)
	}
}

func TestExplainShowsPhasesColumnsFiltersAndGPUs(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	p.Write("in/a.mp4", "")
	p.Pipeline(`
source: {files: {path: in/}}
steps:
  - videoFrames: {width: 8, height: 4}
  - filter: frame_time < 1.5
  - top: {by: [path], orderBy: [frame_time], count: 2}
  - phase: {}
  - call: {function: score, args: [data], as: score}
  - select: [score]`, testenv.Function("score", "score", "def score(frame) -> float: ...", "gpu: 0.5", "concurrency: 3"))
	says(t, p, "explain pipeline.yaml", "Phase 1 of 2: 0 GPUs", "Phase 2 of 2: 2 GPUs", "pushed down: frame_time < 1.5",
		"data uint8[4×8×3]", "not needed: size, modified", "step 3 (top), within each task", "writes: score DOUBLE")
}

// rendered returns what headless Chromium makes of a page, with its policy taken
// out and a script put in, so that only escaping keeps the data from running.
func rendered(t *testing.T, p *testenv.Project, name string) string {
	t.Helper()
	html, err := os.ReadFile(p.Path(name))
	if err != nil {
		t.Fatal(err)
	}
	probe := p.Write("probe.html", strings.Replace(string(html), "Content-Security-Policy", "x-none", 1)+`<script>
onload = () => document.body.append("images: " + [...document.images].map(i => i.naturalWidth) +
  "; sounds: " + [...document.querySelectorAll("audio")].map(a => a.canPlayType(a.src.slice(5, a.src.indexOf(";")))) + "; title: " + document.title + ".")
</script>`)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--user-data-dir=" + p.Path("chromium"), "--dump-dom", "file://" + probe,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dom, err := exec.CommandContext(t.Context(), testenv.Tool(t, "chromium"), args...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return string(dom)
}

func TestPagesShowMediaAndKeepTextAsText(t *testing.T) {
	t.Parallel()
	p := clipsProject(t)
	says(t, p, "preview pipeline.yaml --html")
	says(t, p, "run pipeline.yaml", "Succeeded in", "2 rows, 2 rejects", "Slowest: ", "To try: ")
	says(t, p, "show pipeline.yaml", "a.mp4", "<240×320×3 uint8>")
	says(t, p, "show out --html=rows.html")
	says(t, p, "report pipeline.yaml")
	media := "images: 256,256; sounds: maybe,maybe; title: "
	for name, texts := range map[string][]string{
		"preview.html": {media + "test"},
		"rows.html":    {media + "out"},
		"report.html":  {media + "test", "Batch size of scoring", "Memory of a runner", `<td class="number">2</td><td>audio</td>`, "empty-2.mp4"},
	} {
		dom := rendered(t, p, name)
		sound := regexp.MustCompile(`<audio controls="" src="data:audio/wav;base64,([^"]+)"`).FindStringSubmatch(dom)
		if sound == nil {
			t.Fatalf("%s has no sound", name)
		}
		wav, err := base64.StdEncoding.DecodeString(sound[1])
		if err != nil {
			t.Fatal(err)
		}
		if samples := testenv.FFmpeg(t, "-i", p.Write("sound.wav", string(wav)), "-f", "u8", "-"); len(samples)/8000 != 3 {
			t.Errorf("%s plays %d samples", name, len(samples))
		}
		for _, text := range append(texts, "&lt;img src=x onerror=") {
			if !strings.Contains(dom, text) {
				t.Errorf("%s lacks %q; it ends %s", name, text, dom[max(0, len(dom)-300):])
			}
		}
	}
}

func TestATableCannotControlTheTerminal(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	p.Pipeline(`source: {inline: {rows: [{text: "\e[2J你好\n"}]}}`)
	says(t, p, "preview pipeline.yaml", `\x1b[2J你好\n`)
}

func TestCtrlCStopsCleanlyAndARerunResumes(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	for name := range strings.FieldsSeq("a b c d e f g h") {
		p.Write("in/"+name, name)
	}
	p.Pipeline("source: {files: {path: in/}}\nsteps: [{call: {function: wait, args: [path], as: one}}]",
		testenv.Function("wait", "wait", `
import os, time
def wait(path: str) -> int:
    if path.endswith("h") and not os.environ.get("AWAKE"):
        print("asleep", flush=True)
        time.sleep(600)
    return 1
`))
	cmd := p.Command("run", "pipeline.yaml", "--cpus", "2")
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		// Off a terminal, progress comes as plain lines.
		if log.WriteString(lines.Text() + "\n"); strings.HasPrefix(lines.Text(), "Running: ") && !strings.HasPrefix(lines.Text(), "Running: 0/") &&
			strings.Contains(log.String(), "asleep") {
			_ = cmd.Process.Signal(os.Interrupt)
		}
	}
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 130 || !strings.Contains(log.String(), "run it again to resume") {
		t.Fatalf("exit status %d:\n%s", cmd.ProcessState.ExitCode(), log.String())
	}
	p.Env = []string{"AWAKE=1"}
	if s := p.Run(); s.RowsOut != 8 || s.Tasks.Reused == 0 {
		t.Errorf("the rerun gave %+v", s)
	}
}

func TestEveryCommandHasHelpWithAnExample(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	for command := range strings.FieldsSeq("run validate explain preview show init stage submit status logs rejects report") {
		says(t, p, command+" --help", "Examples:\n  headrace "+command)
	}
	says(t, p, "--version", "headrace version ")
	says(t, p, "completion bash", "__complete")
	says(t, p, "__complete prev", "preview")
}

package controllers_test

import (
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"headrace.dev/headrace/api/pod"
	"headrace.dev/headrace/api/v1alpha1"
	"headrace.dev/headrace/internal/testenv"
)

var pipelines = flag.Int("pipelines", 1000, "how many Pipelines the benchmark makes")

// BenchmarkManyPipelines measures the binary of `make operator` once every
// Pipeline is in mid-run, beside as many large pods that are not its own.
func BenchmarkManyPipelines(b *testing.B) {
	admin := connect(b)
	namespace := &corev1.Namespace{GenerateName: "bench-"}
	must(b, admin.Create(b.Context(), namespace))
	c := &cluster{TB: b, Client: client.NewNamespacedClient(admin, namespace.Name)}
	operator, metrics := startOperator(b)

	for i := range *pipelines {
		must(b, c.tryCreate("Pipeline", fmt.Sprint("p", i), ends+", steps: [{videoFrames: {every: 1s}}, {filter: frame_time < 60}]"))
		must(b, c.Create(b.Context(), &corev1.Pod{
			GenerateName: "foreign-", Annotations: map[string]string{"ballast": strings.Repeat("x", 200<<10)},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "other", Image: "other"}}},
		}))
	}
	eventually(b, "every Pipeline plans", func() bool { return len(c.jobs()) == *pipelines })
	for _, job := range c.jobs() {
		c.plan(&job)
	}
	eventually(b, "every Pipeline runs", func() bool { return len(c.jobs()) == 2**pipelines })
	for _, job := range c.jobs() {
		if job.Labels[pod.LabelCommand] == string(pod.RunPhase) {
			c.pod(&job, 0, busy)
		}
	}
	var all v1alpha1.PipelineList
	must(b, c.List(b.Context(), &all))
	for _, p := range all.Items {
		if p.Status.Phase != v1alpha1.PipelineRunning {
			b.Fatalf("%s is %s", p.Name, p.Status.Phase)
		}
	}

	time.Sleep(10 * time.Second)
	before := writeRequests(b, metrics)
	for b.Loop() {
		time.Sleep(20 * time.Second)
	}
	b.ReportMetric(writeRequests(b, metrics)-before, "idle-writes")
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", operator.Pid))
	must(b, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	kib, err := strconv.ParseFloat(strings.Fields(peak)[0], 64)
	must(b, err)
	b.ReportMetric(kib/1024, "peak-MiB")
	b.ReportMetric(0, "ns/op")
}

func startOperator(b *testing.B) (process *os.Process, metrics string) {
	kubeconfig, err := server.operator.KubeConfig()
	must(b, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(b, err)
	must(b, listener.Close())
	cmd := exec.Command(filepath.Join(testenv.Root(), "dist", "operator", "headrace-operator"), "--config", server.config, "--probe-address=0",
		"--metrics-address", listener.Addr().String(), "--kubeconfig", testenv.NewProject(b).Write("kubeconfig", string(kubeconfig)))
	must(b, cmd.Start())
	b.Cleanup(func() {
		must(b, cmd.Process.Signal(syscall.SIGTERM))
		must(b, cmd.Wait())
	})
	return cmd.Process, "http://" + listener.Addr().String() + "/metrics"
}

// writeRequests sums the operator's own count of its requests other than GET.
func writeRequests(b *testing.B, metrics string) (sum float64) {
	reply, err := http.Get(metrics)
	must(b, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	must(b, err)
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "rest_client_requests_total") && !strings.Contains(line, `method="GET"`) {
			count, err := strconv.ParseFloat(strings.Fields(line)[1], 64)
			must(b, err)
			sum += count
		}
	}
	if sum == 0 {
		b.Fatal("the operator reports no requests")
	}
	return sum
}

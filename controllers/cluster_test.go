package controllers_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/yaml"

	"headrace.dev/headrace/api/pod"
	"headrace.dev/headrace/api/v1alpha1"
	"headrace.dev/headrace/controllers"
	"headrace.dev/headrace/internal/testenv"
	"headrace.dev/headrace/internal/testenv/apiserver"
)

// server is one API server for all tests, with the install manifest applied.
var server struct {
	once  sync.Once
	env   envtest.Environment
	admin client.Client
	// operator has the rights that the chart grants, and config its settings.
	operator *envtest.AuthenticatedUser
	config   string
}

func TestMain(m *testing.M) {
	ctrl.SetLogger(logr.Discard())
	code := m.Run()
	if server.env.Config != nil && server.env.Stop() != nil {
		code = 1
	}
	os.Exit(code)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func documents(t testing.TB, text []byte) (objects []*unstructured.Unstructured) {
	t.Helper()
	for decoder := utilyaml.NewYAMLToJSONDecoder(bytes.NewReader(text)); ; {
		var object map[string]any
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(t, err)
		if object != nil {
			objects = append(objects, &unstructured.Unstructured{Object: object})
		}
	}
}

func startServer(t testing.TB) {
	apiserver.Configure(t, &server.env)
	cluster, err := server.env.Start()
	must(t, err)
	must(t, v1alpha1.AddToScheme(scheme.Scheme))
	admin, err := client.New(cluster, client.Options{FieldValidation: metav1.FieldValidationStrict})
	must(t, err)

	render := exec.Command(filepath.Join(testenv.Root(), "hack", "manifest.sh"))
	render.Env = append(os.Environ(), "PATH="+filepath.Dir(testenv.Tool(t, "helm"))+":"+os.Getenv("PATH"))
	manifest, err := render.Output()
	must(t, err)
	for _, object := range documents(t, manifest) {
		must(t, admin.Create(t.Context(), object))
	}
	eventually(t, "the CRDs are served", func() bool {
		return errors.Join(admin.List(t.Context(), &v1alpha1.PipelineList{}), admin.List(t.Context(), &v1alpha1.FunctionList{})) == nil
	})

	var operator appsv1.Deployment
	must(t, admin.Get(t.Context(), client.ObjectKey{Namespace: "headrace-system", Name: "headrace"}, &operator))
	// The namespace enforces the restricted level.
	must(t, admin.Create(t.Context(), &corev1.Pod{Namespace: operator.Namespace, Name: "operator", Spec: operator.Spec.Template.Spec}))
	for _, arg := range operator.Spec.Template.Spec.Containers[0].Args {
		if text, ok := strings.CutPrefix(arg, "--config="); ok {
			server.config = text
		}
	}
	server.operator, err = server.env.AddUser(envtest.User{Name: "system:serviceaccount:headrace-system:headrace"}, &rest.Config{QPS: -1})
	must(t, err)
	server.admin = admin
}

func connect(t testing.TB) client.Client {
	server.once.Do(func() { startServer(t) })
	if server.admin == nil {
		t.Fatal("the API server did not start")
	}
	return server.admin
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never came true: %s", what)
		}
	}
}

// cluster is one test's namespace, with an operator of its own. The test plays
// the Job controller and the kubelet.
type cluster struct {
	testing.TB
	client.Client
	namespace string
	config    controllers.Config
	clock     fakeClock
	// writes counts the operator's requests that change something.
	writes atomic.Int64
	// eventScans counts its listings of events.
	eventScans atomic.Int64
	// progress holds what each running pod answers, by name.
	progress sync.Map
	stop     func()
}

// fakeClock runs ahead of the real time, or stands still.
type fakeClock struct {
	ahead  atomic.Int64
	frozen atomic.Pointer[time.Time]
}

func (c *fakeClock) Now() time.Time {
	now := time.Now()
	if frozen := c.frozen.Load(); frozen != nil {
		now = *frozen
	}
	return now.Add(time.Duration(c.ahead.Load()))
}
func (c *fakeClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }
func (c *fakeClock) skip(d time.Duration)            { c.ahead.Add(int64(d)) }

const interval = 20 * time.Millisecond

func newCluster(t *testing.T) *cluster {
	admin := connect(t)
	namespace := &corev1.Namespace{GenerateName: "test-", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}}
	must(t, admin.Create(t.Context(), namespace))
	c := &cluster{TB: t, Client: client.NewNamespacedClient(admin, namespace.Name), namespace: namespace.Name}
	must(t, yaml.UnmarshalStrict([]byte(server.config), &c.config))
	c.config.Namespaces, c.config.Clock, c.config.Interval = []string{c.namespace}, &c.clock, interval
	c.config.Progress = func(_ context.Context, p *corev1.Pod) (pod.Progress, error) {
		if answer, ok := c.progress.Load(p.Name); ok {
			return answer.(pod.Progress), nil
		}
		return pod.Progress{}, errors.New("no answer")
	}
	c.restart()
	t.Cleanup(func() { c.stop() })
	return c
}

type transport func(*http.Request) (*http.Response, error)

func (f transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// restart replaces the operator with one that remembers nothing.
func (c *cluster) restart() {
	if c.stop != nil {
		c.stop()
	}
	access := rest.CopyConfig(server.operator.Config())
	access.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return transport(func(r *http.Request) (*http.Response, error) {
			if r.Method != http.MethodGet {
				c.writes.Add(1)
			} else if strings.HasSuffix(r.URL.Path, "/events") {
				c.eventScans.Add(1)
			}
			return next.RoundTrip(r)
		})
	})
	ctx, cancel := context.WithCancel(context.Background())
	manager, err := controllers.NewManager(ctx, access, c.config, ctrl.Options{
		Metrics: metricsserver.Options{BindAddress: "0"}, Controller: config.Controller{SkipNameValidation: new(true)},
	})
	must(c, err)
	done := make(chan error)
	go func() { done <- manager.Start(ctx) }()
	c.stop = sync.OnceFunc(func() {
		cancel()
		must(c, <-done)
	})
}

// quiet waits until the operator has written nothing for many intervals.
func (c *cluster) quiet() {
	c.Helper()
	eventually(c, "the operator is idle", func() bool {
		before := c.writes.Load()
		time.Sleep(10 * interval)
		return c.writes.Load() == before
	})
}

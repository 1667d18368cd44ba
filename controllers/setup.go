package controllers

import (
	"context"
	"errors"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"headrace.dev/headrace/api/pod"
	"headrace.dev/headrace/api/v1alpha1"
	"headrace.dev/headrace/controllers/jobs"
)

// Config is an installation's settings.
type Config struct {
	jobs.Defaults
	// Namespaces are the only ones watched; none means all.
	Namespaces []string `json:"namespaces"`
	// KeepFinished is how long the Jobs of a finished run, and so its logs, stay.
	KeepFinished metav1.Duration `json:"keepFinished"`

	// Clock and Progress default to the real time and to asking the pod.
	Clock    clock.PassiveClock                                       `json:"-"`
	Progress func(context.Context, *corev1.Pod) (pod.Progress, error) `json:"-"`
	// Interval is the least time between reports of progress. It defaults to 5 s.
	Interval time.Duration `json:"-"`
}

// ownerIndex finds Jobs and pods by the UID of their controller.
const ownerIndex = "owner"

// NewManager makes a manager with both controllers. It sets the options' scheme
// and cache.
func NewManager(ctx context.Context, cluster *rest.Config, config Config, options ctrl.Options) (ctrl.Manager, error) {
	if config.Runner.Image == "" || config.GPUResource == "" {
		return nil, errors.New("the configuration needs runner.image and gpuResource")
	}
	if config.Clock == nil {
		config.Clock = clock.RealClock{}
	}
	if config.Progress == nil {
		config.Progress = askPod
	}
	if config.Interval == 0 {
		config.Interval = 5 * time.Second
	}
	options.Scheme = runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(v1alpha1.AddToScheme, corev1.AddToScheme, batchv1.AddToScheme)
	if err := kinds.AddToScheme(options.Scheme); err != nil {
		return nil, err
	}
	options.Cache = cacheOptions(config.Namespaces)
	// A reconcile may wait for slow pods to answer.
	options.Controller.MaxConcurrentReconciles = 8
	manager, err := ctrl.NewManager(cluster, options)
	if err != nil {
		return nil, err
	}
	for _, kind := range []client.Object{&batchv1.Job{}, &corev1.Pod{}} {
		if err := manager.GetFieldIndexer().IndexField(ctx, kind, ownerIndex, controllerUID); err != nil {
			return nil, err
		}
	}

	shared := func() *reconciler {
		return &reconciler{Config: config, client: manager.GetClient(), live: manager.GetAPIReader(), events: manager.GetEventRecorder("headrace"),
			causes: causes{byNamespace: map[string]reading{}}}
	}
	pipelines := &pipelineReconciler{reconciler: shared()}
	return manager, errors.Join(
		ctrl.NewControllerManagedBy(manager).For(&v1alpha1.Pipeline{}).Owns(&batchv1.Job{}).
			Watches(&corev1.Pod{}, byLabel(pod.LabelPipeline)).
			Watches(&v1alpha1.Function{}, handler.EnqueueRequestsFromMapFunc(pipelines.waitingFor)).
			Complete(pipelines),
		ctrl.NewControllerManagedBy(manager).For(&v1alpha1.Function{}).Owns(&batchv1.Job{}).
			Watches(&corev1.Pod{}, byLabel(pod.LabelFunction)).
			Complete(&functionReconciler{shared()}),
		manager.Add(pipelineMetrics{manager.GetClient()}),
	)
}

// cacheOptions keeps only the operator's own Jobs and pods in memory, and of
// those only what it reads.
func cacheOptions(namespaces []string) cache.Options {
	own := cache.ByObject{
		Label: labels.SelectorFromSet(labels.Set{jobs.ManagedByLabel: jobs.ManagedBy}),
		Transform: func(object any) (any, error) {
			switch o := object.(type) {
			case *corev1.Pod:
				o.Spec, o.ManagedFields = corev1.PodSpec{NodeName: o.Spec.NodeName}, nil
			case *batchv1.Job:
				o.Spec.Template, o.ManagedFields = corev1.PodTemplateSpec{}, nil
			}
			return object, nil
		},
	}
	options := cache.Options{
		DefaultTransform:            cache.TransformStripManagedFields(),
		ReaderFailOnMissingInformer: true,
		ByObject:                    map[client.Object]cache.ByObject{&corev1.Pod{}: own, &batchv1.Job{}: own},
	}
	if len(namespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range namespaces {
			options.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	return options
}

func controllerUID(object client.Object) []string {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return []string{string(owner.UID)}
	}
	return nil
}

// byLabel wakes the Pipeline or Function that a pod's label names.
func byLabel(label string) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(_ context.Context, object client.Object) []ctrl.Request {
		name, ok := object.GetLabels()[label]
		if !ok {
			return nil
		}
		return []ctrl.Request{{Namespace: object.GetNamespace(), Name: name}}
	})
}

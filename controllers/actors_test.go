package controllers_test

import (
	"encoding/json"
	"strconv"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"headrace.dev/headrace/api/pod"
	"headrace.dev/headrace/api/v1alpha1"
)

// What users, the Job controller and the kubelet do. Each test has one Pipeline, "p".

const ends = "source: {files: {path: s3://in/}}, sink: {parquet: {path: s3://out/}}"

func (c *cluster) tryCreate(kind, name, spec string) error {
	text := "{apiVersion: headrace.dev/v1alpha1, kind: " + kind + ", metadata: {name: " + name + "}, spec: {" + spec + "}}"
	return c.Create(c.Context(), documents(c, []byte(text))[0])
}

func (c *cluster) pipeline(spec ...string) {
	c.Helper()
	must(c, c.tryCreate("Pipeline", "p", strings.Join(append(spec, ends), ", ")))
}

func (c *cluster) function(name string, spec ...string) {
	c.Helper()
	must(c, c.tryCreate("Function", name, strings.Join(append(spec, "runtime: python, entrypoint: 'm:f'"), ", ")))
}

func (c *cluster) patch(object client.Object, patch string) {
	c.Helper()
	data, err := yaml.YAMLToJSON([]byte(patch))
	must(c, err)
	must(c, c.Patch(c.Context(), object, client.RawPatch(types.MergePatchType, data)))
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func (c *cluster) edit(patch string) {
	c.Helper()
	c.patch(&v1alpha1.Pipeline{ObjectMeta: named("p")}, patch)
}

// await gives the Pipeline's status once it meets a test.
func (c *cluster) await(what string, holds func(v1alpha1.PipelineStatus) bool) v1alpha1.PipelineStatus {
	c.Helper()
	var p v1alpha1.Pipeline
	met := false
	defer func() {
		if !met {
			c.Logf("status: %+v", p.Status)
		}
	}()
	eventually(c, what, func() bool {
		p = v1alpha1.Pipeline{}
		must(c, c.Get(c.Context(), client.ObjectKey{Name: "p"}, &p))
		met = holds(p.Status)
		return met
	})
	return p.Status
}

func says(conditions []metav1.Condition, kind, reason, text string) bool {
	condition := meta.FindStatusCondition(conditions, kind)
	return condition != nil && condition.Reason == reason && strings.Contains(condition.Message, text)
}

func (c *cluster) awaitState(phase v1alpha1.PipelinePhase, reason, text string) v1alpha1.PipelineStatus {
	c.Helper()
	return c.await(string(phase)+": "+reason+": "+text, func(s v1alpha1.PipelineStatus) bool {
		return s.Phase == phase && says(s.Conditions, v1alpha1.ConditionSucceeded, reason, text)
	})
}

func (c *cluster) jobs() []batchv1.Job {
	var list batchv1.JobList
	must(c, c.List(c.Context(), &list))
	return list.Items
}

// job waits for the Job whose name ends with stage, other than the given ones.
func (c *cluster) job(stage string, not ...*batchv1.Job) (found *batchv1.Job) {
	c.Helper()
	eventually(c, "there is a new Job "+stage, func() bool {
		for _, job := range c.jobs() {
			isNew := strings.HasSuffix(job.Name, stage)
			for _, old := range not {
				isNew = isNew && job.UID != old.UID
			}
			if isNew {
				found = &job
			}
		}
		return found != nil
	})
	return found
}

func (c *cluster) awaitGone(object client.Object) {
	c.Helper()
	uid := object.GetUID()
	eventually(c, object.GetName()+" is deleted", func() bool {
		now := object.DeepCopyObject().(client.Object)
		return c.Get(c.Context(), client.ObjectKeyFromObject(object), now) != nil || now.GetUID() != uid
	})
}

func (c *cluster) runFile(job *batchv1.Job) (*corev1.ConfigMap, pod.Run) {
	var file corev1.ConfigMap
	for _, volume := range job.Spec.Template.Spec.Volumes {
		if volume.ConfigMap != nil {
			must(c, c.Get(c.Context(), client.ObjectKey{Name: volume.ConfigMap.Name}, &file))
		}
	}
	var run pod.Run
	must(c, json.Unmarshal([]byte(file.Data["run.json"]), &run))
	return &file, run
}

// pod makes a pod of a Job, which the restricted namespace must admit.
func (c *cluster) pod(job *batchv1.Job, index int, status corev1.PodStatus) *corev1.Pod {
	c.Helper()
	p := &corev1.Pod{ObjectMeta: *job.Spec.Template.ObjectMeta.DeepCopy(), Spec: *job.Spec.Template.Spec.DeepCopy()}
	p.GenerateName, p.Spec.NodeName = job.Name+"-", "node"
	p.Annotations = map[string]string{batchv1.JobCompletionIndexAnnotation: strconv.Itoa(index)}
	p.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}
	must(c, c.Create(c.Context(), p))
	status.QOSClass = p.Status.QOSClass
	p.Status = status
	must(c, c.Status().Update(c.Context(), p))
	return p
}

func exited(code int32, reason, message string) corev1.PodStatus {
	phase := corev1.PodFailed
	if code == 0 {
		phase = corev1.PodSucceeded
	}
	return corev1.PodStatus{Phase: phase, ContainerStatuses: []corev1.ContainerStatus{{
		Name:  pod.Container,
		State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: code, Reason: reason, Message: message}},
	}}}
}

var busy = corev1.PodStatus{Phase: corev1.PodRunning}

func (c *cluster) exit(job *batchv1.Job, code int32, result pod.Result) {
	c.Helper()
	for index := range int(*job.Spec.Parallelism) {
		c.pod(job, index, exited(code, "", string(result.Encode())))
	}
}

// plan answers the plan Job, by default with one phase of ten tasks.
func (c *cluster) plan(job *batchv1.Job, phases ...pod.Phase) {
	c.Helper()
	if phases == nil {
		phases = []pod.Phase{{Tasks: new(int64(10))}}
	}
	c.exit(job, 0, pod.Result{Plan: &pod.PlanResult{Phases: phases}})
}

var published = pod.Result{Publish: &pod.PublishResult{RowsOut: 42, Rejected: 2, TasksTotal: 10, TasksReused: 1, Counters: map[string]int64{"seen": 44}}}

func (c *cluster) succeed() v1alpha1.PipelineStatus {
	c.Helper()
	c.plan(c.job("plan"))
	c.exit(c.job("phase1"), 0, pod.Result{})
	c.exit(c.job("publish"), 0, published)
	return c.awaitState("Succeeded", "Published", "42")
}

// conclude marks a Job Complete or Failed.
func (c *cluster) conclude(job *batchv1.Job, end batchv1.JobConditionType) {
	c.Helper()
	now, first := metav1.Now(), batchv1.JobFailureTarget
	job.Status.StartTime = &now
	if end == batchv1.JobComplete {
		job.Status.CompletionTime, first = &now, batchv1.JobSuccessCriteriaMet
	}
	job.Status.Conditions = []batchv1.JobCondition{{Type: first, Status: "True"}, {Type: end, Status: "True", Message: "limit reached"}}
	must(c, c.Status().Update(c.Context(), job))
}

func (c *cluster) warn(object client.Object, reason, message string) {
	c.Helper()
	must(c, c.Create(c.Context(), &corev1.Event{
		GenerateName:   "event-",
		InvolvedObject: corev1.ObjectReference{Namespace: c.namespace, Name: object.GetName(), UID: object.GetUID()},
		Type:           corev1.EventTypeWarning, Reason: reason, Message: message, LastTimestamp: metav1.NewTime(c.clock.Now()),
	}))
}

func (c *cluster) awaitEvent(reason, text string) {
	c.Helper()
	eventually(c, "an event says "+reason, func() bool {
		var list corev1.EventList
		must(c, c.List(c.Context(), &list, client.MatchingFields{"involvedObject.name": "p", "reason": reason}))
		return len(list.Items) > 0 && strings.Contains(list.Items[0].Message, text)
	})
}

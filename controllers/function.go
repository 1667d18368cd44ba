package controllers

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"headrace.dev/headrace/api/pod"
	"headrace.dev/headrace/api/v1alpha1"
	"headrace.dev/headrace/controllers/jobs"
)

// functionReconciler checks each revision of a Function in a pod.
type functionReconciler struct{ *reconciler }

func (r *functionReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	var f v1alpha1.Function
	if err := r.client.Get(ctx, request.NamespacedName, &f); err != nil || f.DeletionTimestamp != nil {
		r.written.Delete(request.NamespacedName)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	before := f.Status.DeepCopy()
	ready := meta.FindStatusCondition(before.Conditions, v1alpha1.ConditionReady)
	id := digest(f.UID, f.Generation, f.Annotations[v1alpha1.RerunAnnotation])[:runIDLength]
	run := jobs.Run{Defaults: r.Defaults, Owner: &f, ID: id, Engine: r.Runner.Image}
	children, err := r.jobsOf(ctx, run)
	if err != nil {
		return ctrl.Result{}, err
	}
	if before.CheckID == id && ready != nil && ready.Status != metav1.ConditionUnknown {
		wake, err := r.expire(ctx, run, children, ready.LastTransitionTime.Time)
		return ctrl.Result{RequeueAfter: wake}, err
	}
	if before.CheckID != id {
		f.Status = v1alpha1.FunctionStatus{ObservedGeneration: f.Generation, CheckID: id}
	}

	out, err := r.check(ctx, run, &f, children)
	if err != nil {
		return ctrl.Result{}, err
	}
	status, now := metav1.ConditionFalse, out.state
	switch checked := out.result.Check; {
	case out.end == running:
		status, now = metav1.ConditionUnknown, cmp.Or(now, state{reason: "Checking", message: "loading the code in a pod"})
	case out.end == succeeded && checked == nil:
		now = noAnswer
	case out.end == succeeded:
		status, now = metav1.ConditionTrue, state{reason: "Checked", message: "the code loads"}
		f.Status.Kind, f.Status.Signature, f.Status.Revision = checked.Kind, checked.Signature, checked.Revision
	}
	r.setCondition(&f.Status.Conditions, v1alpha1.ConditionReady, status, f.Generation, now)

	var wake time.Duration
	if out.poll {
		wake = r.Interval
	}
	if equality.Semantic.DeepEqual(before, &f.Status) {
		return ctrl.Result{RequeueAfter: wake}, nil
	}
	return r.writeStatus(ctx, &f, before.CheckID != id || out.end != running, ready, now, wake)
}

func (r *functionReconciler) check(ctx context.Context, run jobs.Run, f *v1alpha1.Function, children []batchv1.Job) (outcome, error) {
	if s := unstaged(f); s.reason != "" {
		return outcome{end: failed, state: s}, nil
	}
	work := jobs.Work{Command: pod.Check, Layers: []*v1alpha1.Runner{f.Spec.Runner}}
	if job := findJob(children, run.JobName(work)); job != nil {
		return r.observe(ctx, job)
	}
	file, err := run.RunFile(nil, []v1alpha1.Function{*f})
	if err != nil {
		return outcome{}, err
	}
	return r.create(ctx, file, run.Job(work))
}

// unstaged tells of code that lies beside a manifest, where no pod can see it.
// An absolute path may be in the image or on a volume.
func unstaged(f *v1alpha1.Function) state {
	if code := f.Spec.Code; code != nil && code.Path != "" && !path.IsAbs(code.Path) {
		return trouble("NotStaged", fmt.Sprintf("the code of Function %s is at the local path %s: apply it with headrace submit, or upload it with headrace stage", f.Name, code.Path))
	}
	return state{}
}

var noAnswer = trouble("NoAnswer", "the pod succeeded without an answer: use the runner image of the operator's release")

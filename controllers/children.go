package controllers

import (
	"context"
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"headrace.dev/headrace/api/pod"
	"headrace.dev/headrace/controllers/jobs"
)

// lostAfter is how long past its grace period a deleted pod may linger before
// its node counts as lost.
const lostAfter = time.Minute

// jobsOf deletes what earlier runs left, and gives the Jobs of this one.
func (r *reconciler) jobsOf(ctx context.Context, run jobs.Run) ([]batchv1.Job, error) {
	var list batchv1.JobList
	if err := r.client.List(ctx, &list, ownedBy(run.Owner)...); err != nil {
		return nil, err
	}
	var current []batchv1.Job
	for _, job := range list.Items {
		old := run
		if old.ID = job.Labels[pod.LabelRun]; old.ID == run.ID {
			current = append(current, job)
		} else if err := r.discard(ctx, old, job); err != nil {
			return nil, err
		}
	}
	return current, nil
}

func ownedBy(owner metav1.Object) []client.ListOption {
	return []client.ListOption{client.InNamespace(owner.GetNamespace()), client.MatchingFields{ownerIndex: string(owner.GetUID())}}
}

// discard deletes a run's ConfigMap, and then the Jobs by which it is found.
func (r *reconciler) discard(ctx context.Context, run jobs.Run, all ...batchv1.Job) error {
	file := &corev1.ConfigMap{Name: run.Name(), Namespace: run.Owner.GetNamespace()}
	if err := r.client.Delete(ctx, file); client.IgnoreNotFound(err) != nil {
		return err
	}
	for _, job := range all {
		if err := r.deleteJob(ctx, &job); err != nil {
			return err
		}
	}
	return nil
}

// deleteJob deletes that very Job, not a later one of its name, with its pods.
func (r *reconciler) deleteJob(ctx context.Context, job *batchv1.Job) error {
	if job == nil || job.DeletionTimestamp != nil {
		return nil
	}
	err := r.client.Delete(ctx, job, client.PropagationPolicy(metav1.DeletePropagationBackground), client.Preconditions{UID: &job.UID})
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// expire discards a finished run once it has been kept long enough, and until
// then says how long that is.
func (r *reconciler) expire(ctx context.Context, run jobs.Run, all []batchv1.Job, finished time.Time) (time.Duration, error) {
	if len(all) == 0 {
		return 0, nil
	}
	if wait := r.KeepFinished.Duration - r.Clock.Since(finished); wait > 0 {
		return wait, nil
	}
	return 0, r.discard(ctx, run, all...)
}

func findJob(all []batchv1.Job, name string) *batchv1.Job {
	if i := slices.IndexFunc(all, func(job batchv1.Job) bool { return job.Name == name }); i >= 0 {
		return &all[i]
	}
	return nil
}

// create makes children in order. Names are fixed, so one that exists is done.
// Jobs are never updated afterwards, which leaves Kueue's changes alone.
func (r *reconciler) create(ctx context.Context, children ...client.Object) (outcome, error) {
	for _, child := range children {
		switch err := r.client.Create(ctx, child); {
		case err == nil || apierrors.IsAlreadyExists(err):
		case apierrors.IsInvalid(err) || apierrors.IsRequestEntityTooLargeError(err):
			return outcome{end: failed, state: trouble("Invalid", err.Error())}, nil
		case apierrors.IsForbidden(err) || apierrors.IsBadRequest(err):
			return outcome{state: refusal(err.Error()), poll: true}, nil
		default:
			return outcome{}, fmt.Errorf("creating %s: %w", child.GetName(), err)
		}
	}
	return outcome{}, nil
}

// observe says how a Job stands, and deletes one that can never finish so that
// it is made again.
func (r *reconciler) observe(ctx context.Context, job *batchv1.Job) (outcome, error) {
	var pods corev1.PodList
	if err := r.client.List(ctx, &pods, ownedBy(job)...); err != nil {
		return outcome{}, err
	}
	out := judge(job, pods.Items)
	if out.unexplained {
		// The cache of pods may lag behind that of Jobs.
		err := r.live.List(ctx, &pods, client.InNamespace(job.Namespace), client.MatchingLabels{batchv1.ControllerUidLabel: string(job.UID)})
		if err != nil {
			return outcome{}, err
		}
		if out = judge(job, pods.Items); out.unexplained && out.end == succeeded {
			return outcome{}, r.deleteJob(ctx, job) // the answer went with its pod
		}
	}
	if out.end != running {
		return out, nil
	}
	for _, p := range out.pods {
		// A Job with a failure policy waits for ever for a pod on a lost node.
		if p.DeletionTimestamp != nil && !ended(&p) && r.Clock.Since(p.DeletionTimestamp.Time) > lostAfter {
			lost := trouble("NodeLost", fmt.Sprintf("node %s does not end pod %s; starting the Job again", p.Spec.NodeName, p.Name))
			return outcome{state: lost}, r.deleteJob(ctx, job)
		}
	}
	if stuck := silentlyStuck(job, out.pods); stuck != nil && out.reason == "" && r.Clock.Since(stuck.GetCreationTimestamp().Time) > r.Interval {
		var err error
		out.state, err = r.causeOf(ctx, stuck)
		return out, err
	}
	return out, nil
}

package ledger

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"headrace.dev/headrace/store"
)

// listing makes n splits with names and versions as long as real ones.
func listing(n int, weight func(i int) int64) iter.Seq2[Split, error] {
	return func(yield func(Split, error) bool) {
		for i := range n {
			obj := store.Object{
				Location: fmt.Sprintf("s3://bucket/some/long/prefix/of/a/data/set/%09d.mp4", i),
				Size:     weight(i), Modified: time.Unix(int64(i), 7).UTC(), Version: fmt.Sprintf("%032x", i),
			}
			if !yield(Split{Object: obj, Weight: obj.Size}, nil) {
				return
			}
		}
	}
}

func even(int) int64 { return 1 << 20 }

func planInMemory(t testing.TB, b *bucket, spec Spec, splits iter.Seq2[Split, error]) *Run {
	r, err := serial(t, b.client(), Place{Owner: "p", Sink: simSink}).Plan(t.Context(), spec, splits)
	check(t, err)
	return r
}

func commitEmpty(t testing.TB, task *Task, result Result) bool {
	won, err := task.Attempt(t.Context()).Commit(t.Context(), result)
	check(t, err)
	return won
}

func TestPacking(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for round := range 40 {
		n, cores, scale := random.IntN(1<<random.IntN(12)), 1+random.IntN(64), random.IntN(32)
		if round == 0 {
			n, cores, scale = 100_000, 1, 2
		}
		var want, got []Split
		for split, err := range listing(n, func(int) int64 { return random.Int64N(1 << random.IntN(scale+1)) }) {
			if err != nil {
				t.Fatal(err)
			}
			want = append(want, split)
		}
		r := planInMemory(t, newBucket(), toySpec("a", "v1", false, cores), func(yield func(Split, error) bool) {
			for i := 0; i < n && yield(want[i], nil); i++ {
			}
		})
		tasks, err := r.Tasks(t.Context(), 0)
		check(t, err)
		if tasks.Total < max(min(n, 8*cores), 1) || round == 0 && tasks.Total > 20 {
			t.Errorf("%d splits on %d cores gave %d tasks", n, cores, tasks.Total)
		}
		for index := range tasks.Total {
			task, err := r.Task(t.Context(), 0, index)
			check(t, err)
			var weight int64
			for _, split := range task.Splits {
				weight += split.Weight
			}
			if len(task.Splits) > maxTaskSplits || len(task.Splits) > 1 && weight > maxTaskWeight {
				t.Errorf("a task has %d splits that weigh %d", len(task.Splits), weight)
			}
			got = append(got, task.Splits...)
		}
		if !slices.EqualFunc(got, want, func(a, b Split) bool { return a.Object == b.Object && a.Weight == b.Weight }) {
			t.Fatalf("round %d: the tasks do not hold each split once, in order", round)
		}
	}
}

func TestRepeatedSplitsAndNoReuse(t *testing.T) {
	same := func(yield func(Split, error) bool) {
		for i := 0; i < 3 && yield(Split{Part: []byte("same")}, nil); i++ {
		}
	}
	b := newBucket()
	r, ids := planInMemory(t, b, toySpec("a", "v1", false, 1), same), map[string]bool{}
	for index := range 2 {
		task, err := r.Task(t.Context(), 0, index)
		check(t, err)
		ids[task.ID] = true
		commitEmpty(t, task, Result{NoReuse: index == 1})
	}
	r = planInMemory(t, b, toySpec("b", "v1", false, 1), same)
	if tasks, _ := r.Tasks(t.Context(), 0); tasks != (Tasks{Total: 3, Reused: 1}) || len(ids) != 2 {
		t.Errorf("got %+v and ids %v", tasks, ids)
	}
	for index := range 2 {
		task, err := r.Task(t.Context(), 0, index)
		check(t, err)
		ids[task.ID] = true
	}
	if len(ids) != 3 {
		t.Errorf("three tasks share the ids %v", ids)
	}
}

// makespan plays out a phase in virtual time, and returns when its last task is committed.
func makespan(t testing.TB, r *Run, runners int, seconds func(*Task) float64) (end float64, started int) {
	type runner struct {
		q     *Queue
		task  *Task
		until float64
	}
	var busy []*runner
	for index := range runners {
		// Each has a Run of its own, as a pod does.
		own, err := r.Open(t.Context(), r.ID)
		check(t, err)
		q, err := own.Queue(t.Context(), 0, Share{Index: index, Count: runners})
		check(t, err)
		busy = append(busy, &runner{q: q})
	}
	for len(busy) > 0 {
		next := slices.MinFunc(busy, func(a, b *runner) int { return int((a.until - b.until) * 1e6) })
		if next.task != nil && commitEmpty(t, next.task, Result{}) {
			end = next.until
		}
		var err error
		next.task, err = next.q.Next(t.Context())
		if check(t, err); next.task == nil {
			check(t, next.q.Close(t.Context()))
			busy = slices.DeleteFunc(busy, func(other *runner) bool { return other == next })
			continue
		}
		next.until += seconds(next.task)
		started++
	}
	check(t, r.Seal(t.Context(), 0))
	return end, started
}

func TestOneSlowInputInAnyPlace(t *testing.T) {
	for slow := 0; slow <= 300; slow += 5 {
		weight := func(i int) int64 {
			if i == slow {
				return 10_000
			}
			return 100
		}
		r := planInMemory(t, newBucket(), toySpec("a", "v1", false, 4), listing(301, weight))
		end, _ := makespan(t, r, 4, func(task *Task) (seconds float64) {
			for _, split := range task.Splits {
				seconds += float64(split.Weight) / 1000
			}
			return seconds
		})
		if end > 12 {
			t.Errorf("with the slow input at %d, the phase took %.1f s", slow, end)
		}
	}
}

func TestIdleRunnersHelpASlowOne(t *testing.T) {
	r := planInMemory(t, newBucket(), toySpec("a", "v1", false, 4), listing(32, even))
	// The first share takes 80 s, and nothing in the plan says so.
	end, started := makespan(t, r, 4, func(task *Task) float64 {
		if task.Index < 8 {
			return 10
		}
		return 1
	})
	if end > 30 || started > 36 {
		t.Errorf("%d starts took %.0f s", started, end)
	}
}

func TestDeathsCountKillsOnly(t *testing.T) {
	for _, count := range []int{1, 2} {
		r := planInMemory(t, newBucket(), toySpec("a", "v1", false, 1), listing(8, even))
		var got []int
		for _, orderly := range []bool{false, true, true, false, false} {
			ctx, cancel := context.WithCancel(t.Context())
			q, err := r.Queue(ctx, 0, Share{Count: count})
			check(t, err)
			task, err := q.Next(ctx)
			check(t, err)
			got = append(got, task.Deaths)
			if cancel(); orderly {
				check(t, q.Close(ctx))
			}
		}
		if diff := cmp.Diff([]int{0, 1, 1, 1, 2}, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestOwnerRedoesAStolenTaskAndTheThiefHears(t *testing.T) {
	f := newFixture(t, 4)
	r, ctx := f.planned(f.spec("v1", false)), t.Context()
	r.watch = time.Millisecond
	thief, err := r.Queue(ctx, 0, Share{Index: 1, Count: 2})
	check(t, err)
	var stolen *Task
	for range 3 {
		if stolen != nil {
			check(t, f.do(ctx, r, stolen))
		}
		stolen, err = thief.Next(ctx)
		check(t, err)
	}
	check(t, f.work(ctx, r, 0, Share{Index: 0, Count: 2}))
	select {
	case <-stolen.Lost:
	case <-time.After(time.Minute):
		t.Error("the thief never heard")
	}
	if commitEmpty(t, stolen, Result{}) || stolen.Index != 1 {
		t.Errorf("the thief won task %d", stolen.Index)
	}
	check(t, errors.Join(thief.Close(ctx), r.Seal(ctx, 0)))
}

func TestManyLanesOnManyRunners(t *testing.T) {
	f := newFixture(t, 200)
	spec := f.spec("v1", true, Evenly)
	r, ctx := f.planned(spec), t.Context()
	for phase := range r.Phases {
		var runners sync.WaitGroup
		for index := range 3 {
			own, err := f.ledger().Open(ctx, r.ID)
			check(t, err)
			runners.Go(func() {
				q, err := own.Queue(ctx, phase, Share{Index: index, Count: 3})
				if err != nil {
					t.Error(err)
					return
				}
				err = own.each(ctx, 4, func(int) error {
					for {
						task, err := q.Next(ctx)
						if task != nil {
							err = f.do(ctx, own, task)
						}
						if task == nil || err != nil {
							return err
						}
					}
				})
				if err := errors.Join(err, q.Close(ctx)); err != nil {
					t.Error(err)
				}
			})
		}
		runners.Wait()
	}
	f.reads = nil
	if f.succeed(spec); len(f.reads) > 0 {
		t.Errorf("%q were left to do", f.reads)
	}
}

func requestsPerTask(t testing.TB, runners, tasks int) float64 {
	b := newBucket()
	r := planInMemory(t, b, toySpec("a", "v1", false, tasks/8), listing(tasks, even))
	random := rand.New(rand.NewPCG(1, 1))
	makespan(t, r, runners, func(*Task) float64 { return 0.5 + random.Float64() })
	check(t, r.Publish(t.Context(), toyPublication))
	return float64(b.requests) / float64(tasks)
}

func TestRequestsGrowLinearly(t *testing.T) {
	if few, many := requestsPerTask(t, 10, 80), requestsPerTask(t, 200, 1600); many > 1.1*few {
		t.Errorf("%.1f requests a task with 10 runners, but %.1f with 200", few, many)
	}
}

// A short run on S3 waits for the longest chain of requests, not for their number.
func TestRoundTripsOfALoneRunner(t *testing.T) {
	b, trips := newBucket(), 0
	l := serial(t, client{b, func(request func() error) error {
		trips++
		return request()
	}}, Place{Owner: "p", Sink: simSink})
	l.each = func(_ context.Context, n int, f func(int) error) (err error) {
		start, end := trips, trips
		for i := range n {
			trips = start
			err = errors.Join(err, f(i))
			end = max(end, trips)
		}
		trips = end
		return err
	}
	for run, limit := range []int{14, 18} {
		trips = 0
		r, err := l.Plan(t.Context(), toySpec(fmt.Sprint("run", run), "v1", false, 2), listing(16, even))
		check(t, err)
		q, err := r.Queue(t.Context(), 0, Share{Count: 1, Untracked: true})
		check(t, err)
		before := trips
		for range 16 {
			task, err := q.Next(t.Context())
			check(t, err)
			_, err = task.Attempt(t.Context()).Commit(t.Context(), Result{})
			check(t, err)
		}
		trips = before // Commits overlap with later tasks.
		check(t, errors.Join(q.Close(t.Context()), r.Publish(t.Context(), toyPublication)))
		if trips > limit {
			t.Errorf("planning and publishing took %d round trips, want at most %d", trips, limit)
		}
	}
}

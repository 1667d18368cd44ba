package ledger

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"iter"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"headrace.dev/headrace/store"
)

var schedules = flag.Int("schedules", 2000, "how many seeds the simulation tries")

const (
	simInputs = "mem://b/in/"
	simSink   = "mem://b/out/"
)

// A process is a pod. It yields before each store request, so the seed alone
// decides how the requests of all processes interleave.
type process struct {
	resume func() (struct{}, bool)
	// dead makes every further request fail without effect, as after SIGKILL.
	dead   bool
	wakeAt int
	// job is nil once the process is given up for lost. It may still wake and act.
	job *job
	err error
}

// A job is retried until one of its processes succeeds.
type job struct {
	run  *simRun
	body func(e toy, l *Ledger) error
}

// simRun stands in for the operator: plan, each phase's runners, publish.
type simRun struct {
	spec    Spec
	runners int
	stage   int
	jobs    int
	ended   bool
	// listings holds the rows that each of its planners' listings should give.
	listings [][]string
	// sidecars holds their numbers from before planning. A row may show a later one, never an earlier.
	sidecars map[string]int
}

type simulation struct {
	t      *testing.T
	random *rand.Rand
	bucket *bucket
	place  Place

	shuffles    []Spread
	incremental bool
	inline      int
	code        int
	sidecars    map[string]int
	faults      float64

	step      int
	serial    int
	processes []*process
	runs      []*simRun
	winners   map[string]string
	foreign   []string
	violation error
	counts    map[string]int
}

func (s *simulation) violate(format string, args ...any) {
	if s.violation == nil {
		s.violation = fmt.Errorf("step %d: %s", s.step, fmt.Sprintf(format, args...))
	}
}

func (s *simulation) next() int {
	s.serial++
	return s.serial
}

func (s *simulation) ledger(c client) *Ledger {
	l := serial(s.t, c, s.place)
	l.inline = s.inline
	// What would run in parallel runs in any order.
	l.each = func(_ context.Context, n int, f func(int) error) (first error) {
		for _, i := range s.random.Perm(n) {
			first = cmp.Or(first, f(i))
		}
		return first
	}
	l.nonce = func() string { return "n" + strconv.Itoa(s.next()) }
	l.now = func() time.Time { return time.Unix(int64(s.next()), 0) }
	return l
}

func (s *simulation) spawn(j *job) {
	p := &process{job: j}
	p.resume, _ = iter.Pull(func(yield func(struct{}) bool) {
		c := client{s.bucket, func(request func() error) error {
			if !p.dead {
				yield(struct{}{})
			}
			if p.dead {
				return store.ErrUnavailable
			}
			err := request()
			if s.random.Float64() < s.faults/4 {
				s.counts["lost replies"]++
				return store.ErrUnavailable
			}
			return err
		}}
		p.err = j.body(toy{store: c, won: s.won}, s.ledger(c))
	})
	s.processes = append(s.processes, p)
}

func (s *simulation) latest() *manifest {
	m, err := s.ledger(s.bucket.client()).latestManifest(s.t.Context())
	check(s.t, err)
	return m
}

// won checks that a task has one winner for as long as its run can publish.
func (s *simulation) won(r *Run, t *Task, attempt string) {
	key := r.commitAt(t.Phase, t.Index)
	if first, ok := s.winners[key]; ok && s.latest().Generation < r.Generation {
		s.violate("attempts %s and %s both won %s", first, attempt, key)
	}
	s.winners[key] = attempt
}

func (s *simulation) change() {
	name := "f" + strconv.Itoa(s.random.IntN(7))
	switch s.random.IntN(8) {
	case 0:
		s.code++
	case 1:
		delete(s.bucket.objects, simInputs+name)
	case 2, 3:
		s.sidecars[name] = s.next()
		s.bucket.put(sidecarOf(simInputs+name), []byte(strconv.Itoa(s.sidecars[name])))
	case 4:
		s.bucket.put(simInputs+name, fmt.Appendf(nil, "bad-%s@%d", name, s.next()))
	default:
		s.bucket.put(simInputs+name, fmt.Appendf(nil, "%s@%d", name, s.next()))
	}
}

func (s *simulation) startRun() *simRun {
	r := &simRun{
		spec:    toySpec("run"+strconv.Itoa(len(s.runs)), "code"+strconv.Itoa(s.code), s.incremental, 1, s.shuffles...),
		runners: 1 + s.random.IntN(3), sidecars: map[string]int{}, stage: -1,
	}
	maps.Copy(r.sidecars, s.sidecars)
	s.runs = append(s.runs, r)
	s.advance(r)
	return r
}

func (s *simulation) advance(r *simRun) {
	ctx, phase := s.t.Context(), r.stage
	r.stage++
	add := func(body func(e toy, l *Ledger) error) {
		r.jobs++
		s.spawn(&job{r, body})
	}
	opened := func(body func(e toy, run *Run) error) {
		add(func(e toy, l *Ledger) error {
			run, err := l.Open(ctx, r.spec.ID)
			if err != nil {
				return err
			}
			return body(e, run)
		})
	}
	switch {
	case phase < 0 && r.runners == 1:
		// As on a laptop, one process does it all, and remembers what it has written.
		r.stage = len(r.spec.Phases) + 1
		add(func(e toy, l *Ledger) error {
			run, err := l.Open(ctx, r.spec.ID)
			if errors.Is(err, ErrNoRun) {
				run, err = l.Plan(ctx, r.spec, s.listing(r))
			}
			for phase := 0; err == nil && phase < len(r.spec.Phases); phase++ {
				err = e.work(ctx, run, phase, Share{Count: 1, Untracked: true})
			}
			if err != nil {
				return err
			}
			return run.Publish(ctx, toyPublication)
		})
	case phase < 0:
		add(func(_ toy, l *Ledger) error {
			_, err := l.Plan(ctx, r.spec, s.listing(r))
			return err
		})
	case phase < len(r.spec.Phases):
		for index := range r.runners {
			opened(func(e toy, run *Run) error { return e.work(ctx, run, phase, Share{Index: index, Count: r.runners}) })
		}
	case phase == len(r.spec.Phases):
		opened(func(_ toy, run *Run) error { return run.Publish(ctx, toyPublication) })
	default:
		r.ended = true
		s.counts["published"]++
		if s.latest().Run == r.spec.ID {
			s.checkRows(r)
		}
	}
}

func (s *simulation) listing(r *simRun) iter.Seq2[Split, error] {
	return func(yield func(Split, error) bool) {
		var splits []Split
		var rows []string
		for _, loc := range s.bucket.names(simInputs) {
			obj, _ := s.bucket.stat(loc)
			splits = append(splits, Split{Object: obj, Weight: obj.Size})
			if text := string(s.bucket.objects[loc].data); !strings.HasPrefix(text, "bad") {
				rows = append(rows, text+","+string(r.spec.Facts))
			}
		}
		r.listings = append(r.listings, rows)
		for _, split := range splits {
			if !yield(split, nil) {
				return
			}
		}
	}
}

func (s *simulation) checkRows(r *simRun) {
	var rows []string
	for _, row := range sinkRows(s.t, s.bucket.client(), simSink) {
		comma := strings.LastIndex(row, ",")
		name, _, _ := strings.Cut(row, "@")
		if sidecar, _ := strconv.Atoi(row[comma+1:]); sidecar < r.sidecars[name] {
			s.violate("%s published %s, from before sidecar %d", r.spec.ID, row, r.sidecars[name])
		}
		rows = append(rows, row[:comma])
	}
	if !slices.ContainsFunc(r.listings, func(want []string) bool { return slices.Equal(rows, want) }) {
		s.violate("%s published %q, want %q", r.spec.ID, rows, r.listings)
	}
}

func (s *simulation) exited(p *process) {
	s.processes = slices.DeleteFunc(s.processes, func(other *process) bool { return other == p })
	j := p.job
	if errors.Is(p.err, ErrRefused) || errors.Is(p.err, errDamaged) {
		s.violate("%v", p.err)
	}
	switch {
	case j == nil || j.run.ended:
	case p.dead || errors.Is(p.err, store.ErrUnavailable):
		s.spawn(j)
	case p.err != nil:
		// Only a changed input or a rival may end a run.
		j.run.ended = true
		if errors.Is(p.err, ErrSuperseded) {
			s.counts["superseded"]++
		} else if !errors.Is(p.err, store.ErrChanged) && !errors.Is(p.err, ErrNoRun) && !errors.Is(p.err, store.ErrNotFound) {
			s.violate("%s failed: %v", j.run.spec.ID, p.err)
		}
	default:
		if j.run.jobs--; j.run.jobs == 0 {
			s.advance(j.run)
		}
	}
}

// tick lets one process make a few requests, after perhaps killing or freezing it.
func (s *simulation) tick() bool {
	s.step++
	awake := slices.DeleteFunc(slices.Clone(s.processes), func(p *process) bool { return p.wakeAt > s.step })
	if len(awake) == 0 {
		return false
	}
	p := awake[s.random.IntN(len(awake))]
	switch roll := s.random.Float64(); {
	case roll < s.faults/2:
		p.dead = true
		s.counts["kills"]++
	case roll < s.faults*3/2:
		// It sleeps for a moment, through a run or two, or until the very end.
		p.wakeAt = s.step + []int{10, 100, 300, 1 << 30}[s.random.IntN(4)]
		s.counts["freezes"]++
		if j := p.job; j != nil && !j.run.ended && p.wakeAt > s.step+10 {
			p.job = nil
			if s.random.IntN(3) == 0 {
				j.run.ended = true
			} else {
				s.spawn(j)
			}
		}
		return true
	}
	for range 1 + s.random.IntN(4) {
		if _, running := p.resume(); !running {
			s.exited(p)
			break
		}
	}
	return true
}

func (s *simulation) active() int {
	return len(slices.DeleteFunc(slices.Clone(s.runs), func(r *simRun) bool { return r.ended }))
}

func simulate(t *testing.T, seed int, unconditional string, counts map[string]int) error {
	s := &simulation{
		t: t, random: rand.New(rand.NewPCG(uint64(seed), 0)), bucket: newBucket(), counts: counts,
		place: Place{Owner: "p", Sink: simSink}, sidecars: map[string]int{}, winners: map[string]string{},
		foreign: []string{simSink + ".DS_Store", simSink + "_headrace/code/x", "mem://b/out2/x.rows", "mem://b/work/runs/000000001/x"},
	}
	s.bucket.unconditional, s.inline = unconditional, s.random.IntN(2)*inlineBytes
	s.incremental, s.faults = s.random.IntN(2) == 0, []float64{0.01, 0.04, 0.1}[s.random.IntN(3)]
	if s.random.IntN(2) == 0 {
		s.shuffles = []Spread{Spread(s.random.IntN(3))}
	}
	if s.random.IntN(3) == 0 {
		s.place.Workspace = "mem://b/work"
	}
	for _, loc := range s.foreign {
		s.bucket.put(loc, nil)
	}
	for range 6 {
		s.change()
	}

	for runs := 1 + s.random.IntN(3); (len(s.runs) < runs || s.active() > 0) && s.step < 1500; s.tick() {
		if len(s.runs) < runs && (s.active() == 0 || s.active() == 1 && s.random.IntN(60) == 0) {
			for range s.random.IntN(3) {
				s.change()
			}
			s.startRun()
		}
	}

	// The faults stop, and runs go on until one succeeds. Then every sleeper wakes.
	s.faults = 0
	for last := s.startRun(); ; last = s.startRun() {
		for s.active() > 0 {
			s.tick()
		}
		if last.stage > len(last.spec.Phases)+1 {
			break
		} else if len(s.runs) > 10 {
			s.violate("runs fail even without faults")
			break
		}
	}
	for _, p := range s.processes {
		p.wakeAt = 0
	}
	for s.tick() {
	}

	// A run that was abandoned may have published after all. Its rows must be right too.
	final := s.latest().Run
	s.checkRows(s.runs[slices.IndexFunc(s.runs, func(r *simRun) bool { return r.spec.ID == final })])
	for _, loc := range append(s.foreign, simSink+successName) {
		if _, ok := s.bucket.objects[loc]; !ok {
			s.violate("%s is gone", loc)
		}
	}
	counts["requests"] += s.bucket.requests
	return s.violation
}

func TestSimulation(t *testing.T) {
	counts := map[string]int{}
	for seed := range *schedules {
		if err := simulate(t, seed, "", counts); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}
	t.Log(*schedules, "schedules:", counts)
	for _, event := range []string{"kills", "freezes", "lost replies", "superseded", "published"} {
		if counts[event] < *schedules/20 {
			t.Errorf("only %d %s in %d schedules", counts[event], event, *schedules)
		}
	}
}

func TestSimulationCatchesUnconditionalWrites(t *testing.T) {
	for _, broken := range []string{"/commits/", "/manifests/"} {
		var err error
		seed := 0
		for ; err == nil && seed < 2000; seed++ {
			err = simulate(t, seed, broken, map[string]int{})
		}
		if err == nil {
			t.Errorf("no schedule noticed that writes to %s are unconditional", broken)
		}
		t.Logf("%s: seed %d: %v", broken, seed-1, err)
	}
}

func TestSimulationRepeats(t *testing.T) {
	for seed := range 20 {
		first, second := map[string]int{}, map[string]int{}
		check(t, errors.Join(simulate(t, seed, "", first), simulate(t, seed, "", second)))
		if fmt.Sprint(first) != fmt.Sprint(second) {
			t.Fatalf("seed %d gave %v, then %v", seed, first, second)
		}
	}
}

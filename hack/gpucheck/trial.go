package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"golang.org/x/sync/errgroup"

	"headrace.dev/headrace/udf/host"
)

// trial is one worker's life: a method, fed the same rows over and over.
type trial struct {
	method string
	input  arrow.RecordBatch
	// costs has the samples in each row, where they differ.
	costs []int
	// size is 0 for automatic.
	size int
	// gpu is the share of the device.
	gpu   float64
	blind bool
	// calls is how many must have returned before the input stops; with 0, it is given once.
	calls int
}

type call struct {
	rows, cost int
	seconds    float64
	pinned     bool
}

func (c call) String() string { return fmt.Sprintf("%d:%.1f", c.rows, 1000*c.seconds) }

type outcome struct {
	host.Stats
	calls        []call
	rows, failed int
}

// throughput is the cost that a second of the model's time gets through.
func throughput(calls []call) float64 {
	var cost, seconds float64
	for _, c := range calls {
		cost, seconds = cost+float64(c.cost), seconds+c.seconds
	}
	return cost / seconds
}

func (c checker) run(ctx context.Context, t trial) (outcome, error) {
	pool, err := host.Start(ctx, host.Spec{
		Name: t.method, Runtime: host.Python, Entrypoint: "models:Models." + t.method, ImportPaths: []string{c.dir}, Dir: c.dir,
		Init:      fmt.Appendf(nil, `{"width": %d, "blind": %t}`, c.width, t.blind),
		BatchSize: t.size, GPU: &t.gpu, Concurrency: 1,
		NoGPU: c.noGPU, MaxGPUBytes: 4 << 30,
	})
	if err != nil {
		return outcome{}, err
	}
	defer pool.Close()
	caller, err := pool.NewCaller("")
	if err != nil {
		return outcome{}, err
	}
	group, ctx := errgroup.WithContext(ctx)
	stream := caller.Open(ctx, host.Task{})
	enough, stop := context.WithCancel(ctx)
	defer stop()
	pendings, submitted := make(chan *host.Pending, 1<<16), 0
	group.Go(func() error {
		defer close(pendings)
		defer stream.Close()
		for {
			pending, err := stream.Submit(t.input)
			if err != nil {
				return err
			}
			pendings <- pending
			if submitted += int(t.input.NumRows()); t.calls == 0 || enough.Err() != nil {
				return nil
			}
		}
	})
	var o outcome
	calls := map[int]call{}
	group.Go(func() error {
		for pending := range pendings {
			for chunk, err := pending.Next(); !errors.Is(err, io.EOF); chunk, err = pending.Next() {
				if err != nil {
					return err
				}
				o.rows, o.failed = o.rows+chunk.To-chunk.From, o.failed+len(chunk.Errors)
				if len(chunk.Errors) > 0 && t.calls > 0 {
					return fmt.Errorf("%w\n%s", chunk.Errors[0], chunk.Errors[0].Traceback)
				}
				if t.record(chunk, calls); len(calls) > t.calls {
					stop()
				}
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return outcome{}, err
	}
	if o.rows != submitted {
		return outcome{}, fmt.Errorf("%d rows went in and %d came back", submitted, o.rows)
	}
	for _, number := range slices.Sorted(maps.Keys(calls)) {
		o.calls = append(o.calls, calls[number])
	}
	if t.calls > 0 {
		o.calls = o.calls[:t.calls] // The rest drained the queue.
	}
	o.Stats = caller.Stats()
	if c.verbose {
		fmt.Printf("     %s, size %d, %g GPU, waiting %.0f%%: %v\n", t.method, t.size, t.gpu, 100*o.Waiting, o.calls)
	}
	return o, nil
}

func (t trial) record(chunk host.Chunk, calls map[int]call) {
	results := chunk.Values.(*array.FixedSizeList)
	values := results.ListValues().(*array.Float64)
	for i := range results.Len() {
		if results.IsNull(i) {
			continue
		}
		at, _ := results.ValueOffsets(i)
		number, cost := int(values.Value(int(at))), 1
		if t.costs != nil {
			cost = t.costs[chunk.From+i]
		}
		calls[number] = call{calls[number].rows + 1, calls[number].cost + cost, values.Value(int(at) + 1), values.Value(int(at)+2) == 1}
	}
}

// Command gpucheck runs the batch sizer and real workers against PyTorch models
// on this machine's first GPU, and prints how they do against their targets.
//
// It is one static file that needs only a Python with PyTorch, NumPy and
// pyarrow, named by HEADRACE_PYTHON.
package main

import (
	"context"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"headrace.dev/headrace/internal/columns"
)

//go:embed models.py
var models []byte

// sliver is a share of a device small enough for memory to be what limits a batch.
const sliver = 0.03

type checker struct {
	dir            string
	width, largest int
	noGPU, verbose bool
	missed         *int
}

func main() {
	c := checker{width: 64, largest: 2048, missed: new(int)}
	flag.BoolVar(&c.noGPU, "no-gpu", false, "try the check itself on the CPU, with tiny models; its figures mean nothing")
	flag.BoolVar(&c.verbose, "v", false, "print the rows and milliseconds of each call")
	flag.Parse()
	if c.noGPU {
		c.width, c.largest = 2, 4
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := c.checkAll(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "gpu-check:", err)
		os.Exit(1)
	}
}

func (c checker) checkAll(ctx context.Context) (err error) {
	if c.dir, err = os.MkdirTemp("", "gpu-check"); err != nil {
		return err
	}
	defer os.RemoveAll(c.dir)
	if err := os.WriteFile(filepath.Join(c.dir, "models.py"), models, 0o644); err != nil {
		return err
	}
	for _, check := range []func(context.Context) error{c.poison, c.frames, c.speech} {
		if err := check(ctx); err != nil {
			return err
		}
	}
	if *c.missed > 0 {
		return errors.New("not every target was met")
	}
	return nil
}

func (c checker) report(met bool, format string, args ...any) {
	verdict := "ok"
	if c.noGPU {
		verdict = "cpu"
	} else if !met {
		verdict = "MISS"
		*c.missed++
	}
	fmt.Printf("%-5s%s\n", verdict, fmt.Sprintf(format, args...))
}

// sweep returns the best fixed size that never runs out of memory, and its throughput.
func (c checker) sweep(ctx context.Context, t trial, largest int) (best int, rate float64, err error) {
	for t.size = 4; t.size <= largest; t.size *= 2 {
		o, err := c.run(ctx, t)
		if err != nil {
			return 0, 0, err
		}
		if o.Backoffs > 0 {
			c.report(true, "%s: a fixed size of %d ran out of memory %d times, and lost no row", t.method, t.size, o.Backoffs)
			break
		}
		if r := throughput(o.calls[2:]); r > rate {
			best, rate = t.size, r
		}
	}
	return best, rate, nil
}

func (c checker) frames(ctx context.Context) error {
	const rows, side = 32, 224
	field := columns.FixedTensorField("frames", arrow.PrimitiveTypes.Uint8, side, side, 3)
	shapes := make([][]int, rows)
	for i := range shapes {
		shapes[i] = []int{side, side, 3}
	}
	input := batchOf(field, columns.NewTensors(field, make([]byte, rows*side*side*3), shapes))
	for _, gpu := range []float64{1, sliver} {
		t := trial{method: "frames", input: input, gpu: gpu, calls: 8}
		size, best, err := c.sweep(ctx, t, c.largest)
		if err != nil {
			return err
		}
		for _, t.blind = range []bool{false, true} {
			t.calls = 30
			o, err := c.run(ctx, t)
			if err != nil {
				return err
			}
			share, last := throughput(o.calls[20:])/best, o.calls[len(o.calls)-1]
			c.report(share >= 0.95 && (o.Backoffs == 0 || t.blind && o.Backoffs <= 8),
				"frames on %g GPU, memory measured: %t: %d rows after 20 batches, %.0f%% of the best fixed size (%d), out of memory %d times, waiting %.0f%%, pinned: %t",
				gpu, !t.blind, last.rows, 100*share, size, o.Backoffs, 100*o.Waiting, last.pinned)
		}
	}
	return nil
}

func (c checker) speech(ctx context.Context) error {
	const rows, second = 101, 16000
	random := rand.New(rand.NewPCG(1, 1))
	t := trial{method: "speech", gpu: 1, calls: 12}
	shapes, total := make([][]int, rows), 0
	for i := range shapes {
		length := second + random.IntN(29*second)
		shapes[i], t.costs, total = []int{length}, append(t.costs, length), total+length
	}
	field := columns.MonoAudioField("samples")
	t.input = batchOf(field, columns.NewTensors(field, make([]byte, 4*total), shapes))
	size, best, err := c.sweep(ctx, t, min(c.largest, 256))
	if err != nil {
		return err
	}
	t.calls = 100
	o, err := c.run(ctx, t)
	if err != nil {
		return err
	}
	gain := throughput(o.calls[20:]) / best
	c.report(gain >= 1.5 && o.Backoffs == 0, "speech of 1 to 30 s: %.2fx the best fixed size (%d), out of memory %d times", gain, size, o.Backoffs)
	return nil
}

func (c checker) poison(ctx context.Context) error {
	indexes := array.NewInt64Builder(memory.DefaultAllocator)
	indexes.AppendValues([]int64{0, 1, 2, 1000, 4, 5, 6, 7}, nil)
	field := arrow.Field{Name: "indexes", Type: arrow.PrimitiveTypes.Int64}
	o, err := c.run(ctx, trial{method: "lookup", input: batchOf(field, indexes.NewArray()), gpu: 1, size: 4})
	if err == nil {
		c.report(o.failed == 1, "one row of %d trips a device-side assert: %d failed", o.rows, o.failed)
	}
	return err
}

func batchOf(field arrow.Field, column arrow.Array) arrow.RecordBatch {
	return array.NewRecordBatch(arrow.NewSchema([]arrow.Field{field}, nil), []arrow.Array{column}, int64(column.Len()))
}

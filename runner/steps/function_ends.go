package steps

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"headrace.dev/headrace/api/v1alpha1"
	"headrace.dev/headrace/runner/functions"
	"headrace.dev/headrace/runner/op"
	"headrace.dev/headrace/udf/host"
	"headrace.dev/headrace/udf/protocol"
)

// functionEnd is what a function source and a function sink share.
type functionEnd struct{ function *functions.Function }

func bindFunctionEnd(ctx context.Context, env *Env, spec *v1alpha1.FunctionRef, kind protocol.Kind, methods string) (functionEnd, error) {
	function, err := env.Functions.Lookup(ctx, spec.Name, spec.Init)
	if err != nil {
		return functionEnd{}, err
	}
	if signature := function.Signature; signature.Methods[0].Kind != kind {
		return functionEnd{}, fmt.Errorf("function %s is no %s: that is a class with %s", spec.Name, kind, methods)
	}
	return functionEnd{function}, nil
}

func (e functionEnd) Functions() []string { return []string{e.function.Name} }

// functionSource reads the splits that a function plans.
type functionSource struct {
	functionEnd
	schema *arrow.Schema
}

func bindFunctionSource(ctx context.Context, env *Env, spec *v1alpha1.FunctionRef) (op.Source, error) {
	end, err := bindFunctionEnd(ctx, env, spec, protocol.Source, "splits and read")
	if err != nil {
		return nil, err
	}
	row, err := op.Planned(env.Env, "function/"+spec.Name+"/columns/"+end.function.Revision, func() (protocol.Type, error) {
		pool, err := end.function.Pool(ctx)
		if err != nil {
			return protocol.Type{}, err
		}
		schema, err := pool.SourceSchema(ctx)
		if err != nil {
			return protocol.Type{}, err
		}
		return protocol.Type{Type: arrow.StructOf(schema.Fields()...)}, nil
	})
	if err != nil {
		return nil, err
	}
	return &functionSource{end, arrow.NewSchema(row.Type.(*arrow.StructType).Fields(), nil)}, nil
}

func (s *functionSource) Schema() *arrow.Schema { return s.schema }

func (s *functionSource) Splits(ctx context.Context) iter.Seq2[op.Split, error] {
	return func(yield func(op.Split, error) bool) {
		pool, err := s.function.Pool(ctx)
		if err == nil {
			err = pool.Splits(ctx, func(split json.RawMessage) error {
				if !yield(op.Split{Part: split, Weight: 1}, nil) {
					return op.ErrEnough
				}
				return nil
			})
		}
		if err != nil && !errors.Is(err, op.ErrEnough) {
			yield(op.Split{}, err)
		}
	}
}

func (s *functionSource) Read(ctx context.Context, at *op.Attempt, splits []op.Split, _ op.Want, out op.Rows) error {
	pool, err := s.function.Pool(ctx)
	if err != nil {
		return err
	}
	for i, split := range splits {
		var read int
		var later error
		counters, err := pool.Read(ctx, taskOf(at), split.Part, s.schema, func(batch arrow.RecordBatch) error {
			first := read
			read += int(batch.NumRows())
			later = out.Emit(batch, func(row int) string { return fmt.Sprintf("split %s, row %d", split.Part, first+row) })
			return later
		})
		addCounters(at, counters)
		// A later step's failure may wrap a function's too.
		if later == nil && errors.As(err, new(*host.RowError)) {
			err = out.RejectSplit(i, err)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// functionSink hands each task's rows to a function, and then all their results.
type functionSink struct {
	functionEnd
	tempDir string
	// given is what the working directory held before any write.
	given  []string
	listed sync.Once
}

func bindFunctionSink(ctx context.Context, env *Env, spec *v1alpha1.FunctionRef) (op.Sink, error) {
	end, err := bindFunctionEnd(ctx, env, spec, protocol.Sink, "write and commit")
	if err != nil {
		return nil, err
	}
	return &functionSink{functionEnd: end, tempDir: env.TempDir}, nil
}

func (*functionSink) Extension() string          { return "" }
func (*functionSink) WriteEmpty(io.Writer) error { return nil }

func (s *functionSink) pool(ctx context.Context) (*host.Pool, error) {
	pool, err := s.function.Pool(ctx)
	if err == nil {
		s.listed.Do(func() { s.given = visibleEntries(pool.Dir()) })
	}
	return pool, err
}

// visibleEntries leaves out hidden files and Python's caches. A folder that cannot be read has none.
func visibleEntries(dir string) (names []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") && name != "__pycache__" {
			names = append(names, name)
		}
	}
	return names
}

func (s *functionSink) Open(ctx context.Context, at *op.Attempt, _ func(string) (io.WriteCloser, error)) (op.Writer, error) {
	pool, err := s.pool(ctx)
	if err != nil {
		return nil, err
	}
	return &functionWriter{pool: pool, at: at, tempDir: s.tempDir}, nil
}

func (s *functionSink) Commit(ctx context.Context, notes [][]byte) error {
	pool, err := s.pool(ctx)
	if err != nil {
		return err
	}
	var results []json.RawMessage
	for _, note := range notes {
		if len(note) > 0 {
			results = append(results, note)
		}
	}
	if err := pool.Commit(ctx, results); err != nil {
		return err
	}
	// Output at a relative path would be deleted after a run that seemed to succeed.
	for _, name := range visibleEntries(pool.Dir()) {
		if !slices.Contains(s.given, name) {
			return fmt.Errorf("function %s left %q in its working directory, which is removed after the run; "+
				"write output to an absolute path, and scratch files to the temporary folder", s.function.Name, name)
		}
	}
	return nil
}

// functionWriter keeps an attempt's rows on disk until it has them all. So the
// sink never sees rows that are taken back, a failed write can be retried, and
// no attempt holds a worker while it waits for a lane.
type functionWriter struct {
	pool    *host.Pool
	at      *op.Attempt
	tempDir string
	file    *os.File
	spool   *ipc.Writer
}

func (w *functionWriter) Write(_ context.Context, batch arrow.RecordBatch) error {
	if w.file == nil {
		var err error
		if w.file, err = os.CreateTemp(w.tempDir, "sink-"); err != nil {
			return op.Fatal(err)
		}
		w.spool = ipc.NewWriter(w.file, ipc.WithSchema(batch.Schema()))
		if err := os.Remove(w.file.Name()); err != nil {
			return op.Fatal(err)
		}
	}
	return op.Fatal(w.spool.Write(batch))
}

func (w *functionWriter) Finish(ctx context.Context) error {
	result, counters, err := w.pool.Write(ctx, taskOf(w.at), w.replay)
	w.at.SetNote(result)
	addCounters(w.at, counters)
	return op.Fatal(err)
}

func (w *functionWriter) replay(yield func(arrow.RecordBatch, error) bool) {
	if w.file == nil {
		return
	}
	r, err := ipc.NewReader(io.NewSectionReader(w.file, 0, math.MaxInt64))
	if err != nil {
		yield(nil, err)
		return
	}
	for {
		batch, err := r.Read()
		if errors.Is(err, io.EOF) || !yield(batch, err) || err != nil {
			return
		}
	}
}

func (w *functionWriter) Abort() {
	if w.file != nil {
		w.file.Close()
	}
}

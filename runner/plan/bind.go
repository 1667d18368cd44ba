package plan

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"headrace.dev/headrace/api/v1alpha1"
	"headrace.dev/headrace/internal/columns"
	"headrace.dev/headrace/runner/execute"
	"headrace.dev/headrace/runner/op"
	"headrace.dev/headrace/runner/sql"
	"headrace.dev/headrace/runner/steps"
)

// Bind types the whole pipeline. Close the graph.
func Bind(ctx context.Context, env *steps.Env, spec v1alpha1.PipelineSpec) (*Graph, error) {
	g, err := BindSteps(ctx, env, spec, len(spec.Steps))
	if err != nil {
		return nil, err
	}
	if err := g.checkCopies(); err != nil {
		return nil, err
	}
	if g.Sink, err = steps.BindSink(ctx, env, spec.Sink, g.Schema); err != nil {
		return nil, &execute.PlacedError{Place: g.Places[len(g.Places)-1], Err: err}
	}
	return g, nil
}

// BindSteps types the source and the first count steps. Close the graph.
func BindSteps(ctx context.Context, env *steps.Env, spec v1alpha1.PipelineSpec, count int) (*Graph, error) {
	b := &binder{env: env, spec: spec, places: places(spec)}
	var err error
	if b.source, err = steps.BindSource(ctx, env, spec.Source, namesOrigin(spec.Steps)); err != nil {
		return nil, &execute.PlacedError{Place: b.places[0], Err: err}
	}
	for i := range count {
		node, err := b.bind(ctx, i, func(string) bool { return true }, nil)
		if err != nil {
			return nil, err
		}
		b.typed = append(b.typed, node)
	}
	return b.prune(ctx, count, columns.Names(b.schema(count)), false)
}

var originColumn = regexp.MustCompile(`(?i)(\b|\\[nrt])_(file|row)\b`)

func namesOrigin(specs []v1alpha1.Step) bool {
	text, _ := json.Marshal(specs) // they came from JSON
	return originColumn.Match(text)
}

type binder struct {
	env    *steps.Env
	spec   v1alpha1.PipelineSpec
	places []execute.Place
	source op.Source
	// typed are the steps so far, bound with every column wanted.
	typed []*Node
}

// schema returns the columns that follow this many steps.
func (b *binder) schema(count int) *arrow.Schema {
	if count == 0 {
		return b.source.Schema()
	}
	return b.typed[count-1].Full
}

func (b *binder) bind(ctx context.Context, i int, wanted func(string) bool, bounds []op.Bound) (*Node, error) {
	node := &Node{Spec: b.spec.Steps[i], In: b.schema(i), Bounds: bounds}
	node.Place = b.places[i+1]
	node.Decodes = slices.Contains([]string{"probe", "videoFrames", "scenes", "clip", "audio", "image"}, node.Spec.Kind())
	var err error
	node.Step, err = steps.Bind(ctx, b.env, node.Spec, op.Input{
		Index: i, Schema: b.schema(i), Wanted: wanted, Bounds: bounds,
		Sample: func(ctx context.Context, n int, names ...string) (arrow.RecordBatch, error) {
			return b.sample(ctx, i, n, names)
		},
	})
	if err == nil {
		node.Shape = dropNamesakes(node.In, node.Step.Shape())
		node.Full, err = reshape(b.schema(i), node.Shape)
	}
	if earlier, ok := errors.AsType[*execute.PlacedError](err); ok {
		return nil, earlier // met in a sample
	} else if err != nil {
		return nil, &execute.PlacedError{Place: node.Place, Err: err}
	}
	return node, nil
}

// dropNamesakes ends the columns whose names differ from a new one's only in case, which SQL could not tell apart.
func dropNamesakes(in *arrow.Schema, shape op.Shape) op.Shape {
	for _, added := range shape.Adds {
		if old, ok := sql.Lookup(in, added.Name); ok && !shape.Only && old.Name != added.Name {
			shape.Drops = append(slices.Clip(shape.Drops), old.Name)
		}
	}
	return shape
}

// reshape returns the columns that follow a step.
func reshape(in *arrow.Schema, shape op.Shape) (*arrow.Schema, error) {
	var fields []arrow.Field
	if !shape.Only {
		fields = slices.DeleteFunc(in.Fields(), func(field arrow.Field) bool {
			return slices.Contains(shape.Drops, field.Name) && !adds(shape, field.Name)
		})
	}
	places := make(map[string]int, len(fields))
	for i, field := range fields {
		places[field.Name] = i
	}
	added := map[string]bool{}
	for _, field := range shape.Adds {
		if added[field.Name] {
			return nil, fmt.Errorf("two columns are named %q; rename one with AS", field.Name)
		}
		added[field.Name] = true
		if i, replaces := places[field.Name]; replaces {
			fields[i] = field
		} else {
			fields = append(fields, field)
		}
	}
	return arrow.NewSchema(fields, nil), nil
}

// prune binds the first count steps again, last to first, telling each what is
// needed of it. For a sample, it leaves out the steps that add nothing needed.
func (b *binder) prune(ctx context.Context, count int, names []string, sampling bool) (*Graph, error) {
	g := &Graph{Places: b.places, Source: b.source, Schema: columns.Select(b.schema(count), names...)}
	wanted := setOf(names)
	var bounds []op.Bound
	for i, typed := range slices.Backward(b.typed[:count]) {
		needed := wanted
		isNeeded := func(field arrow.Field) bool { return needed[field.Name] }
		if sampling && !typed.Shape.Only && len(typed.Shape.Adds) > 0 && !slices.ContainsFunc(typed.Shape.Adds, isNeeded) {
			continue
		}
		node, err := b.bind(ctx, i, func(column string) bool { return needed[column] }, bounds)
		if err != nil {
			return nil, err
		}
		node.Full, node.Output = typed.Full, columns.Select(typed.Full, inOrder(typed.Full, needed)...)
		node.Offers = typed.Shape.Adds
		g.Nodes = append(g.Nodes, node)

		wanted = setOf(node.Shape.Reads)
		for column := range needed {
			if !typed.Shape.Only && !adds(typed.Shape, column) {
				wanted[column] = true
			}
		}
		bounds = pushDown(typed, bounds)
	}
	slices.Reverse(g.Nodes)
	g.Want = op.Want{Columns: inOrder(b.source.Schema(), wanted), Bounds: bounds}
	var err error
	g.Phases, err = b.spread(ctx, phases(b.spec.Source, g.Nodes))
	return g, err
}

// spread deals out the rows that a limit has gathered into one task, if there is decoding to do on them.
func (b *binder) spread(ctx context.Context, phases []Phase) (spread []Phase, _ error) {
	for _, phase := range phases {
		limit := phase.From
		if limit != nil && limit.Spec.Limit != nil && *limit.Spec.Limit > 1 && slices.ContainsFunc(phase.Nodes, func(node *Node) bool { return node.Decodes }) {
			step, err := steps.Bind(ctx, b.env, v1alpha1.Step{Phase: &v1alpha1.PhaseStep{}}, op.Input{Schema: limit.Full, Wanted: limit.Output.HasField})
			if err != nil {
				return nil, err
			}
			deal := &Node{In: limit.Full, Full: limit.Full, Place: limit.Place, Step: step, Shape: step.Shape(), Output: limit.Output}
			deal.Implicit, deal.Label = true, "a rebalance after "+limit.Label
			spread, phase.From = append(spread, Phase{From: limit, To: deal}), deal
		}
		spread = append(spread, phase)
	}
	return spread, nil
}

// pushDown returns the bounds on a step's input, given those on its output.
// They stop at any step whose effects, or whose other rows, depend on the rows it sees.
func pushDown(node *Node, bounds []op.Bound) []op.Bound {
	if _, rowByRow := node.Step.(op.Transform); !rowByRow || node.Spec.Save != nil {
		return nil
	}
	bounds = slices.DeleteFunc(slices.Clone(bounds), func(bound op.Bound) bool { return !keeps(node.Shape, bound.Column) })
	if filter, ok := node.Step.(op.Narrower); ok {
		bounds = append(bounds, filter.Bounds()...)
	}
	return bounds
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

func inOrder(schema *arrow.Schema, set map[string]bool) []string {
	return slices.DeleteFunc(columns.Names(schema), func(name string) bool { return !set[name] })
}

package steps

import (
	"cmp"
	"context"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"headrace.dev/headrace/api/v1alpha1"
	"headrace.dev/headrace/internal/columns"
	"headrace.dev/headrace/media/measure"
	"headrace.dev/headrace/runner/op"
)

type melSpectrogram struct {
	decoding
	from decoded
	bins int
	mel  *measure.Mel
}

func bindMelSpectrogram(ctx context.Context, env *Env, spec *v1alpha1.MelSpectrogramStep, in op.Input) (op.Step, error) {
	from, err := findDecoded(in.Schema, spec.From, "samples", "data")
	if err == nil {
		err = from.checkAudio()
	}
	if err != nil {
		return nil, err
	}
	bins := cmp.Or(int(spec.Bins), 80)
	s := &melSpectrogram{env: env, from: from, bins: bins, mel: measure.NewMel(bins)}
	if s.add(in, columns.FixedTensorField("mel", arrow.PrimitiveTypes.Float32, bins, measure.MelFrames)); len(s.shape.Adds) == 0 {
		return s, nil
	}
	s.shape.Reads = []string{from.name}
	return s, s.bindExpr(ctx, in, "the audio's sample_rate is checked", "sample_rate", arrow.PrimitiveTypes.Int64)
}

func (s *melSpectrogram) Apply(ctx context.Context, _ *op.Attempt, in arrow.RecordBatch, out op.Output) error {
	if len(s.shape.Adds) == 0 {
		return out.Emit(nil)
	}
	args, err := s.evaluate(ctx, in)
	if err != nil {
		return err
	}
	rows, column, rates := &mediaRows[struct{}]{out: out, fields: s.shape.Adds}, columns.Named(in, s.from.name), args.values[0].(*array.Int64)
	return rows.each(ctx, column.Len(), func(row int) error {
		samples, channels, err := s.from.sound(column, row)
		switch {
		case err != nil:
			return err
		case rates.IsNull(row) || rates.Value(row) != measure.MelRate || channels != 1:
			return fmt.Errorf("the audio has a sample_rate of %s and %d channels; decode it with audio: {sampleRate: %d, channels: 1}",
				rates.ValueStr(row), channels, measure.MelRate)
		case len(samples) > measure.MelSamples:
			return fmt.Errorf("the audio lasts %.3f s, and a spectrogram holds 30; cut it with audio: {window: 30s}", float64(len(samples))/measure.MelRate)
		}
		payload, err := rows.add(row, struct{}{}, 4*s.bins*measure.MelFrames, s.bins, measure.MelFrames)
		if err == nil {
			s.mel.Compute(arrow.GetData[float32](payload), samples)
		}
		return err
	})
}

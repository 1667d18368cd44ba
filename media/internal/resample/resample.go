package resample

import "slices"

// lanes is the floats in a vector, and the periods in a block.
const lanes = 8

// Resampler changes the rate of one signal at a time.
type Resampler struct {
	bank
	// held starts where a block's first filter does, once the signal's start has been mirrored.
	held     []float32
	mirrored bool
}

// New returns nil if the processor or the rates do not suit it.
func New(from, to int) *Resampler {
	if b, ok := newBank(from, to); ok && supported {
		return &Resampler{bank: b}
	}
	return nil
}

// Reset forgets the samples so far.
func (r *Resampler) Reset() error {
	r.held, r.mirrored = r.held[:0], false
	return nil
}

// Close does nothing.
func (r *Resampler) Close() {}

// Append resamples in and appends the result to out. A nil in ends the signal.
// As in swresample, the signal is mirrored at both ends.
func (r *Resampler) Append(out, in []float32) ([]float32, error) {
	end := in == nil
	if r.held = append(r.held, in...); end {
		// What is mirrored is half of the samples that no result has passed yet.
		last, unused := len(r.held)-1, len(r.held)
		if r.mirrored {
			unused -= r.results() * r.in / r.out
		}
		for i := range (min(unused, r.length) + 1) / 2 {
			r.held = append(r.held, r.held[last-i])
		}
	}
	if !r.mirrored {
		if len(r.held) <= r.length {
			return out, nil
		}
		r.held, r.mirrored = slices.Insert(r.held, 0, slices.Clone(r.held[1:1+r.before()])...), true
		slices.Reverse(r.held[:r.before()])
	}
	blockIn, blockOut := lanes*r.in, lanes*r.out
	blocks, total := max(0, len(r.held)-r.stride)/blockIn, len(out)+r.results()
	if end {
		blocks = (r.results() + blockOut - 1) / blockOut
		r.held = append(r.held, make([]float32, max(0, blocks*blockIn+r.stride-len(r.held)))...)
	}
	out = slices.Grow(out, blocks*blockOut)
	for block := range blocks {
		// The kernel checks nothing, so both extents are checked here.
		dst, src := out[len(out):][:blockOut], r.held[block*blockIn:][:blockIn+r.stride]
		convolve(&dst[0], &src[0], r.in, &r.starts[0], r.out, &r.weights[0], r.stride)
		out = out[:len(out)+blockOut]
	}
	r.held = r.held[:copy(r.held, r.held[blocks*blockIn:])]
	return out[:min(len(out), total)], nil
}

// results counts those whose samples are all held.
func (r *Resampler) results() int {
	return (max(0, len(r.held)-r.length+1)*r.out + r.in - 1) / r.in
}

package media

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync"

	"headrace.dev/headrace/media/internal/av"
	"headrace.dev/headrace/media/internal/resample"
)

// Window is a run of decoded audio. It is valid until the function that is given it returns.
type Window struct {
	SampleRate, Channels int
	// Start is the number of samples before the window, and Length the number in it, in each channel.
	Start  int64
	Length int

	tracks []*track
}

// Samples writes the window to dst[:Channels*Length], one channel after another, in -1..1.
func (w *Window) Samples(dst []float32) {
	for c, t := range w.tracks {
		out, skip := dst[c*w.Length:][:w.Length], t.skip
		for i := 0; len(out) > 0; i++ {
			out, skip = out[copy(out, t.blocks[i][skip:]):], 0
		}
	}
}

// blockSize is the number of samples that are resampled, and stored, together.
const blockSize = 16 << 10

var (
	blocks     = sync.Pool{New: func() any { return new([blockSize]float32) }}
	tracks     = sync.Pool{New: func() any { return new(track) }}
	resamplers shelf[[2]int, resampler]
)

// resampler is swresample, or what gives the same samples sooner.
type resampler interface {
	Append(out, in []float32) ([]float32, error)
	Reset() error
	Close()
}

// track is one channel of the result on its way: mixed, then resampled, then queued.
type track struct {
	mixed, resampled []float32
	resampler        resampler
	rates            [2]int
	// The queue is length samples, from skip in the first block.
	blocks       []*[blockSize]float32
	skip, length int
}

// clamp undoes the overshoot of lossy codecs and of the resampler.
func clamp(samples []float32) error {
	// Adding 0x007fffff to a magnitude above 1.0 sets one of its top two bits. This tests two samples at once.
	const magnitudes, carry, over = 0x7fffffff_7fffffff, 0x007fffff_007fffff, 0xc0000000_c0000000
	var seen uint64
	for pairs := cast[byte](samples); len(pairs) >= 16; pairs = pairs[16:] {
		seen |= (binary.NativeEndian.Uint64(pairs)&magnitudes + carry) | (binary.NativeEndian.Uint64(pairs[8:])&magnitudes + carry)
	}
	if seen&over == 0 {
		samples = samples[len(samples)&^3:]
	}
	for i, s := range samples {
		if math.IsNaN(float64(s)) || math.IsInf(float64(s), 0) {
			return damaged("a sample is %v", s)
		}
		samples[i] = min(max(s, -1), 1)
	}
	return nil
}

func (t *track) push(samples []float32) error {
	if err := clamp(samples); err != nil {
		return err
	}
	for len(samples) > 0 {
		end := t.skip + t.length
		if end == len(t.blocks)*blockSize {
			t.blocks = append(t.blocks, blocks.Get().(*[blockSize]float32))
		}
		n := copy(t.blocks[end/blockSize][end%blockSize:], samples)
		samples, t.length = samples[n:], t.length+n
	}
	return nil
}

func (t *track) drop(n int) {
	for t.skip, t.length = t.skip+n, t.length-n; t.skip >= blockSize; t.skip -= blockSize {
		blocks.Put(t.blocks[0])
		t.blocks = t.blocks[1:]
	}
}

// flush queues what has been mixed and, at the end of the signal, what the resampler holds back.
func (t *track) flush(end bool) (err error) {
	ready := t.mixed
	if r := t.resampler; r != nil {
		if t.resampled = t.resampled[:0]; len(t.mixed) > 0 {
			t.resampled, err = r.Append(t.resampled, t.mixed)
		}
		if err == nil && end {
			t.resampled, err = r.Append(t.resampled, nil)
		}
		if ready = t.resampled; err != nil {
			return err
		}
	}
	t.mixed = t.mixed[:0]
	return t.push(ready)
}

// setRates replaces the resampler. Equal rates need none.
func (t *track) setRates(from, to int) error {
	if r := t.resampler; r != nil {
		resamplers.put(t.rates, r)
	}
	if t.resampler, t.rates = nil, [2]int{from, to}; from == to {
		return nil
	}
	if r, ok := resamplers.take(t.rates); ok {
		t.resampler = r
		return r.Reset()
	}
	if r := resample.New(from, to); r != nil {
		t.resampler = r
		return nil
	}
	r, err := av.NewResampler(from, to)
	if err == nil {
		t.resampler = r
	}
	return err
}

// windower turns decoded sound into Windows. It mixes first, so that only the wanted channels are resampled.
type windower struct {
	AudioOptions
	fn     func(*Window) error
	tracks []*track
	// The form of the sound so far, which may change in mid-stream.
	rate, channels int
	weights        []float64
	// length is the samples in a full window, or 0, and hop those between two starts.
	length, hop int
	start       int64
}

func newWindower(o AudioOptions, fn func(*Window) error) *windower {
	w := &windower{AudioOptions: o, fn: fn}
	for range max(1, o.Channels) {
		w.tracks = append(w.tracks, tracks.Get().(*track))
	}
	return w
}

func (w *windower) close() {
	for _, t := range w.tracks {
		_ = t.setRates(0, 0) // only shelves the resampler
		for _, block := range t.blocks {
			blocks.Put(block)
		}
		*t = track{mixed: t.mixed[:0], resampled: t.resampled[:0]}
		tracks.Put(t)
	}
}

func (w *windower) add(s *av.Sound) (err error) {
	if s.Rate != w.rate || s.Channels != w.channels {
		if err := w.adapt(s); err != nil {
			return err
		}
	}
	for c, t := range w.tracks {
		if t.mixed, err = appendMix(t.mixed, s, w.weights[c*s.Channels:][:s.Channels]); err != nil {
			return err
		}
	}
	if len(w.tracks[0].mixed) < blockSize/2 {
		return nil
	}
	return w.flush(false)
}

func (w *windower) adapt(s *av.Sound) (err error) {
	const maxGrowth = 1000
	if s.Channels < 1 || s.Channels > MaxChannels || s.Rate < 1 || s.Rate > MaxSampleRate || s.Rate*maxGrowth < w.SampleRate {
		return fmt.Errorf("audio of %d channels at %d Hz is outside the limits of %d channels and %d Hz, or needs over %d times its samples",
			s.Channels, s.Rate, MaxChannels, MaxSampleRate, maxGrowth)
	}
	if w.weights, err = mixWeights(s, len(w.tracks)); err != nil {
		return err
	}
	if w.channels = s.Channels; s.Rate == w.rate {
		return nil
	}
	if w.SampleRate == 0 {
		w.SampleRate = s.Rate
	}
	if w.Window > 0 {
		w.length = max(1, int(math.Round(w.Window.Seconds()*float64(w.SampleRate))))
		w.hop = max(1, int(math.Round((w.Window-w.Overlap).Seconds()*float64(w.SampleRate))))
	}
	if err := w.flush(true); err != nil {
		return err
	}
	w.rate = s.Rate
	for _, t := range w.tracks {
		err = errors.Join(err, t.setRates(s.Rate, w.SampleRate))
	}
	return err
}

func (w *windower) flush(end bool) error {
	yield()
	for _, t := range w.tracks {
		if err := t.flush(end); err != nil {
			return err
		}
	}
	for w.length > 0 && w.tracks[0].length >= w.length {
		if err := w.emit(w.length); err != nil {
			return err
		}
		for _, t := range w.tracks {
			t.drop(w.hop)
		}
		w.start += int64(w.hop)
	}
	if w.tracks[0].length*len(w.tracks) > MaxSamples {
		return fmt.Errorf("the audio is over the limit of %d samples in one piece; read it in windows", MaxSamples)
	}
	return nil
}

func (w *windower) emit(length int) error {
	return w.fn(&Window{SampleRate: w.SampleRate, Channels: len(w.tracks), Start: w.start, Length: length, tracks: w.tracks})
}

// finish gives the last window, unless the one before holds all of it.
func (w *windower) finish() error {
	if err := w.flush(true); err != nil {
		return err
	}
	if left := w.tracks[0].length; w.start == 0 || left > w.length-w.hop {
		return w.emit(left)
	}
	return nil
}

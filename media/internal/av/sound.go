package av

// #include "av.h"
import "C"

import (
	"fmt"
	"slices"
	"unsafe"
)

// SampleType is how one sample is stored, in the machine's byte order.
type SampleType int

// The sample types. No decoder gives S24, but WAV files hold it.
const (
	U8  SampleType = C.AV_SAMPLE_FMT_U8
	S16 SampleType = C.AV_SAMPLE_FMT_S16
	S32 SampleType = C.AV_SAMPLE_FMT_S32
	F32 SampleType = C.AV_SAMPLE_FMT_FLT
	F64 SampleType = C.AV_SAMPLE_FMT_DBL
	S64 SampleType = C.AV_SAMPLE_FMT_S64
	S24 SampleType = -2
)

// Sound is a view of samples.
type Sound struct {
	Type           SampleType
	Rate, Channels int
	// Speakers has a bit for each channel, as in a WAV header, or is 0.
	Speakers uint64
	// Depth is the number of low bits that S32 samples use, or 0 for all.
	Depth int
	// Count is the number of samples in each channel.
	Count int
	// Planes has a slice for each channel, or one with the channels interleaved.
	Planes [][]byte
}

// Sound views the samples of an audio frame. It reuses s.Planes.
func (f *Frame) Sound(s *Sound) {
	c := f.c
	*s = Sound{
		Type: SampleType(C.av_get_packed_sample_fmt(int32(c.format))),
		Rate: int(c.sample_rate), Channels: int(c.ch_layout.nb_channels), Count: int(c.nb_samples), Planes: s.Planes[:0],
	}
	if c.ch_layout.order == C.AV_CHANNEL_ORDER_NATIVE {
		s.Speakers = *(*uint64)(unsafe.Pointer(&c.ch_layout.u))
	}
	planes := 1
	if s.Type != SampleType(c.format) {
		planes = s.Channels
	}
	for _, p := range unsafe.Slice(c.extended_data, planes) {
		s.Planes = append(s.Planes, goBytes(p, int(c.linesize[0])))
	}
}

// MixMatrix gives FFmpeg's weights for remixing channels, a row for each
// output, scaled so that the mix cannot clip.
func MixMatrix(speakers uint64, from, to int) ([]float64, error) {
	var in, out C.AVChannelLayout
	if speakers == 0 || C.av_channel_layout_from_mask(&in, C.uint64_t(speakers)) < 0 || int(in.nb_channels) != from {
		C.av_channel_layout_default(&in, C.int(from))
	}
	C.av_channel_layout_default(&out, C.int(to))
	const stride, minus3dB = 64, 0.7071067811865476 // swresample fills a square of its channel limit
	square := make([]float64, stride*stride)
	if C.swr_build_matrix2(&in, &out, minus3dB, minus3dB, 0, 1, 1, (*C.double)(&square[0]), stride, C.AV_MATRIX_ENCODING_NONE, nil) < 0 {
		return nil, fmt.Errorf("there is no standard way to mix %d channels into %d", from, to)
	}
	var weights []float64
	for row := range to {
		weights = append(weights, square[row*stride:][:from]...)
	}
	return weights, nil
}

// Resampler changes the rate of one channel, with swresample's default filter.
type Resampler struct{ c *C.SwrContext }

// NewResampler makes a resampler. Building its filter bank is the costly part.
func NewResampler(from, to int) (*Resampler, error) {
	var mono C.AVChannelLayout
	C.av_channel_layout_default(&mono, 1)
	var c *C.SwrContext
	if err := check(C.swr_alloc_set_opts2(&c, &mono, C.AV_SAMPLE_FMT_FLTP, C.int(to), &mono, C.AV_SAMPLE_FMT_FLTP, C.int(from), 0, nil)); err != nil {
		return nil, err
	}
	r := &Resampler{c}
	if err := r.Reset(); err != nil {
		r.Close()
		return nil, fmt.Errorf("cannot resample from %d Hz to %d Hz: %w", from, to, err)
	}
	return r, nil
}

// Reset forgets the samples so far, and keeps the filter bank.
func (r *Resampler) Reset() error { return check(C.swr_init(r.c)) }

// Append resamples in and appends the result to out. A nil in ends the signal.
func (r *Resampler) Append(out, in []float32) ([]float32, error) {
	room := int(C.swr_get_out_samples(r.c, C.int(len(in)))) + 256
	out = slices.Grow(out, room)
	n := C.hr_resample(r.c, (*C.float)(&out[:len(out)+1][len(out)]), C.int(room), (*C.float)(unsafe.SliceData(in)), C.int(len(in)))
	return out[:len(out)+max(0, int(n))], check(n)
}

// Close frees the resampler.
func (r *Resampler) Close() {
	c := r.c
	C.swr_free(&c)
}

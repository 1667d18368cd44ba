package media

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"headrace.dev/headrace/media/internal/av"
)

// MaxClipBytes is the size of the largest clip.
const MaxClipBytes = 1 << 30

// Clip encodes the frames of a span, and the sound that goes with them, as an
// MP4 with H.264 and AAC. Frame times, colour tags and rotation are kept.
func Clip(ctx context.Context, source Source, span Span, threads func() int) (mp4 []byte, err error) {
	// With no Memory, frames are never decoded ahead, so they arrive as the decoder made them.
	err = withVideo(ctx, source, FrameOptions{Span: &span, NoIndex: true, Threads: threads}, func(v *video) error {
		muxer, err := av.NewMuxer("mp4")
		if err != nil {
			return err
		}
		defer muxer.Close()
		c := &clip{video: v, muxer: muxer, sound: v.file.audio()}
		if err := v.frames(c.add); err != nil {
			return err
		}
		if c.pictures == nil {
			return fmt.Errorf("the video has no frame from %g s to %g s", max(span.Start, 0), span.End)
		}
		if c.samples != nil {
			if err := c.addSound(); err != nil {
				return err
			}
		}
		mp4, err = muxer.Finish()
		return err
	})
	return mp4, err
}

type clip struct {
	*video
	muxer             *av.Muxer
	sound             *av.Stream
	pictures, samples *av.Encoder
	audio             AudioOptions
	// first and last are the timestamps of the frames so far, and step the last one's length.
	first, last, step int64
}

var aacRates = []int{8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000, 88200, 96000}

func (c *clip) start(f *Frame) (err error) {
	p := f.decoded.Picture()
	format := "yuv420p"
	if p.Width%2 != 0 || p.Height%2 != 0 {
		format = "yuv444p" // 4:2:0 cannot have an odd side
	}
	if isHDR(p.Layout) {
		format += "10le"
	} else if strings.HasPrefix(p.Format.String(), "yuvj") {
		format = "yuvj" + format[3:]
	}
	// One thread, because x264's output depends on their number.
	options := map[string]string{"preset": "veryfast", "crf": "18"}
	if c.pictures, err = c.muxer.AddVideo("libx264", options, format, c.stream, f.decoded); err != nil {
		return err
	}
	if c.sound != nil {
		c.audio = AudioOptions{SampleRate: 48000, Channels: 2, Window: time.Second}
		if slices.Contains(aacRates, c.sound.SampleRate) {
			c.audio.SampleRate = c.sound.SampleRate
		}
		if n := c.sound.Channels; n == 1 || n == 6 {
			c.audio.Channels = n
		}
		options := map[string]string{"b": strconv.Itoa(96000 * c.audio.Channels), "aac_coder": "fast"}
		if c.samples, err = c.muxer.AddAudio("aac", options, av.F32, c.audio.SampleRate, c.audio.Channels); err != nil {
			return err
		}
	}
	c.first, c.last, c.step = f.PTS, f.PTS-1, c.frameTicks()
	return c.muxer.Start()
}

func (c *clip) add(f *Frame) error {
	if c.pictures == nil {
		if err := c.start(f); err != nil {
			return err
		}
	} else if f.PTS > c.last {
		c.step = f.PTS - c.last
	}
	if c.muxer.Len() > MaxClipBytes {
		return fmt.Errorf("the clip is over the limit of %d bytes", MaxClipBytes)
	}
	c.last = max(f.PTS, c.last+1)
	return c.pictures.WriteFrame(f.decoded, c.last-c.first, c.step)
}

// addSound encodes the samples that lie under the clip's frames.
func (c *clip) addSound() error {
	const preroll = 1.0 // seconds, for the decoder to settle after a seek
	f, err := c.file.again()
	if err != nil {
		return err
	}
	defer f.Close()
	stream, rate := f.Streams[c.sound.Index], float64(c.audio.SampleRate)
	from := c.stream.TimeBase.Times(c.first)
	if from > 2*preroll && (f.format == "mov" || f.format == "matroska") {
		// Matroska indexes only its video. A failed seek leaves the file at its start, which is only slower.
		by := stream
		if f.format == "matroska" {
			by = f.Streams[c.stream.Index]
		}
		_ = f.SeekBefore(by, int64((from-preroll)/by.TimeBase.Float()))
	}

	length := int(math.Round(c.stream.TimeBase.Times(c.last+c.step-c.first) * rate))
	if length*c.audio.Channels > MaxSamples {
		return fmt.Errorf("the clip's sound is over the limit of %d samples", MaxSamples)
	}
	all := make([]float32, length*c.audio.Channels)
	var window []float32
	offset, placed := 0, false // the place in the clip of the first decoded sample
	w := newWindower(c.audio, func(w *Window) error {
		window = slices.Grow(window[:0], w.Channels*w.Length)[:w.Channels*w.Length]
		w.Samples(window)
		at := offset + int(w.Start)
		if at >= length {
			return errEnough
		}
		for channel := 0; channel < w.Channels && at+w.Length > 0; channel++ {
			copy(all[channel*length:][max(at, 0):length], window[channel*w.Length:][max(-at, 0):w.Length])
		}
		return nil
	})
	defer w.close()
	var sound av.Sound
	err = f.decodeAudio(stream, func(frame *av.Frame) error {
		if pts := frame.PTS(); !placed && pts != av.NoTime {
			offset = int(math.Round((stream.TimeBase.Times(pts) - from) * rate))
		}
		placed = true
		frame.Sound(&sound)
		return w.add(&sound)
	})
	if err == nil {
		err = w.finish()
	}
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	whole := av.Sound{Count: length}
	for channel := range c.audio.Channels {
		whole.Planes = append(whole.Planes, cast[byte](all[channel*length:][:length]))
	}
	return c.samples.WriteSound(&whole)
}

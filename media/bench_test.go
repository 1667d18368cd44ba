package media

import (
	"errors"
	"io"
	"testing"
	"time"

	"headrace.dev/headrace/internal/testenv"
	"headrace.dev/headrace/media/internal/av"
)

// Each benchmark has a "codec" case that only decodes, to compare the others with.

// decodeOnly is the plain libav loop. With analyze, it opens the file the usual way.
func decodeOnly(b *testing.B, s Source, analyze bool, choose func(*file) *av.Stream, use func(*av.Frame) error) {
	must := func(err error) {
		if err != nil && !errors.Is(err, io.EOF) {
			b.Fatal(err)
		}
	}
	d, err := av.Open(s, s.Size(), "")
	must(err)
	defer d.Close()
	if analyze {
		must(d.Analyze())
	}
	f := &file{Demuxer: d, in: &input{}}
	f.Select(choose(f))
	decoder, err := av.NewDecoder(choose(f), av.DecoderOptions{MaxPixels: MaxPixels})
	must(err)
	defer decoder.Close()
	for err == nil {
		var failed error
		failed, err = f.decodeNext(decoder, func(av.Packet) {}, use)
		must(errors.Join(failed, err))
	}
}

func BenchmarkCorpusFrames(b *testing.B) {
	for _, name := range []string{"one-by-one-person-detection.mp4", "car-detection.mp4", "bikes.mp4", "bigbuckbunny.mp4", "h264_720p.mp4", "phone_hevc10_hlg_vfr_editlist.mp4"} {
		video := source(b, testenv.Corpus(b, "video", name))
		b.Run(name+"/codec", func(b *testing.B) {
			for b.Loop() {
				decodeOnly(b, video, false, (*file).video, func(*av.Frame) error { return nil })
			}
		})
		size, rgb := Size{Width: 224, Height: 224}, make([]byte, 3*224*224)
		for _, c := range []struct {
			name string
			FrameOptions
		}{
			{"all", FrameOptions{Size: size}},
			{"all-on-two-cores", FrameOptions{Size: size, Threads: func() int { return 2 }, Memory: 256 << 20}},
			{"every-second", FrameOptions{Size: size, Every: time.Second}},
		} {
			b.Run(name+"/"+c.name, func(b *testing.B) {
				for b.Loop() {
					if err := Frames(b.Context(), video, c.FrameOptions, func(f *Frame) error { return f.RGB(rgb) }); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

func BenchmarkCorpusSpeech(b *testing.B) {
	for _, name := range []string{"jfk.wav", "jfk.flac", "jfk.mp3", "chinese.flac", "common_voice_en_651325.mp3", "multilingual.mp3", "librispeech_198-209-0000.ogg", "bear.opus"} {
		speech := source(b, testenv.Corpus(b, "audio", name))
		b.Run(name+"/codec", func(b *testing.B) {
			for b.Loop() {
				decodeOnly(b, speech, true, (*file).audio, func(*av.Frame) error { return nil })
			}
		})
		b.Run(name+"/16kHz", func(b *testing.B) {
			samples := make([]float32, 16000*60)
			for b.Loop() {
				if err := Audio(b.Context(), speech, AudioOptions{SampleRate: 16000}, func(w *Window) error { w.Samples(samples); return nil }); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkCorpusPhotos(b *testing.B) {
	for _, name := range []string{"iphone_hdr_NO.jpg", "canon_hdr_NO.jpg", "jolla.jpg", "Landscape_6.jpg", "DSCN0010.jpg"} {
		photo := source(b, testenv.Corpus(b, "image", name))
		for _, c := range []struct {
			name string
			rgb  []byte
		}{{"codec", nil}, {"224", make([]byte, 3*224*224)}} {
			b.Run(name+"/"+c.name, func(b *testing.B) {
				for b.Loop() {
					if err := DecodeImage(b.Context(), photo, ImageOptions{Size: Size{Width: 224, Height: 224}}, func(int, int) ([]byte, error) { return c.rgb, nil }); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}

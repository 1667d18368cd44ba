package media

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"headrace.dev/headrace/internal/testenv"
)

// checkAgainstFFmpeg compares a full decode with the ffmpeg programs', and returns it.
func checkAgainstFFmpeg(t *testing.T, path, stream string, levels float64) []picture {
	frames := mustFrames(t, source(t, path), FrameOptions{Size: Size{Width: 96, Height: 64}})
	times, keys := ffprobeFrames(t, path, stream)
	if len(frames) != len(times) {
		t.Fatalf("got %d frames, want %d", len(frames), len(times))
	}
	for i, f := range frames {
		if f.Index != int64(i) || f.Key != keys[i] || math.Abs(f.Time-frames[0].Time-(times[i]-times[0])) > 2e-6 {
			t.Fatalf("frame %d is %+v, want time %v and key %v", i, f.FrameInfo, times[i]-times[0], keys[i])
		}
	}
	if levels > 0 {
		near(t, joined(frames), ffmpegRGB(t, path, "-map 0:"+stream+" -vf scale=96:64:flags=bilinear+full_chroma_int+accurate_rnd"), levels)
	}
	return frames
}

// expect applies a Sampling to a full decode, straight from its definition.
func expect(all []picture, s Sampling) (want []picture) {
	all = slices.DeleteFunc(slices.Clone(all), func(f picture) bool {
		return s.Span != nil && (f.Time < s.Span.Start || f.Time >= s.Span.End)
	})
	switch {
	case len(all) == 0:
	case s.Every > 0:
		for multiple := 0.0; ; multiple++ {
			i := slices.IndexFunc(all, func(f picture) bool { return f.Time-all[0].Time >= multiple*s.Every.Seconds()-1e-9 })
			if i < 0 {
				break
			} else if len(want) == 0 || want[len(want)-1].Index != all[i].Index {
				want = append(want, all[i])
			}
		}
	case s.Count > 1 && (s.Count < len(all) || s.Repeat):
		for i := range s.Count {
			want = append(want, all[int(math.Round(float64(i*(len(all)-1))/float64(s.Count-1)))])
		}
	default:
		want = slices.DeleteFunc(all, func(f picture) bool { return s.KeyFrames && !f.Key })
	}
	return slices.DeleteFunc(want, func(f picture) bool {
		return s.Indexes != nil && (float64(f.Index) < s.Indexes.Start || float64(f.Index) > s.Indexes.End)
	})
}

func checkSampling(t *testing.T, path string, all []picture, trials int) {
	random := rand.New(rand.NewPCG(uint64(len(all)), 7))
	length, file := all[len(all)-1].Time, source(t, path)
	for trial := range trials {
		var s Sampling
		switch trial % 4 {
		case 0:
			s.Every = []time.Duration{time.Second, 280 * time.Millisecond, 10 * time.Millisecond, 1700 * time.Millisecond}[trial/4%4]
		case 1:
			s.Count, s.Repeat = 2+random.IntN(12), trial%8 == 1
		case 2:
			s.KeyFrames = true
		}
		if start := random.Float64() * length; trial >= 3 && random.IntN(3) > 0 {
			s.Span = &Span{start, start + random.Float64()*length/2}
		}
		if start := float64(random.IntN(len(all))); trial >= 3 && random.IntN(3) == 0 {
			s.Indexes = &Span{start, start + 40}
		}
		threads := func() int { return 1 + random.IntN(3) }
		got := mustFrames(t, file, FrameOptions{Sampling: s, Size: Size{Width: 96, Height: 64}, Threads: threads, Memory: int64(random.IntN(3)) << 28})
		want := expect(all, s)
		if !slices.EqualFunc(got, want, func(a, b picture) bool { return a.FrameInfo == b.FrameInfo && bytes.Equal(a.rgb, b.rgb) }) {
			t.Errorf("%+v in %v, %v: got frames %v, want %v with the full decode's pixels", s, s.Span, s.Indexes, indexes(got), indexes(want))
		}
	}
}

func indexes(frames []picture) (found []int64) {
	for _, f := range frames {
		found = append(found, f.Index)
	}
	return found
}

// followsPlan reports whether sparse sampling gets by without a full decode.
func followsPlan(t *testing.T, path string, every time.Duration) (planned bool) {
	err := withVideo(t.Context(), source(t, path), FrameOptions{Every: every}, func(v *video) error {
		planned = v.plannable() && v.decodeByPlan(func(*Frame, int) error { return nil }) == nil
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return planned
}

func TestEveryKindOfStreamSamplesAsItDecodes(t *testing.T) {
	const x264, x265 = "-c:v libx264 -preset veryfast -g 20 -sc_threshold 0 ", "-c:v libx265 -preset ultrafast -x265-params log-level=none:keyint=20:min-keyint=20"
	const openGOP = x264 + "-x264-params open-gop=1:b-adapt=0:bframes=5"
	in := pattern("160x96", 6)
	raw := makeFile(t, "raw.h264", in+x264)
	whole := makeFile(t, "whole.mp4", in+x264)
	for _, c := range []struct {
		name, command string
		planned       bool
	}{
		{"b-frames.mp4", in + x264, true},
		{"baseline.mp4", in + x264 + "-profile:v baseline", true},
		{"open-gop.mp4", in + openGOP, true},
		{"open-gop.mkv", in + openGOP, true},
		{"open-gop.ts", in + openGOP, true},
		{"interlaced.ts", in + x264 + "-flags +ildct+ilme", false},
		{"intra-refresh.mp4", in + x264 + "-intra-refresh 1 -bf 0", false},
		{"fragmented.mp4", in + x264 + "-movflags frag_keyframe+empty_moov", true},
		{"indexed-fragments.mp4", in + x264 + "-movflags frag_keyframe+dash+global_sidx", true},
		{"edit-list.mp4", "-ss 1.3 -i " + whole + " -c copy", true},
		{"times-in-stored-order.mp4", "-r 25 -i " + raw + " -c copy", false},
		{"variable-rate.mp4", in + `-vf select=not(mod(n\,7))+lt(mod(n\,40)\,9) -vsync vfr ` + x264, true},
		{"hevc.mp4", in + x265, true},
		{"hevc-layers.mkv", in + x265 + ":temporal-layers=1", true},
		{"vp9.webm", in + "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -g 20", true},
		{"vp8.webm", in + "-c:v libvpx -deadline realtime -cpu-used 8 -g 20", true},
		{"h264.flv", in + x264, true},
		{"h264.avi", in + x264, false},
		{"mpeg4.mp4", in + "-c:v mpeg4 -g 20", true},
		{"mpeg4.avi", in + "-c:v mpeg4 -bf 2", false},
		{"mpeg2.mpg", in + "-c:v mpeg2video -bf 2", false},
		{"mjpeg.mov", in + "-c:v mjpeg", true},
		{"raw.h264", in + x264, false},
		{"animation.gif", pattern("160x96", 1), false},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := makeFile(t, c.name, c.command)
			all := checkAgainstFFmpeg(t, path, "v:0", 1.5)
			if all[0].Time != 0 {
				t.Errorf("the first frame is at %v", all[0].Time)
			}
			checkSampling(t, path, all, 12)
			for _, frames := range []time.Duration{19, 21, 22, 43} {
				if c.planned && !followsPlan(t, path, frames*time.Second/25) {
					t.Errorf("sampling every %d frames decodes the whole file", frames)
				}
			}
		})
	}
}

func TestCorpusVideoAgreesWithFFmpeg(t *testing.T) {
	for _, path := range corpusFiles(t, "video") {
		t.Run(filepath.Base(path), func(t *testing.T) {
			stream, levels, trials := "v:0", 1.0, 4
			switch filepath.Base(path) {
			case "nasa_13013.mp4":
				stream = "3"
			case "phone_hevc10_hlg_vfr_editlist.mp4":
				levels, trials = 0, 1 // ffmpeg does not tone-map
			case "phone_4k60_rot90.mp4", "camera_1080p50_pcm.mov":
				trials = 1
			}
			checkSampling(t, path, checkAgainstFFmpeg(t, path, stream, levels), trials)
			if !strings.HasSuffix(path, ".avi") && !followsPlan(t, path, 2330*time.Millisecond) {
				t.Error("sampling decodes the whole file")
			}
		})
	}
}

func TestCorpusVideoFacts(t *testing.T) {
	open := func(name string) Source { return source(t, testenv.Corpus(t, "video", name)) }
	first := FrameOptions{Indexes: &Span{0, 0}}
	if f := mustFrames(t, open("phone_4k60_rot90.mp4"), first)[0]; f.width != 2160 || f.height != 3840 {
		t.Errorf("the portrait clip is %d×%d", f.width, f.height)
	}
	if f := mustFrames(t, open("non_zero_start.mp4"), first)[0]; f.Time != 0 || f.width != 200 {
		t.Errorf("the late clip starts at %v, %d wide", f.Time, f.width)
	}
	path := testenv.Corpus(t, "video", "rotate_and_reflect.mp4")
	near(t, mustFrames(t, source(t, path), first)[0].rgb, ffmpegRGB(t, path, "-frames:v 1"), 0.5)

	path = testenv.Corpus(t, "video", "phone_hevc10_hlg_vfr_editlist.mp4")
	first.Size = Size{Width: 108, Height: 192}
	near(t, mustFrames(t, source(t, path), first)[0].rgb,
		ffmpegRGB(t, path, "-frames:v 1 -vf zscale=108:192:t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,tonemap=mobius:param=0.5:peak=4.926:desat=0,zscale=t=bt709"), 5)
}

// flat makes a lossless video of one YUV colour.
func flat(t *testing.T, size, format string, y, u, v int, tags string) Source {
	var width, height int
	if _, err := fmt.Sscanf(size, "%dx%d", &width, &height); err != nil {
		t.Fatal(err)
	}
	var planes []byte
	for i, value := range []int{y, u, v} {
		sample := []byte{byte(value)}
		if strings.HasSuffix(format, "10le") {
			sample = append(sample, byte(value>>8))
		}
		planes = append(planes, bytes.Repeat(sample, width*height>>(2*min(i, 1)))...)
	}
	return source(t, makeFile(t, "flat.mp4", fmt.Sprintf("-f rawvideo -s %s -pix_fmt %s %s -i %s -c:v libx264 -preset ultrafast -qp 0 %s", size, format, tags, write(t, "flat.yuv", planes), tags)))
}

func TestColourFollowsTags(t *testing.T) {
	const pq, hlg = "-colorspace bt2020nc -color_primaries bt2020 -color_trc smpte2084", "-colorspace bt2020nc -color_primaries bt2020 -color_trc arib-std-b67"
	for name, c := range map[string]struct {
		video Source
		want  [3]int
	}{
		"BT.709 red, small":    {flat(t, "128x96", "yuv420p", 63, 102, 240, "-colorspace bt709"), [3]int{255, 0, 0}},
		"BT.709 blue":          {flat(t, "128x96", "yuv420p", 32, 240, 118, "-colorspace bt709"), [3]int{0, 0, 255}},
		"BT.601 red, large":    {flat(t, "1280x720", "yuv420p", 81, 90, 240, "-colorspace smpte170m"), [3]int{255, 0, 0}},
		"untagged red":         {flat(t, "128x96", "yuv420p", 81, 90, 240, ""), [3]int{255, 0, 0}},
		"limited white":        {flat(t, "128x96", "yuv420p", 235, 128, 128, ""), [3]int{255, 255, 255}},
		"full range":           {flat(t, "128x96", "yuvj420p", 16, 128, 128, ""), [3]int{16, 16, 16}},
		"10-bit black":         {flat(t, "128x96", "yuv420p10le", 64, 512, 512, ""), [3]int{0, 0, 0}},
		"10-bit white":         {flat(t, "128x96", "yuv420p10le", 940, 512, 512, ""), [3]int{255, 255, 255}},
		"10-bit full range":    {flat(t, "128x96", "yuv420p10le", 64, 512, 512, "-color_range pc"), [3]int{16, 16, 16}},
		"10-bit BT.2020 red":   {flat(t, "128x96", "yuv420p10le", 294, 387, 960, "-colorspace bt2020nc"), [3]int{255, 0, 0}},
		"PQ black":             {flat(t, "128x96", "yuv420p10le", 64, 512, 512, pq), [3]int{0, 0, 0}},
		"PQ grey of 26 cd/m²":  {flat(t, "128x96", "yuv420p10le", 397, 512, 512, pq), [3]int{108, 108, 108}},
		"PQ of 1000 cd/m²":     {flat(t, "128x96", "yuv420p10le", 723, 512, 512, pq), [3]int{255, 255, 255}},
		"HLG grey of 26 cd/m²": {flat(t, "128x96", "yuv420p10le", 397, 512, 512, hlg), [3]int{108, 108, 108}},
		"HLG peak":             {flat(t, "128x96", "yuv420p10le", 940, 512, 512, hlg), [3]int{255, 255, 255}},
	} {
		for _, size := range []Size{{}, {Width: 64, Height: 48}, {Width: 8, Height: 6}} {
			rgb := mustFrames(t, c.video, FrameOptions{Size: size})[0].rgb
			for i, got := range rgb {
				tolerance := 2
				if w := c.want[0]; w == c.want[1] && w == c.want[2] && (w == 0 || w == 255) {
					tolerance = 0
				}
				if d := int(got) - c.want[i%3]; d < -tolerance || d > tolerance {
					t.Errorf("%s at %v: pixel %d is %v, want %v", name, size, i/3, rgb[i/3*3:][:3], c.want)
					break
				}
			}
		}
	}
}

func TestOrientationAndFit(t *testing.T) {
	plain := read(t, makeFile(t, "plain.mp4", pattern("200x120", 0.04)+"-vf gblur=sigma=2 -c:v libx264 -preset ultrafast"))
	for filter, m := range map[string][4]int32{
		"null": {1, 0, 0, 1}, "hflip": {-1, 0, 0, 1}, "vflip": {1, 0, 0, -1}, "hflip,vflip": {-1, 0, 0, -1},
		"transpose=clock": {0, 1, -1, 0}, "transpose=cclock": {0, -1, 1, 0}, "transpose=cclock_flip": {0, 1, 1, 0}, "transpose=clock_flip": {0, -1, -1, 0},
	} {
		turned := slices.Clone(plain)
		matrix := turned[bytes.Index(turned, []byte("tkhd"))+44:]
		for i, at := range []int{0, 4, 12, 16} {
			matrix[at], matrix[at+1] = byte(m[i]>>8), byte(m[i])
		}
		graph, got := "format=rgb24,"+filter+",split=5[a][b][c][d][e];[a]null[A];[b]scale=75:75:F[B];[c]scale=-1:50:F[C];"+
			"[d]scale=75:75:F:force_original_aspect_ratio=increase,crop=75:75:(iw-75)/2-0.25:(ih-75)/2-0.25[D];"+
			"[e]scale=75:75:F:force_original_aspect_ratio=decrease,pad=75:75:-1:-1[E]", [][]byte{}
		args := []string{"-i", write(t, "plain.mp4", plain), "-filter_complex", strings.ReplaceAll(graph, ":F", ":flags=bilinear+full_chroma_int+full_chroma_inp+accurate_rnd")}
		dir := t.TempDir()
		for i, size := range []Size{{}, {75, 75, Stretch}, {Height: 50}, {75, 75, Cover}, {75, 75, Contain}} {
			got = append(got, mustFrames(t, bytes.NewReader(turned), FrameOptions{Size: size})[0].rgb)
			args = append(args, "-map", "["+string(rune('A'+i))+"]", "-f", "rawvideo", "-pix_fmt", "rgb24", filepath.Join(dir, fmt.Sprint(i)))
		}
		testenv.FFmpeg(t, args...)
		for i := range got {
			t.Run(fmt.Sprint(filter, i), func(t *testing.T) { near(t, got[i], read(t, filepath.Join(dir, fmt.Sprint(i))), 2) })
		}
	}
}

func TestPixelsAreMadeSquare(t *testing.T) {
	path := makeFile(t, "wide.mp4", pattern("120x96", 0.04)+"-vf setsar=4/3 -c:v libx264")
	near(t, mustFrames(t, source(t, path), FrameOptions{})[0].rgb, ffmpegRGB(t, path, "-vf scale=160:96:flags=bilinear+full_chroma_int+accurate_rnd"), 3)
}

func TestDownscalingDoesNotAlias(t *testing.T) {
	stripes := source(t, makeFile(t, "stripes.mp4", `-f lavfi -i color=s=640x480:d=0.04,format=yuv420p,geq=16+219*mod(X+Y\,2):128:128 -c:v libx264 -qp 0`))
	for _, size := range []Size{{Width: 224, Height: 224}, {Width: 33, Height: 47}, {Width: 9, Height: 7}} {
		rgb := mustFrames(t, stripes, FrameOptions{Size: size})[0].rgb
		if low, high := slices.Min(rgb), slices.Max(rgb); low < 123 || high > 132 {
			t.Errorf("at %v a fine checkerboard ranges from %d to %d", size, low, high)
		}
	}
}

func TestSizeMayChangeInMidStream(t *testing.T) {
	small := read(t, makeFile(t, "small.ts", pattern("96x64", 0.4)+"-c:v libx264"))
	large := read(t, makeFile(t, "large.ts", pattern("160x96", 0.4)+"-c:v libx264"))
	both := bytes.NewReader(slices.Concat(small, large))
	frames := mustFrames(t, both, FrameOptions{})
	if len(frames) != 20 || frames[9].width != 96 || math.Abs(frames[19].Time-0.76) > 1e-9 {
		t.Fatalf("got %d frames, to %+v", len(frames), frames[len(frames)-1].FrameInfo)
	}
	near(t, joined(frames[10:]), joined(mustFrames(t, bytes.NewReader(large), FrameOptions{})), 0)
	if last := mustFrames(t, both, FrameOptions{SameSize: true})[19]; last.width != 96 || last.height != 64 {
		t.Errorf("with SameSize the last frame is %d×%d", last.width, last.height)
	}
}

func TestRecordingMayStartInMidStream(t *testing.T) {
	whole := read(t, makeFile(t, "whole.ts", pattern("160x96", 3)+"-c:v libx264 -g 25 -sc_threshold 0"))
	all := mustFrames(t, bytes.NewReader(whole), FrameOptions{})
	late := mustFrames(t, bytes.NewReader(whole[len(whole)/188/5*188:]), FrameOptions{})
	near(t, joined(late), joined(all[25:]), 0)
}

func TestTimeCountsFromTheEarliestStream(t *testing.T) {
	for _, name := range []string{"late.mkv", "late.mov"} {
		path := makeFile(t, name, "-f lavfi -i sine=d=2 -itsoffset 0.6 "+pattern("96x64", 1.2)+"-c:v libx264 -c:a pcm_s16le -vsync passthrough")
		frames := mustFrames(t, source(t, path), FrameOptions{Every: time.Second})
		if len(frames) != 2 || math.Abs(frames[0].Time-0.6) > 1e-3 || frames[1].Index != 25 {
			t.Errorf("%s: got frames %v from %v s, want 0 and 25 from 0.6 s", name, indexes(frames), frames[0].Time)
		}
	}
}

func TestSpanOfMatroskaIsFoundBySeeking(t *testing.T) {
	part := makeFile(t, "part.mp4", pattern("96x64", 4)+"-c:v libx264 -preset veryfast -g 20 -x264-params open-gop=1:b-adapt=0:bframes=5")
	file := source(t, makeFile(t, "long.mkv", "-stream_loop 99 -i "+part+" -c copy"))
	for _, start := range []float64{300, 300.75, 300.8, 399.5} {
		o, w := FrameOptions{Span: &Span{start, start + 1}, Count: 7}, &watched{Source: file}
		want := mustFrames(t, file, o)
		o.NoIndex = true
		near(t, joined(mustFrames(t, w, o)), joined(want), 0)
		if w.bytes.Load() > file.Size()/5 {
			t.Errorf("a second cost %d of %d bytes", w.bytes.Load(), file.Size())
		}
	}
}

func TestSparseSamplingReadsLittle(t *testing.T) {
	part := makeFile(t, "part.mp4", pattern("320x180", 4)+"-c:v libx264 -preset ultrafast -bf 2 -g 50")
	file := source(t, makeFile(t, "long.mp4", "-stream_loop 149 -i "+part+" -c copy"))
	for name, use := range map[string]func(Source) int{
		"count": func(s Source) int { return len(mustFrames(t, s, FrameOptions{Count: 10})) },
		"every": func(s Source) int {
			return len(mustFrames(t, s, FrameOptions{Every: 61 * time.Second}))
		},
		"span": func(s Source) int {
			return len(mustFrames(t, s, FrameOptions{Span: &Span{500, 500.4}}))
		},
		"probe": func(s Source) int {
			info, _ := Probe(t.Context(), s)
			return int(info.Duration) / 60
		},
	} {
		w := &watched{Source: file}
		if n := use(w); n != 10 || w.bytes.Load() > file.Size()/20 {
			t.Errorf("%s gave %d, for %d of %d bytes", name, n, w.bytes.Load(), file.Size())
		}
	}
}

package media

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"headrace.dev/headrace/internal/testenv"
)

func checkProbe(t *testing.T, path string, want Info) {
	t.Helper()
	got, err := Probe(t.Context(), source(t, path))
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 0.06)); err != nil || diff != "" {
		t.Errorf("%s: %v\n%s", filepath.Base(path), err, diff)
	}
}

func TestProbe(t *testing.T) {
	both := tones + pattern("160x96", 3) + "-c:v libx264 -preset ultrafast -c:a aac "
	for name, options := range map[string]string{
		"a.mp4": "", "a.mkv": "", "a.ts": "", "fragmented.mp4": "-movflags frag_keyframe+delay_moov",
		"late.mp4": "-output_ts_offset 8", "late.mkv": "-output_ts_offset 8", "live.mkv": "-live 1",
	} {
		checkProbe(t, makeFile(t, name, both+options), Info{3, 160, 96, 25, "h264", "aac", 44100, 2})
	}
	checkProbe(t, makeFile(t, "turned.mp4", "-i "+makeFile(t, "wide.mp4", both+"-vf setsar=2")+" -an -c copy -metadata:s:v rotate=90"), Info{3, 96, 320, 25, "h264", "", 0, 0})
	checkProbe(t, makeFile(t, "a.wav", tones), Info{Duration: 3, AudioCodec: "pcm_s16le", SampleRate: 44100, Channels: 2})
	checkProbe(t, makeFile(t, "uneven.mp3", tones+"-af volume=gt(t\\,1):eval=frame -q:a 2 -write_xing 0"), Info{Duration: 3, AudioCodec: "mp3", SampleRate: 44100, Channels: 2})
	checkProbe(t, makeFile(t, "a.png", pattern("160x96", 0.04)), Info{Width: 160, Height: 96, VideoCodec: "png"})
}

func TestCorpusProbe(t *testing.T) {
	for name, want := range map[string]Info{
		"video/phone_4k60_rot90.mp4": {0.31, 2160, 3840, 60.06, "h264", "aac", 48000, 2},
		"video/fragmented.mp4":       {1.07, 1080, 720, 29.97, "h264", "aac", 44100, 1},
		"video/non_zero_start.mp4":   {0.4, 200, 112, 30, "h264", "", 0, 0},
		"audio/id3_cover_art.mp3":    {134784.0 / 48000, 0, 0, 0, "", "mp3", 48000, 2},
		"audio/vbr_no_header.mp3":    {134784.0 / 48000, 0, 0, 0, "", "mp3", 48000, 2},
		"image/Landscape_6.jpg":      {0, 1800, 1200, 0, "jpeg", "", 0, 0},
	} {
		checkProbe(t, testenv.Corpus(t, name), want)
	}
	if got, err := Probe(t.Context(), source(t, testenv.Corpus(t, "video", "nasa_13013.mp4"))); err != nil || got.Width != 480 || got.SampleRate != 16000 {
		t.Errorf("of two video and two audio streams, got %+v, %v", got, err)
	}
}

func checkScenes(t *testing.T, path string, o SceneOptions, edges ...float64) {
	t.Helper()
	var want []Span
	for i := range edges[1:] {
		want = append(want, Span{edges[i], edges[i+1]})
	}
	if got, err := Scenes(t.Context(), source(t, path), o); err != nil || !slices.Equal(got, want) {
		t.Errorf("%+v: got %v, %v; want %v", o, got, err, want)
	}
}

func TestScenes(t *testing.T) {
	var shots string
	for _, shot := range []string{"testsrc2=d=1", "smptebars=d=0.2", "color=c=gray:d=1", "rgbtestsrc=d=0.2"} {
		shots += "-f lavfi -i " + shot + ":s=160x96:r=25 "
	}
	path := makeFile(t, "shots.mp4", shots+"-filter_complex concat=n=4 -pix_fmt yuv420p")
	checkScenes(t, path, SceneOptions{Threshold: DefaultThreshold}, 0, 1, 1.2, 2.2, 2.4)
	checkScenes(t, path, SceneOptions{Threshold: DefaultThreshold, MinLength: time.Second}, 0, 1, 2.4)
	checkScenes(t, path, SceneOptions{Threshold: 1}, 0, 2.4)
}

// The cuts are those of ffmpeg's scdet filter.
func TestCorpusScenes(t *testing.T) {
	checkScenes(t, testenv.Corpus(t, "video", "bikes.mp4"), SceneOptions{Threshold: DefaultThreshold}, 0, 1.2, 3.04, 5.48, 7.48, 9.68, 10)
	checkScenes(t, testenv.Corpus(t, "video", "bigbuckbunny.mp4"), SceneOptions{Threshold: DefaultThreshold}, 0, 5.28)
}

// checkClip checks that each frame of a clip is closest to its own frame of the original.
func checkClip(t *testing.T, path string, span Span) string {
	mp4, err := Clip(t.Context(), source(t, path), span, nil)
	if err != nil {
		t.Fatal(err)
	}
	clip := write(t, "clip.mp4", mp4)
	o := FrameOptions{Size: Size{Width: 96}}
	got := mustFrames(t, source(t, clip), o)
	o.Span = &span
	want := mustFrames(t, source(t, path), o)
	times, _ := ffprobeFrames(t, clip, "v:0")
	if len(times) != len(want) || len(got) != len(want) {
		t.Fatalf("the clip has %d frames, want %d", len(times), len(want))
	}
	near(t, joined(got), joined(want), 4)
	for i := range want {
		if math.Abs(times[i]-(want[i].Time-want[0].Time)) > 1e-5 {
			t.Errorf("frame %d is at %v, want %v", i, times[i], want[i].Time-want[0].Time)
		}
	}
	return clip
}

func TestClipIsExact(t *testing.T) {
	const chirp = "-f lavfi -i aevalsrc=0.4*sin(300*t*t):s=48000:d=6 "
	for name, options := range map[string]string{"a.mp4": "", "a.mov": "-c:a pcm_s16le", "a.mkv": "-c:a flac", "a.ts": "-c:a mp2"} {
		t.Run(name, func(t *testing.T) {
			path := makeFile(t, name, chirp+pattern("160x96", 6)+"-c:v libx264 -preset veryfast -g 30 "+options)
			first := mustFrames(t, source(t, path), FrameOptions{Span: &Span{3.5, 3.6}})[0]
			clip := checkClip(t, path, Span{3.5, 4.5})
			got := ffmpegRGB(t, clip, "")
			near(t, got, ffmpegRGB(t, path, fmt.Sprintf(`-vf select=between(n\,%d\,%d)`, first.Index, first.Index+24)), 3)

			samples, want := ffmpegMean(t, clip, 48000), ffmpegMean(t, path, 48000)[int(math.Round(first.Time*48000)):]
			if len(samples) < 48000 || len(samples) > 48000+1024 {
				t.Fatalf("the clip has %d samples", len(samples))
			}
			if name != "a.mkv" { // whose times are whole milliseconds
				sameSamples(t, samples[1000:47000], want[1000:47000], 0.08)
			}
		})
	}
	checkClip(t, makeFile(t, "rgb.mov", pattern("160x96", 1)+"-vf gblur=sigma=3 -c:v png"), Span{0.2, 0.21})
	_, err := Clip(t.Context(), source(t, makeFile(t, "a.mp4", pattern("96x64", 1))), Span{2, 3}, nil)
	wantError(t, err, "no frame from 2 s to 3 s")
}

func TestCorpusClipsKeepTheirLook(t *testing.T) {
	for name := range strings.FieldsSeq("rotate_and_reflect.mp4 android_slowmo_vfr.mp4 vp9_odd_161x121.webm vp9_10bit.webm mpeg4_bframes.avi phone_hevc10_hlg_vfr_editlist.mp4") {
		t.Run(name, func(t *testing.T) { checkClip(t, testenv.Corpus(t, "video", name), Span{0.3, 0.45}) })
	}
}

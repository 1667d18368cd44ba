package test

import (
	"os"
	"strings"
	"testing"

	"headrace.dev/headrace/internal/testenv"
	"headrace.dev/headrace/store/storetest"
)

// movieProject has movie.mp4: 3 s of 160×96 at 25 frames a second, a key frame each second, and stereo sound.
func movieProject(t *testing.T) *testenv.Project {
	p := testenv.NewProject(t)
	makeMedia(t, p, "movie.mp4", "-f lavfi -i testsrc2=s=160x96:d=3,gblur=sigma=2 -f lavfi -i aevalsrc=0.5*sin(900*t)|0.2*sin(2000*t):s=48000:d=3 -g 25 -sc_threshold 0 -preset veryfast")
	return p
}

func TestMediaSteps(t *testing.T) {
	t.Parallel()
	p := movieProject(t)
	for _, c := range []struct{ steps, check string }{
		{`{videoFrames: {every: 1s, width: 64, height: 48}}`, `
assert table.schema.field("data").type.shape == [48, 64, 3]
assert [(r["frame_index"], r["frame_time"], r["frame_pts"], r["is_key_frame"]) for r in rows] == [(25 * s, s, 12800 * s, True) for s in range(3)]
assert off([r["data"] for r in rows], frames("movie.mp4", 48, 64, "-s 64x48 -sws_flags bilinear+full_chroma_int")[::25]) < 2`},
		{`{videoFrames: {}}, {filter: frame_index >= 30 AND frame_time < 1.3}`, `
assert [(r["frame_index"], r["data"]["shape"]) for r in rows] == [(n, [96, 160, 3]) for n in (30, 31, 32)]
assert off([r["data"]["data"] for r in rows], frames("movie.mp4", 96, 160)[30:33]) < 0.5`},
		{`{probe: {}}, {videoFrames: {count: 3, start: duration / 3, end: "2.0"}}, {select: ["* EXCLUDE (path, size, modified, data, frame_pts, frame_time)"]}`, `
common = dict(duration=3, width=160, height=96, fps=25, video_codec="h264", audio_codec="aac", sample_rate=48000, channels=2)
assert rows == [dict(common, frame_index=n, is_key_frame=n == 25) for n in (25, 37, 49)], rows`},
		{`{videoFrames: {count: 4, end: "0.08", stack: true, width: 160, height: 96}}`, `
assert table.schema.field("data").type.shape == [4, 96, 160, 3] and [r["frame_index"] for r in rows] == [[0, 0, 1, 1]]
assert off(rows[0]["data"], frames("movie.mp4", 96, 160)[[0, 0, 1, 1]]) < 0.5`},
		{`{videoFrames: {keyFrames: true, stack: true}}`, `
assert [(r["frame_time"], r["data"]["shape"]) for r in rows] == [([0, 1, 2], [3, 96, 160, 3])]
assert off(rows[0]["data"]["data"], frames("movie.mp4", 96, 160)[::25]) < 0.5`},
		{`{fetch: {as: video}}, {scenes: {from: video}}, {clip: {from: video, start: start_time + 1, end: end_time}}`, `
assert [(r["scene_index"], r["start_time"], r["end_time"]) for r in rows] == [(0, 0, 3)] and "video" not in rows[0]
assert off(frames(rows[0]["clip"], 96, 160), frames("movie.mp4", 96, 160)[25:]) < 3`},
		{`{audio: {sampleRate: 16000, window: 2s, overlap: 500ms}}`, `
whole = np.frombuffer(ffmpeg("movie.mp4", "-ar 16000 -f f32le"), "float32").reshape(-1, 2).mean(axis=1)
assert [(r["start_time"], r["sample_rate"], r["duration"]) for r in rows] == [(0, 16000, 2), (1.5, 16000, (len(whole) - 24000) / 16000)]
assert off(rows[0]["samples"], whole[:32000]) < 1e-5 and off(rows[1]["samples"], whole[24000:]) < 1e-5`},
		{`{audio: {channels: 2}}, {encode: {format: wav}}`, `
whole = np.frombuffer(ffmpeg("movie.mp4", "-f f32le"), "float32").reshape(-1, 2)
assert rows[0]["samples"]["shape"] == [2, len(whole)] and off(rows[0]["samples"]["data"], whole.T) < 1e-6
assert off(np.frombuffer(ffmpeg(rows[0]["wav"], "-f f32le"), "float32"), whole) < 1e-4`},
		{`{videoFrames: {count: 1}}, {encode: {format: png}}, {image: {from: png, crop: "[10, -5, 50.4, 30]", as: part}}, {image: {width: 80}}`, `
frame = Image.fromarray(frames("movie.mp4", 96, 160)[37])
assert "png" not in rows[0] and rows[0]["part"]["shape"] == [30, 40, 3] and off(rows[0]["part"]["data"], frame.crop((10, 0, 50, 30))) < 0.5
assert off(rows[0]["data"]["data"], frame.resize((80, 48), Image.BILINEAR)) < 1`},
		{`{videoFrames: {}}, {image: {width: 8}}, {encode: {format: jpeg}}, {aggregate: {columns: [count(*) AS frames]}}`, `
assert rows == [{"frames": 75}]`},
	} {
		t.Run(c.steps, func(t *testing.T) {
			p.Pipeline("source: {files: {path: movie.mp4}}\nsteps: [" + c.steps + "]")
			p.Run()
			assertMedia(t, p, c.check)
		})
	}
}

func TestMediaMistakesAreNamed(t *testing.T) {
	t.Parallel()
	p := movieProject(t)
	for steps, want := range map[string]string{
		`{videoFrames: {from: size}}`:                                      "expected a location, bytes",
		`{videoFrames: {start: begun}}`:                                    "begun",
		`{videoFrames: {start: 2, end: 1}}`:                                "not a span",
		`{videoFrames: {width: 30000, height: 30000}}`:                     "over the limit",
		`{encode: {format: png}}`:                                          `no column "data"`,
		`{audio: {}}, {encode: {format: png}}`:                             "not images",
		`{videoFrames: {count: 1}}, {image: {crop: "[500, 0, 600, 9]"}}`:   "holds no pixel of the 160×96 picture",
		`{videoFrames: {count: 1}}, {image: {crop: "[1, 2, 3]"}}`:          "crop has 3 values",
		`{videoFrames: {count: 2, stack: true}}, {encode: {format: jpeg}}`: "not images",
		`{audio: {}}, {select: [samples]}, {encode: {format: flac}}`:       "sample_rate",
		`{image: {}}`: "movie.mp4: the file is not an image",
	} {
		p.Pipeline("source: {files: {path: movie.mp4}}\nsteps: [" + steps + "]")
		p.Fail(want)
	}
}

func TestBadMediaIsRejectedWithNoneOfItsRows(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	makeMedia(t, p, "in/good.mp4", "-f lavfi -i testsrc2=s=320x240:d=4 -g 25 -preset ultrafast -movflags faststart")
	good, err := os.ReadFile(p.Path("in/good.mp4"))
	if err != nil {
		t.Fatal(err)
	}
	p.Write("in/cut.mp4", string(good[:len(good)*6/10]))
	clear(good[len(good)*8/10:][:len(good)/20]) // after several batches of its frames have left the step
	p.Write("in/holed.mp4", string(good))
	p.Write("in/empty.mp4", "")
	p.Write("in/page.mp4", "<html>Sign in</html>")
	const spec = "source: {files: {path: in/}}\nsteps: [{videoFrames: {}}, {imageStats: {}}, {select: [path, brightness]}]\n"

	p.Pipeline(spec)
	p.Fail(".mp4: the file is ")
	p.Pipeline(spec + "maxRejects: 4")
	p.Run()
	assertMedia(t, p, `assert [os.path.basename(row["path"]) for row in rows] == ["good.mp4"] * 100`)
	reasons := map[string]string{"cut.mp4": "cut short", "holed.mp4": "damaged", "empty.mp4": "empty", "page.mp4": "<html>"}
	for _, reject := range p.Rejects() {
		name := reject.Input[strings.LastIndex(reject.Input, "/")+1:]
		if want, ok := reasons[name]; !ok || !strings.Contains(reject.Error, want) {
			t.Errorf("got reject %+v", reject)
		}
		delete(reasons, name)
	}
	if len(reasons) > 0 {
		t.Errorf("not rejected: %v", reasons)
	}
}

func TestVideoOnS3IsReadByRange(t *testing.T) {
	t.Parallel()
	p := testenv.NewProject(t)
	makeMedia(t, p, "part.mp4", "-f lavfi -i testsrc2=s=320x180:d=4 -g 50 -bf 2 -preset ultrafast -crf 12")
	makeMedia(t, p, "long.mp4", "-stream_loop 149 -i "+p.Path("part.mp4")+" -c copy")
	long, err := os.ReadFile(p.Path("long.mp4"))
	if err != nil {
		t.Fatal(err)
	}
	minio := storetest.StartMinIO(t)
	proxy := minio.Proxy(t)
	p.Env = proxy.Env()
	if err := minio.Store().Put(t.Context(), minio.URL+"/long.mp4", long); err != nil {
		t.Fatal(err)
	}
	p.Pipeline("source: {files: {path: " + minio.URL + "/long.mp4}}\nsteps: [{probe: {}}, {videoFrames: {count: 10}}]")
	p.Run()
	if fetched := proxy.Bytes(""); fetched == 0 || fetched > int64(len(long))/20 {
		t.Errorf("ten frames cost %d of %d bytes", fetched, len(long))
	}
	assertMedia(t, p, `
assert [row["frame_index"] for row in rows] == np.linspace(0, 14999, 10).round().tolist() and rows[0]["duration"] == 600
part = frames("part.mp4", 180, 320)
assert all(off(row["data"]["data"], part[row["frame_index"] % 100]) < 0.5 for row in rows)`)
}

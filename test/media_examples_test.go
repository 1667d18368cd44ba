package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"headrace.dev/headrace/internal/testenv"
)

// linkCorpus puts the corpus files that match the patterns into a folder of the project.
func linkCorpus(t *testing.T, p *testenv.Project, folder string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(testenv.Corpus(t, pattern))
		if len(paths) == 0 {
			t.Fatalf("the corpus has no %s", pattern)
		}
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			p.Write(folder+"/"+filepath.Base(path), string(data))
		}
	}
}

// makeMedia runs ffmpeg with the words of command, to write a file of the project.
func makeMedia(t *testing.T, p *testenv.Project, name, command string) {
	t.Helper()
	testenv.FFmpeg(t, append(strings.Fields(command), p.Path(name))...)
}

// assertMedia runs Python assertions in the project's folder, with the output's rows, if it is Parquet.
func assertMedia(t *testing.T, p *testenv.Project, script string) {
	t.Helper()
	testenv.Python(t, `
import glob, io, json, os, subprocess, sys, tarfile
import numpy as np, pyarrow.parquet as pq
from PIL import Image, ImageOps
os.chdir(sys.argv[1])
table = pq.read_table("out") if glob.glob("out/*.parquet") else None
rows = table.to_pylist() if table else []
def ffmpeg(source, options):
    data = source if isinstance(source, bytes) else None
    if data:
        open(source := "piped", "wb").write(data)
    return subprocess.run(["ffmpeg", "-v", "error", "-i", source, *options.split(), "-"], check=True, capture_output=True).stdout
def frames(source, height, width, options=""):
    raw = ffmpeg(source, f"{options} -vsync passthrough -f rawvideo -pix_fmt rgb24")
    return np.frombuffer(raw, "uint8").reshape(-1, height, width, 3)
def off(a, b):
    return np.abs(np.ravel(np.asarray(a, float)) - np.ravel(np.asarray(b, float))).mean()
`+script, p.Dir)
}

func TestCorpusVideoCurationExample(t *testing.T) {
	t.Parallel()
	p := testenv.Example(t, "curate-video")
	linkCorpus(t, p, "clips", "video/*")
	p.Write("clips/bikes.json", `{"licence": "MIT"}`)
	makeMedia(t, p, "clips/dark.mp4", "-f lavfi -i testsrc2=d=1 -vf colorlevels=romax=0.1:gomax=0.1:bomax=0.1")
	makeMedia(t, p, "clips/blurred.mp4", "-f lavfi -i testsrc2=d=1 -vf gblur=sigma=12")
	p.Run()
	assertMedia(t, p, `
from collections import Counter
kept = Counter(os.path.basename(row["path"]) for row in rows)
assert max(kept.values()) == kept["bikes.mp4"] == 3 and len(kept) > 10, kept
assert "dark.mp4" not in kept and "blurred.mp4" not in kept, kept
assert sorted(row["image"] for row in rows) == sorted(glob.glob(os.getcwd() + "/frames/*"))
bikes = frames("clips/bikes.mp4", 218, 512, "-vf select=not(mod(n\\,25)),scale=512:218")
for row in rows:
    image = Image.open(row["image"])
    assert image.width == 512 and abs(np.mean(image) / 255 - row["brightness"]) < 0.01
    if row["path"].endswith("bikes.mp4"):
        assert row["meta"] == {"licence": "MIT"} and off(image, bikes[int(row["frame_time"])]) < 4, row
    else:
        assert row["meta"] is None
`)
}

func TestCorpusAudioChecksExample(t *testing.T) {
	t.Parallel()
	p := testenv.Example(t, "check-audio")
	linkCorpus(t, p, "recordings", "audio/*")
	makeMedia(t, p, "recordings/silent.wav", "-f lavfi -i anullsrc=d=2")
	makeMedia(t, p, "recordings/clipped.wav", "-f lavfi -i sine=d=2 -af volume=30")
	p.Run()
	assertMedia(t, p, `
files = {member.name: tar.extractfile(member).read() for shard in glob.glob("out/*.tar") for tar in [tarfile.open(shard)] for member in tar}
assert len(files) > 30 and not [name for name in files if name.startswith(("silent", "clipped"))], list(files)
assert json.loads(files["multilingual_mp3-00030.json"])["start_time"] == 30
whole = np.frombuffer(ffmpeg("recordings/multilingual.mp3", "-ar 16000 -f f32le"), "float32")
assert off(np.frombuffer(ffmpeg(files["multilingual_mp3-00030.flac"], "-f f32le"), "float32"), whole[480000:]) < 1e-4
`)
}

func TestCorpusImageSetExample(t *testing.T) {
	t.Parallel()
	p := testenv.Example(t, "dedupe-images")
	linkCorpus(t, p, "images", "image/*")
	p.Run()
	assertMedia(t, p, `
names = [os.path.basename(row["path"]) for row in rows]
assert [name for name in names if name.startswith("Landscape")] == ["Landscape_6.jpg"], names
assert {"IMG_5195.HEIC", "jolla.jpg", "flower.webp", "pil_sample_cmyk.jpg"} <= set(names), names
grid = ImageOps.exif_transpose(Image.open("images/Landscape_6.jpg")).resize((4, 4), Image.BOX)
assert off(np.array(rows[names.index("Landscape_6.jpg")]["embedding"]) * 255, grid) < 1
`)
}

func TestCorpusDetectionExample(t *testing.T) {
	t.Parallel()
	p := testenv.Example(t, "detect-and-crop")
	linkCorpus(t, p, "clips", "video/non_zero_start.mp4")
	makeMedia(t, p, "clips/squares.mp4", `-f lavfi -i color=s=128x64:d=0.4,format=gray,geq=255*between(Y\,8\,23)*(between(X\,2*N\,2*N+15)+between(X\,100\,109)*gt(N\,6)) -pix_fmt yuv420p -qp 0`)
	p.Run()
	assertMedia(t, p, `
squares = sorted((row["frame_index"], row["box"]) for row in rows if "squares" in row["path"])
assert squares == sorted([(n, [2 * n, 8, 2 * n + 16, 24]) for n in range(10)] + [(n, [100, 8, 110, 24]) for n in (7, 8, 9)]), squares
whole = {"squares.mp4": frames("clips/squares.mp4", 64, 128), "non_zero_start.mp4": frames("clips/non_zero_start.mp4", 112, 200)}
assert len(rows) > len(squares)
for row in rows:
    x1, y1, x2, y2 = row["box"]
    assert off(Image.open(io.BytesIO(row["png"])), whole[os.path.basename(row["path"])][row["frame_index"], y1:y2, x1:x2]) < 1
`)
}

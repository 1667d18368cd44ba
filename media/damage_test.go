package media

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// videoReaders run each way of reading a video.
func videoReaders(t testing.TB) map[string]func(Source) error {
	frames := func(o FrameOptions) func(Source) error {
		return func(s Source) error {
			_, err := decodeFrames(t, s, o)
			return err
		}
	}
	return map[string]func(Source) error{
		"all":      frames(FrameOptions{}),
		"threaded": frames(FrameOptions{Threads: func() int { return 2 }, Memory: 1 << 30}),
		"every":    frames(FrameOptions{Every: time.Second}),
		"count":    frames(FrameOptions{Count: 3}),
		"start":    frames(FrameOptions{Span: &Span{0, 0.2}}),
	}
}

func TestCutVideoIsAnError(t *testing.T) {
	for name, options := range map[string]string{
		"index-last.mp4": "", "index-first.mp4": "-movflags faststart", "fragmented.mp4": "-movflags frag_keyframe+empty_moov",
		"a.mkv": "", "a.avi": "", "a.ts": "", "a.flv": "",
	} {
		whole := read(t, makeFile(t, name, pattern("160x96", 4)+"-c:v libx264 -preset ultrafast -g 25 "+options))
		cut := bytes.NewReader(whole[:len(whole)*6/10|1])
		for how, read := range videoReaders(t) {
			t.Run(name+"/"+how, func(t *testing.T) { wantError(t, read(cut), "cut short") })
		}
		_, err := Probe(t.Context(), cut)
		wantError(t, err, "cut short")
	}
}

func TestOverwrittenVideoIsAnError(t *testing.T) {
	for name, options := range map[string]string{"a.mp4": "-c:v libx264", "a.mkv": "-c:v libx264", "hevc.mp4": "-c:v libx265 -x265-params log-level=none"} {
		data := read(t, makeFile(t, name, pattern("160x96", 4)+"-preset ultrafast -g 25 "+options))
		clear(data[len(data)*4/10:][:len(data)/20])
		for _, how := range []string{"all", "threaded", "every", "count"} {
			t.Run(name+"/"+how, func(t *testing.T) { wantError(t, videoReaders(t)[how](bytes.NewReader(data)), "damaged") })
		}
	}
}

func TestCutAudioIsAnError(t *testing.T) {
	for _, name := range []string{"a.wav", "a.flac", "a.mp3", "a.m4a", "a.ogg", "a.opus", "a.aiff", "a.webm", "a.aac", "a.w64", "a.caf", "a.au", "a.wma"} {
		t.Run(name, func(t *testing.T) {
			whole := read(t, makeFile(t, name, tones))
			_, err := decodeAudio(t, bytes.NewReader(whole[:len(whole)*6/10]), AudioOptions{})
			wantError(t, err, "the file is ")
		})
	}
}

func TestOverwrittenAudioIsAnError(t *testing.T) {
	for _, name := range []string{"a.flac", "a.m4a", "a.ogg", "a.mp3"} {
		t.Run(name, func(t *testing.T) {
			data := read(t, makeFile(t, name, tones))
			clear(data[len(data)/2:][:len(data)/10])
			_, err := decodeAudio(t, bytes.NewReader(data), AudioOptions{})
			wantError(t, err, "the file is ")
		})
	}
}

func TestCutImageIsAnError(t *testing.T) {
	for _, path := range pillowFiles(t) {
		whole := read(t, path)
		for _, o := range []ImageOptions{{}, {Size: Size{Width: 10, Height: 10}}} {
			if _, err := decodeImage(t, bytes.NewReader(whole[:len(whole)*4/10]), o); err == nil {
				t.Errorf("%s, cut short, decodes", filepath.Base(path))
			}
		}
	}
}

func TestOtherFilesAreNamedForWhatTheyAre(t *testing.T) {
	for content, want := range map[string]string{"": "empty", "<!DOCTYPE html><p>Not found": `text that starts with "<!DOCTYPE html>`, "\x00\x01\x02\x03": "in a known format"} {
		s := strings.NewReader(content)
		_, video := decodeFrames(t, s, FrameOptions{})
		_, audio := decodeAudio(t, s, AudioOptions{})
		_, image := decodeImage(t, s, ImageOptions{})
		_, probe := Probe(t.Context(), s)
		for _, err := range []error{video, audio, image, probe} {
			wantError(t, err, want)
		}
	}
	_, err := decodeAudio(t, source(t, makeFile(t, "mute.mp4", pattern("96x64", 0.1))), AudioOptions{})
	wantError(t, err, "no audio stream")
}

func TestPlaylistsOpenNothing(t *testing.T) {
	target := makeFile(t, "target.ts", pattern("96x64", 0.2))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("a playlist fetched %s", r.URL)
		http.ServeFile(w, r, target)
	}))
	defer server.Close()
	t.Chdir(filepath.Dir(target))
	for _, location := range []string{"target.ts", target, server.URL + "/target.ts"} {
		for _, playlist := range []string{
			"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:1,\n" + location + "\n#EXT-X-ENDLIST\n",
			"ffconcat version 1.0\nfile '" + location + "'\n",
		} {
			_, err := decodeFrames(t, strings.NewReader(playlist), FrameOptions{})
			wantError(t, err, "not video or audio")
		}
	}
}

func TestAbsurdSizesAreRefused(t *testing.T) {
	jpeg := read(t, makeFile(t, "a.jpg", pattern("96x64", 0.04)))
	copy(jpeg[bytes.Index(jpeg, []byte("\xff\xc0"))+5:], "\xfd\xe8\xfd\xe8")
	png := read(t, makeFile(t, "a.png", pattern("96x64", 0.04)))
	binary.BigEndian.PutUint64(png[16:], 1<<63|1<<31)
	for _, data := range [][]byte{jpeg, png, []byte("GIF89a\xff\xff\xff\xff\x00\x00\x00;")} {
		_, err := decodeImage(t, bytes.NewReader(data), ImageOptions{})
		wantError(t, err, "over the limit")
	}
	mp4 := read(t, makeFile(t, "a.mp4", pattern("96x64", 0.04)))
	copy(mp4[bytes.LastIndex(mp4, []byte("avc1"))+28:], "\xfd\xe8\xfd\xe8")
	_, err := decodeFrames(t, bytes.NewReader(mp4), FrameOptions{})
	wantError(t, err, "over the limit")

	wav, _ := EncodeAudio(nil, make([]float32, 1000), 1, 1, "wav")
	_, err = decodeAudio(t, bytes.NewReader(wav), AudioOptions{SampleRate: 16000})
	wantError(t, err, "outside the limits")
}

func TestReadErrorsComeBackUnchanged(t *testing.T) {
	outage := errors.New("the store is down")
	check := func(path string, read func(Source) error) {
		counted := &watched{Source: source(t, path)}
		if err := read(counted); err != nil {
			t.Fatal(err)
		}
		for tenths := range int64(10) {
			if err := read(&watched{Source: counted.Source, limit: counted.bytes.Load() * tenths / 10, err: outage}); !errors.Is(err, outage) || err.Error() != outage.Error() {
				t.Errorf("%s, failing after %d tenths: got %v", filepath.Base(path), tenths, err)
			}
		}
	}
	for _, name := range []string{"a.mp4", "a.mkv", "a.ts"} {
		path := makeFile(t, name, tones+pattern("160x96", 3)+"-c:v libx264 -preset ultrafast -g 25")
		for _, read := range videoReaders(t) {
			check(path, read)
		}
		check(path, func(s Source) error { _, err := Probe(t.Context(), s); return err })
		check(path, func(s Source) error { _, err := Clip(t.Context(), s, Span{2.5, 2.6}, nil); return err })
	}
	for _, name := range []string{"a.wav", "a.mp3", "a.flac", "a.ogg"} {
		check(makeFile(t, name, tones), func(s Source) error { _, err := decodeAudio(t, s, AudioOptions{}); return err })
	}
	check(makeFile(t, "a.jpg", pattern("96x64", 0.04)), func(s Source) error { _, err := decodeImage(t, s, ImageOptions{}); return err })
}

func TestTheCallerCanStop(t *testing.T) {
	file, stop := source(t, makeFile(t, "a.mp4", pattern("96x64", 8)+"-c:v libx264 -preset ultrafast -g 40")), errors.New("stop")
	for _, threads := range []int{1, 3} {
		o := FrameOptions{Threads: func() int { return threads }, Memory: 1 << 30}
		if err := Frames(t.Context(), file, o, func(*Frame) error { return stop }); !errors.Is(err, stop) {
			t.Errorf("got %v, want the function's error", err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		if err := Frames(ctx, file, o, func(*Frame) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v after cancelling", err)
		}
	}
}

// FuzzParsers runs the parsers that are written here. Their results must stay inside the file.
func FuzzParsers(f *testing.F) {
	wav, _ := EncodeAudio(nil, make([]float32, 8), 2, 8000, "wav")
	exif := "Exif\x00\x00MM\x00*\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00"
	for _, seed := range []string{
		string(wav), string(appendPNG(nil, make([]byte, 12), 2, 2)), exif, "\xff\xd8\xff\xe1\x00\x1e" + exif, "\x89PNG\r\n\x1a\n\x00\x00\x00\x16eXIf" + exif[6:] + "\x00\x00\x00\x00",
		"\x00\x00\x00\x08ftyp\x00\x00\x00\x01mdat\x00\x00\x00\x00\x00\x00\x00\x10", "\x1a\x45\xdf\xa3\x80\x18\x53\x80\x67\x01\x00\x00\x00\x00\x00\x00\x01",
		"RIFF\x04\x00\x00\x00AVI RIFF", "caff\x00\x01\x00\x00data\x00\x00\x00\x00\x00\x00\x00\x01", "FORM\x00\x00\x00\x04AIFF", "OggS\x00" + strings.Repeat("\x01", 24), "FLV\x01\x08\x00\x00\x00\x00\x00\x00\x04",
		"ID3\x04\x00\x00\x00\x00\x00\x00\xff\xfb", strings.Repeat("\x47", 800),
	} {
		for n := range min(len(seed), 48) {
			f.Add([]byte(seed[:len(seed)-n]))
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		data = slices.Clip(data)
		for _, found := range [][]byte{data, jpegEXIF(data), pngEXIF(data)} {
			if tiffOrientation(found); !bytes.Contains(data, found) {
				t.Error("EXIF was found outside the file")
			}
		}
		if f := new(imageFile); f.openPNG(data) == nil && checkPixels(f.width, f.height) == nil {
			_, _ = appendStoredPNG(nil, data, f.width, f.height)
		}
		in := &input{ctx: t.Context(), source: bytes.NewReader(data), size: int64(len(data))}
		head := in.peek(0, headSize)
		_, _ = inspect(in, head)
		if wellFramed(4, data); len(data) > 0 {
			showsFrame("vp9", data)
		}
		if w, _ := readWAV(in, head); w != nil {
			if w.from > w.to || w.to > in.size {
				t.Errorf("samples from %d to %d, in %d bytes", w.from, w.to, in.size)
			}
			_ = Audio(t.Context(), in.source, AudioOptions{}, func(*Window) error { return nil })
		}
		if in.err() != nil {
			t.Errorf("a read went outside the file: %v", in.err())
		}
	})
}

package media

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"

	"headrace.dev/headrace/media/internal/av"
)

// A plan learns each frame's index and time from the packets alone, and then
// decodes only the packets that the chosen frames depend on.

// errUnplanned says that the packets do not predict the frames.
var errUnplanned = errors.New("the stream has to be decoded in full")

const (
	// maxGroupBytes bounds a group of pictures that has to be held in memory.
	maxGroupBytes = 64 << 20
	// minJob is the number of packets that is worth restarting a decoder for.
	minJob = 32
)

type packet struct {
	// FrameInfo.Index is -1 for a packet that is decoded but not shown.
	FrameInfo
	pos  int64
	size int
	data []byte // nil in an MP4, whose packets are read when they are needed
	// leading frames are stored after a key frame but shown before it, and may need the group before.
	leading bool
	copies  int
}

// job is a run of packets that starts at a key frame, and ends at a wanted one.
type job []packet

// plannable reports whether the stream has one timed packet for each frame.
func (v *video) plannable() bool {
	s, format := v.stream, v.file.format
	if format != "mov" && format != "matroska" && format != "flv" && (format != "mpegts" || !s.Progressive) {
		return false
	}
	switch s.Codec {
	case "h264", "hevc", "vp9", "av1":
		return true
	case "vp8":
		return format != "mov"
	case "mpeg4": // the simple profile cannot pack two frames into a packet
		return has(s.Config, 0, "\x00\x00\x01\xb0") && len(s.Config) > 4 && s.Config[4] < 0x10
	}
	return s.IntraOnly
}

// eachGroup gives the stream's packets from one key frame up to the next, and
// the shown ones of those in the order of their frames.
func (v *video) eachGroup(fn func(group []packet, shown []*packet) error) error {
	var shown []*packet
	index, last := int64(0), int64(av.NoTime)
	err := v.readGroups(func(group []packet) error {
		shown = shown[:0]
		for i := range group {
			p := &group[i]
			if p.leading = p.PTS < group[0].PTS; p.Index >= 0 {
				shown = append(shown, p)
			}
		}
		slices.SortFunc(shown, func(a, b *packet) int { return cmp.Compare(a.PTS, b.PTS) })
		if index == 0 && len(shown) > 0 && (shown[0].leading || !v.timesAreTrue(group)) {
			return errUnplanned
		}
		for _, p := range shown {
			if p.PTS <= last {
				return errUnplanned
			}
			p.Index, p.Time, last = index, v.time(p.PTS), p.PTS
			index++
		}
		return fn(group, shown)
	})
	if err == nil && index == 0 {
		return errUnplanned
	}
	return err
}

func (v *video) readGroups(fn func([]packet) error) error {
	if v.listed != nil {
		for _, group := range v.listed {
			if err := fn(group); err != nil {
				return err
			}
		}
		return nil
	}
	return v.pass(func(f *file) error {
		indexed := f.format == "mov"
		if indexed {
			f.SkipPayloads()
		}
		var listed [][]packet
		var group []packet
		for held, sought := 0, false; ; {
			p, err := f.read()
			end := errors.Is(err, io.EOF)
			if err != nil && !end {
				return err
			}
			if len(group) > 0 && (end || p.Key) {
				if err := fn(group); err != nil {
					return err
				}
				if indexed && v.Count > 0 {
					listed = append(listed, group)
				}
				group, held = make([]packet, 0, len(group)), 0
				if !sought && !end && v.seekToSpan(f, p.PTS) {
					sought, v.uncounted = true, true
					continue
				}
			}
			if end {
				v.listed = listed
				return nil
			}
			if p.PTS == av.NoTime || p.NewConfig || p.Corrupt || len(p.Data) == 0 || len(group) == 0 && !p.Key || held > maxGroupBytes {
				return errUnplanned
			}
			next := packet{PTS: p.PTS, Key: p.Key, pos: p.Pos, size: len(p.Data)}
			if p.Hidden || !indexed && !showsFrame(v.stream.Codec, p.Data) {
				next.Index = -1
			}
			if !indexed {
				next.data, held = bytes.Clone(p.Data), held+len(p.Data)
			}
			group = append(group, next)
		}
	})
}

// seekToSpan skips ahead in a Matroska file that has been read up to pts. The
// frames that it passes go uncounted.
func (v *video) seekToSpan(f *file, pts int64) bool {
	const worthSkipping = 20 // seconds
	start := orWhole(v.Span).Start
	if !v.NoIndex || f.format != "matroska" || v.origin == av.NoTime || start < v.time(pts)+worthSkipping || start > 1e9 {
		return false
	}
	return f.SeekBefore(f.Streams[v.stream.Index], v.origin+int64((start-slack)/v.stream.TimeBase.Float())) == nil
}

// timesAreTrue catches a raw stream with B-frames that was put in a container
// with its packets timed in their stored order.
func (v *video) timesAreTrue(group []packet) bool {
	inOrder := slices.IsSortedFunc(group, func(a, b packet) int { return cmp.Compare(a.PTS, b.PTS) })
	if !inOrder || len(group) < 3 || v.stream.Codec != "h264" && v.stream.Codec != "hevc" {
		return true
	}
	var start [][]byte
	err := v.eachPayload(group[:min(len(group), 16)], func(_ int, data []byte) error {
		start = append(start, bytes.Clone(data))
		return nil
	})
	return err == nil && av.ShownInStoredOrder(v.stream, start)
}

// eachJob gives the jobs that make the chosen frames, and says which is the last.
func (v *video) eachJob(c *chooser, fn func(j job, last bool) error) error {
	var pending []packet
	flush := func(last bool) error {
		if end := lastWanted(pending); end >= 0 {
			return fn(pending[:end+1], last)
		}
		return nil
	}
	err := v.eachGroup(func(group []packet, shown []*packet) error {
		needsPrevious := false
		for _, p := range shown {
			p.copies = c.take(p.FrameInfo)
			needsPrevious = needsPrevious || p.leading && p.copies > 0
		}
		if err := v.checkFraming(group); err != nil {
			return err
		}
		if n := len(pending); n > 0 && n < minJob && pending[n-1].copies > 0 && lastWanted(group) >= 0 {
			pending = append(pending, group...)
		} else {
			// The job before makes the leading frames, and this group's own job the rest.
			for i := 0; needsPrevious && i < len(group); i++ {
				if pending = append(pending, group[i]); group[i].leading {
					group[i].copies = 0
				} else {
					pending[len(pending)-1].copies = 0
				}
			}
			if err := flush(false); err != nil {
				return err
			}
			pending = slices.Clip(group)
		}
		if c.done {
			return errEnough
		}
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return err
	}
	return flush(true)
}

func lastWanted(packets []packet) int {
	i := len(packets) - 1
	for i >= 0 && packets[i].copies == 0 {
		i--
	}
	return i
}

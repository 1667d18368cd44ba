package still

/*
#cgo CFLAGS: -std=gnu23
#cgo pkg-config: libjpeg libwebp libwebpdemux libheif libtiff-4
#include "jpeg.h"
#include "tiff_glue.h"
#include <libheif/heif.h>
#include <webp/demux.h>
#include <webp/encode.h>
*/
import "C"

import (
	"cmp"
	"errors"
	"runtime"
	"sync"
	"unsafe"
)

func cBytes(b []byte) *C.uchar { return (*C.uchar)(unsafe.SliceData(b)) }

// JPEGSize gives the size of a JPEG, and the channels that it decodes to: 3, or 4 for CMYK.
func JPEGSize(data []byte) (width, height, channels int, err error) {
	var info C.hr_jpeg
	if C.hr_jpeg_decode(&info, cBytes(data), C.size_t(len(data)), 1, nil) < 0 {
		err = errors.New(C.GoString(&info.error[0]))
	}
	return int(info.width), int(info.height), int(info.channels), err
}

// DecodeJPEG fills pixels, whose sides are those of JPEGSize over shrink, rounded up. shrink is 1, 2, 4 or 8.
func DecodeJPEG(pixels, data []byte, shrink int) error {
	var info C.hr_jpeg
	if C.hr_jpeg_decode(&info, cBytes(data), C.size_t(len(data)), C.int(shrink), cBytes(pixels)) < 0 {
		return errors.New(C.GoString(&info.error[0]))
	}
	return nil
}

// AppendJPEG appends a baseline JPEG with 4:2:0 chroma.
func AppendJPEG(dst, rgb []byte, width, height, quality int) ([]byte, error) {
	info := C.hr_jpeg{width: C.int(width), height: C.int(height)}
	var out *C.uchar
	var size C.ulong
	code := C.hr_jpeg_encode(&info, cBytes(rgb), C.int(quality), &out, &size)
	defer C.free(unsafe.Pointer(out))
	if code < 0 {
		return dst, errors.New(C.GoString(&info.error[0]))
	}
	return append(dst, unsafe.Slice((*byte)(out), size)...), nil
}

// WebP is the first frame of a WebP file.
type WebP struct {
	// Width and Height are the canvas's, of which the frame may cover only a part.
	Width, Height int
	EXIF          []byte

	frame      []byte
	left, top  int
	incomplete bool
}

// OpenWebP reads a WebP file's structure.
func OpenWebP(data []byte) (*WebP, error) {
	var pin runtime.Pinner // the demuxer keeps pointers into data
	pin.Pin(unsafe.SliceData(data))
	defer pin.Unpin()
	demuxer := C.WebPDemux(&C.WebPData{bytes: cBytes(data), size: C.size_t(len(data))})
	defer C.WebPDemuxDelete(demuxer)
	var frame C.WebPIterator
	if demuxer == nil || C.WebPDemuxGetFrame(demuxer, 1, &frame) == 0 {
		return nil, errors.New("its chunks are incomplete or invalid")
	}
	w := &WebP{
		Width: int(C.WebPDemuxGetI(demuxer, C.WEBP_FF_CANVAS_WIDTH)), Height: int(C.WebPDemuxGetI(demuxer, C.WEBP_FF_CANVAS_HEIGHT)),
		frame: unsafe.Slice((*byte)(frame.fragment.bytes), frame.fragment.size), left: int(frame.x_offset), top: int(frame.y_offset),
	}
	w.incomplete = int(frame.width) < w.Width || int(frame.height) < w.Height
	var chunk C.WebPChunkIterator
	if name := []byte("EXIF"); C.WebPDemuxGetChunk(demuxer, (*C.char)(unsafe.Pointer(&name[0])), 1, &chunk) != 0 {
		w.EXIF = unsafe.Slice((*byte)(chunk.chunk.bytes), chunk.chunk.size)
	}
	return w, nil
}

// Decode fills rgb, which has the canvas's size.
func (w *WebP) Decode(rgb []byte) error {
	if w.incomplete {
		clear(rgb)
	}
	rgb = rgb[3*(w.top*w.Width+w.left):]
	if C.WebPDecodeRGBInto(cBytes(w.frame), C.size_t(len(w.frame)), cBytes(rgb), C.size_t(len(rgb)), C.int(3*w.Width)) == nil {
		return errors.New("its pixels cannot be decoded")
	}
	return nil
}

// AppendWebP appends a lossy WebP.
func AppendWebP(dst, rgb []byte, width, height, quality int) ([]byte, error) {
	var out *C.uint8_t
	size := C.WebPEncodeRGB(cBytes(rgb), C.int(width), C.int(height), C.int(3*width), C.float(quality), &out)
	defer C.WebPFree(unsafe.Pointer(out))
	if size == 0 {
		return dst, errors.New("WebP holds at most 16383 pixels a side")
	}
	return append(dst, unsafe.Slice((*byte)(out), size)...), nil
}

// DecodeTIFF fills rgb with the first picture of a file, which must have the given size.
func DecodeTIFF(rgb, data []byte, width, height int) error {
	rgba := make([]C.uint32_t, width*height)
	var message [1024]C.char
	if C.hr_tiff_decode(cBytes(data), C.size_t(len(data)), C.uint32_t(width), C.uint32_t(height), &rgba[0], &message[0]) == 0 {
		return errors.New(cmp.Or(C.GoString(&message[0]), "its pixels cannot be decoded"))
	}
	for i, pixel := range rgba {
		rgb[3*i], rgb[3*i+1], rgb[3*i+2] = byte(pixel), byte(pixel>>8), byte(pixel>>16)
	}
	return nil
}

// HEIF is the primary picture of a HEIC or AVIF file, upright.
type HEIF struct {
	Width, Height int

	ctx    *C.struct_heif_context
	handle *C.struct_heif_image_handle
}

var startHEIF = sync.OnceFunc(func() { C.heif_init(nil) })

func heifError(e C.struct_heif_error) error {
	if e.code == C.heif_error_Ok {
		return nil
	}
	return errors.New(C.GoString(e.message))
}

// OpenHEIF reads a file's structure. Close the result.
func OpenHEIF(data []byte) (*HEIF, error) {
	startHEIF()
	ctx := C.heif_context_alloc()
	C.heif_context_set_max_decoding_threads(ctx, 0)
	var handle *C.struct_heif_image_handle
	err := heifError(C.heif_context_read_from_memory(ctx, unsafe.Pointer(cBytes(data)), C.size_t(len(data)), nil))
	if err == nil {
		err = heifError(C.heif_context_get_primary_image_handle(ctx, &handle))
	}
	if err != nil {
		C.heif_context_free(ctx)
		return nil, err
	}
	return &HEIF{int(C.heif_image_handle_get_width(handle)), int(C.heif_image_handle_get_height(handle)), ctx, handle}, nil
}

// Decode fills rgb, which has the picture's size.
func (h *HEIF) Decode(rgb []byte) error {
	options := C.heif_decoding_options_alloc()
	defer C.heif_decoding_options_free(options)
	options.convert_hdr_to_8bit = 1
	var image *C.struct_heif_image
	if err := heifError(C.heif_decode_image(h.handle, &image, C.heif_colorspace_RGB, C.heif_chroma_interleaved_RGB, options)); err != nil {
		return err
	}
	defer C.heif_image_release(image)
	if int(C.heif_image_get_width(image, C.heif_channel_interleaved)) != h.Width || int(C.heif_image_get_height(image, C.heif_channel_interleaved)) != h.Height {
		return errors.New("its picture does not have the size that its header gives")
	}
	var stride C.int
	first := C.heif_image_get_plane_readonly(image, C.heif_channel_interleaved, &stride)
	for y := range h.Height {
		copy(rgb[3*y*h.Width:], unsafe.Slice((*byte)(unsafe.Add(unsafe.Pointer(first), y*int(stride))), 3*h.Width))
	}
	return nil
}

// Close frees the file.
func (h *HEIF) Close() {
	C.heif_image_handle_release(h.handle)
	C.heif_context_free(h.ctx)
}

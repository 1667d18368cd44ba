package media

import (
	"context"
	"fmt"
	"image"

	"headrace.dev/headrace/media/internal/av"
)

// ImageOptions says what to make of a picture.
type ImageOptions struct {
	// Crop is a box in the upright picture. It is clamped, and applied before Size.
	Crop *image.Rectangle
	Size Size
}

// Canvas provides the 3×width×height bytes that a picture is written to, as
// RGB. It may give nil, and then nothing is resized or written.
type Canvas func(width, height int) ([]byte, error)

// DecodeImage decodes a JPEG, PNG, WebP, GIF, TIFF, BMP, HEIC or AVIF file,
// upright. Of an animation it takes the first frame. Alpha is dropped.
func DecodeImage(ctx context.Context, source Source, o ImageOptions, canvas Canvas) error {
	return withImage(ctx, source, func(f *imageFile) error {
		shrink := 1
		if f.shrinks && o.Crop == nil {
			v, err := newView(o.Size, f.orientation, f.width, f.height, 1)
			if err != nil {
				return err
			}
			// Some reduction is left to the resizer, which filters what the decoder's would alias.
			const margin = 1.2
			w := v.window()
			ratio := min(float64(f.width)/float64(w.scaledWidth), float64(f.height)/float64(w.scaledHeight))
			for shrink < 8 && float64(2*shrink)*margin <= ratio {
				shrink *= 2
			}
		}
		width, height := (f.width+shrink-1)/shrink, (f.height+shrink-1)/shrink
		buffer := decodedBuffers.get(3*width*height + overread)
		defer decodedBuffers.put(buffer)
		pixels := (*buffer)[:3*width*height]
		if err := f.decode(pixels, shrink); err != nil {
			return damaged("as a %s: %w", f.format, err)
		}
		return draw(rgbPicture(pixels, width, height), f.orientation, image.Pt(f.width, f.height), shrink, o, canvas)
	})
}

// ResizeImage crops and resizes RGB pixels.
func ResizeImage(rgb []byte, width, height int, o ImageOptions, canvas Canvas) error {
	if width < 1 || height < 1 {
		return fmt.Errorf("the picture is empty: %d×%d", width, height)
	}
	return draw(rgbPicture(rgb, width, height), orientation{}, image.Pt(width, height), 1, o, canvas)
}

var fileBuffers, decodedBuffers buffers

func withImage(ctx context.Context, source Source, use func(*imageFile) error) error {
	return withInput(ctx, source, func(in *input) error {
		head := in.peek(0, 64)
		format, open := imageFormat(head)
		if open == nil {
			return notMedia(head, "an image")
		}
		if in.size > MaxImageBytes {
			return fmt.Errorf("an image file of %d bytes is over the limit of %d", in.size, MaxImageBytes)
		}
		// HEIC and AVIF are framed like MP4, and newer libheif leaves missing tiles blank.
		if _, err := inspect(in, head); err != nil {
			return err
		}
		data := fileBuffers.get(int(in.size))
		defer fileBuffers.put(data)
		if _, err := in.ReadAt(*data, 0); err != nil {
			return err
		}
		f := &imageFile{format: format, close: func() {}}
		defer func() { f.close() }()
		err := open(f, *data)
		if tooLarge := checkPixels(f.width, f.height); tooLarge != nil {
			return tooLarge
		}
		if err != nil {
			return damaged("as a %s: %w", format, err)
		}
		if f.width < 1 || f.height < 1 {
			return damaged("its picture is %d×%d", f.width, f.height)
		}
		return use(f)
	})
}

func rgbPicture(pixels []byte, width, height int) av.Picture {
	return av.Picture{Format: av.RGB24, Width: width, Height: height, Planes: [4][]byte{pixels}, Strides: [4]int{3 * width}}
}

// draw renders RGB pixels that were decoded at 1/shrink of their stored size.
func draw(p av.Picture, turn orientation, stored image.Point, shrink int, o ImageOptions, canvas Canvas) error {
	if o.Crop != nil {
		width, height := turn.displayed(p.Width, p.Height, 1)
		box := o.Crop.Intersect(image.Rect(0, 0, width, height))
		if box.Empty() {
			return fmt.Errorf("the crop [%d, %d, %d, %d] holds no pixel of the %d×%d picture",
				o.Crop.Min.X, o.Crop.Min.Y, o.Crop.Max.X, o.Crop.Max.Y, width, height)
		}
		if turn.flipX {
			box.Min.X, box.Max.X = width-box.Max.X, width-box.Min.X
		}
		if turn.flipY {
			box.Min.Y, box.Max.Y = height-box.Max.Y, height-box.Min.Y
		}
		if turn.transpose {
			box = image.Rect(box.Min.Y, box.Min.X, box.Max.Y, box.Max.X)
		}
		stored = box.Size()
		p.Planes[0], p.Width, p.Height = p.Planes[0][box.Min.Y*p.Strides[0]+3*box.Min.X:], stored.X, stored.Y
	}
	v, err := newView(o.Size, turn, stored.X, stored.Y, 1)
	if err != nil {
		return err
	}
	v.usedWidth, v.usedHeight = v.usedWidth/float64(shrink), v.usedHeight/float64(shrink)
	dst, err := canvas(v.x.out, v.y.out)
	if dst == nil || err != nil {
		return err
	}
	return v.render(dst[:v.bytes()], &p)
}

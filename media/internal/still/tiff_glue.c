#include "tiff_glue.h"
#include <string.h>
#include <tiffio.h>

typedef struct {
	const uint8_t *data;
	toff_t size, pos;
} memory;

static tmsize_t on_read(thandle_t handle, void *buffer, tmsize_t n) {
	memory *m = handle;
	if (m->pos >= m->size) return 0;
	if ((toff_t)n > m->size - m->pos) n = m->size - m->pos;
	memcpy(buffer, m->data + m->pos, n);
	m->pos += n;
	return n;
}

static toff_t on_seek(thandle_t handle, toff_t offset, int whence) {
	memory *m = handle;
	return m->pos = offset + (whence == SEEK_CUR ? m->pos : whence == SEEK_END ? m->size : 0);
}

static toff_t on_size(thandle_t handle) { return ((memory *)handle)->size; }
static int on_close(thandle_t handle) { return 0; }

int hr_tiff_decode(const uint8_t *data, size_t size, uint32_t width, uint32_t height, uint32_t *rgba, char error[1024]) {
	TIFFSetErrorHandler(nullptr);
	TIFFSetWarningHandler(nullptr);
	TIFF *t = TIFFClientOpen("", "rm", &(memory){data, size}, on_read, on_read, on_seek, on_close, on_size, nullptr, nullptr);
	if (!t) return 0;
	uint16_t extras, *kinds;
	if (TIFFGetField(t, TIFFTAG_EXTRASAMPLES, &extras, &kinds) && extras == 1)
		TIFFSetField(t, TIFFTAG_EXTRASAMPLES, 1, &(uint16_t){EXTRASAMPLE_ASSOCALPHA});
	TIFFRGBAImage image;
	int ok = TIFFRGBAImageBegin(&image, t, 1, error);
	if (ok) {
		image.req_orientation = image.orientation;
		ok = image.width == width && image.height == height && TIFFRGBAImageGet(&image, rgba, width, height);
		TIFFRGBAImageEnd(&image);
	}
	TIFFClose(t);
	return ok;
}

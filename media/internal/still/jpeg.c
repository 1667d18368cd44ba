#include "jpeg.h"
#include <jerror.h>
#include <setjmp.h>

constexpr int MAX_SCANS = 500; // each scan visits the whole picture; real files have about ten

typedef struct {
	struct jpeg_error_mgr manager;
	jmp_buf jump;
	hr_jpeg *info;
} trap;

static void fail(j_common_ptr c) {
	trap *t = (trap *)c->err;
	c->err->format_message(c, t->info->error);
	longjmp(t->jump, 1);
}

// libjpeg only warns of lost data, and paints it grey.
static void warn(j_common_ptr c, int level) {
	switch (level < 0 ? c->err->msg_code : 0) {
	case JWRN_JPEG_EOF: // a single scan that lacks nothing but its end marker is whole
		if (((j_decompress_ptr)c)->input_scan_number && !jpeg_has_multiple_scans((j_decompress_ptr)c)) break;
		[[fallthrough]];
	case JWRN_HIT_MARKER:
	case JWRN_HUFF_BAD_CODE:
	case JWRN_MUST_RESYNC:
		fail(c);
	}
}

static void count_scans(j_common_ptr c) {
	if (((j_decompress_ptr)c)->input_scan_number <= MAX_SCANS) return;
	trap *t = (trap *)c->err;
	snprintf(t->info->error, sizeof t->info->error, "it has more than %d scans", MAX_SCANS);
	longjmp(t->jump, 1);
}

static struct jpeg_error_mgr *set_trap(trap *t, hr_jpeg *info) {
	jpeg_std_error(&t->manager);
	t->manager.error_exit = fail;
	t->manager.emit_message = warn;
	t->info = info;
	return &t->manager;
}

int hr_jpeg_decode(hr_jpeg *info, const unsigned char *data, size_t size, int shrink, unsigned char *pixels) {
	trap t;
	struct jpeg_progress_mgr progress = {.progress_monitor = count_scans};
	struct jpeg_decompress_struct c = {.err = set_trap(&t, info)};
	if (setjmp(t.jump)) {
		jpeg_destroy_decompress(&c);
		return -1;
	}
	jpeg_create_decompress(&c);
	c.progress = &progress;
	jpeg_mem_src(&c, data, size);
	jpeg_read_header(&c, TRUE);
	c.scale_denom = shrink;
	if (c.out_color_space != JCS_CMYK) c.out_color_space = JCS_RGB;
	jpeg_calc_output_dimensions(&c);
	info->width = c.output_width, info->height = c.output_height, info->channels = c.output_components;
	if (pixels) {
		jpeg_start_decompress(&c);
		while (c.output_scanline < c.output_height) {
			size_t stride = (size_t)info->width * info->channels;
			JSAMPROW rows[4];
			for (int i = 0; i < 4; i++) rows[i] = pixels + (c.output_scanline + i) * stride;
			int left = c.output_height - c.output_scanline;
			jpeg_read_scanlines(&c, rows, left < 4 ? left : 4);
		}
	}
	jpeg_destroy_decompress(&c);
	return 0;
}

int hr_jpeg_encode(hr_jpeg *info, unsigned char *pixels, int quality, unsigned char **out, unsigned long *size) {
	trap t;
	struct jpeg_compress_struct c = {.err = set_trap(&t, info)};
	if (setjmp(t.jump)) {
		jpeg_destroy_compress(&c);
		return -1;
	}
	jpeg_create_compress(&c);
	jpeg_mem_dest(&c, out, size);
	c.image_width = info->width, c.image_height = info->height, c.input_components = 3, c.in_color_space = JCS_RGB;
	jpeg_set_defaults(&c);
	jpeg_set_quality(&c, quality, TRUE);
	jpeg_start_compress(&c, TRUE);
	while (c.next_scanline < c.image_height)
		jpeg_write_scanlines(&c, &(JSAMPROW){pixels + (size_t)c.next_scanline * info->width * 3}, 1);
	jpeg_finish_compress(&c);
	jpeg_destroy_compress(&c);
	return 0;
}

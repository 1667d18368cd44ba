#include "av.h"
#include "_cgo_export.h"

// Some demuxers and decoders pass over damage and only log it. Nothing is printed.
static void keep_complaint(void *from, int level, const char *format, va_list args) {
	const AVClass *class = from && level <= AV_LOG_INFO ? *(const AVClass **)from : nullptr;
	if (class == avformat_get_class() && level <= AV_LOG_ERROR) {
		hr_io *io = ((AVFormatContext *)from)->opaque;
		if (io) vsnprintf(io->complaint, sizeof io->complaint, format, args);
	} else if (class == avcodec_get_class()) {
		hr_log *log = ((AVCodecContext *)from)->opaque;
		// With frame threads, 5.1 loses the flag that says the same on the frame.
		if (log && !strncmp(format, "concealing ", 11)) __atomic_store_n(&log->concealed, 1, __ATOMIC_RELAXED);
	}
}

void hr_init() { av_log_set_callback(keep_complaint); }

static int io_read(void *opaque, uint8_t *buf, int n) {
	hr_io *io = opaque;
	if (io->pos >= io->size) return AVERROR_EOF;
	n = FFMIN(n, io->size - io->pos);
	// Headers are read through the context's own buffer, and payloads past it.
	int header = buf >= io->avio->buffer && buf < io->avio->buffer + io->avio->buffer_size;
	if (!io->hollow || header) n = hrRead(io->handle, buf, n, io->pos);
	if (n > 0) io->pos += n;
	return n;
}

#if LIBAVFORMAT_VERSION_MAJOR < 61
static int io_write(void *opaque, uint8_t *buf, int n) {
#else
static int io_write(void *opaque, const uint8_t *buf, int n) {
#endif
	hr_io *io = opaque;
	hrWrite(io->handle, (uint8_t *)buf, n, io->pos);
	io->pos += n;
	io->size = FFMAX(io->size, io->pos);
	return n;
}

static int64_t io_seek(void *opaque, int64_t offset, int whence) {
	hr_io *io = opaque;
	if (whence & AVSEEK_SIZE) return io->size;
	if ((whence & ~AVSEEK_FORCE) != SEEK_SET || offset < 0) return AVERROR(EINVAL);
	return io->pos = offset;
}

hr_io *hr_io_new(uintptr_t handle, int64_t size, int buffer, int write) {
	hr_io *io = av_mallocz(sizeof *io);
	*io = (hr_io){.handle = handle, .size = size};
	io->avio = avio_alloc_context(av_malloc(buffer), buffer, write, io, write ? nullptr : io_read, write ? io_write : nullptr, io_seek);
	return io;
}

void hr_io_free(hr_io *io) {
	av_freep(&io->avio->buffer);
	avio_context_free(&io->avio);
	av_free(io);
}

static int refuse_open(AVFormatContext *s, AVIOContext **pb, const char *url, int flags, AVDictionary **options) {
	return AVERROR(EPERM);
}

int hr_open(AVFormatContext **ctx, hr_io *io, const char *format, const char *allowed) {
	AVFormatContext *c = *ctx = avformat_alloc_context();
	c->pb = io->avio;
	c->opaque = io;
	c->io_open = refuse_open;
	c->format_whitelist = av_strdup(allowed);
	c->protocol_whitelist = av_strdup("none");
	return avformat_open_input(ctx, "", *format ? av_find_input_format(format) : nullptr, nullptr);
}

int64_t hr_index_end(AVStream *st) {
	int64_t end = 0;
	for (int i = avformat_index_get_entries_count(st); i-- > 0;) {
		const AVIndexEntry *e = avformat_index_get_entry(st, i);
		end = FFMAX(end, e->pos + e->size);
	}
	return end;
}

#define MATRIX_SIZE (9 * sizeof(int32_t))
#define SIDE_DATA_IN_CODECPAR (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100))

const int32_t *hr_stream_matrix(const AVStream *st) {
#if SIDE_DATA_IN_CODECPAR
	const AVPacketSideData *d = av_packet_side_data_get(st->codecpar->coded_side_data, st->codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
	return d && d->size >= MATRIX_SIZE ? (const int32_t *)d->data : nullptr;
#else
	size_t size;
	const uint8_t *d = av_stream_get_side_data(st, AV_PKT_DATA_DISPLAYMATRIX, &size);
	return d && size >= MATRIX_SIZE ? (const int32_t *)d : nullptr;
#endif
}

int hr_set_stream_matrix(AVStream *st, const int32_t *matrix) {
#if SIDE_DATA_IN_CODECPAR
	AVPacketSideData *side = av_packet_side_data_new(&st->codecpar->coded_side_data, &st->codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX, MATRIX_SIZE, 0);
	uint8_t *d = side ? side->data : nullptr;
#else
	uint8_t *d = av_stream_new_side_data(st, AV_PKT_DATA_DISPLAYMATRIX, MATRIX_SIZE);
#endif
	if (!d) return AVERROR(ENOMEM);
	memcpy(d, matrix, MATRIX_SIZE);
	return 0;
}

AVCodecParserContext *hr_parser(const AVStream *st) { return av_parser_init(st->codecpar->codec_id); }

int hr_is_key(const AVFrame *f) {
#ifdef AV_FRAME_FLAG_KEY
	return !!(f->flags & AV_FRAME_FLAG_KEY);
#else
	return f->key_frame;
#endif
}

int hr_send_bytes(AVCodecContext *c, AVPacket *p, const uint8_t *data, int size, int64_t pts, int flags) {
	int err = av_new_packet(p, size);
	if (err < 0) return err;
	memcpy(p->data, data, size);
	p->pts = pts;
	p->flags = flags;
	err = avcodec_send_packet(c, p);
	av_packet_unref(p);
	return err;
}

// Go may not pass an array that holds its own pointers, so these two build it.
int hr_scale(struct SwsContext *c, int height, uint8_t *s0, uint8_t *s1, uint8_t *s2, uint8_t *s3, const int *strides,
             uint8_t *dst, int stride) {
	return sws_scale(c, (const uint8_t *[4]){s0, s1, s2, s3}, strides, 0, height, (uint8_t *[4]){dst}, (int[4]){stride});
}

int hr_resample(SwrContext *c, float *out, int room, const float *in, int count) {
	return swr_convert(c, (uint8_t *[64]){(uint8_t *)out}, room, in ? (const uint8_t *[64]){(const uint8_t *)in} : nullptr, count);
}

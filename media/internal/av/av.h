// Glue that Go cannot express: callbacks, macros, and what differs between
// FFmpeg's versions.
#pragma once
#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswresample/swresample.h>
#include <libswscale/swscale.h>

enum { HR_EAGAIN = AVERROR(EAGAIN), HR_EOF = AVERROR_EOF, HR_EIO = AVERROR(EIO) };

// The state behind an AVIOContext. Seeking happens here, without calling Go.
typedef struct {
	uintptr_t handle;
	int64_t pos, size;
	int hollow;
	AVIOContext *avio;
	char complaint[160]; // the demuxer's last logged error
} hr_io;

// What a decoder has logged, from any of its threads.
typedef struct {
	int concealed;
} hr_log;

void hr_init();
hr_io *hr_io_new(uintptr_t handle, int64_t size, int buffer, int write);
void hr_io_free(hr_io *io);
int hr_open(AVFormatContext **ctx, hr_io *io, const char *format, const char *allowed);
int64_t hr_index_end(AVStream *st);
const int32_t *hr_stream_matrix(const AVStream *st);
int hr_set_stream_matrix(AVStream *st, const int32_t *matrix);
AVCodecParserContext *hr_parser(const AVStream *st);
int hr_is_key(const AVFrame *f);
int hr_send_bytes(AVCodecContext *c, AVPacket *p, const uint8_t *data, int size, int64_t pts, int flags);
int hr_scale(struct SwsContext *c, int height, uint8_t *s0, uint8_t *s1, uint8_t *s2, uint8_t *s3, const int *strides,
             uint8_t *dst, int stride);
int hr_resample(SwrContext *c, float *out, int room, const float *in, int count);

#include "_cgo_export.h"

static FLAC__StreamDecoderReadStatus on_read(const FLAC__StreamDecoder *d, FLAC__byte *buffer, size_t *n, void *handle) {
	*n = hrFLACRead((uintptr_t)handle, buffer, *n);
	return *n ? FLAC__STREAM_DECODER_READ_STATUS_CONTINUE : FLAC__STREAM_DECODER_READ_STATUS_END_OF_STREAM;
}

static FLAC__StreamDecoderWriteStatus on_frame(const FLAC__StreamDecoder *d, const FLAC__Frame *f, const FLAC__int32 *const planes[], void *handle) {
	int stop = hrFLACFrame((uintptr_t)handle, (FLAC__FrameHeader *)&f->header, (FLAC__int32 **)planes);
	return stop ? FLAC__STREAM_DECODER_WRITE_STATUS_ABORT : FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE;
}

static void on_error(const FLAC__StreamDecoder *d, FLAC__StreamDecoderErrorStatus status, void *handle) {
	hrFLACError((uintptr_t)handle);
}

int hr_flac_decode(uintptr_t handle, uint64_t *stated) {
	FLAC__StreamDecoder *d = FLAC__stream_decoder_new();
	int ok = FLAC__stream_decoder_init_stream(d, on_read, nullptr, nullptr, nullptr, nullptr, on_frame, nullptr, on_error, (void *)handle) == 0 &&
	         FLAC__stream_decoder_process_until_end_of_metadata(d);
	*stated = FLAC__stream_decoder_get_total_samples(d);
	ok = ok && FLAC__stream_decoder_process_until_end_of_stream(d);
	FLAC__stream_decoder_delete(d);
	return ok;
}

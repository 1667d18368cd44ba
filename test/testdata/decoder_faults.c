// Loaded before FFmpeg, this makes reading a file go wrong in the way that its title asks for.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <libavformat/avformat.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int av_read_frame(AVFormatContext *format, AVPacket *packet) {
	AVDictionaryEntry *(*get)(const AVDictionary *, const char *, const AVDictionaryEntry *, int) = dlsym(RTLD_NEXT, "av_dict_get");
	int (*real)(AVFormatContext *, AVPacket *) = dlsym(RTLD_NEXT, "av_read_frame");
	AVDictionaryEntry *entry = get(format->metadata, "title", nullptr, 0);
	const char *title = entry ? entry->value : "";
	if (!strcmp(title, "do-crash"))
		*(volatile int *)0 = 1;
	if (!strcmp(title, "do-abort"))
		abort();
	while (!strcmp(title, "do-hang"))
		pause();
	return real(format, packet);
}

// A stand-in for NVML: a device of 1,000 MiB, whose use the test's function sets.
#include <string.h>

unsigned long long used = 100 << 20;

int nvmlInit_v2() { return 0; }

int nvmlDeviceGetHandleByUUID(const char *uuid, void **device) {
	*device = &used;
	return strncmp(uuid, "GPU-", 4) ? 6 : 0;
}

int nvmlDeviceGetMemoryInfo(void *device, unsigned long long memory[3]) {
	memory[0] = 1000 << 20;
	memory[1] = memory[0] - used;
	memory[2] = used;
	return device == &used ? 0 : 2;
}

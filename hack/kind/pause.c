// The first process of a pod: it only waits to be ended.
#include <signal.h>

int main() {
	sigset_t stop;
	int got;
	signal(SIGCHLD, SIG_IGN); // the kernel then reaps orphans
	sigemptyset(&stop);
	sigaddset(&stop, SIGINT);
	sigaddset(&stop, SIGTERM);
	sigprocmask(SIG_BLOCK, &stop, nullptr);
	return sigwait(&stop, &got);
}

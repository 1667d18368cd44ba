#include <signal.h>
#include <unistd.h>

static char *program, **arguments, **environment;

void restart_now(int number) {
	if (program) {
		sigset_t none;
		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, nullptr);
		execve(program, arguments, environment);
	}
	signal(number, SIG_DFL);
	raise(number);
}

static void catch(int number) {
	struct sigaction action = {.sa_handler = restart_now, .sa_flags = SA_ONSTACK};
	sigaction(number, &action, nullptr);
}

// Go keeps the handlers that it finds at start-up, and calls them for faults outside Go code.
__attribute__((constructor)) static void catch_faults() {
	catch(SIGSEGV);
	catch(SIGBUS);
	catch(SIGFPE);
	catch(SIGILL);
}

void restart_arm(char *path, char **argv, char **envp) {
	arguments = argv;
	environment = envp;
	program = path;
	catch(SIGABRT); // Go does not pass this one on
}

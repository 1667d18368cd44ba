package restart

/*
#cgo CFLAGS: -std=gnu23
#include <signal.h>
#include <stdlib.h>
void restart_now(int number);
void restart_arm(char *path, char **argv, char **envp);
*/
import "C"

import (
	"os"
	"strconv"
	"strings"
	"unsafe"
)

const (
	variable = "HEADRACE_RESTARTS"
	// limit ends a run whose crashes have no killer to be found. Each killer costs two.
	limit = 200
)

// Count returns how often this process has been restarted.
func Count() int {
	// The pid tells this process from its descendants, which inherit the variable.
	count, _ := strconv.Atoi(strings.TrimPrefix(os.Getenv(variable), prefix()))
	return count
}

func prefix() string {
	return strconv.Itoa(os.Getpid()) + ":"
}

// Arm makes a crash execute the program, with this process's arguments.
func Arm(program string) {
	count := Count()
	if count >= limit {
		return
	}
	_ = os.Setenv(variable, prefix()+strconv.Itoa(count+1)) // the name is valid
	C.restart_arm(C.CString(program), cStrings(append([]string{program}, os.Args[1:]...)), cStrings(os.Environ()))
}

// Now restarts the process, or kills it if that is not armed. It is for a C call that will never return.
func Now() { C.restart_now(C.SIGKILL) }

func cStrings(texts []string) **C.char {
	first := (**C.char)(C.calloc(C.size_t(len(texts)+1), C.size_t(unsafe.Sizeof(uintptr(0)))))
	for i, text := range texts {
		unsafe.Slice(first, len(texts))[i] = C.CString(text)
	}
	return first
}

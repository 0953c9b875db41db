// Preloaded, this fails the library's next reading of the clock once BREAK_THE_CLOCK is set.
// Rust's standard library panics at that, and nothing that a script can do should.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time) {
	static int has_failed;
	Dl_info caller;
	if (gettid() == getpid() && !has_failed && getenv("BREAK_THE_CLOCK") &&
		dladdr(__builtin_return_address(0), &caller) && strstr(caller.dli_fname, "libtandem")) {
		has_failed = 1;
		errno = EINVAL;
		return -1;
	}
	return (int)syscall(SYS_clock_gettime, clock, time);
}

// Godot loads an extension with RTLD_DEEPBIND, which would pass over the function above.
void *dlopen(const char *path, int flags) {
	void *(*real)(const char *, int) = dlsym(RTLD_NEXT, "dlopen");
	return real(path, flags & ~RTLD_DEEPBIND);
}

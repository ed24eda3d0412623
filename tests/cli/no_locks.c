/* Preloaded, this makes every file system answer as Lustre does without its flock option. */
#include <errno.h>
#include <linux/fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

int flock(int descriptor, int operation);
int fcntl(int descriptor, int command, ...);
int fcntl64(int descriptor, int command, ...) __attribute__((alias("fcntl")));

int flock(int descriptor, int operation) {
    errno = ENOSYS;
    return -1;
}

int fcntl(int descriptor, int command, ...) {
    if (command == F_GETLK || command == F_SETLK || command == F_SETLKW)
        return flock(descriptor, command);
    va_list arguments;
    va_start(arguments, command);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    return (int)syscall(SYS_fcntl, descriptor, command, argument);
}

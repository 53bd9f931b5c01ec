#include "base/system.h"

#include "base/sizes.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

double vp_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

const char *vp_environment(const char *name) {
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

void *vp_alloc(int64_t bytes) {
    const int64_t huge_page = 2 * VP_MIB;
    bool large = bytes >= 4 * huge_page;
    void *memory;
    if (posix_memalign(&memory, large ? huge_page : 64, vp_max(bytes, 1)))
        return NULL;
    if (large)
        madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

/* Moving a file's descriptor up afterwards would leave a moment in which another thread prints into it. */
void vp_fill_standard_descriptors(void) {
    int filler;
    while ((filler = open("/", O_PATH | O_CLOEXEC)) >= 0 && filler <= STDERR_FILENO)
        continue;
    if (filler >= 0)
        close(filler);
}

int vp_make_folders(char *path, unsigned mode) {
    int failure = 0;
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        failure = mkdir(path, mode) && errno != EEXIST ? errno : failure;
    }
    return failure;
}

bool vp_read_at(int descriptor, void *data, int64_t bytes, int64_t offset) {
    for (int64_t done = 0; done < bytes;) {
        errno = 0;
        ssize_t count = pread(descriptor, (char *)data + done, bytes - done, offset + done);
        if (count <= 0 && errno != EINTR)
            return false;
        done += vp_max(count, 0);
    }
    return true;
}

/* An inherited pipe may have been made non-blocking. */
static bool may_retry(int descriptor, short event) {
    if (errno == EAGAIN)
        return poll(&(struct pollfd){descriptor, event, 0}, 1, -1) >= 0 || errno == EINTR;
    return errno == EINTR;
}

bool vp_write_at(int descriptor, const void *data, int64_t bytes, int64_t offset) {
    for (int64_t done = 0; done < bytes;) {
        const char *rest = (const char *)data + done;
        errno = EIO;
        ssize_t count = offset < 0 ? write(descriptor, rest, bytes - done)
                                   : pwrite(descriptor, rest, bytes - done, offset + done);
        if (count <= 0 && !may_retry(descriptor, POLLOUT))
            return false;
        done += vp_max(count, 0);
    }
    return true;
}

int64_t vp_copy_some(int to, int from) {
    char buffer[65536];
    ssize_t count;
    while ((count = read(from, buffer, sizeof buffer)) < 0)
        if (!may_retry(from, POLLIN))
            return VP_COPY_READ_FAILED;
    return vp_write_at(to, buffer, count, -1) ? count : VP_COPY_WRITE_FAILED;
}

void vp_forget_pages(void *memory, int64_t bytes) {
    const int64_t page = sysconf(_SC_PAGESIZE), skipped = (int64_t)(-(uintptr_t)memory % page);
    if (bytes - skipped >= page)
        madvise((char *)memory + skipped, (bytes - skipped) / page * page, MADV_DONTNEED);
}

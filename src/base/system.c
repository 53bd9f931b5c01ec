#include "base/system.h"

#include "base/sizes.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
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

bool vp_write_at(int descriptor, const void *data, int64_t bytes, int64_t offset) {
    for (int64_t done = 0; done < bytes;) {
        const char *rest = (const char *)data + done;
        errno = EIO;
        ssize_t count = offset < 0 ? write(descriptor, rest, bytes - done)
                                   : pwrite(descriptor, rest, bytes - done, offset + done);
        if (count <= 0 && errno != EINTR)
            return false;
        done += vp_max(count, 0);
    }
    return true;
}

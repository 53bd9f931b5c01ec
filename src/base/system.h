/* Small services of the operating system. */
#ifndef VP_SYSTEM_H
#define VP_SYSTEM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Seconds on a clock that only goes forward. */
double vp_now(void);

/* The variable's value, or NULL if it is unset or empty. */
const char *vp_environment(const char *name);

/* Uninitialised memory on a cache line, in huge pages when it is large; release it with free. */
void *vp_alloc(int64_t bytes);

/* Call it before opening a file, which would take the place of a standard stream that is closed, and get what
 * is printed there. Reads and writes of the filler fail as those of a closed descriptor do. */
void vp_fill_standard_descriptors(void);

/* Makes each folder whose name a '/' ends in `path`, which is changed meanwhile. Returns the errno of the
 * last that neither existed nor could be made, or 0. */
int vp_make_folders(char *path, unsigned mode);

/* Transfer every byte, or return false with errno set (0 for the end of the file). A negative offset writes
 * at the descriptor's position. */
bool vp_read_at(int descriptor, void *data, int64_t bytes, int64_t offset);
bool vp_write_at(int descriptor, const void *data, int64_t bytes, int64_t offset);

/* Copies what is left of one descriptor to the position of another, as far as one read gives. Returns the
 * bytes copied, 0 at the end, or with errno set one of these. */
enum { VP_COPY_READ_FAILED = -1, VP_COPY_WRITE_FAILED = -2 };
int64_t vp_copy_some(int to, int from);

/* Gives back the whole pages among these bytes, whose content no longer matters. */
void vp_forget_pages(void *memory, int64_t bytes);

#endif

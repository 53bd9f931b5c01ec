/* The parts of the stand-in driver. Its callers hold one lock, so nothing here needs another. */
#ifndef STAND_IN_H
#define STAND_IN_H

#include "cuda/driver.h"
#include "machine.h"

/* As in cuda.h. */
enum {
    INVALID_VALUE = 1,
    DEVICE_UNAVAILABLE = 46,
    INVALID_IMAGE = 200,
    INVALID_CONTEXT = 201,
    ILLEGAL_ADDRESS = 700,
    LAUNCH_FAILED = 719,
    CAPTURE_UNSUPPORTED = 900,
    CAPTURE_INVALIDATED = 901
};

/* ---- memory.c ---- */

extern const size_t gpu_capacity;

typedef struct {
    char *start;
    size_t bytes;
    bool is_pinned; /* host memory */
} allocation;

/* Poisoned. NULL if there is no room. */
void *allocate(size_t bytes, bool is_pinned);
/* False unless an allocation of that kind starts there. */
bool deallocate(void *start, bool is_pinned);
/* The allocation that holds all of these bytes, or NULL. */
const allocation *find_allocation(const void *start, size_t bytes);
size_t gpu_bytes_in_use(void);
int allocation_count(void);

/* ---- grid.c ---- */

/* Returns a CUDA result. Blocks, and a block's threads, run in an order that `seed` decides. */
unsigned run_grid(const stand_in_kernel *kernel, const unsigned grid[3], const void *arguments,
                  uint64_t seed);

/* ---- streams.c: work is done as late as CUDA allows, or earlier by a seeded chance ---- */

typedef struct work {
    enum { COPY, FILL, LAUNCH, WAIT } kind;
    char *to;
    const char *from; /* for a LAUNCH, its arguments */
    size_t width, height, to_pitch, from_pitch;
    unsigned char value;
    const stand_in_kernel *kernel;
    unsigned blocks[3];
    struct CUevent_st {
        vp_cu_stream stream;
        uint64_t place; /* how much of that stream's work comes before it */
    } awaited;
    size_t copied; /* the bytes at `from` that it has a copy of */
    struct work *next;
} work;

/* NULL names the default stream, which does not wait for the others: they are all non-blocking. */
vp_cu_stream new_stream(void);
/* Takes a copy of the first `copied` bytes at `from`. */
void enqueue(vp_cu_stream stream, work item, size_t copied);
struct CUevent_st end_of(vp_cu_stream stream);
void reach(struct CUevent_st event);
void finish_all(void);
/* As on a GPU, the first fault of a kernel fails every later call. */
unsigned first_fault(void);

/* ---- graphs.c: one stream at a time may capture, in the global mode ---- */

bool is_capturing(vp_cu_stream stream);
/* Spoils the capture, if the call is one that it forbids: any on its stream, or without that, any that this
 * thread has not relaxed its mode for. Returns a CUDA result. */
unsigned forbid_on(vp_cu_stream stream);
unsigned forbid_unless_relaxed(void);
/* Takes over the item. */
void capture_work(work *item);
vp_cu_graph current_graph(void);
void exchange_mode(unsigned *mode);
unsigned begin_capture(vp_cu_stream stream);
unsigned end_capture(vp_cu_stream stream, vp_cu_graph *graph);
void launch_graph(vp_cu_graph graph, vp_cu_stream stream);
void destroy_graph(vp_cu_graph graph);

/* It has one reference. */
struct CUuserObject_st {
    void *pointer;
    void (*destroy)(void *);
    vp_cu_object next; /* of its graph */
};
void keep_object(vp_cu_graph graph, vp_cu_object object);
void release_object(vp_cu_object object);

static inline uint64_t next_random(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 33;
}

#endif

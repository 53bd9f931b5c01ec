/* What the tests share: seeded data, arrays with awkward layouts, the oracle, and the backends under test. */
#ifndef TEST_SUPPORT_H
#define TEST_SUPPORT_H

#include "base/view.h"
#include "op/step.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

/* ---- main.c ---- */

typedef struct {
    const char *device, *isa;
    bool arrays_on_gpu;
} backend;

/* Every instruction set, or with --gpu the GPU with host arrays and with its own. Ends with a NULL device. */
extern const backend *backends;
#define FOR_EACH_BACKEND(each) \
    for (const backend *each /* NOLINT: a declarator */ = backends; (each)->device; (each)++)

/* True if the GPU is the stand-in of stand_in/, which is too slow for large jobs. */
extern bool stand_in;
extern int64_t most_tiles; /* that a job is forced into; 0 for no limit */

/* With --shard, true for only this process's share of successive calls. */
bool is_my_turn(void);

/* The seed of a numbered case; --seed changes them all. */
uint64_t case_seed(uint64_t number);

typedef struct {
    const struct CMUnitTest *tests;
    size_t count;
} test_group;

#define TEST_GROUP(name, ...) \
    static const struct CMUnitTest name##_list[] = {__VA_ARGS__}; \
    const test_group name##_tests = {name##_list, VP_COUNT(name##_list)}

/* ---- samples.c ---- */

/* Initialisers of shapes. */
#define IMAGE(w, h, c, t) \
    { .width = (w), .height = (h), .channels = (c), .type = (t) }
#define SIGNAL(n, c, t) \
    { .width = (n), .height = 1, .channels = (c), .type = (t), .is_signal = true }

uint64_t random_bits(uint64_t *state);
int64_t random_below(uint64_t *state, int64_t limit);
#define PICK(state, array) ((array)[random_below(state, VP_COUNT(array))])

/* These make packed host arrays; release them with free(array.data). */
vastpix_array new_array(vastpix_shape shape);
/* Noise, extremes, a few values or a smooth scene, as the seed decides. */
vastpix_array random_array(vastpix_shape shape, uint64_t *state);
/* Always noise: over the whole range of an integer type. */
vastpix_array noise_array(vastpix_shape shape, uint64_t *state);
/* "1 2 / 3 4" is an image, and "1 2 3" a signal. */
vastpix_array parse_array(vastpix_type type, const char *text);

void write_array(const char *path, const vastpix_array *array, const char *compress);

/* The pipeline's result by the scalar references alone, on whole arrays. `other` is bound to "b", or NULL. */
vastpix_array oracle(const char *text, const vastpix_array *input, const vastpix_array *other);

/* The same for steps that become several nodes, as all do where samples are missing: one thread runs the
 * references of those. The result has a mask if it needs one. */
vastpix_array lowered_oracle(const char *text, const vastpix_array *input, const vastpix_array *other);
void free_with_mask(vastpix_array *array);

/* `b` may be NULL. */
vastpix_status bind_stage(const vastpix_pipeline *pipeline, int index, const vastpix_array *a,
                          const vastpix_array *b, vp_arena *arena, vp_op *op, vastpix_error *error);

/* ---- placed.c ---- */

typedef enum {
    PACKED,
    OFFSET_1,
    OFFSET_2,
    OFFSET_3,
    ALIGNED_ROWS,
    ODD_ROWS,
    FLIPPED,
    PLANAR,
    TRANSPOSED,
    SPREAD,
    ODD_BYTES,
    LAYOUT_COUNT
} layout;

/* An array within a buffer whose other bytes are poison. */
typedef struct {
    vastpix_array array;
    uint8_t *buffer; /* on the GPU if the array is */
    int64_t bytes;
} placed_array;

/* `content` may be NULL, which leaves the samples poisoned too. Only then are there guard bytes at both ends,
 * so that a sanitizer sees any read outside an input. */
placed_array place(vastpix_shape shape, layout how, bool on_gpu, const vastpix_array *content);
void release(placed_array *placed);

/* Fails unless the buffer holds `expected` and, around it, untouched poison. */
void expect_content(const placed_array *placed, const vastpix_array *expected, const char *context);

void *gpu_alloc(int64_t bytes);
void gpu_free(void *memory);
/* Either pointer may be on the GPU, as `to_gpu` says. Waits for the default stream. */
void gpu_copy(void *to, const void *from, int64_t bytes, bool to_gpu);

/* ---- failing.c ---- */

/* Makes the nth allocation, read, write or other use of a file from now fail; 0 for none. Returns how many
 * calls the last such order had left. Calls within the codecs' libraries are not counted. */
long fail_call(long nth);

/* ---- check.c ---- */

/* Makes the GPU's context current, and counts kernel launches from now on. */
void start_gpu(void);
int64_t gpu_launches(void);

typedef struct {
    const char *text;
    const vastpix_array *input, *other;
    layout input_layout, output_layout;
    bool may_only_copy;      /* so that no kernel need run */
    vastpix_options options; /* the device, the instruction set and the inputs are filled in */
} job;

vastpix_options options_for(const backend *on, vastpix_options options);

/* Runs the job on every backend. Fails unless each gives exactly `expected`. */
void expect_result(const job *work, const vastpix_array *expected);
/* The same, expecting what the oracle says. */
void expect_oracle(const job *work);
/* For a job that gives rows: they must be those that the references give on one tile. */
void expect_rows(const job *work);
/* The same as expect_result, with the arrays as text. */
void expect_values(const char *text, vastpix_type type, const char *input, vastpix_type output_type,
                   const char *output);

#define assert_ok(call, error) \
    do { \
        if ((call) != VASTPIX_OK) \
            fail_msg("%s: %s", #call, (error).message); \
    } while (0)

void assert_error(vastpix_status status, const vastpix_error *error, vastpix_status expected,
                  const char *fragment);

#endif

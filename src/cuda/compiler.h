/* The text of a kernel, and its compilation by NVRTC. */
#ifndef VP_CUDA_COMPILER_H
#define VP_CUDA_COMPILER_H

#include "base/text.h"
#include "cuda/nvrtc.h"

enum { VP_MAX_DEFINES = 32 };
/* The shared memory that a block has on every GPU. */
enum { VP_USUAL_SHARED_BYTES = 48 << 10 };

/* Text that is written from some bytes, which also tell it from other such text. */
typedef struct {
    const void *data;
    int64_t bytes; /* 0 for none */
    void (*write)(const void *data, int64_t bytes, vp_string *text);
} vp_generated;

/* Statements that are written from a few numbers. False from `write` if memory ran out. */
typedef struct {
    bool (*write)(const int *numbers, vp_string *text); /* NULL for none */
    int numbers[10];
} vp_program_text;

/* One specialisation of a kernel's file. Start zeroed. */
typedef struct {
    const char *file;
    int define_count;
    const char *names[VP_MAX_DEFINES];
    int values[VP_MAX_DEFINES];
    vp_program_text program; /* becomes "program.inc" */
    vp_generated generated;  /* becomes the macro GENERATED, or for a chain "stages.inc" */
    bool is_chain;
    int large_shared_bytes;
} vp_kernel_spec;

static inline void vp_define(vp_kernel_spec *spec, const char *name, int64_t value) {
    spec->names[spec->define_count] = name;
    spec->values[spec->define_count++] = (int)value;
}

/* For kernels/large_shared.cuh. */
static inline void vp_give_large_shared(vp_kernel_spec *spec, int bytes) {
    spec->large_shared_bytes = bytes;
    vp_define(spec, "SHARED_BYTES", bytes);
}

/* Appends the #defines of a specialisation, and its #include. */
void vp_write_specialisation(const vp_kernel_spec *spec, vp_string *text);

/* The files of kernels/ and of each family's gpu/, embedded by the build; the last has a NULL name. */
typedef struct {
    const char *name;
    const char *text;
} vp_embedded_file;

enum { VP_MAX_KERNEL_FILES = 512 };
extern const vp_embedded_file vp_kernel_files[];

/* A cubin, or PTX for a GPU newer than the compiler. Free `code`. */
typedef struct {
    char *code;
    size_t bytes;
} vp_binary;

/* Takes the binary from the disk cache if it is there, and otherwise puts it there. */
vastpix_status vp_compile(const vp_compiler *compiler, const vp_kernel_spec *spec, vp_binary *binary,
                          vastpix_error *error);

/* An NVRTC that lacks its built-ins fails only when it compiles, so one in doubt gets the smallest kernel. */
vastpix_status vp_check_compiler(vp_compiler *compiler, vastpix_error *error);

#endif

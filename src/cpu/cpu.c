#include "cpu/cpu.h"

#include "base/system.h"
#include "base/text.h"
#include "cpu/blocks.h"
#include "op/task.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef VP_HAVE_X86
static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
           __builtin_cpu_supports("popcnt") && __builtin_cpu_supports("bmi2");
}

static bool has_avx512(void) {
    return has_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
           __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
}
#endif

typedef struct {
    const char *name;
    int records;             /* which of each step's it uses */
    bool (*available)(void); /* NULL if always */
    bool uses_references;
} instruction_set;

static const instruction_set instruction_sets[] = {
#ifdef VP_HAVE_X86
    {.name = "avx512", .records = VP_AVX512, .available = has_avx512},
    {.name = "avx2", .records = VP_AVX2, .available = has_avx2},
    {.name = "sse2", .records = VP_SSE2},
#endif
    {.name = "portable", .records = VP_PORTABLE_ISA},
    {.name = "scalar", .records = VP_PORTABLE_ISA, .uses_references = true},
};

static const instruction_set *available_set(size_t index) {
    for (const instruction_set *set = instruction_sets; set < instruction_sets + VP_COUNT(instruction_sets);
         set++)
        if ((!set->available || set->available()) && index-- == 0)
            return set;
    return NULL;
}

const char *vp_cpu_isa(size_t index) {
    const instruction_set *set = available_set(index);
    return set ? set->name : NULL;
}

/* A step's records differ only in how they run. */
static const vp_cpu_kernel *record_of(const vp_op *op) {
    return op->step->cpu[VP_PORTABLE_ISA];
}

static double nanoseconds(const vp_op *op) {
    const vp_cpu_kernel *kernel = record_of(op);
    const vastpix_type type = vp_scans(op) ? op->input.type : op->output.type;
    return kernel->nanoseconds_per_byte * (double)vp_type_size(type) +
           (kernel->nanoseconds ? kernel->nanoseconds(op) : 0);
}

static int64_t scratch_bytes(const vp_op *op) {
    const vp_cpu_kernel *kernel = record_of(op);
    return (kernel->block ? vp_block_scratch_bytes(op) : 0) +
           (kernel->scratch_bytes ? kernel->scratch_bytes(op) : 0);
}

/* The kernels read the op's own constants. */
static int64_t constant_bytes(const vp_op *op) {
    (void)op;
    return 0;
}

static bool joins(const vp_op *whole) {
    return record_of(whole) && record_of(whole)->joins && record_of(whole)->joins(whole);
}

static bool never_joins(const vp_op *whole) {
    (void)whole;
    return false;
}

static bool shares_state(const vp_op *op) {
    return record_of(op)->is_atomic;
}

static bool works_in_place(const vp_op *op) {
    return record_of(op)->works_in_place;
}

static int64_t tile_scratch_bytes(const vp_op *op, const vp_extent *tile) {
    return record_of(op)->tile_scratch_bytes ? record_of(op)->tile_scratch_bytes(op, tile) : 0;
}

const vp_backend_model vp_cpu_model = {.nanoseconds = nanoseconds,
                                       .scratch_bytes = scratch_bytes,
                                       .constant_bytes = constant_bytes,
                                       .joins = joins,
                                       .shares_state = shares_state,
                                       .works_in_place = works_in_place,
                                       .tile_scratch_bytes = tile_scratch_bytes,
                                       .most_seam_pixels = VP_GIB};

typedef struct {
    vp_backend backend;
    const instruction_set *set;
    uint8_t *memory, *rows;
} cpu_backend;

static vastpix_status reserve(vp_backend *self, const vp_plan *plan, uint8_t **memory, vastpix_error *error) {
    cpu_backend *cpu = (cpu_backend *)self;
    *memory = cpu->memory = vp_alloc(plan->backend_bytes);
    return *memory ? VASTPIX_OK : vp_no_memory(error);
}

static vastpix_status reserve_rows(vp_backend *self, int64_t bytes, uint8_t **memory, vastpix_error *error) {
    *memory = ((cpu_backend *)self)->rows = vp_alloc(bytes);
    return *memory ? VASTPIX_OK : vp_no_memory(error);
}

/* A CPU worker has no state, and its work is done when the call returns. */
static vastpix_status nothing_to_do(vp_backend *self, int worker, vastpix_error *error) {
    (void)self, (void)worker, (void)error;
    return VASTPIX_OK;
}

static void leave(vp_backend *self) {
    (void)self;
}

/* The reference of any other kind of work takes the whole array, and not a tile. */
static bool runs_reference(const instruction_set *set, const vp_op *op) {
    return set->uses_references && (op->step->work == VP_WINDOW || op->step->work == VP_TALLY);
}

static bool run_kernel(const instruction_set *set, const vp_task *task) {
    const vp_cpu_kernel *kernel = task->op->step->cpu[set->records];
    if (runs_reference(set, task->op))
        return task->op->step->reference(task);
    if (!kernel->block)
        return kernel->run(task);
    vp_apply_blocks(task, kernel->block);
    return true;
}

/* Its tiles stay in the cache between steps, so it never fuses them. */
static vastpix_status run(vp_backend *self, int worker, const vp_task *task, int count,
                          vastpix_error *error) {
    (void)worker, (void)count;
    const instruction_set *set = ((cpu_backend *)self)->set;
    const vp_view *leading = vp_leading_view(task);
    if (vp_view_planes(leading) == 1)
        return run_kernel(set, task) ? VASTPIX_OK : vp_no_memory(error);
    const vp_box whole = vp_view_box(leading);
    vp_extent most = whole.extent;
    most.length[VP_BATCH] = 1;
    if (!vp_takes_solid_tiles(task->op))
        most.length[VP_Z] = 1;
    for (int64_t i = 0, parts = vp_part_count(&whole.extent, &most); i < parts; i++) {
        const vp_box planes = vp_part(&whole, &most, i);
        vp_task_part part;
        vp_cut_task(task, &planes, &part);
        if (!run_kernel(set, &part.task))
            return vp_no_memory(error);
    }
    return VASTPIX_OK;
}

static vastpix_status upload(vp_backend *self, int worker, void *to, const void *from, int64_t bytes,
                             vastpix_error *error) {
    (void)self, (void)worker, (void)error;
    memcpy(to, from, bytes);
    return VASTPIX_OK;
}

static vastpix_status copy(vp_backend *self, int worker, const vp_view *to, const vp_view *from,
                           vastpix_error *error) {
    (void)self, (void)worker, (void)error;
    vp_copy_view(to, from);
    return VASTPIX_OK;
}

static vastpix_status clear(vp_backend *self, int worker, const vp_view *view, vastpix_error *error) {
    (void)self, (void)worker, (void)error;
    for (int64_t i = 0; i < vp_view_planes(view); i++) {
        const vp_view plane = vp_nth_plane(view, i);
        vp_fill_view(&plane, 0);
    }
    return VASTPIX_OK;
}

static vp_phrase describe(const vp_backend *self, const vp_op *op) {
    const instruction_set *set = ((const cpu_backend *)self)->set;
    bool has_methods = record_of(op)->method && !runs_reference(set, op);
    vp_phrase name;
    snprintf(name.text, sizeof name.text, "%s%s%s", set->name, has_methods ? ", " : "",
             has_methods ? record_of(op)->method(op) : "");
    return name;
}

static vastpix_status close_cpu(vp_backend *self, vastpix_status status, vastpix_error *error) {
    (void)error;
    free(((cpu_backend *)self)->memory);
    free(((cpu_backend *)self)->rows);
    return status;
}

vastpix_status vp_open_cpu(const char *isa, vp_arena *arena, vp_backend **backend, vastpix_error *error) {
    const instruction_set *set = available_set(0);
    for (size_t i = 1; isa && set && strcmp(set->name, isa) != 0; i++)
        set = available_set(i);
    if (!set) {
        vp_speller speller = {.word = isa};
        for (size_t i = 0; vp_cpu_isa(i); i++)
            vp_speller_offer(&speller, vp_cpu_isa(i));
        return vp_usage(error,
                        "the instruction set '%.40s' is unknown, or this processor lacks it; choose from %s",
                        isa, speller.all);
    }
    cpu_backend *cpu = vp_arena_alloc(arena, 1, sizeof *cpu);
    if (!cpu)
        return vp_no_memory(error);
    cpu->set = set;
    cpu->backend = (vp_backend){.model = vp_cpu_model,
                                .reserve = reserve,
                                .reserve_rows = reserve_rows,
                                .enter = nothing_to_do,
                                .leave = leave,
                                .run = run,
                                .upload = upload,
                                .copy = copy,
                                .clear = clear,
                                .wait = nothing_to_do,
                                .describe = describe,
                                .close = close_cpu};
    if (set->uses_references)
        cpu->backend.model.joins = never_joins;
    *backend = &cpu->backend;
    return VASTPIX_OK;
}

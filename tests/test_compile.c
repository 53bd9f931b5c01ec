/* NVRTC needs no GPU, so every kernel is at least compiled wherever the tests run. */
#include "cases.h"
#include "cuda/cache.h"
#include "cuda/chain.h"
#include "cuda/cuda.h"
#include "cuda/kernel.h"
#include "op/reduce.h"
#include "op/tally.h"
#include "plan/lowering.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ANY_DRIVER = 99000, WRITERS = 4 };

typedef struct {
    vp_launcher launcher;
    vp_compiler *compiler;
    bool takes_turns;
} compiling_launcher;

static bool seen_files[VP_MAX_KERNEL_FILES];

static vastpix_status compile_only(const vp_launcher *self, const vp_launch *launch, vastpix_error *error) {
    for (int i = 0; vp_kernel_files[i].name; i++)
        seen_files[i] |= !strcmp(vp_kernel_files[i].name, launch->spec.file);
    if (((const compiling_launcher *)self)->takes_turns && !is_my_turn())
        return VASTPIX_OK;
    vp_binary binary;
    VP_TRY(vp_compile(((const compiling_launcher *)self)->compiler, &launch->spec, &binary, error));
    assert_true(binary.bytes > 0 && launch->blocks > 0);
    free(binary.code);
    return VASTPIX_OK;
}

static compiling_launcher open_launcher(int architecture) {
    compiling_launcher compiling = {{compile_only, 132, false, 227 << 10}, NULL, false};
    vastpix_error error;
    if (vp_open_compiler(architecture, ANY_DRIVER, &compiling.compiler, &error)) {
        print_message("skipped: %s\n", error.message);
        skip();
    }
    return compiling;
}

/* Nothing reads the samples. */
static vp_view imaginary_view(const vastpix_shape *shape) {
    static _Alignas(16) uint8_t address[16];
    const vp_box whole = vp_whole_box(shape);
    return vp_packed_box(address, shape, &whole, 0);
}

static void compile_task(const vp_launcher *launcher, vp_task task) {
    vastpix_error error;
    const vp_step *step = task.op->step;
    if (step->copy) {
        vp_view from = *task.out;
        from.pixel_stride = task.in->pixel_stride;
        assert_ok(vp_launch_copy(launcher, task.out, &from, &error), error);
        return;
    }
    task.zones = step->work == VP_REDUCE ? vp_all_zones(task.op) : (vp_rect){0};
    task.watch = step->amends || task.op->params.nan == VP_NAN_PROPAGATE ? &(vp_watch){0} : NULL;
    task.faces = &(vp_faces){.tile = {1, 1, 1}};
    for (int stage = VP_LIST_KEYS; step->gives == VP_ROWS && stage <= VP_FINISH_ROWS; stage++) {
        vp_task own = task;
        own.tally = &(vp_tally){.stage = stage, .count = 1};
        own.out = stage == VP_FINISH_ROWS ? task.out : task.in;
        assert_ok(vp_launch_tasks(launcher, &own, 1, &error), error);
    }
    for (int summarises = step->gives == VP_ROWS ? -1 : step->work == VP_SEAM; summarises >= 0;
         summarises--) {
        task.summarises = summarises;
        assert_ok(vp_launch_tasks(launcher, &task, 1, &error), error);
    }
}

static bool is_chainable(const vp_op *op) {
    return op && op->step->work == VP_WINDOW && op->step->gpu && op->operand_count == 1;
}

static void compile_pipeline(const vp_launcher *launcher, const char *text, vastpix_shape shape) {
    vastpix_error error;
    vastpix_pipeline *pipeline;
    vp_arena arena;
    vp_graph graph;
    vp_arena_init(&arena);
    assert_ok(vastpix_pipeline_parse(text, &pipeline, &error), error);
    assert_ok(vp_build_graph(pipeline, &shape, NULL, &arena, &graph, NULL, &error), error);
    vp_join_halves(&graph, vp_cuda_model.joins, false);
    vp_view in[2][VP_MAX_OPERANDS], out[2];
    vp_task before = {0};
    for (int i = graph.input_count; i < graph.count; i++) {
        const vp_value *value = &graph.values[i];
        for (int k = 0; k < VP_MAX_OPERANDS; k++)
            in[i % 2][k] = k < value->operands.count
                               ? imaginary_view(vp_shape_of(&graph, value->operands.values[k]))
                               : (vp_view){0};
        out[i % 2] = imaginary_view(&value->shape);
        if (value->op->turned) {
            in[i % 2][0] = vp_turned_view(in[i % 2]);
            out[i % 2] = vp_turned_view(&out[i % 2]);
        }
        const vp_task task = {.op = vp_kernel_op(value->op), .in = in[i % 2], .out = &out[i % 2]};
        compile_task(launcher, task);
        if (!shape.depth && is_chainable(before.op) && is_chainable(task.op) &&
            value->operands.values[0] == i - 1 &&
            vp_gpu_fuses((const vp_op *[]){before.op, task.op}, 2, VP_FUSE_IF_QUICKER))
            assert_ok(vp_launch_chain(launcher, (vp_task[]){before, task}, 2, &error), error);
        before = task;
    }
    vp_arena_clear(&arena);
    vastpix_pipeline_free(pipeline);
}

/* Each pipeline gets u8, and the other types in turns. */
static void compile_for(int architecture) {
    compiling_launcher compiling = open_launcher(architecture);
    compiling.takes_turns = true;
    memset(seen_files, 0, sizeof seen_files);
    for (size_t i = 0; pipeline_for_kernels(i); i++) {
        for (size_t k = 0; k < 2; k++) {
            vastpix_type type = k ? (vastpix_type)(1 + i % (VP_TYPE_COUNT - 1)) : VASTPIX_U8;
            compile_pipeline(&compiling.launcher, pipeline_for_kernels(i),
                             (vastpix_shape){.width = (i + k) % 2 ? 1021 : 1024,
                                             .height = 100,
                                             .depth = depth_for_kernels(i),
                                             .channels = 1,
                                             .type = type});
        }
    }
    free(compiling.compiler);
    for (int i = 0; vp_kernel_files[i].name; i++)
        if (!strcmp(strrchr(vp_kernel_files[i].name, '.'), ".cu") && !seen_files[i])
            fail_msg("no pipeline of pipeline_for_kernels uses %s", vp_kernel_files[i].name);
}

static void every_kernel_compiles(void **unused) {
    (void)unused;
    compile_for(90);
}

/* Those that this NVRTC has dropped are skipped. */
static void kernels_compile_for(void **architecture) {
    compile_for(*(int *)*architecture);
}

/* The name and state of the cache's only file. */
static struct stat cached_file(const char *folder, char path[400]) {
    struct dirent **entries;
    assert_int_equal(scandir(folder, &entries, NULL, alphasort), 3);
    snprintf(path, 400, "%s/%s", folder, entries[2]->d_name);
    for (int i = 0; i < 3; i++)
        free(entries[i]);
    free(entries);
    struct stat info;
    assert_int_equal(stat(path, &info), 0);
    return info;
}

static void the_cache_is_used_only_when_it_is_sound(void **unused) {
    (void)unused;
    static const vastpix_shape shape = {.width = 64, .height = 64, .channels = 1, .type = VASTPIX_U8};
    compiling_launcher compiling = open_launcher(90);
    char folder[] = "/tmp/vastpix-test-XXXXXX", path[400];
    assert_non_null(mkdtemp(folder));
    setenv("VASTPIX_CACHE", folder, 1);
    compile_pipeline(&compiling.launcher, "fill", shape);
    /* A kernel that is compiled again replaces its file. The open one keeps its inode from being reused. */
    for (int damage = 0; damage < 3; damage++) {
        struct stat before = cached_file(folder, path);
        int file = open(path, O_WRONLY);
        if (damage == 1)
            assert_int_equal(pwrite(file, "damage", 6, before.st_size / 2), 6);
        if (damage == 2)
            assert_int_equal(fchmod(file, 0666), 0);
        compile_pipeline(&compiling.launcher, "fill", shape);
        assert_int_equal(cached_file(folder, path).st_ino != before.st_ino, damage > 0);
        close(file);
    }
    /* Processes that write one kernel at once leave one sound file. */
    assert_int_equal(unlink(path), 0);
    for (int child = 0; child < WRITERS; child++) {
        if (fork() == 0) {
            compile_pipeline(&compiling.launcher, "fill", shape);
            _exit(0);
        }
    }
    for (int child = 0, status; child < WRITERS; child++)
        assert_true(wait(&status) > 0 && status == 0);
    ino_t written = cached_file(folder, path).st_ino;
    compile_pipeline(&compiling.launcher, "fill", shape);
    assert_int_equal(cached_file(folder, path).st_ino, written);
    /* A folder that others can write is neither read nor written. */
    vp_binary found = {0};
    vp_digest key = {{strtoull(strrchr(path, '/') + 17, NULL, 16)}};
    char upper[17] = "";
    key.halves[1] = strtoull(memcpy(upper, strrchr(path, '/') + 1, 16), NULL, 16);
    assert_true(vp_cache_load(&key, &found));
    free(found.code);
    assert_int_equal(chmod(folder, 0777), 0);
    assert_false(vp_cache_load(&key, &found));
    assert_int_equal(unlink(path), 0);
    compile_pipeline(&compiling.launcher, "fill", shape);
    assert_int_equal(rmdir(folder), 0);
    setenv("VASTPIX_CACHE", "/dev/null/unwritable", 1);
    compile_pipeline(&compiling.launcher, "fill", shape);
    unsetenv("VASTPIX_CACHE");
    free(compiling.compiler);
}

/* Its built-ins may lie anywhere on the loader's path. */
static void a_doubted_nvrtc_is_accepted_if_it_compiles(void **unused) {
    (void)unused;
    vp_compiler *compiler = open_launcher(90).compiler;
    vastpix_error error;
    compiler->is_whole = false;
    assert_ok(vp_check_compiler(compiler, &error), error);
    free(compiler);
}

static void a_missing_or_unsuitable_nvrtc_is_explained(void **unused) {
    (void)unused;
    vp_compiler *compiler;
    vastpix_error error;
    free(open_launcher(90).compiler);
    assert_error(vp_open_compiler(90, 11000, &compiler, &error), &error, VASTPIX_ERROR_DEVICE,
                 "newer than the driver");
    assert_error(vp_open_compiler(30, ANY_DRIVER, &compiler, &error), &error, VASTPIX_ERROR_DEVICE,
                 "pip install");
}

TEST_GROUP(compile, cmocka_unit_test(every_kernel_compiles),
           cmocka_unit_test(a_doubted_nvrtc_is_accepted_if_it_compiles),
           cmocka_unit_test(a_missing_or_unsuitable_nvrtc_is_explained),
           cmocka_unit_test(the_cache_is_used_only_when_it_is_sound));

#define FOR(architecture) \
    { \
        "sm_" #architecture, kernels_compile_for, NULL, NULL, &(int) { \
            architecture \
        } \
    }
TEST_GROUP(old_architectures, FOR(50), FOR(75));
TEST_GROUP(new_architectures, FOR(80), FOR(86), FOR(89), FOR(100), FOR(120));

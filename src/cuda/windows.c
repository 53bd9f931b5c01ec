#include "cuda/windows.h"

#include "op/stretch.h"
#include "op/window.h"

/* What a cell may take of a thread's registers, and of the compiler's time. */
enum { MAX_CELL_WORDS = 136, MAX_CELL_OPERATIONS = 3000, MAX_CELL_LINE = 33 };

static bool is_pointwise(const vp_op *op, const vp_stencil *stencil) {
    return stencil->shares_no_rows && !op->uses_position && !op->halo_x && !op->halo_y;
}

int vp_cell_rows(const vp_op *op, const vp_stencil *stencil) {
    const vp_rect window = stencil->window;
    const int64_t size = vp_type_size(op->input.type), pixel = vp_pixel_bytes(&op->input),
                  samples = vp_vector_samples(op);
    if (op->halo_z || (op->input.channels > VP_MAX_INTERLEAVED && !is_pointwise(op, stencil)) ||
        vp_max(window.width, window.height) > MAX_CELL_LINE)
        return 0;
    int64_t words = vp_ceil_div(-window.x * pixel, 4) + samples * size / 4 +
                    vp_ceil_div((vp_right(window) - 1) * pixel, 4);
    words += op->has_other ? words * vp_type_size(op->other_type) / size : 0;
    int rows = is_pointwise(op, stencil) ? 2
               : op->input.height == 1   ? 1
               : window.height == 1      ? 2
               : window.height <= 7      ? 4
                                         : 8;
    for (int least = (int)vp_min(rows, stencil->shares_no_rows ? 1
                                       : window.height > 7     ? 4
                                                               : 2);
         rows >= least; rows /= 2)
        if ((rows + window.height - 1) * words <= MAX_CELL_WORDS &&
            stencil->operations(op, samples, rows) <= MAX_CELL_OPERATIONS)
            return rows;
    return 0;
}

bool vp_begin_window_cells(vp_cell_kernel *kernel, const vp_task *task, const vp_stencil *stencil,
                           const char *file, int registers_if_taller) {
    const vp_op *op = task->op;
    if (!(kernel->rows = vp_cell_rows(op, stencil)))
        return false;
    if (vp_is_frame_sized(op) && !is_pointwise(op, stencil))
        kernel->rows = (int)vp_min(kernel->rows, 2);
    vp_set_halo(kernel, stencil->window);
    if (registers_if_taller && stencil->window.width <= 5 && stencil->window.height == 5 && kernel->rows == 4)
        vp_stretch_unaligned_cells(kernel, task, op->input.channels > 1 ? 8 : 6, registers_if_taller);
    kernel->samples = vp_vector_samples(op);
    kernel->step = is_pointwise(op, stencil) ? 0 : op->input.channels;
    const int64_t operations = stencil->operations(op, kernel->samples, kernel->rows);
    kernel->operations = (double)operations / (kernel->samples * kernel->rows);
    kernel->shared_compute = operations > MAX_CELL_OPERATIONS / 3;
    vp_begin_launch(&kernel->launch, file, kernel->step ? VP_WINDOW_THREADS / 2 : VP_WINDOW_THREADS);
    return true;
}

static int64_t divide_windows(const vp_op *op, vp_rect piece, bool repeats_code, vp_launch *launch) {
    enum { WARPS = VP_WINDOW_THREADS / VP_WARP };
    int64_t samples = piece.width * op->input.channels;
    bool is_wide = samples >= 8 * (int64_t)VP_WARP, is_stacked = is_wide && piece.height >= WARPS;
    int64_t outputs = is_wide && repeats_code ? 4 : 1;
    launch->args.run = (int)(is_wide ? vp_ceil_div(samples, VP_WARP * outputs) * VP_WARP : samples);
    launch->args.count = (unsigned)(launch->args.run * vp_round_up(piece.height, is_stacked ? WARPS : 1));
    vp_define(&launch->spec, "OUTPUTS", outputs);
    vp_define(&launch->spec, "STACKED", is_stacked);
    vp_define(&launch->spec, "B_TYPE", op->other_type);
    vp_define(&launch->spec, "VOLUME", op->halo_z > 0);
    vp_define(&launch->spec, "IS_COLUMN", op->params.size.width == 1);
    return VP_WINDOW_THREADS;
}

int64_t vp_divide_windows(const vp_launcher *launcher, const vp_op *op, vp_rect piece, vp_launch *launch) {
    (void)launcher;
    return divide_windows(op, piece, true, launch);
}

int64_t vp_divide_long_windows(const vp_launcher *launcher, const vp_op *op, vp_rect piece,
                               vp_launch *launch) {
    (void)launcher;
    return divide_windows(op, piece, false, launch);
}

int64_t vp_divide_lines(const vp_launcher *launcher, const vp_op *op, vp_rect piece, int64_t run,
                        vp_launch *launch) {
    bool along_rows = op->params.size.height == 1;
    int64_t team = vp_line_team(op), window = vp_window_area(op);
    int64_t length = along_rows ? piece.width : piece.height,
            lines = (along_rows ? piece.height : piece.width) * op->input.channels;
    /* A run starts by reading a whole window, so it is shorter than one only to fill the GPU. */
    while (run > vp_max(window / 16, 16 * team) &&
           lines * vp_ceil_div(length, run) * team < launcher->multiprocessors * (int64_t)2048)
        run /= 2;
    run = run > team ? run / team * team : run;
    launch->args.run = (int)run;
    launch->args.count = (unsigned)(lines * vp_ceil_div(length, run));
    vp_define(&launch->spec, "TEAM", team);
    return VP_WINDOW_THREADS / team;
}

/* A block takes as many items as fit its shared memory, which has two sums for each output. */
int64_t vp_divide_stretches(const vp_op *op, vp_rect piece, int64_t term_bytes, vp_launch *launch) {
    enum { SHARED_BYTES = 32768, LONGEST_RUN = 1024, SHORTEST_PITCH = 32 };
    const bool along_rows = op->params.size.height == 1;
    const vp_rect window = vp_window_rect(op);
    const int64_t side = vp_window_area(op), run = vp_min(side, LONGEST_RUN),
                  skipped = vp_place_in_stretch(along_rows ? piece.x + window.x : piece.y + window.y, side),
                  last = skipped + (along_rows ? piece.width : piece.height) - 1,
                  in_line = last / side * vp_ceil_div(side, run) + last % side / run - skipped / run + 1;
    int64_t pitch = SHORTEST_PITCH;
    while (pitch < run)
        pitch *= 2;
    const int64_t items = vp_min(SHARED_BYTES / (2 * pitch * term_bytes), VP_WARP);
    launch->args.run = (int)run;
    launch->args.count = (unsigned)(in_line * (along_rows ? piece.height : piece.width) * op->input.channels);
    launch->args.own.i32[0] = (int)in_line;
    launch->args.own.i32[1] = (int)skipped;
    vp_define(&launch->spec, "HORIZONTAL", along_rows);
    vp_define(&launch->spec, "ITEMS", items);
    vp_define(&launch->spec, "PITCH_WORDS", pitch + 1);
    return items;
}

vastpix_status vp_launch_windows(const vp_launcher *launcher, const vp_task *task, vp_rect window,
                                 const vp_launch *begun, vp_divider *divide, vastpix_error *error) {
    const vp_op *op = task->op;
    const vp_rect rect = task->out->rect;
    const vp_window most = vp_launch_piece(launcher, rect, 2 * op->input.channels, vp_gpu_cost(op));
    for (int64_t i = 0; i < vp_piece_count(rect, most.width, most.height); i++) {
        const vp_view out = vp_subview(task->out, vp_piece(rect, most.width, most.height, i));
        vp_launch launch = *begun;
        vp_kernel_args *args = &launch.args;
        vp_define(&launch.spec, "A_TYPE", op->input.type);
        vp_define(&launch.spec, "OUT_TYPE", op->output.type);
        vp_describe_borders(op, args);
        args->a = vp_pixel_plane(&task->in[0]);
        args->b = vp_pixel_plane(&task->in[1]);
        args->out = vp_pixel_plane(&out);
        args->constants = (uintptr_t)task->constants;
        args->volume = vp_describe_volume(task, -op->halo_z, 2 * op->halo_z + 1);
        args->window_x = (int)window.x;
        args->window_y = (int)window.y;
        args->window_width = (int)window.width;
        args->window_height = (int)window.height;
        const int64_t in_block = divide(launcher, op, out.rect, &launch);
        launch.blocks = vp_ceil_div(args->count, in_block);
        VP_TRY(launcher->launch(launcher, &launch, error));
    }
    return VASTPIX_OK;
}

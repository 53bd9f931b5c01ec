#include "cuda/windows.h"

#include "cuda/kernels/stretch_args.h"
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

/* True if each two columns of samples start on an address that one load can take them from. */
static bool has_aligned_pairs(const vp_plane *plane, int64_t x, int channels, int64_t size) {
    const int64_t offsets = (int64_t)plane->address + (x - plane->x0) * plane->x_stride;
    return plane->x_stride == channels * size && (channels == 1 || plane->channel_stride == size) &&
           (offsets | plane->row_stride | plane->z_stride | plane->batch_stride) % (2 * size) == 0;
}

int64_t vp_divide_stretches(const vp_op *op, vp_rect piece, int64_t term_bytes, bool may_pair,
                            vp_launch *launch) {
    enum { STAGED_BYTES = 15 << 10, SHORTEST_STAGED_ROW = 128 };
    const bool along_rows = op->params.size.height == 1, blanks = op->params.border == VP_BLANK;
    const vp_rect window = vp_window_rect(op);
    const int channels = op->input.channels;
    const int64_t size = vp_type_size(op->input.type), side = vp_window_area(op),
                  run = vp_min(side, VP_LONGEST_RUN),
                  lines = (along_rows ? piece.height : piece.width) * channels,
                  skipped = vp_place_in_stretch(along_rows ? piece.x + window.x : piece.y + window.y, side),
                  last = skipped + (along_rows ? piece.width : piece.height) - 1,
                  /* The last stretch in shared memory only completes the windows of the one before. */
        most_in_block = STAGED_BYTES / term_bytes / (side | 1) - 1;
    const bool is_staged =
        along_rows && most_in_block > 0 && side == run && piece.width >= SHORTEST_STAGED_ROW;
    const int pairs = !may_pair || blanks || lines == 1 ? 0
                      : !along_rows && lines % 2 == 0 &&
                              has_aligned_pairs(&launch->args.a, piece.x, channels, size) &&
                              has_aligned_pairs(&launch->args.out, piece.x, channels, size)
                          ? 2
                          : 1;
    const int64_t in_line =
        is_staged ? vp_ceil_div(last / side + 1, most_in_block)
                  : last / side * vp_ceil_div(side, run) + last % side / run - skipped / run + 1;
    const vp_stretch_args own = {.lines = (unsigned)lines,
                                 .in_line = (unsigned)in_line,
                                 .skipped = (int)skipped,
                                 .in_block = (int)vp_ceil_div(last / side + 1, in_line),
                                 .gaps = side % 2 ? 0 : (unsigned)vp_ceil_div(1LL << 32, side)};
    VP_SET_OWN_ARGS(launch, own);
    launch->args.run = (int)run;
    launch->args.count = (unsigned)(in_line * vp_ceil_div(lines, pairs ? 2 : 1));
    vp_define(&launch->spec, "HORIZONTAL", along_rows);
    vp_define(&launch->spec, "STAGED_TERMS", is_staged ? STAGED_BYTES / term_bytes : 0);
    vp_define(&launch->spec, "PAIRS", pairs);
    vp_define(&launch->spec, "BLANKS", blanks);
    return is_staged ? 1 : VP_STRETCH_THREADS;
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

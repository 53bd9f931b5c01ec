/* Every crossover between the methods. bench/windows.py measures them. */
#include "steps/median/choice.h"

#include <math.h>

/* The largest window that a method is used for, by the bytes of a sample: 1, 2, 4 and 8. */
typedef int64_t by_size[4];

/* In samples; see network_size. */
static const by_size cpu_network_line = {767, 700, 511, 320}, cpu_network_area = {289, 324, 182, 100};
/* On the GPU these end not where they lose, but where a kernel takes nearly 2 s to compile. */
static const by_size gpu_network_row = {101, 101, 101, 55}, gpu_network_column = {63, 63, 79, 47};
static const by_size gpu_network_area = {100, 100, 100, 49};
static const by_size gpu_network_volume = {125, 125, 125, 45};
/* With nan=omit, runs need bit planes for repairs, so they end where those do. */
static const by_size gpu_runs_line = {447, 703, 831, 0};
/* In words that a search goes through for each output. */
static const by_size gpu_planes_line = {5, 6, 10, 12}, gpu_planes_area = {26, 22, 20, 20};
static const int64_t gpu_planes_before_histograms = 10;

/* Past these a method cannot run at all. */
enum {
    MAX_NETWORK_LINE = 767,
    MAX_NETWORK_AREA = 441,
    MAX_GPU_NETWORK = 169,
    MAX_CPU_NETWORK_VOLUME = 343,
    MAX_BRICK_NETWORK_SIDE = 9,
    MAX_PLANE_WORDS = 48,
    MAX_GPU_HISTOGRAM_WIDTH = 255,
    MAX_GPU_HISTOGRAM_DISC = 191,
    MIN_RUNS_LINE = 32,
    MAX_RUNS_LINE = 1023
};

vp_plane_layout vp_lay_out_planes(vp_window size, bool pairs) {
    vp_plane_layout best = {0};
    for (int rows = 1; rows <= 8; rows *= 2) {
        /* A pair starts on an even row. */
        int64_t skipped = vp_max(rows - 1 - pairs, 0);
        vp_plane_layout layout = {.band_rows = rows,
                                  .bands = (int)vp_ceil_div(skipped + size.height + pairs, rows),
                                  .row_words = (int)vp_ceil_div(size.width * rows, 32)};
        if (rows == 1 || layout.bands * layout.row_words < best.bands * best.row_words)
            best = layout;
    }
    return best;
}

static int64_t plane_words(const vp_op *op) {
    vp_window size = vp_widest_first(op->params.size);
    vp_plane_layout layout = vp_lay_out_planes(size, size.height > 1);
    return (int64_t)layout.bands * layout.row_words;
}

static int64_t searched_words(const vp_op *op) {
    return plane_words(op) * (vp_median_averages(op) ? 2 : 1);
}

static bool has_direct_network(const vp_op *op, bool on_gpu) {
    vp_window size = op->params.size;
    bool is_square =
        size.width == size.height && (size.width == 3 || ((size.width == 5 || size.width == 7) && !on_gpu));
    bool is_short_row = size.height == 1 && size.width >= 2 && size.width <= 5 && !on_gpu;
    return (is_square || is_short_row) && !vp_is_disk(op) && vp_full_rank(op) == vp_window_area(op) / 2;
}

static bool can_run(vp_median_method method, const vp_op *op, bool on_gpu) {
    switch (method) {
    case VP_DIRECT_NETWORK: return has_direct_network(op, on_gpu);
    case VP_TILED_NETWORK:
        return vp_window_area(op) <= (on_gpu           ? MAX_GPU_NETWORK
                                      : vp_is_line(op) ? MAX_NETWORK_LINE
                                                       : MAX_NETWORK_AREA);
    case VP_HISTOGRAMS:
        return op->input.type == VASTPIX_U8 && !op->input.is_signal &&
               (on_gpu ? !vp_is_line(op) && !vp_may_have_gaps(op) &&
                             op->params.size.width <=
                                 (vp_is_disk(op) ? MAX_GPU_HISTOGRAM_DISC : MAX_GPU_HISTOGRAM_WIDTH) &&
                             vp_window_area(op) <= UINT16_MAX
                       : !vp_is_disk(op));
    case VP_SLIDING_RANKS: return !on_gpu;
    case VP_BIT_PLANES: return on_gpu && plane_words(op) <= MAX_PLANE_WORDS;
    case VP_SORTED_RUNS:
        return on_gpu && vp_is_line(op) && op->input.type != VASTPIX_F64 &&
               vp_window_area(op) >= MIN_RUNS_LINE && vp_window_area(op) <= MAX_RUNS_LINE;
    case VP_SORTED_SWEEP: return on_gpu && !vp_is_line(op);
    case VP_WAVELET_MATRIX: return on_gpu && vp_is_line(op);
    default: return false;
    }
}

/* The area of a square that costs as much. The CPU's tiles are columns, so tall windows share more than wide
 * ones. */
static double network_size(const vp_op *op, bool on_gpu) {
    vp_window size = op->params.size;
    return (double)vp_window_area(op) *
           (on_gpu || vp_is_line(op) ? 1 : pow((double)size.width / (double)size.height, 0.3));
}

static bool can_run_in_volume(vp_median_method method, const vp_op *op, bool on_gpu) {
    const vp_window size = op->params.size;
    switch (method) {
    case VP_TILED_NETWORK:
        return on_gpu
                   ? vp_window_samples(op) <=
                             gpu_network_volume[__builtin_ctzll(vp_type_size(op->input.type))] &&
                         !vp_may_have_gaps(op) &&
                         vp_max(size.width, vp_max(size.height, size.depth)) <= MAX_BRICK_NETWORK_SIDE
                   : vp_window_samples(op) <= MAX_CPU_NETWORK_VOLUME && size.height <= MAX_BRICK_NETWORK_SIDE;
    case VP_SLIDING_RANKS: return !on_gpu;
    case VP_BIT_PLANES:
        return on_gpu && size.width <= VP_SLICE_THREADS / 2 && vp_slice_words(op) <= VP_MAX_SLICE_WORDS;
    case VP_BISECTION: return on_gpu;
    default: return false;
    }
}

/* The first that can run is the quickest. */
static vp_median_method choose_in_volume(const vp_op *op, bool on_gpu) {
    vp_median_method method = vp_median_of(op)->method;
    for (int next = 0; !can_run_in_volume(method, op, on_gpu); next++)
        method = next;
    return method;
}

static double volume_nanoseconds(const vp_op *op, bool on_gpu) {
    const double samples = (double)vp_window_samples(op), bytes = (double)vp_type_size(op->input.type);
    switch (choose_in_volume(op, on_gpu)) {
    case VP_TILED_NETWORK: return (on_gpu ? 0.00015 : 0.08) * samples * bytes;
    case VP_SLIDING_RANKS: return 100 + 4 * samples / (double)op->params.size.width;
    case VP_BIT_PLANES: return (0.02 + 0.0002 * samples) * bytes;
    default: return 0.002 * samples * bytes;
    }
}

vp_median_method vp_choose_median(const vp_op *op, bool on_gpu) {
    if (op->halo_z)
        return choose_in_volume(op, on_gpu);
    if (can_run(vp_median_of(op)->method, op, on_gpu))
        return vp_median_of(op)->method;
    if (has_direct_network(op, on_gpu))
        return VP_DIRECT_NETWORK;
    int size = __builtin_ctzll(vp_type_size(op->input.type));
    const int64_t *networks = !on_gpu ? vp_is_line(op) ? cpu_network_line : cpu_network_area
                              : op->params.size.height == 1 ? gpu_network_row
                              : vp_is_line(op)              ? gpu_network_column
                                                            : gpu_network_area;
    if (network_size(op, on_gpu) <= (double)networks[size] && can_run(VP_TILED_NETWORK, op, on_gpu))
        return VP_TILED_NETWORK;
    if (!on_gpu)
        return can_run(VP_HISTOGRAMS, op, on_gpu) && !vp_is_line(op) ? VP_HISTOGRAMS : VP_SLIDING_RANKS;
    bool suits_planes =
        searched_words(op) <=
        (vp_is_disk(op) ? MAX_PLANE_WORDS : (vp_is_line(op) ? gpu_planes_line : gpu_planes_area)[size]);
    if (vp_is_line(op) && vp_window_area(op) <= gpu_runs_line[size] && (suits_planes || !vp_omits_nan(op)))
        return VP_SORTED_RUNS;
    /* Their work follows the width, and the sweep's the region. */
    if (can_run(VP_HISTOGRAMS, op, on_gpu) && op->params.size.width <= 32 + 2 * op->params.size.height &&
        (!suits_planes || searched_words(op) > gpu_planes_before_histograms))
        return VP_HISTOGRAMS;
    if (suits_planes)
        return VP_BIT_PLANES;
    return vp_is_line(op) ? VP_WAVELET_MATRIX : VP_SORTED_SWEEP;
}

double vp_median_nanoseconds(const vp_op *op, bool on_gpu) {
    if (op->halo_z)
        return volume_nanoseconds(op, on_gpu);
    vp_window size = vp_widest_first(op->params.size);
    double area = (double)vp_window_area(op), bytes = (double)vp_type_size(op->input.type);
    double region = (double)((size.width + 63) * (size.height + 63)) / 4096;
    switch (vp_choose_median(op, on_gpu)) {
    case VP_DIRECT_NETWORK: return on_gpu ? 0.0002 : (area > 9 ? 0.025 * area : 0.15) * bytes;
    case VP_TILED_NETWORK:
        return (on_gpu           ? 0.00005 * area
                : vp_is_line(op) ? 0.5 + 0.012 * area
                                 : 0.07 * network_size(op, false)) *
               bytes;
    case VP_HISTOGRAMS: return on_gpu ? 0.02 + 0.0008 * (double)op->params.size.width : 20;
    case VP_SLIDING_RANKS: return vp_is_line(op) ? 22 : 40 + 0.2 * (double)size.height;
    case VP_BIT_PLANES: return (0.008 + 0.003 * (double)searched_words(op)) * sqrt(bytes);
    case VP_SORTED_RUNS: return 0.0001 * area;
    case VP_WAVELET_MATRIX: return 0.025 * bytes + 1e-5 * area;
    default: return (vp_is_disk(op) ? 0.1 : 0.045) * region;
    }
}

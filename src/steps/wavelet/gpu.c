#include "cuda/kernel.h"
#include "steps/wavelet/wavelet.h"

static bool wavelet_cells(vp_cell_kernel *kernel, const vp_task *task) {
    enum { MAX_REGISTERS = 256 };
    const vp_op *op = task->op;
    int square = 1 << vp_wavelet_of(op)->levels;
    vp_begin_launch(&kernel->launch, "wavelet.cu", 128);
    vp_choose_channel_layout(kernel, op);
    kernel->fixed_grid = kernel->is_rigid = true;
    kernel->right = 1;
    kernel->down = op->input.height > 1;
    /* Three channels make short, scattered vectors, so their cells are narrow and tall. Stored plainly, those
     * vectors saturate the L2 cache. */
    bool narrow = kernel->step == 3 && vp_type_size(op->input.type) <= (op->step == &vp_step_ifsdwt ? 2 : 1);
    kernel->shuffles_stores = narrow;
    kernel->rows = kernel->down ? (int)vp_max(square, narrow ? 8 : 4) : 1;
    int pixels = (int)vp_max(square, kernel->step == 3 ? vp_min(vp_vector_samples(op), narrow ? 4 : 8)
                                                       : vp_vector_samples(op) / kernel->step);
    if (kernel->step > 1 &&
        (kernel->rows + 1) * (pixels + 1) * kernel->step * (op->input.type >= VASTPIX_I32 ? 2 : 1) >
            MAX_REGISTERS) {
        kernel->planar = true;
        kernel->step = 1;
        pixels = (int)vp_max(square, vp_vector_samples(op));
    }
    kernel->samples = pixels * kernel->step;
    vp_define(&kernel->launch.spec, "LEVELS", vp_wavelet_of(op)->levels);
    vp_define(&kernel->launch.spec, "MODE",
              op->step == &vp_step_fsdwt    ? 0
              : op->step == &vp_step_ifsdwt ? 1
                                            : 2);
    vp_define(&kernel->launch.spec, "HAS_ANCHORS", task->in[1].data != NULL);
    kernel->operations = op->step == &vp_step_fsdwt ? 7 : op->step == &vp_step_ifsdwt ? 12 : 8;
    return true;
}

const vp_gpu_kernel vp_gpu_fsdwt = {.cells = wavelet_cells};
const vp_gpu_kernel vp_gpu_ifsdwt = {.cells = wavelet_cells};
const vp_gpu_kernel vp_gpu_wavelet_detail = {.cells = wavelet_cells};

#include "cuda/memory.h"

#include "cuda/cuda.h"
#include "cuda/device.h"

vastpix_status vp_cuda_alloc(int ordinal, int64_t bytes, void **data, vastpix_error *error) {
    vp_gpu *gpu;
    VP_TRY(vp_find_gpu(ordinal, &gpu, error));
    VP_TRY(vp_enter_gpu(gpu, error));
    vp_cu_address address = 0;
    unsigned result = bytes ? vp_cu.cuMemAlloc(&address, bytes) : 0;
    if (result == VP_CU_ERROR_OUT_OF_MEMORY) {
        vp_cuda_release_memory();
        result = vp_cu.cuMemAlloc(&address, bytes);
    }
    vp_leave_gpu();
    VP_TRY(vp_cu_check(result, "cuMemAlloc", error));
    *data = (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr): never dereferenced */
    return VASTPIX_OK;
}

/* What fails here is lost with the context anyway. */
void vp_cuda_free(void *data) {
    const vastpix_shape first_byte = {
        .width = 1, .height = 1, .channels = 1, .type = VASTPIX_U8, .is_signal = true};
    const vp_view view = vp_packed_view(data, &first_byte, vp_whole(&first_byte), 0);
    int ordinal = -1;
    vp_gpu *gpu;
    vastpix_error ignored;
    if (vp_locate_view(&view, &ordinal, &ignored) || vp_find_gpu(ordinal, &gpu, &ignored) ||
        vp_enter_gpu(gpu, &ignored))
        return;
    vp_cu.cuMemFree(vp_cu_address_of(data));
    vp_leave_gpu();
}

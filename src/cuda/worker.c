#include "cuda/worker.h"

/* The one place where kernels are launched. */
static vastpix_status launch_on_stream(const vp_launcher *self, const vp_launch *launch,
                                       vastpix_error *error) {
    const vp_worker *worker = (const vp_worker *)self;
    if (launch->blocks < 1 || launch->blocks > INT32_MAX)
        return vp_fail(error, VASTPIX_ERROR_DEVICE,
                       "%s was given a grid that no GPU runs; please report this fault", launch->spec.file);
    vp_cu_function function;
    VP_TRY(vp_find_kernel(worker->gpu, &launch->spec, &function, error));
    vp_kernel_args all[1 + VP_MAX_CHAIN];
    _Static_assert(sizeof all <= 4096, "the most that every GPU takes as a kernel's parameters");
    for (int i = 0; launch->stage_count && i <= launch->stage_count; i++)
        all[i] = i ? *launch->stages[i - 1] : launch->args;
    void *arguments[] = {launch->stage_count ? all : (void *)&launch->args};
    return VP_CU(error, cuLaunchKernel, function, (unsigned)launch->blocks, 1, 1, launch->threads, 1, 1, 0,
                 worker->stream, arguments, NULL);
}

vastpix_status vp_prepare_worker(vp_worker *worker, vp_gpu *gpu, const vp_cu_stream *stream,
                                 vastpix_error *error) {
    if (!stream && !worker->own_stream)
        VP_TRY(VP_CU(error, cuStreamCreate, &worker->own_stream, VP_CU_STREAM_NON_BLOCKING));
    worker->launcher = (vp_launcher){.launch = launch_on_stream,
                                     .multiprocessors = gpu->multiprocessors,
                                     .drives_display = gpu->drives_display};
    worker->gpu = gpu;
    worker->stream = stream ? *stream : worker->own_stream;
    return VASTPIX_OK;
}

static vastpix_status prepare_slots(vp_worker *worker, vastpix_error *error) {
    if (worker->slot_bytes >= worker->wanted_slot_bytes)
        return VASTPIX_OK;
    for (int slot = 0; slot < 2; slot++) {
        if (!worker->slot_done[slot])
            VP_TRY(VP_CU(error, cuEventCreate, &worker->slot_done[slot], VP_CU_EVENT_DISABLE_TIMING));
        VP_TRY(VP_CU(error, cuEventSynchronize, worker->slot_done[slot]));
    }
    void *pinned = worker->pinned;
    worker->pinned = NULL;
    worker->slot_bytes = 0;
    if (pinned)
        VP_TRY(VP_CU(error, cuMemFreeHost, pinned));
    int64_t slot_bytes = vp_round_up(worker->wanted_slot_bytes, VP_SCRATCH_ALIGNMENT);
    VP_TRY(VP_CU(error, cuMemHostAlloc, &pinned, 2 * slot_bytes, 0));
    worker->pinned = pinned;
    worker->slot_bytes = slot_bytes;
    return VASTPIX_OK;
}

/* A piece of a transfer, as it lies in its slot and in the host's array. */
typedef struct {
    int slot;
    vp_view pinned, host;
} staged_piece;

static vastpix_status queue_piece(vp_worker *worker, const staged_piece *piece, const vp_view *device,
                                  bool upload, vastpix_error *error) {
    vp_view part = vp_subview(device, piece->pinned.rect);
    vp_cu_address address = vp_cu_address_of(part.data);
    size_t row_bytes = piece->pinned.row_stride, rows = part.rect.height;
    if (vp_is_contiguous(&part)) {
        VP_TRY(upload ? VP_CU(error, cuMemcpyHtoDAsync, address, piece->pinned.data, row_bytes * rows,
                              worker->stream)
                      : VP_CU(error, cuMemcpyDtoHAsync, piece->pinned.data, address, row_bytes * rows,
                              worker->stream));
    } else {
        struct vp_cu_copy_end host = {
            .memory_type = VP_CU_MEMORYTYPE_HOST, .host = piece->pinned.data, .pitch = row_bytes};
        struct vp_cu_copy_end gpu = {
            .memory_type = VP_CU_MEMORYTYPE_DEVICE, .device = address, .pitch = part.row_stride};
        vp_cu_copy copy = {upload ? host : gpu, upload ? gpu : host, row_bytes, rows};
        VP_TRY(VP_CU(error, cuMemcpy2DAsync, &copy, worker->stream));
    }
    return VP_CU(error, cuEventRecord, worker->slot_done[piece->slot], worker->stream);
}

static vastpix_status deliver(vp_worker *worker, const staged_piece *piece, vastpix_error *error) {
    VP_TRY(VP_CU(error, cuEventSynchronize, worker->slot_done[piece->slot]));
    vp_copy_view(&piece->host, &piece->pinned);
    return VASTPIX_OK;
}

static vastpix_status transfer(vp_worker *worker, const vp_view *device, vp_view host, bool upload,
                               vastpix_error *error) {
    VP_TRY(prepare_slots(worker, error));
    vp_rect rect = host.rect = device->rect;
    vastpix_shape shape = {.channels = device->channels, .type = device->type};
    int64_t pixels = worker->slot_bytes / vp_pixel_bytes(&shape), width = vp_min(rect.width, pixels);
    /* The driver's two-dimensional copy takes only forward pitches below 2 GiB. */
    bool has_pitch = device->row_stride >= width * device->pixel_stride && device->row_stride <= INT32_MAX;
    int64_t height = has_pitch ? pixels / width : 1;
    staged_piece piece = {0}, earlier;
    for (int64_t i = 0; i < vp_piece_count(rect, width, height); i++) {
        earlier = piece;
        piece.slot = worker->next_slot;
        worker->next_slot ^= 1;
        piece.host = vp_subview(&host, vp_piece(rect, width, height, i));
        piece.pinned =
            vp_packed_view(worker->pinned + piece.slot * worker->slot_bytes, &shape, piece.host.rect, 0);
        if (upload) {
            VP_TRY(VP_CU(error, cuEventSynchronize, worker->slot_done[piece.slot]));
            vp_copy_view(&piece.pinned, &piece.host);
        }
        VP_TRY(queue_piece(worker, &piece, device, upload, error));
        if (!upload && i > 0)
            VP_TRY(deliver(worker, &earlier, error));
    }
    return upload ? VASTPIX_OK : deliver(worker, &piece, error);
}

vastpix_status vp_worker_copy(vp_worker *worker, const vp_view *to, const vp_view *from,
                              vastpix_error *error) {
    if (!to->on_gpu || !from->on_gpu)
        return to->on_gpu ? transfer(worker, to, *from, true, error)
                          : transfer(worker, from, *to, false, error);
    if (!vp_is_contiguous(to) || !vp_is_contiguous(from))
        return vp_launch_copy(&worker->launcher, to, from, error);
    return VP_CU(error, cuMemcpyDtoDAsync, vp_cu_address_of(to->data), vp_cu_address_of(from->data),
                 to->rect.width * to->rect.height * to->pixel_stride, worker->stream);
}

void vp_destroy_worker(vp_worker *worker) {
    for (int slot = 0; slot < 2; slot++)
        if (worker->slot_done[slot])
            vp_cu.cuEventDestroy(worker->slot_done[slot]);
    if (worker->pinned)
        vp_cu.cuMemFreeHost(worker->pinned);
    if (worker->own_stream)
        vp_cu.cuStreamDestroy(worker->own_stream);
}

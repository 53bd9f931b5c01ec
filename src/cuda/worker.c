#include "cuda/worker.h"

#include "base/pool.h"

/* One thread copies at a fifth of the bus's rate, and is not worth waking for less than a band. */
enum { MAX_COPIERS = 8, LEAST_BAND_BYTES = 128 << 10 };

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
    return VP_CU(error, cuLaunchKernel, function, (unsigned)launch->blocks,
                 (unsigned)vp_max(launch->along_z, 1), (unsigned)vp_max(launch->along_batch, 1),
                 launch->threads, 1, 1, launch->spec.large_shared_bytes, worker->stream, arguments, NULL);
}

vastpix_status vp_prepare_worker(vp_worker *worker, vp_gpu *gpu, const vp_cu_stream *stream,
                                 vastpix_error *error) {
    if (!stream && !worker->own_stream)
        VP_TRY(VP_CU(error, cuStreamCreate, &worker->own_stream, VP_CU_STREAM_NON_BLOCKING));
    worker->launcher = (vp_launcher){.launch = launch_on_stream,
                                     .multiprocessors = gpu->multiprocessors,
                                     .drives_display = gpu->drives_display,
                                     .shared_bytes = gpu->shared_bytes};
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
    const vp_box box = vp_view_box(&piece->pinned);
    vp_view part = vp_box_view(device, &box);
    vp_planes_to_rows(&part);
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

typedef struct {
    const vp_view *to, *from;
    vp_extent band;
} banded_copy;

static vastpix_status copy_band(void *context, int thread, int64_t index, vastpix_error *error) {
    (void)thread, (void)error;
    const banded_copy *copy = context;
    const vp_box whole = vp_view_box(copy->to), box = vp_part(&whole, &copy->band, index);
    const vp_view to = vp_box_view(copy->to, &box), from = vp_box_view(copy->from, &box);
    vp_copy_view(&to, &from);
    return VASTPIX_OK;
}

/* Both views are on the host, and have the same box. */
static void copy_on_host(const vp_worker *worker, const vp_view *to, const vp_view *from) {
    const vp_extent whole = vp_view_box(to).extent;
    const int64_t bytes = vp_pixel_count(&whole) * to->channels * vp_type_size(to->type),
                  bands = vp_clamp(vp_min(bytes / LEAST_BAND_BYTES, worker->copiers), 1, MAX_COPIERS);
    banded_copy copy = {to, from, whole};
    int64_t *side = &copy.band.length[whole.length[VP_Y] >= bands ? VP_Y : VP_X];
    *side = vp_ceil_div(*side, bands);
    vp_for_each((int)bands, vp_part_count(&whole, &copy.band), copy_band, &copy, NULL);
}

static vastpix_status deliver(vp_worker *worker, const staged_piece *piece, vastpix_error *error) {
    VP_TRY(VP_CU(error, cuEventSynchronize, worker->slot_done[piece->slot]));
    copy_on_host(worker, &piece->host, &piece->pinned);
    return VASTPIX_OK;
}

/* The most that goes through a slot at once. */
static vp_extent piece_extent(const vp_view *device, int64_t pixels) {
    const vp_rect rect = device->rect;
    const int64_t width = vp_min(rect.width, pixels);
    vp_view rows = *device;
    const bool has_one_pitch = vp_planes_to_rows(&rows);
    /* The driver's two-dimensional copy takes only forward pitches below 2 GiB. */
    if (rows.row_stride < width * device->pixel_stride || rows.row_stride > INT32_MAX)
        return vp_flat_extent(width, 1);
    vp_extent most = vp_flat_extent(width, pixels / width);
    const int64_t planes = has_one_pitch ? pixels / rect.width / rect.height : 0;
    most.length[VP_Z] = vp_max(planes, 1);
    most.length[VP_BATCH] = vp_max(planes / device->z.length, 1);
    return most;
}

static vastpix_status transfer(vp_worker *worker, const vp_view *device, vp_view host, bool upload,
                               vastpix_error *error) {
    VP_TRY(prepare_slots(worker, error));
    const vp_box whole = vp_view_box(device);
    host.rect = device->rect;
    host.z.start = device->z.start;
    host.batch.start = device->batch.start;
    const vastpix_shape shape = {.channels = device->channels, .type = device->type};
    /* Even what would fit one slot takes both, so that the bus and the threads overlap. */
    const int64_t half = (vp_pixel_count(&whole.extent) / 2 + vp_min(device->rect.width, LEAST_BAND_BYTES)) *
                         vp_pixel_bytes(&shape),
                  piece_bytes = vp_min(worker->slot_bytes, vp_max(half, 4 * (int64_t)LEAST_BAND_BYTES));
    const vp_extent most = piece_extent(device, piece_bytes / vp_pixel_bytes(&shape));
    staged_piece piece = {0}, earlier;
    for (int64_t i = 0, count = vp_part_count(&whole.extent, &most); i < count; i++) {
        const vp_box box = vp_part(&whole, &most, i);
        earlier = piece;
        piece.slot = worker->next_slot;
        worker->next_slot ^= 1;
        piece.host = vp_box_view(&host, &box);
        piece.pinned = vp_packed_box(worker->pinned + piece.slot * worker->slot_bytes, &shape, &box, 0);
        if (upload) {
            VP_TRY(VP_CU(error, cuEventSynchronize, worker->slot_done[piece.slot]));
            copy_on_host(worker, &piece.pinned, &piece.host);
        }
        VP_TRY(queue_piece(worker, &piece, device, upload, error));
        if (!upload && i > 0)
            VP_TRY(deliver(worker, &earlier, error));
    }
    return upload ? VASTPIX_OK : deliver(worker, &piece, error);
}

/* The bytes of a view that has no gaps, even between its planes; else 0. */
static int64_t unbroken_bytes(vp_view view) {
    return vp_planes_to_rows(&view) && vp_is_contiguous(&view)
               ? view.rect.width * view.rect.height * view.pixel_stride
               : 0;
}

vastpix_status vp_worker_clear(vp_worker *worker, const vp_view *view, vastpix_error *error) {
    const int64_t bytes = unbroken_bytes(*view);
    return bytes ? VP_CU(error, cuMemsetD8Async, vp_cu_address_of(view->data), 0, bytes, worker->stream)
                 : vp_launch_copy(&worker->launcher, view, NULL, error);
}

vastpix_status vp_worker_copy(vp_worker *worker, const vp_view *to, const vp_view *from,
                              vastpix_error *error) {
    if (!to->on_gpu || !from->on_gpu)
        return to->on_gpu ? transfer(worker, to, *from, true, error)
                          : transfer(worker, from, *to, false, error);
    if (!unbroken_bytes(*to) || !unbroken_bytes(*from))
        return vp_launch_copy(&worker->launcher, to, from, error);
    return VP_CU(error, cuMemcpyDtoDAsync, vp_cu_address_of(to->data), vp_cu_address_of(from->data),
                 unbroken_bytes(*to), worker->stream);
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

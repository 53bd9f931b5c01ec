/* Compares a timed result with one that the CPU computes afresh. A GPU can be a thousand times as quick, so
 * where the steps allow it, a large result is compared in bands: at its start, its middle and its end. */
#include "bench.h"

#include <inttypes.h>
#include <string.h>

enum { BANDS = 3, BAND_PIXELS = 1 << 17, SPOILT = 0xA5 };

/* NULL unless one filter makes the result out of the same rows of the inputs. That is then the last phase. */
static vastpix_split *open_local_split(const trial *t) {
    vastpix_shape shapes[MAX_INPUTS];
    for (size_t i = 0; i < t->input_count; i++)
        shapes[i] = t->inputs[i].shape;
    vastpix_split *split;
    if (vastpix_pipeline_moves_samples(t->job->pipeline) ||
        vastpix_split_open(t->job->pipeline, shapes, (int64_t[VASTPIX_AXES]){1, 1, 1, 1}, NULL, false, &split,
                           NULL))
        return NULL;
    if (vastpix_split_phase(split, t->input_count)->kind == VASTPIX_PHASE_FILTER &&
        !vastpix_split_phase(split, t->input_count + 1))
        return split;
    vastpix_split_close(split);
    return NULL;
}

bool is_local(const trial *t) {
    vastpix_split *split = open_local_split(t);
    const bool local = split != NULL;
    vastpix_split_close(split);
    return local;
}

place checker_of(place where) {
    return where < ON_GPU ? ONE_CORE : ALL_CORES;
}

/* Returns how many. Each is whole rows or a stretch of a signal, and so one run of bytes. */
static int choose_parts(const trial *t, vastpix_box parts[BANDS]) {
    const vastpix_shape *shape = &t->output.shape;
    parts[0] = (vastpix_box){.length = {shape->width, shape->height, 1, 1}};
    if (shape->width * shape->height <= (int64_t)BANDS * BAND_PIXELS || !is_local(t))
        return 1;
    const int64_t width = shape->is_signal ? BAND_PIXELS : shape->width, height = BAND_PIXELS / width;
    for (int i = 0; i < BANDS; i++)
        parts[i] = (vastpix_box){
            .start = {(shape->width - width) * i / (BANDS - 1), (shape->height - height) * i / (BANDS - 1)},
            .length = {width, height, 1, 1}};
    return BANDS;
}

static int64_t offset_of(const vastpix_array *array, vastpix_box part) {
    return part.start[1] * array->row_stride + part.start[0] * array->pixel_stride;
}

static int64_t bytes_of(const vastpix_array *array, vastpix_box part) {
    return part.length[0] * part.length[1] * array->pixel_stride;
}

vastpix_status spoil_result(const bench *b, const trial *t, vastpix_error *error) {
    vastpix_box parts[BANDS];
    for (int i = 0, count = choose_parts(t, parts); i < count; i++) {
        const int64_t offset = offset_of(&t->output, parts[i]), bytes = bytes_of(&t->output, parts[i]);
        memset(b->output + offset, SPOILT, bytes);
        if (move_output(b, t->where, true, offset, bytes, error))
            return error->status;
    }
    return VASTPIX_OK;
}

static vastpix_status compute_band(const trial *t, vastpix_box band, vastpix_error *error) {
    vastpix_split *split = open_local_split(t);
    if (!split)
        return fail(error, VASTPIX_ERROR_MEMORY, "out of host memory for the check; give a smaller --memory");
    const vastpix_phase *phase = vastpix_split_phase(split, t->input_count);
    vastpix_box boxes[MAX_INPUTS + 1];
    void *arrays[MAX_INPUTS + 1];
    vastpix_status status = vastpix_split_boxes(split, t->input_count, &band, boxes, error);
    for (size_t i = 0; !status && i < phase->operand_count; i++) {
        const vastpix_array *input = &t->inputs[phase->operands[i]];
        arrays[i] = (char *)input->data + offset_of(input, boxes[i]);
    }
    arrays[phase->operand_count] = t->output.data;
    if (!status)
        status = vastpix_split_run(split, t->input_count, &band, arrays, NULL, &t->options, error);
    vastpix_split_close(split);
    return status;
}

vastpix_status check_result(const bench *b, const trial *t, bool *whole, vastpix_error *error) {
    const vastpix_shape *shape = &t->inputs[0].shape;
    trial again;
    if (make_trial(b, t->job, checker_of(t->where), shape->width * shape->height, &again, error))
        return error->status;
    again.output.data = b->expected;
    vastpix_box parts[BANDS];
    const int count = choose_parts(t, parts);
    *whole = count == 1;
    for (int i = 0; i < count; i++) {
        const int64_t offset = offset_of(&t->output, parts[i]), bytes = bytes_of(&t->output, parts[i]);
        if (move_output(b, t->where, false, offset, bytes, error) ||
            (*whole ? run_trial(&again, error) : compute_band(&again, parts[i], error)))
            return error->status;
        if (again.output.shape.height != t->output.shape.height ||
            memcmp(b->output + offset, b->expected, bytes) != 0)
            return fail(error, VASTPIX_ERROR_DEVICE,
                        "the result of '%.200s' on %" PRId64 "x%" PRId64
                        " %s in the column '%s' differs from the "
                        "CPU's check; do not trust that device, and please report this fault",
                        t->job->text, shape->width, shape->height, vastpix_type_name(shape->type),
                        place_name(t->where));
    }
    return VASTPIX_OK;
}

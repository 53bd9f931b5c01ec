#include "plan/lowering.h"
#include "support.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

uint64_t random_bits(uint64_t *state) {
    uint64_t bits = *state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

int64_t random_below(uint64_t *state, int64_t limit) {
    return (int64_t)(random_bits(state) % (uint64_t)limit);
}

vastpix_array new_array(vastpix_shape shape) {
    void *data = calloc(vp_max(vp_shape_bytes(&shape), 1), 1);
    assert_non_null(data);
    vastpix_array array = vastpix_packed(NULL, shape);
    array.data = data;
    return array;
}

static double extreme_value(vastpix_type type, uint64_t *state) {
    double low = vp_type_min(type), high = vp_type_max(type);
    double huge = type == VASTPIX_F32 ? FLT_MAX : DBL_MAX,
           tiny = type == VASTPIX_F32 ? FLT_TRUE_MIN : DBL_TRUE_MIN;
    const double integers[] = {low, low + 1, high, high - 1, 0, 1, -1, floor(high / 2), ceil(high / 2)};
    const double reals[] = {0,        -0.0, 0,   -0.0, huge, -huge, huge / 3, tiny, -tiny,
                            3 * tiny, 0.5,  1.5, 2.5,  -0.5, 255.5, 3e9,      low,  high};
    return vp_is_float(type) ? PICK(state, reals) : PICK(state, integers);
}

vastpix_array random_array(vastpix_shape shape, uint64_t *state) {
    enum { BITS, NOISE, EXTREMES, FEW, SCENE, CONSTANT, RAMP, HOT_PIXELS, KINDS };
    vastpix_array array = new_array(shape);
    int64_t kind = random_below(state, KINDS), size = vp_type_size(shape.type),
            count = vp_shape_bytes(&shape) / size;
    const int64_t nan_rarities[] = {0, 0, 3, 40, 1000, 30000},
                  nan_rarity = vp_is_float(shape.type) ? PICK(state, nan_rarities) : 0;
    for (int64_t i = 0; i < count; i++) {
        uint8_t *sample = (uint8_t *)array.data + i * size;
        int64_t x = i / shape.channels % shape.width, y = i / shape.channels / shape.width;
        uint64_t bits = random_bits(state);
        double unit = (double)(bits >> 11) * 0x1p-53;
        vp_store(shape.type, sample,
                 kind == NOISE        ? 600 * unit - 200
                 : kind == EXTREMES   ? extreme_value(shape.type, state)
                 : kind == FEW        ? (double)(bits % 3)
                 : kind == CONSTANT   ? 7
                 : kind == RAMP       ? 0.25 * (double)(x - 3 * y) + 99
                 : kind == HOT_PIXELS ? (bits % 50 ? 90 + 20 * unit : 1e30)
                                      : (double)((x + 2 * y) % 150 + (x / 20 + y / 7) % 2 * 90) + 6 * unit);
        if (kind == BITS)
            memcpy(sample, &bits, size);
        /* Any sign and payload, so that results must be made canonical. */
        if (nan_rarity && random_below(state, nan_rarity) == 0)
            memcpy(sample, &(uint64_t){bits | (size == 4 ? 0x7F800001U : 0x7FF0000000000001U)}, size);
    }
    return array;
}

vastpix_array noise_array(vastpix_shape shape, uint64_t *state) {
    vastpix_array array = new_array(shape);
    for (int64_t at = 0; at < vp_shape_bytes(&shape); at += array.channel_stride) {
        uint64_t bits = random_bits(state);
        if (vp_is_float(shape.type))
            vp_store(shape.type, (uint8_t *)array.data + at, (double)bits * 0x1p-54 - 300);
        else
            memcpy((uint8_t *)array.data + at, &bits, array.channel_stride);
    }
    return array;
}

vastpix_array parse_array(vastpix_type type, const char *text) {
    vastpix_array array = new_array((vastpix_shape){
        .width = (int64_t)strlen(text), .height = 1, .channels = 1, .type = type, .is_signal = true});
    int64_t count = 0, rows = 1;
    for (char *end; *(text += strspn(text, " ")); text = end) {
        rows += *text == '/';
        vp_store(type, (uint8_t *)array.data + count++ * vp_type_size(type),
                 strtod(text + (*text == '/'), &end));
    }
    return vastpix_packed(
        array.data,
        (vastpix_shape){
            .width = count / rows, .height = rows, .channels = 1, .type = type, .is_signal = rows == 1});
}

static const vastpix_array *operand_array(vp_origin operand, const vastpix_array *inputs[2],
                                          const vastpix_array *results) {
    return operand.kind == VP_FROM_STAGE   ? &results[operand.index]
           : operand.kind == VP_FROM_INPUT ? inputs[operand.index]
                                           : NULL;
}

/* A reference takes one batch item: all of it if the step spans planes, and else a plane. To pool a batch,
 * its items become further planes. */
static void run_reference(const vp_op *op, const vastpix_array *a, const vastpix_array *b,
                          const vastpix_array *result) {
    vp_view views[] = {vp_array_view(a), b ? vp_array_view(b) : (vp_view){0}, vp_array_view(result)};
    for (int i = 0; i < 3 && op->params.over == VP_OVER_ALL; i++) {
        views[i].z = (vp_span){.length = vp_view_planes(&views[i]),
                               .stride = views[i].rect.height * views[i].row_stride};
        views[i].batch = (vp_span){.length = 1};
    }
    const vp_box whole = vp_view_box(views);
    vp_extent most = whole.extent;
    most.length[VP_Z] = op->step->spans_planes ? most.length[VP_Z] : 1;
    most.length[VP_BATCH] = 1;
    for (int64_t i = 0; i < vp_plane_count(&whole.extent) / most.length[VP_Z]; i++) {
        vp_box box = whole;
        vp_set_range(&box, VP_Z, i * most.length[VP_Z] % whole.extent.length[VP_Z], most.length[VP_Z]);
        vp_set_range(&box, VP_BATCH, i * most.length[VP_Z] / whole.extent.length[VP_Z], 1);
        vp_view cut[] = {views[0], views[1], views[2]};
        for (int k = 0; k < 3; k++)
            vp_cut_to_planes(&cut[k], &box);
        assert_true(op->step->reference(&(vp_task){.op = op, .in = cut, .out = &cut[2]}));
    }
}

vastpix_array lowered_oracle(const char *text, const vastpix_array *input, const vastpix_array *other) {
    vastpix_error error;
    vastpix_pipeline *pipeline;
    vastpix_shape shape;
    assert_ok(vastpix_pipeline_parse(text, &pipeline, &error), error);
    const vastpix_options options = {.size = sizeof options,
                                     .device = "cpu",
                                     .isa = "scalar",
                                     .threads = 1,
                                     .inputs = &(vastpix_input){.name = "b", .array = other},
                                     .input_count = other != NULL};
    assert_ok(vastpix_pipeline_shape(pipeline, &input->shape, &options, &shape, &error), error);
    vastpix_array result = new_array(vp_bare_shape(shape));
    if (shape.mask_channels) {
        vastpix_array *mask = malloc(sizeof *mask);
        assert_non_null(mask);
        *mask = new_array(vp_mask_shape(&shape));
        result.mask = mask;
    }
    assert_ok(vastpix_run(pipeline, input, &result, &options, &error), error);
    vastpix_pipeline_free(pipeline);
    return result;
}

void free_with_mask(vastpix_array *array) {
    if (array->mask)
        free(array->mask->data);
    free((void *)array->mask);
    free(array->data);
}

/* Such a step has no one reference. */
static bool needs_lowering(const vp_stage *stage) {
    const bool ranks =
        !strcmp(stage->step->info.name, "median") || !strcmp(stage->step->info.name, "percentile");
    return stage->step->moves_samples || !stage->step->reference || stage->params.nan == VP_NAN_KEEP ||
           (stage->params.nan == VP_NAN_OMIT && !ranks);
}

vastpix_status bind_stage(const vastpix_pipeline *pipeline, int index, const vastpix_array *a,
                          const vastpix_array *b, vp_arena *arena, vp_op *op, vastpix_error *error) {
    static const vp_placing placing;
    const vp_stage_array arrays[] = {{&a->shape, &placing, false}, {b ? &b->shape : NULL, &placing, false}};
    return vp_bind_stage(&pipeline->stages[index], arrays, arena, op, error);
}

vastpix_array oracle(const char *text, const vastpix_array *input, const vastpix_array *other) {
    vastpix_error error;
    vastpix_pipeline *pipeline;
    assert_ok(vastpix_pipeline_parse(text, &pipeline, &error), error);
    const vastpix_array *inputs[2] = {input, other};
    vastpix_array results[VP_MAX_STAGES] = {0};
    int count = pipeline->stage_count;
    for (int i = 0; i < count; i++) {
        if (needs_lowering(&pipeline->stages[i])) {
            vastpix_pipeline_free(pipeline);
            return lowered_oracle(text, input, other);
        }
    }
    vp_arena arena;
    vp_arena_init(&arena);
    for (int i = 0; i < count; i++) {
        const vp_stage *stage = &pipeline->stages[i];
        const vastpix_array *a = operand_array(stage->source, inputs, results),
                            *b = operand_array(stage->other, inputs, results);
        vp_op op;
        assert_ok(bind_stage(pipeline, i, a, b, &arena, &op, &error), error);
        results[i] = new_array(op.output);
        run_reference(&op, a, b, &results[i]);
    }
    for (int i = 0; i + 1 < count; i++)
        free(results[i].data);
    vp_arena_clear(&arena);
    vastpix_pipeline_free(pipeline);
    return results[vp_max(count - 1, 0)];
}

void write_array(const char *path, const vastpix_array *array, const char *compress) {
    vastpix_error error;
    vastpix_writer *writer;
    vastpix_options options = {.size = sizeof options, .compress = compress, .rate = 8000};
    assert_ok(vastpix_writer_open(path, &array->shape, &options, &writer, &error), error);
    assert_ok(vastpix_writer_write(writer, array->data, array->shape.width * array->shape.height, &error),
              error);
    assert_ok(vastpix_writer_commit(writer, &error), error);
    vastpix_writer_close(writer);
}

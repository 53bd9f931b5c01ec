#include "cuda/device.h"
#include "support.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static vp_cu_driver real_driver;
static atomic_llong launches;

/* While two threads launch at once, initcheck has missed a write by an earlier kernel of the same stream. So
 * the calls take turns; their streams still overlap. */
static pthread_mutex_t launching = PTHREAD_MUTEX_INITIALIZER;

static unsigned counted_launch(vp_cu_function function, unsigned blocks_x, unsigned blocks_y,
                               unsigned blocks_z, unsigned threads_x, unsigned threads_y, unsigned threads_z,
                               unsigned shared_bytes, vp_cu_stream stream, void **arguments, void **extra) {
    launches++;
    pthread_mutex_lock(&launching);
    const unsigned result =
        real_driver.cuLaunchKernel(function, blocks_x, blocks_y, blocks_z, threads_x, threads_y, threads_z,
                                   shared_bytes, stream, arguments, extra);
    pthread_mutex_unlock(&launching);
    return result;
}

void start_gpu(void) {
    vastpix_error error;
    vp_gpu *gpu;
    assert_ok(vp_find_gpu(0, &gpu, &error), error);
    assert_ok(vp_enter_gpu(gpu, &error), error);
    real_driver = vp_cu;
    vp_cu.cuLaunchKernel = counted_launch;
}

int64_t gpu_launches(void) {
    return launches;
}

vastpix_options options_for(const backend *on, vastpix_options options) {
    options.size = sizeof options;
    options.device = on->device;
    options.isa = on->isa;
    return options;
}

/* Doubles the forced side that cuts the input most often, until there are no more than `most_tiles`. */
static vastpix_options with_few_tiles(vastpix_options options, const vastpix_shape *shape) {
    int64_t *const sides[] = {&options.tile_width, &options.tile_height, &options.tile_depth};
    const int64_t lengths[] = {shape->width, shape->height, vp_shape_planes(shape)};
    for (int64_t counts[3];;) {
        int most = 0;
        for (int axis = 0; axis < 3; axis++) {
            counts[axis] = *sides[axis] ? vp_ceil_div(lengths[axis], *sides[axis]) : 1;
            most = counts[axis] > counts[most] ? axis : most;
        }
        if (!most_tiles || counts[0] * counts[1] * counts[2] <= most_tiles)
            return options;
        *sides[most] *= 2;
    }
}

static void expect_on(const backend *on, const job *work, const vastpix_array *expected) {
    const vastpix_options limited = with_few_tiles(work->options, &work->input->shape), *asked = &limited;
    char context[1000];
    snprintf(context, sizeof context,
             "'%s' on %s; %s %s; layouts %d and %d; tiles %" PRId64 "x%" PRId64 "x%" PRId64 ", %" PRId64
             " threads, budget %" PRIu64,
             work->text, vp_describe_shape(&work->input->shape).text, on->device,
             on->isa             ? on->isa
             : on->arrays_on_gpu ? "with GPU arrays"
                                 : "with host arrays",
             work->input_layout, work->output_layout, asked->tile_width, asked->tile_height,
             asked->tile_depth, asked->threads, asked->memory);
    placed_array input = place(work->input->shape, work->input_layout, on->arrays_on_gpu, work->input),
                 other = {0};
    placed_array output = place(expected->shape, work->output_layout, on->arrays_on_gpu, NULL);
    if (work->other)
        other = place(work->other->shape, work->output_layout, on->arrays_on_gpu, work->other);
    placed_array masks[2] = {0};
    if (work->input->mask) {
        masks[0] = place(work->input->mask->shape, work->input_layout, on->arrays_on_gpu, work->input->mask);
        input.array.mask = &masks[0].array;
    }
    if (expected->mask) {
        masks[1] = place(expected->mask->shape, work->output_layout, on->arrays_on_gpu, NULL);
        output.array.mask = &masks[1].array;
    }
    vastpix_options options = options_for(on, *asked);
    options.inputs = &(vastpix_input){.name = "b", .array = &other.array};
    options.input_count = work->other != NULL;

    int64_t launches_before = launches;
    vastpix_error error;
    if (vastpix_filter(work->text, &input.array, &output.array, &options, &error))
        fail_msg("%s: %s", context, error.message);
    /* Planes that are all blank are only cleared. */
    const bool may_be_blank = work->input->shape.depth && strstr(work->text, "border=blank");
    if (!on->isa && *work->text && !may_be_blank && !work->may_only_copy && launches == launches_before)
        fail_msg("%s: no GPU kernel ran", context);
    expect_content(&output, expected, context);
    expect_content(&input, work->input, "the input changed");
    if (expected->mask)
        expect_content(&masks[1], expected->mask, context);
    release(&masks[0]);
    release(&masks[1]);
    release(&input);
    release(&output);
    release(&other);
}

void expect_result(const job *work, const vastpix_array *expected) {
    FOR_EACH_BACKEND(on) {
        /* The oracle has run the references already; on large arrays once is enough. */
        if (!on->isa || strcmp(on->isa, "scalar") != 0 || vp_shape_bytes(&expected->shape) < 16 * VP_KIB)
            expect_on(on, work, expected);
    }
}

void expect_oracle(const job *work) {
    vastpix_array expected = oracle(work->text, work->input, work->other);
    expect_result(work, &expected);
    free(expected.data);
}

static vastpix_table rows_on(const backend *on, const job *work, vastpix_options asked) {
    placed_array input = place(work->input->shape, work->input_layout, on->arrays_on_gpu, work->input),
                 other = {0};
    if (work->other)
        other = place(work->other->shape, work->output_layout, on->arrays_on_gpu, work->other);
    vastpix_options options = options_for(on, asked);
    options.inputs = &(vastpix_input){.name = "b", .array = &other.array};
    options.input_count = work->other != NULL;
    vastpix_error error;
    vastpix_pipeline *pipeline;
    vastpix_table table = {0};
    const int64_t launches_before = launches;
    assert_ok(vastpix_pipeline_parse(work->text, &pipeline, &error), error);
    if (vastpix_run_table(pipeline, &input.array, &table, &options, &error))
        fail_msg("'%s' on %s: %s", work->text, vp_describe_shape(&work->input->shape).text, error.message);
    assert_true(on->isa || launches > launches_before);
    vastpix_pipeline_free(pipeline);
    release(&input);
    release(&other);
    return table;
}

void expect_rows(const job *work) {
    vastpix_table expected =
        rows_on(&(backend){"cpu", "scalar", false}, work, (vastpix_options){.threads = 1});
    FOR_EACH_BACKEND(on) {
        vastpix_table table = rows_on(on, work, with_few_tiles(work->options, &work->input->shape));
        assert_int_equal(table.column_count, expected.column_count);
        for (int64_t i = 0; i < vp_max(table.row_count, expected.row_count) * table.column_count; i++) {
            const bool has_both = table.row_count == expected.row_count;
            if (!has_both || vp_order_key(table.numbers[i]) != vp_order_key(expected.numbers[i]))
                fail_msg("'%s' on %s; %s; tiles %" PRId64 "x%" PRId64 "x%" PRId64 ": %s of row %" PRId64
                         " is %.17g, not %.17g",
                         work->text, vp_describe_shape(&work->input->shape).text,
                         on->isa ? on->isa : on->device, work->options.tile_width, work->options.tile_height,
                         work->options.tile_depth,
                         has_both ? table.columns[i % table.column_count].name : "the count",
                         i / table.column_count, has_both ? table.numbers[i] : (double)table.row_count,
                         has_both ? expected.numbers[i] : (double)expected.row_count);
        }
        vastpix_table_free(&table);
    }
    vastpix_table_free(&expected);
}

void expect_values(const char *text, vastpix_type type, const char *input, vastpix_type output_type,
                   const char *output) {
    vastpix_array in = parse_array(type, input), expected = parse_array(output_type, output);
    expect_result(&(job){.text = text, .input = &in}, &expected);
    free(in.data);
    free(expected.data);
}

void assert_error(vastpix_status status, const vastpix_error *error, vastpix_status expected,
                  const char *fragment) {
    if (status == VASTPIX_OK)
        fail_msg("it succeeded, but should have failed with '%s'", fragment);
    if (status != expected || error->status != expected || !strstr(error->message, fragment))
        fail_msg("expected status %d with '%s', but got %d: %s", expected, fragment, status, error->message);
}

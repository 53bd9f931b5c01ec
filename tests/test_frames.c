/* What the planner and the engine promise to any step. The steps here are the tests' own. */
#include "cases.h"
#include "cpu/cpu.h"
#include "cpu/kernel.h"
#include "engine/job.h"
#include "op/reduce.h"
#include "op/reference.h"
#include "plan/lowering.h"
#include "steps/missing/missing.h"

#include <stdlib.h>

/* Of three arrays: the sum as i32, and the first's neighbour to the right minus the third as f32. */
static bool mix(const vp_task *task) {
    VP_FOR_EACH_POINT(at, task->out->rect, task->out->channels) {
        const double third = vp_get(&task->in[2], at);
        vp_put(&task->out[0], at, vp_get(&task->in[0], at) + vp_get(&task->in[1], at) + third);
        vp_put(&task->out[1], at, vp_neighbour(task, at, 1, 0) - third);
    }
    return true;
}

static const vp_cpu_kernel mix_kernel = {.run = mix, .nanoseconds_per_byte = 1};
static const vp_step mix_step = {
    .info = {.name = "mix"}, .reference = mix, .cpu = {&mix_kernel, &mix_kernel, &mix_kernel, &mix_kernel}};

static int add_named(vp_graph *graph, const char *name, vp_operands operands) {
    vp_op op = vp_new_op(step_named(name), vp_shape_of(graph, operands.values[0]));
    vp_default_params(op.step->params, &op.params);
    op.has_other = operands.count > 1;
    op.other_type = vp_shape_of(graph, operands.values[operands.count - 1])->type;
    return vp_add_step(graph, &op, operands);
}

/* One result of `mix` goes through a reduction, and the other through a window. */
static int lower_both(vp_graph *graph, const vp_op *op, vp_operands operands) {
    const int input = operands.values[0], median = add_named(graph, "median", operands);
    const int sobel = add_named(graph, "sobel", operands);
    vastpix_shape *second = vp_arena_alloc(graph->arena, 1, sizeof *second);
    assert_non_null(second);
    vp_op node = vp_new_op(&mix_step, &op->input);
    node.output.type = VASTPIX_I32;
    *second = op->input;
    second->type = VASTPIX_F32;
    node.more_outputs = second;
    node.more_output_count = 1;
    node.halo_x = 1;
    const int first = vp_add_node(graph, &node, VP_OPERANDS(input, median, sobel));
    const int stretched = add_named(graph, "normalize", VP_OPERANDS(first)),
              blurred = add_named(graph, "box", VP_OPERANDS(first + 1));
    return add_named(graph, "subtract", VP_OPERANDS(blurred, stretched));
}

static void a_node_may_have_several_operands_and_results(void **unused) {
    (void)unused;
    static const vp_param no_params[] = {VP_END_OF_PARAMS};
    static const vp_step both = {.info = {.name = "both"}, .params = no_params, .lower = lower_both};
    static const vp_step *const steps[] = {&both};
    static const vp_step_list list = {.steps = steps, .count = 1, .frame = &vp_frame_steps_for_holes};
    uint64_t state = case_seed(1);
    vastpix_array input =
        noise_array((vastpix_shape){.width = 500, .height = 300, .channels = 2, .type = VASTPIX_U8}, &state);
    vastpix_array expected = oracle("sobel name=s median source=input expr code=a+b other=input type=i32 "
                                    "expr code=a+b other=s type=i32 normalize name=n "
                                    "expr source=input code=a[1,0]-b other=s type=f32 box subtract other=n",
                                    &input, NULL);
    vastpix_error error;
    vastpix_pipeline *pipeline;
    assert_ok(vp_parse_text(&list, "both", &pipeline, &error), error);
    /* With the first budget, one result is stored; with the second, the node is computed again. */
    for (uint64_t memory = 64 * VP_MIB; memory >= VP_MIB; memory /= 64) {
        placed_array output = place(expected.shape, PACKED, false, NULL);
        const vastpix_options options =
            options_for(backends, (vastpix_options){.memory = memory, .tile_width = 70, .threads = 2});
        assert_ok(vastpix_run(pipeline, &input, &output.array, &options, &error), error);
        expect_content(&output, &expected, "several results");
        release(&output);
    }
    vastpix_pipeline_free(pipeline);
    free(input.data);
    free(expected.data);
}

static void the_parts_of_a_box_cover_it_once(void **unused) {
    (void)unused;
    enum { SIDE = 7 };
    const vp_box whole = {.start = {1, 2, 3, 4}, .extent = {{5, 3, 4, 2}}};
    const vp_extent most = {{2, 3, 3, 1}};
    int covered[SIDE][SIDE][SIDE][SIDE] = {0};
    vp_box hull = {0};
    int64_t pixels = 0;
    assert_int_equal(vp_part_count(&whole.extent, &most), 3 * 1 * 2 * 2);
    for (int64_t i = 0; i < vp_part_count(&whole.extent, &most); i++) {
        const vp_box part = vp_part(&whole, &most, i);
        vp_widen_box(&hull, &part);
        pixels += vp_pixel_count(&part.extent);
        for (int64_t k = 0; k < vp_pixel_count(&part.extent); k++) {
            const vp_box one = vp_part(&part, &(vp_extent){{1, 1, 1, 1}}, k);
            assert_int_equal(
                covered[one.start[VP_X]][one.start[VP_Y]][one.start[VP_Z]][one.start[VP_BATCH]]++, 0);
        }
    }
    assert_int_equal(pixels, vp_pixel_count(&whole.extent));
    assert_memory_equal(&hull, &whole, sizeof whole);
}

static void words_are_merged_by_their_place_in_a_row(void **unused) {
    (void)unused;
    const vp_op op = {.output.width = 3, .state.added_words = 2};
    uint64_t to[] = {1, 5, 1, 1, 2, 1};
    vp_merge_words(&op, 4, to, (uint64_t[]){3, 3, 3, 3, 3, 3}, 6);
    assert_memory_equal(to, ((uint64_t[]){4, 5, 4, 4, 3, 4}), sizeof to);
}

static void misused_phases_are_refused(void **unused) {
    (void)unused;
    const vastpix_shape shape = {.width = 20, .height = 10, .channels = 2, .type = VASTPIX_U8};
    const vastpix_phase_kind kinds[] = {VASTPIX_PHASE_INPUT,  VASTPIX_PHASE_SCAN,      VASTPIX_PHASE_FINISH,
                                        VASTPIX_PHASE_FILTER, VASTPIX_PHASE_SUMMARISE, VASTPIX_PHASE_SOLVE,
                                        VASTPIX_PHASE_APPLY};
    vastpix_error error;
    vastpix_pipeline *pipeline;
    vastpix_split *split;
    assert_ok(vastpix_pipeline_parse("threshold despeckle min=3", &pipeline, &error), error);
    assert_ok(vastpix_split_open(pipeline, &shape, (int64_t[]){8, 8, 1, 1}, NULL, false, &split, &error),
              error);
    for (size_t i = 0; i < VP_COUNT(kinds); i++)
        assert_int_equal(vastpix_split_phase(split, i)->kind, kinds[i]);
    assert_null(vastpix_split_phase(split, VP_COUNT(kinds)));
    const vastpix_box pixel = {.length = {1, 1, 1, 1}}, beside = {.start = {1}, .length = {1, 1, 1, 1}};
    vastpix_box boxes[4];
    int64_t words[1];
    assert_error(vastpix_split_boxes(split, 2, &pixel, boxes, &error), &error, VASTPIX_ERROR_USAGE,
                 "all of its array");
    assert_error(vastpix_split_boxes(split, 5, &pixel, boxes, &error), &error, VASTPIX_ERROR_USAGE,
                 "not run on parts");
    assert_error(vastpix_split_boxes(split, 4, &(vastpix_box){.length = {9, 1, 1, 1}}, boxes, &error), &error,
                 VASTPIX_ERROR_USAGE, "larger");
    assert_error(vastpix_split_merge(split, 3, &pixel, words, &pixel, words, &error), &error,
                 VASTPIX_ERROR_USAGE, "kind");
    assert_error(vastpix_split_merge(split, 1, &pixel, words, &beside, words, &error), &error,
                 VASTPIX_ERROR_USAGE, "outside");
    uint8_t samples[8][8][2] = {0};
    void *const arrays[] = {samples, samples};
    const vastpix_box first = {.length = {8, 8, 1, 1}}, apart = {.start = {16, 8}, .length = {4, 2, 1, 1}};
    vastpix_message summaries[2], joined;
    assert_error(vastpix_split_run(split, 6, &first, arrays, NULL, NULL, &error), &error, VASTPIX_ERROR_USAGE,
                 "needs an answer");
    assert_error(vastpix_split_run(split, 4, &first, arrays, NULL, NULL, &error), &error, VASTPIX_ERROR_USAGE,
                 "kind");
    assert_ok(vastpix_split_summarise(split, 4, &first, arrays, &summaries[0], NULL, &error), error);
    assert_ok(vastpix_split_summarise(split, 4, &apart, arrays, &summaries[1], NULL, &error), error);
    assert_error(vastpix_split_join(split, 5, summaries, 2, &joined, &error), &error, VASTPIX_ERROR_USAGE,
                 "no grid");
    assert_error(vastpix_split_run(split, 6, &first, arrays, &summaries[1], NULL, &error), &error,
                 VASTPIX_ERROR_USAGE, "another part");
    summaries[0].bytes--;
    assert_error(vastpix_split_join(split, 5, summaries, 1, &joined, &error), &error, VASTPIX_ERROR_USAGE,
                 "all of its bytes");
    free(summaries[0].data);
    free(summaries[1].data);
    vastpix_split_close(split);
    vastpix_pipeline_free(pipeline);
}

TEST_GROUP(frames, cmocka_unit_test(a_node_may_have_several_operands_and_results),
           cmocka_unit_test(the_parts_of_a_box_cover_it_once),
           cmocka_unit_test(words_are_merged_by_their_place_in_a_row),
           cmocka_unit_test(misused_phases_are_refused));

/* Parts that can be tested at sizes that no machine here could run. */
#include "base/text.h"
#include "cpu/cpu.h"
#include "cuda/cuda.h"
#include "plan/lowering.h"
#include "steps/threshold/levels.h"
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static vp_graph graph;

/* The plan and its graph last until the next call. */
static bool plan_job(const char *text, vastpix_shape shape, vp_place place, const vp_backend_model *model,
                     int64_t budget, vp_plan *plan) {
    static vp_arena arena;
    vastpix_error error;
    vastpix_pipeline *pipeline;
    vp_arena_clear(&arena);
    assert_ok(vastpix_pipeline_parse(text, &pipeline, &error), error);
    assert_ok(vp_build_graph(pipeline, &shape, NULL, &arena, &graph, NULL, &error), error);
    vastpix_pipeline_free(pipeline);
    vp_plan_request request = {.graph = &graph,
                               .backend = model,
                               .inputs = &(vp_location){.place = place},
                               .output = {.place = place},
                               .host_budget = budget,
                               .gpu_budget = budget,
                               .budget_is_fixed = true,
                               .threads = 16};
    return vp_make_plan(&request, &arena, plan, &error) == VASTPIX_OK;
}

static void expect_within_budget(const char *text, vastpix_shape shape, vp_place place,
                                 const vp_backend_model *model) {
    static const int64_t budget = 24 * VP_MIB;
    vp_plan plan;
    assert_true(plan_job(text, shape, place, model, budget, &plan));
    int reads = 0;
    for (const vp_pass *pass = plan.passes; pass < plan.passes + plan.pass_count; pass++) {
        int64_t on_backend = pass->slabs_offset;
        assert_in_range(on_backend, 0, budget);
        assert_in_range(pass->slab_bytes +
                            (model->is_gpu ? 2 * pass->pinned_slot * pass->workers : on_backend),
                        0, budget);
        for (int i = 0; i < pass->item_count; i++)
            reads += pass->items[i].place == VP_FILE_SEQUENTIAL;
    }
    assert_int_equal(reads, place == VP_FILE_SEQUENTIAL);
    /* Memory is allocated once for the whole job, so it is the largest needs that must fit together. */
    assert_in_range(plan.slab_bytes + plan.seam_bytes +
                        (model->is_gpu ? 2 * plan.pinned_slot * plan.workers : plan.backend_bytes),
                    0, budget);
}

static void any_size_fits_the_budget(void **unused) {
    (void)unused;
    static const vastpix_shape shapes[] = {
        IMAGE(100000, 100000, 3, VASTPIX_U16), SIGNAL(VP_MAX_SIDE, 1, VASTPIX_F64),
        IMAGE(3, VP_MAX_SIDE, 1, VASTPIX_U8), IMAGE(VP_MAX_SIDE, 1000, 1, VASTPIX_F32),
        IMAGE(3000, 3000, 1, VASTPIX_U8)};
    static const char *const pipelines[] = {
        "",
        "gray median roberts threshold",
        "wavelet_edges levels=16",
        "fsdwt levels=16 ifsdwt levels=16",
        "median size=101 threshold subtract other=input",
        "gaussian sigma=9 canny low=1 high=9 close despeckle min=9 normalize",
        "gray lbp histogram cell=64"};
    static const vp_place places[] = {VP_HOST_PACKED, VP_HOST_STRIDED, VP_FILE_RANDOM, VP_FILE_SEQUENTIAL};
    for (size_t s = 0; s < VP_COUNT(shapes); s++)
        for (size_t t = 0; t < VP_COUNT(pipelines); t++)
            for (size_t p = 0; p < 2 * VP_COUNT(places); p++)
                expect_within_budget(pipelines[t], shapes[s], places[p / 2],
                                     p % 2 ? &vp_cuda_model : &vp_cpu_model);
}

static void every_budget_from_the_least_works(void **unused) {
    (void)unused;
    static const char *const pipelines[] = {"roberts", "median size=5", "gray median roberts threshold",
                                            "canny low=1 high=2", "histogram cell=9"};
    for (size_t i = 0; i < 4 * VP_COUNT(pipelines); i++) {
        vp_place place = i % 2 ? VP_FILE_RANDOM : VP_FILE_SEQUENTIAL;
        bool worked = false;
        for (int64_t budget = VP_KIB; budget < VP_MIB; budget += VP_KIB) {
            vp_plan plan;
            bool works =
                plan_job(pipelines[i / 4],
                         (vastpix_shape){.width = 300, .height = 200, .channels = 1, .type = VASTPIX_U8},
                         place, i & 2 ? &vp_cuda_model : &vp_cpu_model, budget, &plan);
            assert_true(works || !worked);
            worked = works;
        }
        assert_true(worked);
    }
}

/* Pixels that each item covers, for all tiles, over those of the array. A tile within the array stands for
 * all. */
static double planned_work(const vp_plan *plan, double *longest_tile_seconds) {
    double work = 0;
    *longest_tile_seconds = 0;
    for (const vp_pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++) {
        vp_box tile = {.extent = pass->tile}, *boxes = calloc(pass->item_count + 1, sizeof *boxes);
        for (int axis = 0; axis < VP_AXES; axis++)
            tile.start[axis] = (pass->area.extent.length[axis] - tile.extent.length[axis]) / 2;
        if (pass->item_count)
            vp_item_boxes(pass, &tile, boxes);
        double seconds = 0;
        for (int i = 0; i < pass->item_count; i++) {
            const double pixels = (double)vp_pixel_count(&boxes[i].extent);
            work += pixels / (double)vp_pixel_count(&pass->tile);
            const vp_op *op = pass->items[i].op;
            seconds += op && !op->step->copy ? 1e-9 * pixels * vp_cpu_model.nanoseconds(vp_kernel_op(op)) : 0;
        }
        *longest_tile_seconds = fmax(*longest_tile_seconds, seconds);
        free(boxes);
    }
    return work;
}

static int most_spills_at_once(const vp_plan *plan) {
    int most = 0;
    for (int now = 0; now < graph.count; now++) {
        int open = 0;
        for (int i = 0; i <= now; i++)
            open += vp_is_file(plan->stores[i].place) && !plan->stores[i].is_output &&
                    plan->stores[i].last_use >= now;
        most = (int)vp_max(most, open);
    }
    return most;
}

static void plan_repeated(const char *steps, int count, vastpix_shape shape, vp_place place,
                          const vp_backend_model *model, int64_t budget, vp_plan *plan) {
    vp_string text = {0};
    for (int i = 0; i < count; i++)
        vp_append(&text, "%s ", steps);
    if (!plan_job(text.text, shape, place, model, budget, plan))
        fail_msg("%d times '%s' does not fit", count, steps);
    free(text.text);
}

static void work_and_room_are_linear_in_the_steps(void **unused) {
    (void)unused;
    static const char *const steps[] = {
        "box normalize", "median threshold", "canny low=9 high=90",        "box size=201",
        "open size=501", "gaussian sigma=9", "fsdwt levels=5 cast type=u8"};
    static const vp_place places[] = {VP_HOST_PACKED, VP_FILE_RANDOM, VP_FILE_SEQUENTIAL};
    for (size_t i = 0; i < VP_COUNT(steps) * VP_COUNT(places) * 2; i++) {
        const char *text = steps[i / 2 / VP_COUNT(places)];
        const vp_place place = places[i / 2 % VP_COUNT(places)];
        const vastpix_shape shape = {
            .width = i % 2 ? 10000 : 3000, .height = i % 2 ? 10000 : 3000, .channels = 1, .type = VASTPIX_U8};
        vp_plan plan;
        double seconds;
        plan_repeated(text, 12, shape, place, &vp_cpu_model, 64 * VP_MIB, &plan);
        const double few = planned_work(&plan, &seconds);
        plan_repeated(text, 120, shape, place, &vp_cpu_model, 64 * VP_MIB, &plan);
        if (planned_work(&plan, &seconds) > 13 * few)
            fail_msg("'%s' in case %zu: %g times the work", text, i, planned_work(&plan, &seconds) / few);
        assert_in_range(most_spills_at_once(&plan), 0,
                        strstr(text, "fsdwt") || strstr(text, "canny") ? 3 : 2);
        plan_repeated(text, 120, shape, place, &vp_cuda_model, 64 * VP_MIB, &plan);
    }
}

static void no_tile_makes_a_cancel_wait(void **unused) {
    (void)unused;
    static const char *const steps[] = {"gaussian sigma=100", "bilateral sigma=200 range=9",
                                        "median size=1023", "box size=1023"};
    for (size_t i = 0; i < 2 * VP_COUNT(steps); i++) {
        vp_plan plan;
        double seconds;
        plan_repeated(steps[i / 2], i % 2 ? 20 : 1,
                      (vastpix_shape){.width = 4000, .height = 4000, .channels = 1, .type = VASTPIX_F32},
                      VP_HOST_PACKED, &vp_cpu_model, 512 * VP_MIB, &plan);
        planned_work(&plan, &seconds);
        if (seconds > 0.11)
            fail_msg("a tile of '%s' takes %g s", steps[i / 2], seconds);
    }
}

static void otsu_compares_exactly(void **unused) {
    (void)unused;
    /* The two splits tie, until one count differs by less than a double can see. */
    const uint64_t huge = (uint64_t)1 << 60;
    assert_int_equal(vp_otsu_split(&(vp_counted){.counts = (uint64_t[]){huge, huge, huge}, .bin_count = 3}),
                     0);
    assert_int_equal(
        vp_otsu_split(&(vp_counted){.counts = (uint64_t[]){huge, huge, huge + 1}, .bin_count = 3}), 1);
    assert_int_equal(
        vp_otsu_split(&(vp_counted){.counts = (uint64_t[]){huge + 1, huge, huge}, .bin_count = 3}), 0);
}

/* Each window has a program of its own, whose slots must fit the scratch that was planned for it. */
static void every_interpreted_window_is_right(void **unused) {
    (void)unused;
    uint64_t state = case_seed(1);
    vastpix_array input =
                      new_array((vastpix_shape){.width = 9, .height = 7, .channels = 1, .type = VASTPIX_F32}),
                  output = new_array(input.shape);
    for (int i = 0; i < 9 * 7; i++)
        ((float *)input.data)[i] = (float)random_below(&state, 1000);
    for (int width = 1; width <= 255; width++) {
        for (int height = 1; width * height <= 255; height++) {
            char text[64];
            snprintf(text, sizeof text, "median size=%dx%d border=reflect", width, height);
            vastpix_array expected = oracle(text, &input, NULL);
            vastpix_options options = options_for(backends, (vastpix_options){0});
            vastpix_error error;
            assert_ok(vastpix_filter(text, &input, &output, &options, &error), error);
            assert_memory_equal(output.data, expected.data, vp_shape_bytes(&input.shape));
            free(expected.data);
        }
    }
    free(input.data);
    free(output.data);
}

TEST_GROUP(planner, cmocka_unit_test(any_size_fits_the_budget),
           cmocka_unit_test(every_budget_from_the_least_works),
           cmocka_unit_test(work_and_room_are_linear_in_the_steps),
           cmocka_unit_test(no_tile_makes_a_cancel_wait), cmocka_unit_test(otsu_compares_exactly),
           cmocka_unit_test(every_interpreted_window_is_right));

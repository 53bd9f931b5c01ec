/* Pipeline text, or with IS_FORMULA a formula. What is accepted is run, and the kernels must equal the
 * references. */
#include "plan/lowering.h"

#include <stdlib.h>
#include <string.h>

enum {
    WIDTH = 70,
    HEIGHT = 3,
    MOST_RESULT_BYTES = 1 << 16,
    MOST_HALO = 40,
    MOST_AREA = 150,
    MOST_NODES = 12
};

/* The references are too slow for large windows. */
static bool is_quick(const vastpix_pipeline *pipeline, const vastpix_shape *shapes) {
    vp_arena arena;
    vp_graph graph = {0};
    vastpix_error error;
    vp_arena_init(&arena);
    bool quick = !vp_build_graph(pipeline, shapes, NULL, &arena, &graph, NULL, &error) &&
                 graph.count <= MOST_NODES && vp_shape_bytes(vp_result_shape(&graph)) <= MOST_RESULT_BYTES;
    for (int i = graph.input_count; quick && i < graph.count; i++) {
        const vp_op *op = graph.values[i].op;
        quick = op->halo_x <= MOST_HALO && op->params.size.width * op->params.size.height <= MOST_AREA;
    }
    vp_arena_clear(&arena);
    return quick;
}

static void run_twice(const vastpix_pipeline *pipeline, vastpix_type type) {
    static _Alignas(8) uint8_t samples[WIDTH * HEIGHT * 8], results[2][MOST_RESULT_BYTES];
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        vp_store(type, samples + i * vp_type_size(type), (i * i * 37 % 601 - 150) * (i % 9 ? 0.5 : 1e7));
    const vastpix_array input = vastpix_image(samples, type, WIDTH, HEIGHT, 1);
    vastpix_options options = {.size = sizeof options, .device = "cpu", .threads = 1, .input_count = 1};
    options.inputs = &(vastpix_input){.name = vastpix_pipeline_input(pipeline, 0), .array = &input};
    vastpix_shape shape;
    if (vastpix_pipeline_gives_rows(pipeline) ||
        vastpix_pipeline_shape(pipeline, &input.shape, &options, &shape, NULL) ||
        !is_quick(pipeline, (vastpix_shape[]){input.shape, input.shape}))
        return;
    vastpix_status statuses[2];
    for (int i = 0; i < 2; i++) {
        const vastpix_array output = vastpix_packed(results[i], shape);
        options.isa = i ? "scalar" : "portable";
        vastpix_error error;
        /* Only the samples show whether they can be a watershed's seeds. */
        if ((statuses[i] = vastpix_run(pipeline, &input, &output, &options, &error)) &&
            !strstr(error.message, "a seed is"))
            abort();
    }
    if (statuses[0] != statuses[1] ||
        (!statuses[0] && memcmp(results[0], results[1], vp_shape_bytes(&shape)) != 0))
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count) {
    static const char key[] = "code=";
    char *word = calloc(sizeof key + count, 1), *text = word ? word + strlen(key) : NULL;
    if (!word)
        return 0;
    memcpy(word, key, sizeof key);
    memcpy(text, bytes, count);
    const char *const words[] = {"expr", word, "other=b", count % 5 ? "type=f64" : "type=u8"};
    vastpix_pipeline *pipeline;
    if (!(IS_FORMULA ? vastpix_pipeline_from_words(words, VP_COUNT(words), &pipeline, NULL)
                     : vastpix_pipeline_parse(text, &pipeline, NULL)))
        run_twice(pipeline, (vastpix_type)(count % VP_TYPE_COUNT));
    vastpix_pipeline_free(pipeline);
    free(word);
    return 0;
}

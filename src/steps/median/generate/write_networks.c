/* Run by the build: writes the selection networks that the CPU's kernels compile. Its arguments are the files
 * for those of signals, of squares and of the cube. */
#include "base/sample.h"
#include "steps/median/program.h"

#include <stdio.h>
#include <stdlib.h>

enum { FIRST_WINDOW = 6, LAST_WINDOW = 63 };

static const char *const types[] = {"U8", "U16", "I16", "I32", "F32", "F64"};

static bool write_signal_networks(vp_string *text) {
    bool written = true;
    for (int window = FIRST_WINDOW; window <= LAST_WINDOW; window++) {
        vp_network_spec spec = vp_column_network(1, window, window / 2, window % 2 == 0, true);
        vp_append(text, "static void window_%d(const uint8_t *column, vec (*results)[3]) {\n", window);
        written = written && vp_write_network(&spec, text);
        vp_append(text, "}\n");
    }
    vp_append(text, "static const compiled_network signal_networks[] = {\n");
    for (int window = FIRST_WINDOW; window <= LAST_WINDOW; window++)
        vp_append(text, "[%d] = window_%d,\n", window, window);
    vp_append(text, "};\n");
    return written;
}

static bool write_square_networks(vp_string *text) {
    bool written = true;
    for (int side = 5; side <= 7; side += 2) {
        for (int type = 0; type < VP_TYPE_COUNT; type++) {
            vp_network_spec spec = {.window_width = side,
                                    .window_height = side,
                                    .tile_width = 1,
                                    .tile_height = VP_SQUARE_TILE_ROWS,
                                    .rank = side * side / 2,
                                    .with_largest = vp_is_float(type)};
            vp_append(text,
                      "#define TYPE %s\nstatic void square_%d_%d(const uint8_t *corner, int64_t stride, "
                      "int64_t step, "
                      "uint8_t *out, int64_t out_stride) {\n",
                      types[type], side, type);
            written = written && vp_write_network(&spec, text);
            vp_append(text, "}\n#undef TYPE\n");
        }
    }
    vp_append(text, "static const square_tile square_tiles[2][VP_TYPE_COUNT] = {\n");
    for (int i = 0; i < 2 * VP_TYPE_COUNT; i++)
        vp_append(text, "[%d][%d] = square_%d_%d,\n", i / VP_TYPE_COUNT, i % VP_TYPE_COUNT,
                  5 + i / VP_TYPE_COUNT * 2, i % VP_TYPE_COUNT);
    vp_append(text, "};\n");
    return written;
}

static bool write_cube_networks(vp_string *text) {
    bool written = true;
    for (int type = 0; type < VP_TYPE_COUNT; type++) {
        const vp_network_spec spec = {.window_width = 9,
                                      .window_height = 3,
                                      .tile_width = 1,
                                      .tile_height = VP_SQUARE_TILE_ROWS,
                                      .rank = 13,
                                      .with_largest = vp_is_float(type)};
        vp_append(text,
                  "#define TYPE %s\nstatic void cube_%d(const tile_places *places, int64_t at) {\nvec "
                  "results[%d];\n",
                  types[type], type, spec.tile_height);
        written = written && vp_write_network(&spec, text);
        vp_append(text, "STORE_RESULTS;\n}\n#undef TYPE\n");
    }
    vp_append(text,
              "static const cube_tile cube_tiles[] = {cube_0, cube_1, cube_2, cube_3, cube_4, cube_5};\n");
    return written;
}

static bool write_file(const char *path, bool (*write)(vp_string *text)) {
    vp_string text = {0};
    FILE *file = write(&text) && !text.failed ? fopen(path, "w") : NULL;
    bool written = file && fputs(text.text, file) >= 0;
    free(text.text);
    return file && !fclose(file) && written;
}

int main(int count, char **arguments) {
    return count != 4 || !write_file(arguments[1], write_signal_networks) ||
           !write_file(arguments[2], write_square_networks) || !write_file(arguments[3], write_cube_networks);
}

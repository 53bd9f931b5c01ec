/* Run by the build: writes the selection networks that the CPU's kernels compile. Its arguments are the files
 * for those of signals, and for those of 5x5. */
#include "cpu/program.h"

#include <stdio.h>
#include <stdlib.h>

enum { FIRST_WINDOW = 6, LAST_WINDOW = 63 };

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
    for (int rows = 1; rows <= 4; rows *= 4) {
        vp_append(text,
                  "INLINE void square_tile_%d(vp_block row, lane type, int64_t index, int64_t step) {\n",
                  rows);
        written = written && vp_write_network(&(vp_network_spec){5, 5, 1, rows, 12, false, true}, text);
        vp_append(text, "}\n");
    }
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
    return count != 3 || !write_file(arguments[1], write_signal_networks) ||
           !write_file(arguments[2], write_square_networks);
}

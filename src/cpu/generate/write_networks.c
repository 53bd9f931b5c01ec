/* Run by the build: writes the selection networks that kernels/compiled_networks.c compiles, to the file that
 * is named. */
#include "cpu/program.h"

#include <stdio.h>
#include <stdlib.h>

enum { FIRST_WINDOW = 6, LAST_WINDOW = 63 };

int main(int count, char **arguments) {
    vp_string text = {0};
    bool written = count == 2;
    for (int window = FIRST_WINDOW; window <= LAST_WINDOW; window++) {
        vp_network_spec spec = vp_column_network(1, window, window % 2 == 0, true);
        vp_append(&text, "static void window_%d(const uint8_t *column, vec (*results)[3]) {\n", window);
        written = written && vp_write_network(&spec, &text);
        vp_append(&text, "}\n");
    }
    vp_append(&text, "static const compiled_network signal_networks[] = {\n");
    for (int window = FIRST_WINDOW; window <= LAST_WINDOW; window++)
        vp_append(&text, "[%d] = window_%d,\n", window, window);
    vp_append(&text, "};\n");
    FILE *file = written && !text.failed ? fopen(arguments[1], "w") : NULL;
    written = file && fputs(text.text, file) >= 0;
    free(text.text);
    return file && !fclose(file) && written ? 0 : 1;
}

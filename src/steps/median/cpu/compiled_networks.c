/* The usual networks for f32 signals, compiled. The interpreter stores every gate's result, and stores are
 * what limits it; these keep most in registers. Narrower vectors gain too little for the time they take to
 * build. */
#include "steps/median/cpu/middle.h"

/* Works on one vector's width of a tile, and leaves the keys of each window's lower middle, upper
 * middle and largest sample in `results`. */
typedef void (*compiled_network)(const uint8_t *column, vec (*results)[3]);

#if VECTOR_BYTES >= 32
typedef vec Lane;
#define lower X86(min_epi32)
#define higher X86(max_epi32)
#define INPUT(x, y) (*(const vec *)(column + (int64_t)(y)*VP_SLOT_BYTES))
#define OUTPUT(x, y, low, high, largest) \
    (results[y][0] = (low), results[y][1] = (high), results[y][2] = (largest))
#include "signal_networks.inc"
#else
static const compiled_network signal_networks[1];
#endif

bool KERNEL(compiled_program)(const vp_program_run *run) {
    const vp_program program = *run->program;
    size_t window = program.window_height;
    if (run->type != VASTPIX_F32 || run->in != run->out || program.rank != program.window_height / 2 ||
        window >= VP_COUNT(signal_networks) || !signal_networks[window])
        return false;
    uint8_t *const rows = run->out;
    for (int64_t at = 0, end = (run->rows + program.window_height - 1) * VP_SLOT_BYTES; at < end;
         at += VECTOR_BYTES)
        store(rows + at, to_key(F32, load(rows + at)));
    for (int64_t y = 0; y < run->rows; y += program.tile) {
        for (uint8_t *column = rows + y * VP_SLOT_BYTES; column < rows + (y + 1) * VP_SLOT_BYTES;
             column += VECTOR_BYTES) {
            vec results[VP_MAX_TILE][3];
            signal_networks[window](column, results);
            for (int64_t i = 0; i < program.tile; i++)
                store(column + i * VP_SLOT_BYTES,
                      median_from_keys(F32, program.averages, results[i][0], results[i][1], results[i][2]));
        }
    }
    return true;
}

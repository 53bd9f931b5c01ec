/* Medians in three dimensions by selection networks, straight from the rows. A lane has a tile of outputs one
 * below the other. */
#include "steps/median/cpu/generated.h"

enum { MOST_ROWS = 16, MOST_COLUMNS = 343 };

/* Where a tile's inputs and outputs are. Rows beyond the block stand for its last. */
typedef struct {
    const uint8_t *rows[MOST_ROWS];
    uint8_t *out[MOST_ROWS];
    int64_t columns[MOST_COLUMNS]; /* the bytes from a row to each sample of the window in it and behind it */
} tile_places;

typedef void (*cube_tile)(const tile_places *places, int64_t at);

/* The outputs come last to first, so a row that stands for others ends with its own result. */
#define INPUT(x, y) EXPAND_AND_JOIN(input, TYPE)(places->rows[y] + places->columns[x] + at)
#define OUTPUT(x, y, low, high, largest) results[y] = median_from_keys(TYPE, false, low, high, largest)
#define STORE_RESULTS \
    UNROLLED \
    for (int y = VP_SQUARE_TILE_ROWS - 1; y >= 0; y--) \
    store(places->out[y] + at, results[y])
#include "cube_networks.inc"
#undef lower

/* A slot's last vectors may repeat the one before them. */
INLINE void interpret_tile(const vp_program *program, lane_type type, const tile_places *places,
                           uint8_t *slots, int64_t at, int64_t last) {
    uint8_t *slot = slots;
    for (int y = 0; y < program->window_height + program->tile - 1; y++) {
        for (int x = 0; x < program->window_width; x++, slot += VP_SLOT_BYTES) {
            const uint8_t *samples = places->rows[y] + places->columns[x];
            UNROLLED
            for (int64_t i = 0; i < VP_SLOT_BYTES; i += VECTOR_BYTES)
                store(slot + i, to_key(type, load(samples + vp_min(at + i, last))));
        }
    }
    interpret(program, key_kind(type), slots);
    for (int y = program->tile - 1; y >= 0; y--) {
        const vp_program_output output = program->outputs[y];
        for (int64_t i = 0; i < VP_SLOT_BYTES; i += VECTOR_BYTES)
            store(places->out[y] + vp_min(at + i, last),
                  median_from_keys(type, program->averages, load(slots + output.lower + i),
                                   load(slots + output.upper + i), load(slots + output.largest + i)));
    }
}

void KERNEL(volume_network)(const vp_block *block) {
    const vp_op *op = block->task->op;
    const vp_window size = op->params.size;
    const vp_network_spec spec = vp_volume_network(op);
    const vp_program *program = vp_find_program(&spec);
    const lane_type type = (lane_type)vp_clamp(op->input.type, U8, F64);
    const bool is_cube = size.width == 3 && size.height == 3 && size.depth == 3 && spec.rank == 13;
    const int64_t last = block->count * size_of(type) - VECTOR_BYTES;
    tile_places places;
    for (int64_t i = 0; i < spec.window_width; i++)
        places.columns[i] = block->a_planes[i % size.depth - op->halo_z] +
                            (i / size.depth - op->halo_x) * vp_pixel_bytes(&op->input);
    for (int64_t top = 0; top < block->rows; top += spec.tile_height) {
        for (int64_t y = 0; y < MOST_ROWS; y++) {
            places.rows[y] =
                block->a + (vp_min(top + y, block->rows + size.height - 2) - op->halo_y) * block->a_stride;
            places.out[y] = block->out + vp_min(top + y, block->rows - 1) * block->out_stride;
        }
        for (int64_t at = 0; at < last + VECTOR_BYTES; at += is_cube ? VECTOR_BYTES : VP_SLOT_BYTES) {
            if (is_cube)
                cube_tiles[type](&places, vp_min(at, last));
            else
                WITH_CONSTANT_TYPE(type, interpret_tile(program, TYPE, &places, block->spare, at, last))
        }
    }
}

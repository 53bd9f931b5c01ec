/* A formula that fits in registers. */
#include "cell.cuh"
#include "formula.cuh"

struct Place {
    const vp_kernel_args &args;
    const TileA &tile_a;
    const TileB &tile_b;
    int row, sample;
    i64 x, y;

    DEVICE A a(int dx, int dy, int /* dz */) const {
        return tile_a.at(row + dy, sample + dx * STEP);
    }

    DEVICE B b(int dx, int dy, int /* dz */) const {
        return tile_b.at(row + dy, sample + dx * STEP);
    }
};

DEVICE Out formula([[maybe_unused]] const Place &at){GENERATED}

COMPUTE {
    const i64 first_pixel = (cell.x < 0 ? cell.x - (STEP - 1) : cell.x) / STEP;
    const auto first_channel = (u32)(cell.x - first_pixel * STEP);
    FOR_EACH_OUTPUT(row, sample, 1) {
        const i64 x = first_pixel + (STEP == 1 ? sample : (first_channel + sample) / STEP);
        out.set(row, sample, formula(Place{args, a, b, row, sample, x, cell.y + row}));
    }
}

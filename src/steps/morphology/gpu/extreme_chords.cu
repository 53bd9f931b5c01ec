/* erode and dilate with a large disc or cross, which is a stack of ever taller, narrower rectangles. Each
 * joins the result so far, which is then widened by as much as the next is narrower.
 *
 * A block has `run` outputs of one row and channel, and ITEMS columns a thread, the halo included. VOLUME:
 * `constants` has the chords of a ball. */
#include "extreme.cuh"

using A = SampleType<A_TYPE>;
constexpr int SPAN = ITEMS * THREADS;

KERNEL {
    __shared__ Key<A> shared[SPAN];
    const vp_plane &a = args.a, &out = args.out;
    const int radius = -args.window_x, channel = (int)(blockIdx.x % args.channels);
    const u32 across = ((u32)(out.x1 - out.x0) + args.run - 1) / args.run, place = blockIdx.x / args.channels;
    const i64 left = out.x0 + (i64)(place % across) * args.run - radius, y = out.y0 + place / across;
    const Key<A> constant = ranked((A)args.border_value);
    u64 tops[ITEMS]; /* 0 for a column of constants */
    Key<A> results[ITEMS];
    FOR_EACH_ITEM(i, at) {
        const i64 x = border_index(args.border, smaller(left + at, out.x1 + radius - 1), args.width);
        tops[i] = x < 0 ? 0 : address_of(a, x, a.y0, channel);
        results[i] = WORST<A>;
    }
    auto join = [&](int dy, int dz) {
        const i64 row = border_index(args.row_border, y + dy, args.height),
                  planes = VOLUME ? planes_to(args, own_z(args) + dz) : 0;
        const u64 offset = (row - a.y0) * a.row_stride + (u64)planes * a.z_stride;
        FOR_EACH_ITEM(i, at)
            results[i] =
                max(results[i],
                    row < 0 || planes == NO_PLANE || !tops[i] ? constant : ranked(load<A>(tops[i] + offset)));
    };
    auto widen = [&](int narrower) {
        if (!narrower)
            return;
        __syncthreads();
        FOR_EACH_ITEM(i, at)
            shared[at] = results[i];
        __syncthreads();
        for (int dx = 1; dx <= narrower; dx++)
            FOR_EACH_ITEM(i, at) {
                results[i] = max(results[i], max(shared[max(at - dx, 0)], shared[min(at + dx, SPAN - 1)]));
            }
    };
    /* As vp_chord. */
    struct Chord {
        int dy, dz, half;
    };
    for (const auto *chord = reinterpret_cast<const Chord *>(args.constants); VOLUME && chord->half >= 0;
         chord++) {
        join(chord->dy, chord->dz);
        widen(chord->half - max(chord[1].half, 0));
    }
    for (int dy = 0, half = radius; dy <= (VOLUME ? -1 : radius); dy++) {
        join(-dy, 0);
        join(dy, 0);
        int narrower = 0;
        while (half > 0 && !holds(radius, half, dy + 1))
            half--, narrower++;
        widen(narrower);
    }
    FOR_EACH_ITEM(i, at) {
        if (at >= radius && at < SPAN - radius && left + at < out.x1)
            store<A>(address_of(out, left + at, y, channel),
                     is_blank(args, left + at, y) ? 0 : unranked<A>(results[i]));
    }
}

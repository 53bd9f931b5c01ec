/* A formula that reaches too far for registers, or is too long to be repeated for each sample of a cell. It
 * is either GENERATED, or with SLOTS interpreted from the terms in `constants`, because compiling it would
 * take minutes. With STAGES, their room holds the planes of any number of arrays, and numbers[0] is the value
 * beyond a constant border. */
#include "window.cuh"

#include "formula.cuh"

template <bool rim> struct Place {
    const vp_kernel_args &args;
    const Windows<rim> &windows;
    int output;
    i64 x, y;

    DEVICE A a(int dx, int dy, int dz) const {
        return rim ? sample_anywhere(args, args.a, (A)args.border_value, x + dx, y + dy, dz,
                                     windows.channel[output])
                   : windows.at(output, dx, dy, dz);
    }

    DEVICE B b(int dx, int dy, int dz) const {
        const auto constant = (B)args.b_border_value;
        return rim ? sample_anywhere(args, args.b, constant, x + dx, y + dy, dz, windows.channel[output])
                   : windows.read(args.b, constant, output, dx, dy, dz);
    }

    /* `channel` is as in vp_read. */
    template <class T> DEVICE T read(int array, int channel, int dx, int dy, int dz) const {
        const vp_plane &plane = reinterpret_cast<const vp_plane *>(&args + 1)[array];
        channel = channel ? channel - 1 : windows.channel[output];
        if (rim)
            return sample_anywhere(args, plane, stored<T>(args.numbers[0]), x + dx, y + dy, dz, channel);
        return load<T>(address_of(plane, x + dx, y + dy, channel) +
                       (VOLUME && dz ? planes_to(args, own_z(args) + dz) * plane.z_stride : 0));
    }
};

#if SLOTS
/* As in expr/formula.h. */
struct Term {
    Do operation;
    int lane_type, operands[3], slot;
    i64 value, low, high;
};
enum { F32_LANE = 4, F64_LANE };

/* Every integer is held as i64, and every real as the bits of an f64. */
template <class T> DEVICE i64 held(T value) {
    if constexpr (is_real<T>)
        return __double_as_longlong(value);
    else
        return (i64)value;
}

template <Do what = Do::NEGATE> DEVICE i64 apply(Do wanted, int lane, i64 a, i64 b) {
    if constexpr (what < Do::UNEQUAL)
        if (wanted != what)
            return apply<(Do)((int)what + 1)>(wanted, lane, a, b);
    const f64 x = __longlong_as_double(a), y = __longlong_as_double(b);
    return lane == F32_LANE   ? held(operate<what>((f32)x, (f32)y))
           : lane == F64_LANE ? held(operate<what>(x, y))
                              : held(operate<what>(a, b));
}

template <class T> DEVICE i64 in_lane(int lane, T value) {
    return lane == F32_LANE ? held((f32)value) : lane == F64_LANE ? held((f64)value) : (i64)value;
}

DEVICE bool is_real_lane(int lane) {
    return lane == F32_LANE || lane == F64_LANE;
}

template <int type = 0, class Place> DEVICE i64 sample_of(const Place &at, const Term &term) {
    const int *offsets = term.operands;
#ifdef STAGES
    if constexpr (type < F64_LANE)
        if (term.value >> 32 != type)
            return sample_of<type + 1>(at, term);
    return held(at.template read<SampleType<type>>((u16)term.value, (u16)(term.value >> 16), offsets[0],
                                                   offsets[1], offsets[2]));
#else
    return term.operation == Do::A ? held(at.a(offsets[0], offsets[1], offsets[2]))
                                   : held(at.b(offsets[0], offsets[1], offsets[2]));
#endif
}

/* Terms that are the same everywhere take no slot. */
template <class Place> DEVICE i64 value_of(const Place &at, const Term &term, const i64 *slots) {
    switch (term.operation) {
    case Do::CONSTANT: return term.value;
    case Do::NUMBER: return number_of<i64>(at.args, term.operands[0]);
    case Do::WIDTH: return at.args.width;
    case Do::HEIGHT: return at.args.height;
    case Do::DEPTH: return at.args.volume.depth;
    default: return slots[term.slot];
    }
}

template <class Place> DEVICE Out formula(const Place &at) {
    const Term *const terms = reinterpret_cast<const Term *>(at.args.constants), *term = terms;
    i64 slots[SLOTS];
    for (; term < terms + own_args<int>(at.args); term++) {
        const int *operands = term->operands;
        auto operand = [&](int k) { return value_of(at, terms[operands[k]], slots); };
        const Do operation = term->operation;
        if (operation == Do::A || operation == Do::B) {
            slots[term->slot] = sample_of(at, *term);
        } else if (operation >= Do::X && operation <= Do::Z) {
            slots[term->slot] = operation == Do::X ? at.x : operation == Do::Y ? at.y : own_z(at.args);
        } else if (operation == Do::CONVERT) {
            slots[term->slot] = is_real_lane(terms[operands[0]].lane_type)
                                    ? in_lane(term->lane_type, __longlong_as_double(operand(0)))
                                    : in_lane(term->lane_type, operand(0));
        } else if (operation == Do::SELECT) {
            slots[term->slot] = operand(operand(0) ? 1 : 2);
        } else if (operation > Do::CONVERT) {
            slots[term->slot] =
                apply(operation, terms[operands[0]].lane_type, operand(0), operand(operation >= Do::ADD));
        }
    }
    const i64 result = value_of(at, term[-1], slots);
    return is_real_lane(term[-1].lane_type) ? stored<Out>(__longlong_as_double(result)) : stored<Out>(result);
}
#else
template <class Place>
DEVICE Out formula([[maybe_unused]] const Place &at){GENERATED}
#endif

DEVICE void prepare(const vp_kernel_args & /* args */) {
}

FILTER {
    FOR_EACH_OUTPUT(i)
        results[i] = formula(Place<rim>{args, windows, i, windows.x[i], windows.y});
}

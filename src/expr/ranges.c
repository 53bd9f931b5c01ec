#include "expr/ranges.h"

__extension__ typedef __int128 wide;

typedef struct {
    wide low, high;
} bounds;

static bounds including(bounds range, wide value) {
    return (bounds){value < range.low ? value : range.low, value > range.high ? value : range.high};
}

static wide apply(vp_operation operation, wide a, wide b) {
    switch (operation) {
    case VP_DO_ADD: return a + b;
    case VP_DO_SUBTRACT: return a - b;
    case VP_DO_MULTIPLY: return a * b;
    case VP_DO_FLOOR_DIVIDE: return a / b - (a % b < 0);
    case VP_DO_SHIFT_LEFT: return a * ((wide)1 << b);
    case VP_DO_SHIFT_RIGHT: return a >> b;
    case VP_DO_MIN: return a < b ? a : b;
    default: return a > b ? a : b;
    }
}

/* For an operation that is monotonic in each operand. */
static bounds from_corners(vp_operation operation, bounds a, bounds b) {
    wide first = apply(operation, a.low, b.low);
    bounds range = including((bounds){first, first}, apply(operation, a.low, b.high));
    return including(including(range, apply(operation, a.high, b.low)), apply(operation, a.high, b.high));
}

static bounds of_shift(vp_operation operation, bounds a, bounds count) {
    if (count.low >= 0 && count.high <= 63)
        return from_corners(operation, a, count);
    /* A count out of range shifts every bit out. */
    wide most = count.high < 0 ? 0 : count.high > 63 ? 63 : count.high;
    return including(including(from_corners(operation, a, (bounds){0, most}), 0), a.low < 0 ? -1 : 0);
}

static bounds of_bits(vp_operation operation, bounds a, bounds b) {
    if (operation == VP_DO_AND && (a.low >= 0 || b.low >= 0))
        return (bounds){0, b.low < 0 || (a.low >= 0 && a.high < b.high) ? a.high : b.high};
    bounds both = including(including(a, b.low), b.high);
    wide power = 1;
    while (power <= both.high || -power > both.low)
        power *= 2;
    return (bounds){both.low < 0 ? -power : 0, power - 1};
}

static bounds bounds_of(vp_operation operation, bounds a, bounds b, bounds c) {
    wide largest = -a.low > a.high ? -a.low : a.high;
    switch (operation) {
    case VP_DO_NEGATE: return (bounds){-a.high, -a.low};
    case VP_DO_ABS: return (bounds){0, largest};
    case VP_DO_FLOOR_DIVIDE: return b.low > 0 ? from_corners(operation, a, b) : (bounds){-largest, largest};
    case VP_DO_MODULO: return (bounds){b.low < 0 ? b.low + 1 : 0, b.high > 0 ? b.high - 1 : 0};
    case VP_DO_SHIFT_LEFT:
    case VP_DO_SHIFT_RIGHT: return of_shift(operation, a, b);
    case VP_DO_AND:
    case VP_DO_OR:
    case VP_DO_XOR: return of_bits(operation, a, b);
    case VP_DO_SELECT: return including(including(b, c.low), c.high);
    default: return vp_is_comparison(operation) ? (bounds){0, 1} : from_corners(operation, a, b);
    }
}

void vp_find_bounds(vp_term *term, const vp_term *a, const vp_term *b, const vp_term *c) {
    bounds range = bounds_of(term->operation, (bounds){a->low, a->high}, (bounds){b->low, b->high},
                             (bounds){c->low, c->high});
    bool may_wrap = range.low < INT64_MIN || range.high > INT64_MAX;
    term->low = may_wrap ? INT64_MIN : (int64_t)range.low;
    term->high = may_wrap ? INT64_MAX : (int64_t)range.high;
}

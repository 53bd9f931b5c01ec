/* exp, log, pow, sin, cos and atan2, for both devices. They use only IEEE 754's basic operations, so their
 * bits are the same everywhere. But for vp_far_sine they have no branches, so that a compiler can put them
 * into vectors.
 *
 * Whoever includes this defines VP_ON_BOTH, vp_word and INFINITY. It has no guard, because each formula of a
 * chain on the GPU includes it in a namespace of its own. */

typedef union {
    double real;
    vp_word bits;
} vp_real_bits;

VP_ON_BOTH vp_word vp_bits_of(double real) {
    vp_real_bits both;
    both.real = real;
    return both.bits;
}

VP_ON_BOTH double vp_real_of(vp_word bits) {
    vp_real_bits both;
    both.bits = bits;
    return both.real;
}

VP_ON_BOTH double vp_size_of(double x) {
    return vp_real_of(vp_bits_of(x) << 1 >> 1);
}

/* `x`, negated if `sign` has its sign bit set. */
VP_ON_BOTH double vp_signed_by(double x, vp_word sign) {
    return vp_real_of(vp_bits_of(x) ^ sign >> 63 << 63);
}

/* Adding this rounds a number below 2^51 to a whole one, which is then the low bits of the sum. */
#define VP_ROUNDER 0x1.8p52
#define VP_NOT_A_NUMBER vp_real_of(0x7FF8000000000000ULL)

/* ln 2 in two parts, of which the first can be multiplied exactly; and pi / 2 in two. */
#define VP_LN2_HIGH 0x1.62e42feep-1
#define VP_LN2_LOW 0x1.a39ef35793c76p-33
#define VP_RIGHT_ANGLE 0x1.921fb54442d18p+0
#define VP_RIGHT_ANGLE_LOW 0x1.1a62633145c07p-54

/* A number with twice the digits. */
typedef struct {
    double high, low;
} vp_long_real;

VP_ON_BOTH vp_long_real vp_exact_sum(double a, double b) {
    const double sum = a + b, part = sum - a;
    const vp_long_real result = {sum, (a - (sum - part)) + (b - part)};
    return result;
}

/* Each factor is cut in two halves, whose products are exact but for the least. */
VP_ON_BOTH vp_long_real vp_long_product(double a, double b) {
    const double a_high = vp_real_of(vp_bits_of(a) >> 27 << 27),
                 b_high = vp_real_of(vp_bits_of(b) >> 27 << 27);
    const double a_low = a - a_high, b_low = b - b_high, product = a * b;
    const vp_long_real result = {product, (((a_high * b_high - product) + a_high * b_low) + a_low * b_high) +
                                              a_low * b_low};
    return result;
}

/* Four terms of a series in x, and then the rest. */
VP_ON_BOTH double vp_power_series(double x, double a, double b, double c, double d, double rest) {
    return a + x * (b + x * (c + x * (d + x * rest)));
}

/* Four terms of 1 / n + x / (n + 2) + ..., and then the rest. */
VP_ON_BOTH double vp_odd_series(double x, double n, double rest) {
    return vp_power_series(x, 1 / n, 1 / (n + 2), 1 / (n + 4), 1 / (n + 6), rest);
}

VP_ON_BOTH double vp_power_of_two(double whole) {
    return vp_real_of(vp_bits_of(whole + (VP_ROUNDER + 1023)) << 52);
}

VP_ON_BOTH double vp_long_exp(double high, double low) {
    const double x = high < -750 ? -750 : high > 750 ? 750 : high;
    const double twos = (x * 0x1.71547652b82fep0 + VP_ROUNDER) - VP_ROUNDER,
                 half = (twos * 0.5 + VP_ROUNDER) - VP_ROUNDER;
    const double r = (x - twos * VP_LN2_HIGH) + ((x == high ? low : 0) - twos * VP_LN2_LOW);
    double sum = vp_power_series(r, 1 / 3628800.0, 1 / 39916800.0, 1 / 479001600.0, 1 / 6227020800.0,
                                 1 / 87178291200.0);
    sum = vp_power_series(r, 1 / 720.0, 1 / 5040.0, 1 / 40320.0, 1 / 362880.0, sum);
    sum = vp_power_series(r, 1 / 2.0, 1 / 6.0, 1 / 24.0, 1 / 120.0, sum);
    return (1 + (r + r * r * sum)) * vp_power_of_two(half) * vp_power_of_two(twos - half);
}

VP_ON_BOTH double vp_formula_exp(double x) {
    return vp_long_exp(x, 0);
}

/* For a finite x above 0. With x = 2^k (1 + s) / (1 - s), it is k ln 2 + 2 s + 2 s^3 / 3 + ... */
VP_ON_BOTH vp_long_real vp_long_log(double x) {
    const vp_word root_of_half = 0x3FE6A09E667F3BCDULL, one = 0x3FF0000000000000ULL;
    const vp_word bits = vp_bits_of(x < 0x1p-1000 ? x * 0x1p100 : x) + (one - root_of_half);
    const double k =
        vp_real_of(vp_bits_of(0x1p52) | bits >> 52) - (x < 0x1p-1000 ? 0x1p52 + 1123 : 0x1p52 + 1023);
    const double m = vp_real_of((bits << 12 >> 12) + root_of_half), above = m - 1;
    const vp_long_real below = vp_exact_sum(m, 1);
    const double s = above / below.high;
    const vp_long_real back = vp_long_product(s, below.high), square = vp_long_product(s, s),
                       cube = vp_long_product(square.high, s);
    const double s_low = (((above - back.high) - back.low) - s * below.low) / below.high, z = square.high;
    const vp_long_real third = vp_long_product(cube.high, 2 / 3.0);
    const double third_low =
        third.low + cube.high * 0x1.5555555555555p-55 + (cube.low + square.low * s) * (2 / 3.0);
    const double rest =
        2 * cube.high * z * vp_odd_series(z, 5, vp_odd_series(z, 13, vp_odd_series(z, 21, 0)));
    const vp_long_real first = vp_exact_sum(k * VP_LN2_HIGH, 2 * s),
                       second = vp_exact_sum(first.high, third.high);
    return vp_exact_sum(second.high,
                        (((first.low + second.low) + 2 * s_low * (1 + z + z * z)) + third_low + rest) +
                            k * VP_LN2_LOW);
}

VP_ON_BOTH double vp_formula_log(double x) {
    const double logarithm = vp_long_log(x).high;
    return x == 0 ? -INFINITY : x < 0 ? VP_NOT_A_NUMBER : x < INFINITY ? logarithm : x;
}

/* The special cases are those of C. */
VP_ON_BOTH double vp_formula_pow(double x, double y) {
    const double base = vp_size_of(x), power = vp_size_of(y), half = power * 0.5;
    const vp_long_real logarithm = vp_long_log(base), product = vp_long_product(logarithm.high, y);
    const double usual = vp_long_exp(product.high, product.low + logarithm.low * y);
    const double extreme = (base < 1) == (y < 0) ? INFINITY : 0;
    const double size = base == 1                                                  ? 1
                        : ((base == 0) | (base == INFINITY) | (power == INFINITY)) ? extreme
                                                                                   : usual;
    const double whole = power < 0x1p52 ? (power + 0x1p52) - 0x1p52 : power,
                 whole_half = half < 0x1p52 ? (half + 0x1p52) - 0x1p52 : half;
    const double result =
        ((whole == power) & (whole_half != half)) ? vp_signed_by(size, vp_bits_of(x)) : size;
    const double checked =
        (x != x) | (y != y) | ((x < 0) & (x > -INFINITY) & (whole != power)) ? VP_NOT_A_NUMBER : result;
    return ((y == 0) | (x == 1)) ? 1 : checked;
}

/* The sine of `r`, within a half of a right angle, plus so many right angles. */
VP_ON_BOTH double vp_sine_in_quadrant(double r, vp_word quadrant) {
    const double z = -r * r;
    double odd =
        vp_power_series(z, 1 / 39916800.0, 1 / 6227020800.0, 1 / 1307674368000.0, 1 / 355687428096000.0, 0);
    double even = vp_power_series(z, 1 / 479001600.0, 1 / 87178291200.0, 1 / 20922789888000.0,
                                  1 / 6402373705728000.0, 0);
    odd = r + r * z * vp_power_series(z, 1 / 6.0, 1 / 120.0, 1 / 5040.0, 1 / 362880.0, odd);
    even = 1 + (z * 0.5 + z * z * vp_power_series(z, 1 / 24.0, 1 / 720.0, 1 / 40320.0, 1 / 3628800.0, even));
    const vp_word is_odd = 0 - (quadrant & 1);
    return vp_signed_by(vp_real_of((vp_bits_of(even) & is_odd) | (vp_bits_of(odd) & ~is_odd)),
                        quadrant << 62);
}

/* The two functions below give the sine, or with a `lead` of 1 the cosine. This is where the first ends. */
#define VP_FAR_ANGLE 0x1p20

/* A right angle is taken off in four parts. The first three have 33 bits, so that their multiples are exact.
 */
VP_ON_BOTH double vp_near_sine(double x, int lead) {
    const double angle = vp_size_of(x), rounded = angle * 0x1.45f306dc9c883p-1 + VP_ROUNDER,
                 k = rounded - VP_ROUNDER;
    const vp_long_real first = vp_exact_sum(angle - k * 0x1.921fb54400000p+0, -k * 0x1.0b4611a600000p-34);
    const vp_long_real second = vp_exact_sum(first.high, -k * 0x1.3198a2e000000p-69);
    const double r = second.high + ((first.low + second.low) - k * 0x1.b839a252049c1p-104);
    return vp_signed_by(vp_sine_in_quadrant(r, vp_bits_of(rounded) + lead), lead ? 0 : vp_bits_of(x));
}

/* The digits of x are multiplied by the 192 bits of 2 / pi that leave a fraction of a turn (Payne and Hanek,
 * 1983). */
VP_ON_BOTH double vp_far_sine(double x, int lead) {
    static const unsigned two_over_pi[] = {
        0,          0,          0xA2F9836E, 0x4E441529, 0xFC2757D1, 0xF534DDC0, 0xDB629599, 0x3C439041,
        0xFE5163AB, 0xDEBBC561, 0xB7246E3A, 0x424DD2E0, 0x06492EEA, 0x09D1921C, 0xFE1DEB1C, 0xB129A73E,
        0xE88235F5, 0x2EBB4484, 0xE99C7026, 0xB45F7E41, 0x3991D639, 0x835339F4, 0x9C845F8B, 0xBDF9283B,
        0x1FF897FF, 0xDE05980F, 0xEF2F118B, 0x5A0A6D1F, 0x6D367ECF, 0x27CB09B7, 0x4F463F66, 0x9E5FEA2D,
        0x7527BAC7, 0xEBE5F17B, 0x3D0739F7, 0x8A5292EA, 0x6BFB5FB1, 0x1F8D5D08, 0x56033046, 0xFC7B6BAB};
    if (!(vp_size_of(x) < INFINITY))
        return VP_NOT_A_NUMBER;
    const vp_word digits = vp_bits_of(x) << 12 >> 12 | 1ULL << 52, limb = 0xFFFFFFFFULL;
    const int skipped = (int)(vp_bits_of(x) << 1 >> 53) - 1075 - 2 + 64;
    vp_word product[6], carry = 0, before = 0;
    for (int i = 0; i < 6; i++) {
        const unsigned *words = &two_over_pi[skipped / 32 + 5 - i];
        const vp_word factor = ((vp_word)words[0] << 32 | words[1]) << skipped % 32 >> 32,
                      low = factor * (digits & limb);
        carry += (low & limb) + before * (digits >> 32);
        product[i] = carry & limb;
        carry = (carry >> 32) + (low >> 32);
        before = factor;
    }
    const vp_word rounds_up = product[5] >> 29 & 1, quadrant = (product[5] >> 30) + rounds_up;
    vp_long_real turn = {0, 0};
    for (int i = 5; i >= 0; i--) {
        const double digit =
            i < 5 ? (double)product[i] : (double)(product[i] & limb >> 2) - 0x1p30 * (double)rounds_up;
        const vp_long_real sum = vp_exact_sum(turn.high, digit * vp_power_of_two(32 * i - 190));
        turn.high = sum.high;
        turn.low += sum.low;
    }
    const vp_long_real angle = vp_long_product(turn.high, VP_RIGHT_ANGLE);
    const double r = angle.high + (angle.low + turn.high * VP_RIGHT_ANGLE_LOW + turn.low * VP_RIGHT_ANGLE);
    return vp_signed_by(vp_sine_in_quadrant(r, quadrant + lead), lead ? 0 : vp_bits_of(x));
}

VP_ON_BOTH double vp_formula_sine(double x, int lead) {
    return vp_size_of(x) < VP_FAR_ANGLE ? vp_near_sine(x, lead) : vp_far_sine(x, lead);
}

/* The series is for a tangent of at most a half; a greater one is turned back by half a right angle. */
VP_ON_BOTH double vp_formula_atan2(double y, double x) {
    const double across = vp_size_of(x), up = vp_size_of(y), greater = up > across ? up : across;
    const double scale = greater > 0x1p1000 ? 0.25 : 1, most = greater * scale,
                 least = (up > across ? across : up) * scale;
    const double halves = ((least > 0.5 * most) | (least == INFINITY)) ? 0.5 : 0;
    const double ratio = (halves > 0 ? least - most : least) / (halves > 0 ? least + most : most);
    const double t = least == most ? 0 : ratio, z = -t * t;
    const double rest = vp_odd_series(z, 27, vp_odd_series(z, 35, vp_odd_series(z, 43, 1 / 51.0)));
    const double small = t + t * z * vp_odd_series(z, 3, vp_odd_series(z, 11, vp_odd_series(z, 19, rest)));
    const double in_quadrant = up > across ? 1 - halves : halves, turned = up > across ? -small : small;
    const double rights = 1 + vp_signed_by(in_quadrant - 1, vp_bits_of(x));
    const double angle =
        rights * VP_RIGHT_ANGLE + (vp_signed_by(turned, vp_bits_of(x)) + rights * VP_RIGHT_ANGLE_LOW);
    return ((x != x) | (y != y)) ? VP_NOT_A_NUMBER : vp_signed_by(angle, vp_bits_of(y));
}

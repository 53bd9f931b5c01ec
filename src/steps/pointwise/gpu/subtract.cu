/* DISTANCE: the absolute difference. Without HAS_B, numbers[0] is subtracted. */
#include "cell.cuh"

/* Each of these rounds only where the output would. */
using Difference =
    Choose<same<A, f32> && same<B, f32> && same<Out, f32>, f32,
           Choose<is_real<A> || is_real<B>, f64, Choose<same<A, i32> || same<B, i32>, i64, i32>>>;

COMPUTE {
    if constexpr (same<A, u8> && same<B, u8> && same<Out, u8> && HAS_B && DISTANCE) {
        FOR_EACH_OUTPUT(row, sample, 4) {
            out.set_word(row, sample, __vabsdiffu4(a.word(row, sample), b.word(row, sample)));
        }
    } else {
        const auto number = (Difference)args.numbers[0];
        FOR_EACH_OUTPUT(row, sample, 1) {
            Difference difference =
                (Difference)a.at(row, sample) - (HAS_B ? (Difference)b.at(row, sample) : number);
            out.set(row, sample, stored<Out>(DISTANCE ? absolute(difference) : difference));
        }
    }
}

/* A line of box on whole numbers: each sum is the one before, plus what enters the window, minus what leaves.
 */
#include "line.cuh"
#include "sums.cuh"

FILTER {
    auto plus = [](Sum a, Sum b) { return a + b; };
    auto value_of = [](A sample) { return widened<Sum>(sample); };
    Sum carried = line.reduce((Sum)0, 0, line.window - 1, value_of, plus);
    for (int base = 0; base < line.count; base += BATCH * TEAM) {
        Sum changes[BATCH];
        FOR_EACH_TURN(turn, k, base) {
            const int within = smaller(k, line.count - 1);
            const Sum leaving = value_of(line.at(larger(within - 1, 0)));
            changes[turn] = value_of(line.at(within + line.window - 1)) - (k ? leaving : 0);
        }
        FOR_EACH_TURN(turn, k, base) {
            line.finish(k, finish<Out>(line.args,
                                       line.scan(k < line.count ? changes[turn] : 0, carried, false, plus)));
        }
    }
}

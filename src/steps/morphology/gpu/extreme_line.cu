/* A line of erode or dilate, after van Herk. A run is no longer than the window, so every window of it is an
 * end of the first one, and a start of what follows that. The ends are found first, and wait in the output.
 */
#include "extreme.cuh"
#include "line.cuh"

FILTER {
    using K = Key<A>;
    auto better = [](K a, K b) { return max(a, b); };
    auto rank = [](A sample) { return ranked(sample); };
    K carried = line.reduce(WORST<A>, line.count, line.window, rank, better), keys[BATCH], ends[BATCH];
    for (int base = (line.count - 1) / (BATCH * TEAM) * (BATCH * TEAM); base >= 0; base -= BATCH * TEAM) {
        FOR_EACH_TURN(turn, k, base)
            keys[turn] = k < line.count ? rank(line.at(k)) : WORST<A>;
        UNROLLED
        for (int turn = BATCH - 1; turn >= 0; turn--) {
            const int k = base + turn * TEAM + line.member;
            if (base + turn * TEAM >= line.count)
                continue;
            const K end = line.scan(keys[turn], carried, true, better);
            if (k < line.count)
                line.output(k) = unranked<A>(end);
        }
    }
    carried = WORST<A>;
    for (int base = 0; base < line.count; base += BATCH * TEAM) {
        FOR_EACH_TURN(turn, k, base) {
            keys[turn] = k < line.count ? rank(line.at(k + line.window - 1)) : WORST<A>;
            ends[turn] = k < line.count ? rank(line.output(k)) : WORST<A>;
        }
        FOR_EACH_TURN(turn, k, base) {
            if (base + turn * TEAM < line.count)
                line.finish(k,
                            unranked<A>(better(ends[turn], line.scan(keys[turn], carried, false, better))));
        }
    }
}

/* Looking for a vp_suspects among samples that are loaded anyway.
 *
 * With WATCHES, which is 1 for suspects above the limit and -1 for those below, a kernel shows every sample
 * of its windows to a Lookout, and ends with `report`. `b` is then the word to set, and `b_border_value` the
 * limit. */
#pragma once
#include "prelude.cuh"

#ifndef WATCHES
#define WATCHES 0
#endif

template <class T, bool looks_above = (WATCHES > 0)> struct Lookout {
    /* Narrow integers are turned so that the suspects are the least, and taken as the top bits of pairs. */
    static constexpr u32 TURN = (looks_above ? ~0U : 0) ^ (same<T, i16> ? 0x80008000U : 0);
    T limit;
    u32 least = ~0U;
    bool found = false;

    DEVICE void see(T sample) {
        found |= looks_above ? !(sample < limit) : !(sample > limit);
    }

    template <int count> DEVICE void see_words(const u32 (&words)[count]) {
        if constexpr (sizeof(T) <= 2) {
            UNROLLED
            for (const u32 word : words)
                least =
                    __vminu2(least, sizeof(T) == 2 ? word ^ TURN : __vminu2(word ^ TURN, (word ^ TURN) << 8));
        } else {
            UNROLLED
            for (int i = 0; i < count; i += sizeof(T) / 4) {
                const union {
                    u32 words[2];
                    T sample;
                } both = {{words[i], words[i + sizeof(T) / 8]}};
                see(both.sample);
            }
        }
    }

    DEVICE bool has_found() const {
        if constexpr (sizeof(T) <= 2)
            return found || smaller(least >> 16, least & 0xFFFF) >> (16 - 8 * sizeof(T)) <=
                                (((u32)limit ^ TURN) & ((1U << 8 * sizeof(T)) - 1));
        return found;
    }

    DEVICE void report(const vp_kernel_args &args) const {
        if (has_found())
            store<u32>(args.b.address, 1);
    }
};

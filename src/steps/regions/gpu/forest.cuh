/* Union-find, with the lowest node of a tree as its root. */
#pragma once

#include "prelude.cuh"

/* Many threads may change it at once. `Parents` says where the parent `of` a node lies, and whether that
 * IS_SHARED memory. */
template <class Parents> struct Forest {
    Parents parents;

    DEVICE u32 *parent(u32 node) const {
        return parents.of(node);
    }

    DEVICE u32 read(u32 node) const {
#if __CUDA_ARCH__ >= 700
        u32 value;
        if constexpr (Parents::IS_SHARED) {
            asm volatile("ld.relaxed.cta.shared.u32 %0, [%1];"
                         : "=r"(value)
                         : "r"((u32)__cvta_generic_to_shared(parent(node)))
                         : "memory");
            return value;
        }
#endif
        return *static_cast<volatile u32 *>(parent(node));
    }

    /* Halves the path on the way. A parent always has a lower number, so the least is the nearest to the
     * root. */
    DEVICE u32 find(u32 node) const {
        for (u32 above; (above = read(node)) != node;) {
            const u32 further = read(above);
            if (further != above)
                atomicMin(parent(node), further);
            node = further;
        }
        return node;
    }

    DEVICE void unite(u32 a, u32 b) const {
        while ((a = find(a)) != (b = find(b)) &&
               atomicCAS(parent(larger(a, b)), larger(a, b), smaller(a, b)) != larger(a, b))
            continue;
    }
};

/* Shared memory beyond what every GPU has. The host gives SHARED_BYTES with vp_give_large_shared. */
#pragma once

#include "prelude.cuh"

#ifndef LARGE_SHARED
#define LARGE_SHARED(name) extern __shared__ __align__(16) u32 name[]
#endif

template <class T> DEVICE T &large_shared() {
    static_assert(sizeof(T) <= SHARED_BYTES, "the host has given enough");
    LARGE_SHARED(words);
    return *reinterpret_cast<T *>(words);
}

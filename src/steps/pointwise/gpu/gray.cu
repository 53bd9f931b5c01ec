#include "cell.cuh"

template <class T> DEVICE T weigh(T red, T green, T blue) {
    if constexpr (is_real<T>)
        return stored<T>((T)0.299 * red + (T)0.587 * green + (T)0.114 * blue);
    else
        return (T)((9798 * (Wide<T>)red + 19235 * (Wide<T>)green + 3735 * (Wide<T>)blue + 16384) >> 15);
}

COMPUTE {
    FOR_EACH_OUTPUT(row, pixel, 1) {
        int first = pixel * A_SPAN;
        if constexpr (A_SPAN < 3)
            out.set(row, pixel, stored<Out>(a.at(row, first)));
        else
            out.set(row, pixel, weigh(a.at(row, first), a.at(row, first + 1), a.at(row, first + 2)));
    }
}

// A Givens rotation in Rutishauser's form, with Kahan's compensation (see factor/givens.cpp). The
// functions are static because the kernels share them, for doubles and for vectors of doubles.
#pragma once

namespace ridgeloss::detail {

template <class T>
static inline void add_compensated(T& value, T& low, T change) {
    const T term = change + low, sum = value + term;
    low = term - (sum - value);
    value = sum;
}

template <class T>
struct RotationOf {
    T cosine, sine, tau;
};
using Rotation = RotationOf<double>;

template <class T>
static inline void rotate(const RotationOf<T>& by, T& kept, T& low, T& arriving) {
    const T old = kept;
    add_compensated(kept, low, by.sine * (arriving - by.tau * old));
    arriving = by.cosine * arriving - by.sine * old;
}

}  // namespace ridgeloss::detail

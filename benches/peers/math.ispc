// The functions of ISPC's standard library, for src/bin/math. Each is named as in C, and ends in its type's size.

#define MAP(name, type, result) \
    export void name(uniform const type xs[], uniform const type ys[], uniform type out[], uniform int n) { \
        foreach (i = 0 ... n) { \
            type x = xs[i], y = ys[i]; \
            out[i] = result; \
        } \
    }
#define BOTH(name, result) MAP(name##4, float, result) MAP(name##8, double, result)

BOTH(exp, exp(x))
BOTH(log, log(x))
BOTH(pow, pow(x, y))
BOTH(sin, sin(x))
BOTH(cos, cos(x))
BOTH(tan, tan(x))
BOTH(atan2, atan2(x, y))
MAP(asin4, float, asin(x))
// The library has no tanh. This is the usual formula, which loses its digits near 0.
BOTH(tanh, 1 - 2 / (exp(2 * x) + 1))

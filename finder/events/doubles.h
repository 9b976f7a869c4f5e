/* A vector of doubles as wide as the file is compiled for, and functions that libm has only for one. They
 * use correctly rounded operations alone, so every width gives the same bits, and are good to 1e-13. */
#ifndef EVENTS_DOUBLES_H
#define EVENTS_DOUBLES_H

#include "finder/stages/simt/portable.h"

#if LANES > 1 /* which counts floats */
#include <immintrin.h>
enum { WIDTH = LANES / 2 };
#else
enum { WIDTH = 2 };
#endif

typedef double Doubles __attribute__((vector_size(8 * WIDTH)));
typedef float Floats __attribute__((vector_size(4 * WIDTH)));
typedef int64_t Mask __attribute__((vector_size(8 * WIDTH))); /* each lane -1 or 0 */
typedef uint64_t Bits __attribute__((vector_size(8 * WIDTH)));

#define EACH_DOUBLE(lane)                                                                                    \
    UNROLL                                                                                                   \
    for (int32_t lane = 0; (lane) < WIDTH; (lane)++)

/* Adding it rounds to a whole number, which then stands in the low bits. */
#define ROUNDER 0x1.8p52

INLINE Doubles all_of(double value)
{
    return value - (Doubles){0};
}

INLINE Doubles widened(Floats values)
{
#if LANES == 16 /* gcc would convert each half by itself */
    return _mm512_cvtps_pd(values);
#elif LANES == 8
    return _mm256_cvtps_pd(values);
#else
    return __builtin_convertvector(values, Doubles);
#endif
}

INLINE Doubles only_if(Mask mask, Doubles value)
{
    return (Doubles)(mask & (Mask)value);
}

INLINE Doubles either(Mask mask, Doubles yes, Doubles no)
{
#if LANES == 8
    return _mm256_blendv_pd(no, yes, (Doubles)mask);
#else
    return (Doubles)((mask & (Mask)yes) | (~mask & (Mask)no));
#endif
}

/* These two give the limit for a NaN. */
INLINE Doubles at_least(Doubles value, double limit)
{
    return either((Mask)(value > limit), value, all_of(limit));
}

INLINE Doubles at_most(Doubles value, double limit)
{
    return either((Mask)(value < limit), value, all_of(limit));
}

INLINE Doubles size_of(Doubles value)
{
    return (Doubles)((Mask)value & INT64_MAX);
}

INLINE Doubles root_of(Doubles value)
{
#if LANES == 16
    return _mm512_sqrt_pd(value);
#elif LANES == 8
    return _mm256_sqrt_pd(value);
#else
    return (Doubles){sqrt(value[0]), sqrt(value[1])};
#endif
}

INLINE Doubles length_of(Doubles x, Doubles y)
{
    return root_of(x * x + y * y);
}

/* Of an even number of terms, the lowest first. Pairs halve the chain of dependent steps. */
INLINE Doubles series(Doubles x, const double *terms, int32_t count)
{
    Doubles square = x * x, sum = terms[count - 2] + terms[count - 1] * x;
    UNROLL
    for (int32_t i = count - 4; i >= 0; i -= 2)
        sum = sum * square + (terms[i] + terms[i + 1] * x);
    return sum;
}

/* atan2, and 0 at the origin. */
INLINE Doubles angle_of(Doubles y, Doubles x)
{
    /* (atan t - t) / t^3 in powers of t^2, through Chebyshev's nodes up to t = tan(pi / 8) */
    static const double terms[] = {-0.3333333333333324,  0.1999999999989756,   -0.1428571426595293,
                                   0.11111109627206857,  -0.09090852255728335, 0.0769104971487617,
                                   -0.06649556219483789, 0.057359799104905136, -0.04482174587127949,
                                   0.022734660289432312};
    Doubles up = size_of(y), out = size_of(x);
    Mask is_steep = (Mask)(up > out);
    Doubles low = either(is_steep, out, up), high = either(is_steep, up, out);
    Mask is_wide = (Mask)(low > (M_SQRT2 - 1) * high);
    Doubles t = (low - only_if(is_wide, high)) / (high + only_if(is_wide, low) + 1e-300), square = t * t;
    Doubles angle = only_if(is_wide, all_of(M_PI_4)) + t + t * square * series(square, terms, 10);
    angle = either(is_steep, M_PI_2 - angle, angle);
    angle = either((Mask)(x < 0), M_PI - angle, angle);
    return (Doubles)((Mask)angle ^ ((Mask)y & INT64_MIN));
}

typedef struct {
    Doubles x, y;
} Direction;

/* The cosine and sine of an angle of a few turns. */
INLINE Direction direction_of(Doubles angle_rad)
{
    static const double sine_terms[] = {1,
                                        -1 / 6.0,
                                        1 / 120.0,
                                        -1 / 5040.0,
                                        1 / 362880.0,
                                        -1 / 39916800.0,
                                        1 / 6227020800.0,
                                        -1 / 1307674368000.0};
    static const double cosine_terms[] = {1,           -1 / 2.0,       1 / 24.0,        -1 / 720.0,
                                          1 / 40320.0, -1 / 3628800.0, 1 / 479001600.0, -1 / 87178291200.0};
    Doubles quarters = angle_rad * M_2_PI + ROUNDER, rest = angle_rad - (quarters - ROUNDER) * M_PI_2;
    Doubles sine = rest * series(rest * rest, sine_terms, 8), cosine = series(rest * rest, cosine_terms, 8);
    Bits count = (Bits)quarters;
    Mask is_odd = -(Mask)(count & 1);
    return (Direction){(Doubles)((Bits)either(is_odd, sine, cosine) ^ ((count + 1) & 2) << 62),
                       (Doubles)((Bits)either(is_odd, cosine, sine) ^ (count & 2) << 62)};
}

/* For a power from -700 to 700. */
INLINE Doubles exp_of(Doubles power)
{
    static const double terms[] = {
        1,         1,          1 / 2.0,     1 / 6.0,      1 / 24.0,      1 / 120.0,
        1 / 720.0, 1 / 5040.0, 1 / 40320.0, 1 / 362880.0, 1 / 3628800.0, 1 / 39916800.0};
    Doubles twos = power * M_LOG2E + ROUNDER;
    return (Doubles)((Bits)series(power - (twos - ROUNDER) * M_LN2, terms, 12) + ((Bits)twos << 52));
}

/* For a value of 1 or more. */
INLINE Doubles log_of(Doubles value)
{
    static const double terms[] = {2,        2 / 3.0,  2 / 5.0,  2 / 7.0,  2 / 9.0,
                                   2 / 11.0, 2 / 13.0, 2 / 15.0, 2 / 17.0, 2 / 19.0};
    Bits twos = ((Bits)value - (Bits)all_of(M_SQRT1_2)) >> 52;
    Doubles rest = (Doubles)((Bits)value - (twos << 52)), ratio = (rest - 1) / (rest + 1);
    return ((Doubles)(twos + (Bits)all_of(ROUNDER)) - ROUNDER) * M_LN2 +
           ratio * series(ratio * ratio, terms, 10);
}

#endif

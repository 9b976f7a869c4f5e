/* Functions that no two maths libraries round alike, from correctly rounded operations alone. */
#ifndef SIMT_NUMBERS_H
#define SIMT_NUMBERS_H

#include "finder/stages/simt/lanes.h"

#define LN_2 0.69314718f
#define PI_RAD 3.14159265f

/* To 2e-5. The argument is held from 1e-30 to 1e30. */
INLINE float logarithm(float value)
{
    int32_t bits = bits_of(clamp(value, 1e-30f, 1e30f)), octaves = (bits - 0x3f3504f3) >> 23;
    float rest = of_bits(bits - octaves * (1 << 23)) - 1.0f;
    float ratio = mad(mad(0.16798808f, rest, -0.27203402f), rest, 0.33841646f);
    return mad(mad(mad(ratio, rest, -0.49934402f), rest, 0.99987967f), rest, to_real(octaves) * LN_2);
}

/* To 1 part in 10^5. The argument is held within 80 of 0. */
INLINE float exponential(float value)
{
    const float rounder = 1.5f * (1 << 23);
    float octaves = clamp(value, -80.0f, 80.0f) * (1 / LN_2), rounded = octaves + rounder;
    float rest = octaves - (rounded - rounder);
    float ratio = mad(mad(mad(0.0096003955f, rest, 0.055916894f), rest, 0.24023718f), rest, 0.69312199f);
    return of_bits(bits_of(mad(ratio, rest, 1.0f)) + (bits_of(rounded) - bits_of(rounder)) * (1 << 23));
}

/* atan2, to 1e-5. */
INLINE float arctangent(float y, float x)
{
    float high = greater(greater(magnitude(y), 1e-20f), magnitude(x)), rough = reciprocal(high);
    float tangent = lesser(magnitude(y), magnitude(x)) * rough * mad(-high, rough, 2.0f);
    float tangent2 = square(tangent);
    float ratio =
        mad(mad(mad(-0.01342218f, tangent2, 0.057330552f), tangent2, -0.12110946f), tangent2, 0.19558905f);
    float angle = tangent * mad(mad(ratio, tangent2, -0.33298863f), tangent2, 0.99999551f);
    angle = magnitude(y) < magnitude(x) ? angle : PI_RAD / 2 - angle;
    angle = x < 0.0f ? PI_RAD - angle : angle;
    return y < 0.0f ? -angle : angle;
}

/* To 1 part in 10^6. The inverse root of 0 would overflow. */
INLINE float quick_root(float value)
{
    return value * inverse_root(value + 1e-36f);
}

INLINE float quick_hypot(float x, float y)
{
    return quick_root(mad(x, x, y * y));
}

INLINE float probability_of_odds(float log_odds)
{
    return 1.0f / (1.0f + exponential(-log_odds));
}

/* That a chi2 of `ndf` degrees, from 1 to 64, is larger. For odd ones it starts from formula 7.1.25 of
 * Abramowitz and Stegun, which is good to 3e-5. */
INLINE float chi2_tail(float chi2, int32_t ndf)
{
    float half = clamp(0.5f * chi2, 0.0f, 80.0f), term = exponential(-half), sum = 0.0f;
    if (ndf % 2) {
        float t = 1.0f / mad(0.47047f, root(half), 1.0f);
        sum = term * t * mad(mad(0.7478556f, t, -0.0958798f), t, 0.3480242f);
        term *= 1.1283792f * root(half);
    }
    NO_UNROLL
    for (int32_t degrees = ndf % 2 + 2; degrees <= ndf; degrees += 2) {
        sum += term;
        term *= 2.0f * half * square(inverse_root(to_real(degrees)));
    }
    return clamp(sum, 0.0f, 1.0f);
}

#endif

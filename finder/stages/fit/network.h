/* A small neural network that turns clues into odds. bench/train-quality makes the weights. */
#ifndef FIT_NETWORK_H
#define FIT_NETWORK_H

#include "finder/stages/simt/numbers.h"

/* In the first hidden layer; the second has half as many. The search can afford only the narrow one, and
 * pairs of tracks the middle one. */
enum { WIDE_UNITS = 48, MIDDLE_UNITS = 32, NARROW_UNITS = 16 };

/* Layer by layer: the units' biases, and then their weights for each input in turn. */
#define WEIGHT_COUNT(clues, units, outputs)                                                                  \
    (((clues) + 1) * (units) + ((units) + 1) * ((units) / 2) + ((units) / 2 + 1) * (outputs))

#ifdef __CUDACC__
#define WEIGHTS alignas(16) static __device__ const float
#define UNROLL_UNITS UNROLL
#define UNROLL_VECTORS UNROLL
#define UNROLL_INPUTS                                                                                        \
    _Pragma("unroll 4") /* their loads then wait together; all would not fit its instruction cache */
#else
#define WEIGHTS static const float
#define UNROLL_UNITS
#define UNROLL_INPUTS
#define UNROLL_VECTORS _Pragma("GCC unroll 6")
#endif

/* Clues are best of the order of 1. A NaN counts as 0. */
INLINE float size_clue(float size)
{
    return logarithm(1.0f + clamp(size, 0.0f, 1e3f));
}

INLINE float signed_clue(float value)
{
    float size = size_clue(magnitude(value));
    return value < 0.0f ? -size : size;
}

/* Each unit sums in the inputs' order, so vectors change no bit. Returns the next layer's weights. */
INLINE const float *feed(const float *weights, const float *inputs, int32_t input_count, float least,
                         float *units, int32_t unit_count)
{
    UNROLL_UNITS
    for (int32_t unit = 0; unit < unit_count; unit++)
        units[unit] = weights[unit];
    UNROLL_INPUTS
    for (int32_t input = 0; input < input_count; input++) {
        UNROLL_VECTORS
        for (int32_t unit = 0; unit < unit_count; unit++)
            units[unit] = mad(weights[(input + 1) * unit_count + unit], inputs[input], units[unit]);
    }
    UNROLL_UNITS
    for (int32_t unit = 0; unit < unit_count; unit++)
        units[unit] = greater(units[unit], least);
    return weights + (ptrdiff_t)(input_count + 1) * unit_count;
}

/* bench/quality_clues.c */
bool record_clues(const float *clues, int32_t clue_count, const float *hit_ids, float *row);

/* So that no wild one swamps the others. */
INLINE void limit_clues(float *clues, int32_t clue_count)
{
    UNROLL_UNITS
    for (int32_t i = 0; i < clue_count; i++)
        clues[i] = clamp(clues[i], -10.0f, 10.0f);
}

INLINE void run_network(const float *weights, int32_t units, const float *clues, int32_t clue_count,
                        float *log_odds, int32_t output_count)
{
    alignas(16) float first[WIDE_UNITS], second[WIDE_UNITS / 2];
    weights = feed(weights, clues, clue_count, 0.0f, first, units);
    weights = feed(weights, first, units, 0.0f, second, units / 2);
    feed(weights, second, units / 2, -50.0f, log_odds, output_count);
}

INLINE float log_odds_of(const float *weights, int32_t units, const float *clues, int32_t clue_count)
{
    float log_odds = 0.0f;
    run_network(weights, units, clues, clue_count, &log_odds, 1);
    return log_odds;
}

INLINE float judge(const float *weights, int32_t units, float *clues, int32_t clue_count)
{
    limit_clues(clues, clue_count);
#ifdef RECORDS_CLUES
    float row = 0.0f;
    if (record_clues(clues, clue_count, NULL, &row))
        return row;
#endif
    return probability_of_odds(log_odds_of(weights, units, clues, clue_count));
}

#endif

/* A small neural network that turns clues into odds. bench/train-quality makes the weights.
 *
 * Weights, clues and hidden units are signed bytes. Their sums are exact in any order, a GPU takes four at a
 * time, and a thread's clues fit into its registers. */
#ifndef FIT_NETWORK_H
#define FIT_NETWORK_H

#include "finder/stages/simt/numbers.h"
#include "finder/stages/simt/tensor_cores.h"

/* In the first hidden layer; the second has half as many. A network that is not narrow must be asked by all
 * the threads of a warp at once, which only a JUDGED stage can do. */
enum { WIDE_UNITS = 128, MEDIUM_UNITS = 64, NARROW_UNITS = 32, MOST_CLUES = 96 };

/* The words for so many bytes, in whole loads of 16. */
#define QUADS(count) (((count) + 15) / 16 * 4)

/* A value's scale is two floats, a gain and a bias. The clues' scales come first. Then each layer has its
 * units' weights, and the scales of their sums. Too many clues do not compile. */
#define LAYER_WORDS(inputs, units) ((units) * (QUADS(inputs) + 2))
#define WEIGHT_COUNT(clues, units, outputs)                                                                  \
    ((clues) > (int32_t)MOST_CLUES                                                                           \
         ? -1                                                                                                \
         : 8 * QUADS(clues) + LAYER_WORDS(clues, units) + LAYER_WORDS(units, (units) / 2) +                  \
               LAYER_WORDS((units) / 2, outputs))

#ifdef __CUDACC__
#define WEIGHTS alignas(16) static __device__ const int32_t
#else
#define WEIGHTS static const int32_t
#endif

/* Clues are best of the order of 1. This is log(1 + size), but straight within each octave, which a network
 * does not mind. A NaN counts as 0. */
INLINE float size_clue(float size)
{
    return to_real(bits_of(1.0f + clamp(size, 0.0f, 1e3f)) - bits_of(1.0f)) * (LN_2 / (1 << 23));
}

INLINE float signed_clue(float value)
{
    float size = size_clue(magnitude(value));
    return value < 0.0f ? -size : size;
}

INLINE float scaled(float value, const int32_t *scale)
{
    return mad(value, of_bits(scale[0]), of_bits(scale[1]));
}

/* The scaled value as byte number `place` of a word. Cutting it off at -128 is a hidden unit's activation. */
INLINE uint32_t byte_of(float value, const int32_t *scale, int32_t place)
{
    const float rounder = 1.5f * (1 << 23);
    return ((uint32_t)bits_of(clamp(scaled(value, scale), -128.0f, 127.0f) + rounder) & 0xff) << 8 * place;
}

/* Returns the next layer's weights. */
INLINE const int32_t *feed(const int32_t *weights, const uint32_t *inputs, int32_t input_count,
                           uint32_t *units, int32_t unit_count)
{
    const int32_t quads = QUADS(input_count), *scales = weights + (ptrdiff_t)unit_count * quads;
    NO_UNROLL
    for (ptrdiff_t quad = 0; quad < unit_count / 4; quad++) {
        uint32_t bytes = 0;
        UNROLL
        for (int32_t place = 0; place < 4; place++) {
            ptrdiff_t unit = 4 * quad + place;
            bytes |= byte_of(to_real(dot_of_bytes(weights + unit * quads, inputs, quads)), scales + 2 * unit,
                             place);
        }
        units[quad] = bytes;
    }
    return weights + (ptrdiff_t)LAYER_WORDS(input_count, unit_count);
}

#ifdef HAS_TENSOR_CORES
/* The same, from quarters to quarters. */
INLINE const int32_t *feed_in_warp(const int32_t *weights, const uint32_t *inputs, int32_t input_count,
                                   uint32_t *units, int32_t unit_count)
{
    const int32_t quads = QUADS(input_count), *scales = weights + unit_count * quads;
    const int32_t quad = threadIdx.x % 32 / 4, own = threadIdx.x % 4, quarter_words = unit_count / 16;
    NO_UNROLL
    for (int32_t word = 0; word < quarter_words; word++) {
        int32_t sums[2][4][2] = {{{0}}};
        UNROLL
        for (int32_t half = 0; half < 2; half++) {
            const int32_t unit = 4 * (quad / 2 * quarter_words + word) + 2 * half + quad % 2;
            multiply_in_warp(weights + unit * quads + own * (quads / 4), inputs, quads / 4, sums[half]);
        }
        UNROLL
        for (int32_t k = 0; k < 4; k++) {
            uint32_t bytes = 0;
            UNROLL
            for (int32_t place = 0; place < 4; place++)
                bytes |= byte_of(to_real(sums[place / 2][k][place % 2]),
                                 scales + 8 * (own * quarter_words + word) + 2 * place, place);
            units[k * quarter_words + word] = bytes;
        }
    }
    return weights + LAYER_WORDS(input_count, unit_count);
}
#endif

/* Through both hidden layers. It may shuffle the inputs. */
INLINE const int32_t *feed_twice(const int32_t *weights, uint32_t *inputs, int32_t input_count, int32_t units,
                                 uint32_t *second)
{
    alignas(16) uint32_t first[QUADS(WIDE_UNITS)];
#ifdef HAS_TENSOR_CORES
    if (units > NARROW_UNITS) {
        trade_quarters(inputs, QUADS(input_count) / 4);
        weights = feed_in_warp(feed_in_warp(weights, inputs, input_count, first, units), first, units, second,
                               units / 2);
        trade_quarters(second, QUADS(units / 2) / 4);
        return weights;
    }
#endif
    return feed(feed(weights, inputs, input_count, first, units), first, units, second, units / 2);
}

INLINE void run_network(const int32_t *weights, int32_t units, const float *clues, int32_t clue_count,
                        float *log_odds, int32_t output_count)
{
    uint32_t inputs[QUADS(MOST_CLUES)] = {0};
    alignas(16) uint32_t second[QUADS(WIDE_UNITS / 2)];
    UNROLL
    for (int32_t i = 0; i < clue_count; i++)
        inputs[i / 4] |= byte_of(clues[i], weights + (ptrdiff_t)2 * i, i % 4);
    weights = feed_twice(weights + (ptrdiff_t)8 * QUADS(clue_count), inputs, clue_count, units, second);
    const int32_t quads = QUADS(units / 2), *scales = weights + (ptrdiff_t)output_count * quads;
    UNROLL
    for (ptrdiff_t i = 0; i < output_count; i++)
        log_odds[i] = scaled(to_real(dot_of_bytes(weights + i * quads, second, quads)), scales + 2 * i);
}

/* bench/quality_clues.c */
bool record_clues(const float *clues, int32_t clue_count, const float *hit_ids, float *row);

INLINE float log_odds_of(const int32_t *weights, int32_t units, const float *clues, int32_t clue_count)
{
    float log_odds = 0.0f;
    run_network(weights, units, clues, clue_count, &log_odds, 1);
    return clamp(log_odds, -SUREST_ODDS, SUREST_ODDS);
}

/* A probability, whose log odds are lower by `caution`. */
INLINE float judge(const int32_t *weights, int32_t units, const float *clues, int32_t clue_count,
                   float caution)
{
#ifdef RECORDS_CLUES
    float row = 0.0f;
    if (record_clues(clues, clue_count, NULL, &row))
        return row;
#endif
    return probability_of_odds(log_odds_of(weights, units, clues, clue_count) - caution);
}

#endif

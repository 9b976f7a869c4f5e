/* A skewed hit fits at two places along the beam, one for each side of its wire. A fit keeps to the sides
 * that it starts with, so this looks among all of them for a line that suits the hits better. */
#ifndef PARTICLES_OTHER_SLOPE_H
#define PARTICLES_OTHER_SLOPE_H

#include "finder/stages/particles/reading.h"

#define CIRCLE_DOUBT_CM 0.01f /* of the track across the beam, which the lines leave as it is */
#define MOST_SKEWED_CHI2 12.0f
#define LEAST_LEVER_CM 2.0f
#define LEAST_SLOPE_GAIN 6.0f

enum { END_HITS = 2, LEAST_SKEWED_HITS = 4, MOST_SKEWED_HITS = 32 };

/* In units of z: the track would touch the wire if it were moved by `to_wire_cm`. */
typedef struct {
    alignas(16) float path_cm; /* from the first hit */
    float to_wire_cm, radius_cm, weight_per_cm2;
} StereoHit;

typedef struct {
    StereoHit hits[MOST_SKEWED_HITS];
} StereoHits;

/* Which of a route's hits those are, and which have their wire on the left of a track that is too high. */
typedef struct {
    uint64_t listed, left_when_high;
    int32_t count;
    float chi2;
} SkewedList;

INLINE float skewed_chi2(const StereoHit *hit, float z_cm, float tan_lambda)
{
    float miss_cm = magnitude(mad(tan_lambda, hit->path_cm, z_cm) - hit->to_wire_cm) - hit->radius_cm;
    return lesser(square(miss_cm) * hit->weight_per_cm2, MOST_SKEWED_CHI2);
}

INLINE void list_skewed(const Reading *at, int32_t index, float path, StereoHits *room, SkewedList *list)
{
    float by_z = at->slopes[Z0];
    if (!(magnitude(by_z) > 0.01f) || list->count == MOST_SKEWED_HITS)
        return;
    float per_z = reciprocal(magnitude(by_z));
    StereoHit hit = {path, (by_z > 0.0f ? -per_z : per_z) * at->distance_cm,
                     magnitude(at->drift.radius_cm) * per_z,
                     square(by_z) * reciprocal(at->variance_cm2 + square(CIRCLE_DOUBT_CM))};
    room->hits[list->count++] = hit;
    list->listed |= (uint64_t)1 << index;
    list->left_when_high |= (uint64_t)(by_z > 0.0f) << index;
    list->chi2 += skewed_chi2(&hit, 0.0f, 0.0f);
}

/* Tries the four tangents to each pair of hits from the two ends. */
INLINE OtherSlope find_other_slope(const StereoHits *room, const SkewedList *list, uint64_t on_left)
{
    OtherSlope best = {on_left, 0.0f, 0.0f, 0.0f};
    if (list->count < LEAST_SKEWED_HITS || list->chi2 < mad(0.5f, to_real(list->count), LEAST_SLOPE_GAIN))
        return best;
    NO_UNROLL
    for (int32_t pair = 0; pair < END_HITS * END_HITS; pair++) {
        StereoHit inner = room->hits[pair / END_HITS], outer = room->hits[list->count - 1 - pair % END_HITS];
        if (!(outer.path_cm - inner.path_cm > LEAST_LEVER_CM))
            continue;
        float per_cm = reciprocal(outer.path_cm - inner.path_cm), z_cm[4], rise[4], gain[4];
        UNROLL
        for (int32_t line = 0; line < 4; line++) {
            float inner_cm = inner.to_wire_cm + (line & 1 ? inner.radius_cm : -inner.radius_cm);
            rise[line] =
                (outer.to_wire_cm + (line & 2 ? outer.radius_cm : -outer.radius_cm) - inner_cm) * per_cm;
            z_cm[line] = mad(-rise[line], inner.path_cm, inner_cm);
            gain[line] = list->chi2;
        }
        NO_UNROLL
        for (int32_t first = 0; first < list->count; first += LOADS_AT_ONCE) {
            UNROLL
            for (int32_t i = first; i < first + LOADS_AT_ONCE; i++) {
                StereoHit hit = room->hits[earlier(i, list->count - 1)];
                hit.weight_per_cm2 = i < list->count ? hit.weight_per_cm2 : 0.0f;
                UNROLL
                for (int32_t line = 0; line < 4; line++)
                    gain[line] -= skewed_chi2(&hit, z_cm[line], rise[line]);
            }
        }
        UNROLL
        for (int32_t line = 0; line < 4; line++)
            if (gain[line] > best.gain_chi2) {
                best.z_cm = z_cm[line];
                best.tan_lambda = rise[line];
                best.gain_chi2 = gain[line];
            }
    }
    uint64_t rest = best.gain_chi2 > LEAST_SLOPE_GAIN ? list->listed : 0;
    NO_UNROLL
    for (const StereoHit *hit = room->hits; rest; rest &= rest - 1, hit++) {
        uint64_t bit = rest & (0 - rest);
        bool is_high = mad(best.tan_lambda, hit->path_cm, best.z_cm) > hit->to_wire_cm;
        best.on_left =
            (best.on_left & ~bit) | (bit & (is_high ? list->left_when_high : ~list->left_when_high));
    }
    return best;
}

#endif

/* The fits of the passes that do without the target: followed tracks and stubs. */
#ifndef SELECT_FREE_FITS_H
#define SELECT_FREE_FITS_H

#include "finder/stages/select/claims.h"

/* Makes room for `count` hits, with `words_per_hit` words for each. The fit has none if there is no room.
 * Fits of one seed must differ in `rank`, which breaks their ties in place of a partner hit. */
INLINE Fit add_free_fit(const Bunch *bunch, Step step, int32_t seed_hit, int32_t rank, Course course,
                        float t0_ns, float score, int32_t count, int32_t words_per_hit)
{
    int32_t first = append_many(bunch, step.pass, LIST_FIT_HITS, words_per_hit * count);
    int32_t index = append(bunch, step.pass, LIST_FITS, 1), kept = first < 0 ? 0 : count;
    Fit fit = {
        {1, 0, 0, 0, t0_ns, 0, 0}, seed_hit, seed_hit + rank, score, later(first, 0), kept, kept, 0, -1};
    if (index >= 0) {
        bunch->fits[index] = fit;
        bunch->courses[index] = course;
    }
    return fit;
}

INLINE bool may_have_arcs(const FollowCuts *cuts, const Course *course)
{
    return fabsf(course->turn_rad) > fminf(cuts->first_arc_rad, cuts->broken_arc_rad);
}

/* Of one of the words behind a followed track's hits: see MARKS_PER_CM. */
INLINE int32_t marked_hit(int32_t mark, int32_t seed_hit)
{
    return seed_hit + (mark >> 17);
}

#endif

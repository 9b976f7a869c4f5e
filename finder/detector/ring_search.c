#include "finder/detector/ring_search.h"

#include <math.h>

#define PANDA_RADIUS_CM 41.0f
#define PANDA_WALL_NS 222.0f
#define ENOUGH_LAYERS 22.0f /* for a track to reach the passes' scores */

enum { STRICT_PASS = 4, LOOSE_PASS = 6 }; /* by the number in the names of their cuts */
enum { EVERY_RANK = (1 << NO_PIVOT) - 1 };

/* Every pivot that a track passes costs a sweep. So the first passes have one pivot layer each, and leave the
 * later ones few tracks. A chain that is aimed at the target starts far better than a free one. */
static const struct {
    int32_t cuts_of, ranks;
    bool aims_chains;
} plans[] = {
    {STRICT_PASS, 1 << OUTER_PIVOT, true},  {STRICT_PASS, 1 << OUTER_PIVOT, false},
    {STRICT_PASS, 1 << MIDDLE_PIVOT, true}, {STRICT_PASS, 1 << MIDDLE_PIVOT, false},
    {STRICT_PASS, 1 << INNER_PIVOT, true},  {STRICT_PASS, 1 << LAST_PIVOT, true},
    {LOOSE_PASS, EVERY_RANK, false},
};
_Static_assert(sizeof plans / sizeof *plans <= MAX_PASSES, "raise MAX_PASSES");

static void scale_cuts(const Detector *detector, Physics *physics)
{
    FollowCuts *cuts = &physics->follow;
    float coarseness = detector->coarseness, size = fmaxf(detector->outer_radius_cm / PANDA_RADIUS_CM, 1);
    float *const by_cell[] = {&cuts->min_chord_cm,          &cuts->give_up_cm, &cuts->lost_cm,
                              &cuts->max_road_cm,           &cuts->arc_gap_cm, &cuts->comes_back_cm,
                              &physics->cuts.start_width_cm};
    for (size_t i = 0; i < sizeof by_cell / sizeof *by_cell; i++)
        *by_cell[i] *= coarseness;
    cuts->bend_cost_cm *= size * coarseness;
    cuts->arc_radius_cm *= size;
    cuts->excursion_cm *= 2.2f / size;
    cuts->kink_rad /= 1.5f * size;
    cuts->start_span_ns *= physics->drift.wall_ns / PANDA_WALL_NS;
    /* Chance puts a hit on a track less often in very wide cells. */
    float rarity = fmaxf(logf(coarseness / 2), 0);
    cuts->hit_gain += rarity;
    cuts->sure_gain += rarity;
    /* A few layers of one view settle less than PANDA's eight. */
    cuts->max_bend_cost *= 3;
    cuts->branch_lag *= 1.6f;
    cuts->min_first_score *= 0.8f;
    /* Poor trial circles would fill the seats before the first hit. */
    cuts->start_lag *= 0.5f;
    /* And no network drops their false tracks. */
    cuts->hit_gain -= 0.45f;
    /* Few layers cannot outvote a wrong hit, so the branch without it is kept more readily. */
    if ((float)detector->layer_count < ENOUGH_LAYERS)
        cuts->skip_cost *= 0.3f;
}

void choose_ring_passes(TfSearch search, const Detector *detector, Physics *physics)
{
    const Physics given = *physics;
    scale_cuts(detector, physics);
    float by_layers = fminf(fmaxf((float)detector->layer_count / ENOUGH_LAYERS, 0.6f), 1);
    physics->follows = true;
    physics->pass_count = 0;
    for (size_t index = 0; index < sizeof plans / sizeof *plans; index++) {
        if (search == TF_SEARCH_PROMPT && !plans[index].aims_chains)
            continue;
        /* All take the short chains of the loose pass, whose wide cells a trial circle fits less well. */
        Pass pass = given.passes[LOOSE_PASS - 1];
        pass.min_axial_score -= plans[index].aims_chains ? 1.3f : 0.5f;
        pass.min_score = given.passes[plans[index].cuts_of - 1].min_score * by_layers;
        pass.min_score *= plans[index].cuts_of == LOOSE_PASS ? 1.5f : 0.827f;
        pass.pivot_layers = (uint32_t)plans[index].ranks;
        pass.aims_chains = plans[index].aims_chains;
        physics->passes[physics->pass_count++] = pass;
    }
}

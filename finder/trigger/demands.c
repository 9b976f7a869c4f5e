/* What the lines ask for, so that tracks of no use never become candidates, and no vertex is fitted in vain.
 */
#include "finder/trigger/lines.h"

#include <math.h>
#include <string.h>

static const Demand anything = {-INFINITY, -INFINITY, INFINITY}, nothing = {INFINITY, INFINITY, -INFINITY};

static Demand with_cuts(Demand demand, const Selection *selection)
{
    for (const Limit *limit = selection->limits; limit < selection->limits + selection->limit_count;
         limit++) {
        const char *name = limit->quantity->name;
        if (strcmp(name, "quality") == 0)
            demand.least_quality = fmax(demand.least_quality, limit->least);
        if (strcmp(name, "probability") == 0)
            demand.least_probability = fmax(demand.least_probability, limit->least);
        if (strcmp(name, "target_chi2") == 0)
            demand.most_target_chi2 = fmin(demand.most_target_chi2, limit->most);
    }
    return demand;
}

static Demand looser(Demand one, Demand other)
{
    return (Demand){fmin(one.least_quality, other.least_quality),
                    fmin(one.least_probability, other.least_probability),
                    fmax(one.most_target_chi2, other.most_target_chi2)};
}

void find_demands(TfTrigger *trigger)
{
    Selection *all = trigger->selections;
    for (int32_t index = 0; index < trigger->count; index++)
        all[index].demand = nothing;
    for (int32_t index = trigger->count - 1; index >= SOURCE_COUNT; index--) {
        const Selection *own = &all[index];
        bool is_counted = own->is_line || own->at_least > 1 || own->at_most < MAX_COUNT;
        Demand demand = with_cuts(is_counted ? anything : own->demand, own);
        for (const Ingredient *part = own->ingredients; part < own->ingredients + own->ingredient_count;
             part++)
            all[part->selection].demand = looser(all[part->selection].demand, demand);
    }
}

bool needs_primary_vertices(const TfTrigger *trigger)
{
    enum { RARE_PRESCALE = 16 };
    bool needs = false;
    for (const Selection *own = trigger->selections + SOURCE_COUNT;
         own < trigger->selections + trigger->count; own++) {
        needs |= own->kinds & OF_EVENT && (own->limit_count || own->prescale < RARE_PRESCALE);
        for (const Limit *limit = own->limits; limit < own->limits + own->limit_count; limit++)
            needs |= strcmp(limit->quantity->name, "event_vertex_tracks") == 0;
    }
    return needs;
}

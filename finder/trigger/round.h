/* The events that a trigger's lines are tried on at once, and the selections' candidates in them.
 *
 * Each step is one loop over the candidates of all these events. Event by event, most of the time would go to
 * mispredicted branches. */
#ifndef TRIGGER_ROUND_H
#define TRIGGER_ROUND_H

#include "finder/trigger/decide.h"

#include <string.h>

enum { ROUND_EVENTS = 64 };

/* A bit for each event of the round. */
typedef uint64_t EventSet;

static inline bool is_in(EventSet events, int32_t event)
{
    return events >> event & 1;
}

static inline EventSet event_if(bool condition, int32_t event)
{
    return (EventSet)condition << event;
}

/* What is known of one selection. Decider.lists has its candidates, in the order of the events. */
typedef struct {
    EventSet known, filled, cut_short;
} Chosen;

typedef struct {
    const TfTrigger *trigger;
    TfHitKind kind;
    Decider *decider;
    TfError *error;
    Occasion around;
    int32_t event_count;
    Chosen chosen[MAX_SELECTIONS];
} Round;

static inline bool has_sign(int32_t charge, int32_t sign)
{
    return charge * sign >= (sign != 0);
}

/* Copies the entries that have the sign and lie in the events, and counts them. `to` may be `from`. */
static inline size_t copy_entries(const Listed *from, size_t count, int32_t sign, EventSet events, Listed *to)
{
    if (count && !sign && !~events) {
        memmove(to, from, count * sizeof *to);
        return count;
    }
    size_t copied = 0;
    for (size_t i = 0; i < count; i++) {
        Listed entry = from[i];
        to[copied] = entry;
        copied += has_sign(entry.charge, sign) & is_in(events, entry.event);
    }
    return copied;
}

/* Whether the event is full, if the list ends with its entries. */
static inline bool is_full(const Listed *entries, size_t count, int32_t event)
{
    return count >= TF_MAX_CANDIDATES && entries[count - TF_MAX_CANDIDATES].event == event;
}

/* Adds to the selection the sets of one candidate from each ingredient that pass its cuts. Where those take
 * too many steps, it is cut short and gets none. */
bool combine(Round *round, int32_t index, EventSet events);

#endif

#include "finder/run/schedule.h"

#include "finder/run/stages.h"

static const StageRow rows[STAGE_COUNT] = {STAGES(STAGE_ROW)};

/* NOLINTBEGIN(bugprone-macro-parentheses): these are the terms of sums */
#define RUNS_IN(part, when) +(((when) & (part)) != 0)
#define RUNS_ONCE(function, list, kind, when, ...) RUNS_IN(AT_START | AT_END, when)
#define RUNS_FROM_TARGET(function, list, kind, when, ...) RUNS_IN(TARGET | CLASSIC, when)
#define RUNS_FROM_ANYWHERE(function, list, kind, when, ...) RUNS_IN(FOLLOWING | STUBS, when)
/* NOLINTEND(bugprone-macro-parentheses) */
#define FITS_SCHEDULE(RUNS) ((0 STAGES(RUNS_ONCE)) + FIT_ROUNDS + MAX_PASSES * (0 STAGES(RUNS)) <= MAX_STEPS)
static_assert(FITS_SCHEDULE(RUNS_FROM_TARGET) && FITS_SCHEDULE(RUNS_FROM_ANYWHERE), "raise MAX_STEPS");

const char *step_name(Step step)
{
    return rows[step.stage].name;
}

bool has_lanes(Step step)
{
    return rows[step.stage].kind == KIND_LANES;
}

static bool is_left_out(const Physics *physics, int32_t when, int32_t pass)
{
    return (when & NOT_FIRST && !pass) || (when & IF_SKEWLETS && !physics->needs_skewlets) ||
           (when & IF_ARCS && !physics->follows) || (when & IF_PARTICLES && !physics->particles) ||
           (when & IF_OUTLINES && !physics->has_outlines) || (when & IF_HIT_ROWS && !physics->hit_details) ||
           (when & IF_DETAILS && !physics->search_details && !physics->hit_details);
}

static void add_step(Schedule *schedule, int32_t stage, int32_t pass)
{
    int32_t index = schedule->step_count++;
    schedule->steps[index] = (Step){(uint8_t)stage, (uint8_t)rows[stage].list, (uint8_t)pass, (uint8_t)index};
}

/* Adds the rows that run in this part of the schedule. */
static void add_steps(Schedule *schedule, const Physics *physics, int32_t part, int32_t pass)
{
    for (int32_t stage = 0; stage < STAGE_COUNT; stage++) {
        int32_t when = rows[stage].when;
        if (!(when & part) || when & AMID_ROUNDS || is_left_out(physics, when, pass))
            continue;
        if (!(when & IN_ROUNDS))
            add_step(schedule, stage, pass);
        for (int32_t round = FIRST_ROUND; when & IN_ROUNDS && round < FIT_ROUNDS; round++) {
            if (round == TURNING_ROUND)
                add_step(schedule, STAGE_choose_direction, pass);
            add_step(schedule, stage, round);
        }
    }
}

Schedule schedule_for(const Physics *physics)
{
    Schedule schedule = {0};
    add_steps(&schedule, physics, AT_START, 0);
    schedule.opening_steps = schedule.step_count;
    for (int32_t pass = 0; pass < physics->pass_count; pass++)
        add_steps(&schedule, physics, 1 << physics->passes[pass].kind, pass);
    schedule.bunch_steps = schedule.step_count;
    add_steps(&schedule, physics, AT_END, 0);
    return schedule;
}

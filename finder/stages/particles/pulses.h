/* Hands a fit its hits and their wires, one by one. A GPU waits as long for either as it works on a hit or
 * two, so they are sent for early, and land on its chip. */
#ifndef PARTICLES_PULSES_H
#define PARTICLES_PULSES_H

#include "finder/stages/particles/records.h"
#include "finder/stages/simt/portable.h"

enum { WIRES_AHEAD = 2, PULSES_AHEAD = 2 * WIRES_AHEAD, FIT_THREADS = 256, PLAIN_THREADS = 384 };

typedef struct {
    Pulse pulses[PULSES_AHEAD];
    OwnWire wires[WIRES_AHEAD + 1]; /* the spare one puts the threads' on different banks */
} Landing;

typedef struct {
    Pulse *first;
    const OwnWire *wires;
    Landing *landing;
    int32_t sense, last;
} Pulses;

INLINE Pulses pulses_of(const Bunch *bunch, const Premise *premise, Landing *landing)
{
    Pulses pulses = {bunch->output.pulses + premise->first_pulse, bunch->detector.own_wires, landing,
                     premise->sense, premise->hit_count - 1};
    return pulses;
}

/* Beyond either end, that end's. */
INLINE Pulse *pulse_at(const Pulses *pulses, int32_t index)
{
    return &pulses->first[pulses->sense * later(earlier(index, pulses->last), 0)];
}

INLINE OwnWire wire_at(const Pulses *pulses, int32_t index)
{
    return pulses->wires[TUBE_OF(pulse_at(pulses, index)->place)];
}

INLINE void send_for_pulse(const Pulses *pulses, int32_t index)
{
    SEND_FOR(&pulses->landing->pulses[index & (PULSES_AHEAD - 1)], pulse_at(pulses, index));
}

/* Its pulse has landed. */
INLINE void send_for_wire(const Pulses *pulses, int32_t index)
{
    SEND_FOR(&pulses->landing->wires[index & (WIRES_AHEAD - 1)],
             &pulses->wires[TUBE_OF(pulses->landing->pulses[index & (PULSES_AHEAD - 1)].place)]);
    close_errand();
}

/* `way` is 1 or -1. */
INLINE void begin_pulses(const Pulses *pulses, int32_t index, int32_t way)
{
    AWAIT_ERRANDS_BUT(0);
    UNROLL
    for (int32_t i = 0; i < PULSES_AHEAD; i++)
        send_for_pulse(pulses, index + way * i);
    close_errand();
    AWAIT_ERRANDS_BUT(0);
    UNROLL
    for (int32_t i = 0; i < WIRES_AHEAD; i++)
        send_for_wire(pulses, index + way * i);
}

/* For each index in turn. */
INLINE Pulse take_pulse(const Pulses *pulses, int32_t index, int32_t way, OwnWire *wire)
{
    AWAIT_ERRANDS_BUT(WIRES_AHEAD - 1);
    Pulse pulse = pulses->landing->pulses[index & (PULSES_AHEAD - 1)];
    *wire = pulses->landing->wires[index & (WIRES_AHEAD - 1)];
    send_for_pulse(pulses, index + way * PULSES_AHEAD);
    send_for_wire(pulses, index + way * WIRES_AHEAD);
    return pulse;
}

#endif

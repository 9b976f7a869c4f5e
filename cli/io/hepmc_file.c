/* A listing's lines start with a letter:
 *
 *     E number vertices particles [@ x y z ct]
 *     U GEV|MEV MM|CM
 *     W weight...
 *     V id status [incoming,...] [@ x y z ct]
 *     P id origin pdg px py pz energy mass status
 *
 * A particle's origin is a vertex, with a negative id, or else the one particle that enters a vertex that is
 * not listed. A (attributes), T (tools) and, between events, W (the weights' names) do not matter here. */
#include "cli/io/hepmc_file.h"

#include "cli/io/table.h"
#include "finder/base/array.h"
#include "finder/base/error.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#define LARGEST_VALUE 1e12

typedef struct {
    bool is_listed;
    int32_t mother;
    double place[4];
} Vertex;

struct HepmcFile {
    Lines lines;
    bool has_listing, in_listing, in_event;
    int64_t events;

    HepmcEvent event;
    double event_place[4], gev_per_unit, cm_per_unit;
    Array particles, vertices; /* of the sizes that the event declares */
};

HepmcFile *hepmc_open(const char *path, TfError *error)
{
    HepmcFile *file = allocate_zeroed(1, sizeof *file, error);
    if (file && (file->lines.input = input_open(path, error)))
        return file;
    free(file);
    return NULL;
}

void hepmc_close(HepmcFile *file)
{
    if (!file)
        return;
    input_close(file->lines.input);
    lines_release(&file->lines);
    free(file->particles.items);
    free(file->vertices.items);
    free(file);
}

const Input *hepmc_input(const HepmcFile *file)
{
    return file->lines.input;
}

/* The take_ and read_ functions fail with the cause alone. */
static bool check_word(const char *name, Text word, const char *fault, TfError *cause)
{
    if (!text_length(word))
        return fail(cause, "%s is missing", name);
    return !fault || fail(cause, "%s '%s' %s", name, text_excerpt(word).text, fault);
}

static bool take_integer(Text *rest, const char *name, int64_t least, int64_t most, int64_t *value,
                         TfError *cause)
{
    Text word = text_take_word(rest, ",]");
    return check_word(name, word, parse_integer(word, &(DecimalStyle){.mark = '.'}, value), cause) &&
           ((*value >= least && *value <= most) ||
            fail(cause, "%s is %" PRId64 ", but must be from %" PRId64 " to %" PRId64, name, *value, least,
                 most));
}

static bool take_numbers(Text *rest, const char *name, double largest, double *values, int count,
                         TfError *cause)
{
    for (int i = 0; i < count; i++) {
        Text word = text_take_word(rest, "");
        const char *fault = parse_number(word, &(DecimalStyle){.mark = '.'}, &values[i]);
        if (!check_word(name, word, !fault && fabs(values[i]) > largest ? "is out of range" : fault, cause))
            return false;
    }
    return true;
}

static bool take_letter(Text *rest, char letter)
{
    bool is_there = text_length(*rest) && *rest->begin == letter;
    *rest = text_trim((Text){rest->begin + is_there, rest->end});
    return is_there;
}

static bool check_end(Text rest, TfError *cause)
{
    return !text_length(rest) || fail(cause, "'%s' follows the line's last value", text_excerpt(rest).text);
}

static bool read_place(Text rest, double place[4], TfError *cause)
{
    memset(place, 0, 4 * sizeof *place);
    return (!take_letter(&rest, '@') ||
            take_numbers(&rest, "a coordinate", LARGEST_VALUE, place, 4, cause)) &&
           check_end(rest, cause);
}

static bool reset_to_zeros(Array *array, size_t count, size_t item_bytes, TfError *cause)
{
    if (!array_reset(array, count + 1, item_bytes, cause))
        return false;
    memset(array->items, 0, count * item_bytes);
    array->count = count;
    return true;
}

static bool read_event(HepmcFile *file, Text rest, TfError *cause)
{
    int64_t vertices = 0, particles = 0;
    file->event = (HepmcEvent){.weight = NAN};
    file->gev_per_unit = 1;
    file->cm_per_unit = 0.1;
    file->in_event = true;
    return take_integer(&rest, "the event's number", INT64_MIN, INT64_MAX, &file->event.number, cause) &&
           take_integer(&rest, "the count of vertices", 0, MAX_HEPMC_PARTICLES, &vertices, cause) &&
           take_integer(&rest, "the count of particles", 0, MAX_HEPMC_PARTICLES, &particles, cause) &&
           read_place(rest, file->event_place, cause) &&
           reset_to_zeros(&file->vertices, vertices, sizeof(Vertex), cause) &&
           reset_to_zeros(&file->particles, particles, sizeof(HepmcParticle), cause);
}

static bool read_units(HepmcFile *file, Text rest, TfError *cause)
{
    if (file->event.count)
        return fail(cause, "the units must come before the event's particles");
    Text units = rest, momentum = text_take_word(&rest, "");
    bool in_mev = text_spells(momentum, "MEV"), in_mm = text_spells(rest, "MM");
    file->gev_per_unit = in_mev ? 1e-3 : 1;
    file->cm_per_unit = in_mm ? 0.1 : 1;
    return ((in_mev || text_spells(momentum, "GEV")) && (in_mm || text_spells(rest, "CM"))) ||
           fail(cause, "the units '%s' must be GEV or MEV, and then MM or CM", text_excerpt(units).text);
}

static bool read_vertex(HepmcFile *file, Text rest, TfError *cause)
{
    int64_t id = 0, incoming = 0;
    if (!take_integer(&rest, "the vertex's id", -(int64_t)file->vertices.count, -1, &id, cause))
        return false;
    Vertex *vertex = (Vertex *)file->vertices.items + (-id - 1);
    if (vertex->is_listed)
        return fail(cause, "vertex %" PRId64 " appears a second time", id);
    *vertex = (Vertex){.is_listed = true};
    (void)text_take_word(&rest, "["); /* its status, which early writers left out */
    if (!take_letter(&rest, '['))
        return fail(cause, "the vertex lacks its list of incoming particles, as in [1,2]");
    while (!take_letter(&rest, ']')) {
        if (!take_integer(&rest, "an incoming particle", 0, (int64_t)file->particles.count, &incoming, cause))
            return false;
        vertex->mother = vertex->mother ? vertex->mother : (int32_t)incoming;
        (void)take_letter(&rest, ',');
    }
    return read_place(rest, vertex->place, cause);
}

static bool read_particle(HepmcFile *file, Text rest, TfError *cause)
{
    int64_t count = (int64_t)file->particles.count, id = 0, origin = 0, pdg = 0, status = 0;
    double momentum[3], energy_and_mass[2];
    if (!take_integer(&rest, "the particle's id", 1, count, &id, cause) ||
        !take_integer(&rest, "its mother or vertex", -(int64_t)file->vertices.count, count, &origin, cause) ||
        !take_integer(&rest, "its PDG number", -INT32_MAX, INT32_MAX, &pdg, cause) ||
        !take_numbers(&rest, "a momentum", LARGEST_VALUE, momentum, 3, cause) ||
        !take_numbers(&rest, "its energy or mass", INFINITY, energy_and_mass, 2, cause) ||
        !take_integer(&rest, "its status", INT32_MIN, INT32_MAX, &status, cause) || !check_end(rest, cause))
        return false;
    HepmcParticle *particle = (HepmcParticle *)file->particles.items + (id - 1);
    if (particle->line)
        return fail(cause, "particle %" PRId64 " appears a second time", id);
    const Vertex *vertex = origin < 0 ? (const Vertex *)file->vertices.items + (-origin - 1) : NULL;
    if (vertex && !vertex->is_listed)
        return fail(cause, "vertex %" PRId64 " is not listed before its particles", origin);
    *particle = (HepmcParticle){.pdg = (int32_t)pdg,
                                .status = (int32_t)status,
                                .mother = vertex ? vertex->mother : (int32_t)origin,
                                .vertex = vertex ? (int32_t)origin : 0,
                                .line = file->lines.taken};
    for (int axis = 0; axis < 3; axis++)
        particle->momentum_gev[axis] = momentum[axis] * file->gev_per_unit;
    file->event.count++;
    return true;
}

static bool check_no_event_is_open(const HepmcFile *file, TfError *cause)
{
    return !file->in_event ||
           fail(cause, "event %" PRId64 " ends after %zu of its %zu particles; is it cut short?",
                file->event.number, file->event.count, file->particles.count);
}

static bool read_header(HepmcFile *file, Text word, TfError *cause)
{
    if (text_spells(word, "IO_GenEvent-START_EVENT_LISTING"))
        return fail(cause, "this is HepMC2's format; write it with HepMC3's WriterAscii");
    file->in_listing = text_spells(word, "Asciiv3-START_EVENT_LISTING");
    file->has_listing |= file->in_listing;
    return check_no_event_is_open(file, cause);
}

static bool read_line(HepmcFile *file, Text line, TfError *cause)
{
    static const char prefix[] = "HepMC::";
    Text rest = line, word = text_take_word(&rest, "");
    if (text_length(word) > strlen(prefix) && memcmp(word.begin, prefix, strlen(prefix)) == 0)
        return read_header(file, (Text){word.begin + strlen(prefix), word.end}, cause);
    if (!file->in_listing && text_length(word) == 1 && *word.begin == 'E' && text_length(rest) &&
        is_digit(*rest.begin))
        return fail(
            cause,
            "this event lies outside a listing; no line before it says HepMC::Asciiv3-START_EVENT_LISTING");
    /* Generators print banners around the listing. */
    if (!file->in_listing || !text_length(word) || *word.begin == '#')
        return true;
    switch (text_length(word) == 1 ? *word.begin : '?') {
    case 'E':
        return check_no_event_is_open(file, cause) && read_event(file, rest, cause);
    case 'U':
        return !file->in_event || read_units(file, rest, cause);
    case 'W':
        return !file->in_event || !text_length(rest) ||
               take_numbers(&rest, "the weight", INFINITY, &file->event.weight, 1, cause);
    case 'V':
        return !file->in_event || read_vertex(file, rest, cause);
    case 'P':
        return file->in_event ? read_particle(file, rest, cause)
                              : fail(cause, "this particle is not among those that an E line declares");
    case 'A':
    case 'T':
        return true;
    default:
        return fail(cause, "'%s' is no line of HepMC3", text_excerpt(line).text);
    }
}

/* As in HepMC3, a vertex at zero has no place of its own, but its mother's, or at last the event's. */
static const double *birthplace(const HepmcFile *file, const HepmcParticle *particle)
{
    for (int generation = 0; generation < MAX_HEPMC_GENERATIONS; generation++) {
        if (particle->vertex) {
            const double *place = ((const Vertex *)file->vertices.items)[-particle->vertex - 1].place;
            if (place[0] != 0 || place[1] != 0 || place[2] != 0 || place[3] != 0)
                return place;
        }
        if (!particle->mother)
            break;
        particle = (const HepmcParticle *)file->particles.items + (particle->mother - 1);
    }
    return file->event_place;
}

static void finish_event(HepmcFile *file)
{
    HepmcParticle *particles = file->particles.items;
    for (size_t i = 0; i < file->particles.count; i++) {
        const double *place = birthplace(file, &particles[i]);
        for (int axis = 0; axis < 4; axis++)
            particles[i].birth_cm[axis] = place[axis] * file->cm_per_unit;
    }
    file->event.particles = particles;
    file->in_event = false;
    file->events++;
}

bool hepmc_next(HepmcFile *file, HepmcEvent *event, bool *found, TfError *error)
{
    TfError cause;
    Text line;
    *found = false;
    while (!*found) {
        if (!lines_next(&file->lines, &line, error))
            return false;
        if (!(line.begin ? read_line(file, text_trim(line), &cause) : check_no_event_is_open(file, &cause)))
            return lines_fail(&file->lines, file->lines.taken, cause.text, error);
        if (!line.begin && file->in_listing && file->events)
            warn_of_input(file->lines.input,
                          "has no END_EVENT_LISTING after its %" PRId64 " event%s; is it cut short?",
                          file->events, file->events == 1 ? "" : "s");
        if (!line.begin)
            return file->events || fail(error, "%s: %s", input_name(file->lines.input),
                                        file->has_listing ? "holds no events"
                                                          : "is not HepMC3's ASCII format: no line says "
                                                            "HepMC::Asciiv3-START_EVENT_LISTING");
        *found = file->in_event && file->event.count == file->particles.count;
    }
    finish_event(file);
    *event = file->event;
    return true;
}

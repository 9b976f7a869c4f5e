/* A trigger as its file describes it. docs/trigger.md has the syntax. */
#ifndef TRIGGER_LINES_H
#define TRIGGER_LINES_H

#include "finder/trigger/candidate.h"

enum { MAX_SELECTIONS = SOURCE_COUNT + TF_MAX_SELECTIONS, MAX_LIMITS = 16, MAX_COUNT = 1000000000 };

/* Holds where least <= value <= most, and so never for a NaN. */
typedef struct {
    const Quantity *quantity;
    double least, most;
} Limit;

/* The candidates of an earlier selection: all, or those whose charge has this sign. */
typedef struct {
    int32_t selection, sign;
} Ingredient;

typedef struct {
    char name[TF_LINE_NAME_BYTES];
    bool is_line;
    bool combines; /* one of each ingredient; else it takes all of each */
    int32_t ingredient_count, limit_count;
    Ingredient ingredients[TF_MAX_CANDIDATE_TRACKS];
    Limit limits[MAX_LIMITS];
    int64_t at_least, at_most, prescale;
    unsigned kinds;      /* of its candidates */
    int32_t most_tracks; /* of one of them */
    Demand demand;       /* what all selections that use it ask of a candidate */
} Selection;

/* Points to nothing of its own, so it can be copied. */
struct TfTrigger {
    double beam_gev; /* 0 if it is not known */
    int32_t count;
    Selection selections[MAX_SELECTIONS]; /* the sources come first */
};

/* Once all selections are read. */
void find_demands(TfTrigger *trigger);

/* Whether a cut may read an event's primary vertex, or so many decisions give it that all are best fitted. */
bool needs_primary_vertices(const TfTrigger *trigger);

/* Reads a comparison, as "2.9 < mass_gev <= 3.3". Fails with the cause alone. */
bool limit_parse(const char *text, Limit *limit, TfError *error);

/* A name is so narrow that it needs no quotes in CSV, in a metric's label or in a ROOT file. */
bool is_line_name(const char *name);

/* A user's words, short and printable, for a message. */
typedef struct {
    char text[64];
} Quotation;
Quotation quote(const char *text, size_t length);

#endif

/* Linked into the program by bench/train-quality, for its networks. For the one that CLUES_OF names, it
 * writes the clues to the file CLUES_PATH, and gives their row, counted from 1. Those that are asked about
 * pairs put a hit of each track after their clues. It takes one thread. */
#include "finder/events/v0_quality.h"
#include "finder/stages/particles/quality.h"
#include "finder/stages/particles/split.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *name_of(int32_t clue_count)
{
    switch (clue_count) { /* which does not compile if two are alike */
    case KIN_CLUES:
        return "kin";
    case WORTH_CLUES:
        return "worth";
    case FIT_CLUES:
        return "plain";
    case JUNCTION_CLUES:
        return "junction";
    case DIRECTION_CLUES:
        return "direction";
    case SPLIT_CLUES:
        return "split";
    case TRACK_CLUES:
        return "track";
    case V0_CLUES:
        return "v0";
    default:
        abort();
    }
}

bool record_clues(const float *clues, int32_t clue_count, const float *hit_ids, float *row)
{
    static FILE *file;
    static float rows;
    const char *network = getenv("CLUES_OF"), *path = getenv("CLUES_PATH");
    if (!network || !path || strcmp(network, name_of(clue_count)) != 0)
        return false;
    if ((!file && (!(file = fopen(path, "wb")) || fwrite(&clue_count, sizeof clue_count, 1, file) != 1)) ||
        fwrite(clues, sizeof *clues, (size_t)clue_count, file) != (size_t)clue_count ||
        (hit_ids && fwrite(hit_ids, sizeof *hit_ids, 2, file) != 2)) {
        perror(path);
        exit(EXIT_FAILURE);
    }
    *row = ++rows;
    return true;
}

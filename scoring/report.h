/* A score as text. A failed write shows in the stream's error flag. */
#ifndef SCORING_REPORT_H
#define SCORING_REPORT_H

#include "scoring/score.h"

#include <stdio.h>

void score_print_table(const Score *score, FILE *stream);
void score_print_json(const Score *score, FILE *stream);

#endif

/* All that the Python package calls. It reads these declarations when it starts, so it has no copy of any
 * struct. The readers and warnings are the command's own, and no part of the library's stable interface. */
#ifndef PYTHON_BRIDGE_H
#define PYTHON_BRIDGE_H

#include "cli/commands/health.h"
#include "cli/io/field_map_file.h"
#include "cli/io/hit_source.h"
#include "cli/io/result_reader.h"
#include "cli/io/setup_files.h"
#include "cli/io/table.h"
#include "cli/io/trigger_file.h"
#include "cli/score/particle_score.h"
#include "finder/detector/species.h"
#include "tripletfinder.h"

typedef enum { CELL_INTEGER, CELL_NUMBER, CELL_TIME } CellKind;

typedef struct {
    int64_t whole; /* an integer, or a time's floor */
    double real;   /* a number, or a time's fraction; NaN for an empty cell */
} Cell;

typedef struct {
    Cell *cells; /* row by row */
    size_t row_count, row_capacity;
    bool has_column[MAX_WANTED_COLUMNS];
} Cells;

/* Reads a whole CSV file. Only an optional column may have empty cells. Release `cells` in any case. */
bool cells_read(const char *path, const Column *columns, const CellKind *kinds, int column_count,
                Cells *cells, TfError *error);
void cells_release(Cells *cells);

/* The columns of a CSV file that are none of the wanted ones. */
typedef struct {
    char *text; /* their names and then their cells, row by row, each ended by '\n'; the caller's to free */
    size_t length, capacity;
    int column_count;
    DecimalStyle decimal;
} OtherCells;

bool other_cells_read(const char *path, const Column *columns, int column_count, OtherCells *others,
                      TfError *error);

/* Reads `count` texts of up to `width` bytes each. False unless all are of that kind, which is no time;
 * only numbers may have gaps. */
bool cells_parse(const char *texts, size_t width, size_t count, DecimalStyle decimal, CellKind kind,
                 Cell *cells);

/* The scorer on arrays. Python fills in each struct's first members, and reads the others. */
typedef struct {
    int64_t particle_id, charge, pdg;
    double pt_gev, px_gev, py_gev, pz_gev;
    bool primary;
    ParticleVerdict verdict;
    int64_t best_track; /* or -1 */
} RatedParticle;

typedef struct {
    int64_t n_hits, charge, species;
    double pt_gev, quality, px_gev, py_gev, pz_gev;
    int64_t particle; /* or -1 */
    bool is_best, is_clone, is_ghost, is_accepted, is_sound;
} RatedTrack;

typedef struct {
    int64_t hit_id, particle_id;
} TrueHit;

typedef struct {
    RatedParticle *particles;
    RatedTrack *tracks;
    const TrueHit *true_hits;
    const int64_t *hit_ids; /* the tracks' lists, end to end */
    size_t particle_count, track_count, true_hit_count, hit_id_count;
    int64_t hits_of_unlisted_particles;
    ParticleScore score;
} Rating;

bool rating_complete(Rating *rating, TfError *error);

/* The drift table that goes by this name, with its `count`; or NULL. */
const TfDriftPoint *named_drift_table(const char *name, size_t *count);

/* For the rows that a reader allocated. */
void rows_free(void *rows);

/* The descriptor of a new file in memory, or -1. Not every build of Python has os.memfd_create. */
int memory_file_open(void);

/* Adds a reader's warning to the Notes that are its context, as a line. Those that find no room are cut. */
typedef struct {
    char text[8192];
} Notes;
void keep_warning(void *context, const char *line);

typedef struct {
    int64_t hits;
    double due_hits; /* as its peers have */
    TfTubeState state;
} TubeVerdict;

/* Calibrate's verdict on each of the settings' tubes, in their order. `on_tracks` are some of the hits. */
bool tubes_judge(const TfSettings *settings, const TfHits *hits, const TfHits *on_tracks,
                 bool is_lit_all_around, TubeVerdict *verdicts, TfError *error);

#endif

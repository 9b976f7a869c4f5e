/* The track writer's text for values at the edges, and the table reader on what it wrote. */
#include "cli/io/results.h"
#include "cli/io/table.h"
#include "test/unit/io_support.h"

#include <unistd.h>

static const int64_t hit_ids[] = {7, 5, 9000000000, -3};

static const TfTrack tracks[] = {
    {.event_id = 4,
     .has_event_id = true,
     .t0_ns = 1800000000000000000,
     .t0_frac_as = 123456789,
     .has_t0 = true,
     .charge = -1,
     .pt_gev = 0.25F,
     .phi_rad = -(float)M_PI,
     .tan_lambda = -1e-6F,
     .d0_cm = -0.5F,
     .z0_cm = 12,
     .chi2 = 3.456F,
     .kind = TF_TRACK_CURLER,
     .sigma_t0_ns = 1.5F,
     .sigma_pt_gev = 0.01F,
     .sigma_phi_rad = 0.002F,
     .sigma_tan_lambda = 0.003F,
     .sigma_d0_cm = 0.25F,
     .sigma_z0_cm = NAN,
     .ndf = 0,
     .n_hits = 3},
    {.pt_gev = INFINITY,
     .phi_rad = 4,
     .tan_lambda = NAN,
     .d0_cm = NAN,
     .z0_cm = NAN,
     .chi2 = NAN,
     .ndf = -1,
     .n_hits = 1,
     .first_hit = 3},
};

static const TfTracks batch = {.count = 2, .hit_id_count = 4, .tracks = tracks, .hit_ids = hit_ids};

static void write_twice(const char *path)
{
    TfError error;
    ResultWriter *writer =
        result_writer_open(&(ResultPaths){.of[RESULT_TRACKS] = path}, HIT_LIST_COLUMN, NULL, 2, &error);
    require(writer && result_writer_write(writer, &batch, NULL, &error) &&
                result_writer_write(writer, &(TfTracks){0}, NULL, &error) &&
                result_writer_write(writer, &batch, NULL, &error),
            &error);
    CHECK(result_writer_is_staged(writer) && access(path, F_OK) != 0);
    require(result_writer_commit(writer, &error), &error);
}

static void csv_has_fixed_decimals_and_empty_cells(void)
{
    char text[1024];
    write_twice("tracks.csv");
    read_file("tracks.csv", text, sizeof text);
    CHECK_CONTAINS(
        text, "track_id,event_id,t0_ns,charge,pt_gev,phi_rad,tan_lambda,d0_cm,z0_cm,chi2,ndf,n_hits,kind,"
              "sigma_t0_ns,sigma_pt_gev,sigma_phi_rad,sigma_tan_lambda,sigma_d0_cm,sigma_z0_cm,hit_ids\n"
              "0,4,1800000000000000000.123,-1,0.25000,3.14159,0.00000,-0.5000,12.0000,3.46,0,3,curler,1.500,"
              "0.01000,0.00200,0.00300,0.2500,,7 5 9000000000\n"
              "1,,,,,-2.28319,,,,,,1,prompt,0.000,0.00000,0.00000,0.00000,0.0000,0.0000,-3\n"
              "2,4,");
}

static void npy_keeps_every_bit(void)
{
    write_twice("tracks.npy");
    TfError error;
    TfTracks back = {0};
    const int64_t *track_ids = NULL;
    TrackReader *reader = track_reader_open("tracks.npy", &error);
    require(reader && track_reader_next(reader, &back, &track_ids, &error) && back.count == 4, &error);
    const TfTrack *fitted = &back.tracks[2], *bare = &back.tracks[3];
    CHECK(track_ids[3] == 3 && back.hit_id_count == 8 && back.hit_ids[fitted->first_hit + 2] == 9000000000);
    CHECK(fitted->t0_ns == tracks[0].t0_ns && fitted->t0_frac_as == 123456789 && fitted->chi2 == 3.456F);
    CHECK(fitted->phi_rad <= M_PI && fitted->phi_rad > 3.141592);
    CHECK(!bare->has_t0 && !bare->has_event_id && !bare->charge && bare->ndf < 0 && isnan(bare->pt_gev));
    track_reader_close(reader);
}

static void a_gap_in_the_hit_lists_is_refused(void)
{
    TfTrack gapped[] = {tracks[0], tracks[1]};
    gapped[0].n_hits = 2;
    TfError error;
    ResultWriter *writer = result_writer_open(&(ResultPaths){.of[RESULT_TRACKS] = "gapped.npy"},
                                              HIT_LIST_COLUMN, NULL, 1, &error);
    require(writer, &error);
    CHECK(!result_writer_write(
        writer, &(TfTracks){.count = 2, .hit_id_count = 4, .tracks = gapped, .hit_ids = hit_ids}, NULL,
        &error));
    result_writer_discard(writer);
    CHECK(access("gapped.npy", F_OK) != 0 && access("gapped.hit_ids.npy", F_OK) != 0);
}

static void the_table_reader_finds_columns_by_name(void)
{
    enum { IDS, PT, MASS, CHARGE, COLUMN_COUNT };
    static const Column columns[] = {
        {.name = "hit_ids"}, {.name = "pt_gev"}, {.name = "mass", .optional = true}, {.name = "charge"}};
    TfError error;
    bool ok = true;
    Table *table = table_open("tracks.csv", columns, COLUMN_COUNT, &error);
    require(table && table_next(table, &ok, &error), &error);
    const int64_t *ids = NULL;
    size_t count = 0;
    double pt_gev = 0;
    CHECK(table_integer_list(table, IDS, &ids, &count, &error) && count == 3 && ids[2] == 9000000000);
    CHECK(table_number(table, PT, &pt_gev, &error) && pt_gev == 0.25);
    CHECK(!table_has_column(table, MASS) && !table_has_value(table, MASS));
    CHECK(!table_integer(table, CHARGE, 0, 1, &(int64_t){0}, &error));
    CHECK_CONTAINS(error.text, "tracks.csv:2: charge -1 is not from 0 to 1");
    CHECK(table_next(table, &ok, &error) && !table_has_value(table, PT) &&
          !table_number(table, PT, &pt_gev, &error));
    CHECK_CONTAINS(error.text, "tracks.csv:3: pt_gev is empty");
    table_close(table);
}

int main(void)
{
    csv_has_fixed_decimals_and_empty_cells();
    npy_keeps_every_bit();
    a_gap_in_the_hit_lists_is_refused();
    the_table_reader_finds_columns_by_name();
    return checks_result();
}

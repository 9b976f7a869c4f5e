#!/usr/bin/env bats
# Tracks without their hit lists.
load common

STEM=$DATA/stream-2mhz
HITS=$STEM.hits.csv

without_lists() {
    sed 's/,[^,]*$//' "$@"
}

@test "all other columns stay, whatever the ids and the chunks" {
    awk -F, -v OFS=, 'NR > 1 { $1 *= 7 } 1; NR == 500' "$HITS" >ids.csv
    for hits in "$HITS" ids.csv "$DATA/events-drift.hits.csv"; do
        "$TRIPLETFINDER" -q --covariance --events-out events.csv "$hits" | without_lists >expected.csv
        "$TRIPLETFINDER" -q --covariance --events-out again.csv --no-hit-lists --chunk-hits 3000 "$hits" | cmp - expected.csv
        cmp events.csv again.csv
    done
}

@test "a hot tube is skipped alike" {
    awk -F, '1; NR == 900 { for (i = 1; i < 60; i++) printf "%d,77,%.3f\n", -i, $3 + i }' "$HITS" >hot.csv
    run -3 "$TRIPLETFINDER" -q -o with.csv hot.csv
    run -3 "$TRIPLETFINDER" -q --no-hit-lists -o without.csv hot.csv
    without_lists with.csv | cmp - without.csv
}

@test ".npy has no file of ids, and converts both ways" {
    "$TRIPLETFINDER" -q --no-hit-lists -o tracks.npy "$HITS"
    "$TRIPLETFINDER" -q --no-hit-lists -o tracks.csv "$HITS"
    "$TRIPLETFINDER" convert -q tracks.csv again.npy
    [ "$(echo *.npy)" = "again.npy tracks.npy" ]
    "$TRIPLETFINDER" convert -q tracks.npy - | cmp - tracks.csv
    "$TRIPLETFINDER" convert -q again.npy - | cmp - tracks.csv
}

@test "parts merge, but not with parts that have lists" {
    for form in csv npy; do
        "$TRIPLETFINDER" -q --no-hit-lists -o "whole.$form" "$HITS"
        for shard in 0 1; do
            "$TRIPLETFINDER" -q --no-hit-lists --shard $shard/2 -o "bare$shard.$form" "$HITS"
            "$TRIPLETFINDER" -q --shard $shard/2 -o "full$shard.$form" "$HITS"
        done
        "$TRIPLETFINDER" merge -q -o "merged.$form" bare[01]."$form"
        cmp "whole.$form" "merged.$form"
        for pair in bare0:full1 full0:bare1; do
            run -1 "$TRIPLETFINDER" merge -o "mixed.$form" "${pair%:*}.$form" "${pair#*:}.$form"
            [[ $output == *"have different columns" ]]
        done
    done
    [ ! -e merged.hit_ids.npy ]
}

@test "what needs the lists refuses" {
    run -2 "$TRIPLETFINDER" --no-hit-lists --hits-out rows.csv "$HITS"
    [[ $output == *"--hits-out does not go with --no-hit-lists"* ]]
    for form in csv npy; do
        "$TRIPLETFINDER" -q --no-hit-lists -o "tracks.$form" "$HITS"
        run -1 "$TRIPLETFINDER" score "$STEM" "tracks.$form"
        [[ $output == *"which --no-hit-lists leaves out"* ]]
        run -1 "$TRIPLETFINDER" display --time 1000:2000 -o picture.svg "$HITS" "tracks.$form"
        [[ $output == *"which --no-hit-lists leaves out"* ]]
    done
}

@test "the rows of the hits need no file of tracks" {
    "$TRIPLETFINDER" -q -o tracks.csv --hits-out wanted.csv "$HITS"
    "$TRIPLETFINDER" -q -o /dev/null --hits-out rows.csv "$HITS"
    cmp wanted.csv rows.csv
}

@test "bench takes the option" {
    run -0 "$TRIPLETFINDER" bench --no-hit-lists --verify --runs 1 "$HITS"
    [[ ${lines[1]} == cpu,*,yes ]]
}

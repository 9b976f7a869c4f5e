#!/usr/bin/env bats
# Files that earlier versions wrote still open, whole. Never change one; stored/record adds a version's.
load common

STORED=("$ROOT"/test/stored/*/)

# holds_table EXPECTED GOT: a later version may have added columns.
holds_table() {
    awk -F, -v names="$(head -n 1 "$1")" '
        NR == 1 { count = split(names, wanted); for (i = 1; i <= NF; i++) place[$i] = i }
        { for (i = 1; i <= count; i++) printf "%s%s", $place[wanted[i]], i < count ? "," : "\n" }' "$2" | cmp - "$1"
}

@test "stored hits and tracks convert to the CSV that was stored with them" {
    for folder in "${STORED[@]}"; do
        "$TRIPLETFINDER" convert "$folder/hits.npy" hits.csv
        "$TRIPLETFINDER" convert "$folder/run.hits.csv" again.csv
        holds_table hits.csv again.csv
        [ ! -e "$folder/hits.tfh" ] || "$TRIPLETFINDER" convert "$folder/hits.tfh" - | cmp - hits.csv
        [ "$(wc -l <hits.csv)" = "$(wc -l <"$folder/run.hits.csv")" ]
        for form in csv npy; do
            "$TRIPLETFINDER" convert "$folder/tracks.$form" tracks.csv
            holds_table "$folder/tracks.csv" tracks.csv
        done
    done
}

@test "version 1 of .tfh holds the hits that it was made from" {
    "$TRIPLETFINDER" convert --columns hit_id= "$ROOT/test/stored/0.1.0/run.hits.csv" expected.csv
    "$TRIPLETFINDER" convert "$ROOT/test/stored/version-1.tfh" - | cmp - expected.csv
}

@test "stored parts merge into the stored run" {
    for folder in "${STORED[@]}"; do
        for form in csv npy; do
            "$TRIPLETFINDER" merge -o "tracks.$form" "$folder"/part[01]."$form"
            cmp "tracks.$form" "$folder/tracks.$form"
        done
        cmp tracks.hit_ids.npy "$folder/tracks.hit_ids.npy"
    done
}

@test "stored truth and events are scored" {
    for folder in "${STORED[@]}"; do
        for form in csv npy; do
            run -0 "$TRIPLETFINDER" score --json --events "$folder/events.$form" "$folder/run" "$folder/tracks.$form"
            [[ $output == *'"eff_primary": 100.0'*'"event_t0_ns": 0.'*'"vertex_z_cm": 0.'* ]]
        done
    done
}

@test "stored cuts, trigger lines and tuned sizes are taken" {
    for folder in "${STORED[@]}"; do
        "$TRIPLETFINDER" --config "$folder/cuts.conf" --print-config | grep '^road_cm = 0.75 '
        [ ! -e "$folder/lines.yaml" ] ||
            "$TRIPLETFINDER" -q --trigger "$folder/lines.yaml" --beam-gev 7 -o tracks.csv "$folder/run.hits.csv"
        TRIPLETFINDER_TUNING=$folder/tuning.csv "$TRIPLETFINDER" info | grep -E '^  cpu +all +1000 '
    done
}

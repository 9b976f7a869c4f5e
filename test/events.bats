#!/usr/bin/env bats
# Interactions, primary vertices and V0s.
load common
load finder

# Writes tracks.csv, events.csv and v0s.csv.
find_events() {
    find_tracks -o tracks.csv --events-out events.csv --v0-out v0s.csv "$@"
}

# rates STEM BOUND..., each as 'events_whole > 90'
rates() {
    within_bounds "$("$TRIPLETFINDER" score --json --events events.csv "$1" tracks.csv)" "${@:2}"
}

# column_of FILE NAME
column_of() {
    awk -F, -v name="$2" 'NR == 1 { while ($++column != name); } NR > 1 { print $column }' "$1"
}

@test "hand-made tracks give the expected groups, vertices and masses" {
    "$UNIT_TESTS/events"
}

@test "a simulated stream's interactions come out whole and on time" {
    simulate_sample --events 800 --mhz 2 --beam-gev 1.5 -B 1 --seed 31
    find_events -B 1 s.hits.csv
    rates s 'events_whole > 94' 'event_t0_ns < 1'
    simulate_sample --events 1500 --mhz 20 --beam-gev 1.5 -B 1 --seed 32
    find_events -B 1 s.hits.csv
    rates s 'events_whole > 78' 'event_t0_ns < 1.2'
    [ "$(wc -l <v0s.csv)" -lt 45 ] # nearly all are chance pairs here
}

@test "so do PandaRoot's" {
    need_shared
    for rate in 2:95 20:78; do
        stem=$SHARED/pandaroot/pbar1p5-${rate%:*}mhz
        find_events -B 1 "$stem.hits.csv"
        rates "$stem" "events_whole >= ${rate#*:}" 'event_t0_ns <= 1.2'
    done
}

@test "events are numbered in time order, and count the tracks that name them" {
    find_events "$STREAM"
    column_of events.csv t0_ns | sort -nc
    diff <(column_of tracks.csv event_id | sort -n | uniq -c | awk '{ print $2 "," $1 }') <(tail -n +2 events.csv | cut -d , -f 1,4)
    diff <(column_of events.csv event_id) <(seq 0 $(($(wc -l <events.csv) - 2)))
    find_tracks "$STREAM" | cmp - tracks.csv
}

@test "the vertex is measured along a target of 20 cm, whether or not the finder knows of it" {
    simulate_sample --events 500 --mhz 2 --target-size 0.1,20 --seed 33
    for size in 0.1,20 0.1,0.1; do
        find_events --target-size $size s.hits.csv
        rates s 'vertex_z_cm < 1.2' 'vertex_xy_cm < 0.4'
    done
}

@test "separate events each get a row, with or without tracks and times" {
    for kind in time drift; do
        simulate_sample --events 300 --by-event $kind --target-size 0.1,20 --seed 34
        find_events --target-size 0.1,20 s.hits.csv
        diff <(column_of s.hits.csv event_id | uniq) <(column_of events.csv event_id)
        grep -qE '^[0-9]+,,,0,0,,,,,,,,$' events.csv
        rates s 'events_whole == 100' 'vertex_z_cm < 1.2'
        if [ $kind = time ]; then rates s 'event_t0_ns < 1'; else [ -z "$(column_of events.csv t0_ns)" ]; fi
    done
}

@test "K0S, Lambda and anti-Lambda peak at their masses, with the right errors" {
    for decay in K0S:k0s Lambda:lambda Lambdabar:lambda; do
        name=${decay#*:}
        simulate_sample --gun "${decay%:*}" --pt 0.5:1.5 --events 2000 --mhz 2 --seed 35
        find_events s.hits.csv
        [ "$(wc -l <v0s.csv)" -gt 100 ]
        within_bounds "$("$TRIPLETFINDER" score --json --v0s v0s.csv s tracks.csv | tr -d -)" 'v0_found > 50' 'v0_purity > 90' \
            "${name}_bias_mev < 3" "${name}_width_mev < 15" "${name}_pull > 0.75" "${name}_pull < 1.25"
    done
    awk -F, 'NR == FNR { event[$1] = $2; charge[$1] = $4; next }
        FNR > 1 && (charge[$2] != 1 || charge[$3] != -1 || (event[$2] != $1 && event[$3] != $1)) { exit 1 }' tracks.csv v0s.csv
}

@test "events and V0s are the same bytes for any chunks, threads and start of time" {
    for form in '--mhz 20' '--by-event time'; do
        # shellcheck disable=SC2086 # two words
        simulate_sample --gun K0S,pi+,pi- --per-event 3 --events 120 $form --start-ns 1800000000000000000
        find_events s.hits.csv
        cat tracks.csv events.csv v0s.csv >expected.csv
        [ "$(wc -l <v0s.csv)" -gt 5 ]
        for hits in 900 3001; do
            find_events --chunk-hits $hits -j 3 --bunch-ns 5000 s.hits.csv
            cat tracks.csv events.csv v0s.csv | cmp - expected.csv
        done
        "$TRIPLETFINDER" -q --no-hit-lists --chunk-hits 3001 -o bare.csv --v0-out - s.hits.csv | cmp - v0s.csv
    done
}

@test "score rates the events of a .npy file as those of a CSV file, and refuses a damaged one" {
    simulate_sample --events 100 --mhz 2 --start-ns 1800000000000000000
    find_events s.hits.csv
    "$TRIPLETFINDER" find -q -o tracks.npy --events-out events.npy s.hits.csv
    "$TRIPLETFINDER" score --json --events events.csv s tracks.csv >expected.json
    within_bounds "$(cat expected.json)" 'event_t0_ns < 2' 'vertex_z_cm < 3'
    "$TRIPLETFINDER" score --json --events events.npy s tracks.csv | cmp - expected.json
    head -c -1 events.npy >short.npy
    refused 1 "cut off" score --events short.npy s tracks.csv
    cat events.npy events.npy >long.npy
    refused 1 "more data" score --events long.npy s tracks.csv
    refused 1 "n_tracks" score --events tracks.npy s tracks.csv
}

@test "an earlier release's parts of V0s merge into its run" {
    for folder in "$ROOT"/test/stored/*/v0s; do
        for form in csv npy; do
            "$TRIPLETFINDER" merge -o "v0s.$form" "$folder"/part[01]."$form"
            cmp "v0s.$form" "$folder/v0s.$form"
        done
    done
}

@test "without fits or a field, what needs them is refused" {
    refused 2 "fits nothing" --search classic --events-out events.csv "$STREAM"
    refused 2 "no charges" -B 0 --v0-out v0s.csv "$STREAM"
    refused 2 "standard output" --events-out - "$STREAM"
    refused 1 "two outputs" --events-out a.csv --v0-out a.csv "$STREAM"
    [ -z "$(ls -A -- *.csv .*.csv* 2>/dev/null)" ]
}

@test "score counts split, mixed and ungrouped interactions, worked by hand" {
    # Two primaries each: whole, split, two that are mixed, ungrouped; then one alone, and a secondary.
    found=(0 0 1 2 3 3 3 3 '' '' 4 0)
    echo particle_id,event_id,primary,pt_gev,t0_ns >s.particles.csv
    echo hit_id,particle_id >s.truth.csv
    echo event_id,hit_ids >tracks.csv
    for i in "${!found[@]}"; do
        echo "$((i + 1)),$((i / 2)),$((i < 11)),1,$((i / 2))00" >>s.particles.csv
        seq -f "%g,$((i + 1))" $((6 * i)) $((6 * i + 5)) >>s.truth.csv
        echo "${found[i]},$(seq -s ' ' $((6 * i)) $((6 * i + 5)))" >>tracks.csv
    done
    printf '%s\n' event_id,t0_ns,n_tracks 0,0.5,3 1,99,1 2,102,1 3,297.5,4 4,500,1 >events.csv
    rates s 'events_whole == 20' 'event_t0_ns == 97.5'
    "$TRIPLETFINDER" score s tracks.csv | grep -q 'events_whole.*(1 of 5)'
    sed '2s/3$/1/' events.csv >other.csv
    refused 1 "other.csv: event 0: n_tracks is less than*one run" score --events other.csv s tracks.csv
    refused 1 "is empty, without even a header" score --events /dev/null s tracks.csv
    printf 'n_hits,hit_ids\n7,0 1 2 3 4 5' >cut.csv
    refused 1 "cut.csv:2: n_hits is not the number of hit_ids" score s cut.csv
    sed -i /^3,/d events.csv
    refused 1 "events.csv lacks event 3" score --events events.csv s tracks.csv
    refused 1 "n_tracks" score --events tracks.csv s tracks.csv
}

# bats test_tags=gpu
@test "the GPU strategies give the CPU's events and V0s" {
    need_gpu
    simulate_long_stream
    find_events s.hits.csv
    cat tracks.csv events.csv v0s.csv >expected.csv
    for strategy in $(gpu_strategies); do
        find_events -s "$strategy" --chunk-hits 50000 s.hits.csv
        cat tracks.csv events.csv v0s.csv | cmp - expected.csv
    done
}

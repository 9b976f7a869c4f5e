#!/usr/bin/env bats
# --status, --drift and the signal's speed along the wire, in find and in simulate.
load common
load finder
load detector

beam() {
    simulate_sample --events 500 --mhz 20 --seed 3 "$@"
}

# The slowest gas and large offsets, which strain the margins most.
REAL=(--search prompt --status status.csv --drift gas.csv --set wire_speed_cm_per_ns=10 --set dead_ns=500)

setup_file() {
    mkdir "$BATS_FILE_TMPDIR"/{ideal,real}
    cd "$BATS_FILE_TMPDIR/ideal" || return
    beam
    rate ideal --search prompt
    cd ../real || return
    status_file 0.03 0.01 100 >status.csv
    drift_file 1.98 >gas.csv
    beam --mhz 7 --status status.csv --drift gas.csv --wire-speed 10
    expect_tracks_of "${REAL[@]}" -j 1 --report whole.json s.hits.csv
}

# start_from ideal|real
start_from() {
    cp "$BATS_FILE_TMPDIR/$1"/* .
}

# Prints a hit file whose last column is time_ns, with the offsets of a status file added.
delayed() {
    awk -F, -v OFS=, 'NR == FNR { offset[$1] = $3; next }
        FNR > 1 { $NF = sprintf("%.3f", $NF + offset[$(NF - 1)]) } 1' "$@"
}

@test "the C interface takes status, drift table and cuts, in pushes of any size" {
    "$UNIT_TESTS/conditions"
}

@test "with 3% of the tubes dead and listed, eff_primary falls by under 2 points" {
    status_file 0.03 0 0 >dead.csv
    beam --events 1000
    rate whole --search prompt
    rate whole_all --search all
    beam --events 1000 --status dead.csv
    rate unlisted --search prompt
    rate listed --search prompt --status dead.csv
    holds eff_primary 'listed > whole - 2 && listed > unlisted + 1.5' whole listed unlisted
    holds ghosts 'listed < whole + 1' whole listed
    rate listed_all --search all --status dead.csv
    holds eff_primary 'listed_all > whole_all - 2' whole_all listed_all
}

@test "offsets are taken out exactly: of a stream, of separate events, and at Unix-epoch times" {
    status_file 0 0 40 >offsets.csv
    for hits in "$DATA/events-time.hits.csv" "$STREAM"; do
        expect_tracks_of "$hits"
        delayed offsets.csv "$hits" >late.csv
        gives_expected --status offsets.csv late.csv
        run ! gives_expected late.csv
    done
    awk -F, -v OFS=, 'NR > 1 { $3 = sprintf("18000000000000%09.3f", $3) } 1' "$STREAM" >epoch.csv
    expect_tracks_of epoch.csv
    awk -F, -v OFS=, 'NR > 1 { $3 = sprintf("18000000000000%09.3f", $3) } 1' late.csv >epoch.csv
    gives_expected --status offsets.csv epoch.csv
}

@test "offsets leave drift radii alone" {
    status_file 0 0 40 >offsets.csv
    expect_tracks_of "$DATA/events-drift.hits.csv"
    gives_expected --status offsets.csv "$DATA/events-drift.hits.csv"
}

@test "hits of dead and noisy tubes are left out and counted" {
    status_file 0.02 0.03 0 >status.csv
    for hits in "$STREAM" "$DATA"/events-{time,drift}.hits.csv; do
        awk -F, 'NR == FNR { state[$1] = $2; next } { count[state[$(NF - 1)]]++ }
            FNR == 1 || state[$(NF - 1)] == "good" { print >"good.csv" }
            END { printf "left out %d hits of noisy tubes and %d of dead ones", count["noisy"], count["dead"] }' \
            status.csv "$hits" >counts.txt
        expect_tracks_of --status status.csv good.csv
        "$TRIPLETFINDER" -s cpu --status status.csv "$hits" 2>said.txt | cmp - expected.csv
        grep -Ff counts.txt said.txt
        grep "from $(($(wc -l <"$hits") - 1)) hits" said.txt
    done
}

@test "a tube that is listed as noisy makes no crowd" {
    printf 'tube_id,status\n77,noisy\n' >status.csv
    expect_tracks_of --status status.csv "$STREAM"
    { cat "$STREAM" && awk 'BEGIN { for (i = 0; i < 100000; i++) printf "%d,77,%.3f\n", 1e6 + i, 3000 + i / 100 }'; } >hot.csv
    gives_expected --status status.csv hot.csv
}

@test "a slower or faster gas is as good as the usual one, once its table is given" {
    # At the full rate the slowest gas also loses tracks to pile-up.
    beam --mhz 8 --events 1000
    rate ideal --search prompt
    for factor in 0.7 1.3 1.95; do
        drift_file $factor >gas.csv
        beam --mhz 8 --events 1000 --drift gas.csv
        rate given --search prompt --drift gas.csv
        rate unknown --search prompt
        holds eff_primary 'given > ideal - 1.5' ideal given
        holds completeness 'given > ideal - 1.5' ideal given
        holds pt_pct 'given < 1.05 * ideal' ideal given
        holds t0_ns 'given < unknown / 2' unknown given
    done
}

@test "PandaRoot's threshold times go by name, in simulate, find and calibrate" {
    start_from ideal
    beam --drift pandaroot-threshold
    rate given --search prompt --drift pandaroot-threshold
    rate unknown --search prompt
    holds t0_ns 'given < 1.1 * ideal && unknown > 10' ideal given unknown
    holds eff_primary 'given > ideal - 1' ideal given
    "$TRIPLETFINDER" calibrate -s cpu --rounds 2 --hits 20000 --drift pandaroot-threshold s.hits.csv
    # The default relation has 15.1 and 79.5 ns.
    awk -F, '$1 == 0.1 { near = ($2 - 30.3) ^ 2 < 4 } $1 == 0.3 { far = ($2 - 89.4) ^ 2 < 16 } END { exit !(near && far) }' \
        calibration.drift.csv
}

@test "the table's sigma sets the hits' weights, and the simulation's smearing" {
    drift_file 1 | awk -F, -v OFS=, 'NR > 1 { $3 = 0.045 } 1' >wide.csv
    beam --events 150 --drift wide.csv
    rate given --search prompt --drift wide.csv
    rate unknown --search prompt
    holds completeness 'given > unknown + 5' given unknown
}

@test "the signal's time along the wire is allowed for" {
    start_from ideal
    beam --wire-speed 15
    rate given --search prompt --wire-speed 15
    rate unknown --search prompt
    holds t0_ns 'given < 1.1 * ideal && unknown > 3 * ideal' ideal given unknown
    holds eff_primary 'given > ideal - 1' ideal given
}

@test "chunks, bunches, threads, vectors, row order and pipes give the same bytes for a real detector" {
    start_from real
    gives_expected "${REAL[@]}" -j 3 --chunk-hits 15001 --bunch-ns 25000 s.hits.csv
    gives_expected "${REAL[@]}" --vector none s.hits.csv
    gives_expected "${REAL[@]}" - <s.hits.csv
    { head -n 20000 s.hits.csv && sleep 0.5 && tail -n +20001 s.hits.csv; } | gives_expected "${REAL[@]}" -
    shuffled s.hits.csv >shuffled.csv
    gives_expected "${REAL[@]}" shuffled.csv
}

@test "so do chunks and bunches in the search for all tracks" {
    start_from real
    beam --events 200 --mhz 1 --status status.csv --drift gas.csv --wire-speed 10
    expect_tracks_of "${REAL[@]}" --search all -j 1 s.hits.csv
    gives_expected "${REAL[@]}" --search all -j 3 --chunk-hits 8001 --bunch-ns 70000 s.hits.csv
}

@test "shards of a real detector's run merge into its bytes, and their counts add up" {
    start_from real
    for shard in 0 1 2; do
        find_tracks "${REAL[@]}" --shard $shard/3 --report "p$shard.json" -o "p$shard.csv" s.hits.csv
    done
    "$TRIPLETFINDER" merge p?.csv | cmp - expected.csv
    holds noisy_tube_hits 'whole > 0 && p0 + p1 + p2 == whole' whole p0 p1 p2
    holds hits 'p0 + p1 + p2 == whole' whole p0 p1 p2
}

# bats test_tags=gpu
@test "every GPU strategy gives the CPU's tracks for a real detector" {
    need_gpu
    start_from real
    beam --events 1500 --status status.csv --drift gas.csv --wire-speed 10
    gpus_match_cpu "${REAL[@]}" --chunk-hits 30001 s.hits.csv
    gpus_match_cpu "${REAL[@]}" --search all s.hits.csv
}

@test "simulate silences dead tubes, fires noisy ones at their rate, and delays by the offsets" {
    printf 'tube_id,status\n' >status.csv
    seq -f '%g,dead' 1 50 >>status.csv
    echo 4000,noisy >>status.csv
    simulate_sample --events 300 --mhz 0.3 --status status.csv --noisy-khz 1000 --without dead-time
    awk -F, 'NR > 1 { dead += $2 <= 50; next_door += $2 == 51; noisy += $2 == 4000; end = $3 }
        END { print dead, next_door, noisy, end; exit dead || !next_door || (noisy / end * 1000 - 1) ^ 2 > 0.02 }' s.hits.csv

    status_file 0 0 5 | awk -F, -v OFS=, 'NR > 1 { $3 = int($3) } 1' >offsets.csv
    simulate_sample --no-edep --events 50 --mhz 20 --without noise
    delayed offsets.csv s.hits.csv | cut -d , -f 2,3 | sort >expected.txt
    simulate_sample --events 50 --mhz 20 --without noise --status offsets.csv
    tail -n +2 s.hits.csv | sort -c -s -t , -k 3,3g
    cut -d , -f 2,3 s.hits.csv | sort | cmp - expected.txt
}

@test "status and drift files may be saved as spreadsheets save them" {
    status_file 0.02 0.01 5 >status.csv
    drift_file 1.1 >gas.csv
    expect_tracks_of --status status.csv --drift gas.csv "$STREAM"
    shuffled status.csv | tr 'a-z,.' 'A-Z;,' | sed 's/GOOD//; s/$/\r/' >status.txt
    shuffled gas.csv | tr , '\t' >gas.txt
    gives_expected --status status.txt --drift gas.txt "$STREAM"
}

@test "a bad status file is refused with its cause" {
    bad() {
        printf '%b' "$1" >bad.csv
        refused 1 "$2" --status bad.csv "$STREAM"
    }
    bad 'tube_id,status\n1,dead\n2,broken\n' "bad.csv:3: status 'broken' is not"
    bad 'tube_id,status\n1,dead\n1,noisy\n' 'tube 1 is listed twice'
    bad 'tube_id,time_offset_ns\n1,1e5\n' 'bad.csv:2: time_offset_ns is 100000'
    bad 'tube_id,time_offset_ns\n1,inf\n' 'bad.csv:2:'
    bad 'tube_id\n1\n' 'neither a status nor a time_offset_ns column'
    printf 'tube_id,offset\n1,3\n' >bad.csv
    run -1 "$TRIPLETFINDER" --status bad.csv "$STREAM"
    [[ $output == *"'offset' is not used"*'neither a status nor a time_offset_ns column' ]]
    bad 'tube_id,status\n#REF!,dead\n' "bad.csv:2: tube_id '#REF!'"
    bad '' 'is empty'
    refused 1 missing.csv --status missing.csv "$STREAM"
    refused 1 'only one file' --status - -
}

@test "a bad drift table is refused with its cause, by simulate too" {
    bad() {
        printf 'drift_cm,time_ns,sigma_cm\n%b' "$1" >bad.csv
        refused 1 "$2" --drift bad.csv "$STREAM"
        refused 1 "$2" simulate -o s --drift bad.csv
    }
    bad '0,0,0.01\n0.5,1001,0.01\n' 'must be from 20 to 1000 ns'
    bad '0,0,0.1\n5,200,0.1\n' 'is it in mm?'
    bad '0,0,150\n0.5,200,150\n' 'a sigma of 150 cm'
    bad '0,0,0\n0.5,200,0\n' 'bad.csv:2: sigma_cm is 0'
    bad '0,0,0.01\n0.3,100,0.01\n0.4,90,0.01\n0.5,200,0.01\n' 'must rise'
    bad '0,0,0.01\n0.3,100,0.01\n' 'from the wire to the wall'
    bad '' 'from the wire to the wall'
    bad '0,50,0.01\n0.5,250,0.01\n' 'a delay belongs in'
    bad '0,0,0.01\n0.1,100,0.01\n0.4,101,0.01\n0.5,200,0.01\n' 'not smooth enough'
}

@test "no output replaces a status or drift file" {
    status_file 0.01 0 0 >s.hits.csv
    drift_file 1 >gas.csv
    refused 1 'also an input' simulate -o s --status s.hits.csv
    refused 1 'also an input' --status s.hits.csv -o s.hits.csv "$STREAM"
    refused 1 'also an input' --drift gas.csv --report gas.csv "$STREAM"
}

@test "a hit on an unknown tube is an error, unless that tube is listed as dead or noisy" {
    expect_tracks_of "$STREAM"
    { cat "$STREAM" && echo 999999,7000,2000; } >spare.csv
    refused 1 "tube_id '7000' is not a tube of the geometry; give the right one with -g" -o t.csv spare.csv
    printf 'tube_id,status\n7000,dead\n' >status.csv
    "$TRIPLETFINDER" -s cpu --status status.csv spare.csv 2>said.txt | cmp - expected.csv
    grep 'warning: the geometry lacks 1 of the tubes in status.csv, first tube 7000' said.txt
    grep 'and 1 of dead ones' said.txt
}

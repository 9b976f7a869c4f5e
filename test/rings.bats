#!/usr/bin/env bats
# Chambers that are not PANDA's hexagons: their tracks are followed through rings.
# shellcheck disable=SC2016,SC2030,SC2031 # the quoted text is awk, and each test sets its own CHAMBER
load common
load finder
load detector
load rings

SUPERLAYERS=AAAAUUUUAAAAVVVVAAAA

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

# Open cells of 1.5 cm, and the options in CHAMBER.
superlayers() {
    ring_table $SUPERLAYERS 20 1.5 0.06 -80 80 1 >tubes.csv
    CHAMBER=(-g tubes.csv -B 1)
}

# Three pions in each event, through the CHAMBER.
shoot() {
    simulate_sample -q "${CHAMBER[@]}" --gun pi+,pi- --per-event 3 --pt 0.3:1.5 --tan-lambda -0.5:1 \
        --noise-khz 20 --without interactions,decays "$@"
}

# finds_them BOUND...: of the sample s. Nearly all primaries must be found in any case.
finds_them() {
    rate found "${CHAMBER[@]}"
    within_bounds "$(cat found.json)" 'eff_primary > 94' 'ghosts < 3' "$@"
}

# 1 us from the wall of a 3 cm cell in the outer layers, and half of that before layer 8.
slow_gas() {
    printf '%s\n' first_layer,drift_cm,time_ns,sigma_cm 0,0,0,0.02 0,0.8,220,0.02 0,1.6,500,0.02 \
        8,0,0,0.03 8,0.8,440,0.03 8,1.6,1000,0.03 >drift.csv
    ring_table $SUPERLAYERS 30 3 0.06 -120 120 1 >tubes.csv
    CHAMBER=(-g tubes.csv -B 1 --drift drift.csv)
}

@test "tracks are found whatever the order of axial and stereo layers" {
    CHAMBER=(-g tubes.csv -B 1)
    for views in $SUPERLAYERS "$(repeated UV 10)" "$(repeated UUUUVVVV 3)" "$(repeated AAUUVV 4)" "$(repeated AUAV 6)"; do
        echo "$views"
        ring_table "$views" 30 1.5 0.06 -100 100 1 >tubes.csv
        shoot --events 50 --by-event time
        finds_them 'pt_pct < 3.5' 'lambda_mrad < 12' 't0_ns < 2.5' 'completeness > 93'
    done
}

@test "ten layers whose views take turns give nine tracks in ten" {
    CHAMBER=(-g tubes.csv -B 1)
    ring_table "$(repeated UV 5)" 30 1.5 0.06 -100 100 1 >tubes.csv
    simulate_sample -q "${CHAMBER[@]}" --gun pi+,pi- --per-event 4 --pt 0.3:1.5 --tan-lambda -0.5:1 --noise-khz 50 \
        --events 300 --seed 5 --by-event time
    rate found "${CHAMBER[@]}"
    within_bounds "$(cat found.json)" 'eff_primary > 90' 'ghosts < 3'
}

@test "thin straws, a target far along the beam, and signals that take time along the wire" {
    ring_table $SUPERLAYERS 20 0.6 0.06 300 450 0.95 >tubes.csv
    CHAMBER=(-g tubes.csv --target '0,0,350' --wire-speed 20)
    shoot --events 50 --by-event time
    finds_them 'lambda_mrad < 20' 't0_ns < 1.5'
}

@test "each layer drifts by its own relation, for up to 1 us, and a stream's events stay whole" {
    slow_gas
    shoot --events 60 --mhz 0.3
    finds_them 'completeness > 93' 't0_ns < 4'
    find_tracks "${CHAMBER[@]}" --events-out events.csv -o tracks.csv s.hits.csv
    within_bounds "$("$TRIPLETFINDER" score --json --events events.csv s tracks.csv)" 'events_whole > 90'
    shoot --events 50 --by-event time
    finds_them 'completeness > 93' 't0_ns < 4'
    shoot --events 50 --by-event drift
    finds_them 'completeness > 93'
}

@test "a relation may start at the wire's surface, and one that no layer takes is named" {
    superlayers
    printf '%s\n' first_layer,drift_cm,time_ns 0,0,0 0,1,256 >drift.csv
    CHAMBER+=(--drift drift.csv)
    shoot --events 5 --by-event time
    expect_tracks_of "${CHAMBER[@]}" s.hits.csv
    printf '%s\n' first_layer,drift_cm,time_ns 0,0.03125,8 0,1,256 20,0,0 20,1,900 >drift.csv
    run -0 --separate-stderr "$TRIPLETFINDER" find -q "${CHAMBER[@]}" s.hits.csv
    [ "$output" = "$(cat expected.csv)" ]
    [[ $stderr == *'drift.csv: the relation from layer 20 is not used: the tube table ends with layer 19' ]]
}

@test "no bunch, chunk, thread or order of the table's rows changes a byte" {
    slow_gas
    shoot --events 80 --mhz 0.5
    for search in all prompt; do
        expect_tracks_of "${CHAMBER[@]}" --search $search --particles s.hits.csv
        gives_expected "${CHAMBER[@]}" --search $search --particles --bunch-ns 20000 --chunk-hits 1500 -j 2 s.hits.csv
    done
    shuffled tubes.csv >shuffled.csv
    gives_expected "${CHAMBER[@]}" -g shuffled.csv --search prompt --particles --vector none s.hits.csv
}

@test "65,536 wires in 128 layers are taken, the last wire too" {
    ring_table "$(repeated UUUUVVVV 16)" 70 1.05 0.05 -200 200 1 512 >tubes.csv
    CHAMBER=(-g tubes.csv -B 1)
    # Straight at the last wire, where the numbers of every layer start again.
    simulate_sample -q "${CHAMBER[@]}" --gun mu+ --pt 100 --phi -0.0055 --tan-lambda 0 --events 1 --ideal --by-event time
    grep -q ,65536, s.hits.csv
    finds_them 'completeness > 99.9'
    shoot --events 8 --pt 2:5 --by-event time
    finds_them 'pt_pct < 1'
}

@test "a chamber with a gap, and PANDA's own with a relation for each layer" {
    superlayers
    awk -F, 'NR == 1 || $4 > -10' tubes.csv >part.csv
    CHAMBER=(-g part.csv -B 1)
    shoot --events 40 --phi -1:1 --by-event time
    finds_them
    printf '%s\n' first_layer,drift_cm,time_ns 0,0,0 0,0.5,600 8,0,0 8,0.5,200 >drift.csv
    CHAMBER=(--drift drift.csv)
    shoot --events 50 --by-event time
    finds_them 'pt_pct < 3'
}

@test "rings of PANDA's straws off the beam are rings, however their sectors are numbered" {
    ring_table $SUPERLAYERS 15 1.05 0.05 -80 80 0.9 | cut -d, -f1-10 >centred.csv
    for sectors in 1 2 6; do
        awk -F, -v OFS=, -v sectors=$sectors 'NR > 1 { $3 = int((atan2($5, $4) / 6.2832 + 0.5) * sectors); $4 += 0.4 } 1' \
            centred.csv >tubes.csv
        "$TRIPLETFINDER" find -q -g tubes.csv -o tracks.csv - <<<tube_id,time_ns
    done
}

@test "displaced tracks are found, but not by the search prompt" {
    superlayers
    simulate_sample -q "${CHAMBER[@]}" --gun mu+,mu- --target 15,0,20 --pt 0.5:1.5 --phi 1:2 --tan-lambda -0.5:0.5 \
        --events 60 --by-event time
    rate all "${CHAMBER[@]}"
    rate prompt "${CHAMBER[@]}" --search prompt
    holds eff_primary 'all > 85 && prompt < 5' all prompt
}

@test "cells side by side that fire at one time are no track" {
    superlayers
    awk -F, 'NR == 1 { print "event_id,tube_id,time_ns" } $2 == 10 && $4 > 15 && $5 > 0 { print 0 "," $1 ",100" }' tubes.csv >hits.csv
    [ "$(wc -l <hits.csv)" -gt 20 ]
    [ "$(find_tracks "${CHAMBER[@]}" hits.csv)" = "$TRACKS_HEADER" ]
}

@test "particles get their species from the paths through open cells" {
    superlayers
    shoot --events 60 --gun pi+,K-,p --pt 0.25:0.5 --tan-lambda -0.5:0.5 --edep --by-event time
    rate particles "${CHAMBER[@]}" --particles
    within_bounds "$(cat particles.json)" 'species_right > 88' 'p_error_pct < 2.5'
}

@test "display draws each cell at its size, with drift circles that touch the track" {
    slow_gas
    shoot --events 1 --by-event time
    run -0 --separate-stderr "$TRIPLETFINDER" display "${CHAMBER[@]}" --event 0 -o event.svg s.hits.csv
    [ -z "$stderr" ]
    grep -q ' 3 tracks' event.svg
    [ "$(grep -oE 'class="(axial|skewed)" stroke-width="[0-9.]+"' event.svg | sort -u | wc -l)" -gt 10 ]
    grep -qE 'drift radius 1\.[0-9]+ cm' event.svg
}

@test "calibrate finds a relation for each group of layers, and aligns the rings" {
    superlayers
    printf '%s\n' first_layer,drift_cm,time_ns,sigma_cm 0,0,0,0.015 0,0.8,240,0.015 8,0,0,0.015 8,0.8,300,0.015 >true.drift.csv
    sed 's/,240,/,270,/; s/,300,/,270,/' true.drift.csv >guess.csv
    awk -F, -v OFS=, -v CONVFMT=%.9g 'NR > 1 && $2 == 9 { $4 += 0.04 } 1' tubes.csv >true.csv
    simulate_sample -q -g true.csv -B 0 --drift true.drift.csv --gun mu+,mu- --per-event 4 --pt 1:2 \
        --tan-lambda -0.7:0.7 --events 150 --by-event time
    "$TRIPLETFINDER" calibrate -q --align --rounds 6 -g tubes.csv -B 0 --drift guess.csv -o found s.hits.csv
    by_name 'cell("drift_cm") > 0.39 && cell("drift_cm") < 0.41 {
            insist(abs(cell("time_ns") / cell("drift_cm") / (cell("first_layer") ? 375 : 300) - 1) < 0.03, "a wrong speed")
            seen[cell("first_layer")] = 1
        }
        END { exit bad || !seen[0] || !seen[8] }' found.drift.csv
    paste -d, tubes.csv found.tubes.csv |
        awk -F, 'NR > 1 { moved[$2] += $15 - $4; wires[$2]++; if ($22 - $11) exit 1 }
            END { shift = moved[9] / wires[9] - moved[10] / wires[10]; print shift; exit shift < 0.03 || shift > 0.05 }'
}

@test "a chamber past a limit is refused with the cause" {
    refuses() {
        refused 1 "$1" find -g tubes.csv "${@:2}" - <<<tube_id,time_ns
    }
    ring_table "$(repeated A 129)" 20 1 0 -50 50 0.1 16 >tubes.csv
    refuses 'more than 128 layers'
    ring_table AAAAA 20 1 0 -50 50 1 >tubes.csv
    refuses 'has 5 layers; a track needs 6'
    ring_table AUVAUV 20 1 0.06 -80 80 1 >tubes.csv
    refuses 'no 4 layers of one stereo angle'
    ring_table AAAAUUUU 20 1 0.35 -50 50 1 >tubes.csv
    refuses "tube * leans from the beam's direction by 0.336*the limit is 0.29"
    ring_table AAAAAA 398 1 0 -50 50 0.01 100 >tubes.csv
    refuses 'tube * is not from 1 to 400 cm from the beam'
    ring_table "$(repeated AAAAUUUU 3)" 20 1.5 0.06 -80 80 1 | awk -F, -v OFS=, 'NR > 1 { $2 = int($2 / 4) } 1' >tubes.csv
    refuses 'Is each ring of wires a layer of its own'
    superlayers
    refuses 'the classic search needs hexagons' --search classic
    printf '%s\n' drift_cm,time_ns 0,0 0.6,1010 >drift.csv
    refuses 'in layer 0, the drift time from the wall is 1010 ns' --drift drift.csv
    printf '%s\n' drift_cm,time_ns 0,0 8,300 >drift.csv
    refuses 'in layer 0, the drift table ends at 8 cm' --drift drift.csv
    printf '%s\n' first_layer,drift_cm,time_ns 2,0,0 2,0.8,300 >drift.csv
    refuses 'starts at layer 2, but tube * is in layer 0' --drift drift.csv
    sed -n '2s/^1,/99999,/p' tubes.csv | tee -a tubes.csv
    refuses 'tubes 1 and 99999 are 0.00 cm apart'
}

# bats test_tags=gpu
@test "the GPU strategies give the CPU's tracks in rings, of up to 65,536 wires" {
    need_gpu
    slow_gas
    shoot --events 400 --mhz 0.5 --edep
    gpus_match_cpu "${CHAMBER[@]}" --particles --chunk-hits 9001 s.hits.csv
    ring_table "$(repeated UV 64)" 70 1.05 0.08 -200 200 1 512 >tubes.csv
    CHAMBER=(-g tubes.csv -B 0.5)
    shoot --events 100 --mhz 0.1
    gpus_match_cpu "${CHAMBER[@]}" s.hits.csv
}

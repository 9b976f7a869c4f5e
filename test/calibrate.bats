#!/usr/bin/env bats
load common
load finder
load detector

FOUND=(--status calibration.status.csv --drift calibration.drift.csv)

calibrate() {
    "$TRIPLETFINDER" calibrate -s cpu "$@"
}

# wall_is NS: within 1%.
wall_is() {
    tail -n 1 calibration.drift.csv | awk -F, -v ns="$1" '{ print; exit $1 != 0.5 || ($2 / ns - 1) ^ 2 > 1e-4 }'
}

# Prints the root mean square of the found offsets less those of a status file.
offset_error() {
    awk -F, 'NR == FNR { offset[$1] = $3; next } $2 == "good" { sum += ($3 - offset[$1]) ^ 2; count++ }
        END { print sqrt(sum / (count + !count)) }' "$1" calibration.status.csv
}

@test "from 5 ns offsets and a 10% slower gas it gets back to within 1 point of efficiency and 10% of resolution" {
    status_file 0 0 5 >status.csv
    drift_file 1.1 >gas.csv
    simulate_pions --events 1700 --mhz 5 --seed 21 --status status.csv --drift gas.csv
    calibrate s.hits.csv
    wall_is 243.9
    awk "BEGIN { exit !($(offset_error status.csv) < 1.7) }"

    # The beam's events, of which it has seen none.
    simulate_sample --events 2000 --mhz 20 --seed 22
    rate ideal --search prompt
    simulate_sample --events 2000 --mhz 20 --seed 22 --status status.csv --drift gas.csv
    rate raw --search prompt
    rate known --search prompt --status status.csv --drift gas.csv
    rate found --search prompt "${FOUND[@]}"
    holds eff_primary 'found > ideal - 1 && raw < ideal - 1.5' ideal found raw
    holds pt_pct 'found < 1.1 * ideal' ideal found
    holds lambda_mrad 'found < 1.1 * ideal && raw > 1.1 * ideal' ideal found raw
    # In a slower gas even the true files give a wider t0.
    holds t0_ns 'found < 1.1 * known && raw > 2 * known' known found raw
}

@test "it finds the delay of a whole sector, which residuals cannot show" {
    "$TRIPLETFINDER" geometry |
        awk -F, 'NR == 1 { print "tube_id,status,time_offset_ns"; next } { print $1 ",good," ($3 == 2 ? 10 : -2) }' >status.csv
    simulate_sample --events 800 --mhz 20 --seed 27 --status status.csv
    calibrate s.hits.csv
    offset_error status.csv
    awk "BEGIN { exit !($(offset_error status.csv) < 1) }"
}

@test "it names dead and noisy tubes, a dead block too, and no others" {
    status_file 0.02 0.01 0 | awk -F, -v OFS=, '$1 >= 200 && $1 < 216 { $2 = "dead" } 1' >status.csv
    simulate_pions --events 1800 --mhz 2 --seed 23 --status status.csv --noisy-khz 500
    calibrate --rounds 2 s.hits.csv
    awk -F, 'NR == FNR { state[$1] = $2; listed[$2]++; next }
        FNR > 1 && $2 != "good" { wrong += state[$1] != $2; found[$2]++; block += $1 >= 200 && $1 < 216 }
        END {
            print found["dead"] "/" listed["dead"], found["noisy"] "/" listed["noisy"], wrong, block
            exit wrong || block != 16 || found["dead"] < 0.85 * listed["dead"] || found["noisy"] != listed["noisy"]
        }' status.csv calibration.status.csv
}

@test "a sound detector gets no dead tubes and no offsets, whatever the threads and chunks" {
    simulate_sample --events 400 --mhz 5 --seed 24
    run -0 calibrate -j 1 s.hits.csv
    [[ $output != *misaligned* && $output != *cosmic* ]]
    wall_is 221.7
    run ! grep -E 'dead|noisy' calibration.status.csv
    awk "BEGIN { exit !($(offset_error <(echo tube_id)) < 0.3) }"
    calibrate -j 2 --chunk-hits 17000 -o again - <s.hits.csv
    cmp again.status.csv calibration.status.csv
    cmp again.drift.csv calibration.drift.csv
}

@test "it finds a far slower gas, from separate events too" {
    drift_file 1.8 >gas.csv
    simulate_pions --events 250 --by-event time --seed 25 --drift gas.csv
    calibrate s.hits.csv
    wall_is 399.1
}

@test "it learns offsets and the gas from cosmic rays" {
    status_file 0 0 5 >status.csv
    drift_file 1.3 >gas.csv
    simulate_cosmics --edep --events 1400 --by-event time --status status.csv --drift gas.csv
    run -0 calibrate --rounds 4 s.hits.csv
    [[ $output == *'taken as cosmic rays'*'no energy scale'* && $output != *misaligned* ]]
    [ ! -e calibration.edep-scale.txt ]
    wall_is 288.2
    offset_error status.csv
    awk "BEGIN { exit !($(offset_error status.csv) < 2.8) }"
}

@test "under a test beam it names the dead tubes in the beam, and none of those beside it" {
    printf 'tube_id,status\n26,dead\n' >status.csv
    simulate_sample -B 0 --events 700 --gun p --pt 2 --target -100,0,35 --target-size 10,10 --phi 0 --tan-lambda 0 \
        --status status.csv
    calibrate -B 0 s.hits.csv
    [ "$(cut -d , -f 1,2 calibration.status.csv)" = "$(cat status.csv)" ]
}

@test "it finds the energy scale in any unit, which find warns of, and energies change nothing else" {
    simulate_sample --edep --events 200 --mhz 5 --seed 28
    cut -d , -f 1-3 s.hits.csv >plain.csv
    calibrate --rounds 2 -o plain plain.csv
    [ ! -e plain.edep-scale.txt ]
    awk -F, -v OFS=, 'NR > 1 { $4 *= 100 } 1' s.hits.csv >counts.csv
    run -0 calibrate --rounds 2 --particles counts.csv
    scale=$(cat calibration.edep-scale.txt)
    [[ $output == *" pions give --edep-scale $scale, "* ]]
    awk "BEGIN { exit ($scale / 0.01 - 1) ^ 2 > 0.05 ^ 2 }"
    cmp plain.status.csv calibration.status.csv
    cmp plain.drift.csv calibration.drift.csv
    run -0 find_tracks --search prompt --particles --edep-scale "$scale" -o tracks.csv counts.csv
    [ -z "$output" ]
    run -0 find_tracks --search prompt --particles --edep-scale 0.02 -o tracks.csv counts.csv
    [[ $output == *"the pions' dE/dx is "[12].*" times the usual"* ]]
    run -0 "$TRIPLETFINDER" -s cpu --search prompt --particles -o tracks.csv plain.csv
    [[ $output == *"the species are left empty"* ]]
}

@test "it keeps what a given status file says, and uses only the first --hits" {
    printf 'tube_id,status\n5,noisy\n9000,dead\n' >known.csv
    simulate_pions --events 120 --mhz 2 --seed 26
    run -0 calibrate --status known.csv --hits 10000 --rounds 3 s.hits.csv
    [[ $output == *'1 noisy tubes from 10000 hits'* && $output == *'still changing in the last round'* ]]
    grep '^5,noisy' calibration.status.csv
    grep '^9000,dead' calibration.status.csv
}

@test "drift radii give a status file alone, and say so" {
    run -0 calibrate "$DATA/events-drift.hits.csv"
    [[ $output == *'no offsets and no drift file'* && $output == *'too few hits to call them dead'* ]]
    [ -s calibration.status.csv ]
    [ ! -e calibration.drift.csv ]
}

@test "it refuses hits that it cannot learn from, and writes nothing" {
    simulate_sample --gun none --mhz 1 --noise-khz 10
    refused 1 'a calibration needs 5000' calibrate -q s.hits.csv
    head -n 1 s.hits.csv >empty.csv
    refused 1 'no hits to calibrate on' calibrate empty.csv
    refused 2 'takes a STEM' calibrate -o - "$STREAM"
    refused 2 'cannot calibrate' calibrate --search classic "$STREAM"
    [ -z "$(find . -name '*calibration*')" ]
}

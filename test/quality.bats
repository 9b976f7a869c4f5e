#!/usr/bin/env bats
# Bounds a few points short of the scores in test/golden/scores.txt, which an update must not give away.
load common
load finder

# scores SAMPLE SEARCH BOUND..., each as 'ghosts < 5'
scores() {
    find_tracks --search "$2" -o tracks.csv "$DATA/$1.hits.csv"
    within_bounds "$("$TRIPLETFINDER" score --json "$DATA/$1" tracks.csv)" "${@:3}"
}

FITTED=('clones_plain < 7' 'completeness > 90' 'charge_right > 95' 'pt_pct < 5' 'lambda_mrad < 19')

@test "all keeps its scores" {
    scores stream-20mhz all 'eff_primary > 92' 'eff_secondary > 77' 'ghosts < 4' 'clones < 7' 't0_ns < 2' "${FITTED[@]}"
    scores stream-2mhz all 'eff_primary > 96' 'eff_secondary > 79' 'ghosts < 4' 'clones < 6' 't0_ns < 2' "${FITTED[@]}"
    scores events-drift all 'eff_primary > 95' 'eff_secondary > 82' 'ghosts < 4' 'clones < 6' "${FITTED[@]}"
}

@test "prompt keeps its scores at 20 MHz" {
    scores stream-20mhz prompt 'eff_primary > 87' 'ghosts < 5' 't0_ns < 2' "${FITTED[@]}"
}

@test "prompt keeps its scores at 2 MHz" {
    scores stream-2mhz prompt 'eff_primary > 93' 'ghosts < 4.5' 't0_ns < 2' "${FITTED[@]}"
}

@test "prompt keeps its scores on separate events" {
    scores events-drift prompt 'eff_primary > 90' 'ghosts < 4' "${FITTED[@]}"
    scores events-time prompt 'eff_primary > 90' 'ghosts < 4.5' 't0_ns < 2' "${FITTED[@]}"
}

@test "classic keeps its scores" {
    scores stream-20mhz classic 'eff_primary > 61' 'ghosts < 82' 'pt_pct < 12' 'lambda_mrad < 100'
    scores stream-2mhz classic 'eff_primary > 79' 'ghosts < 42' 'pt_pct < 9' 'lambda_mrad < 70'
}

#!/usr/bin/env bats
# Tracks that a simpler helix explains almost as well: they get their own values, or errors that cover them.
# shellcheck disable=SC2016 # the quoted text is awk
load common
load finder
load gun

@test "tracks born along the beam do not get the target's z0" {
    for z in -15 12 40; do
        SEARCH=all shoot 2 --gun mu+,mu- --pt 0.5:1.5 --target 0,0,$z --tan-lambda 0:1 --with resolution
        holds 92 'kind == "displaced" && z0_off < 5 && slope_off < 0.18' 'hits >= 22'
    done
}

@test "the errors of a track born a little beside the target reach to its z0" {
    SEARCH=all shoot 2 --gun mu+,mu- --pt 0.5:1.5 --target 0,0,5 --tan-lambda 0:1 --with resolution
    holds 92 'z0_off < 5 * sigma_z0' 'hits >= 22'
    SEARCH=all shoot 2 --gun mu+,mu- --pt 0.5:1.5 --tan-lambda 0:1 --with resolution
    holds 98 'kind == "prompt" && z0_off < 0.5' 'hits >= 22'
    holds 85 'sigma_z0 < 0.15' 'hits >= 22'
}

@test "a stiff track along a row has no sure charge, and one beside it has" {
    for search in prompt all; do
        for phi in 0.530:0.535 -0.517:-0.512 2.624:2.629; do
            SEARCH=$search shoot 2 --gun mu+ --pt 10 --phi $phi --with resolution
            holds 97 'right_charge || pt < 3 * sigma_pt'
        done
        SEARCH=$search shoot 2 --gun mu+ --pt 10 --phi 0.7:0.9 --with resolution
        holds 95 'right_charge && pt > 3 * sigma_pt'
    done
}

@test "short forward tracks do not take an early t0, at which all their hits would lie near the walls" {
    local shots=(--gun "mu+,mu-" --pt 0.6:1.4 --tan-lambda 4.2:4.8 --with resolution --events 1000)
    for search in prompt all; do
        SEARCH=$search shoot 2 "${shots[@]}"
        holds 99 't0_off < 40' 'tracks && hits >= 8'
    done
    find_tracks --set speed_gain=0 -o tracks.csv s.hits.csv
    run ! holds 99 't0_off < 40' 'tracks && hits >= 8'
}

@test "a short forward track is not turned upstream by another's skewed hit" {
    local shots=(--gun "mu+,mu-" --pt 0.2:0.6 --tan-lambda 4.5:5.2 --with resolution --noise-khz 400 --events 1000)
    for search in prompt all; do
        SEARCH=$search shoot 2 "${shots[@]}"
        holds 93 '!has_z || slope_off < 5' 'tracks && found_hits < 12 && phi_off < 0.1'
    done
    SEARCH=all shoot 2 --gun mu+,mu- --pt 0.2:0.6 --tan-lambda -1.5:-1.3 --with resolution --events 600
    holds 94 'has_z && slope_off < 0.3' 'hits >= 12'
}

@test "without a field, tracks along a row are whole, and their z0 lies within its error" {
    for shot in '12,46,30 -1.5708' '12,46,30 -1.545' '-33.8,33.4,30 -0.5236'; do
        SEARCH=all shoot 0 --gun mu+ --pt 20 --target "${shot% *}" --phi "${shot#* }" --target-size 12,10 \
            --tan-lambda -0.3:0.3 --with resolution --events 180
        holds 95 'found_hits > 0.7 * hits && z0_off < 5 * sigma_z0' 'hits >= 30'
    done
}

@test "cosmic muons fly downwards, with a field or without" {
    for field in 0 2; do
        SEARCH=all shoot $field --gun mu+,mu- --pt 3:10 --target 14,46,30 --phi -1.78:-1.62 --tan-lambda -0.3:0.3 \
            --with resolution --events 180
        holds 80 'found_hits > 0.7 * hits' 'hits >= 35'
        holds $((field ? 88 : 97)) 'phi_off < 0.05' 'found_hits >= 35'
    done
}

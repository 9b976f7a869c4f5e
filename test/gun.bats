#!/usr/bin/env bats
# Single particles of known momentum come back as they were shot, within margins that suit any good finder.
# shellcheck disable=SC2016 # the quoted text is awk
load common
load finder
load gun

# Clear of the target pipe's gap, whichever way 0.5 GeV/c bends.
OPEN_PHI=-1.2:1.2

@test "1 GeV/c at 2 T comes back for both charges in both field signs" {
    for field in 2 -2; do
        for muon in mu+:1 mu-:-1; do
            shoot $field --gun "${muon%:*}" --pt 1 --phi $OPEN_PHI
            holds 98 "tracks == 1 && charge == ${muon#*:} && pt > 0.98 && pt < 1.02 && phi_off < 0.005"
        done
    done
}

@test "hits placed by hand on a clockwise circle of 166.8 cm are a positive 1 GeV/c" {
    "$TRIPLETFINDER" geometry | awk -F, '
        NR == 1 { print "event_id,tube_id,drift_cm" }
        NR > 1 && $9 == 1 && $4 > 0 {
            off = sqrt($4 ^ 2 + ($5 + 166.8) ^ 2) - 166.8
            if (off ^ 2 < 0.25) printf "0,%d,%.4f\n", $1, sqrt(off ^ 2)
        }' >hits.csv
    for expected in 2:1:1 -2:-1:1 1:1:0.5; do
        IFS=: read -r field charge pt <<<"$expected"
        find_tracks -B "$field" hits.csv | awk -F, -v charge="$charge" -v pt="$pt" '
            { print }
            END { exit !(NR == 2 && $4 == charge && ($5 / pt - 1) ^ 2 < 0.02 ^ 2 && $6 ^ 2 < 0.005 ^ 2) }'
    done
}

@test "tracks are found all around, but for the pipe's gap" {
    shoot 2 --gun mu+,mu- --pt 1 --events 3000
    holds 99 'tracks == 1 && right_charge && pt_off < 0.03 && phi_off < 0.01' 'abs(cos(phi)) > 0.3'
    holds 90 'found_hits >= 0.8 * hits' 'abs(cos(phi)) <= 0.3 && hits >= 15'
}

@test "tracks are found whole along every sector edge, and where phi wraps" {
    for degrees in -150 -30 0 30 150 180; do
        echo "around $degrees degrees"
        shoot 2 --gun mu+,mu- --pt 1 --phi "$(awk -v d=$degrees 'BEGIN { print d / 57.296 - 0.14 ":" d / 57.296 + 0.14 }')"
        holds 97 'tracks == 1 && right_charge && pt_off < 0.03 && phi_off < 0.01 && found_hits >= 0.85 * hits'
    done
}

@test "pT comes back from 0.2 to 3 GeV/c, in 1 T and 2 T" {
    for field in 1 2; do
        shoot $field --gun pi+,pi- --pt 0.2:3 --phi -0.6:0.6
        holds 95 'right_charge && pt_off < 0.04'
    done
}

@test "tan lambda, t0, d0 and z0 come back, backwards and forwards" {
    shoot 2 --gun pi+,pi- --pt 0.5:1.5 --phi $OPEN_PHI --tan-lambda -0.8:2.2
    holds 95 'has_z && slope_off < 0.02 && z0_off < 0.5'
    holds 97 't0_off < 1.5 && d0_off < 0.05'
}

@test "short forward tracks are found" {
    shoot 2 --gun pi+,pi- --pt 0.3:0.6 --phi $OPEN_PHI --tan-lambda 3.5:4.3
    holds 85 'found_hits >= 0.8 * hits && phi_off < 0.05' 'hits >= 8'
}

@test "drift radii give the same helix, and no t0" {
    shoot 2 --gun mu+,mu- --pt 1 --phi $OPEN_PHI --by-event drift
    holds 95 'tracks == 1 && right_charge && pt_off < 0.02 && slope_off < 0.02 && track[3] == ""'
}

@test "classic finds tracks, with z from its skewlets" {
    SEARCH=classic shoot 2 --gun mu+,mu- --pt 0.5 --phi $OPEN_PHI
    holds 85 'right_charge && pt_off < 0.3 && phi_off < 0.05'
    holds 75 'has_z && slope_off < 0.2'
}

@test "hits are listed along the track" {
    "$TRIPLETFINDER" geometry -o tubes.csv
    for search in prompt classic; do
        SEARCH=$search shoot 2 --gun mu+,mu- --pt 0.7:2 --phi -0.3:0.3
        # These tracks cross one sector's rows nearly head on, so their layers never fall.
        awk -F, '
            FILENAME ~ /tubes/ { layer_of_tube[$1] = $2; next }
            FILENAME ~ /hits/ { layer[$1] = layer_of_tube[$3]; next }
            FNR > 1 {
                tracks++
                for (i = split($NF, hits, " "); i > 1; i--) if (layer[hits[i]] < layer[hits[i - 1]]) { print; bad = 1 }
            }
            END { exit bad || tracks < 250 }' tubes.csv s.hits.csv tracks.csv
    done
}

@test "noise alone makes next to no tracks" {
    simulate_sample --gun none --events 1000 --mhz 1 --noise-khz 10
    [ "$(wc -l <s.hits.csv)" -gt 30000 ]
    find_tracks -o tracks.csv s.hits.csv
    [ "$(wc -l <tracks.csv)" -le 5 ]
}

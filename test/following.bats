#!/usr/bin/env bats
# What the search `all` adds: displaced tracks, straight ones, curlers and stubs.
# shellcheck disable=SC2016 # the quoted text is awk
load common
load finder
load gun

@test "tracks from far off the target come back with their helix" {
    for target in 8,3,20 0,-12,-10; do
        SEARCH=all shoot 2 --gun mu+,mu- --pt 0.4:1.5 --target $target --tan-lambda -0.2:0.8 --material 0
        holds 90 'tracks == 1 && kind == "displaced" && found_hits >= 0.9 * hits' 'hits >= 22'
        holds 85 'right_charge && pt_off < 0.05 && phi_off < 0.03 && d0_off < 0.4 && t0_off < 3' 'hits >= 22'
        holds 85 'has_z && slope_off < 0.15 && z0_off < 4' 'hits >= 22'
    done
}

@test "tracks from the target stay prompt" {
    SEARCH=all shoot 2 --gun pi+,pi- --pt 0.16:1 --phi -0.6:0.6 --tan-lambda 0.9:2
    holds 95 'tracks == 1 && kind == "prompt" && right_charge && pt_off < 0.03 && d0_off < 0.1'
}

@test "a track that crosses the whole detector is one track" {
    SEARCH=all shoot 2 --gun mu+,mu- --pt 2:4 --target -39,8,20 --phi -0.1:0.1 --tan-lambda -0.2:0.4 --material 0
    holds 90 'tracks == 1 && found_hits >= 0.9 * hits && found_hits > 40'
}

@test "tracks of the outer layers alone are found, without a slope" {
    SEARCH=all shoot 2 --gun mu+,mu- --pt 0.5:1 --target 32.5,0,30 --phi -0.9:0.9 --material 0
    holds 85 'found_hits >= 0.8 * hits && kind == "displaced" && !has_z' 'hits >= 10'
}

@test "tracks of the skewed layers alone are found" {
    # Along a skewed row, which they leave through the forward end.
    SEARCH=all shoot 2 --gun mu+,mu- --pt 3 --target 26.1,-9,80 --phi 1.55:1.59 --tan-lambda 1.5:2 --material 0
    holds 85 'found_hits >= 0.7 * hits' 'hits >= 12'
}

@test "without a field, straight tracks have no momentum and no charge" {
    SEARCH=all shoot 0 --gun mu+,mu- --pt 1 --target -30,20,0 --phi -1.3:0.1 --tan-lambda 0:0.6 --material 0
    holds 90 'tracks == 1 && found_hits >= 0.85 * hits && charge == "" && pt == "" && d0_size_off < 0.1'
}

@test "a curler is one track, with the parameters of its first arc" {
    SEARCH=all shoot 2 --gun mu+,mu- --pt 0.1:0.12 --tan-lambda 0.5:0.8 --with flight-time,curlers,energy-loss,dead-time \
         --truth-at first-hit
    holds 75 'tracks == 1 && kind == "curler" && found_hits >= 0.85 * hits' 'hits >= 60'
    holds 85 'right_charge && pt_off < 0.03 && t0_off < 3' 'hits >= 60'
}

@test "arcs that no sweep could connect are joined, in chunks of any size" {
    simulate_sample --events 400 --mhz 2 --gun pi+,pi- --pt 0.08:0.16 --tan-lambda 0:0.15 --seed 5
    keep=(--set follow.min_worth_odds=-100)
    find_tracks "${keep[@]}" --set follow.arc_shift_cm=0 -o apart.csv s.hits.csv
    expect_tracks_of "${keep[@]}" --hits-out rows.csv s.hits.csv
    [ "$(wc -l <expected.csv)" -le $(($(wc -l <apart.csv) - 10)) ]
    hits_on() { tail -n +2 "$1" | cut -d , -f 20 | tr ' ' '\n' | sort -n; }
    diff <(hits_on apart.csv) <(hits_on expected.csv)
    gives_expected "${keep[@]}" --chunk-hits 500 --hits-out small.rows.csv s.hits.csv
    cmp rows.csv small.rows.csv
}

@test "joining and dropping take away most clones and many ghosts, and few particles" {
    simulate_sample --events 1500 --mhz 20 --beam-gev 10 --seed 6 --truth-at first-hit
    find_tracks --set follow.arc_shift_cm=0 --set follow.min_worth_odds=-100 -o raw.csv s.hits.csv
    within_bounds "$("$TRIPLETFINDER" score --json s raw.csv)" 'clones > 8' 'ghosts > 2.9' 'eff_all < 93.5'
    find_tracks -o tracks.csv s.hits.csv
    within_bounds "$("$TRIPLETFINDER" score --json s tracks.csv)" 'clones < 3.1' 'ghosts < 2.4' 'eff_all > 90.5'
}

@test "a tight spiral is a stub, with a time and no helix" {
    SEARCH=all shoot 2 --gun e- --pt 0.005:0.007 --target 36,0,0 --tan-lambda 0.5:1 --with curlers,scattering,dead-time
    holds 60 'kind == "stub" && found_hits >= 0.7 * hits' 'hits >= 8'
    awk -F, '$13 == "stub" { stubs++; bad += $3 == "" || $4 $5 $6 $7 $8 $9 $10 $11 $14 $15 != "" }
        END { exit bad || stubs < 50 }' tracks.csv
}

@test "the shortest forward tracks get their slope from where they leave" {
    SEARCH=all shoot 2 --gun pi+,pi- --pt 0.3:0.6 --phi -0.8:0.8 --tan-lambda 4.3:5.2 --events 600
    holds 85 'found_hits >= 0.8 * hits && kind == "prompt" && has_z && slope_off < 0.3' 'hits >= 7 && hits <= 8'
}

@test "the hits of followed tracks lie on their drift circles, on their side of the wire" {
    simulate_sample --events 300 --by-event time --gun mu+,mu- --pt 0.08:0.5 --target 6,2,10 --seed 4
    "$TRIPLETFINDER" geometry >tubes.csv
    find_tracks --hits-out rows.csv -o tracks.csv s.hits.csv
    # From one axial hit to the next gives the way of the flight.
    awk -F, 'FNR == 1 { next }
        FILENAME == "tubes.csv" { if ($9 == 1) { x[$1] = $4; y[$1] = $5 }; next }
        $3 in x && $9 != "" {
            off_x = $9 - x[$3]; off_y = $10 - y[$3]; way_x = $9 - last_x; way_y = $10 - last_y
            if ($1 == track && $6 > 0.1 && way_x ^ 2 + way_y ^ 2 > 0.2 && way_x ^ 2 + way_y ^ 2 < 4) {
                count++
                good += (sqrt(off_x ^ 2 + off_y ^ 2) - $6) ^ 2 < 0.02 ^ 2 && $4 * (way_x * off_y - way_y * off_x) > 0
                within += $7 ^ 2 < $8 ^ 2
            }
            track = $1; last_x = $9; last_y = $10
        }
        END {
            print count, good, within
            exit !(count > 3000 && good > 0.98 * count && within > 0.6 * count && within < 0.85 * count)
        }' tubes.csv rows.csv
}

@test "noise of 100 kHz a tube makes under one track for 1,000 hits" {
    simulate_sample --gun none --events 200 --mhz 1 --noise-khz 100
    find_tracks -o tracks.csv s.hits.csv
    hits=$(wc -l <s.hits.csv)
    [ "$hits" -gt 80000 ]
    [ $((1000 * ($(wc -l <tracks.csv) - 1))) -lt "$hits" ]
}

@test "PandaRoot's ten straight muons come out as one track each" {
    need_shared
    find_tracks -B 0 -o tracks.csv "$SHARED/pandaroot/muons.hits.csv"
    awk -F, 'FNR == 1 { next }
        FILENAME ~ /muons/ { hits[$1]++; next }
        $12 >= 10 { tracks[$2]++; held[$2] += $12 } # one has a delta ray
        END {
            for (event in hits) whole += tracks[event] == 1 && held[event] >= 0.75 * hits[event]
            print whole " whole"
            exit whole < 9
        }' "$SHARED/pandaroot/muons.hits.csv" tracks.csv
}

@test "no hit is listed twice, not even by a curler that passes it again" {
    simulate_sample --events 6000 --mhz 20
    find_tracks -o tracks.csv s.hits.csv
    [ "$(grep -c curler tracks.csv)" -gt 300 ]
    [ -z "$(tail -n +2 tracks.csv | cut -d , -f 20 | tr ' ' '\n' | sort -n | uniq -d)" ]
}

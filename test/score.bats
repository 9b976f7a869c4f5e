#!/usr/bin/env bats
load common

# Particle p has hits 100 p, 100 p + 1, and so on; hits 0 to 19 are noise.
write_sample() {
    cat >s.particles.csv <<END
particle_id,event_id,primary,charge,pt_gev,tan_lambda,t0_ns
1,0,1,1,1.0,0,${1}100
2,0,1,-1,0.5,1,${1}100
3,0,1,1,0.1,0,${1}100
4,0,0,1,0.05,0,${1}100
5,0,0,-1,,,
6,0,1,1,2.0,0,${1}100
END
    local particle=0 hits
    echo hit_id,particle_id >s.truth.csv
    for hits in 20 10 20 12 50 5 12; do
        seq -f "%g,$particle" $((100 * particle)) $((100 * particle + hits - 1)) >>s.truth.csv
        particle=$((particle + 1))
    done
    echo charge,pt_gev,tan_lambda,t0_ns,hit_ids >tracks.csv
}

# track VALUES FIRST LAST [OTHER HITS]
track() {
    echo "$1,$(seq -s ' ' "$2" "$3") ${4:-}" >>tracks.csv
}

write_tracks() {
    track "1,1.02,0.003,${1}100.25" 100 107 "0 1 2" # 8 of 11: finds particle 1
    track "1,9,9,${1}900" 102 109                   # a clone with as many hits, but later
    track "1,0.5,1,${1}098.5" 200 219               # finds particle 2, with the wrong charge
    track 1,1,1, 300 306 "0 1 2"                    # 7 of 10: a ghost
    track ,,, 3 12                                  # noise: a ghost
    track ,,, 400 415                               # 16 hits find a curler
    track ,,, 420 430                               # its clone
    track ,,, 600 605                               # half of particle 6 matches, but does not find it
    track ,,, 500 504 "500 501"                     # five distinct hits: left out
}

WORKED='{"particles": 5, "tracks": 8, "eff_primary": 66.7, "eff_secondary": 100.0, "eff_all": 60.0, '
WORKED+='"eff_loose": 80.0, "ghosts": 33.3, "clones": 25.0, "clones_plain": 20.0, "completeness": 90.0, '
WORKED+='"charge_right": 50.0, "pt_pct": 2.0, "lambda_mrad": 3.0, "t0_ns": 1.5}'

# Tracks from the truth of the sample $1, split, shortened, mixed and mismeasured at random with the seed $2.
damaged_tracks() {
    awk -F, -v seed="$2" '
        function measured(value, spread) {
            if (rand() < 0.05) return rand() < 0.5 ? "" : "nan"
            return sprintf("%.3f", value + spread * (rand() - 0.5))
        }
        BEGIN { srand(seed); print "# damaged"; print "hit_ids,charge,pt_gev,tan_lambda,t0_ns" }
        FNR == 1 { next }
        NR == FNR { hits[$2] = hits[$2] " " $1; all++; next }
        {
            count = split(hits[$1], own, " ")
            for (copies = int(3 * rand()); copies > 0; copies--) {
                list = ""; keep = 0.3 + rand()
                for (i = 1; i <= count; i++) if (rand() < keep) list = list " " own[i]
                for (i = int(12 * rand() ^ 3); i > 0; i--) list = list " " int(all * rand())
                if (rand() < 0.2) list = list " " own[1]
                print list "," (rand() < 0.9 ? $4 : -$4) "," measured($5, 0.05) "," measured($6, 0.1) "," measured($7, 5)
            }
        }' "$1.truth.csv" "$1.particles.csv"
}

@test "score gives the figures worked by hand" {
    write_sample ""
    write_tracks ""
    run -0 --separate-stderr "$TRIPLETFINDER" score s tracks.csv --json
    [ "$output" = "$WORKED" ]
    # shellcheck disable=SC2154 # set by run
    [[ $stderr == *"1 tracks with fewer than 6 hits are left out" ]]
}

@test "score keeps the precision of Unix-epoch times, and reads standard input" {
    write_sample 1700000000000000
    write_tracks 1700000000000000
    [ "$("$TRIPLETFINDER" score --json s - <tracks.csv)" = "$WORKED" ]
}

@test "the table has binomial errors" {
    write_sample ""
    write_tracks ""
    "$TRIPLETFINDER" score s tracks.csv >table
    grep -E '^eff_all .* 60\.0 % \+- 21\.9 +\(3 of 5\)$' table # sqrt(0.6 * 0.4 / 5)
    grep -E '^t0_ns .* 1\.50 ns$' table
}

@test "a figure without a value is null, and a missing measurement is an infinite error" {
    write_sample ""
    run -0 "$TRIPLETFINDER" score s tracks.csv --json
    [[ $output == *'"tracks": 0, "eff_primary": 0.0,'*'"ghosts": null,'*'"completeness": null,'* ]]
    track 1,1,,nan 100 109
    run -0 "$TRIPLETFINDER" score s tracks.csv --json
    [[ $output == *'"pt_pct": 0.0, "lambda_mrad": null, "t0_ns": null}' ]]
}

@test "score agrees with the reference scorer on damaged tracks" {
    need_shared
    "$TRIPLETFINDER" simulate -o s --events 100 --mhz 20 --noise-khz 20
    local seed=0 stem
    for stem in s s s s s "$SHARED"/pandaroot/pbar{1p5,15}-events; do
        damaged_tracks "$stem" $((++seed)) >tracks.csv
        diff <("$TRIPLETFINDER" score "$stem" tracks.csv --json) <(python3 "$SHARED/tools/score.py" "$stem" tracks.csv)
    done
}

@test "bad input to score gets its file, line and cause" {
    write_sample ""
    track ,,, 105 110
    run -1 "$TRIPLETFINDER" score s tracks.csv
    [[ $output == *"tracks.csv:2: hit 110 is not in"* ]]
    run -1 "$TRIPLETFINDER" score s - </dev/null
    [[ $output == *"is empty" ]]
    write_sample ""
    track 1,fast,, 100 109
    run -1 "$TRIPLETFINDER" score s tracks.csv
    [[ $output == *"tracks.csv:2: pt_gev"* ]]
    echo 100,2 >>s.truth.csv
    run -1 "$TRIPLETFINDER" score s tracks.csv
    [[ $output == *"s.truth.csv:131: hit_id 100 appears a second time" ]]
    echo 7,0,1,1,,0,0 >>s.particles.csv
    run -1 "$TRIPLETFINDER" score s tracks.csv
    [[ $output == *"s.particles.csv:8: a primary particle needs pt_gev" ]]
    run -1 "$TRIPLETFINDER" score other tracks.csv
    [[ $output == *other.particles.csv* ]]
}

@test "hits of a particle that is not listed count as noise, with a warning" {
    write_sample ""
    sed -i /^1,/d s.particles.csv
    track ,,, 100 109
    run -0 "$TRIPLETFINDER" score s tracks.csv --json
    [[ $output == *"10 hits count as noise"*'"ghosts": 100.0'* ]]
}

@test "charges and events that no track has are left out" {
    write_sample ""
    track ,1,0,100 100 109
    track ,1,0,100 200 219
    [[ $("$TRIPLETFINDER" score s tracks.csv --json) == *'"charge_right": null'* ]]
    run -1 grep events_whole <("$TRIPLETFINDER" score s tracks.csv)
    sed -i '2s/^/1/' tracks.csv
    [[ $("$TRIPLETFINDER" score s tracks.csv --json) == *'"charge_right": 50.0'* ]]
    sed -i 's/^2,0,1,-1,/2,0,1,,/' s.particles.csv
    [[ $("$TRIPLETFINDER" score s tracks.csv --json) == *'"charge_right": 100.0'* ]]
}

@test "particles get the figures worked by hand, in CSV and .npy" {
    # Each has 12 hits. Particle 5 has lost half of its pT on the way, and 7 has no track.
    cat >s.particles.csv <<END
particle_id,primary,charge,pdg,pt_gev,px_gev,py_gev,pz_gev
1,1,1,211,0.3,0.3,0,0.4
2,1,-1,-321,0.3,0.3,0,0.4
3,1,1,321,0.3,0.3,0,0.4
4,1,1,211,2,2,0,0
5,0,1,2212,0.2,0.4,0,0
6,0,1,211,0.2,0.2,0,0
7,1,1,211,0.2,0.2,0,0
END
    (echo hit_id,particle_id && for hit in {0..95}; do echo "$hit,$((hit / 12))"; done) >s.truth.csv
    echo charge,pt_gev,quality,species,px_gev,py_gev,pz_gev,hit_ids >tracks.csv
    track 1,0.3,0.9,pi,0,0,0.505 12 23
    track -1,0.3,1,K,0,0,0.49 24 35
    track 1,0.3,0.2,pi,0,0,0.48 36 47 # sound, but not accepted
    track 1,2.5,0.5,,,, 48 59         # 25% off
    track 1,0.39,0.95,p,,, 60 71
    track -1,0.2,0.6,pi,,, 72 83      # the wrong charge
    track 1,0.3,0.05,pi,,, 12 17      # a clone
    track ,,0.9,,,, 0 11              # no helix
    bin() { printf '{"from": %s, "count": %s, "given": %s, "right": %s}' "$@"; }
    wanted='"primaries_sound": 40.0, "secondaries_sound": 50.0, "unsound": 40.0, "unsound_stiff": 100.0, '
    wanted+='"charge_secondary": 50.0, "species_right": 50.0, "p_bias_pct": 3.0, "p_error_pct": 4.0, "quality": ['
    wanted+="$(bin 0.0 1 5.0 0.0), $(bin 0.1 1 20.0 100.0), $(bin 0.3 0 null null), $(bin 0.5 2 55.0 0.0), "
    wanted+="$(bin 0.7 0 null null), $(bin 0.9 3 95.0 100.0)]}"
    "$TRIPLETFINDER" convert -q tracks.csv tracks.npy
    for file in tracks.csv tracks.npy; do
        [[ $("$TRIPLETFINDER" score --json s $file) == *'"t0_ns": null, '"$wanted" ]]
    done
    "$TRIPLETFINDER" score s tracks.csv | grep -E '^0.9 to 1.0 +95.0 % +100.0 % .*\(3 of 3\)$'
    [[ $(sed -E 's/,(pi|K|p),/,,/' tracks.csv | "$TRIPLETFINDER" score --json s -) == *'"species_right": null'* ]]
    run -1 "$TRIPLETFINDER" score s <(sed s/,K,/,mu,/ tracks.csv)
    [[ $output == *":3: species is none of e, pi, K and p, but 'mu'" ]]
    run -1 "$TRIPLETFINDER" score s <(sed s/,0.95,/,95,/ tracks.csv)
    [[ $output == *":6: quality must be a probability, from 0 to 1, not 95" ]]
}

@test "V0s get the figures worked by hand" {
    # Pairs: a K0S, a Lambda, an anti-Lambda, a K0S too near the beam, and the pions of a K0S's interaction.
    families=("211 -211 310 5 Decay" "2212 -211 3122 5 Decay" "211 -2212 -3122 5 Decay" "211 -211 310 1 Decay" "211 -211 310 5 Inelastic")
    echo particle_id,event_id,primary,pdg,parent_pdg,parent_g4_id,vertex_x_cm,vertex_y_cm,process,px_gev,py_gev,pz_gev >s.particles.csv
    echo hit_id,particle_id >s.truth.csv
    echo track_id,hit_ids >tracks.csv
    for i in {0..9}; do
        read -ra words <<<"${families[i / 2]}"
        echo "$((i + 1)),0,0,${words[i % 2]},${words[2]},$((i / 2 + 1)),${words[3]},0,${words[4]},0.5,0,0" >>s.particles.csv
        seq -f "%g,$((i + 1))" $((12 * i)) $((12 * i + 11)) >>s.truth.csv
        echo "$((i + 10)),$(seq -s ' ' $((12 * i)) $((12 * i + 11)))" >>tracks.csv
    done
    cat >v0s.csv <<END
positive_track_id,negative_track_id,mass_k0s_gev,mass_lambda_gev,mass_antilambda_gev,sigma_mass_k0s_gev,sigma_mass_lambda_gev,x_cm,y_cm,px_gev,py_gev,pz_gev
10,11,0.507611,2,2,0.005,,5,0.3,1.01,0,0
12,13,0.5,1.135683,2,,0.04,5,0.4,1.02,0,0
16,17,0.493611,2,2,0.004,,1,0.1,0.97,0,0
18,19,0.5,2,2,,,5,0,1,0,0
14,11,0.9,2,2,,,5,0,1,0,0
END
    wanted='"v0_found": 33.3, "v0_purity": 50.0, "v0_vertex_cm": 0.4, "v0_p_pct": 3.0, "k0s_bias_mev": 3.0, '
    wanted+='"k0s_width_mev": 10.0, "k0s_pull": 2.0, "lambda_bias_mev": 20.0, "lambda_width_mev": 20.0, "lambda_pull": 0.5}'
    run -0 "$TRIPLETFINDER" score --json --v0s v0s.csv s tracks.csv
    [[ $output == *'"t0_ns": null, '"$wanted" ]]
    paste -d, v0s.csv <(printf '%s\n' quality 0.9 0.2 0.4 0.6 1) >rated.csv
    run -0 "$TRIPLETFINDER" score --json --v0s rated.csv s tracks.csv
    [[ $output == *'"v0_found_accepted": 33.3, "v0_purity_accepted": 50.0, "v0_quality": ['* ]]
    [[ $output == *'{"from": 0.9, "count": 2, "given": 95.0, "right": 50.0}]}' ]]
    sed -i s/,0.9$/,0.1/ rated.csv
    run -0 "$TRIPLETFINDER" score --json --v0s rated.csv s tracks.csv
    [[ $output == *'"v0_found_accepted": 0.0, "v0_purity_accepted": 0.0, '* ]]
    echo 10,99,1,1,1,,,,,,, >>v0s.csv
    run -1 "$TRIPLETFINDER" score --v0s v0s.csv s tracks.csv
    [[ $output == *"v0s.csv:7: track 99 is not in the tracks file" ]]
    write_sample ""
    run -1 "$TRIPLETFINDER" score --v0s v0s.csv s tracks.csv
    [[ $output == *"need event_id, pdg, parent_pdg and parent_g4_id" ]]
}

@test "score shows progress on a terminal, unless -q is given" {
    command -v script >/dev/null || skip "there is no script command to make a terminal"
    write_sample ""
    yes ,,,,1 | head -n 2000 >>tracks.csv
    slowly="{ sleep 1.5; cat tracks.csv; } | '$TRIPLETFINDER' score s -"
    script -qec "$slowly -q" quiet.log >/dev/null 3>&- </dev/null &
    script -qec "$slowly" /dev/null | grep $'\r1024 tracks, '
    wait $!
    grep eff_all quiet.log
    run -1 grep '1024 tracks, ' quiet.log
}

@test "score has help, and wrong usage exits 2" {
    run -0 "$TRIPLETFINDER" score --help
    [[ $output == *Examples:* ]]
    run -2 "$TRIPLETFINDER" score s
    run -2 "$TRIPLETFINDER" score s tracks.csv --xml
}

@test "tracks in .npy score as they do in CSV, but cannot come through a pipe" {
    for epoch in "" 1800000000000000; do
        write_sample "$epoch"
        write_tracks "$epoch"
        "$TRIPLETFINDER" convert tracks.csv tracks.npy
        diff <("$TRIPLETFINDER" score s tracks.csv) <("$TRIPLETFINDER" score s tracks.npy)
    done
    "$TRIPLETFINDER" score s tracks.npy | grep -F '(2 of 3)'
    run -1 "$TRIPLETFINDER" score s - <tracks.npy
    [[ $output == *"cannot come through a pipe" ]]
}

@test "the tracks of another sample get a warning, though their hits exist" {
    "$TRIPLETFINDER" simulate -q -o own --events 30 --mhz 20 --seed 1
    "$TRIPLETFINDER" simulate -q -o other --events 60 --mhz 20 --seed 2
    "$TRIPLETFINDER" find -q -o tracks.csv own.hits.csv
    run -0 "$TRIPLETFINDER" score other tracks.csv
    [[ $output == *"were they found in another sample?"* ]]
    run -0 "$TRIPLETFINDER" score own tracks.csv
    [[ $output != *warning* ]]
}

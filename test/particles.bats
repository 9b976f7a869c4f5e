#!/usr/bin/env bats
# --particles and --field-map: the fit by species, dE/dx, directions, kinks and the qualities.
# shellcheck disable=SC2016 # the quoted text is awk
load common
load finder

MAPPED=(--particles --field-map map.csv)

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    # 11% weaker at the tubes' front end, and without divergence.
    awk 'BEGIN { print "r_cm,z_cm,br_tesla,bz_tesla"
        for (r = 0; r <= 50; r += 10) for (z = -100; z <= 120; z += 10) print r, z, 1.8e-5 * r * z, 2 - 1.8e-5 * z * z }' |
        tr ' ' , >map.csv
    "$TRIPLETFINDER" simulate -q -o beam --events 24 --mhz 5 --field-map map.csv --signal lambda,kshort --signal-fraction 0.5
    find_tracks "${MAPPED[@]}" --covariance -o whole.csv --hits-out whole-hits.csv --v0-out whole-v0s.csv beam.hits.csv
    [ "$(wc -l <whole.csv)" -gt 50 ]
    [ "$(wc -l <whole-v0s.csv)" -gt 1 ]
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    ln -s "$BATS_FILE_TMPDIR"/* .
}

DECAYING=(--particles -B 0.7 --material 0)

# Leaves the hits of those of many slow pions that decay.
shoot_decays() {
    simulate_sample -q --events 12000 --by-event time --edep --gun pi+,pi- -B 0.7 --pt 0.08:0.16 --tan-lambda 0:0.5 --material 0 \
        --ideal --with resolution,scattering,energy-loss,flight-time,decays,straggling
    by_name 'FILENAME ~ /particles/ { if (cell("origin") == "decay") decays[cell("event_id")]; next }
        cell("event_id") in decays' s.particles.csv s.hits.csv | cat <(head -n 1 s.hits.csv) - >decays.csv
    mv decays.csv s.hits.csv
}

# share CONDITION [FILE]: in percent of the rows that meet AMONG.
share() {
    by_name "${AMONG:-1} { rows++; held += ($1) }"' END { printf "{\"share\": %.1f}", 100 * held / rows }' "${2:-tracks.csv}"
}

@test "the fit's parts give values worked by hand, and energies and maps pass the C interface" {
    "$UNIT_TESTS/particles" beam.hits.csv
}

@test "slow pions, kaons and protons get their species, their momentum at the target and unit pulls" {
    simulate_sample -q --events 600 --by-event time --field-map map.csv --gun pi+,K-,p --pt 0.35:0.5 --tan-lambda 0:1.2 \
        --without decays,interactions
    find_tracks "${MAPPED[@]}" --covariance -o tracks.csv s.hits.csv
    within_bounds "$("$TRIPLETFINDER" score --json s tracks.csv)" 'species_right > 92' 'p_bias_pct < 0.7' 'p_error_pct < 2.6'
    "$ROOT/bench/pulls.py" s tracks.csv | tee pulls.csv
    [ "$(by_name 'cell("tracks") > 500 && abs(cell("mean")) < 0.15 && abs(cell("width") - 1) < 0.15' pulls.csv | wc -l)" = 8 ]
    within_bounds "$(AMONG='cell("kind") == "prompt"' share 'cell("fit_probability") < 0.5')" 'share > 38' 'share < 58'
}

@test "the map takes out what a sagging field does to forward tracks" {
    simulate_sample -q --events 40 --by-event time --field-map map.csv --gun mu+,mu- --pt 0.5 --tan-lambda 2.2 --ideal
    find_tracks --field-map map.csv --material 0 -o tracks.csv s.hits.csv
    [ "$(head -n 1 tracks.csv)" = "$TRACKS_HEADER" ]
    within_bounds "$(share 'abs(cell("pt_gev") - 0.5) < 0.003')" 'share > 90'
    find_tracks --particles --material 0 -o tracks.csv s.hits.csv
    within_bounds "$(share 'cell("pt_gev") > 0.505')" 'share > 90'
}

@test "each wire has its own direction in the fit" {
    "$TRIPLETFINDER" geometry | awk -F, -v OFS=, 'NR > 1 { $7 += $1 % 2 ? 3e-4 : -3e-4 } 1' >tubes.csv
    simulate_sample -q -g tubes.csv --events 20 --by-event time --gun mu+ --pt 1 --phi 1.1:1.3 --tan-lambda -1:-0.8 --ideal
    find_tracks -g tubes.csv --particles --material 0 -o tracks.csv s.hits.csv
    within_bounds "$(share 'cell("chi2") < 1')" 'share > 90'
    find_tracks --particles --material 0 -o tracks.csv s.hits.csv
    within_bounds "$(share 'cell("chi2") < 1')" 'share < 10'
}

@test "without energies the species is empty, and the scale undoes another unit" {
    find_tracks "${MAPPED[@]}" --columns edep_kev= -o tracks.csv beam.hits.csv
    within_bounds "$(share 'cell("species") cell("dedx_kev_per_cm") cell("prob_pi") == ""')" 'share == 100'
    within_bounds "$(share 'cell("pz_gev") != "" && cell("quality") > 0.9')" 'share > 40'
    awk -F, -v OFS=, -v CONVFMT=%.12g 'NR > 1 { $4 *= 64 } 1' beam.hits.csv >counts.csv
    find_tracks "${MAPPED[@]}" --covariance --edep-scale 0.015625 counts.csv | cmp - whole.csv
}

@test "most tracks born on the beam line 8 cm from the target get their own z0" {
    simulate_sample -q --events 40 --by-event time --edep --gun mu+,mu- --pt 0.6 --tan-lambda 0.5 --target 0,0,8
    find_tracks --particles -o tracks.csv s.hits.csv
    within_bounds "$(AMONG='cell("n_hits") > 20' share 'cell("kind") == "displaced" && abs(cell("z0_cm") - 8) < 4')" 'share > 60'
}

@test "slow protons that fly in from outside get their charge" {
    simulate_sample -q --events 60 --by-event time --edep --gun p --pt 0.25 --tan-lambda -0.2:0.2 --phi 2.6:2.9 \
        --target 44,0,30 --material 0.3 --without interactions
    find_tracks --particles --material 0.3 -o tracks.csv s.hits.csv
    within_bounds "$(AMONG='cell("n_hits") > 15' share 'cell("charge") == 1 && cell("species") == "p"')" 'share > 85'
}

@test "slow antiprotons are not taken for protons that fly in, from the target or from a decay" {
    local source
    for source in "pbar --pt 0.3:0.4" "Lambdabar --pt 0.4:0.6"; do
        # shellcheck disable=SC2086 # several words
        simulate_sample -q --events 100 --by-event time --edep --gun $source --tan-lambda 0:0.5 --without interactions
        find_tracks --particles -o tracks.csv s.hits.csv
        within_bounds "$(AMONG='cell("n_hits") > 15 && cell("species") == "p"' share 'cell("charge") == -1')" 'share > 95'
    done
}

@test "what comes out of the matter around the tubes gets its charge" {
    simulate_sample -q --events 600 --by-event time --edep --gun pi+,pi- --pt 1:2 --tan-lambda 0:1 --material 0 --surroundings \
        --truth-at first-hit
    find_tracks --particles --material 0 -o tracks.csv s.hits.csv
    within_bounds "$("$TRIPLETFINDER" score --json s tracks.csv)" 'charge_secondary > 88'
}

@test "a curler that is found to have flown the other way is turned, even where its far arc gives no fit" {
    simulate_sample -q --events 1000 --by-event time --edep --gun pi+,pi-,e- --pt 0.06:0.11 --tan-lambda 0:0.4
    find_tracks --particles -o tracks.csv s.hits.csv
    within_bounds "$(AMONG='cell("direction_probability") != ""' share 'cell("direction_probability") < 0.5')" 'share < 0.3'
}

@test "pions have kinks only if they may decay" {
    local pions=(-q --by-event time --gun "pi+,pi-" -B 0.7 --pt 0.1 --tan-lambda 0:0.5 --material 0 --ideal --with "resolution,scattering,energy-loss,flight-time")
    simulate_sample "${pions[@]}" --events 200
    find_tracks --particles -B 0.7 --material 0 -o tracks.csv s.hits.csv
    within_bounds "$(share 'cell("kink_rad") != ""')" 'share == 0'
    simulate_sample "${pions[@]}" --events 2000 --with decays
    find_tracks --particles -B 0.7 --material 0 -o tracks.csv s.hits.csv
    within_bounds "$(share 'cell("kink_rad") > 0.03')" 'share > 0.2'
}

@test "a kink has an angle or a loss of its own, and is no sign of a fit that needed more passes" {
    simulate_sample -q --events 700 --mhz 20 --beam-gev 15 --edep --without decays
    find_tracks --particles -o tracks.csv s.hits.csv
    within_bounds "$(share 'cell("kink_rad") != "" && cell("kink_rad") < 0.02')" 'share < 0.05'
}

@test "a gentle decay is split into the parent, with the kink, and then its daughter" {
    shoot_decays
    find_tracks "${DECAYING[@]}" --set min_split_odds=20 -o whole-tracks.csv s.hits.csv
    find_tracks "${DECAYING[@]}" -o tracks.csv s.hits.csv
    by_name 'FILENAME ~ /truth/ { owner[cell("hit_id")] = cell("particle_id"); next }
        { hits = cell("hit_ids"); last = split(hits, ids, " ") }
        FILENAME == "whole-tracks.csv" { whole[hits]; next }
        hits in whole { next }
        parent == "" { parent = hits; first = ids[1]; insist(cell("kink_rad") != "", "no kink"); next }
        { insist((parent " " hits) in whole && cell("kind") == "displaced", "no daughter") }
        { splits++; right += owner[first] != owner[ids[last]]; parent = "" }
        END { print right " of " splits; exit splits < 4 || right < 0.8 * splits }' s.truth.csv whole-tracks.csv tracks.csv
}

@test "split tracks keep their bytes and rows in any chunks, and where they overflow the list of tracks" {
    shoot_decays
    local forced=("${DECAYING[@]}" --set min_split_odds=-20 --covariance)
    find_tracks "${forced[@]}" -o once.csv --hits-out once-hits.csv s.hits.csv
    [ "$(wc -l <once.csv)" -gt "$(find_tracks "${DECAYING[@]}" --set min_split_odds=20 s.hits.csv | wc -l)" ]
    local unsplit speed
    unsplit=$(find_tracks -B 0.7 --material 0 --set follow.arc_shift_cm=0 --set follow.min_worth_odds=-100 s.hits.csv | wc -l)
    for speed in "--chunk-hits 3000 -j 2" "--capacity tracks=$((unsplit - 1))"; do
        # shellcheck disable=SC2086 # several words
        find_tracks "${forced[@]}" $speed -o got.csv --hits-out got-hits.csv s.hits.csv
        for table in .csv -hits.csv; do cmp {once,got}"$table"; done
    done
    cmp <(by_name '{ print cell("hit_ids") }' once.csv | tr ' ' '\n') <(by_name '{ print cell("hit_id") }' once-hits.csv)
}

@test "a kaon whose muon is found by itself has its kink where the muon was born" {
    simulate_sample -q --events 1500 --by-event time --edep --gun K+,K- --pt 0.4 --tan-lambda 0:0.5 --without interactions
    find_tracks --particles -o tracks.csv s.hits.csv
    by_name 'FILENAME ~ /particles/ {
            if (cell("parent_species") ~ /^K/) { x[cell("event_id")] = cell("vertex_x_cm"); y[cell("event_id")] = cell("vertex_y_cm") }
            next
        }
        cell("kind") == "prompt" && cell("kink_rad") > 0.4 {
            kinks++
            near += (cell("kink_x_cm") - x[cell("event_id")]) ^ 2 + (cell("kink_y_cm") - y[cell("event_id")]) ^ 2 < 9
        }
        END { print near " of " kinks; exit !(kinks >= 15 && near > 0.9 * kinks) }' s.particles.csv tracks.csv
}

@test "a fit that disowns most of its hits, as in a feeble field, leaves the search's track with a quality of 0" {
    simulate_sample -q --events 30 --by-event time --edep -B 0.02
    find_tracks -B 0.02 -o plain.csv s.hits.csv
    find_tracks --particles -B 0.02 -o tracks.csv --hits-out hits.csv s.hits.csv
    by_name '{ id = cell("track_id") }
        FILENAME == "hits.csv" { near[id] += abs(cell("residual_cm")) < 1; next }
        { helix = cell("pt_gev") " " cell("d0_cm") " " cell("chi2") " " cell("hit_ids") }
        FILENAME == "plain.csv" { found[id] = helix; next }
        cell("px_gev") != "" { insist(near[id] > cell("n_hits") / 4 && cell("sigma_pt_gev") != "", "strayed"); next }
        { insist(helix == found[id] && cell("quality") == 0, "changed"); left += cell("chi2") != "" }
        END { exit !left }' hits.csv plain.csv tracks.csv
}

@test "without caution, the qualities are the probabilities of the simulation" {
    simulate_sample -q --events 400 --mhz 20 --beam-gev 7 --signal lambda,kshort --signal-fraction 0.3 --truth-at first-hit
    find_tracks --particles --set quality_caution=0 -o tracks.csv --v0-out v0s.csv s.hits.csv
    "$TRIPLETFINDER" score --json s tracks.csv --v0s v0s.csv >score.json
    within_bounds "$(cat score.json)" 'primaries_sound > 89' 'unsound < 7' 'charge_secondary > 94' 'v0_found_accepted > 45' \
        'v0_purity_accepted > 85'
    # Each bin with 20 or more is within a point and three sigma of what it was given.
    grep -oE '"count": [0-9]+, "given": [0-9.]+, "right": [0-9.]+' score.json | tr -d , | tee /dev/stderr |
        awk '$2 >= 20 { bins++; bad += ($4 - $6) ^ 2 > (1 + 3 * sqrt($4 * (100 - $4) / $2)) ^ 2 }
            END { exit bad || bins < 7 }'
}

@test "caution takes its log odds off every track's quality, and leaves its fit" {
    find_tracks "${MAPPED[@]}" --covariance --set quality_caution=0 -o bold.csv beam.hits.csv
    by_name '{ id = cell("track_id"); quality = cell("quality"); rest = cell("pt_gev") cell("species") cell("hit_ids") }
        FILENAME == "bold.csv" { bold[id] = quality; bold_rest[id] = rest; next }
        { insist(abs(quality - bold[id] / (bold[id] + (1 - bold[id]) * exp(0.35))) < 1e-3 && rest == bold_rest[id], "caution") }
        { lowered += quality < bold[id] - 0.02 }
        END { exit lowered < 5 }' bold.csv whole.csv
}

@test "chunks, threads, vectors and shards change no byte of particles or their V0s" {
    local speed
    for speed in "--chunk-hits 700 -j 1" "--vector none --bunch-ns 3000 -j 2"; do
        # shellcheck disable=SC2086 # several words
        find_tracks "${MAPPED[@]}" --covariance $speed -o got.csv --hits-out got-hits.csv --v0-out got-v0s.csv beam.hits.csv
        for table in .csv -hits.csv -v0s.csv; do cmp {whole,got}"$table"; done
    done
    for shard in 0 1; do find_tracks "${MAPPED[@]}" --covariance --shard "$shard/2" -o "part$shard.csv" beam.hits.csv; done
    "$TRIPLETFINDER" merge -q -o merged.csv part0.csv part1.csv
    cmp whole.csv merged.csv
    find_tracks "${MAPPED[@]}" --covariance --no-hit-lists beam.hits.csv | cmp - <(sed 's/,[^,]*$//' whole.csv)
}

@test "each hit keeps its own energy when a hot tube's are taken out" {
    awk -F, 'NR == 1; NR == 1 { for (i = 0; i < 50; i++) print 900000 + i ",77," i ",500" } NR > 1' beam.hits.csv >hot.csv
    run -3 find_tracks "${MAPPED[@]}" --covariance -o got.csv hot.csv
    cmp whole.csv got.csv
}

@test "particles are refused without momenta, and a map beside -B or in other units" {
    refused 2 "need momenta" --particles -B 0 beam.hits.csv
    refused 2 "need momenta" --field-map map.csv --search classic beam.hits.csv
    refused 2 "takes the place of -B" --field-map map.csv -B 2 beam.hits.csv
    awk -F, -v OFS=, 'NR > 1 { $1 *= 10; $2 *= 10 } 1' map.csv >mm.csv
    refused 1 "mm.csv*seems to be in mm" --field-map mm.csv beam.hits.csv
    sed 9d map.csv >ragged.csv
    refused 1 "ragged.csv*ragged" --field-map ragged.csv beam.hits.csv
    cp map.csv own.csv
    refused 1 "own.csv" --field-map own.csv -o own.csv beam.hits.csv
}

# bats test_tags=gpu
@test "every GPU strategy gives the CPU's particles" {
    need_gpu
    gpus_match_cpu "${MAPPED[@]}" beam.hits.csv
    shoot_decays
    gpus_match_cpu "${DECAYING[@]}" --set min_split_odds=-20 s.hits.csv
}

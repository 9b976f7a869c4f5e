#!/usr/bin/env bats
# shellcheck disable=SC2046,SC2154 # `tables` prints several words; run sets stderr
load common
load finder

BEAM=(--beam-gev 6.99)
PANDA=(--trigger panda "${BEAM[@]}")
OWN=(--search prompt --trigger own.yaml) # its margins are short, so small chunks are cheap

tables() {
    echo "-o $1.tracks.$2 --trigger-out $1.decisions.$2 --kept-out $1.kept.$2"
}

same_tables() {
    cmp {"$1","$2"}".decisions.$3"
    cmp {"$1","$2"}".kept.$3"
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    simulate_sample -q --events 60 --mhz 2 "${BEAM[@]}" --signal jpsi-mu,phiphi,lambda --signal-fraction 0.6
    cat >own.yaml <<'END'
lines:
  heavy:
    combine: [mu+, mu-]
    cuts: [mass_gev > 2.8, target_chi2 < 20]
  some:
    from: event
    prescale: 8
END
    find_tracks "${OWN[@]}" $(tables whole csv) --events-out events.csv --report report.json s.hits.csv
    [ "$(grep -c heavy whole.decisions.csv)" -gt 3 ]
    [ "$(grep -c some whole.decisions.csv)" -gt 3 ]
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    ln -s "$BATS_FILE_TMPDIR"/* .
}

@test "lines give values worked by hand, and each mistake is named with its line" {
    "$UNIT_TESTS/trigger"
}

@test "the built-in lines keep their signals, and read back as they are printed" {
    run -0 --separate-stderr "$TRIPLETFINDER" "${PANDA[@]}" -o tracks.npy --trigger-out decisions.npy s.hits.csv
    [[ $stderr =~ jpsi\ +[0-9]+\ +[0-9.]+%\ +[0-9.]+\ kHz ]]
    within_bounds "$("$TRIPLETFINDER" score --json s tracks.npy --decisions decisions.npy)" \
        'jpsi_kept > 80' 'phiphi_kept > 60' 'lambda_kept > 25' 'jpsi_false == 0' 'phiphi_false == 0'
    "$TRIPLETFINDER" --print-trigger | sed 's/$/\r/' >lines.yaml
    find_tracks --trigger lines.yaml "${BEAM[@]}" -o /dev/null --trigger-out decisions.csv s.hits.csv
    "$TRIPLETFINDER" convert -q decisions.npy - | cmp - decisions.csv
}

@test "chunks and shards change neither the decisions nor the kept hits" {
    find_tracks "${OWN[@]}" $(tables chunks csv) --chunk-hits 500 --no-hit-lists s.hits.csv
    same_tables whole chunks csv
    find_tracks "${OWN[@]}" $(tables whole npy) s.hits.csv
    for form in csv npy; do
        for shard in 0 1 2; do
            find_tracks "${OWN[@]}" $(tables part$shard $form) --shard $shard/3 s.hits.csv
        done
        "$TRIPLETFINDER" merge -q $(tables merged $form) part?.*.$form
        same_tables whole merged $form
    done
    find_tracks "${OWN[@]}" $(tables part1 csv) --shard 1/3 --beam-gev 3 s.hits.csv
    refused 1 'different settings' merge $(tables merged csv) part?.*.csv
}

@test "decisions are the same where no file asks for the events' vertices" {
    for line in 'from: event, prescale: 16' 'from: event, prescale: 16, cuts: [r_cm < 5]' 'from: pi, cuts: [event_vertex_tracks > 2]'; do
        echo "lines: {a: {$line}, b: {$line}, c: {$line}}" >lines.yaml
        find_tracks --search prompt --trigger lines.yaml -o /dev/null --trigger-out all.csv --events-out e.csv s.hits.csv
        find_tracks --search prompt --trigger lines.yaml -o /dev/null --trigger-out few.csv s.hits.csv
        cmp all.csv few.csv
        awk -F , 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == "x_cm") x = i } NR > 1 && $x != "" { n++ } END { exit !n }' few.csv
    done
}

@test "threads that share a chunk change no byte" {
    "$TRIPLETFINDER" convert -q --repeat 30 s.hits.csv long.npy
    for threads in 1 8; do
        find_tracks "${PANDA[@]}" --search prompt -j $threads $(tables j$threads csv) \
            --events-out j$threads.events.csv --v0-out j$threads.v0s.csv long.npy
    done
    [ "$(wc -l <j1.events.csv)" -gt 1536 ] # three shares
    [ "$(grep -c lambda j1.decisions.csv)" -gt 20 ]
    for table in tracks events v0s decisions kept; do
        cmp j{1,8}.$table.csv
    done
}

@test "the kept hits are those in the windows, each once and as it came, and give the decisions again" {
    awk -F, -v OFS=, 'FNR == 1 { next } NR == FNR { t0[NR] = int($2); next }
        { for (i in t0) if (int($3) >= t0[i] - 600 && int($3) <= t0[i] + 600) { print $1, $2, $3 + 0, sprintf("%.3f", $4); break } }' \
        OFMT=%.9g whole.decisions.csv s.hits.csv >expected
    (($(wc -l <expected) > 500 && $(wc -l <expected) < $(wc -l <s.hits.csv) - 500))
    awk -F, -v OFS=, 'NR > 1 { print $1, $2, $3 + 0, sprintf("%.3f", $4) }' OFMT=%.9g whole.kept.csv | diff - expected
    find_tracks "${OWN[@]}" -o /dev/null --kept-out kept.npy s.hits.csv
    find_tracks "${OWN[@]}" -o /dev/null --trigger-out again.csv kept.npy
    values() { grep heavy "$1" | cut -d , -f 2-15; }
    diff <(values whole.decisions.csv) <(values again.csv)
}

@test "kept hits get their tubes' offsets back, also across long gaps" {
    awk -F, -v OFS=, 'NR > 1 { $3 = sprintf("%.3f", $3 + 1e9 * int($3 / 10000)) } 1' s.hits.csv >gaps.csv
    awk 'BEGIN { print "tube_id,time_offset_ns"; for (i = 1; i <= 4542; i++) print i "," (i % 3 - 1) * 0.75 }' >status.csv
    find_tracks "${OWN[@]}" --status status.csv $(tables one csv) gaps.csv
    find_tracks "${OWN[@]}" --status status.csv $(tables many csv) --chunk-hits 900 gaps.csv
    same_tables one many csv
    awk -F, 'NR == FNR { time[$1] = $3; next } FNR > 1 && time[$1] + 0 != $3 + 0 { exit 1 } END { if (FNR < 500) exit 1 }' \
        gaps.csv one.kept.csv
}

@test "separate events get decisions, and no kept hits" {
    simulate_sample -q --events 16 --by-event drift "${BEAM[@]}" --signal jpsi-mu -o apart
    find_tracks "${OWN[@]}" -o tracks.csv --trigger-out decisions.csv apart.hits.csv
    find_tracks "${OWN[@]}" -o /dev/null --trigger-out - --chunk-hits 200 apart.hits.csv | cmp - decisions.csv
    within_bounds "$("$TRIPLETFINDER" score --json apart tracks.csv --decisions decisions.csv)" 'heavy_of_jpsi > 40'
    awk -F, 'NR == FNR { event[$1] = $2; next } $3 == "heavy" && (event[$16] != $1 || event[$17] != $1) { exit 1 }' \
        tracks.csv decisions.csv
    refused 1 'need a stream' "${OWN[@]}" -o /dev/null --kept-out kept.csv apart.hits.csv
}

@test "the report and a live run's metrics count each line" {
    heavy=$(grep -c heavy whole.decisions.csv)
    grep "\"heavy\": $heavy," report.json
    grep "\"kept_hits\": $(($(wc -l <whole.kept.csv) - 1))," report.json
    find_tracks "${OWN[@]}" --live --metrics metrics.prom $(tables live csv) - <s.hits.csv
    same_tables whole live csv
    grep -x "tripletfinder_decisions_total{line=\"heavy\"} $heavy" metrics.prom
    grep -x "tripletfinder_events_total $(($(wc -l <events.csv) - 1))" metrics.prom
    grep '^tripletfinder_decisions_per_second{line="some"} ' metrics.prom
}

@test "score counts the decisions of a hand-made file" {
    awk -F, -v OFS=, 'BEGIN { print "event_id,t0_ns,line" } $3 == "jpsi-mu" { print 0, $2 + 9, "jpsi" }
        $3 == "beam" { plain++; print 0, $2, "all" } END { print 0, -50, "jpsi"; print 100 / plain >"share" }' s.events.csv >made.csv
    within_bounds "$("$TRIPLETFINDER" score --json s whole.tracks.csv --decisions made.csv)" 'jpsi_kept == 100' \
        "jpsi_false > $(<share) - 0.001" "jpsi_false < $(<share) + 0.001" 'phiphi_kept == 0' 'all_false > 90' 'all_of_jpsi < 20'
}

@test "bench runs the trigger" {
    run -0 --separate-stderr "$TRIPLETFINDER" bench "${OWN[@]}" -s cpu --runs 1 --verify --timing s.hits.csv
    [[ ${lines[1]} == cpu,*,yes && $stderr == *"trigger (host)"* ]]
}

@test "what does not go with the trigger is refused, and its file is an input" {
    refused 2 'go with --trigger' --kept-out kept.csv s.hits.csv
    refused 2 '--beam-gev goes with --trigger' "${BEAM[@]}" s.hits.csv
    refused 2 '--kept-ns takes BEFORE,AFTER' "${OWN[@]}" --kept-out kept.csv --kept-ns 100 s.hits.csv
    refused 2 '--kept-ns goes with --kept-out' "${OWN[@]}" --kept-ns 100,100 s.hits.csv
    refused 2 'does not go with -B 0' "${OWN[@]}" -B 0 s.hits.csv
    refused 2 'go with find and bench' calibrate "${OWN[@]}" -o out s.hits.csv
    refused 1 "panda:*needs the beam's momentum (--beam-gev)" --trigger panda s.hits.csv
    refused 1 'own.yaml' "${OWN[@]}" -o /dev/null --trigger-out own.yaml s.hits.csv
    head -c 65537 /dev/zero | tr '\0' '#' >long.yaml
    refused 1 'long.yaml: a trigger can have at most 65536 bytes' --trigger long.yaml s.hits.csv
}

# bats test_tags=gpu
@test "every GPU strategy takes the CPU's decisions" {
    need_gpu
    gpus_match_cpu "${PANDA[@]}" s.hits.csv
}

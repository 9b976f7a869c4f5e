#!/usr/bin/env bats
# A pipe that stays open yields its tracks as their hits are settled, and the same bytes as a file.
# With --live the run also outlasts its writer's faults.
load common
load finder

# The beam has 4,862 hits in 31 us, and then the same after a pause of an hour.
setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    awk -F, 'NR > 1 { printf "%d,%d,%.3f\n", 10000 + $1, $2, 36e11 + $3 }' "$DATA/stream-2mhz.hits.csv" >second.rows
    cp "$DATA/stream-2mhz.hits.csv" first.csv
    cat first.csv second.rows >beam.csv
    find_tracks --search prompt -o first.tracks.csv first.csv
    find_tracks --search prompt -o beam.tracks.csv --events-out beam.events.csv beam.csv
    # A pipe never cuts a write of under 4,096 bytes, so no silence can fall within these.
    head -n 121 first.csv >brief.csv
    head -n 120 second.rows >brief.rows
    find_tracks --search prompt -o brief.tracks.csv brief.csv
    [ "$(wc -l <brief.tracks.csv)" -gt 2 ]
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    ln -s "$BATS_FILE_TMPDIR"/* .
    mkdir out
}

teardown() {
    [ -z "${finder:-}" ] || kill -KILL "$finder"
}

# Starts find with these options on descriptor 5; it writes got.csv and `message`.
start_find() {
    mkfifo fifo
    touch got.csv message
    "$TRIPLETFINDER" -q "$@" - <fifo >got.csv 2>message 3>&- &
    finder=$!
    exec 5>fifo
}

# end_find [STATUS]
end_find() {
    local code=0
    exec 5>&-
    wait "$finder" || code=$?
    finder=
    cat message
    [ "$code" = "${1:-0}" ]
    rm fifo
}

# wait_until COMMAND...: the limit only keeps a broken finder from hanging the suite.
wait_until() (
    trap - DEBUG # bats traces every command, which is slow
    for ((tries = 0; tries < 1200; tries++)); do
        ! "$@" || return 0
        sleep 0.1
    done
    return 1
)

has_lines() {
    local lines
    mapfile lines <"$2"
    ((${#lines[@]} >= $1))
}

# wait_for_lines COUNT [FILE]
wait_for_lines() {
    wait_until has_lines "$1" "${2:-got.csv}"
}

@test "a stream's tracks come once a hit lies beyond their margin and the window" {
    hits=$DATA/stream-2mhz.hits.csv
    expect_tracks_of "$hits"
    last_ns=$(tail -n 1 "$hits" | cut -d , -f 3 | cut -d . -f 1)
    start_find
    cat "$hits" >&5
    # This settles all the hits, but not the margins of the last.
    echo "900000,1,$((last_ns + 10001))" >&5
    wait_for_lines 2
    sleep 0.3
    (($(wc -l <got.csv) < $(wc -l <expected.csv)))
    echo "900001,1,$((last_ns + 100000))" >&5
    wait_for_lines "$(wc -l <expected.csv)"
    end_find
    cmp expected.csv got.csv
}

@test "an event's tracks come with the next event's first hit" {
    for kind in drift time; do
        hits=$DATA/events-$kind.hits.csv
        expect_tracks_of "$hits"
        start_find
        cat "$hits" - <<<900000,900000,1,0.25 >&5
        wait_for_lines "$(wc -l <expected.csv)"
        end_find
        cmp expected.csv got.csv
    done
}

@test "skipped hits are named while the pipe is open, once a later track has come" {
    start_find
    awk 'BEGIN { print "hit_id,tube_id,time_ns"; for (i = 1; i <= 4542; i++) print 1e6 + i "," i ",-5000" }' >&5
    tail -n +2 "$DATA/stream-2mhz.hits.csv" >&5
    echo 900000,1,1000000 >&5
    wait_for_lines 1 message
    end_find 3
    [ "$(cat message)" = "tripletfinder: skipped 4542 hits from -5000 to -5000 ns: more than 4096 came within 490 ns" ]
}

@test "a tube that stays hot is named before it stops" {
    awk 'BEGIN { print "tube_id,time_ns"; for (t = 0; t < 1400; t += 14) print "7," t }' >hot.csv
    start_find
    "$TRIPLETFINDER" convert -q --repeat 7215 --to tfh hot.csv - >&5
    wait_for_lines 1 message
    end_find 3
    diff - message <<END
tripletfinder: skipping hits since 0 ns: tube 7 fired more than 32 times within 490 ns
tripletfinder: skipped 721500 hits from 0 to 10100986 ns: tube 7 fired more than 32 times within 490 ns
END
}

@test "a pipe that trickles, cut anywhere, gives a file's bytes" {
    simulate_sample --events 150 --mhz 2
    "$TRIPLETFINDER" convert s.hits.csv s.hits.npy
    for hits in s.hits.csv s.hits.npy "$DATA/events-drift.hits.csv" "$DATA/events-time.hits.csv"; do
        expect_tracks_of "$hits"
        start_find --window-ns 100
        split -n 23 --filter 'cat; sleep 0.03' "$hits" >&5
        end_find
        cmp expected.csv got.csv
    done
}

# Starts find --live, which reads the FIFO by its name. A silence lasts for ever unless the options say otherwise.
launch_live() {
    mkfifo fifo
    touch got.csv message live.prom
    "$TRIPLETFINDER" --live -s cpu --search prompt --silence-s 1e6 --status-s 0.1 --metrics live.prom "$@" fifo \
        >"${TRACKS:-got.csv}" 2>message 3>&- 6<&- &
    finder=$!
}

start_live() {
    launch_live "$@"
    exec 5>fifo
}

has_metric() {
    [[ $'\n'$(<live.prom)$'\n' == *$'\n'"tripletfinder_$1 $2"$'\n'* ]]
}

# stop_live SIGNAL [STATUS]: the writer keeps the pipe open, so only the signal can end the run.
stop_live() {
    kill -s "$1" "$finder"
    wait_until has_metric running 0
    end_find "${2:-0}"
}

@test "--live drops and counts bad hits by cause, follows a pause of the beam, and outlasts its writer's death" {
    start_live --report report.json
    {
        sed '2000 a 900001,7,4e18' first.csv
        printf '%s\n' 900002,99999,26000 900003,7,nan 'not a hit' 900004,7,-50000 900005,7,-60000
        head -c 3000 /dev/zero
        echo
        sed '100 a 900006,7,3700000000000' second.rows
    } >&5
    wait_until has_metric 'dropped_hits_total{cause="wild_time"}' 2
    drops='dropped 1 on unknown tubes, 1 impossible, 2 unreadable, 2 late, 2 with wild times'
    wait_until grep -Eq "^tripletfinder: [0-9]+ s: [0-9.]+k? hits/s, [0-9.]+k? tracks/s, lag [0-9.]+ s.*, $drops$" message
    bash -c 'printf 900007,7; kill -KILL $$' >&5 || true
    end_find 3
    cmp beam.tracks.csv got.csv
    grep -x 'tripletfinder: dropped hits: 3 unreadable' message
    has_metric tracks_total $(($(wc -l <got.csv) - 1))
    [[ $(tr -d ' \n' <report.json) == *'"dropped":{"unknown_tube":1,"impossible":1,"unreadable":3,"late":2,"wild_time":2}'* ]]
    # Each family has its help and then its type, once, before its samples; the last line has its break.
    awk '$2 == "HELP" { if (seen[$3]++) exit 1; helped = $3; next }
         $2 == "TYPE" { if ($3 != helped || $4 != ($3 ~ /_total$/ ? "counter" : "gauge")) exit 1; typed = $3; next }
         $0 !~ "^" typed "([{][a-z_]+=\"[a-z_]+\"[}])? [0-9.e+-]+$" || seen[$0]++ { exit 1 }' live.prom
    [ -z "$(tail -c 1 live.prom)" ]
}

@test "--live shows its drops while no row is good" {
    start_live -q
    printf 'tube_id,time_ns\n99999,5\n' >&5
    wait_until has_metric 'dropped_hits_total{cause="unknown_tube"}' 1
    end_find 3
}

@test "--live finishes every output on a signal, and a restart takes new names" {
    for signal in INT TERM; do
        start_live -q -o out/tracks.csv --events-out out/events.csv --report out/report.json
        cat beam.csv >&5
        wait_until has_metric hits_total 9724
        stop_live $signal
    done
    [ "$(find out -type f | wc -l)" = 6 ]
    [ "$(grep -l '"hits": 9724' out/report{,.000001}.json | wc -l)" = 2 ]
    for file in out/{tracks,events}{,.000001}.csv; do
        name=${file#out/}
        cmp "beam.${name%%.*}.csv" "$file"
    done
    launch_live -q # and no writer ever comes
    wait_until has_metric running 1
    stop_live TERM
    [ "$(cat got.csv)" = "$TRACKS_HEADER" ]
}

# ThreadSanitizer holds a signal back until open() returns.
# bats test_tags=no_tsan
@test "--live can be ended while it waits for the reader of an output" {
    mkfifo unread
    launch_live -o unread --events-out out/events.csv
    wait_until compgen -G 'out/.tripletfinder-*'
    kill "$finder"
    wait_until grep -q "terminated before" message
    end_find 143
}

@test "--live rolls its files over, so that SIGKILL loses only the open ones" {
    start_live -q --roll-s 0.1 --silence-s 0.1 -o out/tracks.csv
    cat brief.csv >&5
    joined() { awk 'NR == 1 || FNR > 1' out/tracks.*.csv 2>/dev/null | cmp -s - "$1"; }
    wait_until joined brief.tracks.csv
    kill -KILL "$finder"
    end_find 137
    closed=(out/*)
    cp -r out before

    start_live -q --roll-bytes 5e3 --chunk-hits 1000 -o out/tracks.csv --events-out -
    cat beam.csv >&5
    end_find
    cmp beam.events.csv got.csv
    for file in "${closed[@]}"; do
        cmp "$file" "before/${file#out/}"
        rm "$file"
    done
    joined beam.tracks.csv
    files=(out/*)
    ((${#files[@]} > 3))
    [ "${files[0]}" = "$(printf out/tracks.%06d.csv $((${#closed[@]} + 1)))" ]
    has_metric closed_file_sets_total ${#files[@]}
    wc -c "${files[@]::${#files[@]}-1}" | awk '$1 <= 5000 { exit 1 }'
}

@test "--live brings out the pending tracks in a silence, and a wild time before it costs nothing" {
    expect_tracks_of --search prompt <(cat brief.csv brief.rows)
    cat brief.csv - <<<900000,7,4e18 >before.csv
    # The margin after the last hit is taken to be empty, so a hit in it is late.
    awk -F, 'END { print "900001,7," $3 + 100 }' brief.csv | cat - brief.rows >after.rows
    start_live -q --silence-s 0.1
    cat before.csv >&5
    wait_until cmp -s brief.tracks.csv got.csv
    cat after.rows >&5
    wait_until cmp -s expected.csv got.csv
    end_find 3
    [ "$(cat message)" = $'tripletfinder: dropped hits: 1 late\ntripletfinder: dropped hits: 1 with wild times' ]
}

@test "--live starts afresh when the clock goes back" {
    { head -n 1 first.csv && cat second.rows && yes 0,7,0 | head -n 1000 && tail -n +2 first.csv; } >back.csv
    run -3 find_tracks --live --search prompt -o out/tracks.csv back.csv
    [[ $output == *"gone far back from time_ns 36000000"*"dropped hits: 1000 late"* ]]
    cmp first.tracks.csv out/tracks.000001.csv
    [ "$(wc -l <out/tracks.csv)" -gt 100 ]
}

@test "--live takes separate events, and drops a wild time in one" {
    hits=$DATA/events-time.hits.csv
    expect_tracks_of --search prompt "$hits"
    awk -F, '1; NR == 500 { print "900000," $2 ",7,4e18\n900001,4000000,7,5\n900002,-1,7,5" }' "$hits" >bad.csv
    run -3 find_tracks --live --search prompt -o got.csv bad.csv
    [[ $output == *"dropped hits: 1 late"*"dropped hits: 2 with wild times"* ]]
    cmp expected.csv got.csv
}

@test "--live keeps the tracks so far when its input fails" {
    run -1 find_tracks --live --search prompt -o out/tracks.csv first.csv <(echo event_id,tube_id,drift_cm)
    [[ $output == *"holds separate events"* ]]
    cmp first.tracks.csv out/tracks.csv
    "$TRIPLETFINDER" convert -q first.csv first.npy
    for hits in first.csv first.npy; do # as from a gzip that dies within a row
        { cat $hits && printf 1; } | gzip -1 | head -c -8 >cut.gz
        run -1 find_tracks --live --search prompt -o $hits.tracks.csv cut.gz
        cmp first.tracks.csv $hits.tracks.csv
    done
}

@test "--live says when it cannot keep up, and holds the writer of a burst back" {
    mkfifo slow
    exec 6<>slow # open, and not read
    TRACKS=slow start_live -q -j 1 --chunk-hits 1000 --chunks-in-flight 1
    "$TRIPLETFINDER" convert -q -j 1 --repeat 1e6 --to tfh "$DATA/stream-2mhz.hits.csv" - >&5 2>/dev/null 3>&- 6<&- &
    writer=$!
    wait_until has_metric behind 1
    grep 'warning: cannot keep up: [0-9.]* s behind the beam' message
    # Of 5e9 hits it has taken no more than its batches and the pipes hold.
    awk '$1 == "rchar:" && $2 > 2e7 { exit 1 }' "/proc/$finder/io"
    kill -0 "$writer"
    exec 6<&-
    end_find 1
    [[ $(cat message) == *"its reader closed the pipe" ]]
    wait "$writer" || true
}

@test "threads that share a large batch drop just its wild time, its late hit and its damaged block" {
    "$TRIPLETFINDER" convert -q --columns hit_id= --repeat 80 first.csv - |
        awk -F, -v OFS=, 'NR == 200000 { $NF = 9e12 } NR == 250000 { $NF = 5 } 1' >long.csv
    "$TRIPLETFINDER" convert -q long.csv long.tfh
    printf rubbish | dd of=long.tfh bs=1 seek=$((350 * 8192 + 100)) conv=notrunc status=none
    for threads in 1 4; do
        run -3 "$TRIPLETFINDER" find --live -s cpu --search prompt -j $threads --report $threads.json -o $threads.csv long.tfh
        tr -d ' \n' <$threads.json | grep '"unreadable":1020,"late":1,"wild_time":1[,}]'
    done
    cmp 1.csv 4.csv
}

@test "--live and its options refuse what makes no sense" {
    refused 2 "--roll-s goes with --live" find --roll-s 5 -o t.csv first.csv
    refused 2 "only regular files can roll over" find --live --roll-bytes 5 first.csv
    refused 2 "neither with a part" find --live --shard 0/2 first.csv
    refused 2 "--metrics takes a regular file" find --live --metrics - -o t.csv first.csv
    refused 1 "first.csv is also an input" find --live --metrics first.csv first.csv
    refused 1 "missing.csv: cannot open" find --live -o out/tracks.csv missing.csv
    [ -z "$(ls -A out)" ]
}

@test "bench/long-pipe --live gives the latency from hit to row" {
    command -v python3 >/dev/null || skip "there is no python3"
    run -0 "$ROOT/bench/long-pipe" first.csv --live --speed 0.001 --hits 2e4 --interval 0.01 --allowed-growth 1000 \
        --search prompt -s cpu
    [[ $output =~ ([0-9]+)\ tracks\ from\ 24310\ hits ]]
    [[ $output =~ latency\ of\ ${BASH_REMATCH[1]}\ tracks.*\ median\ ([0-9]+)\..*99th\ percentile\ ([0-9]+)\. ]]
    # A track waits for the window and the margin, which at this speed take over 10 ms.
    ((BASH_REMATCH[1] >= 10 && BASH_REMATCH[2] >= BASH_REMATCH[1]))
}

#!/usr/bin/env bats
# A pipe that stays open yields its tracks as their hits are settled, and the same bytes as a file.
load common
load finder

# Starts find with these options on descriptor 5; it writes got.csv and `message`.
start_find() {
    mkfifo fifo
    "$TRIPLETFINDER" -q "$@" - <fifo >got.csv 2>message 3>&- &
    finder=$!
    exec 5>fifo
}

# end_find [STATUS]
end_find() {
    local code=0
    exec 5>&-
    wait "$finder" || code=$?
    cat message
    [ "$code" = "${1:-0}" ]
    rm fifo
}

# wait_for_lines COUNT [FILE]: the limit only keeps a broken finder from hanging the suite.
wait_for_lines() {
    local tries=0
    until (($(wc -l <"${2:-got.csv}") >= $1)); do
        ((++tries < 1200))
        sleep 0.05
    done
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
    start_find
    awk 'BEGIN { print "tube_id,time_ns"; for (t = 0; t < 10100000; t += 14) print "7," t }' >&5
    wait_for_lines 1 message
    end_find 3
    diff - message <<END
tripletfinder: skipping hits since 0 ns: tube 7 fired more than 32 times within 490 ns
tripletfinder: skipped 721429 hits from 0 to 10099992 ns: tube 7 fired more than 32 times within 490 ns
END
}

@test "a pipe that trickles, cut anywhere, gives a file's bytes" {
    simulate_sample --events 400 --mhz 2
    "$TRIPLETFINDER" convert s.hits.csv s.hits.npy
    for hits in s.hits.csv s.hits.npy "$DATA/events-drift.hits.csv" "$DATA/events-time.hits.csv"; do
        expect_tracks_of "$hits"
        start_find --window-ns 100
        split -n 23 --filter 'cat; sleep 0.03' "$hits" >&5
        end_find
        cmp expected.csv got.csv
    done
}

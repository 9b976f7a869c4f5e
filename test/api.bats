#!/usr/bin/env bats
load common
load finder

@test "the C interface takes pushes of any size, reports misuse, and can be reused" {
    "$UNIT_TESTS/api" "$DATA/stream-2mhz.hits.csv" cpu auto
}

@test "tracks can be pulled, finders run side by side, and programs for earlier releases work" {
    "$UNIT_TESTS/api_pull" "$DATA/stream-2mhz.hits.csv"
}

@test "threads that share loops do each item once, and tell the first fault" {
    "$UNIT_TESTS/crew"
}

@test "events come whole, each in one batch with its tracks and V0s" {
    for form in '--mhz 20' '--by-event time'; do
        # shellcheck disable=SC2086 # two words
        simulate_sample --gun pi+,pi- --per-event 3 --events 64 $form
        "$UNIT_TESTS/api_events" s.hits.csv
    done
}

@test "a program built against an earlier release's header gets the command's V0s from today's library" {
    simulate_sample --gun K0S,Lambda --pt 0.5:1.5 --events 40 --mhz 2
    find_tracks -o tracks.csv --v0-out v0s.csv s.hits.csv
    [ "$(wc -l <v0s.csv)" -gt 4 ]
    read -ra compiler <"$UNIT_TESTS/../compiler"
    libraries=$UNIT_TESTS/../staged/opt/tripletfinder/lib
    for headers in "$ROOT"/test/stored/*/include; do
        "${compiler[@]}" -I "$headers" "$ROOT/test/earlier_program.c" -L "$libraries" -ltripletfinder -o earlier
        LD_LIBRARY_PATH=$libraries ./earlier <s.hits.csv >got
        diff got <(tail -n +2 v0s.csv | cut -d , -f 1,2,18 && echo "$(($(wc -l <tracks.csv) - 1)) tracks")
    done
}

@test "a card that does not exist is refused, except by the CPU" {
    "$UNIT_TESTS/api_cards" "$DATA/stream-2mhz.hits.csv" 1 cpu
}

# bats test_tags=gpu
@test "four threads create and run graph finders side by side, on every card" {
    need_strategy graph
    "$UNIT_TESTS/api_cards" "$DATA/stream-2mhz.hits.csv" 25 graph
}

# bats test_tags=gpu
@test "finders of all GPU strategies run side by side" {
    need_gpu
    mapfile -t strategies < <(gpu_strategies)
    "$UNIT_TESTS/api_cards" "$DATA/stream-2mhz.hits.csv" 10 "${strategies[@]}"
}

# bats test_tags=gpu
@test "the C interface behaves the same with the GPU strategies" {
    need_gpu
    mapfile -t strategies < <(gpu_strategies)
    "$UNIT_TESTS/api" "$DATA/stream-2mhz.hits.csv" "${strategies[@]}"
}

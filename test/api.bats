#!/usr/bin/env bats
load common
load finder

@test "the C interface takes pushes of any size, reports misuse, and can be reused" {
    "$UNIT_TESTS/api" "$DATA/stream-2mhz.hits.csv" cpu auto
}

@test "tracks can be pulled, finders run side by side, and programs for earlier releases work" {
    "$UNIT_TESTS/api_pull" "$DATA/stream-2mhz.hits.csv"
}

# bats test_tags=gpu
@test "the C interface behaves the same with the GPU strategies" {
    need_gpu
    mapfile -t strategies < <(gpu_strategies)
    "$UNIT_TESTS/api" "$DATA/stream-2mhz.hits.csv" "${strategies[@]}"
}

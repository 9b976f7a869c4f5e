#!/usr/bin/env bats
# Every strategy gives the tracks in test/golden/. After a wanted change, run test/golden/update.
load common
load finder
load golden/cases

# matches_golden STRATEGY SEARCH SAMPLE...
matches_golden() {
    local sample
    for sample in "${@:3}"; do
        find_tracks -s "$1" --search "$2" -o tracks.csv "$DATA/$sample.hits.csv"
        golden_form tracks.csv | diff -u "$ROOT/test/golden/$sample.$2.txt" - >changes.txt || {
            head -n 12 changes.txt
            return 1
        }
    done
}

gpu_matches_golden() {
    need_strategy "$1"
    matches_golden "$1" all "${GOLDEN_SAMPLES[@]}"
    matches_golden "$1" prompt "${GOLDEN_SAMPLES[@]}"
    matches_golden "$1" classic stream-20mhz
}

@test "cpu gives the golden tracks of the search for all" {
    matches_golden cpu all "${GOLDEN_SAMPLES[@]}"
}

@test "cpu gives the golden tracks of the prompt search" {
    matches_golden cpu prompt "${GOLDEN_SAMPLES[@]}"
}

@test "cpu gives the golden tracks of the classic search" {
    matches_golden cpu classic "${GOLDEN_SAMPLES[@]}"
}

# bats test_tags=gpu
@test "dyn gives the golden tracks" {
    gpu_matches_golden dyn
}

# bats test_tags=gpu
@test "tblock gives the golden tracks" {
    gpu_matches_golden tblock
}

# bats test_tags=gpu
@test "hstream gives the golden tracks" {
    gpu_matches_golden hstream
}

# bats test_tags=gpu
@test "hthread gives the golden tracks" {
    gpu_matches_golden hthread
}

# bats test_tags=gpu
@test "graph gives the golden tracks" {
    gpu_matches_golden graph
}

# bats test_tags=gpu
@test "the GPU strategies give the CPU's classic tracks on the smaller samples" {
    need_gpu
    for sample in "${GOLDEN_SAMPLES[@]:1}"; do
        gpus_match_cpu --search classic "$DATA/$sample.hits.csv"
    done
}

# bats test_tags=gpu
@test "the GPU strategies give the CPU's tracks on the six PandaRoot samples" {
    need_gpu
    need_shared
    local samples=$SHARED/pandaroot
    for kind in events 2mhz 20mhz; do
        for search in all prompt; do
            gpus_match_cpu --search "$search" -B 1 "$samples/pbar1p5-$kind.hits.csv"
            gpus_match_cpu --search "$search" -B 2 -g "$samples/tubes-4576.csv" "$samples/pbar15-$kind.hits.csv"
        done
    done
}

#!/usr/bin/env bats
# The commands that time the finder. Nothing here depends on how fast it is.
# shellcheck disable=SC2030,SC2031 # each test sets its own environment
load common
load finder

HITS=$DATA/stream-2mhz.hits.csv

# Prints the column named $1 of bench.csv.
column_of() {
    awk -F, -v name="$1" 'NR == 1 { while (++i <= NF && $i != name); next } { print $i }' bench.csv
}

bench_cpu() {
    "$TRIPLETFINDER" bench -s cpu --runs 1 "$@" >bench.csv
}

@test "bench counts the hits and the tracks that find gives for the same copies" {
    "$TRIPLETFINDER" convert --repeat 3 "$HITS" thrice.csv
    expect_tracks_of thrice.csv
    bench_cpu --repeat 3 "$HITS"
    [ "$(column_of strategy)" = cpu ]
    [ "$(column_of hits)" = $(($(wc -l <thrice.csv) - 1)) ]
    [ "$(column_of tracks)" = $(($(wc -l <expected.csv) - 1)) ]
    bench_cpu --hits 1e4 "$HITS"
    [ "$(column_of hits)" = $(($(wc -l <thrice.csv) - 1)) ]
}

@test "bench's rates follow from its seconds" {
    bench_cpu --repeat 4 "$HITS"
    awk -F, -v seconds="$(column_of seconds)" -v rate="$(column_of mhit_per_s)" -v realtime="$(column_of realtime)" '
        function off(ratio) { print ratio; return ratio < 0.98 || ratio > 1.02 }
        NR == 2 { first = $3 }
        END { exit off(4e-6 * (NR - 1) / seconds / rate) || off(4e-9 * ($3 - first) / seconds / realtime) }' "$HITS"
    [[ $(column_of latency_ms) =~ ^[0-9.]+$ ]]
}

@test "bench leaves realtime empty for separate events, and a verdict unless it verified" {
    bench_cpu "$DATA/events-drift.hits.csv"
    [[ $(head -n 1 bench.csv) == *realtime*same_as_cpu* ]]
    [ -z "$(column_of realtime)$(column_of same_as_cpu)" ]
    bench_cpu --verify "$HITS"
    [ "$(column_of same_as_cpu)" = yes ]
}

@test "bench refuses a file without hits" {
    echo tube_id,time_ns >empty.csv
    refused 1 "no hits" bench -s cpu empty.csv
}

# bats test_tags=gpu
@test "bench takes every strategy that can run, and the bare copy" {
    need_gpu
    "$TRIPLETFINDER" bench --runs 1 --verify --bare-copy --repeat 3 "$HITS" >bench.csv
    [ "$(column_of strategy)" = "cpu"$'\n'"$(gpu_strategies)"$'\n'"bare-copy" ]
    [ "$(column_of tracks | sort -u | wc -l)" = 1 ]
}

@test "later runs use the sizes that tune saved, and give the same bytes" {
    expect_tracks_of "$HITS"
    export TRIPLETFINDER_TUNING=$PWD/new/folder/tuning.csv
    "$TRIPLETFINDER" tune -s cpu --hits 1 --chunk-hits 1000 "$HITS"
    grep '^cpu,all,1000,' "$TRIPLETFINDER_TUNING"
    CUDA_VISIBLE_DEVICES=-1 "$TRIPLETFINDER" info | grep -E '^  cpu +all +1000 '
    gives_expected --timing "$HITS" 2>timing.txt
    grep -E '^cpu: [4-9] chunks' timing.txt
    gives_expected --timing --chunk-hits 100000 "$HITS" 2>timing.txt
    grep '^cpu: 1 chunks' timing.txt
}

@test "each search keeps its own tuned sizes" {
    export TRIPLETFINDER_TUNING=$PWD/tuning.csv
    "$TRIPLETFINDER" tune -s cpu --search prompt --hits 1 --chunk-hits 1000 "$HITS"
    "$TRIPLETFINDER" tune -s cpu --search classic --hits 1 --chunk-hits 2000 "$HITS"
    for expected in prompt:5 classic:3 all:1; do
        "$TRIPLETFINDER" -s cpu --search "${expected%:*}" --timing -o tracks.csv "$HITS" 2>timing.txt
        grep "^cpu: ${expected#*:} chunks" timing.txt
    done
}

@test "a damaged tuning file gets a warning, and the same bytes" {
    expect_tracks_of "$HITS"
    echo nonsense >tuning.csv
    TRIPLETFINDER_TUNING=tuning.csv gives_expected "$HITS" 2>warnings.txt
    grep 'warning: .*tuning.csv' warnings.txt
}

# bats test_tags=gpu
@test "the sizes tuned for the graph strategy give the CPU's bytes" {
    need_strategy graph
    expect_tracks_of "$STREAM"
    export TRIPLETFINDER_TUNING=$PWD/tuning.csv
    "$TRIPLETFINDER" tune -s graph --hits 1e5 --chunk-hits 65536 --chunks-in-flight 2 "$STREAM"
    grep '^graph,all,65536,2,' tuning.csv
    gives_expected -s graph "$STREAM"
}

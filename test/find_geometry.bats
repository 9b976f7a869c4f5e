#!/usr/bin/env bats
# The finder takes rows and neighbours from the tube table, never from ids or the order of rows.
# shellcheck disable=SC2016 # the quoted text is awk
load common
load finder

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    "$TRIPLETFINDER" geometry -o tubes.csv
}

# Prints a CSV file with the awk statement $1 applied to its rows.
edited() {
    awk -F, -v OFS=, -v CONVFMT=%.9g "NR > 1 { $1 } 1" "${2:-tubes.csv}"
}

refuses_table() {
    edited "$1" >bad.csv
    refused 1 "$2" find -g bad.csv -o tracks.csv - <<<tube_id,time_ns
    [ ! -e tracks.csv ]
}

@test "the printed table gives the built-in one's bytes, in any order of rows" {
    shuffled tubes.csv >shuffled.csv
    for search in prompt classic; do
        expect_tracks_of --search $search "$STREAM"
        gives_expected --search $search -g tubes.csv "$STREAM"
        gives_expected --search $search -g shuffled.csv "$STREAM"
    done
}

@test "scrambled tube ids give the same tracks" {
    edited '$1 = $1 * 1237 % 10007' >scrambled.csv
    edited '$2 = $2 * 1237 % 10007' "$STREAM" >hits.csv
    for search in prompt classic; do
        expect_tracks_of --search $search "$STREAM"
        gives_expected --search $search -g scrambled.csv hits.csv
    done
}

@test "layers counted from 1 and wires that point backwards give the same tracks" {
    expect_tracks_of "$STREAM"
    edited '$2 += 1' >from_one.csv
    gives_expected -g from_one.csv "$STREAM"
    edited '$7 *= -1; $8 *= -1; $9 *= -1' >backwards.csv
    gives_expected -g backwards.csv "$STREAM"
}

@test "a table that the finder cannot use is refused with the cause" {
    refuses_table '$4 *= 10; $5 *= 10; $6 *= 10; $10 *= 10' "mm for cm"
    refuses_table 'if ($1 == 50) $1 = 49' "49*second time"
    refuses_table 'if ($1 == 50) { $4 *= 1.02; $5 *= 1.02 }' "straight"
    refuses_table 'if ($2 == 2 || $2 == 3) $2 = 5 - $2' "rise outwards"
    refuses_table 'if ($2 < 8) next' "axial layers"
    refuses_table 'if ($1 == 50) $4 = "left"' "bad.csv:51: *x_cm"
}

@test "a hit on a tube that the table lacks is refused with its line" {
    edited 'if ($1 == 152) next' >gap.csv
    refused 1 "hits.csv:3: *152" find -g gap.csv -o tracks.csv "$STREAM"
}

@test "a table with few layers, where planned pivot pairs fall together, gives each hit to one track at most" {
    for kept in '$2 >= 1' '$2 >= 4' '$2 < 8'; do
        "$TRIPLETFINDER" geometry | awk -F, "NR == 1 || $kept" >tubes.csv
        simulate_sample -g tubes.csv --events 200 --mhz 2
        for search in all prompt; do
            expect_tracks_of -g tubes.csv --search $search s.hits.csv
            awk -F, 'NR > 1 { for (i = split($NF, hits, " "); i; i--) if (used[hits[i]]++) exit 1 }' expected.csv
        done
    done
}

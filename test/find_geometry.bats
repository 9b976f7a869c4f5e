#!/usr/bin/env bats
# The finder takes rows and neighbours from the tube table, never from ids or the order of rows.
# shellcheck disable=SC2016 # the quoted text is awk
load common
load finder
load detector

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
    { head -n 1 tubes.csv && tail -n +2 tubes.csv | tac; } >reversed.csv
    for search in prompt classic; do
        expect_tracks_of --search $search "$STREAM"
        gives_expected --search $search -g tubes.csv "$STREAM"
        gives_expected --search $search -g shuffled.csv "$STREAM"
        gives_expected --search $search -g reversed.csv "$STREAM"
    done
}

@test "one sector alone is still searched as a hexagon's" {
    edited 'if ($3 != 0) next' >sector.csv
    "$TRIPLETFINDER" find -q --search classic -g sector.csv -o tracks.csv - <<<tube_id,time_ns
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
    refuses_table 'if ($1 == 50) { $4 *= 1.02; $5 *= 1.02 }' "tube 50 is 0.33 cm out of its row*straight"
    refuses_table 'if ($1 == 18) $4 -= 0.4' "tube 18 is 0.40 cm out of its row"
    refuses_table 'if ($1 == 25) $5 += 0.2' "tube 25 is 0.19 cm off its row's even spacing"
    refuses_table 'if ($1 == 25) $5 += 0.9' "tubes 24 and 25 are 0.11 cm apart"
    refuses_table 'if ($1 == 25) $7 = 0.01' "tube 25 leans unlike its axial layer: its ends are 0.75 cm off"
    refuses_table 'if ($1 == 1033) $8 *= -1' "tube 1033 leans unlike its row"
    refuses_table 'if ($2 == 9 && $3 == 1) $8 *= 1.3' "tube *'s row leans by"
    refuses_table '$4 += 0.6' "tube 18's row is 0.60 cm off its layer's hexagon"
    refuses_table 'if ($2 == 2 || $2 == 3) $2 = 5 - $2' "rise outwards"
    refuses_table 'if ($2 < 8 || $2 > 12) next' "has 5 layers; a track needs 6"
    refuses_table 'if ($1 == 50) $4 = "left"' "bad.csv:51: *x_cm"
}

@test "a surveyed table, shifted by 2 mm, finds and fits as well as the ideal one" {
    simulate_pions --events 200 --by-event time
    rate ideal
    surveyed_tubes 0.03 0.005 5e-5 0.2 >surveyed.csv
    simulate_pions --events 200 --by-event time -g surveyed.csv
    rate surveyed -g surveyed.csv 2>said.txt
    [ ! -s said.txt ]
    rate unknown
    holds eff_primary 'surveyed > ideal - 1' ideal surveyed
    holds completeness 'surveyed > ideal - 1' ideal surveyed
    holds pt_pct 'surveyed < 1.15 * ideal && unknown > 1.5 * ideal' ideal surveyed unknown
}

@test "a tilted wire gets a warning once its ends are off by the resolution" {
    hits=$DATA/events-drift.hits.csv
    expect_tracks_of "$hits"
    edited 'if ($9 == 1) $7 = 1e-5' >slight.csv
    gives_expected -g slight.csv "$hits" 2>said.txt
    [ ! -s said.txt ]
    edited 'if ($1 == 25) $7 = 1e-3' >tilted.csv
    find_tracks -g tilted.csv "$hits" 2>said.txt >tracks.csv
    grep "warning: .* hits at the ends of 1 wire that stray by over 250 um, tube 25's by 750 um" said.txt
}

@test "the last fit of every track takes each wire's own direction" {
    edited 'if ($9 == 1) $7 = 4e-4 * ($2 % 2 ? 1 : -1)' >tilted.csv
    for target in 0,0,0 3,4,0; do
        simulate_pions --events 150 --by-event time --pt 1:2 --tan-lambda -0.5:0 --target $target -g tilted.csv
        for table in tilted tubes; do
            find_tracks -g $table.csv s.hits.csv |
                by_name 'cell("ndf") > 15 { print cell("chi2") / cell("ndf") }' | sort -g |
                awk '{ sorted[NR] = $1 } END { print sorted[int(NR / 2)] }' >$table.txt
        done
        cat tilted.txt tubes.txt
        awk -v own="$(cat tilted.txt)" -v row="$(cat tubes.txt)" 'BEGIN { exit !(own < 0.8 * row) }'
    done
    expect_tracks_of -g tilted.csv --vector none "$STREAM"
    gives_expected -g tilted.csv "$STREAM"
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

#!/usr/bin/env bats
# --config, --set and --print-config; --report; and the warnings about a run.
load common
load finder
load detector

@test "every member of the cuts has a name" {
    "$UNIT_TESTS/cuts"
}

@test "--print-config reads back, with changes, and gives the same tracks" {
    "$TRIPLETFINDER" --print-config >default.cfg
    grep -E '^road_cm = 0.76 +# cm, 0.1 to 3: ' default.cfg
    "$TRIPLETFINDER" --config default.cfg --print-config | cmp - default.cfg
    expect_tracks_of "$STREAM"
    gives_expected --config default.cfg "$STREAM"

    "$TRIPLETFINDER" --set hit_sigmas=2.123456 --config default.cfg --print-config >tight.cfg
    grep -E '^hit_sigmas = 2.123456 .*by default 3.2' tight.cfg
    run ! gives_expected --config tight.cfg "$STREAM"
    expect_tracks_of --set hit_sigmas=2.123456 "$STREAM"
    gives_expected --config tight.cfg "$STREAM"
}

@test "the passes' thresholds act" {
    printf 'pass%d.min_score = 50\n' 1 2 3 >long.cfg
    # Prints the fewest hits on a track. Each gains a score of 3 at most.
    fewest() {
        find_tracks --search prompt "$@" "$STREAM" | tail -n +2 | cut -d , -f 12 | sort -n | head -n 1
    }
    [ "$(fewest)" -lt 10 ]
    [ "$(fewest --config long.cfg)" -ge 17 ]
}

@test "each cut of the following acts, and works at both ends of its range" {
    "$TRIPLETFINDER" --print-config |
        sed -En 's/^(follow[^ ]+) = .*# [^,]*, ([-0-9.]+) to ([-0-9.]+):.*/\1 \2 \3/p' >ranges.txt
    [ "$(wc -l <ranges.txt)" -eq "$("$TRIPLETFINDER" --print-config | grep -c '^follow')" ]
    # Some act only on the few sweeps that leave the tubes, so all are let out; and some only on doubtful tracks.
    far=(--set follow.crossing_radius_cm=0 --set follow.excursion_cm=40 --set follow.min_kin_odds=3
        --set follow.min_worth_odds=-1.5)
    head -n 3000 "$STREAM" >few.csv
    tracks_for() {
        case $1 in
        few) find_tracks "${far[@]}" "${@:2}" few.csv ;;
        many) find_tracks "${far[@]}" "${@:2}" "$STREAM" ;;
        defaults) find_tracks "${@:2}" "$STREAM" ;;
        esac
    }
    for trial in few many defaults; do
        tracks_for $trial >$trial.tracks
        [ "$(wc -l <$trial.tracks)" -gt 2 ]
    done
    changes() {
        tracks_for "$1" --set "$name=$2" >got.csv
        cmp -s got.csv "$1.tracks" || acts=yes
    }
    while read -r name least most; do
        echo "$name"
        # The sample has no such tracks; unit/stage_following.c and ambiguities.bats have.
        [[ $name =~ twins_ns|arc_tan_lambda|arc_cm_per_rad|downward_odds ]] && acts=yes || acts=
        changes few "$least"
        changes few "$most"
        for trial in many defaults; do
            [ "$acts" ] || changes $trial "$least"
            [ "$acts" ] || changes $trial "$most"
        done
        [ "$acts" ]
    done <ranges.txt
}

@test "the cuts of the classic search and of event building act" {
    expect_tracks_of --search classic "$STREAM"
    find_tracks --search classic --set classic.min_large_hits=12 "$STREAM" >fewer.csv
    [ "$(wc -l <fewer.csv)" -lt "$(wc -l <expected.csv)" ]
    find_tracks -o t.csv --events-out usual.csv "$STREAM"
    find_tracks -o t.csv --events-out merged.csv --set events.split_chi2=1000 --set events.precise_gap_ns=32 "$STREAM"
    [ "$(wc -l <merged.csv)" -lt "$(wc -l <usual.csv)" ]
}

@test "a config file may be typed loosely" {
    printf '\xef\xbb\xbf# mine\r\n\r\n  ROAD_CM: 0,7 cm # wide\r\nhit_sigmas\t3e0\r\npass1.min_triplet_hits=2.0' >loose.cfg
    "$TRIPLETFINDER" --print-config --set road_cm=0.7 --set hit_sigmas=3 --set pass1.min_triplet_hits=2 >expected.cfg
    "$TRIPLETFINDER" --print-config --config loose.cfg | cmp - expected.cfg
}

@test "a bad setting is refused with its line and cause" {
    bad() {
        printf '# cuts\n%b\n' "$1" >bad.cfg
        refused 1 "$2" --config bad.cfg "$STREAM"
    }
    bad 'road = 1' "bad.cfg:2: there is no setting 'road'"
    bad 'road_cm = 68' 'bad.cfg:2: road_cm takes a number from 0.1 to 3 (cm), not 68'
    bad 'road_cm = 1 mm' "road_cm is in cm, not 'mm'"
    bad 'road_cm = nan' "bad.cfg:2: road_cm: 'nan'"
    bad 'road_cm =' 'road_cm has no value'
    bad 'road_cm = 1\nroad_cm = 2' 'bad.cfg:3: road_cm is set a second time'
    bad 'pass1.max_empty_layers = 1.5' 'takes a whole number'
    bad 'wire_speed_cm_per_ns = 0.2' 'takes 0, or a number from 10 to 30'
    refused 2 'takes a number from' --set road_cm=-1 "$STREAM"
}

@test "--report holds the version, settings, counts and skipped ranges" {
    command -v python3 >/dev/null || skip "there is no python3 to read JSON"
    local name=$'odd "name" \\ \t\xc3\xa9\xff.csv'
    { cat "$STREAM" && tail -n 1 "$STREAM" &&
        awk 'BEGIN { for (i = 1; i <= 4500; i++) printf "%d,%d,90000.5\n", 1e6 + i, i }'; } >"$name"
    printf 'tube_id,status\n1,noisy\n' >status.csv
    run -3 find_tracks --search prompt -B -2 --status status.csv --set road_cm=0.7 --report run.json -o t.csv "$name"
    VERSION=$("$TRIPLETFINDER" --version) NOISY=$(grep -cE '^[0-9]+,1,' "$STREAM") python3 - <<'END'
import csv, json, os
report = json.load(open("run.json", encoding="utf-8"))
tracks = list(csv.DictReader(open("t.csv")))
settings, counts = report["settings"], report["counts"]
assert "tripletfinder " + report["version"] == os.environ["VERSION"]
assert report["files"]["hits"] == 'odd "name" \\ \t\u00e9\ufffd.csv' and report["files"]["drift"] is None
assert (settings["search"], settings["field_tesla"], settings["noisy_tubes"]) == ("prompt", -2, 1)
assert (settings["cuts"]["road_cm"], settings["cuts"]["dead_ns"]) == (0.7, 200)
assert (counts["hits"], counts["repeated_hits"], counts["skipped_hits"]) == (19946 + 4500, 1, 4499)
assert counts["noisy_tube_hits"] == int(os.environ["NOISY"]) + 1
assert (counts["tracks"], counts["hits_on_tracks"]) == (len(tracks), sum(int(t["n_hits"]) for t in tracks))
assert report["skipped"] == [{"first_ns": 90000, "last_ns": 90000, "hits": 4499, "crowd": True}]
assert report["warnings"] == []
END
}

@test "a failed run leaves an earlier report alone" {
    echo earlier >run.json
    { cat "$STREAM" && echo broken; } >broken.csv
    refused 1 broken.csv --report run.json -o t.csv broken.csv
    [ "$(cat run.json)" = earlier ]
    refused 1 'two outputs' --report t.csv -o t.csv "$STREAM"
    refused 2 'cannot both' --report - "$STREAM"
}

# warns PATTERN ARGUMENT...: on standard error and in the report.
warns() {
    find_tracks -o t.csv --report run.json "${@:2}" 2>said.txt
    cat said.txt
    grep -q "warning: .*$1" said.txt
    grep -q "$1" run.json
}

is_silent() {
    echo "find $*"
    find_tracks -o t.csv "$@" 2>said.txt
    cat said.txt
    [ ! -s said.txt ]
}

@test "radii in mm get a warning" {
    awk -F, -v OFS=, 'NR > 1 { $4 *= 10 } 1' "$DATA/events-drift.hits.csv" >mm.csv
    warns 'are they in mm' mm.csv
}

@test "tube ids from another numbering get a warning" {
    awk -F, -v OFS=, 'NR > 1 { $2 = $2 * 5 % 4542 + 1 } 1' "$STREAM" >scrambled.csv
    warns 'of the hits are on tracks' scrambled.csv
}

@test "an unknown gas gets a warning, until its table is given" {
    drift_file 1.3 >gas.csv
    simulate_sample --events 300 --mhz 20 --drift gas.csv
    warns 'residuals are far too wide' s.hits.csv
    is_silent --drift gas.csv s.hits.csv
}

@test "the clean samples get no warning" {
    for hits in "$DATA"/*.hits.csv; do
        is_silent "$hits"
        is_silent --search prompt "$hits"
        is_silent --search classic "$hits"
    done
}

@test "nor do PandaRoot's" {
    need_shared
    for sample in events 2mhz 20mhz; do
        is_silent -B 1 "$SHARED/pandaroot/pbar1p5-$sample.hits.csv"
        is_silent -g "$SHARED/pandaroot/tubes-4576.csv" "$SHARED/pandaroot/pbar15-$sample.hits.csv"
    done
    is_silent -B 0 "$SHARED/pandaroot/muons.hits.csv"
}

@test "a released cut that has lost its meaning is accepted with a warning, and changes nothing" {
    "$TRIPLETFINDER" find -q -o plain.csv "$DATA/stream-2mhz.hits.csv"
    for cut in follow.whole_hits follow.whole_radius_cm follow.target_gain; do
        run --separate-stderr "$TRIPLETFINDER" find --set "$cut=30" -o set.csv "$DATA/stream-2mhz.hits.csv"
        [ "$status" -eq 0 ]
        [[ $stderr == *"warning: the cut $cut no longer has any effect"* ]]
        cmp plain.csv set.csv
    done
    run --separate-stderr "$TRIPLETFINDER" find --set skewlet_match_cm=1 --print-config
    [[ $stderr == *"the cut skewlet_match_cm has no effect without pass1.trusts_skewlets = 1" ]]
    run --separate-stderr "$TRIPLETFINDER" find --set skewlet_match_cm=1 --set pass1.trusts_skewlets=1 --print-config
    [ -z "$stderr" ]
    "$TRIPLETFINDER" find --print-config >saved.conf
    run --separate-stderr "$TRIPLETFINDER" find --config saved.conf --print-config
    [ -z "$stderr" ]
}

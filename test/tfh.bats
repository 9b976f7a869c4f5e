#!/usr/bin/env bats
# Hits at 8 bytes each.
load common

HITS=$DATA/stream-2mhz.hits.csv

# same_tracks HITS.csv [OPTION ...]: from its .tfh as a file, from a pipe and through gzip.
same_tracks() {
    "$TRIPLETFINDER" convert -q --columns hit_id= "$1" hits.tfh
    "$TRIPLETFINDER" -q --search prompt --columns hit_id= "$@" >expected.csv 2>expected.log
    "$TRIPLETFINDER" -q --search prompt "${@:2}" hits.tfh 2>log | cmp - expected.csv
    cmp log expected.log
    gzip -1 <hits.tfh | "$TRIPLETFINDER" -q --search prompt "${@:2}" - 2>log | cmp - expected.csv
    cmp log expected.log
}

# refused PATTERN FILE: as a file and from a pipe.
refused() {
    run -1 "$TRIPLETFINDER" -o tracks.csv "$2"
    [[ $output == *"$1"* ]]
    run -1 "$TRIPLETFINDER" -o tracks.csv - < <(cat "$2")
    [[ $output == *"$1"* ]]
    [ ! -e tracks.csv ]
}

# by_the_manual ORIGIN_NS WORD...: one block, as docs/files.md lays it out.
by_the_manual() {
    python3 - "$@" <<'END'
import struct, sys
origin_ns, *words = (int(word, 0) for word in sys.argv[1:])
block = struct.pack("<4sBBHqq1020Q", b"\x89TFH", 1, 1, len(words), 0, origin_ns, *words, *[0] * (1020 - len(words)))
checksum = sum(number * (2 * i + 1) for i, number in enumerate(struct.unpack("<2046I", block)))
sys.stdout.buffer.write(block + struct.pack("<Q", checksum))
END
}

@test "hits survive exactly: far apart, out of order, repeated, or none" {
    for rows in '' $'65535,-4599999999999999999.001\n0,-7.1\n3,2.001953125\n3,2.001953125\n9,1.0\n2,1800000000000000000.000015625\n'; do
        printf 'tube_id,time_ns\n%s' "$rows" >before.csv
        "$TRIPLETFINDER" convert before.csv hits.tfh
        "$TRIPLETFINDER" convert hits.tfh - | cmp - before.csv
        "$TRIPLETFINDER" convert --to tfh before.csv - | "$TRIPLETFINDER" convert - - | cmp - before.csv
    done
}

@test "a long file with pauses is the same on any number of threads, at 8 bytes a hit" {
    awk 'BEGIN { print "tube_id,time_ns"; for (i = 0; i < 300000; i++) printf "%d,%.0f.5\n", i % 4000, i + int(i / 45000) * 5e9 }' >hits.csv
    "$TRIPLETFINDER" convert -j 1 hits.csv one.tfh
    "$TRIPLETFINDER" convert -j 5 one.tfh five.tfh
    cmp one.tfh five.tfh
    "$TRIPLETFINDER" convert -j 4 five.tfh - | cmp - hits.csv
    [ "$(wc -c <one.tfh)" -lt 2470000 ]
}

@test "tracks are those of the source, also with offsets and disorder" {
    same_tracks "$HITS"
    printf 'tube_id,status,time_offset_ns\n7,dead,\n900,good,-4.2573\n' >status.csv
    same_tracks "$HITS" --status status.csv
    for line in 3 500 1021 1022; do
        awk -v line=$line 'NR == line { held = $0; next } 1; NR == line + 2 { print held } NR == 1200 { exit }' "$HITS" >late.csv
        same_tracks late.csv
    done
}

@test "a repeat is found at the seams between threads and batches" {
    for place in 33659:1 66299:2; do
        awk -v first="${place%:*}" -v span="${place#*:}" 'BEGIN {
            print "tube_id,time_ns"
            for (i = 0; i < 67000; i++) {
                tied = i >= first && i <= first + span
                printf "%d,%d\n", 1 + (i == first + span ? first : i) * 61 % 4500, 300 * (tied ? first : i)
            }
        }' | "$TRIPLETFINDER" convert -q - hits.tfh
        run -0 "$TRIPLETFINDER" -q -j 2 --search prompt -o tracks.csv hits.tfh
        [[ $output == *"dropped 1 exact repeats"* ]]
    done
}

@test "shards seek, and merge into the whole run" {
    for copies in 1 12; do
        "$TRIPLETFINDER" convert -q --repeat $copies "$HITS" hits.tfh
        "$TRIPLETFINDER" -q --search prompt -o whole.csv hits.tfh
        for shard in 0 1 2 3 4 5 6; do
            "$TRIPLETFINDER" -q --search prompt --shard $shard/7 -o part$shard.csv hits.tfh
        done
        "$TRIPLETFINDER" merge -q part?.csv | cmp - whole.csv
    done
    grep -q seeked=1 part3.csv.part
}

@test "what the format cannot hold is refused" {
    while IFS='|' read -r rows message; do
        run -1 "$TRIPLETFINDER" convert - hits.tfh < <(printf '%b' "$rows")
        [[ $output == *"$message"* ]]
    done <<'END'
event_id,tube_id,time_ns\n1,2,3|holds only a stream
hit_id,tube_id,time_ns\n0,2,3\n5,2,4|row 1: its hit_id is not its row number
tube_id,time_ns\n65536,3|row 0: its tube_id is over 65535
tube_id,time_ns\n1,3.0001|row 0: its time is no multiple of 1/64 ps
END
    run -1 "$TRIPLETFINDER" -o hits.tfh "$HITS"
    [[ $output == *"only for a stream's hits" ]]
    [ ! -e hits.tfh ]
}

@test "a cut or later file is refused" {
    "$TRIPLETFINDER" convert -q "$HITS" hits.tfh
    head -c -1 hits.tfh >bad
    refused "is cut off" bad
    { printf '\x89TFH\3' && tail -c +6 hits.tfh; } >bad
    refused "needs a later tripletfinder" bad
    run -1 "$TRIPLETFINDER" --columns time_ns=t hits.tfh
    [[ $output == *"no names for --columns"* ]]
}

@test "the manual's layout is read, and its values are checked" {
    by_the_manual -10 0x000000037D000007 >hits.tfh
    [ "$("$TRIPLETFINDER" convert -q hits.tfh -)" = $'tube_id,time_ns\n7,-6.5' ]
    read -ra good < <(seq -s ' ' 20)
    by_the_manual 5 "${good[@]}" 0xFA000007 "${good[@]}" >bad
    refused "[20]: its time is out of range" bad
    by_the_manual 5 "${good[@]}" 9999 "${good[@]}" >bad
    refused "[20]: tube_id 9999 is not a tube of the geometry" bad
    by_the_manual 0x7FFFFFFFFFFFFFFF 0x0000000300000007 >bad
    refused "[0]: its time is out of range" bad
    by_the_manual 0 7 8 >bad
    refused "there are no times" bad
}

@test "a fast pipe carries the bytes of a file, also through a reader that holds on to its pages" {
    "$TRIPLETFINDER" simulate -q -o run --events 500 --mhz 2 --edep
    copy() { "$TRIPLETFINDER" convert -q -j 3 --to tfh --columns hit_id= "$@"; }
    copy --repeat 300 run.hits.csv long.tfh
    [ "$(stat -c %s long.tfh)" -gt $((80 << 20)) ]
    "$TRIPLETFINDER" convert -q --repeat 300 --to npy run.hits.csv - | copy - - | cmp - long.tfh
    copy --repeat 300 run.hits.csv - | copy - - | cmp - long.tfh
    copy --repeat 300 run.hits.csv - | python3 -c '
import os
while os.splice(0, 1, 1 << 20):
    pass' | { sleep 0.1 && cat; } | cmp - long.tfh
}

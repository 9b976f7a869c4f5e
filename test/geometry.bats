#!/usr/bin/env bats
load common

HEADER=tube_id,layer,sector,x_cm,y_cm,z_cm,dx,dy,dz,half_length_cm

# A table whose third line is $1 must be refused with the message $2.
refuses_row() {
    printf '%s\n' "$HEADER" 1,0,0,20,0,0,0,0,1,50 "$1" >bad.csv
    run -1 "$TRIPLETFINDER" geometry -g bad.csv -o out.csv
    [[ $output == *"bad.csv:3: "*"$2"* ]]
    [ ! -e out.csv ]
}

@test "the built-in tubes are close-packed and symmetric, and survive a file exactly" {
    "$UNIT_TESTS/tube_table"
}

@test "the built-in tubes are PandaRoot's, to 20 um" {
    need_shared
    "$TRIPLETFINDER" geometry -o ours.csv
    "$TRIPLETFINDER" geometry -g "$SHARED/pandaroot/tubes-4542.csv" -o theirs.csv
    paste -d, ours.csv theirs.csv | awk -F, '
        NR > 1 {
            for (i = 1; i <= 10; i++) {
                limit = i <= 3 ? 0 : i >= 7 && i <= 9 ? 1e-6 : 0.002
                if (($i - $(i + 10)) ^ 2 > limit ^ 2) { print "tube " $1 ", column " i; bad = 1 }
            }
        }
        END { exit bad || NR != 4543 }'
}

@test "geometry reads PANDA's other layout" {
    need_shared
    run -0 "$TRIPLETFINDER" geometry -g "$SHARED/pandaroot/tubes-4576.csv"
    [ "${#lines[@]}" = 4577 ]
    [[ ${lines[1]} == 0,* ]]
}

@test "geometry finds columns by name and keeps the rows' order" {
    printf '%s\n' half_length_cm,dz,dy,dx,z_cm,y_cm,x_cm,note,sector,layer,tube_id \
        50,2,0,0,3,2,1,a,5,4,9 0.1,0,1,0,0,0,-7.25,b,0,0,0 >tubes.csv
    run -0 "$TRIPLETFINDER" geometry -g tubes.csv
    [ "$output" = "$HEADER"$'\n9,4,5,1,2,3,0,0,2,50\n0,0,0,-7.25,0,0,0,1,0,0.1' ]
}

@test "a bad tube gets its file, line and cause" {
    refuses_row 1,0,0,21,0,0,0,0,1,50 "tube_id 1 appears a second time"
    refuses_row 2,0,0,21,0,0,0,0,0,50 "direction"
    refuses_row 2,0,0,21,0,0,0,0,1,0 "half_length_cm"
    refuses_row 2,0,0,2l,0,0,0,0,1,50 "x_cm"
    refuses_row 2,0,0,21,nan,0,0,0,1,50 "y_cm"
    refuses_row 2,0,0,21,0,1e30,0,0,1,50 "z_cm"
    refuses_row 2,-1,0,21,0,0,0,0,1,50 "layer"
    refuses_row 2.5,0,0,21,0,0,0,0,1,50 "tube_id"
}

@test "a table needs all its columns and a tube" {
    echo "$HEADER" >empty.csv
    run -1 "$TRIPLETFINDER" geometry -g empty.csv
    [[ $output == *"empty.csv: holds no tubes" ]]
    "$TRIPLETFINDER" geometry | cut -d, -f1-9 >narrow.csv
    run -1 "$TRIPLETFINDER" geometry -g narrow.csv
    [[ $output == *half_length_cm* ]]
}

@test "geometry has help, and exits 2 on wrong usage and 1 on a failed write" {
    run -0 "$TRIPLETFINDER" geometry --help
    [[ $output == *Examples:* ]]
    run -2 "$TRIPLETFINDER" geometry tubes.csv
    run -2 "$TRIPLETFINDER" geometry --colour
    run -1 "$TRIPLETFINDER" geometry -o /dev/full
}

#!/usr/bin/env bats
# shellcheck disable=SC2016 # the quoted text is awk
load common

simulate() {
    "$TRIPLETFINDER" simulate -o s "$@"
}

# Writes tubes.csv with a long axial tube, numbered from 1, at each X,Y.
tubes_at() {
    local id=0 place
    echo tube_id,layer,sector,x_cm,y_cm,z_cm,dx,dy,dz,half_length_cm >tubes.csv
    for place; do
        echo "$((++id)),0,0,$place,0,0,0,1,100" >>tubes.csv
    done
}

# Shoots along +x, through tubes.csv.
shoot() {
    simulate -g tubes.csv --phi 0 --tan-lambda 0 --ideal "$@"
}

# Prints a map with Br and Bz as awk expressions of r and z.
field_map() {
    awk "BEGIN { print \"r_cm,z_cm,br_tesla,bz_tesla\"
        for (r = 0; r <= 50; r += 10) for (z = -100; z <= 120; z += 10) print r, z, $1, $2 }" | tr ' ' ,
}

rows() {
    tail -n +2 "s.$1.csv"
}

# Prints the mean of the awk expression $2 over the rows of a file; with a condition $3, over those that meet it.
mean() {
    awk -F, "NR > 1 && (${3:-1}) { sum += $2; n++ } END { print sum / n }" "s.$1.csv"
}

near() {
    echo "got $1, wanted $2 +- $3"
    awk -v got="$1" -v wanted="$2" -v slack="$3" 'BEGIN { exit !(got != "" && (got - wanted) ^ 2 <= slack ^ 2) }'
}

# refused STATUS PATTERN OPTION...: it must say so in one line, and write nothing. `run` would take longer than that.
refused() {
    local status=0 message
    "$TRIPLETFINDER" simulate -o refused "${@:3}" >message 2>&1 || status=$?
    mapfile -t message <message
    [[ $status = "$1" && ${#message[@]} = 1 && ${message[0]} == "tripletfinder: "*$2* && ! -e refused.hits.csv ]] ||
        { cat message && false; }
}

# Prints some columns of a file's rows, by name.
columns() {
    awk -F, -v names="$2" 'BEGIN { count = split(names, name) } NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
        { for (i = 1; i <= count; i++) printf "%s%s", $at[name[i]], i < count ? " " : "\n" }' "s.$1.csv"
}

# The first event has a J/psi with no vertex of its own, a K0S that has flown, a neutrino, and a proton along the
# beam. The second is in other units, lies off the origin, and leaves its Xi to be decayed.
write_hepmc() {
    cat >in.hepmc <<'END'
A generator's banner
HepMC::Version 3.02.05
HepMC::Asciiv3-START_EVENT_LISTING
W nominal\|other
T generator\|1.0\|a test
E 7 3 10
U GEV MM
W 2.5e-01 3
A 0 mpi 3
P 1 0 -2212 0 0 7 7.06 0.938 4
P 2 0 2212 0 0 0 0.938 0.938 4
V -1 0 [1,2] @ 0 0 5 -30
P 3 -1 443 0 0 2 3.69 3.097 2
P 4 -1 310 0.6 0 0.4 0.876 0.498 2
P 5 -1 -12 1 1 1 1.73 0 1
P 6 -1 2212 0 0 3 3.14 0.938 1
P 7 3 13 0 1.5e+00 1 1.8 0.106 1
P 8 3 -13 0 -1.5 1 1.8 0.106 1
V -3 0 [4] @ 30 0 25 14
P 9 -3 211 0.3 0.2 0.2 0.435 0.14 1
P 10 -3 -211 0.3 -0.2 0.2 0.435 0.14 1
E 8 0 1 @ 0.1 0.2 0.3 0
U MEV CM
P 1 0 3312 1000 0 500 1731 1321.7 1
HepMC::Asciiv3-END_EVENT_LISTING
END
}

# rings FILL LEAN: three layers of 60 wires, at 20, 22 and 24 cm and about z = 50 cm. Their cells fill that share of a
# ring, and they lean to and fro.
rings() {
    awk -v fill="$1" -v lean="$2" -v OFS=, -v OFMT=%.9g 'BEGIN {
        print "tube_id,layer,sector,x_cm,y_cm,z_cm,dx,dy,dz,half_length_cm,cell_radius_cm"
        for (id = 0; id < 180; id++) {
            layer = int(id / 60); r = 20 + 2 * layer; phi = id * 3.14159265 / 30; slope = layer % 2 ? -lean : lean
            print id, layer, 0, r * cos(phi), r * sin(phi), 50, -slope * sin(phi), slope * cos(phi), 1, 60, fill * r * 0.05236
        } }' >tubes.csv
}

# Prints the hits of straight muons from the rings' centre, without their ids.
through_rings() {
    simulate -q -g tubes.csv --target 0,0,50 --gun mu+ --pt 1 -B 0 --tan-lambda 0 --ideal --events 1 "$@"
    tail -n +2 s.hits.csv | cut -d, -f3-
}

@test "helices, straws, matter and reactions give the values worked by hand, and the transport finds every tube" {
    "$UNIT_TESTS/simulation_physics"

    "$UNIT_TESTS/simulation_transport"
}

@test "1 GeV/c at 2 T bends with R = 166.8 cm, a positive particle clockwise, and a curler comes back" {
    # The circle about (0, -166.782) passes (30, -2.7203), and 0.2167 cm from (30, -2.5).
    tubes_at 30,-2.5 30,2.5 30,0.25
    shoot --events 1 --gun mu+ --pt 1 -B 2
    [ "$(rows hits)" = 0,0,1,0.2167 ]
    [ "$(rows particles)" = 1,0,1,1,1,0.00000,0.000,0.00000,0.0000,0.0000,mu+,0.0000,0.0000,0.0000,target,,-13,1,0,0,1.000000,0.000000,0.000000,gun ]
    shoot --events 1 --gun mu- --pt 1 -B 2
    [ "$(rows hits)" = 0,0,2,0.2167 ]
    shoot --events 1 --gun mu+ --pt 1 -B -2
    [ "$(rows hits)" = 0,0,2,0.2167 ]
    shoot --events 1 --gun mu+ --pt 1 -B 0
    [ "$(rows hits)" = 0,0,3,0.2500 ]

    # R = 10 cm and tan lambda = 0.25 climb 15.7 cm a turn, so the tube is passed at z = 7.9, 23.6, ... 86.4.
    tubes_at 0,-20.2
    shoot --events 1 --gun mu+ --pt 0.0599585 --tan-lambda 0.25 --with curlers
    [ "$(rows hits | cut -d, -f4 | uniq -c | xargs)" = "6 0.2000" ]
    shoot --events 1 --gun mu+ --pt 0.0599585 --tan-lambda 0.25
    [ "$(rows hits | wc -l)" = 1 ]
}

@test "an even field map gives the hits of -B, with its rows in any order, and an uneven one bends by its own field" {
    simulate --events 10 -B -1.5 --edep
    field_map 0 -1.5 | { read -r header && echo "$header" && tac; } >map.csv
    "$TRIPLETFINDER" simulate -o mapped --events 10 --field-map map.csv
    cmp s.hits.csv mapped.hits.csv
    cmp s.particles.csv mapped.particles.csv
    # Bz = r / 10 cm, in T, turns 1 GeV/c by 0.0003 r^2 / 2, so the path is off by 0.0003 r^3 / 6 = 1.349 cm at
    # 30 cm, and 0.005 cm more for its slope. The wire is 0.2 cm further out, and 0.198 cm from the path.
    tubes_at 30,-1.554
    field_map 0 'r / 10' >map.csv
    shoot --events 1 --gun mu+ --pt 1 --field-map map.csv
    near "$(mean hits "\$4")" 0.198 0.002
}

@test "a field map that is ragged, too small or in other units is refused with its cause" {
    field_map 0 1 >map.csv
    refuses() {
        awk -F, -v OFS=, "$1" map.csv >bad.csv
        refused 1 "bad.csv*$2" --field-map bad.csv
    }
    refuses 'NR != 4' 'ragged: it lacks the point at r_cm = 0, z_cm = -80'
    refuses '$1 != 20' 'ragged: r_cm steps from 0 to 10, but from 10 to 30'
    refuses '1; NR == 3 { $4 = 2; print }' 'r_cm = 0, z_cm = -90 has two different fields'
    refuses 'NR == 1 || $1 == 0' 'every point has r_cm = 0'
    refuses 'NR == 1' 'holds no points'
    refuses 'NR == 1 || $1 <= 30' 'too small: it has r from 0 to 30 * need r from 0 to 40.4'
    refuses 'NR == 1 || $2 >= 0' 'too small: * z from 0 to 120 cm, * z from -40.0 to 110.0'
    refuses 'NR == 1 || $1 > 0' 'too small: it has r from 10'
    refuses 'NR > 1 { $1 *= 10; $2 *= 10 } 1' 'seems to be in mm'
    refuses 'NR > 1 { $1 /= 100; $2 /= 100 } 1' 'is it in metres'
    refuses 'NR > 1 { $4 *= 10 } 1' ':2: bz_tesla is 10, * kG'
    refuses 'NR == 1 { $4 = "bz_gauss" } 1' 'bz_tesla, in those units'
    refused 2 'cannot go with --field' --field-map map.csv -B 1
}

@test "a hit's time is the event's time, the flight and the drift, also at Unix-epoch times" {
    # A proton of 0.5 GeV/c has beta = 0.4703 and takes 2.128 ns for 30 cm; 1 mm of drift takes 15.080 ns.
    tubes_at 30,0.1
    shoot --events 1 --gun p --pt 0.5 -B 0 --by-event time --with flight-time --start-ns 1700000000000000000
    hit_ns=$(rows hits | cut -d, -f4) t0_ns=$(rows particles | cut -d, -f7)
    near "${hit_ns#1700000000000000}" "$(awk "BEGIN { print ${t0_ns#1700000000000000} + 17.208 }")" 0.064
    shoot --events 1 --gun p --pt 0.5 -B 0 --mhz 1
    near "$(mean hits "\$3 - $(mean particles "\$7")")" 15.080 0.07
}

@test "a hit's energy follows its path in the gas, and takes in the pulses that its dead time hides" {
    # 3 mm from the wire the chord is 0.8 cm, or 1 cm at tan lambda = 0.75. A muon of beta gamma = 4 most likely
    # leaves 2.164 and 2.761 keV there.
    tubes_at 30,0.3
    shoot --events 1 --gun mu+ --pt 0.422632 -B 0 --edep
    [ "$(xargs <s.hits.csv)" = "hit_id,event_id,tube_id,drift_cm,edep_kev 0,0,1,0.3000,2.164" ]
    shoot --events 1 --gun mu+ --pt 0.338106 -B 0 --tan-lambda 0.75 --edep
    [ "$(rows hits)" = 0,0,1,0.3000,2.761 ]
    shoot --events 1 --gun mu+ --pt 0.422632 -B 0 --per-event 2 --with dead-time --edep
    [ "$(rows hits)" = 0,0,1,0.3000,4.329 ]
    shoot --events 2000 --gun mu+ --pt 0.338106 -B 0 --tan-lambda 0.75 --with straggling --edep
    near "$(mean hits "\$5 < 3.35")" 0.5 0.04
    near "$(mean hits "\$5 < 1.9")" 0.1 0.025
    near "$(mean hits "\$5 > 6.7")" 0.1 0.025
}

@test "resolution, efficiency, Poisson times and dead time are as set" {
    tubes_at 30,0.2
    shoot --events 4000 --gun mu+ -B 0 --with resolution --efficiency 0.9
    near "$(rows hits | wc -l)" 3600 60
    near "$(mean hits "\$4")" 0.2 0.001
    near "$(mean hits "(\$4 - 0.2) ^ 2 / 0.0166 ^ 2")" 1 0.08

    # 5 MHz on a tube that is dead for 200 ns leaves 1 / (1 + 5 MHz * 200 ns) of the hits.
    shoot --events 4000 --gun mu+ -B 0 --mhz 5 --dead-ns 200
    near "$(rows hits | wc -l)" 2000 70
    near "$(rows hits | awk -F, 'NR > 1 { print $3 - last } { last = $3 }' | sort -g | sed -n 1p)" 200.5 0.5
    near "$(rows particles | awk -F, 'END { print ($7 - 1000) / NR }')" 200 10
    near "$(rows particles | awk -F, '{ long += $7 - last > 200; last = $7 } END { print long / NR }')" 0.368 0.025
}

@test "noise has the rate asked for, in a stream and by event" {
    simulate --gun none --events 400 --mhz 20 --noise-khz 100
    near "$(rows hits | awk -F, 'END { print NR / ($3 - 1000) }')" 0.445 0.015 # 4542 * 100 kHz, less 2% dead
    [ "$(mean truth "\$2")" = 0 ]
    simulate --gun none --events 50 --noise-khz 100
    near "$(rows hits | wc -l)" 4980 220 # 222 ns an event
    near "$(mean hits "\$4 < 0.1")" 0.068 0.012 # the first 15 ns
}

@test "a seed gives the same stream on any number of threads, and the same collisions at any rate" {
    simulate --events 130 --mhz 20 --seed 7 -j 1
    [ "$(head -1 s.hits.csv)" = hit_id,tube_id,time_ns ]
    rows hits | sort -c -s -t, -k3,3g
    paste -d, s.hits.csv s.truth.csv | awk -F, -v particles="$(rows particles | wc -l)" \
        'NR > 1 && ($1 != NR - 2 || $4 != $1 || $5 > particles) { exit 1 }'
    "$TRIPLETFINDER" geometry -o tubes.csv
    "$TRIPLETFINDER" simulate -o again --events 130 --mhz 20 --seed 7 -j 2 -g tubes.csv
    for file in hits truth particles; do cmp "s.$file.csv" "again.$file.csv"; done
    simulate --events 130 --mhz 20 --seed 7 --edep
    cut -d, -f1-3 s.hits.csv | cmp - again.hits.csv
    simulate --events 130 --seed 7 --efficiency 0.5
    cmp <(cut -d, -f1-6,8- s.particles.csv) <(cut -d, -f1-6,8- again.particles.csv)
    simulate --events 10 --mhz 20 --seed 8
    run -1 cmp -s -n 1000 s.hits.csv again.hits.csv
}

@test "an event has 3 to 4 tracks and 50 to 110 hits, with curlers and secondaries, which can be switched off" {
    for beam_gev in 6 15; do
        simulate --events 500 --beam-gev "$beam_gev"
        near "$(rows hits | wc -l)" 40000 15000
        rows truth | awk -F, '$2 { hits[$2]++ } END { for (id in hits) print hits[id] }' >sizes
        near "$(awk '$1 >= 6' sizes | wc -l)" 1750 250
        near "$(awk '$1 > 40' sizes | wc -l)" 140 110
        [ "$(rows particles | cut -d, -f15 | sort -u | xargs)" = "conversion decay delta-ray interaction target" ]
        # A parent is born before its daughters, and a listed one has the species that they name.
        rows particles | awk -F, '{ pdg[$2, $18] = $17 } $19 >= $18 || ($19 == 0) != $3 { exit 1 }
            ($2, $19) in pdg { listed++; if (pdg[$2, $19] != $20) exit 1 } END { if (listed < 100) exit 1 }'
    done

    simulate --events 60 --without decays,interactions --without conversions,delta-rays
    [ "$(mean particles "\$3")" = 1 ]
}

@test "a K0S of 1 GeV/c decays after 5.39 cm, into two pions that name it and add up to it" {
    simulate --events 1500 --gun K0S --pt 1 --tan-lambda 0 --ideal --with decays
    near "$(mean particles "sqrt(\$12 ^ 2 + \$13 ^ 2)" "\$16 == \"K0S\"")" 5.39 0.5
    [ "$(rows particles | grep -v mu | cut -d, -f3,11,15,16 | LC_ALL=C sort -u | xargs)" = "0,pi+,decay,K0S 0,pi-,decay,K0S" ]
    rows particles | awk -F, '$20 == 310 { pair = $2 " " $19; n[pair]++; x[pair] += $21; y[pair] += $22; z[pair] += $23 }
        END { for (pair in n) if (n[pair] == 2) printf "%s %.4f %.4f\n", substr(pair, index(pair, " ") + 1),
            sqrt(x[pair] ^ 2 + y[pair] ^ 2), z[pair] ^ 2 }' >pairs
    near "$(wc -l <pairs)" 880 160
    [ "$(sort -u pairs)" = "1 1.0000 0.0000" ]
}

@test "the material before the first layer scatters and slows" {
    # Pions of 0.3 GeV/c lose 5.1 MeV in 2.8 g/cm2, so 5.6 MeV/c. They scatter by 14 mrad in all, at an
    # r.m.s. radius of 9 cm.
    simulate --events 500 --gun pi+ --pt 0.3 --tan-lambda 0 --phi 0 --ideal --with scattering,energy-loss \
        --truth-at first-hit
    near "$(mean particles "\$5")" 0.2944 0.0005
    near "$(mean particles "\$10 ^ 2 / 0.126 ^ 2")" 1 0.2
}

@test "--surroundings adds an inner wall, a frame beside the gap and an end cap, which take their share of the energy" {
    # A muon of 1 GeV/c loses 56 MeV/c in a radiation length.
    lost_mev() {
        simulate --events 40 --gun mu+ -B 0 --material 0 --ideal --with energy-loss --truth-at first-hit "$@"
        mean particles '1000 * (sqrt($21 ^ 2 + $22 ^ 2 + $23 ^ 2) - $5 * sqrt(1 + $6 ^ 2))'
    }
    added_mev() { awk -v with="$(lost_mev "$@" --surroundings)" -v without="$(lost_mev "$@")" 'BEGIN { print with - without }'; }
    near "$(added_mev --pt 1 --tan-lambda 0 --phi 0)" 0.34 0.05
    near "$(added_mev --pt 1 --tan-lambda 0 --phi 0 --target 0,30,0)" 0.56 0.1
    near "$(added_mev --pt 0.02 --tan-lambda -50 --phi 0 --target 20,0,215)" 36 4
}

@test "the gun keeps to its ranges, and the vertex to the target" {
    tubes_at 30,0
    simulate -g tubes.csv --events 300 --gun pi+,p --per-event 2 --pt 0.5:0.7 --phi -1:0 --tan-lambda 1:2 --ideal \
        --target 1,2,3 --target-size 0.4,20
    [ "$(rows particles | wc -l)" = 600 ]
    [ "$(mean particles "\$5 >= 0.5 && \$5 <= 0.7 && \$6 >= 1 && \$6 <= 2 && \$8 > -1.04 && \$8 < 0.04")" = 1 ]
    [ "$(mean particles "(\$12 - 1) ^ 2 + (\$13 - 2) ^ 2 <= 0.2001 ^ 2 && (\$14 - 3) ^ 2 <= 100")" = 1 ]
    near "$(mean particles "(\$14 - 3) ^ 2")" 33.3 6
    near "$(mean particles "\$11 == \"p\"")" 0.5 0.07
}

@test "simulate has help; wrong usage exits 2, and neither that nor a failure leaves a file" {
    run -0 simulate --help
    [[ $output == *Examples:* ]]
    run -2 "$TRIPLETFINDER" simulate
    for options in "--mhz 0" "--events -1" "--mhz 2 --by-event time" "--pt 1" "--gun top" "--gun p --pt 2:1" \
        "--gun p --beam-gev 2" "--target 1,2" "--target-size 1,2,3" "--without gravity" "--start-ns 5" \
        "--without noise --noise-khz 1" "--seed" "extra"; do
        # shellcheck disable=SC2086 # several words
        refused 2 '' $options
    done

    # J/psi pi pi needs s = 11.398 GeV^2, so an energy of 5.1355 GeV.
    refused 2 'jpsi needs a --beam-gev of at least 5.050' --signal lambda,jpsi --beam-gev 5
    refused 2 'jpsi twice' --signal jpsi,jpsi
    refused 2 '--gun replaces the beam' --signal jpsi --gun p
    refused 2 'needs --signal or --hepmc' --signal-fraction 0.1

    mkdir -p out/s.particles.csv
    run -1 "$TRIPLETFINDER" simulate -o out/s --events 1
    run -1 "$TRIPLETFINDER" simulate -o out/t -g missing.csv
    [ "$(ls -A out)" = s.particles.csv ]
}

@test "each signal has its own particles, takes its fraction of the events, and leaves the others as they were" {
    simulate --events 120 --signal jpsi,jpsi-mu,jpsi-e,phiphi,lambda,kshort --ideal --with decays
    columns events sample,pdgs | LC_ALL=C sort -u | diff - <(printf '%s\n' 'jpsi -11 11 211 -211' \
        'jpsi -13 13 211 -211' 'jpsi-e -11 11 211 -211' 'jpsi-mu -13 13 211 -211' 'kshort 310 -321 211' \
        'kshort 310 321 -211' 'lambda 3122 -3122' 'phiphi 321 -321 321 -321')
    # A pair of Lambdas has two charged decays in 41% of the cases, and nearly always here.
    lambdas=$(columns events sample | grep -c lambda)
    pions=$(columns particles parent_pdg,pdg | grep -cE '^-?3122 -?211$')
    ((lambdas > 10 && pions * 100 > lambdas * 145))

    rm s.events.csv
    tubes_at 30,0
    simulate --events 200 --mhz 20 --ideal -g tubes.csv
    grep beam s.particles.csv | cut -d, -f2- >plain.csv
    [ ! -e s.events.csv ]
    simulate --events 200 --mhz 20 --ideal -g tubes.csv --signal jpsi,phiphi --signal-fraction 0.25
    [ "$(columns events event_id | xargs)" = "$(seq 0 199 | xargs)" ]
    signals=$(columns events sample | grep -vc beam)
    ((signals >= 35 && signals <= 65))
    awk -F, 'NR == FNR { sample[$1] = $3; next } sample[$1] == "beam"' s.events.csv plain.csv |
        cmp - <(grep beam s.particles.csv | cut -d, -f2-)
    run -1 grep -vxFf <(columns events event_id,t0_ns,sample) <(columns particles event_id,t0_ns,channel)
}

@test "HepMC3's final particles start where and when the file says, also from joined, packed and piped files" {
    write_hepmc
    simulate --hepmc in.hepmc --ideal --with flight-time -B 0 --target 0,0,1
    diff - s.events.csv <<'END'
event_id,t0_ns,sample,pdgs,hepmc_event,weight
0,0.000,hepmc,2212 13 -13 211 -211,7,0.25
1,0.000,hepmc,3312,8,
END
    # The pions are born 4.4 cm / c after the collision, and 2.855 cm past the beam line at beta = 0.947.
    columns particles g4_id,primary,species,parent_g4_id,parent_species,vertex_x_cm,vertex_z_cm,py_gev,t0_ns,tan_lambda |
        diff - <(printf '%s\n' '10 0 pi- 4 K0S 3.0000 3.5000 -0.200000 0.046 0.55470' \
            '9 0 pi+ 4 K0S 3.0000 3.5000 0.200000 0.046 0.55470' '8 1 mu+ 0  0.0000 1.5000 -1.500000 0.000 0.66667' \
            '7 1 mu- 0  0.0000 1.5000 1.500000 0.000 0.66667' '6 1 p 0  0.0000 1.5000 0.000000 0.000 ' \
            '1 1 Xi- 0  0.1000 1.3000 0.000000 -0.006 0.50000')
    [ "$(columns particles px_gev | tail -1)" = 1.000000 ]

    simulate --hepmc in.hepmc --target 0,0,1
    columns particles parent_species,species | grep -x 'Xi- pi-'
    mv s.hits.csv expected.csv
    sed 's/$/\r/' in.hepmc >windows.hepmc
    simulate --hepmc windows.hepmc --target 0,0,1
    cmp s.hits.csv expected.csv
    cat in.hepmc in.hepmc in.hepmc | gzip | simulate --hepmc - --mhz 2 --signal-fraction 0.2 --ideal
    [ "$(columns events hepmc_event | xargs)" = "7 8 7 8 7 8" ]
    [ "$(columns events sample | grep -c beam)" -gt 6 ]
}

@test "a damaged HepMC3 file is refused with its line and cause" {
    write_hepmc
    tubes_at 30,0
    refuses() {
        sed "$1" in.hepmc >bad.hepmc
        refused 1 "bad.hepmc$2" --hepmc bad.hepmc -g tubes.csv "${@:3}"
    }
    refuses 18q ':18: event 7 ends after 8 of its 10 particles'
    refuses '/^P 9/d' ':21: event 7 ends after 9 of its 10'
    refuses 's/^E 7 3 10/E 7 3 100001/' ':6: the count of particles is 100001, but must be from 0 to 100000'
    refuses 's/^P 8 /P 7 /' ':18: particle 7 appears a second time'
    refuses '/^E 8/d' ':23: this particle is not among those that an E line declares'
    refuses '/^V -3/d' ':19: vertex -3 is not listed'
    refuses 's/1.5e+00/nan/' ":17: a momentum 'nan' is not a number"
    refuses 's/ 0.106 1$//' ':17: its energy or mass is missing'
    refuses 's/GEV MM/GEV M/' ":7: the units 'GEV M' must be"
    refuses 's/U MEV/U GEV/' ':24: *is the U line right'
    refuses 's/ 3.097 2/ 3.097 1/' ':13: the final particle 443 * let the generator decay it'
    refuses 's/1321.7 1/1321.7 2/' ':24: event 8 has no final particle'
    refuses s/Asciiv3/IO_GenEvent/ ":3: this is HepMC2's format"
    refuses '/HepMC::/d; /^E/d' ": is not HepMC3's ASCII format"
    refuses /START/d ':5: this event lies outside a listing'
    refuses '/^E 8/i HepMC::Asciiv3-END_EVENT_LISTING' ':23: this event lies outside a listing'
    refuses '/^V -3/p' ':20: vertex -3 appears a second time'
    refuses '/^P 2 /a U MEV MM' ":*: the units must come before the event's particles"
    refuses 5q ': holds no events'
    refuses '' ' runs out after 2 of the 3 events' --events 3
    run -0 simulate -q --hepmc - -g tubes.csv < <(sed '/^E 8/,$d' in.hepmc)
    [[ $output == *"warning: "*"has no END_EVENT_LISTING after its 1 event; is it cut short?" ]]
}

@test "a straw fires out to its own radius, and open cells fill their layer and corners, on stereo wires too" {
    # At 0.04 rad the wires are 0.8 to 0.96 cm away; the straws have 0.94 to 1.13 cm.
    rings 0.9 0
    [ "$(through_rings --phi 0.04 2>&1 | xargs)" = "0,0.7998 60,0.8798 120,0.9597" ]
    [ -z "$(through_rings --phi 0.05)" ]
    rings 1 0.05
    through_rings --events 300 --tan-lambda -1:1 >hits
    [ "$(wc -l <hits)" -ge 900 ]
    [ "$(wc -l <hits)" -lt 1000 ]
    [ "$(awk -F, 'NR > 1 { print $2, int($3 / 60) }' s.hits.csv | sort -u | wc -l)" = 900 ]

    # The cell at (20, 0) is 2 cm high and 2.094 cm wide, so lines at 45 degrees leave it 1.448 cm from the wire.
    rings 1 0
    from_afar() {
        through_rings --phi 0.785398163 --target "10,$(awk "BEGIN { print $1 * sqrt(2) - 10 }"),50" "${@:2}" |
            awk -F, '$1 == 0 { print $2 }'
    }
    [ "$(from_afar 1.43)" = 1.4300 ]
    [ -z "$(from_afar 1.46)" ]
    [ -z "$(from_afar 1.43 --cells straws)" ]
}

@test "each layer drifts by its own relation, and the vertex detector lies around the chamber's target" {
    rings 1 0
    printf '%s\n' first_layer,drift_cm,time_ns 2,0,0 2,0.8,800 0,0,0 0,0.5,100 0,1,300 >drift.csv
    through_rings --phi 0.04 --by-event time --drift drift.csv >hits
    # The radii are 0.7998, 0.8798 and 0.9597 cm.
    awk -F, -v t0="$(tail -1 s.particles.csv | cut -d, -f7)" 'BEGIN { split("219.9 251.9 959.7", wanted, " ") }
        ($2 - t0 - wanted[NR]) ^ 2 < 0.12 ^ 2 { right++ } END { exit right != 3 }' hits

    through_rings --phi 0.04 --by-event time --drift <(cat drift.csv) -g <(cat tubes.csv) | cmp - hits
    "$TRIPLETFINDER" geometry -g tubes.csv | "$TRIPLETFINDER" geometry -g - | cut -d, -f11 | cmp - <(cut -d, -f11 tubes.csv)

    # As before PANDA's tubes, a pion of 0.3 GeV/c loses 5.6 MeV/c.
    through_rings --gun pi+ --pt 0.3 --with energy-loss --truth-at first-hit
    tail -1 s.particles.csv | awk -F, '{ exit ($5 - 0.2944) ^ 2 > 0.0003 ^ 2 }'
}

@test "PANDA's straws may drift by layer too, and the finder takes them" {
    printf '%s\n' first_layer,drift_cm,time_ns 0,0,0 0,0.5,200 2,0,0 2,0.5,100 >drift.csv
    rings 1 0
    cut -d, -f1-10 tubes.csv >straws.csv
    # The radii are 0.24 cm in layer 2, and 0.2 and 0.22 cm before it.
    through_rings -g straws.csv --phi 0.01 --by-event time --drift drift.csv >hits
    awk -F, -v t0="$(tail -1 s.particles.csv | cut -d, -f7)" 'BEGIN { split("48 80 88", wanted, " ") }
        ($2 - t0 - wanted[NR]) ^ 2 < 0.12 ^ 2 { right++ } END { exit right != 3 }' hits

    run -0 "$TRIPLETFINDER" -q --drift drift.csv -o tracks.csv /dev/null
    "$TRIPLETFINDER" geometry | sed '1s/$/,cell_radius_cm/; 2s/$/,/; 3,$s/$/,0.503/' >panda.csv
    sed -i '4,$d' drift.csv
    run -0 "$TRIPLETFINDER" -q -g panda.csv --drift drift.csv -o tracks.csv /dev/null
    [ -z "$output" ]
}

@test "cells and relations that cannot be right are refused with the cause" {
    rings 1 0
    refuses() {
        printf '%s\n' first_layer,drift_cm,time_ns "${@:2}" >drift.csv
        refused 1 "$1" -g tubes.csv --drift drift.csv
    }
    refuses 'starts at layer 1, but tube 0 is in layer 0' 1,0,0 1,1,100
    refuses 'from layer 2, the drift table needs a first row at 0.05 cm or less' 0,0,0 0,1,100 2,1,100
    refuses 'must rise in radius and time, but goes from 0.5 cm and 100 ns to 1 cm and 90 ns' 0,0,0 0,0.5,100 0,1,90
    refuses 'ends at 10 cm, but tube 0 has a cell_radius_cm of 1.0472' 0,0,0 0,10,100
    refuses 'takes over 10000 ns' 0,0,0 0,1,9000
    rings 10 0
    refused 1 'tubes.csv:2: cell_radius_cm is 10.472, but must be from 0.05 to 5' -g tubes.csv
}

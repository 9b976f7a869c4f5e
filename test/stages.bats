#!/usr/bin/env bats
load common

@test "momentum, charge, drift, the solver and the quick functions give the values worked by hand" {
    "$UNIT_TESTS/stage_numbers"
}

@test "the raster names the tubes on a circle, through every seam and sector edge" {
    "$UNIT_TESTS/stage_raster"
}

@test "hand-laid hits give the expected bunches, groups, triplets, candidates and skewlets" {
    "$UNIT_TESTS/stage_seeding"
}

@test "the fit recovers hand-made helices, and arbitration settles hand-made rivals" {
    "$UNIT_TESTS/stage_fits"
}

@test "the filter that follows tracks gives the values worked by hand" {
    "$UNIT_TESTS/stage_filter"
}

@test "a sweep sights the hits on its way and keeps the best branches, and hand-made arcs are joined" {
    "$UNIT_TESTS/stage_following"
}

# make            builds ./tripletfinder, with CUDA where nvcc is found
# make demo       installs the packages that the build lacks, reconstructs a sample and prints its score
# make test       installs likewise, and runs all tests
# make install    the command, the libraries and the man page, under PREFIX (/usr/local) and DESTDIR
# make dist       the sources as a tarball
# make lint       the formatters, the linters and the order of the includes
#
# CUDA=0 leaves out CUDA, DYN=0 only dynamic parallelism. ARCHS lists the cards to build for; the last
# also goes in as PTX, and 80+90 builds both from the PTX for 80. WERROR=1 makes warnings errors.
# MPI=1 lets mpirun share out a run. ZLIB=0 and ZSTD=0 do without those libraries. V=1 prints every command.
BUILD ?= build
PROGRAM ?= tripletfinder
NVCC ?= $(firstword $(shell command -v nvcc) $(wildcard /usr/local/cuda/bin/nvcc))
CUDA ?= $(if $(NVCC),1,0)
DYN ?= 1
ARCHS ?= 75 80 90
CFLAGS ?= -O2 -g
NVCCFLAGS ?= -O3 -lineinfo --threads 0

# $(call say,VERB[,NAME]) is a recipe's one short line.
SWITCHES := $(firstword -$(MAKEFLAGS))
ifneq ($(V),1)
.SILENT:
say = $(if $(findstring s,$(SWITCHES)),,printf '  %-8s%s\n' '$(1)' '$(or $(2),$@)')
endif

# Contraction is off everywhere: a fused multiply-add must be asked for, or the devices would differ.
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes
LANGUAGE = -std=c11 -D_GNU_SOURCE -I. -fopenmp -pthread -ffp-contract=off -fno-math-errno -fno-trapping-math $(DEFINES)
ALL_CFLAGS = $(LANGUAGE) -fPIC -fno-semantic-interposition $(WARNINGS) $(CFLAGS)
ptx_of = compute_$(firstword $(subst +, ,$(1)))
GENCODE := $(foreach group,$(ARCHS),$(foreach arch,$(subst +, ,$(group)),-gencode \
           arch=$(call ptx_of,$(group)),code=sm_$(arch))) \
           -gencode arch=$(call ptx_of,$(lastword $(ARCHS))),code=$(call ptx_of,$(lastword $(ARCHS)))
ALL_NVCCFLAGS = -std=c++17 -I. -fmad=false $(GENCODE) -Xcompiler -ffp-contract=off,-fopenmp,-fPIC,-fno-gnu-unique,-Wall \
                $(NVCCFLAGS)
LDLIBS += -lm
include cli/needs.mk

SOURCES := $(filter-out finder/run/gpu/% cli/commands/ranks/%,$(sort $(shell find finder cli -name '*.c')))
OBJECTS := $(BUILD)/finder/run/cpu_items.rings.o $(SOURCES:%.c=$(BUILD)/%.o)

# What compiles longest goes first, so that a parallel build does not end on it.
AVX2 := -mavx2 -mfma -mbmi
ifneq ($(filter x86_64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),)
OBJECTS := $(addprefix $(BUILD)/finder/run/,cpu_lanes.avx2.o cpu_lanes.avx512.o cpu_items.avx2.o cpu_items.rings.avx2.o) $(OBJECTS)
OBJECTS += $(addprefix $(BUILD)/finder/events/vertex_lanes.,avx2.o avx512.o)
endif

ifeq ($(CUDA),1)
CUDA_SOURCES := $(filter-out $(if $(filter 1,$(DYN)),%/no_dynamic.cu,%/dynamic.cu),$(wildcard finder/run/gpu/*.cu *.cu))
KERNEL_SOURCES := $(filter triplet.cu %/block_per_bunch.cu %dynamic.cu,$(CUDA_SOURCES))
OBJECTS := $(CUDA_SOURCES:%.cu=$(BUILD)/%.o) $(KERNEL_SOURCES:%.cu=$(BUILD)/%.rings.o) $(OBJECTS)
# nvcc links the runtime statically and never the driver, so the program starts where there is none.
LINK = $(NVCC) $(GENCODE) -Xcompiler -fopenmp,-pthread
else
OBJECTS += $(BUILD)/finder/run/gpu/absent.o
LINK = $(CC) $(ALL_CFLAGS)
endif

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard test/unit/*.c))

.DEFAULT_GOAL := $(PROGRAM)
include cli/commands/ranks/ranks.mk finder/library.mk python/python.mk test/fuzz/fuzz.mk

# Each holds what one kind of file was last made with, so that a change makes only that kind again.
$(BUILD)/with/c: WITH = $(CC) $(ALL_CFLAGS)
$(BUILD)/with/cuda: WITH = $(NVCC) $(ALL_NVCCFLAGS)
$(BUILD)/with/link: WITH = $(OBJECTS) $(LDFLAGS) $(LDLIBS)
$(BUILD)/with/ranks: WITH = $(RANK_OBJECTS) $(RANK_LIBS)
$(addprefix $(BUILD)/with/,c cuda link ranks): FORCE
	@mkdir -p $(@D)
	@echo '$(WITH)' | cmp -s - $@ || echo '$(WITH)' >$@

# WERROR=1 compiles again if anything was compiled without it. Dropping it compiles nothing.
ifneq ($(filter-out 0,$(WERROR)),)
STRICT := $(BUILD)/with/werror
$(STRICT):
	@mkdir -p $(@D) && touch $@
endif

define compile
@mkdir -p $(@D) $(if $(STRICT),,&& $(RM) $(BUILD)/with/werror)
@$(call say,$(1),$(@:$(BUILD)/%=%))
$(2) -MMD -MP -c -o $@ $<
endef
compile_c = $(call compile,CC,$(CC) $(ALL_CFLAGS) $(if $(STRICT),-Werror) $(1))

$(BUILD)/%.o: %.c $(BUILD)/with/c $(STRICT)
	$(call compile_c,$(RANK_FLAGS))

# gcc's threading of jumps turns the masks of a sweep's seats into branches, which it then cannot vectorize.
ITEMS_AVX2 := -DWITH_AVX2 $(shell $(CC) -Werror -fno-thread-jumps -fsyntax-only -xc /dev/null 2>/dev/null && echo -fno-thread-jumps)

$(BUILD)/%.avx2.o: %.c $(BUILD)/with/c $(STRICT)
	$(call compile_c,$(AVX2) $(if $(findstring lanes,$*),-DLANES=8,$(ITEMS_AVX2)))

$(BUILD)/%.rings.o: %.c $(BUILD)/with/c $(STRICT)
	$(call compile_c,-DCHAMBER=RINGS)

$(BUILD)/%.rings.avx2.o: %.c $(BUILD)/with/c $(STRICT)
	$(call compile_c,-DCHAMBER=RINGS $(AVX2) $(ITEMS_AVX2))

$(BUILD)/%.avx512.o: %.c $(BUILD)/with/c $(STRICT)
	$(call compile_c,$(AVX2) -mavx512f -mavx512dq -DLANES=16)

compile_cuda = $(call compile,NVCC,$(NVCC) $(ALL_NVCCFLAGS) $(if $(STRICT),-Werror all-warnings -Xcompiler -Werror) \
                   $(if $(filter %/dynamic,$*),-rdc=true) $(1))

$(BUILD)/%.o: %.cu $(BUILD)/with/cuda $(STRICT)
	$(call compile_cuda)

$(BUILD)/%.rings.o: %.cu $(BUILD)/with/cuda $(STRICT)
	$(call compile_cuda,-DCHAMBER=RINGS)

$(BUILD)/finder/trigger/panda.o $(BUILD)/fuzz/finder/trigger/panda.o: finder/trigger/panda.yaml
$(BUILD)/cli/display/picture.o: $(wildcard $(addprefix cli/display/*.,css html js))

$(PROGRAM): $(BUILD)/main.o $(OBJECTS) $(RANK_OBJECTS) $(BUILD)/with/link $(BUILD)/with/ranks
	@$(call say,LINK)
	$(LINK) $(LDFLAGS) -o $@ $(filter %.o,$^) $(LDLIBS) $(RANK_LIBS)

$(BUILD)/internal.a: $(OBJECTS) $(DEVICE_LINK) $(BUILD)/with/link
	@$(call say,AR)
	$(RM) $@ && $(AR) rcs $@ $(filter %.o,$^)

# Not by nvcc, which would link all the device code again for each.
$(UNIT_TESTS): %: %.o $(BUILD)/internal.a
	@$(call say,LINK)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS) $(DEVICE_LIBS) $(LIBRARY_LIBS)

.PHONY: demo test test-programs staged-copy lint clean FORCE

demo: $(PROGRAM)
	@$(call say,FIND,data/stream-20mhz.hits.csv -> $(BUILD)/demo.tracks.csv)
	$(abspath $(PROGRAM)) find -o $(BUILD)/demo.tracks.csv data/stream-20mhz.hits.csv
	@$(call say,SCORE,$(BUILD)/demo.tracks.csv)
	$(abspath $(PROGRAM)) score data/stream-20mhz $(BUILD)/demo.tracks.csv

# The tests of the libraries use an installed copy.
test-programs: $(UNIT_TESTS) staged-copy
staged-copy: $(PROGRAM) $(LIBRARIES) $(BUILD)/tripletfinder.1
	$(MAKE) --no-print-directory install DESTDIR=$(abspath $(BUILD))/test/staged PREFIX=/opt/tripletfinder
	echo '$(CC) $(CFLAGS)' >$(BUILD)/test/compiler

test: test-programs
	TRIPLETFINDER=$(abspath $(PROGRAM)) UNIT_TESTS=$(abspath $(BUILD))/test/unit test/run $(TEST_OPTIONS)

lint:
	CFLAGS='$(LANGUAGE) $(MPI_INCLUDES)' .ci/lint

clean:
	$(RM) -r $(BUILD) $(PROGRAM)

-include $(patsubst %.o,%.d,$(OBJECTS) $(RANK_OBJECTS) $(FUZZ_OBJECTS) $(UNIT_TESTS:=.o) \
                            $(BUILD)/main.o $(BUILD)/python/bridge.o)

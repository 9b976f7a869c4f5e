BUILD ?= build
PROGRAM ?= tripletfinder
CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes $(if $(WERROR),-Werror)
ALL_CFLAGS = -std=c11 -D_GNU_SOURCE -I. -fopenmp -pthread -ffp-contract=off -fno-math-errno $(WARNINGS) $(DEFINES) $(CFLAGS)
LDLIBS += -lm
-include io/compression.mk

SOURCES := $(wildcard base/*.c detector/*.c io/*.c simulation/*.c scoring/*.c commands/*.c)
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard test/unit/*.c))

$(PROGRAM): $(BUILD)/main.o $(OBJECTS)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(UNIT_TESTS): %: %.o $(OBJECTS)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(LDLIBS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -MMD -MP -c -o $@ $<

.PHONY: test
test: $(PROGRAM) $(UNIT_TESTS)
	TRIPLETFINDER=$(abspath $(PROGRAM)) UNIT_TESTS=$(abspath $(BUILD))/test/unit bats test

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)

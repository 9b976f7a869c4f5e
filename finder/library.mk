# The libraries, `make install` and `make dist`.
PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
OBJCOPY ?= objcopy

VERSION := $(shell sed -n 's/^.define TF_VERSION "\(.*\)"/\1/p' tripletfinder.h)
SONAME := libtripletfinder.so.0
SHARED_FILE := libtripletfinder.so.$(VERSION)
LIBRARIES := $(BUILD)/libtripletfinder.a $(BUILD)/$(SHARED_FILE)
LIBRARY_OBJECTS := $(filter-out $(BUILD)/cli/%,$(OBJECTS))

# What a program needs beside the static library.
# libyaml goes into it, where the system has an archive, so that programs need not name that.
YAML_ARCHIVE = $(filter /%,$(shell $(CC) -print-file-name=libyaml.a 2>/dev/null))
LIBRARY_LIBS = -fopenmp -pthread -lm$(if $(YAML_ARCHIVE),, -lyaml)
ifeq ($(CUDA),1)
CUDA_FOLDERS = $(shell $(NVCC) --dryrun none.o 2>&1 | sed -n 's/.* LIBRARIES=//p' | tr -d '"' | \
                       tr ' ' '\n' | grep -v stubs)
LIBRARY_LIBS += $(CUDA_FOLDERS) -lcudart_static -lstdc++ -ldl -lrt
ifeq ($(DYN),1)
DEVICE_LINK := $(BUILD)/device_link.o
DEVICE_LIBS = $(CUDA_FOLDERS) -lcudadevrt
endif
endif

$(BUILD)/device_link.o: $(BUILD)/finder/run/gpu/dynamic.o $(BUILD)/finder/run/gpu/dynamic.rings.o
	@$(call say,LINK)
	$(NVCC) $(GENCODE) -Xcompiler -fPIC -dlink -o $@ $^

# One object whose only global symbols are the interface's, so that no other name can clash with a program's.
$(BUILD)/library.o: $(LIBRARY_OBJECTS) $(DEVICE_LINK) $(BUILD)/with/link
	@$(call say,LINK)
	$(LD) -r --force-group-allocation -o $@.all $(filter %.o,$^) $(YAML_ARCHIVE) $(DEVICE_LIBS)
	$(OBJCOPY) --wildcard --keep-global-symbol='tf_*' $@.all $@ && $(RM) $@.all

$(BUILD)/libtripletfinder.a: $(BUILD)/library.o
	@$(call say,AR)
	$(RM) $@ && $(AR) rcs $@ $^

$(BUILD)/$(SHARED_FILE): $(BUILD)/library.o finder/exports.map
	@$(call say,LINK)
	$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),--version-script=finder/exports.map \
	    -o $@ $< $(LIBRARY_LIBS)

$(BUILD)/tripletfinder.1: cli/make-man cli/tripletfinder.1.in $(PROGRAM)
	@$(call say,MAN)
	cli/make-man $(abspath $(PROGRAM)) >$@.new && mv $@.new $@

.PHONY: libraries install uninstall dist

libraries: $(LIBRARIES)

install: $(PROGRAM) $(LIBRARIES) $(BUILD)/tripletfinder.1
	@$(call say,INSTALL,$(DESTDIR)$(PREFIX))
	install -d '$(DESTDIR)$(BINDIR)' '$(DESTDIR)$(INCLUDEDIR)' '$(DESTDIR)$(LIBDIR)/pkgconfig' \
	    '$(DESTDIR)$(MANDIR)/man1'
	install -m 755 $(PROGRAM) '$(DESTDIR)$(BINDIR)/tripletfinder'
	install -m 644 tripletfinder.h '$(DESTDIR)$(INCLUDEDIR)'
	install -m 644 $(LIBRARIES) '$(DESTDIR)$(LIBDIR)'
	ln -sf $(SHARED_FILE) '$(DESTDIR)$(LIBDIR)/$(SONAME)'
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libtripletfinder.so'
	sed 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR:$(PREFIX)/%=$${prefix}/%)|; s|@VERSION@|$(VERSION)|' \
	    finder/tripletfinder.pc.in | \
	    sed 's|@INCLUDEDIR@|$(INCLUDEDIR:$(PREFIX)/%=$${prefix}/%)|; s|@LIBS@|$(LIBRARY_LIBS)|' | \
	    install -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/tripletfinder.pc'
	install -m 644 $(BUILD)/tripletfinder.1 '$(DESTDIR)$(MANDIR)/man1'

uninstall:
	@$(call say,REMOVE,from $(DESTDIR)$(PREFIX))
	$(RM) '$(DESTDIR)$(BINDIR)/tripletfinder' '$(DESTDIR)$(INCLUDEDIR)/tripletfinder.h' \
	    '$(DESTDIR)$(MANDIR)/man1/tripletfinder.1' $(foreach file,libtripletfinder.a libtripletfinder.so \
	    $(SONAME) $(SHARED_FILE) pkgconfig/tripletfinder.pc,'$(DESTDIR)$(LIBDIR)/$(file)')

dist:
	@test -e .git || { echo 'make dist packs the last commit, and this is no git checkout' >&2; exit 1; }
	@git diff --quiet HEAD || echo 'warning: changes that are not committed are left out' >&2
	@mkdir -p $(BUILD)
	@$(call say,PACK,$(BUILD)/tripletfinder-$(VERSION).tar.gz)
	git archive --prefix=tripletfinder-$(VERSION)/ -o $(BUILD)/tripletfinder-$(VERSION).tar.gz HEAD

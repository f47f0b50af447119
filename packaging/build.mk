# The shared libraries, `make install`, `make uninstall` and `make wheel`.
PREFIX ?= /usr/local
LIBDIR ?= $(PREFIX)/lib
# The number in the sonames. It rises only if a public call changes.
ABI := 0
LIBRARY_NAMES := libproviso libproviso-compiler
LIBRARIES := $(LIBRARY_NAMES:%=$(BUILD)/lib/%.so.$(ABI))
COMMAND_LIBRARY := $(BUILD)/lib/libproviso-command.so.$(ABI)
PUBLIC_HEADERS := $(wildcard runtime/include/proviso/*.h)
TEST_PACKAGES += pkgconf git

.PHONY: libraries install uninstall wheel

libraries: $(LIBRARIES) $(COMMAND_LIBRARY)
test-programs: libraries

# Public calls are those in the headers. The compiler's library also needs the runtime's others,
# which carry the release's number so that the two can never be mismatched.
$(BUILD)/lib/libproviso.map: $(filter-out %/compiler.h,$(PUBLIC_HEADERS))
$(BUILD)/lib/libproviso.map: PRIVATE := PROVISO_PRIVATE_$(VERSION) { global: pv_*; };
$(BUILD)/lib/libproviso-compiler.map: runtime/include/proviso/compiler.h
$(LIBRARY_NAMES:%=$(BUILD)/lib/%.map):
	@mkdir -p $(@D)
	@{ echo 'PROVISO_$(ABI) { global:'; sed -n '/^typedef/d; s/^[a-z].*[ *]\(pv_[a-z_]*\)(.*/\1;/p' $^; \
	   echo 'local: *; }; $(PRIVATE)'; } > $@

$(BUILD)/lib/libproviso.so.$(ABI): $(RUNTIME_OBJECTS)
$(BUILD)/lib/libproviso-compiler.so.$(ABI): $(COMPILER_OBJECTS) $(BUILD)/lib/libproviso.so.$(ABI)
$(LIBRARIES): %.so.$(ABI): %.map
	@echo "link $@"
	@$(LINK) -shared -Wl,-soname,$(@F),--version-script=$<,-Bsymbolic-functions,-rpath,'$$ORIGIN' \
	    -Wl,--no-undefined $(filter %.o,$^) $(filter %.so.$(ABI),$^) $(LIBS) -o $@

# The Python package runs the command by calling this one's `main`.
$(COMMAND_LIBRARY): $(CLI_OBJECTS) $(LIBRARIES)
	@echo "link $@"
	@$(LINK) -shared -Wl,-Bsymbolic,-rpath,'$$ORIGIN',--no-undefined $^ $(LIBS) -o $@

SHARE := $(DESTDIR)$(PREFIX)/share

install: $(BUILD)/proviso $(LIBRARIES)
	install -D $(BUILD)/proviso '$(DESTDIR)$(PREFIX)/bin/proviso'
	install -D -m 644 -t '$(DESTDIR)$(PREFIX)/include/proviso' $(PUBLIC_HEADERS)
	@mkdir -p '$(DESTDIR)$(LIBDIR)/pkgconfig' '$(SHARE)/man/man1' \
	    '$(SHARE)/bash-completion/completions' '$(SHARE)/zsh/site-functions'
	install -m 644 -t '$(DESTDIR)$(LIBDIR)' $(ARCHIVES)
	@set -e; for name in $(LIBRARY_NAMES); do \
	    install $(BUILD)/lib/$$name.so.$(ABI) '$(DESTDIR)$(LIBDIR)'/$$name.so.$(VERSION); \
	    ln -sf $$name.so.$(VERSION) '$(DESTDIR)$(LIBDIR)'/$$name.so.$(ABI); \
	    ln -sf $$name.so.$(ABI) '$(DESTDIR)$(LIBDIR)'/$$name.so; \
	    sed 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|; s|@LIBS@|$(LIBS)|' \
	        packaging/$${name#lib}.pc.in > '$(DESTDIR)$(LIBDIR)'/pkgconfig/$${name#lib}.pc; \
	done
	$(BUILD)/proviso --manual > '$(SHARE)/man/man1/proviso.1'
	$(BUILD)/proviso --completion bash > '$(SHARE)/bash-completion/completions/proviso'
	$(BUILD)/proviso --completion zsh > '$(SHARE)/zsh/site-functions/_proviso'

uninstall:
	rm -f '$(DESTDIR)$(PREFIX)/bin/proviso' '$(SHARE)/man/man1/proviso.1' \
	    '$(SHARE)/bash-completion/completions/proviso' '$(SHARE)/zsh/site-functions/_proviso'
	rm -rf '$(DESTDIR)$(PREFIX)/include/proviso'
	for name in $(LIBRARY_NAMES); do \
	    rm -f '$(DESTDIR)$(LIBDIR)'/$$name.so* '$(DESTDIR)$(LIBDIR)'/$$name.a \
	        '$(DESTDIR)$(LIBDIR)'/pkgconfig/$${name#lib}.pc; \
	done

wheel: libraries venv
	$(PYTHON) -m pip wheel -q --no-deps -w $(BUILD)/wheel .
	@ls $(BUILD)/wheel/*.whl

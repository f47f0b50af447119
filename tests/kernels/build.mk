# The kernel sets against the portable one: here as part of `make test`, and on the other
# architecture under QEMU with `make test-cross`.
KERNEL_SOURCES := tests/kernels/compare.c $(wildcard runtime/kernels/kernels*.c)
OTHER_ARCH := $(if $(filter x86_64,$(ARCH)),aarch64,x86_64)
CROSS_PACKAGES := qemu-user $(if $(filter x86_64,$(ARCH)), \
                  gcc-aarch64-linux-gnu libc6-dev-arm64-cross, \
                  gcc-x86-64-linux-gnu libc6-dev-amd64-cross)

.PHONY: test-cross

test-unit: run/$(BUILD)/compare-kernels run/$(BUILD)/compare-floats

$(BUILD)/compare-kernels: $(call objects_of,$(KERNEL_SOURCES))
	@$(LINK) $^ -lm -o $@

$(BUILD)/compare-floats: $(BUILD)/obj/tests/kernels/floats.o
	@$(LINK) $^ -lm -o $@

test-cross:
	@sh .ci/install-packages $(CROSS_PACKAGES)
	@$(MAKE) --no-print-directory CC=$(OTHER_ARCH)-linux-gnu-gcc BUILD=$(BUILD)/$(OTHER_ARCH) \
	    LDFLAGS=-static NO_INSTALL=1 GENERATED= $(BUILD)/$(OTHER_ARCH)/compare-kernels \
	    $(BUILD)/$(OTHER_ARCH)/compare-floats
	qemu-$(OTHER_ARCH) -cpu max $(BUILD)/$(OTHER_ARCH)/compare-kernels
	qemu-$(OTHER_ARCH) -cpu max $(BUILD)/$(OTHER_ARCH)/compare-floats

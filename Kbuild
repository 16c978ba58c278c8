# SPDX-License-Identifier: GPL-2.0

obj-m := e1000_rs.o m88e1000_rs.o

e1000_rs-y := rust/e1000.o rust/sys/wrappers.o
m88e1000_rs-y := rust/phy/m88e1000.o

# kbuild does not see what env!() reads, so the name is on the command line too, where a new one
# causes a rebuild.
export E1000_RS_VERSION := $(or $(E1000_RS_VERSION),$(shell $(src)/scripts/lib/version))
RUSTFLAGS_rust/e1000.o := --cfg 'build="$(E1000_RS_VERSION)"'

# A test-only build in which debugfs can inject faults.
ifdef E1000_RS_FAULTS
rustflags-y += --cfg fault_injection
endif

# The `kernel` crate has no bindings for the networking core, so we make our own. bindgen also
# writes a C wrapper for each inline function on the allow-list.
sys := $(obj)/rust/sys
export E1000_RS_BINDINGS := $(abspath $(sys)/generated.rs)

# libclang rejects many of GCC's options, so it gets only those that shape types.
bindgen_cflags = $(filter -I% -D% -nostdinc -std=% -fms-% -funsigned-char -fshort-wchar -m64 \
			  --target=%,$(c_flags)) \
	$(foreach header,compiler-version kconfig compiler_types,\
		  -include $(srctree)/include/linux/$(header).h) \
	-fno-builtin -w -D__BINDGEN__ -DMODULE -MD -MF $(depfile)

quiet_cmd_bindgen = BINDGEN $@
      cmd_bindgen = \
	$(BINDGEN) $(abspath $<) $(shell sed -E '/^(\#|$$)/d; s/ (.*)/ '\''\1'\''/' $(word 2,$^)) \
		--wrap-static-fns-path $(sys)/wrappers -o $@ -- $(bindgen_cflags)

$(sys)/generated.rs: $(src)/rust/sys/bindings.h $(src)/rust/sys/bindgen_parameters FORCE
	$(call if_changed_dep,bindgen)

$(sys)/wrappers.c: $(sys)/generated.rs ;
$(obj)/rust/e1000.o: $(sys)/generated.rs

CFLAGS_rust/sys/wrappers.o := -Wno-missing-prototypes -Wno-missing-declarations
targets += rust/sys/generated.rs
clean-files += rust/sys/wrappers.c

# The wrappers are private to the crate, so rustdoc must be told to show them.
quiet_cmd_rustdoc = RUSTDOC $@
      cmd_rustdoc = \
	OBJTREE=$(abspath $(objtree)) RUST_MODFILE=e1000_rs \
	$(RUSTDOC) $(filter-out --remap-path-%,$(rust_flags)) -Zunstable-options \
		-Zcrate-attr=no_std -Zcrate-attr='feature($(rust_allowed_features))' \
		$(foreach crate,kernel pin_init zerocopy zerocopy_derive,--extern $(crate)) \
		-L $(objtree)/rust --sysroot=/dev/null --crate-name e1000_rs \
		--document-private-items -Dwarnings --output $@ $<

$(obj)/html: $(src)/rust/e1000.rs $(sys)/generated.rs FORCE
	$(call cmd,rustdoc)

ifdef E1000_RS_RUSTDOC
obj-m :=
always-y += html
endif

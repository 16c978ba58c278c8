// SPDX-License-Identifier: GPL-2.0

// What a crate needs of `rust/`. None of these uses all of it.
#[allow(dead_code, unused_imports, unused_macros)]
#[path = "../../rust/net/mod.rs"]
mod net;
#[allow(dead_code, unused_imports, unused_macros)]
#[path = "../../rust/shim/mod.rs"]
mod shim;
#[path = "../../rust/sys/mod.rs"]
mod sys;

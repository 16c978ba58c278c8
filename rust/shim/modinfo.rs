// SPDX-License-Identifier: GPL-2.0

//! Entries for `modinfo` that `module!` has no key for.

/// Adds `text`, of the form `key=value`, to the module's information.
macro_rules! modinfo {
    ($text:expr) => {
        const _: () = {
            const TEXT: &str = concat!($text, "\0");
            #[allow(unsafe_code)]
            #[link_section = ".modinfo"]
            #[used(compiler)]
            static ENTRY: [u8; TEXT.len()] = match TEXT.as_bytes().first_chunk() {
                Some(bytes) => *bytes,
                None => [0; TEXT.len()],
            };
        };
    };
}
pub(crate) use modinfo;

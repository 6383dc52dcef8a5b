//! BOOLEAN, after `LazyBoolean`.

use super::digits::Slot;
use super::{Parsed, trim};
use crate::flaw::Flaw;

pub(crate) fn parse(text: &[u8], extended: bool, hive: bool) -> Parsed<bool> {
    match if hive { text } else { trim(text) } {
        b"t" | b"T" | b"1" if extended || !hive => Parsed::clean(true),
        b"f" | b"F" | b"0" if extended || !hive => Parsed::clean(false),
        word if word.eq_ignore_ascii_case(b"true") => Parsed::clean(true),
        word if word.eq_ignore_ascii_case(b"false") => Parsed::clean(false),
        _ => Parsed::unparsed(text, Flaw::Unparsable),
    }
}

#[inline(always)]
pub(crate) fn print(value: bool, out: &mut Slot) -> usize {
    out[..5].copy_from_slice(if value { b"true " } else { b"false" });
    5 - usize::from(value)
}

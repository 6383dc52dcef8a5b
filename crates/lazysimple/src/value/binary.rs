//! BINARY, after `LazyBinary`: base64 if it can be, and otherwise the bytes themselves.

use std::sync::LazyLock;

use base64::engine::{DecodePaddingMode, GeneralPurposeConfig};
use base64::{Engine, engine};

use crate::flaw::Flaw;

const CONFIG: GeneralPurposeConfig = GeneralPurposeConfig::new()
    .with_encode_padding(false)
    .with_decode_padding_mode(DecodePaddingMode::RequireNone)
    .with_decode_allow_trailing_bits(true);

#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
static BARE: LazyLock<engine::Simd> = LazyLock::new(|| engine::Simd::standard(CONFIG));
#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
static BARE: LazyLock<engine::GeneralPurpose> =
    LazyLock::new(|| engine::GeneralPurpose::new(&base64::alphabet::STANDARD, CONFIG));

/// Appends the value to `out`.
pub(crate) fn parse_base64(text: &[u8], out: &mut Vec<u8>) -> Option<Flaw> {
    let bare = match text {
        [bare @ .., b'=', b'='] | [bare @ .., b'='] if text.len().is_multiple_of(4) => bare,
        _ => text,
    };
    let start = out.len();
    if BARE.decode_vec(bare, out).is_err() {
        out.truncate(start);
        out.extend_from_slice(text);
        return Some(Flaw::NotBase64);
    }
    // The last symbol of a partial group has 4 or 2 bits to spare. These symbols leave them zero.
    let clean_ends: &[u8] = match bare.len() % 4 {
        2 => b"AQgw",
        3 => b"AEIMQUYcgkosw048",
        _ => return None,
    };
    bare.last().filter(|last| !clean_ends.contains(last)).map(|_| Flaw::StrayBits)
}

/// The room that [`print_base64`] needs.
pub(crate) fn base64_length(value: &[u8]) -> usize {
    value.len().div_ceil(3) * 4
}

/// Gives the length. Hive 4.1 leaves the padding out.
pub(crate) fn print_base64(value: &[u8], padded: bool, out: &mut [u8]) -> usize {
    let bare = BARE.encode_slice(value, out).expect("the caller has made room");
    let length = if padded { base64_length(value) } else { bare };
    out[bare..length].fill(b'=');
    length
}

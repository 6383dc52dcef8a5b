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

//! STRING, VARCHAR and CHAR: escapes, invalid UTF-8 and lengths.

use fearless_simd::{Level, dispatch, mask8x32, prelude::*, u8x32};

use super::words::HIGH_BITS;
use crate::flaw::Flaw;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum TextType {
    String,
    Varchar(usize),
    Char(usize),
}

impl TextType {
    pub fn name(self) -> String {
        match self {
            Self::String => "STRING".to_owned(),
            Self::Varchar(length) => format!("VARCHAR({length})"),
            Self::Char(length) => format!("CHAR({length})"),
        }
    }

    /// The most code points that a value has.
    pub fn limit(self) -> Option<usize> {
        match self {
            Self::String => None,
            Self::Varchar(length) | Self::Char(length) => Some(length),
        }
    }

    /// The value that valid text stands for, and whether more than padding was cut off.
    pub fn fit(self, text: &str) -> (&str, bool) {
        let limit = self.limit().filter(|&limit| text.len() > limit);
        let end = limit
            .and_then(|limit| text.char_indices().nth(limit))
            .map_or(text.len(), |(end, _)| end);
        let (kept, cut) = text.split_at(end);
        match self {
            Self::Char(_) => (kept.trim_end_matches(' '), cut.bytes().any(|byte| byte != b' ')),
            _ => (kept, !cut.is_empty()),
        }
    }
}

/// The code points of valid UTF-8.
#[inline(always)]
pub(crate) fn characters(text: &[u8]) -> usize {
    let continuations = |word: u64| (word & !(word << 1) & HIGH_BITS).count_ones() as usize;
    let (words, rest) = text.as_chunks();
    let last = match text.last_chunk() {
        Some(&last) => u64::from_le_bytes(last).unbounded_shr(64 - 8 * rest.len() as u32),
        None => rest.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    let words = words.iter().map(|&word| u64::from_le_bytes(word));
    text.len() - words.chain([last]).map(continuations).sum::<usize>()
}

/// Appends the value to `out`, always as valid UTF-8.
pub(crate) fn parse(
    text: &[u8],
    text_type: TextType,
    escape: Option<u8>,
    out: &mut Vec<u8>,
    mut report: impl FnMut(Flaw),
) {
    let start = out.len();
    match escape {
        Some(escape) => unescape(text, escape, out),
        None => out.extend_from_slice(text),
    }
    if text_type == TextType::String && text.is_ascii() {
        return;
    }
    let (length, too_long) = loop {
        if let Ok(valid) = simdutf8::basic::from_utf8(&out[start..]) {
            let (kept, too_long) = text_type.fit(valid);
            break (kept.len(), too_long);
        }
        report(Flaw::NotUtf8);
        let invalid = out.split_off(start);
        replace_invalid(&invalid, out);
    };
    out.truncate(start + length);
    if too_long {
        report(Flaw::TooLong);
    }
}

/// A bit for each byte that an escape protects: the one after each odd escape of a run. `carry`
/// says so of the first byte, and then of the one after the last.
///
/// ```text
/// text       a \ \ \ , \ \ , b
/// protected  0 0 1 0 1 0 1 0 0
/// ```
#[inline(always)]
pub(crate) fn protected(escapes: u64, carry: &mut bool) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    let escapes = escapes & !u64::from(*carry);
    let after_escape = escapes << 1 | u64::from(*carry);
    // Adding a run's first bit to it clears the run. Doing so for the runs that start on odd bits
    // leaves those that start on even bits, which protect the odd ones.
    let even_runs;
    (even_runs, *carry) = escapes.overflowing_add(escapes & !after_escape & !EVEN);
    (EVEN ^ even_runs << 1) & after_escape
}

/// `LazyUtils.copyAndEscapeStringDataToText`.
pub(crate) fn unescape(text: &[u8], escape: u8, out: &mut Vec<u8>) {
    let (start, end) = (out.len(), out.len() + text.len());
    out.extend_from_slice(text);
    out.extend_from_slice(&[0; 32]);
    let (mut written, mut carry) = (start, false);
    dispatch!(Level::new(), simd => for read in (start..end).step_by(32) {
        let bytes = u8x32::from_slice(simd, &out[read..read + 32]);
        let in_text = (1 << (end - read).min(33)) - 1;
        // An escape at the very end protects nothing, and is itself.
        let marks = protected(bytes.simd_eq(escape).to_bitmask(), &mut carry) & in_text;
        carry = marks >> 32 != 0;
        let kept = !(marks >> 1) & in_text & u64::from(u32::MAX);
        let is_protected = mask8x32::from_bitmask(simd, marks & u64::from(u32::MAX));
        let bytes = (is_protected & bytes.simd_eq(b'n')).select(u8x32::splat(simd, b'\n'), bytes);
        let bytes = (is_protected & bytes.simd_eq(b'r')).select(u8x32::splat(simd, b'\r'), bytes);
        bytes.compress(mask8x32::from_bitmask(simd, kept)).store_slice(&mut out[written..written + 32]);
        written += kept.count_ones() as usize;
    });
    out.truncate(written);
}

/// Appends `bytes` with U+FFFD where Java's decoder puts one.
pub(crate) fn replace_invalid(mut bytes: &[u8], out: &mut Vec<u8>) {
    while let Some(chunk) = bytes.utf8_chunks().next() {
        out.extend_from_slice(chunk.valid().as_bytes());
        bytes = &bytes[chunk.valid().len()..];
        let invalid = match bytes {
            [] => break,
            // Java takes an encoded surrogate, or the start of one, as one fault.
            [0xed, 0xa0..=0xbf, 0x80..=0xbf, ..] => 3,
            [0xed, 0xa0..=0xbf, ..] => 2,
            _ => chunk.invalid().len(),
        };
        out.extend_from_slice("\u{fffd}".as_bytes());
        bytes = &bytes[invalid..];
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn unescaping_agrees_with_a_byte_at_a_time() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let text: Vec<_> =
                (0..rng.usize(..140)).map(|_| *rng.choice(b"\\\\\\nr,\0").unwrap()).collect();
            let escape = *rng.choice(b"\\\\n\0").unwrap();
            let (mut bytes, mut expected) = (text.iter().copied(), vec![escape]);
            while let Some(byte) = bytes.next() {
                expected.push(match (byte == escape).then(|| bytes.next()).flatten() {
                    Some(b'n') => b'\n',
                    Some(b'r') => b'\r',
                    other => other.unwrap_or(byte),
                });
            }
            let mut found = vec![escape];
            super::unescape(&text, escape, &mut found);
            assert_eq!(found, expected, "{text:?}");
        }
    }
}

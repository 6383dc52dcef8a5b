//! The grammar that integers, decimals and `millis` timestamps share: `-12.5e3`.

use super::scanner::Scanner;
use super::words::{ZEROS, eight_digits};

pub(super) struct Number<'a> {
    pub negative: bool,
    pub whole: &'a [u8],
    pub fraction: &'a [u8],
    pub exponent: Option<i64>,
}

/// A magnitude, cut towards zero.
#[derive(Clone, Copy)]
pub(super) struct Cut {
    pub magnitude: u128,
    /// What was cut off is a half or more.
    pub half: bool,
    /// Only zeros were cut off.
    pub exact: bool,
}

impl Cut {
    /// Rounds halves away from zero.
    pub fn rounded(self) -> u128 {
        self.magnitude.saturating_add(self.half.into())
    }
}

impl<'a> Number<'a> {
    /// The number at the start of `text`, and what follows it.
    pub fn lex(text: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let mut scanner = Scanner(text);
        let negative = scanner.negative();
        let whole = scanner.digits();
        let fraction = if scanner.eat(b".") { scanner.digits() } else { &[] };
        if whole.is_empty() && fraction.is_empty() {
            return None;
        }
        let mut ahead = scanner;
        let exponent = ahead.one_of(b"eE").and_then(|_| exponent(&mut ahead));
        let rest = if exponent.is_some() { ahead.0 } else { scanner.0 };
        Some((Self { negative, whole, fraction, exponent }, rest))
    }

    /// The number that is all of `text`.
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        Self::lex(text).and_then(|(number, rest)| rest.is_empty().then_some(number))
    }

    /// The magnitude in units of ten to the minus `scale`, if 128 bits hold it.
    pub fn at_scale(&self, scale: i64) -> Option<Cut> {
        self.shifted(scale + self.exponent.unwrap_or(0))
    }

    /// The digits, without regard to the exponent, with the point moved right by `places`.
    pub fn shifted(&self, places: i64) -> Option<Cut> {
        let mut wanted = self.whole.len() as i64 + places;
        let mut cut = Cut { magnitude: 0, half: false, exact: true };
        for digits in [self.whole, self.fraction] {
            let (kept, dropped) = digits.split_at(wanted.clamp(0, digits.len() as i64) as usize);
            // Arithmetic is several times quicker in 64 bits.
            for piece in kept.chunks(19) {
                let (words, rest) = piece.as_chunks();
                let whole = words.iter().fold((0, 1u64), |(value, unit), word| {
                    (
                        value * 100_000_000 + eight_digits(u64::from_le_bytes(*word) ^ ZEROS),
                        unit * 100_000_000,
                    )
                });
                let (value, unit) = rest.iter().fold(whole, |(value, unit), digit| {
                    (value * 10 + u64::from(digit - b'0'), unit * 10)
                });
                cut.magnitude =
                    cut.magnitude.checked_mul(unit.into())?.checked_add(value.into())?;
            }
            wanted -= kept.len() as i64;
            cut.half |= wanted == 0 && dropped.first().is_some_and(|&digit| digit >= b'5');
            cut.exact &= dropped.iter().all(|&digit| digit == b'0');
            wanted -= dropped.len() as i64;
        }
        if wanted > 0 && cut.magnitude > 0 {
            cut.magnitude =
                cut.magnitude.checked_mul(10u128.checked_pow(wanted.try_into().ok()?)?)?;
        }
        Some(cut)
    }

    pub fn signed(&self, magnitude: u128) -> Option<i128> {
        if self.negative {
            0i128.checked_sub_unsigned(magnitude)
        } else {
            magnitude.try_into().ok()
        }
    }
}

/// A signed exponent, capped far beyond the length of any record.
pub(super) fn exponent(scanner: &mut Scanner) -> Option<i64> {
    let negative = scanner.negative();
    let digits = scanner.digits();
    let size = digits.iter().fold(0i64, |n, digit| (n * 10 + i64::from(digit - b'0')).min(1 << 40));
    (!digits.is_empty()).then_some(if negative { -size } else { size })
}

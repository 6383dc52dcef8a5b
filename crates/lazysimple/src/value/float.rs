//! FLOAT and DOUBLE, in Java's grammar.

use fast_float2::FastFloat;

use super::number::{Number, exponent};
use super::scanner::Scanner;
use super::{Parsed, trim};
use crate::flaw::Flaw;

pub(crate) trait Float: FastFloat + Copy + Into<f64> {
    /// The bits of the significand, the hidden one included.
    const BITS: i64;
    /// The power of two of the smallest subnormal.
    const LEAST_POWER: i64;

    /// Converts a value that needs no rounding, or that overflows.
    fn from_f64(value: f64) -> Self;
}

impl Float for f32 {
    const BITS: i64 = 24;
    const LEAST_POWER: i64 = -149;

    fn from_f64(value: f64) -> Self {
        value as f32
    }
}

impl Float for f64 {
    const BITS: i64 = 53;
    const LEAST_POWER: i64 = -1074;

    fn from_f64(value: f64) -> Self {
        value
    }
}

#[inline]
pub(crate) fn parse<T: Float>(text: &[u8], hive: bool) -> Parsed<T> {
    // A last digit rules out the names that the library accepts and Java does not.
    if text.last().is_some_and(u8::is_ascii_digit)
        && let Ok(value) = fast_float2::parse::<T, _>(text)
        && value.into().is_normal()
    {
        return Parsed::clean(value);
    }
    parse_unusual(text, hive)
}

fn parse_unusual<T: Float>(text: &[u8], hive: bool) -> Parsed<T> {
    let trimmed = trim(text);
    let mut unsigned = Scanner(trimmed);
    let sign = if unsigned.negative() { -1.0 } else { 1.0 };
    let named = |java: &[u8], others: &[&[u8]]| {
        unsigned.0 == java
            || (!hive && others.iter().any(|name| name.eq_ignore_ascii_case(unsigned.0)))
    };
    // `LazyUtils.isNumberMaybe` takes any four bytes that start with `N` for `NULL`.
    if named(b"NaN", &[b"nan"]) && !(hive && text.len() == 4 && text[0] == b'N') {
        return Parsed::clean(T::from_f64(f64::NAN));
    }
    if named(b"Infinity", &[b"inf", b"infinity"]) {
        return Parsed::clean(T::from_f64(sign * f64::INFINITY));
    }
    let is_suffix = |rest: &[u8]| matches!(rest, [] | [b'd' | b'D' | b'f' | b'F']);
    let parsed = if unsigned.eat_ignoring_case(b"0x") {
        let hex = parse_hex::<T>(&mut unsigned).filter(|_| is_suffix(unsigned.0));
        hex.map(|(magnitude, is_zero)| (T::from_f64(sign * magnitude), is_zero))
    } else {
        Number::lex(trimmed).filter(|(_, rest)| is_suffix(rest)).and_then(|(number, rest)| {
            let value = fast_float2::parse::<T, _>(&trimmed[..trimmed.len() - rest.len()]).ok()?;
            Some((value, number.whole.iter().chain(number.fraction).all(|&digit| digit == b'0')))
        })
    };
    match parsed {
        Some((value, _)) if value.into().is_infinite() => Parsed::flawed(value, Flaw::OutOfRange),
        Some((value, false)) if value.into() == 0.0 => Parsed::flawed(value, Flaw::Underflow),
        Some((value, _)) => Parsed::clean(value),
        None => Parsed::unparsed(text, Flaw::Unparsable),
    }
}

/// What follows `0x` in `0x1.8p1`: the magnitude, rounded once for `T`, and whether it says zero.
fn parse_hex<T: Float>(scanner: &mut Scanner) -> Option<(f64, bool)> {
    let (mut bits, mut power, mut digits, mut after_point) = (0u128, 0i64, 0, false);
    loop {
        if !after_point && scanner.eat(b".") {
            after_point = true;
        }
        let Some(digit) = scanner.0.first().and_then(|&byte| char::from(byte).to_digit(16)) else {
            break;
        };
        scanner.take(1);
        digits += 1;
        power -= 4 * i64::from(after_point);
        if bits >> 96 == 0 {
            bits = bits << 4 | u128::from(digit);
        } else {
            // Digits this far down matter only to break a tie.
            bits |= u128::from(digit != 0);
            power += 4;
        }
    }
    scanner.one_of(b"pP").filter(|_| digits > 0)?;
    power += exponent(scanner)?;
    if bits == 0 {
        return Some((0.0, true));
    }
    let dropped = (i64::from(bits.ilog2()) + 1 - T::BITS).max(T::LEAST_POWER - power).max(0);
    let shift = dropped.min(120);
    // Half to even: add just under a half, and one more if the kept part is odd.
    let kept = if shift == 0 {
        bits
    } else {
        (bits + (1 << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift
    };
    // Two exact steps, since one power of two may itself be out of range.
    let power = (power + dropped).min(2000);
    let two_to = |power: i64| f64::from_bits(((power + 1023) as u64) << 52);
    Some((kept as f64 * two_to(power / 2) * two_to(power - power / 2), false))
}

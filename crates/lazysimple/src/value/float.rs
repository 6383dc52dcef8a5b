//! FLOAT and DOUBLE, in Java's grammar.

use fast_float2::FastFloat;

use super::digits::{self, Slot};
use super::number::{Number, exponent};
use super::scanner::Scanner;
use super::{Parsed, trim};
use crate::flaw::Flaw;
use crate::options::Dialect;

pub(crate) trait Float:
    FastFloat + zmij::Float + std::fmt::LowerExp + Copy + Into<f64>
{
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

/// The value in millionths, if it is a whole number of them that Java prints with no exponent.
/// No two decimals of up to 15 digits are the same double, so those are its shortest digits.
#[inline(always)]
pub(crate) fn millionths(value: f64) -> Option<i64> {
    // Adding this rounds to a whole number, which the last bits then hold.
    const OFFSET: f64 = (3u64 << 51) as f64;
    let rounded = value * 1e6 + OFFSET;
    let is_plain = (1e-3..1e7).contains(&value.abs()) | (value.to_bits() == 0);
    (is_plain & ((rounded - OFFSET) / 1e6 == value))
        .then_some(rounded.to_bits().wrapping_sub(OFFSET.to_bits()) as i64)
}

/// Prints the shortest digits that read back the same, in Java's layout or, for the flat dialect,
/// JavaScript's.
#[inline(always)]
pub(crate) fn print<T: Float>(value: T, dialect: Dialect, out: &mut Slot) -> usize {
    let is_java_double = T::BITS == <f64 as Float>::BITS && dialect == Dialect::Hive;
    let Some(millionths) = millionths(value.into()).filter(|_| is_java_double) else {
        return print_shortest(value, dialect, out);
    };
    let (size, sign) = (millionths.unsigned_abs(), usize::from(millionths < 0));
    out[0] = b'-';
    let point = sign + digits::print(size / 1_000_000, &mut out[sign..]);
    out[point] = b'.';
    point + 1 + digits::print_nanos(size % 1_000_000 * 1000, &mut out[point + 1..])
}

fn print_shortest<T: Float>(value: T, dialect: Dialect, out: &mut Slot) -> usize {
    restyle(value, zmij::Buffer::new().format(value), dialect, out)
}

/// As [`print`], given the `text` that zmij has for the value.
#[inline(always)]
pub(crate) fn restyle<T: Float>(value: T, text: &str, dialect: Dialect, out: &mut Slot) -> usize {
    let (wide, size, bytes) = (value.into(), value.into().abs(), text.as_bytes());
    // Two moves that overlap spare a call.
    let mut put = |text: &[u8]| {
        match (text.first_chunk::<16>(), text.last_chunk::<16>()) {
            (Some(first), Some(last)) if text.len() <= 32 => {
                out[..16].copy_from_slice(first);
                out[text.len() - 16..text.len()].copy_from_slice(last);
            }
            _ => out[..text.len()].copy_from_slice(text),
        }
        text.len()
    };
    // Here Java's layout is the library's.
    if dialect == Dialect::Hive && (size == 0.0) | (1e-3..1e7).contains(&size) {
        return put(bytes);
    }
    let has_point = bytes.get(1 + usize::from(wide < 0.0)) == Some(&b'.');
    let [before, end @ ..] = *bytes.last_chunk().unwrap_or(&[0; 5]);
    let is_mark = |byte| usize::from(byte == b'e');
    let exponent_length = 4 * is_mark(before) + 3 * is_mark(end[0]) + 2 * is_mark(end[1]);
    match dialect {
        // And here it differs only in the `e`, and in having no plus.
        Dialect::Hive if has_point & (exponent_length > 0) => {
            let mark = put(bytes) - exponent_length - 1;
            let kept = exponent_length - usize::from(size > 1.0);
            out[mark] = b'E';
            out[mark + 1..mark + 5]
                .copy_from_slice(&(u32::from_le_bytes(end) >> (32 - 8 * kept)).to_le_bytes());
            mark + 1 + kept
        }
        _ if wide.is_nan() => put(b"NaN"),
        _ if wide.is_infinite() => put(&b"-Infinity"[usize::from(wide > 0.0)..]),
        // Java prints two digits at least, and for the smallest numbers the second is not 0.
        Dialect::Hive if size < 1e-43 => lay_out(&format!("{value:.1e}"), dialect, out),
        _ => lay_out(text, dialect, out),
    }
}

fn lay_out(text: &str, dialect: Dialect, out: &mut Slot) -> usize {
    let number = Number::parse(text.as_bytes()).expect("a finite float prints as a number");
    let (mut all, count) = ([b'0'; 48], number.whole.len() + number.fraction.len());
    all[..number.whole.len()].copy_from_slice(number.whole);
    all[number.whole.len()..count].copy_from_slice(number.fraction);
    let first = all[..count].iter().position(|&digit| digit != b'0').unwrap_or(0);
    let last = all[..count].iter().rposition(|&digit| digit != b'0').unwrap_or(0);
    let (head, tail) = (&all[first..=first], &all[first + 1..=last]);
    let power = number.exponent.unwrap_or(0) + number.whole.len() as i64 - 1 - first as i64;

    let mut exponent = itoa::Buffer::new();
    let exponent = exponent.format(power).as_bytes();
    let point = |follows: &[u8]| if follows.is_empty() { &b""[..] } else { b"." };
    let pieces: [&[u8]; 5] = match (dialect, power) {
        (Dialect::Hive, _) => {
            [head, b".", if tail.is_empty() { b"0" } else { tail }, b"E", exponent]
        }
        (Dialect::Flat, -6..0) => [b"0.", &b"00000"[..-power as usize - 1], head, tail, b""],
        (Dialect::Flat, 0..21) => {
            let fraction = tail.get(power as usize..).unwrap_or_default();
            [&all[first..=first + power as usize], point(fraction), fraction, b"", b""]
        }
        (Dialect::Flat, _) => {
            [head, point(tail), tail, if power > 0 { b"e+" } else { b"e" }, exponent]
        }
    };
    out[0] = b'-';
    pieces.into_iter().fold(usize::from(number.negative), |length, piece| {
        out[length..length + piece.len()].copy_from_slice(piece);
        length + piece.len()
    })
}

/// What identifies a printed map key. Hive tells 0 from -0 in a FLOAT but not in a DOUBLE, and NaN
/// equals nothing.
pub(crate) fn key_text(text: &[u8], is_double: bool) -> Option<&[u8]> {
    match text {
        b"NaN" => None,
        b"-0.0" | b"-0" if is_double => Some(&text[1..]),
        _ => Some(text),
    }
}

/// As [`key_text`], for a parsed key.
pub(crate) fn key<T: Float>(value: T) -> Option<i128> {
    let wide = if T::BITS == <f64 as Float>::BITS { value.into() + 0.0 } else { value.into() };
    (!wide.is_nan()).then_some(wide.to_bits().into())
}

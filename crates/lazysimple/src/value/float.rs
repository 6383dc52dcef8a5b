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

/// Prints the shortest digits that read back the same, in Java's layout or, for the flat dialect,
/// JavaScript's.
#[inline(always)]
pub(crate) fn print<T: Float>(value: T, dialect: Dialect, out: &mut Slot) -> usize {
    // Many doubles are decimals of a few places. No two of up to 15 digits are the same double, so
    // one that divides back exactly is the shortest.
    let (size, sign) = (value.into().abs(), usize::from(value.into() < 0.0));
    let millionths = (size * 1e6 + 0.5) as i64;
    if T::BITS == <f64 as Float>::BITS
        && dialect == Dialect::Hive
        && (1e-3..1e7).contains(&size)
        && millionths as f64 / 1e6 == size
    {
        out[0] = b'-';
        let point = sign + digits::print(millionths as u64 / 1_000_000, &mut out[sign..]);
        out[point] = b'.';
        return point
            + 1
            + digits::print_nanos(millionths as u64 % 1_000_000 * 1000, &mut out[point + 1..]);
    }
    print_shortest(value, dialect, out)
}

fn print_shortest<T: Float>(value: T, dialect: Dialect, out: &mut Slot) -> usize {
    let (wide, mut buffer) = (value.into(), zmij::Buffer::new());
    let text = match wide {
        f64::INFINITY => "Infinity",
        f64::NEG_INFINITY => "-Infinity",
        _ if wide.is_nan() => "NaN",
        // Here Java's layout is the library's.
        _ if dialect == Dialect::Hive && (wide == 0.0 || (1e-3..1e7).contains(&wide.abs())) => {
            buffer.format_finite(value)
        }
        // Java prints two digits at least, and for the smallest numbers the second is not 0.
        _ if dialect == Dialect::Hive
            && wide.abs() < 1e-43
            && !buffer.format_finite(value).contains('.') =>
        {
            return lay_out(&format!("{value:.1e}"), dialect, out);
        }
        _ => return lay_out(buffer.format_finite(value), dialect, out),
    };
    out[..text.len()].copy_from_slice(text.as_bytes());
    text.len()
}

fn lay_out(text: &str, dialect: Dialect, out: &mut Slot) -> usize {
    // With a point and an exponent, the library's text differs from Java's only at the `e`.
    let (bytes, sign) = (text.as_bytes(), usize::from(text.starts_with('-')));
    if dialect == Dialect::Hive
        && bytes.get(sign + 1) == Some(&b'.')
        && let Some(after) = bytes.iter().rev().take(5).position(|&byte| byte == b'e')
    {
        let mark = bytes.len() - 1 - after;
        let plus = usize::from(bytes[mark + 1] == b'+');
        out[..bytes.len()].copy_from_slice(bytes);
        out[mark] = b'E';
        out.copy_within(mark + 1 + plus..mark + 5 + plus, mark + 1);
        return bytes.len() - plus;
    }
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

//! DECIMAL(p,s), after `FastHiveDecimalImpl.fastSetFromBytes`.

use super::digits::Slot;
use super::number::Number;
use super::{Parsed, trim, trim_by};
use crate::flaw::Flaw;

const MAX_DIGITS: i64 = 38;

/// Ten to each power that 128 bits hold.
pub(crate) const POWERS: [u128; 39] = {
    let (mut powers, mut index) = ([1; 39], 1);
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// The unscaled value.
pub(crate) fn parse(text: &[u8], precision: u8, scale: u8, hive: bool) -> Parsed<i128> {
    let fit = |number: &Number, magnitude: u128| {
        (magnitude < POWERS[usize::from(precision)]).then(|| number.signed(magnitude)).flatten()
    };
    let as_hive =
        || lex_as_hive(text).and_then(|number| fit(&number, round_as_hive(&number, scale)?));
    let Some(number) = Number::parse(trim(text)) else {
        return Parsed { value: as_hive(), ..Parsed::unparsed(text, Flaw::Unparsable) };
    };
    let Some((cut, plain)) =
        number.at_scale(scale.into()).and_then(|cut| Some((cut, fit(&number, cut.rounded())?)))
    else {
        return Parsed { value: as_hive(), flaw: Some(Flaw::OutOfRange) };
    };
    if cut.exact && !hive {
        return Parsed::clean(plain);
    }
    match as_hive() {
        Some(value) if cut.exact && value == plain => Parsed::clean(value),
        Some(value) => Parsed::flawed(value, Flaw::Rounded),
        None if hive => Parsed::lost(Flaw::Unparsable),
        None => Parsed::flawed(plain, Flaw::Rounded),
    }
}

/// Prints exactly `scale` places.
pub(crate) fn print(value: i128, scale: u8, out: &mut Slot) -> usize {
    let (mut buffer, scale, sign) =
        (itoa::Buffer::new(), usize::from(scale), usize::from(value < 0));
    let digits = buffer.format(value.unsigned_abs()).as_bytes();
    let (whole, fraction) = digits.split_at(digits.len().saturating_sub(scale));
    let point = sign + whole.len().max(1);
    out.fill(b'0');
    out[0] = if value < 0 { b'-' } else { b'0' };
    out[sign..][..whole.len()].copy_from_slice(whole);
    out[point] = b'.';
    out[point + 1 + scale - fraction.len()..][..fraction.len()].copy_from_slice(fraction);
    point + scale + usize::from(scale > 0)
}

fn lex_as_hive(text: &[u8]) -> Option<Number<'_>> {
    let blank = |byte| matches!(byte, b' ' | b'\t' | b'\n' | 0x0b | 0x0c | b'\r');
    let (number, rest) = Number::lex(trim_by(text, blank))?;
    // Hive takes an exponent with no digits for none, but only if a blank follows it.
    let empty_exponent = number.exponent.is_none()
        && matches!(rest, [b'e' | b'E'] | [b'e' | b'E', b'+' | b'-'])
        && text.last().is_some_and(|&last| blank(last));
    ((rest.is_empty() || empty_exponent) && number.exponent.unwrap_or(0).abs() <= 99)
        .then_some(number)
}

/// Hive rounds three times: to 38 digits, after the exponent to 38 places, then to the scale.
fn round_as_hive(number: &Number, scale: u8) -> Option<u128> {
    let whole_digits = number.whole.iter().skip_while(|&&digit| digit == b'0').count() as i64;
    let places = (MAX_DIGITS - whole_digits).min(number.fraction.len() as i64);
    let magnitude = number.shifted(places)?.rounded();
    if places < 0 || (places == 0 && magnitude >= POWERS[MAX_DIGITS as usize]) {
        return None;
    }
    let places = places - number.exponent.unwrap_or(0);
    let kept = places.min(MAX_DIGITS);
    rescale(rescale(magnitude, kept - places)?, i64::from(scale) - kept)
}

/// Multiplies by ten to the `power`, rounding halves up.
fn rescale(magnitude: u128, power: i64) -> Option<u128> {
    match 10u128.checked_pow(power.unsigned_abs() as u32) {
        _ if magnitude == 0 => Some(0),
        factor if power >= 0 => magnitude.checked_mul(factor?),
        Some(divisor) => Some((magnitude + divisor / 2) / divisor),
        None => Some(0),
    }
}

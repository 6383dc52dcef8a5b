//! TINYINT to BIGINT, after `LazyInteger` and `LazyLong`.

use super::digits::{self, Slot};
use super::number::Number;
use super::{Parsed, trim};
use crate::flaw::Flaw;

pub(crate) fn parse<T: TryFrom<i128>>(text: &[u8], hive: bool) -> Parsed<T> {
    let unsigned = text.strip_prefix(b"-").unwrap_or(text);
    let digit = |number: i64, byte: &u8| {
        byte.is_ascii_digit().then(|| number * 10 + i64::from(byte - b'0'))
    };
    if (1..=18).contains(&unsigned.len())
        && let Some(magnitude) = unsigned.iter().try_fold(0, digit)
        && let Ok(value) =
            T::try_from(if unsigned.len() < text.len() { -magnitude } else { magnitude }.into())
    {
        return Parsed::clean(value);
    }
    parse_unusual(text, hive)
}

#[inline(always)]
pub(crate) fn print(value: i128, out: &mut Slot) -> usize {
    let Ok(magnitude) = u64::try_from(value.unsigned_abs()) else { return print_wide(value, out) };
    let sign = usize::from(value < 0);
    out[0] = b'-';
    sign + digits::print(magnitude, &mut out[sign..])
}

fn print_wide(value: i128, out: &mut Slot) -> usize {
    let mut buffer = itoa::Buffer::new();
    let text = buffer.format(value).as_bytes();
    out[..text.len()].copy_from_slice(text);
    text.len()
}

fn parse_unusual<T: TryFrom<i128>>(text: &[u8], hive: bool) -> Parsed<T> {
    let number = Number::parse(if hive { text } else { trim(text) });
    let Some(number) = number.filter(|number| !(hive && number.exponent.is_some())) else {
        return Parsed::unparsed(text, Flaw::Unparsable);
    };
    let fitted = number
        .at_scale(0)
        .and_then(|cut| Some((T::try_from(number.signed(cut.magnitude)?).ok()?, cut.exact)));
    match fitted {
        Some((value, true)) => Parsed::clean(value),
        Some((value, false)) => Parsed::flawed(value, Flaw::Fraction),
        None => Parsed::lost(Flaw::OutOfRange),
    }
}

//! TINYINT to BIGINT, after `LazyInteger` and `LazyLong`.

use super::number::Number;
use super::{Parsed, trim};
use crate::flaw::Flaw;

pub(crate) fn parse<T: TryFrom<i128>>(text: &[u8], hive: bool) -> Parsed<T> {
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

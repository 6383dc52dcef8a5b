//! DATE, after `org.apache.hadoop.hive.common.type.Date.valueOf`.

use super::civil::{Date, Time};
use super::digits::Slot;
use super::scanner::Scanner;
use super::{Parsed, trim};
use crate::flaw::Flaw;

/// `LazyUtils.isDateMaybe` gives NULL for anything shorter.
pub(super) const LEAST_LENGTH: usize = 8;

/// Days since 1970.
pub(crate) fn parse(text: &[u8], hive: bool) -> Parsed<i32> {
    let mut scanner = Scanner(trim(text));
    let date = Date::scan_short(&mut scanner, 4, !hive);
    let Some(date) = date.filter(|_| text.len() >= LEAST_LENGTH && scanner.digits_ahead() == 0)
    else {
        return Parsed::unparsed(text, Flaw::Unparsable);
    };
    let days = match date.clamped() {
        Some((days, true)) => days as i32,
        Some(_) => return Parsed::lost(Flaw::NoSuchDay),
        None => return Parsed::lost(Flaw::Unparsable),
    };
    if has_short_year(text) {
        return Parsed::flawed(days, Flaw::ShortYear);
    }
    if scanner.is_empty() {
        return Parsed::clean(days);
    }
    let time = scanner.one_of(b" Tt").and_then(|_| {
        let whole = |scan: fn(&mut Scanner) -> Option<Time>| {
            let mut scanner = scanner;
            scan(&mut scanner).filter(|time| scanner.is_empty() && time.seconds().is_some())
        };
        whole(Time::scan_iso).or_else(|| whole(|scanner| Time::scan(scanner, 1, 1)))
    });
    match time {
        Some(time) if time == Time::default() => Parsed::clean(days),
        Some(_) => Parsed::flawed(days, Flaw::TimeInDate),
        None => Parsed::flawed(days, Flaw::JunkAfterDate),
    }
}

/// Hive takes `24-01-31` for a day in the year 24, though it would have written `0024-01-31`.
pub(super) fn has_short_year(text: &[u8]) -> bool {
    matches!(Scanner(trim(text)).digits_ahead(), 1 | 2)
}

/// The days of the years -9999 to 9999. Others print, but do not read back.
pub(crate) const READABLE: std::ops::RangeInclusive<i32> = -4_371_587..=2_932_896;

#[inline(always)]
pub(crate) fn print(days: i32, out: &mut Slot) -> usize {
    Date::from_days(days.into()).print(out)
}

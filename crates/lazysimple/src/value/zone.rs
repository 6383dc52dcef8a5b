//! Time zones, under the names that `java.time.ZoneId` accepts.

use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::civil::{DAYS_PER_400_YEARS, SECONDS_PER_DAY};
use super::scanner::Scanner;

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Zone {
    /// Seconds east of UTC.
    Fixed(i64),
    Region(TimeZone),
}

impl Zone {
    pub const UTC: Self = Self::Fixed(0);

    /// `Z`, `+01:00`, `UTC`, `GMT+01:00` or `Europe/Paris`.
    pub fn parse(name: &[u8]) -> Option<Self> {
        let mut scanner = Scanner(name);
        let prefixed = [&b"UTC"[..], b"GMT", b"UT"].iter().any(|prefix| scanner.eat(prefix));
        if name == b"Z" || (prefixed && scanner.is_empty()) {
            return Some(Self::UTC);
        }
        if let Some(offset) = scan_offset(&mut scanner, 1, true).filter(|_| scanner.is_empty()) {
            return Some(Self::Fixed(offset));
        }
        let name = str::from_utf8(name).ok()?;
        // Java, unlike jiff, minds the case.
        TimeZone::get(name).ok().filter(|zone| zone.iana_name() == Some(name)).map(Self::Region)
    }

    pub fn to_local(&self, utc_seconds: i64) -> i64 {
        utc_seconds.saturating_add(match self {
            Self::Fixed(offset) => *offset,
            Self::Region(zone) => zone.to_offset(within_rules(utc_seconds)).seconds().into(),
        })
    }

    /// The moment of a wall-clock time. A time in a gap moves on by the gap, and a time that
    /// occurs twice is the earlier: both use the offset before the change.
    pub fn to_utc(&self, local_seconds: i64) -> i64 {
        local_seconds
            - match self {
                Self::Fixed(offset) => *offset,
                Self::Region(zone) => {
                    let local = Offset::UTC.to_datetime(within_rules(local_seconds));
                    let (AmbiguousOffset::Unambiguous { offset }
                    | AmbiguousOffset::Gap { before: offset, .. }
                    | AmbiguousOffset::Fold { before: offset, .. }) =
                        zone.to_ambiguous_timestamp(local).offset();
                    offset.seconds().into()
                }
            }
    }
}

/// A time that jiff can hold and that has the same offset. The calendar, and with it a zone's
/// last rules, repeat every 400 years.
fn within_rules(seconds: i64) -> jiff::Timestamp {
    const CYCLE: i64 = DAYS_PER_400_YEARS * SECONDS_PER_DAY;
    let near = if seconds > 2 * CYCLE { CYCLE + seconds % CYCLE } else { seconds.max(-2 * CYCLE) };
    jiff::Timestamp::from_second(near).expect("800 years from 1970 is in range")
}

/// `+hh:mm[:ss]`, or `+hhmm` without `colon`, as seconds east of UTC.
pub(super) fn scan_offset(
    scanner: &mut Scanner,
    least_hour_digits: usize,
    colon: bool,
) -> Option<i64> {
    let sign = scanner.one_of(b"+-")?;
    let hours = scanner.number(least_hour_digits, 2)?;
    if colon {
        scanner.expect(b':')?;
    }
    let minutes = scanner.number(2, 2)?;
    let seconds = if colon && scanner.eat(b":") { scanner.number(2, 2)? } else { 0 };
    offset(sign, hours, minutes, seconds)
}

pub(super) fn offset(sign: u8, hours: i64, minutes: i64, seconds: i64) -> Option<i64> {
    let size = hours * 3600 + minutes * 60 + seconds;
    (minutes < 60 && seconds < 60 && size <= 18 * 3600).then_some(if sign == b'-' {
        -size
    } else {
        size
    })
}

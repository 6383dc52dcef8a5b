//! Day counts in the two calendars that Parquet's writers have used.
//!
//! The format counts days in the Gregorian calendar, in all years. Hive 2 and Spark 2 count them as
//! `java.sql.Date` does, in the Julian calendar before October 15, 1582. The same date then has
//! another count: January 1, 1500 is nine days later.

use arrow_schema::TimeUnit;

pub(crate) const NANOS_PER_DAY: i64 = 86_400_000_000_000;
/// October 15, 1582, in days since 1970.
pub(crate) const FIRST_GREGORIAN_DAY: i64 = -141_427;
/// March 1 of the year 0, in each calendar. A year that starts in March ends with its leap day.
const GREGORIAN_ORIGIN: i64 = -719_468;
const JULIAN_ORIGIN: i64 = -719_470;
/// The Julian day number of January 1, 1970.
const JULIAN_DAY_OF_1970: i128 = 2_440_588;

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Calendar {
    Gregorian,
    /// Julian before October 15, 1582.
    Hybrid,
}

pub(crate) fn nanos_in(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

/// The day on which a year that starts in March begins.
fn julian_start(year: i64) -> i64 {
    JULIAN_ORIGIN + 365 * year + year.div_euclid(4)
}

fn gregorian_start(year: i64) -> i64 {
    GREGORIAN_ORIGIN + 365 * year + year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400)
}

/// The count in the calendar `to` of the date that `day` is in `from`, if `to` has that date.
fn relabel(day: i64, from: fn(i64) -> i64, to: fn(i64) -> i64) -> Option<i64> {
    let mut year = ((day - GREGORIAN_ORIGIN) as f64 / 365.25) as i64;
    while from(year) > day {
        year -= 1;
    }
    while from(year + 1) <= day {
        year += 1;
    }
    let relabelled = to(year) + day - from(year);
    (relabelled < to(year + 1)).then_some(relabelled)
}

/// `None` for the ten days that the hybrid calendar skips.
#[inline]
pub(crate) fn to_hybrid(day: i64) -> Option<i64> {
    if day >= FIRST_GREGORIAN_DAY {
        return Some(day);
    }
    relabel(day, gregorian_start, julian_start).filter(|&hybrid| hybrid < FIRST_GREGORIAN_DAY)
}

/// `None` for a February 29 that the Gregorian calendar lacks.
#[inline]
pub(crate) fn from_hybrid(day: i64) -> Option<i64> {
    if day >= FIRST_GREGORIAN_DAY { Some(day) } else { relabel(day, julian_start, gregorian_start) }
}

/// The INT96 of nanoseconds since 1970.
pub(crate) fn to_int96(nanos: i128) -> [u8; 12] {
    let per_day = i128::from(NANOS_PER_DAY);
    let mut bytes = [0; 12];
    bytes[..8].copy_from_slice(&(nanos.rem_euclid(per_day) as i64).to_le_bytes());
    bytes[8..]
        .copy_from_slice(&((nanos.div_euclid(per_day) + JULIAN_DAY_OF_1970) as i32).to_le_bytes());
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The hybrid counts are those of `java.sql.Date.valueOf(date).getTime()` in UTC.
    #[test]
    fn dates_keep_their_names() {
        for (date, gregorian, hybrid) in [
            ("0001-01-01", -719_162, -719_164),
            ("1500-01-01", -171_664, -171_655),
            ("1582-10-04", -141_438, -141_428),
            ("1582-10-15", -141_427, -141_427),
        ] {
            assert_eq!(to_hybrid(gregorian), Some(hybrid), "{date}");
            assert_eq!(from_hybrid(hybrid), Some(gregorian), "{date}");
        }
        assert_eq!(to_hybrid(-141_437), None, "1582-10-05");
        assert_eq!(from_hybrid(-171_655 + 59), None, "1500-02-29");
    }
}

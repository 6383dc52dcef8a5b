//! The Gregorian calendar, in all years, and the pieces of text that dates and times share.

use super::digits;
use super::scanner::Scanner;

pub(crate) const SECONDS_PER_DAY: i64 = 86_400;
pub(crate) const NANOS_PER_SECOND: i64 = 1_000_000_000;
pub(crate) const DAYS_PER_400_YEARS: i64 = 146_097;
/// Its first day, in days since 1970.
pub(crate) const MARCH_OF_YEAR_0: i64 = -719_468;

/// Java's limit.
const MAX_YEAR: i64 = 999_999_999;

/// The fields of a date as written. They need not name a real day.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Date {
    pub year: i64,
    pub month: i64,
    pub day: i64,
}

impl Date {
    /// Days since 1970, if the day exists.
    pub fn days(self) -> Option<i64> {
        self.clamped().and_then(|(days, exists)| exists.then_some(days))
    }

    /// Days since 1970, taking a 29th to 31st that the month lacks for its last day, as
    /// `ResolverStyle.SMART` does; and whether the day exists.
    pub fn clamped(self) -> Option<(i64, bool)> {
        if self.year.abs() > MAX_YEAR
            || !(1..=12).contains(&self.month)
            || !(1..=31).contains(&self.day)
        {
            return None;
        }
        let year = self.year.rem_euclid(400) as u32;
        let day = (self.day as u32).min(month_length(year, self.month as u32));
        let days = i64::from(days_since_1970(year, self.month as u32, day));
        Some((days + self.year.div_euclid(400) * DAYS_PER_400_YEARS, i64::from(day) == self.day))
    }

    #[inline(always)]
    pub fn from_days(days: i64) -> Self {
        let since_march = days - MARCH_OF_YEAR_0;
        let [year, month, day] =
            date_after_march(since_march.rem_euclid(DAYS_PER_400_YEARS) as u32).map(i64::from);
        Self { year: since_march.div_euclid(DAYS_PER_400_YEARS) * 400 + year, month, day }
    }

    /// Prints `yyyy-MM-dd`, with a sign before a year below 0 or above 9999, and gives the length.
    #[inline(always)]
    pub(super) fn print(self, out: &mut [u8]) -> usize {
        let year = self.year.abs();
        let length = if (0..=9999).contains(&self.year) {
            digits::print_pairs([year / 100, 0, 0], b'-', out);
            2
        } else {
            out[..2].copy_from_slice(if self.year < 0 { b"-0" } else { b"+0" });
            let start = 1 + usize::from(year < 1000);
            start + digits::print(year as u64 / 100, &mut out[start..])
        };
        digits::print_pairs([year % 100, self.month, self.day], b'-', &mut out[length..]);
        length + 8
    }

    /// `y-m-d`: a year of up to `year_digits` with an optional minus, the others of 1 or 2.
    /// With `slashes`, `yyyy/m/d` too.
    pub(super) fn scan_short(
        scanner: &mut Scanner,
        year_digits: usize,
        slashes: bool,
    ) -> Option<Self> {
        let slashed = slashes && scanner.digits_ahead() == 4 && scanner.0.get(4) == Some(&b'/');
        let separator = if slashed { b'/' } else { b'-' };
        let negative = scanner.eat(b"-");
        let year = scanner.number(1, year_digits).filter(|&year| !(negative && year == 0))?;
        let mut part = || scanner.expect(separator).and_then(|()| scanner.number(1, 2));
        Some(Self { year: if negative { -year } else { year }, month: part()?, day: part()? })
    }

    /// `yyyy-MM-dd`.
    pub(super) fn scan_full(scanner: &mut Scanner) -> Option<Self> {
        let year = scan_year(scanner)?;
        let mut part = || scanner.expect(b'-').and_then(|()| scanner.number(2, 2));
        Some(Self { year, month: part()?, day: part()? })
    }
}

/// Four digits, or more behind a sign.
pub(super) fn scan_year(scanner: &mut Scanner) -> Option<i64> {
    match scanner.one_of(b"+-") {
        None => scanner.number(4, 4),
        Some(b'+') => scanner.number(5, 10),
        Some(_) => scanner.number(4, 10).filter(|&year| year != 0).map(|year| -year),
    }
}

// These three have no branches or tables, so that the vector kernels can use them.

/// The year, month and day that come `days` after [`MARCH_OF_YEAR_0`]. Years that start in March
/// end with the leap day, and their months repeat in fives.
#[inline(always)]
pub(crate) fn date_after_march(days: u32) -> [u32; 3] {
    let (century, day_of_century) = ((4 * days + 3) / 146_097, (4 * days + 3) % 146_097 / 4);
    let (year, day_of_year) =
        ((4 * day_of_century + 3) / 1461, (4 * day_of_century + 3) % 1461 / 4);
    let (month, day) = ((5 * day_of_year + 2) / 153, (5 * day_of_year + 2) % 153 / 5);
    let next_year = u32::from(month >= 10);
    [100 * century + year + next_year, month + 3 - 12 * next_year, day + 1]
}

#[inline(always)]
pub(crate) fn month_length(year: u32, month: u32) -> u32 {
    let leap = year & if year / 100 * 100 == year { 15 } else { 3 } == 0;
    if month == 2 { 28 + u32::from(leap) } else { 30 | (month ^ month >> 3) & 1 }
}

/// For years 0 to 9999. Other fields give nonsense, but never a panic.
#[inline(always)]
pub(crate) fn days_since_1970(year: u32, month: u32, day: u32) -> i32 {
    let early = u32::from(month <= 2);
    let year = (year & 0x3fff) + 400 - early;
    let month = (month & 15) + 12 * early;
    let century = (year * 5243) >> 19;
    let days = (year * 1461) / 4 - century + century / 4 + (979 * month + 25) / 32 + (day & 31);
    days as i32 - 865_658
}

/// The fields of a time of day as written.
#[derive(Debug, Clone, Copy, PartialEq, Default)]
pub(crate) struct Time {
    pub hour: i64,
    pub minute: i64,
    pub second: i64,
    pub nanos: i64,
}

impl Time {
    /// Seconds since midnight.
    pub fn seconds(self) -> Option<i64> {
        (self.hour < 24 && self.minute < 60 && self.second < 60)
            .then(|| self.hour * 3600 + self.minute * 60 + self.second)
    }

    /// As [`Self::seconds`], but `24:00:00` is the next midnight.
    pub fn seconds_to_end_of_day(self) -> Option<i64> {
        if self == (Self { hour: 24, ..Self::default() }) {
            Some(SECONDS_PER_DAY)
        } else {
            self.seconds()
        }
    }

    /// `h:m:s[.f]`, with parts of `width` to 2 digits and a fraction of `least_fraction` to 9.
    pub(super) fn scan(scanner: &mut Scanner, width: usize, least_fraction: usize) -> Option<Self> {
        let mut time = Self::scan_minutes(scanner, width)?;
        scanner.expect(b':')?;
        time.second = scanner.number(width, 2)?;
        if scanner.eat(b".") {
            time.nanos = scanner.nanos(least_fraction, 9)?;
        }
        Some(time)
    }

    /// ISO's `HH:mm[:ss[.f]]`.
    pub(super) fn scan_iso(scanner: &mut Scanner) -> Option<Self> {
        if scanner.0.get(5) == Some(&b':') {
            Self::scan(scanner, 2, 0)
        } else {
            Self::scan_minutes(scanner, 2)
        }
    }

    fn scan_minutes(scanner: &mut Scanner, width: usize) -> Option<Self> {
        let hour = scanner.number(width, 2)?;
        scanner.expect(b':')?;
        Some(Self { hour, minute: scanner.number(width, 2)?, ..Self::default() })
    }
}

/// A moment, or a wall-clock time, counted from 1970.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Instant {
    pub seconds: i64,
    /// From 0 to 999,999,999.
    pub nanos: i64,
}

//! TIMESTAMP, after `TimestampParser`, and TIMESTAMP WITH LOCAL TIME ZONE, after `TimestampTZUtil`.

use arrow_schema::TimeUnit;

use super::civil::{Date, Instant, NANOS_PER_SECOND, SECONDS_PER_DAY, Time};
use super::date::{LEAST_LENGTH, has_short_year};
use super::digits::{self, Slot};
use super::scanner::Scanner;
use super::{Parsed, Zone, trim};
use crate::flaw::Flaw;
use crate::options::Options;

#[inline(always)]
fn units_per_second(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1_000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => NANOS_PER_SECOND,
    }
}

/// Units since 1970.
pub(crate) fn parse(text: &[u8], unit: TimeUnit, zoned: bool, options: &Options) -> Parsed<i64> {
    let hive = options.is_hive();
    let local = zoned.then_some(&options.local_zone);
    let parsed = if hive && text.len() < LEAST_LENGTH {
        None
    } else {
        options.timestamp_formats.parse(text, local, hive).or_else(|| match local {
            Some(local) => parse_zoned(text, local, hive),
            None => parse_plain(text, hive).map(|instant| Parsed {
                value: Some(instant),
                flaw: has_short_year(text).then_some(Flaw::ShortYear),
            }),
        })
    };
    let Some(Parsed { value: Some(instant), flaw }) = parsed else {
        return Parsed::unparsed(
            text,
            parsed.and_then(|parsed| parsed.flaw).unwrap_or(Flaw::NotTimestamp),
        );
    };
    let per_second = units_per_second(unit);
    let nanos_per_unit = NANOS_PER_SECOND / per_second;
    let units = i128::from(instant.seconds) * i128::from(per_second)
        + i128::from(instant.nanos / nanos_per_unit);
    match i64::try_from(units) {
        Ok(units) => {
            let cut = (instant.nanos % nanos_per_unit != 0).then_some(Flaw::FinerThanUnit);
            Parsed { value: Some(units), flaw: flaw.or(cut) }
        }
        Err(_) => Parsed::lost(Flaw::TimestampRange),
    }
}

/// The times of the years 1 to 9998, which any zone shows with four digits.
pub(crate) fn ordinary(unit: TimeUnit) -> std::ops::Range<i64> {
    let per_second = units_per_second(unit);
    per_second.saturating_mul(-62_135_596_800)..per_second.saturating_mul(253_370_764_800)
}

#[inline(always)]
pub(crate) fn instant(units: i64, unit: TimeUnit) -> Instant {
    let per_second = units_per_second(unit);
    Instant {
        seconds: units.div_euclid(per_second),
        nanos: units.rem_euclid(per_second) * (NANOS_PER_SECOND / per_second),
    }
}

/// Prints the time. With a `local` zone it is the time there, and the zone's name must follow.
#[inline(always)]
pub(crate) fn print(instant: Instant, local: Option<&Zone>, out: &mut Slot) -> usize {
    let seconds = local.map_or(instant.seconds, |zone| zone.to_local(instant.seconds));
    let (length, time) = (
        Date::from_days(seconds.div_euclid(SECONDS_PER_DAY)).print(out),
        seconds.rem_euclid(SECONDS_PER_DAY),
    );
    out[length] = b' ';
    digits::print_pairs([time / 3600, time / 60 % 60, time % 60], b':', &mut out[length + 1..]);
    out[length + 9] = b'.';
    let fraction = digits::print_nanos(instant.nanos as u64, &mut out[length + 10..]);
    length + 9 + if instant.nanos != 0 || local.is_some() { 1 + fraction } else { 0 }
}

fn parse_plain(text: &[u8], hive: bool) -> Option<Instant> {
    let whole = |scan: &dyn Fn(&mut Scanner) -> Option<(Date, Time)>| {
        let mut scanner = Scanner(trim(text));
        let (date, time) = scan(&mut scanner).filter(|_| scanner.is_empty())?;
        Some(Instant {
            seconds: date.days()? * SECONDS_PER_DAY + time.seconds()?,
            nanos: time.nanos,
        })
    };
    let spaced = |scanner: &mut Scanner| {
        let date = Date::scan_short(scanner, 10, !hive)?;
        if !hive && scanner.is_empty() && text.len() >= LEAST_LENGTH {
            return Some((date, Time::default()));
        }
        scanner.one_of(if hive { b" " } else { b" Tt" })?;
        Some((date, Time::scan(scanner, 1, 1)?))
    };
    let iso = |scanner: &mut Scanner| {
        let date = Date::scan_full(scanner)?;
        scanner.one_of(b"Tt")?;
        Some((date, Time::scan_iso(scanner)?))
    };
    whole(&spaced).or_else(|| whole(&iso))
}

fn parse_zoned(text: &[u8], local: &Zone, hive: bool) -> Option<Parsed<Instant>> {
    let mut scanner = Scanner(if hive { text } else { trim(text) });
    let date = match scanner.0.get(4) {
        Some(b'/') if !hive => Date::scan_short(&mut scanner, 4, true)?,
        _ => Date::scan_full(&mut scanner)?,
    };
    let mut ahead = scanner;
    let time =
        ahead.one_of(if hive { b" " } else { b" Tt" }).and_then(|_| Time::scan(&mut ahead, 2, 1));
    if time.is_some() {
        scanner = ahead;
    }
    scanner.eat(b" ");
    let zone = if scanner.is_empty() { local } else { &Zone::parse(scanner.0)? };
    resolve(date, time.unwrap_or_default(), zone)
}

/// `ResolverStyle.SMART`, which lets a day run past its month's end.
pub(super) fn resolve(date: Date, time: Time, zone: &Zone) -> Option<Parsed<Instant>> {
    let (days, exists) = date.clamped()?;
    let seconds = zone.to_utc(days * SECONDS_PER_DAY + time.seconds_to_end_of_day()?);
    Some(Parsed {
        value: Some(Instant { seconds, nanos: time.nanos }),
        flaw: (!exists).then_some(Flaw::NoSuchDay),
    })
}

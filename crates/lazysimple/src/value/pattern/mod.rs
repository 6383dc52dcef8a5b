//! `timestamp.formats`: the named formats, and the order in which a list is tried.

mod compile;
mod fixed;
mod matcher;

use super::civil::{Date, Instant, NANOS_PER_SECOND, Time};
use super::number::Number;
use super::scanner::Scanner;
use super::timestamp::resolve;
use super::zone::scan_offset;
use super::{Parsed, Zone};
use crate::error::Result;
use crate::flaw::Flaw;
use compile::Element;
pub(crate) use fixed::FixedLayout;
use matcher::{MONTHS, WEEKDAYS, weekday};

const NANOS_PER_MILLI: i64 = 1_000_000;

#[derive(Debug, Clone, PartialEq)]
enum Format {
    Millis,
    Iso8601,
    Rfc1123,
    Pattern(Vec<Element>),
}

#[derive(Debug, Clone, PartialEq, Default)]
pub(crate) struct Formats(Vec<(String, Format)>);

impl Formats {
    pub fn compile(formats: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let compile = |format: &str| match &*format.to_ascii_lowercase() {
            "millis" => Ok(Format::Millis),
            "iso8601" => Ok(Format::Iso8601),
            "rfc1123" => Ok(Format::Rfc1123),
            _ => compile::compile(format).map(Format::Pattern),
        };
        formats
            .into_iter()
            .map(|format| Ok((format.as_ref().to_owned(), compile(format.as_ref())?)))
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn sources(&self) -> Vec<&str> {
        self.0.iter().map(|(source, _)| &**source).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// That of the first format, if it has one, and if [`Self::parse`] would keep all of its text.
    pub fn fixed_layout(&self, hive: bool) -> Option<FixedLayout> {
        let (_, Format::Pattern(elements)) = self.0.first()? else { return None };
        FixedLayout::of(elements, if hive { 3 } else { 9 })
            .filter(|layout| layout.length >= super::date::LEAST_LENGTH)
    }

    /// The first match. `local` is the local zone, for a column that has one.
    pub fn parse(&self, text: &[u8], local: Option<&Zone>, hive: bool) -> Option<Parsed<Instant>> {
        // Hive decodes the text as ASCII.
        if hive && !text.is_ascii() {
            return None;
        }
        let first_match = |text| {
            self.0.iter().find_map(|(_, format)| match format {
                Format::Millis if hive && local.is_some() => None,
                Format::Millis => millis(text),
                Format::Iso8601 => iso8601(Scanner(text)),
                Format::Rfc1123 => rfc1123(Scanner(text)),
                Format::Pattern(elements) => {
                    matcher::parse(elements, text, local.unwrap_or(&Zone::UTC))
                }
            })
        };
        let trimmed = Some(super::trim(text)).filter(|trimmed| !hive && trimmed.len() < text.len());
        let mut parsed = first_match(text).or_else(|| first_match(trimmed?))?;
        if let Some(instant) = parsed.value.as_mut().filter(|_| hive && local.is_none()) {
            let below = instant.nanos % NANOS_PER_MILLI;
            instant.nanos -= below;
            parsed.flaw = parsed.flaw.or((below != 0).then_some(Flaw::BelowMillisecond));
            // `millis` is cut towards zero, not downwards.
            if below != 0 && text.starts_with(b"-") && Number::parse(text).is_some() {
                let nanos = instant.nanos + NANOS_PER_MILLI;
                *instant = Instant {
                    seconds: instant.seconds + nanos / NANOS_PER_SECOND,
                    nanos: nanos % NANOS_PER_SECOND,
                };
            }
        }
        Some(parsed)
    }
}

fn millis(text: &[u8]) -> Option<Parsed<Instant>> {
    let number = Number::parse(text)?;
    let instant = || {
        let cut = number.at_scale(6)?;
        let nanos = number.signed(cut.magnitude)?;
        let per_second = i128::from(NANOS_PER_SECOND);
        let seconds = i64::try_from(nanos.div_euclid(per_second))
            .ok()
            .filter(|&seconds| seconds < i64::MAX)?;
        let value = Some(Instant { seconds, nanos: nanos.rem_euclid(per_second) as i64 });
        Some(Parsed { value, flaw: (!cut.exact).then_some(Flaw::FinerThanUnit) })
    };
    Some(instant().unwrap_or(Parsed::lost(Flaw::TimestampRange)))
}

/// `DateTimeFormatter.ISO_INSTANT`.
fn iso8601(mut scanner: Scanner) -> Option<Parsed<Instant>> {
    let date = Date::scan_full(&mut scanner).filter(|date| date.days().is_some())?;
    scanner.one_of(b"Tt")?;
    let mut time = Time::scan(&mut scanner, 2, 0)?;
    if (time.hour, time.minute, time.second) == (23, 59, 60) {
        time.second = 59;
    }
    let offset =
        if scanner.eat_ignoring_case(b"Z") { 0 } else { scan_offset(&mut scanner, 2, true)? };
    resolve(date, time, &Zone::Fixed(offset)).filter(|_| scanner.is_empty())
}

/// `DateTimeFormatter.RFC_1123_DATE_TIME`.
fn rfc1123(mut scanner: Scanner) -> Option<Parsed<Instant>> {
    let name = |scanner: &mut Scanner, names: &[&str]| {
        names
            .iter()
            .position(|name| scanner.eat_ignoring_case(&name.as_bytes()[..3]))
            .map(|index| index as i64 + 1)
    };
    let named_day = name(&mut scanner, &WEEKDAYS);
    if named_day.is_some() && !scanner.eat(b", ") {
        return None;
    }
    let day = scanner.number(1, 2)?;
    scanner.expect(b' ')?;
    let month = name(&mut scanner, &MONTHS)?;
    scanner.expect(b' ')?;
    let date = Date { year: scanner.number(4, 4)?, month, day };
    scanner.expect(b' ')?;
    let time = Time::scan_iso(&mut scanner).filter(|time| time.nanos == 0)?;
    scanner.expect(b' ')?;
    let offset =
        if scanner.eat_ignoring_case(b"GMT") { 0 } else { scan_offset(&mut scanner, 2, false)? };
    let agrees = named_day.is_none() || named_day == weekday(date);
    resolve(date, time, &Zone::Fixed(offset)).filter(|_| agrees && scanner.is_empty())
}

//! Matches text against a compiled pattern.

use super::compile::{Element, Field};
use crate::flaw::Flaw;
use crate::value::civil::{Date, Instant, Time, scan_year};
use crate::value::scanner::Scanner;
use crate::value::timestamp::resolve;
use crate::value::zone::{offset, scan_offset};
use crate::value::{Parsed, Zone};

pub(super) const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
pub(super) const WEEKDAYS: [&str; 7] =
    ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

/// 1 for Monday.
pub(super) fn weekday(date: Date) -> Option<i64> {
    Some((date.clamped()?.0 + 3).rem_euclid(7) + 1)
}

#[derive(Clone, Default)]
struct Found {
    fields: [Option<i64>; Field::Weekday as usize + 1],
    zone: Option<Zone>,
}

/// Missing fields come from 1970-01-01 00:00, and a missing zone is `default_zone`.
pub(super) fn parse(
    elements: &[Element],
    text: &[u8],
    default_zone: &Zone,
) -> Option<Parsed<Instant>> {
    let (mut scanner, mut found) = (Scanner(text), Found::default());
    scan(elements, &mut scanner, &mut found).filter(|()| scanner.is_empty())?;
    let get = |field: Field| found.fields[field as usize];
    let date = Date {
        year: get(Field::Year).unwrap_or(1970),
        month: get(Field::Month).unwrap_or(1),
        day: get(Field::Day).unwrap_or(1),
    };
    if get(Field::Weekday).is_some()
        && get(Field::Day).is_some()
        && get(Field::Weekday) != weekday(date)
    {
        return None;
    }
    let (hour, flaw) = match (get(Field::Hour), get(Field::ClockHour), get(Field::HalfDay)) {
        (_, Some(13..), _) => return None,
        (Some(hour), ..) => (hour, None),
        (None, Some(hour), Some(half)) => (hour % 12 + 12 * (half - 1), None),
        (None, Some(_), None) => (0, Some(Flaw::HalfDayHour)),
        (None, None, _) => (0, None),
    };
    let [minute, second, nanos] =
        [Field::Minute, Field::Second, Field::Nanos].map(|field| get(field).unwrap_or(0));
    let parsed = resolve(
        date,
        Time { hour, minute, second, nanos },
        found.zone.as_ref().unwrap_or(default_zone),
    )?;
    Some(Parsed { flaw: parsed.flaw.or(flaw), ..parsed })
}

fn scan(elements: &[Element], scanner: &mut Scanner, found: &mut Found) -> Option<()> {
    for element in elements {
        let (field, value) = match *element {
            Element::Number { field, least, most, reserved } => {
                let most = if reserved > 0 {
                    most.min(scanner.digits_ahead().checked_sub(reserved)?)
                } else {
                    most
                };
                (field, scanner.number(least, most)?)
            }
            Element::TwoDigitYear => (Field::Year, 2000 + scanner.number(2, 2)?),
            Element::FullYear => (Field::Year, scan_year(scanner)?),
            Element::Fraction(width) => (Field::Nanos, scanner.nanos(width, width)?),
            Element::Name { field, full } => {
                let names = match field {
                    Field::Month => &MONTHS[..],
                    Field::Weekday => &WEEKDAYS,
                    _ => &["AM", "PM"],
                };
                let index = names.iter().position(|name| {
                    scanner.eat(if full { name } else { &name[..3] }.as_bytes())
                })?;
                (field, index as i64 + 1)
            }
            Element::Literal(c) => {
                scanner.eat(c.encode_utf8(&mut [0; 4]).as_bytes()).then_some(())?;
                continue;
            }
            Element::Offset { colon, minutes_optional, zero } => {
                found.zone =
                    Some(Zone::Fixed(if zero.is_some_and(|zero| scanner.eat(zero.as_bytes())) {
                        0
                    } else if minutes_optional {
                        offset(
                            scanner.one_of(b"+-")?,
                            scanner.number(2, 2)?,
                            scanner.number(2, 2).unwrap_or(0),
                            0,
                        )?
                    } else {
                        scan_offset(scanner, 2, colon)?
                    }));
                continue;
            }
            Element::ZoneId => {
                let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || b"/_+-:".contains(byte);
                found.zone =
                    Some(Zone::parse(scanner.take(scanner.0.iter().take_while(in_name).count()))?);
                continue;
            }
            Element::Optional(ref section) => {
                let (mut ahead, mut more) = (*scanner, found.clone());
                if scan(section, &mut ahead, &mut more).is_some() {
                    (*scanner, *found) = (ahead, more);
                }
                continue;
            }
        };
        // A field that appears twice must agree with itself.
        if found.fields[field as usize].replace(value).is_some_and(|earlier| earlier != value) {
            return None;
        }
    }
    Some(())
}

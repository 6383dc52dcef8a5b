//! Compiles the `java.time` pattern letters that tables use, and refuses the others by name.

use std::iter::Peekable;
use std::str::Chars;

use crate::error::{Error, ErrorKind, Result};

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Field {
    Year,
    Month,
    Day,
    Hour,
    /// 1 to 12.
    ClockHour,
    Minute,
    Second,
    Nanos,
    /// 1 for AM and 2 for PM.
    HalfDay,
    /// 1 for Monday.
    Weekday,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Element {
    Literal(char),
    /// Digits. One of open width leaves `reserved` digits for the fixed ones right after it.
    Number {
        field: Field,
        least: usize,
        most: usize,
        reserved: usize,
    },
    TwoDigitYear,
    FullYear,
    Fraction(usize),
    Name {
        field: Field,
        full: bool,
    },
    /// `zero` is the text that stands for UTC, if not digits.
    Offset {
        colon: bool,
        minutes_optional: bool,
        zero: Option<&'static str>,
    },
    ZoneId,
    Optional(Vec<Element>),
}

pub(super) fn compile(pattern: &str) -> Result<Vec<Element>> {
    section(&mut pattern.chars().peekable(), 0).map_err(|problem| {
        Error::new(ErrorKind::Options, format!("in timestamp.formats, {pattern:?} {problem}"))
    })
}

fn section(chars: &mut Peekable<Chars>, depth: usize) -> Result<Vec<Element>, String> {
    let mut elements = Vec::new();
    while let Some(c) = chars.next() {
        match c {
            '[' if depth < 16 => elements.push(Element::Optional(section(chars, depth + 1)?)),
            ']' if depth > 0 => break,
            '[' | ']' | '{' | '}' | '#' => return Err(format!("cannot have a `{c}` there")),
            '\'' if chars.next_if_eq(&'\'').is_some() => elements.push(Element::Literal('\'')),
            '\'' => loop {
                match chars.next().ok_or("has a quote that is never closed")? {
                    '\'' if chars.next_if_eq(&'\'').is_none() => break,
                    quoted => elements.push(Element::Literal(quoted)),
                }
            },
            letter if letter.is_ascii_alphabetic() => {
                let count = 1 + std::iter::from_fn(|| chars.next_if_eq(&letter)).count();
                elements.push(element(letter, count).ok_or_else(|| {
                    let letters = letter.to_string().repeat(count);
                    format!(
                        "uses `{letters}`; the supported letters are y u M d H h m s S a E Z X x VV"
                    )
                })?);
            }
            other => elements.push(Element::Literal(other)),
        }
    }
    let mut fixed_after = 0;
    for element in elements.iter_mut().rev() {
        fixed_after = match element {
            Element::Number { least, most, .. } if least == most => fixed_after + *most,
            Element::Fraction(width) => fixed_after + *width,
            Element::TwoDigitYear => fixed_after + 2,
            Element::Number { reserved, .. } => {
                *reserved = fixed_after;
                0
            }
            _ => 0,
        };
    }
    Ok(elements)
}

fn element(letter: char, count: usize) -> Option<Element> {
    let number = |field| Element::Number {
        field,
        least: count,
        most: if count == 2 { 2 } else { 18 },
        reserved: 0,
    };
    let offset = |zero| Element::Offset { colon: count == 3, minutes_optional: count == 1, zero };
    Some(match (letter, count) {
        ('y' | 'u', 1 | 3) => number(Field::Year),
        ('y' | 'u', 2) => Element::TwoDigitYear,
        ('y' | 'u', 4) => Element::FullYear,
        ('M', 1..=2) => number(Field::Month),
        ('M', 3..=4) => Element::Name { field: Field::Month, full: count == 4 },
        ('d', 1..=2) => number(Field::Day),
        ('H', 1..=2) => number(Field::Hour),
        ('h', 1..=2) => number(Field::ClockHour),
        ('m', 1..=2) => number(Field::Minute),
        ('s', 1..=2) => number(Field::Second),
        ('S', 1..=9) => Element::Fraction(count),
        ('a', 1) => Element::Name { field: Field::HalfDay, full: true },
        ('E', 1..=4) => Element::Name { field: Field::Weekday, full: count == 4 },
        ('Z', 1..=3) => Element::Offset { colon: false, minutes_optional: false, zero: None },
        ('Z', 5) => Element::Offset { colon: true, minutes_optional: false, zero: Some("Z") },
        ('X', 1..=3) => offset(Some("Z")),
        ('x', 1..=3) => offset(None),
        ('V', 2) => Element::ZoneId,
        _ => return None,
    })
}

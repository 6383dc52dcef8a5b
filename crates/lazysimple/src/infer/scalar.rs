//! Narrows down the type of a primitive, value by value.

use arrow_schema::TimeUnit;
use lazysimple_schema::HiveType;

use crate::options::Options;
use crate::value::{Parsed, date, timestamp};

/// The types that every value so far is the usual text of.
#[derive(Clone, PartialEq)]
pub(super) struct Scalar {
    kinds: u8,
    is_empty: bool,
    whole_digits: usize,
    /// The least and the most.
    places: (usize, usize),
}

const BOOLEAN: u8 = 1;
const INT: u8 = 2;
const BIGINT: u8 = 4;
const DECIMAL: u8 = 8;
const DOUBLE: u8 = 16;
const DATE: u8 = 32;
const TIMESTAMP: u8 = 64;
const STRING: u8 = 128;

impl Scalar {
    pub fn any() -> Self {
        Self { kinds: u8::MAX, is_empty: true, whole_digits: 0, places: (usize::MAX, 0) }
    }

    /// For values that have been given up on.
    pub fn text(is_binary: bool) -> Self {
        Self { kinds: if is_binary { 0 } else { STRING }, is_empty: false, ..Self::any() }
    }

    pub fn is_binary(&self) -> bool {
        self.kinds == 0
    }

    /// Takes in the values that `other` has seen.
    pub fn merge(&mut self, other: &Self) {
        self.kinds &= other.kinds;
        self.is_empty &= other.is_empty;
        self.whole_digits = self.whole_digits.max(other.whole_digits);
        self.places = (self.places.0.min(other.places.0), self.places.1.max(other.places.1));
        if self.whole_digits + self.places.1 > 38 {
            self.kinds &= !DECIMAL;
        }
    }

    /// Only text that is equal as bytes is sure to be equal as a key.
    pub fn observe_key(&mut self, text: &[u8]) {
        self.observe(if matches!(text, b"" | b"null" | b"NULL") { b"?" } else { text });
        self.kinds &= !(DECIMAL | DOUBLE | TIMESTAMP);
    }

    pub fn observe(&mut self, text: &[u8]) {
        if matches!(text, b"" | b"null" | b"NULL") {
            return;
        }
        self.is_empty = false;
        if self.kinds & !STRING == 0 && text.is_ascii() {
            return;
        }
        self.kinds &= match str::from_utf8(text) {
            Err(_) => 0,
            Ok("true" | "false") => STRING | BOOLEAN,
            Ok(text) if self.kinds & (BIGINT | DECIMAL | DOUBLE) == 0 => {
                STRING | time_kinds(text.as_bytes())
            }
            Ok(text) => STRING | self.number_kinds(text) | time_kinds(text.as_bytes()),
        };
    }

    /// A number whose text says more than its value, such as `007` or `+1`, is a string.
    fn number_kinds(&mut self, text: &str) -> u8 {
        let (plain, exponent) =
            text.split_once('E').map_or((text, None), |(plain, exponent)| (plain, Some(exponent)));
        let unsigned = plain.strip_prefix('-').unwrap_or(plain);
        let (whole, fraction) = unsigned
            .split_once('.')
            .map_or((unsigned, None), |(whole, fraction)| (whole, Some(fraction)));
        let is_digits =
            |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        if !is_digits(whole)
            || !fraction.is_none_or(is_digits)
            || (whole.len() > 1 && whole.starts_with('0'))
            || (exponent.is_some() && fraction.is_none())
        {
            return if matches!(text, "NaN" | "Infinity" | "-Infinity") { DOUBLE } else { 0 };
        }
        let digits = |text: &str| {
            text.split(['e', 'E'])
                .next()
                .unwrap_or_default()
                .replace(['-', '.'], "")
                .trim_matches('0')
                .to_owned()
        };
        let keeps_digits =
            |value: f64| value.is_normal() && digits(&format!("{value:e}")) == digits(text);
        let is_short = exponent.is_none() && unsigned.len() <= 15;
        let double =
            if self.kinds & DOUBLE != 0 && (is_short || text.parse().is_ok_and(keeps_digits)) {
                DOUBLE
            } else {
                0
            };
        if exponent.is_some()
            || (plain.starts_with('-') && unsigned.bytes().all(|byte| b"0.".contains(&byte)))
        {
            return if fraction.is_some() { double } else { 0 };
        }
        let places = fraction.map_or(0, str::len);
        (self.whole_digits, self.places) = (
            self.whole_digits.max(whole.len()),
            (self.places.0.min(places), self.places.1.max(places)),
        );
        let flag = |fits: bool, kind| if fits { kind } else { 0 };
        double
            | flag(text.parse::<i32>().is_ok(), INT)
            | flag(text.parse::<i64>().is_ok(), BIGINT)
            | flag(self.whole_digits + self.places.1 <= 38, DECIMAL)
    }

    pub fn hive_type(&self) -> HiveType {
        let decimal = || HiveType::Decimal {
            precision: (self.whole_digits + self.places.1) as u8,
            scale: self.places.1 as u8,
        };
        // The same count of places in every value is how a decimal is written, and not a double.
        let is_decimal =
            self.kinds & DOUBLE == 0 || (self.places.0 == self.places.1 && self.places.0 != 1);
        match self.kinds {
            _ if self.is_empty => HiveType::String,
            kinds if kinds & BOOLEAN != 0 => HiveType::Boolean,
            kinds if kinds & INT != 0 => HiveType::Int,
            kinds if kinds & BIGINT != 0 => HiveType::BigInt,
            kinds if kinds & DECIMAL != 0 && is_decimal => decimal(),
            kinds if kinds & DOUBLE != 0 => HiveType::Double,
            kinds if kinds & DATE != 0 => HiveType::Date,
            kinds if kinds & TIMESTAMP != 0 => HiveType::Timestamp,
            kinds if kinds & STRING != 0 => HiveType::String,
            _ => HiveType::Binary,
        }
    }
}

fn time_kinds(text: &[u8]) -> u8 {
    static HIVE: std::sync::LazyLock<Options> =
        std::sync::LazyLock::new(|| Options::new().with_mode(crate::Mode::Hive));
    match text.len() {
        10 if text[0] != b'-'
            && text[7] == b'-'
            && matches!(date::parse(text, true), Parsed { value: Some(_), flaw: None }) =>
        {
            DATE
        }
        19.. if matches!(
            timestamp::parse(text, TimeUnit::Microsecond, false, &HIVE),
            Parsed { value: Some(_), flaw: None }
        ) =>
        {
            TIMESTAMP
        }
        _ => 0,
    }
}

//! Takes digits and symbols from the front of a value's text.

use super::words::{ZEROS, above_nine};

#[derive(Clone, Copy)]
pub(super) struct Scanner<'a>(pub &'a [u8]);

impl<'a> Scanner<'a> {
    pub fn is_empty(self) -> bool {
        self.0.is_empty()
    }

    pub fn eat(&mut self, text: &[u8]) -> bool {
        // The texts are a few bytes long, for which a call to `memcmp` is slow.
        let rest = self
            .0
            .split_at_checked(text.len())
            .filter(|(head, _)| head.iter().zip(text).all(|(a, b)| a == b));
        rest.map(|(_, rest)| self.0 = rest).is_some()
    }

    pub fn eat_ignoring_case(&mut self, text: &[u8]) -> bool {
        let rest =
            self.0.split_at_checked(text.len()).filter(|(head, _)| head.eq_ignore_ascii_case(text));
        rest.map(|(_, rest)| self.0 = rest).is_some()
    }

    pub fn expect(&mut self, byte: u8) -> Option<()> {
        self.one_of(&[byte]).map(drop)
    }

    pub fn one_of(&mut self, bytes: &[u8]) -> Option<u8> {
        let (&first, rest) =
            self.0.split_first().filter(|(first, _)| bytes.iter().any(|b| b == *first))?;
        self.0 = rest;
        Some(first)
    }

    /// Takes an optional sign, and says whether it was a minus.
    pub fn negative(&mut self) -> bool {
        self.one_of(b"+-") == Some(b'-')
    }

    pub fn digits_ahead(self) -> usize {
        let is_digits = |word: &&[u8; 8]| above_nine(u64::from_le_bytes(**word) ^ ZEROS) == 0;
        let in_words = 8 * self.0.as_chunks().0.iter().take_while(is_digits).count();
        in_words + self.0[in_words..].iter().take_while(|byte| byte.is_ascii_digit()).count()
    }

    pub fn take(&mut self, count: usize) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(count);
        self.0 = rest;
        taken
    }

    pub fn digits(&mut self) -> &'a [u8] {
        self.take(self.digits_ahead())
    }

    /// Takes `least` to `most` digits, 18 at the very most, as many as there are.
    pub fn number(&mut self, least: usize, most: usize) -> Option<i64> {
        let count = self.0.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count();
        (count >= least)
            .then(|| self.take(count).iter().fold(0, |n, digit| n * 10 + i64::from(digit - b'0')))
    }

    /// Takes `least` to `most` digits of a second's fraction, and gives nanoseconds.
    pub fn nanos(&mut self, least: usize, most: usize) -> Option<i64> {
        let before = self.0.len();
        let digits = self.number(least, most)?;
        Some(digits * 10i64.pow(9 - (before - self.0.len()) as u32))
    }
}

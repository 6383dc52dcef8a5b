//! Reads SQL text a token at a time, passing over blanks and comments.

use std::ops::Range;

use crate::error::{Result, SchemaError};

pub(crate) fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

#[derive(Clone)]
pub(crate) struct Cursor<'a> {
    text: &'a str,
    /// Always at the start of a token, or at the end of the text.
    position: usize,
    /// The end of the last token taken.
    taken: usize,
    pub strings: Strings,
}

/// What a backslash means in a string.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Strings {
    /// It starts an escape.
    Hive,
    /// As in Trino, it is an ordinary character.
    Standard,
    /// Spark prints backslashes bare. They are taken so where Hive's reading makes no sense: in
    /// `'\N'`, and in `'\'` at the end of a line.
    PrintedBySpark,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut cursor = Self { text, position: 0, taken: 0, strings: Strings::Hive };
        cursor.advance(0);
        cursor
    }

    pub fn position(&self) -> usize {
        self.position
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    /// Takes `length` bytes, then whatever lies before the next token.
    pub fn advance(&mut self, length: usize) {
        self.taken = self.position + length;
        let mut rest = &self.text[self.taken..];
        loop {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            if rest.starts_with("--") {
                rest = rest.trim_start_matches(|c| c != '\n' && c != '\r');
            } else if let Some((_, after)) =
                rest.strip_prefix("/*").and_then(|r| r.split_once("*/"))
            {
                rest = after;
            } else {
                break;
            }
        }
        self.position = self.text.len() - rest.len();
    }

    /// The next token if it is a word, or else the empty string.
    pub fn peek_word(&self) -> &'a str {
        let rest = self.rest();
        &rest[..rest.find(|c| !is_word_char(c)).unwrap_or(rest.len())]
    }

    /// Takes all of the blank-separated words and symbols in `tokens`, in any case, or nothing.
    pub fn eat(&mut self, tokens: &str) -> bool {
        let mut ahead = self.clone();
        for token in tokens.split(' ') {
            let matches = if token.starts_with(is_word_char) {
                ahead.peek_word().eq_ignore_ascii_case(token)
            } else {
                ahead.rest().starts_with(token)
            };
            if !matches {
                return false;
            }
            ahead.advance(token.len());
        }
        *self = ahead;
        true
    }

    pub fn expect(&mut self, tokens: &str) -> Result<()> {
        if self.eat(tokens) { Ok(()) } else { Err(self.expected(&format!("`{tokens}`"))) }
    }

    pub fn expect_end(&self, what: &str) -> Result<()> {
        if self.rest().is_empty() { Ok(()) } else { Err(self.expected(what)) }
    }

    /// Items separated by commas, up to and including `close`.
    pub fn list<T>(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while !self.eat(close) {
            if !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A bare name, or one in backticks or double quotes.
    pub fn name(&mut self) -> Result<String> {
        let start = self.position;
        let name = match self.rest().chars().next() {
            Some(quote @ ('`' | '"')) => crate::defuse::restored(&self.doubled_quotes(quote)?),
            _ if self.peek_word().is_empty() => return Err(self.expected("a name")),
            _ => {
                let word = self.peek_word();
                self.advance(word.len());
                word.to_owned()
            }
        };
        if name.is_empty() {
            return Err(self.error_since(start, "a name cannot be empty"));
        }
        Ok(name)
    }

    /// Text between two `quote`s, in which a doubled quote stands for one.
    fn doubled_quotes(&mut self, quote: char) -> Result<String> {
        let mut text = String::new();
        let mut rest = &self.rest()[1..];
        loop {
            let (piece, after) = rest.split_once(quote).ok_or_else(|| self.unclosed())?;
            text.push_str(piece);
            match after.strip_prefix(quote) {
                Some(more) => {
                    text.push(quote);
                    rest = more;
                }
                None => {
                    self.advance(self.rest().len() - after.len());
                    return Ok(text);
                }
            }
        }
    }

    /// `a.b.c`. Old Hive prints the whole of it inside one pair of backticks.
    pub fn qualified_name(&mut self) -> Result<Vec<String>> {
        let mut parts = Vec::new();
        loop {
            // A script's variable, such as `${db}`, stands for itself.
            let variable = self
                .rest()
                .strip_prefix("${")
                .and_then(|rest| rest.find('}'))
                .map(|end| &self.rest()[..end + 3]);
            let part = variable
                .inspect(|variable| self.advance(variable.len()))
                .map_or_else(|| self.name(), |variable| Ok(variable.to_owned()))?;
            parts.extend(part.split('.').map(str::to_owned));
            if !self.eat(".") {
                return Ok(parts);
            }
        }
    }

    /// Passes over a word, a quoted text, a symbol, or brackets with all that is in them.
    pub fn skip_token(&mut self) {
        let mut depth = 0usize;
        while let Some(first) = self.rest().chars().next() {
            let is_skipped = match first {
                '\'' | '"' => self.string().is_ok(),
                '`' => self.doubled_quotes(first).is_ok(),
                _ => false,
            };
            if !is_skipped {
                self.advance(self.peek_word().len().max(first.len_utf8()));
            }
            depth = (depth + usize::from("([".contains(first)))
                .saturating_sub(")]".contains(first).into());
            if depth == 0 || self.rest().starts_with(';') {
                return;
            }
        }
    }

    /// A string literal, with its escapes decoded. Literals that follow each other are one.
    pub fn string(&mut self) -> Result<String> {
        if self.strings == Strings::Standard {
            return self.standard_string();
        }
        if self.strings == Strings::PrintedBySpark {
            let line = self.rest().lines().next().unwrap_or_default();
            let literal = line.trim_end().trim_end_matches([',', ')', ';']);
            if [r"'\N'", r"'\'"].contains(&literal) {
                self.advance(literal.len());
                return Ok(literal.trim_matches('\'').to_owned());
            }
        }
        let mut text = self.hive_string()?;
        while self.position == self.taken && self.rest().starts_with(['\'', '"']) {
            text += &self.hive_string()?;
        }
        Ok(text)
    }

    /// `'it''s'`, or `U&'\001F'`.
    fn standard_string(&mut self) -> Result<String> {
        let (start, has_escapes) = (self.position, self.eat("u &"));
        let Some(quote @ ('\'' | '"')) = self.rest().chars().next() else {
            return Err(self.expected("a string in quotes"));
        };
        let raw = self.doubled_quotes(quote)?;
        let (mut text, mut rest) = (String::new(), &*raw);
        while let Some((before, escape)) = rest.split_once('\\').filter(|_| has_escapes) {
            let (c, length) = match escape.chars().next() {
                Some('\\') => (Some('\\'), 1),
                Some('+') => (code(escape.get(1..7), 16), 7),
                _ => (code(escape.get(..4), 16), 4),
            };
            text.push_str(before);
            text.push(
                c.ok_or_else(|| self.error_since(start, "this string has a bad Unicode escape"))?,
            );
            rest = &escape[length..];
        }
        Ok(text + rest)
    }

    fn hive_string(&mut self) -> Result<String> {
        let Some(quote @ ('\'' | '"')) = self.rest().chars().next() else {
            return Err(self.expected("a string in quotes"));
        };
        let mut text = String::new();
        let mut chars = self.rest()[1..].chars();
        loop {
            match chars.next().ok_or_else(|| self.unclosed())? {
                '\\' => chars = unescape(chars.as_str(), &mut text).chars(),
                c if c == quote => break,
                c => text.push(c),
            }
        }
        self.advance(self.rest().len() - chars.as_str().len());
        Ok(text)
    }

    pub fn number(&mut self, what: &str, range: std::ops::RangeInclusive<u32>) -> Result<u32> {
        let word = self.peek_word();
        match word.parse() {
            Ok(number) if range.contains(&number) => {
                self.advance(word.len());
                Ok(number)
            }
            _ => Err(self.expected(&format!("{what} from {} to {}", range.start(), range.end()))),
        }
    }

    fn unclosed(&self) -> SchemaError {
        self.error(self.position..self.position + 1, "this quote is never closed")
    }

    /// An error at the next token.
    pub fn expected(&self, what: &str) -> SchemaError {
        let rest = self.rest();
        let length = match rest.chars().next() {
            Some(first) => self.peek_word().len().max(first.len_utf8()),
            None => {
                return self
                    .error(self.taken..self.taken, format!("expected {what}, but the text ends"));
            }
        };
        let message = format!("expected {what}, found `{}`", rest[..length].escape_debug());
        self.error(self.position..self.position + length, message)
    }

    /// An error at the tokens taken since `start`.
    pub fn error_since(&self, start: usize, message: impl Into<String>) -> SchemaError {
        self.error(start..self.taken.max(start), message)
    }

    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> SchemaError {
        SchemaError::new(self.text, span, message)
    }
}

/// The character with this number.
fn code(digits: Option<&str>, radix: u32) -> Option<char> {
    let digits = digits.filter(|digits| digits.chars().all(|c| c.is_digit(radix)))?;
    char::from_u32(u32::from_str_radix(digits, radix).ok()?)
}

/// Decodes what follows a backslash, as `BaseSemanticAnalyzer.unescapeSQLString` does, and
/// returns the text after it.
fn unescape<'a>(escape: &'a str, text: &mut String) -> &'a str {
    if let Some(c) = code(escape.strip_prefix('u').and_then(|hex| hex.get(..4)), 16) {
        text.push(c);
        return &escape[5..];
    }
    if let Some(c) = code(escape.get(..3), 8).filter(char::is_ascii) {
        text.push(c);
        return &escape[3..];
    }
    let mut chars = escape.chars();
    match chars.next() {
        Some('0') => text.push('\0'),
        Some('b') => text.push('\u{8}'),
        Some('t') => text.push('\t'),
        Some('n') => text.push('\n'),
        Some('r') => text.push('\r'),
        Some('Z') => text.push('\u{1a}'),
        Some(c @ ('%' | '_')) => text.extend(['\\', c]),
        other => text.extend(other),
    }
    chars.as_str()
}

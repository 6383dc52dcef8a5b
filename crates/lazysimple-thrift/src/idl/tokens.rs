//! Takes IDL a token at a time, passing over blanks and comments.

use std::ops::Range;

use lazysimple_schema::SchemaError;

pub(super) type Parsed<T> = Result<T, SchemaError>;

pub(super) struct Tokens<'a> {
    text: &'a str,
    /// The next token, which is empty at the end of the text.
    pub span: Range<usize>,
}

fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '.'
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str) -> Parsed<Self> {
        let mut tokens = Self { text, span: 0..0 };
        tokens.take().map(|_| tokens)
    }

    pub fn peek(&self) -> &'a str {
        &self.text[self.span.clone()]
    }

    pub fn take(&mut self) -> Parsed<&'a str> {
        let (taken, mut rest) = (self.peek(), &self.text[self.span.end..]);
        let unclosed = |rest: &str, what: &str| {
            let start = self.text.len() - rest.len();
            SchemaError::new(self.text, start..start + 1, format!("this {what} is never closed"))
        };
        loop {
            rest = rest.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            if rest.starts_with('#') || rest.starts_with("//") {
                rest = rest.trim_start_matches(|c| c != '\n' && c != '\r');
            } else if let Some(comment) = rest.strip_prefix("/*") {
                rest = comment.split_once("*/").ok_or_else(|| unclosed(rest, "comment"))?.1;
            } else {
                break;
            }
        }
        let length = match rest.chars().next() {
            Some(quote @ ('"' | '\'')) => {
                let mut is_escaped = false;
                let closes = |c| {
                    !std::mem::replace(&mut is_escaped, false) && {
                        is_escaped = c == '\\';
                        c == quote
                    }
                };
                rest[1..].find(closes).ok_or_else(|| unclosed(rest, "quote"))? + 2
            }
            Some(first) if is_word_char(first) || first == '-' || first == '+' => {
                let (is_number, mut last) = (!first.is_alphabetic() && first != '_', first);
                let ends = |c| {
                    let is_exponent = is_number && "eE".contains(std::mem::replace(&mut last, c));
                    !(is_word_char(c) || is_exponent && "+-".contains(c))
                };
                rest[1..].find(ends).map_or(rest.len(), |length| length + 1)
            }
            other => other.map_or(0, char::len_utf8),
        };
        let start = self.text.len() - rest.len();
        self.span = start..start + length;
        Ok(taken)
    }

    pub fn eat(&mut self, token: &str) -> Parsed<bool> {
        if self.peek() == token { self.take().map(|_| true) } else { Ok(false) }
    }

    pub fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token)? { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// The optional comma or semicolon after an item.
    pub fn end_item(&mut self) -> Parsed<()> {
        Ok(_ = self.eat(",")? || self.eat(";")?)
    }

    pub fn name(&mut self) -> Parsed<String> {
        match self.peek().starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
            true => self.take().map(str::to_owned),
            false => Err(self.expected("a name")),
        }
    }

    /// The value of the next token, if it is an integer.
    pub fn peek_integer(&self) -> Option<i64> {
        match self.peek().split_once("0x") {
            Some((sign @ ("" | "-" | "+"), digits)) => {
                i64::from_str_radix(&format!("{sign}{digits}"), 16).ok()
            }
            _ => self.peek().parse().ok(),
        }
    }

    pub fn integer<T: TryFrom<i64>>(&mut self, what: &str) -> Parsed<T> {
        let value = self.peek_integer().and_then(|value| value.try_into().ok());
        let value = value.ok_or_else(|| self.expected(what))?;
        self.take().map(|_| value)
    }

    pub fn string(&mut self) -> Parsed<String> {
        if !self.peek().starts_with(['"', '\'']) {
            return Err(self.expected("a string in quotes"));
        }
        let quoted = self.take()?;
        let mut chars = quoted[1..quoted.len() - 1].chars();
        let unescaped = std::iter::from_fn(|| match chars.next()? {
            '\\' => chars.next().map(|c| match c {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            }),
            other => Some(other),
        });
        Ok(unescaped.collect())
    }

    /// Passes over brackets and all that is in them, if they come next.
    pub fn skip_brackets(&mut self, open: &str, close: &str) -> Parsed<()> {
        let mut depth = usize::from(self.eat(open)?);
        while depth > 0 {
            match self.take()? {
                "" => return Err(self.expected(&format!("`{close}`"))),
                token => depth = depth + usize::from(token == open) - usize::from(token == close),
            }
        }
        Ok(())
    }

    pub fn expected(&self, what: &str) -> SchemaError {
        self.error(
            self.span.clone(),
            match self.peek() {
                "" => format!("expected {what}, but the text ends"),
                found => format!("expected {what}, found `{}`", found.escape_debug()),
            },
        )
    }

    pub fn error(&self, span: Range<usize>, message: impl Into<String>) -> SchemaError {
        SchemaError::new(self.text, span, message)
    }
}

//! The one value that says how a table's text is laid out and how strictly to treat it.

use std::sync::Arc;

use crate::cure::Cure;
use crate::error::{Error, ErrorKind, Result};
use crate::input::Terminator;
use crate::loss::{LossKind, Mode, Policy};
use crate::recode::{Charset, FIELD_MARK, Recoding};
use crate::value::{Formats, Zone};

/// Hive's limit, `hive.file.max.footer`.
const MAX_FOOTER_LINES: usize = 100;

/// How many nesting levels have a separator. With an escape character, Hive escapes them all.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub enum Nesting {
    /// 8 levels.
    #[default]
    Standard,
    /// 24 levels: `hive.serialization.extend.nesting.levels`.
    Extended,
    /// 154 levels: `hive.serialization.extend.additional.nesting.levels`.
    Additional,
}

/// How structs, BINARY and floats are written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub enum Dialect {
    /// Hive's own.
    #[default]
    Hive,
    /// That of the Go package `github.com/n1chre/hive`. A struct does not go a level down, so one
    /// in a row is spliced into the row. BINARY is raw, and floats have JavaScript's layout. A NULL
    /// struct, and a struct of several fields in an array, map or union, are refused.
    Flat,
}

/// A table's format, and the policy on losses. The default is Hive's default table, read strictly.
///
/// ```
/// use lazysimple::{LossKind, Options};
///
/// let typed = Options::new().with_field_delimiter(b'\t').with_header_lines(1);
/// let from_hive = Options::from_properties([("field.delim", "9"), ("skip.header.line.count", "1")])?;
/// assert_eq!(typed, from_hive);
///
/// let lenient = typed.with_allowed([LossKind::Precision]);
/// # Ok::<(), lazysimple::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Options {
    pub(crate) delimiters: [u8; 3],
    pub(crate) nesting: Nesting,
    pub(crate) declared_delimiter: DeclaredDelimiter,
    pub(crate) null: Vec<u8>,
    /// Further texts that are read as NULL.
    pub(crate) other_nulls: Vec<Vec<u8>>,
    pub(crate) escape: Option<u8>,
    pub(crate) takes_rest: bool,
    pub(crate) header_lines: u64,
    pub(crate) footer_lines: usize,
    pub(crate) terminator: Terminator,
    pub(crate) timestamp_formats: Arc<Formats>,
    pub(crate) local_zone: Zone,
    pub(crate) local_zone_name: Arc<str>,
    pub(crate) base64: bool,
    pub(crate) dialect: Dialect,
    pub(crate) escapes_line_ends: bool,
    pub(crate) line_delimiter: Option<u8>,
    pub(crate) extended_booleans: bool,
    pub(crate) policy: Policy,
    pub(crate) recoding: Recoding,
    pub(crate) keeps_rejects: bool,
}

/// A `field.delim` of several bytes, of which Hive takes one. It only explains errors, so it plays no
/// part in whether options are equal.
#[derive(Debug, Clone, Default)]
pub(crate) struct DeclaredDelimiter(pub Option<Arc<str>>);

impl PartialEq for DeclaredDelimiter {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Default for Options {
    fn default() -> Self {
        Self {
            delimiters: [1, 2, 3],
            nesting: Nesting::Standard,
            null: b"\\N".to_vec(),
            other_nulls: Vec::new(),
            declared_delimiter: DeclaredDelimiter::default(),
            escape: None,
            takes_rest: false,
            header_lines: 0,
            footer_lines: 0,
            terminator: Terminator::Lines,
            timestamp_formats: Arc::default(),
            local_zone: Zone::UTC,
            local_zone_name: "UTC".into(),
            base64: true,
            dialect: Dialect::Hive,
            escapes_line_ends: false,
            line_delimiter: None,
            extended_booleans: false,
            policy: Policy::default(),
            recoding: Recoding::default(),
            keeps_rejects: false,
        }
    }
}

impl Options {
    /// Hive's default table, read strictly.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the mode. The default is [`Mode::Strict`].
    pub fn with_mode(mut self, mode: Mode) -> Self {
        self.policy.mode = mode;
        self
    }

    /// Allows these kinds of loss in `strict` mode. They are handled as in Hive, and counted.
    pub fn with_allowed(mut self, kinds: impl IntoIterator<Item = LossKind>) -> Self {
        kinds.into_iter().for_each(|kind| self.policy.allow(kind));
        self
    }

    /// Sets the dialect. The default is [`Dialect::Hive`].
    pub fn with_dialect(mut self, dialect: Dialect) -> Self {
        self.dialect = dialect;
        self
    }

    /// Sets the byte between the fields of a row: `field.delim`, by default `\x01`.
    pub fn with_field_delimiter(mut self, delimiter: u8) -> Self {
        (self.delimiters[0], self.recoding.delimiter) = (delimiter, None);
        self.declared_delimiter.0 = None;
        self
    }

    /// Sets a field delimiter of any length, as `MultiDelimitSerDe` has. It is matched from the
    /// left, and no escape protects it.
    pub fn with_multi_delimiter(mut self, delimiter: &str) -> Result<Self> {
        if delimiter.is_empty() {
            return Err(Error::new(ErrorKind::Options, "MultiDelimitSerDe needs a field.delim"));
        }
        (self.delimiters[0], self.recoding.delimiter) = (FIELD_MARK, Some(delimiter.into()));
        self.declared_delimiter.0 = None;
        Ok(self)
    }

    /// Sets the charset of the text, by its Java name: `serialization.encoding`, by default UTF-8.
    pub fn with_encoding(mut self, name: &str) -> Result<Self> {
        self.recoding.charset = Charset::named(name)?.map(Arc::new);
        Ok(self)
    }

    /// Has reading keep the raw records that lost something, for [`Losses::take_rejects`].
    ///
    /// [`Losses::take_rejects`]: crate::Losses::take_rejects
    pub fn with_rejects(mut self, keep: bool) -> Self {
        self.keeps_rejects = keep;
        self
    }

    /// Sets the byte one level down: `collection.delim`, by default `\x02`.
    pub fn with_collection_delimiter(mut self, delimiter: u8) -> Self {
        self.delimiters[1] = delimiter;
        self
    }

    /// Sets the byte two levels down: `mapkey.delim`, by default `\x03`.
    pub fn with_map_key_delimiter(mut self, delimiter: u8) -> Self {
        self.delimiters[2] = delimiter;
        self
    }

    /// Sets how deep types may nest.
    pub fn with_nesting(mut self, nesting: Nesting) -> Self {
        self.nesting = nesting;
        self
    }

    /// Sets the text of NULL: `serialization.null.format`, by default `\N`.
    pub fn with_null(self, marker: impl Into<Vec<u8>>) -> Self {
        self.with_nulls([marker])
    }

    /// Sets several texts that are read as NULL, which Hive cannot do. The first is the one written.
    pub fn with_nulls(mut self, markers: impl IntoIterator<Item = impl Into<Vec<u8>>>) -> Self {
        let mut markers = markers.into_iter().map(Into::into);
        self.null = markers.next().unwrap_or(self.null);
        self.other_nulls = markers.collect();
        self
    }

    /// The cure that makes this text NULL. The markers so far stay, or they would become strings.
    pub fn cure_for_null(&self, marker: &str) -> Cure {
        let earlier = self.nulls().map(|marker| String::from_utf8_lossy(marker).into_owned());
        Cure::Null([marker.to_owned()].into_iter().chain(earlier).collect())
    }

    pub(crate) fn nulls(&self) -> impl Iterator<Item = &Vec<u8>> {
        [&self.null].into_iter().chain(&self.other_nulls)
    }

    /// The escape character.
    pub fn escape(&self) -> Option<u8> {
        self.escape
    }

    /// Whether a line counts as empty. To Hive, its blanks are a field.
    #[inline]
    pub(crate) fn is_blank(&self, line: &[u8]) -> bool {
        let is_blank = |&byte: &u8| matches!(byte, b' ' | b'\t') && byte != self.delimiters[0];
        line.is_empty() || (line.iter().all(is_blank) && !self.is_hive())
    }

    /// Sets the escape character: `escape.delim`. By default there is none.
    pub fn with_escape(mut self, escape: u8) -> Self {
        self.escape = Some(escape);
        self
    }

    /// Makes `hive` mode write CR and LF as escapes, as `strict` mode always does:
    /// `serialization.escape.crlf`. It needs an escape character.
    pub fn with_escaped_line_ends(mut self, escaped: bool) -> Self {
        self.escapes_line_ends = escaped;
        self
    }

    /// Sets the byte written after each row: `line.delim`. As in Hive, reading pays it no heed.
    /// The default is LF, or in `strict` mode the record delimiter if there is one.
    pub fn with_line_delimiter(mut self, delimiter: u8) -> Self {
        self.line_delimiter = Some(delimiter);
        self
    }

    /// Makes the last field of the row, and of every struct, keep any further separators:
    /// `serialization.last.column.takes.rest`.
    pub fn with_last_column_takes_rest(mut self, takes_rest: bool) -> Self {
        self.takes_rest = takes_rest;
        self
    }

    /// Skips the first records of each file: `skip.header.line.count`.
    pub fn with_header_lines(mut self, count: u64) -> Self {
        self.header_lines = count;
        self
    }

    /// Skips the last records of each file: `skip.footer.line.count`, 100 at most.
    pub fn with_footer_lines(mut self, count: usize) -> Result<Self> {
        if count > MAX_FOOTER_LINES {
            let message = format!("a footer has {MAX_FOOTER_LINES} lines at most, not {count}");
            return Err(Error::new(ErrorKind::Options, message));
        }
        self.footer_lines = count;
        Ok(self)
    }

    /// Ends records at this text in place of LF, CR and CRLF: `textinputformat.record.delimiter`.
    pub fn with_record_delimiter(mut self, delimiter: impl AsRef<[u8]>) -> Result<Self> {
        self.terminator = match delimiter.as_ref() {
            [] => return Err(Error::new(ErrorKind::Options, "the record delimiter is empty")),
            [byte] => Terminator::Byte(*byte),
            text => Terminator::Text(text.into()),
        };
        Ok(self)
    }

    /// Sets `timestamp.formats`: `millis`, `iso8601`, `rfc1123` or `java.time` patterns, tried in
    /// order before the default form.
    pub fn with_timestamp_formats(
        mut self,
        formats: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        self.timestamp_formats = Arc::new(Formats::compile(formats)?);
        Ok(self)
    }

    /// Sets the zone of a TIMESTAMP WITH LOCAL TIME ZONE whose text has none:
    /// `hive.local.time.zone`, such as `Europe/Paris` or `+05:30`. The default is UTC.
    pub fn with_local_zone(mut self, zone: &str) -> Result<Self> {
        self.local_zone_name = zone.into();
        self.local_zone = Zone::parse(zone.as_bytes()).ok_or_else(|| {
            let message =
                format!("{zone:?} is not a time zone; give one like Europe/Paris or +05:30");
            Error::new(ErrorKind::Options, message)
        })?;
        Ok(self)
    }

    /// Chooses between base64, the default, and raw bytes for BINARY:
    /// `hive.serialization.decode.binary.as.base64`.
    pub fn with_base64(mut self, base64: bool) -> Self {
        self.base64 = base64;
        self
    }

    /// Makes `hive` mode read `t`, `f`, `1` and `0` as BOOLEAN, as `strict` mode always does:
    /// `hive.lazysimple.extended_boolean_literal`.
    pub fn with_extended_booleans(mut self, extended: bool) -> Self {
        self.extended_booleans = extended;
        self
    }

    /// The mode, and the kinds of loss that it and [`Self::with_allowed`] allow.
    pub fn policy(&self) -> (Mode, Vec<LossKind>) {
        (
            self.policy.mode,
            LossKind::ALL.into_iter().filter(|&kind| self.policy.allows(kind)).collect(),
        )
    }

    /// The dialect.
    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The separator of a nesting level, if these options make that level available.
    #[inline]
    pub fn separator(&self, level: usize) -> Option<u8> {
        let available = match self.nesting {
            Nesting::Standard => 8,
            Nesting::Extended => 24,
            Nesting::Additional => lazysimple_schema::MAX_LEVELS,
        };
        // `LazySerDeParameters.collectSeparators` passes over TAB, LF, FF, CR and ESC.
        let separator = match level {
            0..=2 => self.delimiters[level].into(),
            3..=7 => level + 1,
            8 => 0x0b,
            9..=21 => level + 5,
            22..=25 => level + 6,
            _ => level + 102,
        };
        (level < available).then_some(separator as u8)
    }

    /// The separator of a level that a value needs.
    #[inline]
    pub(crate) fn needed_separator(&self, level: usize) -> Result<u8> {
        self.separator(level).ok_or_else(|| {
            let cure = match level {
                ..24 => "set hive.serialization.extend.nesting.levels=true for 24",
                24..lazysimple_schema::MAX_LEVELS => {
                    "set hive.serialization.extend.additional.nesting.levels=true for 154"
                }
                _ => "Hive has no more",
            };
            Error::new(
                ErrorKind::Schema,
                format!("the type needs more than {level} nesting levels; {cure}"),
            )
        })
    }

    /// The escape character as a container at `level` sees it. A byte that is also the separator
    /// of this level or an outer one has already been taken as that.
    #[inline]
    pub(crate) fn escape_at(&self, level: usize) -> Option<u8> {
        self.escape
            .filter(|_| level > 0 || self.recoding.delimiter.is_none())
            .filter(|&escape| (0..=level).all(|outer| self.separator(outer) != Some(escape)))
    }

    /// Refuses options that contradict each other.
    pub(crate) fn check(&self) -> Result<()> {
        let Recoding { charset, delimiter } = &self.recoding;
        let problem = if self.escape == Some(self.terminator.last_byte()) {
            "the record delimiter cannot end in the escape character"
        } else if delimiter.is_some() && self.takes_rest {
            "MultiDelimitSerDe does not support serialization.last.column.takes.rest"
        } else if delimiter.is_some()
            && (self.nesting == Nesting::Additional
                || !self.delimiters[1..].is_ascii()
                || self.escape.is_some_and(|escape| !escape.is_ascii()))
        {
            "with MultiDelimitSerDe, the other separators and the escape character must be ASCII"
        } else if charset.is_some() && !self.terminator.is_ascii() {
            "with serialization.encoding, textinputformat.record.delimiter must be ASCII"
        } else if charset.as_ref().is_some_and(|charset| charset.is_utf16()) && !self.is_hive() {
            "Hive cuts lines before it converts them, which breaks UTF-16; convert the file to UTF-8"
        } else {
            return Ok(());
        };
        Err(Error::new(ErrorKind::Options, problem))
    }

    #[inline(always)]
    pub(crate) fn is_null(&self, text: &[u8]) -> bool {
        let is_first = match (text, &self.null[..]) {
            ([a, b], [c, d]) => (a == c) & (b == d),
            (text, marker) => text.len() == marker.len() && text == marker,
        };
        is_first || self.other_nulls.iter().any(|marker| marker == text)
    }

    pub(crate) fn reads_base64(&self) -> bool {
        self.base64 && self.dialect == Dialect::Hive
    }

    /// Whatever the property says, `LazySimpleSerDe` writes base64 and `MultiDelimitSerDe` does not.
    pub(crate) fn writes_base64(&self) -> bool {
        if self.is_hive() && self.dialect == Dialect::Hive {
            self.recoding.delimiter.is_none()
        } else {
            self.reads_base64()
        }
    }

    #[inline]
    pub(crate) fn is_hive(&self) -> bool {
        self.policy.mode == Mode::Hive
    }
}

//! Hive's serde, table and job properties, to [`Options`] and back.

use std::collections::{BTreeMap, HashMap};

use lazysimple_schema::{MULTI_DELIMIT_SERDE, SERDE_KEY};

use crate::error::{Error, ErrorKind, Result};
use crate::options::{Nesting, Options};

/// The properties that concern the text.
const KEYS: [&str; 22] = [
    SERDE_KEY,
    "field.delim",
    "serialization.format",
    "collection.delim",
    "colelction.delim",
    "mapkey.delim",
    "escape.delim",
    "line.delim",
    "serialization.null.format",
    "serialization.encoding",
    "serialization.escape.crlf",
    "serialization.last.column.takes.rest",
    "skip.header.line.count",
    "skip.footer.line.count",
    "textinputformat.record.delimiter",
    "timestamp.formats",
    "hive.local.time.zone",
    "hive.lazysimple.extended_boolean_literal",
    "hive.serialization.decode.binary.as.base64",
    "hive.serialization.extend.nesting.levels",
    "hive.serialization.extend.additional.nesting.levels",
    "quote.delim",
];

/// The property of the NULL marker at this position, from 0. Only the first is Hive's.
pub fn null_key(position: usize) -> String {
    match position {
        0 => "serialization.null.format".to_owned(),
        _ => format!("lazysimple.null.format.{}", position + 1),
    }
}

/// The property that `key` seems to be a slip for, if it is not one itself.
///
/// ```
/// use lazysimple::driver::property_meant_by;
///
/// assert_eq!(property_meant_by("field.delimiter"), Some("field.delim"));
/// assert_eq!(property_meant_by("transient_lastDdlTime"), None);
/// ```
pub fn property_meant_by(key: &str) -> Option<&'static str> {
    if KEYS.contains(&key) || key.len() > 64 {
        return None;
    }
    let key = key.trim().to_lowercase().replace(['_', '-'], ".");
    let is_near = |known: &&str| {
        let is_cut = key.matches('.').count() > 1 && known.starts_with(&key);
        is_cut || key.starts_with(known) || strsim::damerau_levenshtein(&key, known) <= 2
    };
    KEYS.into_iter().filter(is_near).min_by_key(|known| strsim::damerau_levenshtein(&key, known))
}

impl Options {
    /// Options from Hive's properties, given as raw text without DDL escapes. Of equal keys the
    /// last counts. Properties that do not concern the text are passed over.
    pub fn from_properties<K: AsRef<str>, V: AsRef<str>>(
        properties: impl IntoIterator<Item = (K, V)>,
    ) -> Result<Self> {
        let pairs: Vec<_> = properties.into_iter().collect();
        let map: HashMap<_, _> = pairs.iter().map(|(k, v)| (k.as_ref(), v.as_ref())).collect();
        let get = |key: &str| map.get(key).copied();
        let flag = |key| get(key).is_some_and(|value| value.eq_ignore_ascii_case("true"));
        let count = |key| {
            get(key).map_or(Ok(0), |value| {
                value.parse::<u32>().map_err(|_| {
                    Error::new(ErrorKind::Options, format!("{key} must be a count, not {value:?}"))
                })
            })
        };
        let byte = |keys: &[&str], default| {
            keys.iter().find_map(|key| get(key)).map_or(default, |text| byte_value(text, default))
        };

        let mut options = Self::new()
            .with_field_delimiter(byte(&["field.delim", "serialization.format"], 1))
            // Hive 2 misspelt the key, and its tables still carry that spelling.
            .with_collection_delimiter(byte(&["collection.delim", "colelction.delim"], 2))
            .with_map_key_delimiter(byte(&["mapkey.delim"], 3))
            .with_last_column_takes_rest(flag("serialization.last.column.takes.rest"))
            .with_escaped_line_ends(flag("serialization.escape.crlf"))
            .with_extended_booleans(flag("hive.lazysimple.extended_boolean_literal"))
            .with_header_lines(count("skip.header.line.count")?.into())
            .with_footer_lines(count("skip.footer.line.count")? as usize)?;
        if flag("hive.serialization.extend.additional.nesting.levels") {
            options = options.with_nesting(Nesting::Additional);
        } else if flag("hive.serialization.extend.nesting.levels") {
            options = options.with_nesting(Nesting::Extended);
        }
        if let Some(escape) = get("escape.delim") {
            options = options.with_escape(byte_value(escape, b'\\'));
        }
        if let Some(delimiter) = get("line.delim") {
            options = options.with_line_delimiter(byte_value(delimiter, b'\n'));
        }
        options = options.with_nulls((0..).map_while(|position| get(&null_key(position))));
        let is_several_bytes = |text: &&str| text.len() > 1 && text.parse::<i8>().is_err();
        options.declared_delimiter.0 = get("field.delim").filter(is_several_bytes).map(Into::into);
        if let Some(base64) = get("hive.serialization.decode.binary.as.base64") {
            options = options.with_base64(base64.eq_ignore_ascii_case("true"));
        }
        if let Some(delimiter) = get("textinputformat.record.delimiter") {
            options = options.with_record_delimiter(delimiter)?;
        }
        if let Some(formats) = get("timestamp.formats") {
            options = options.with_timestamp_formats(split_formats(formats))?;
        }
        // `LOCAL` is Hive's default, the JVM's zone. Results here never depend on the machine.
        if let Some(zone) = get("hive.local.time.zone")
            .filter(|zone| !zone.is_empty() && !zone.eq_ignore_ascii_case("local"))
        {
            options = options.with_local_zone(zone)?;
        }
        if let Some(charset) = get("serialization.encoding") {
            options = options.with_encoding(charset)?;
        }
        match get(SERDE_KEY).map(|class| class.rsplit('.').next().unwrap_or(class)) {
            None | Some("LazySimpleSerDe") => {}
            Some("MultiDelimitSerDe") => {
                options = options.with_multi_delimiter(get("field.delim").unwrap_or_default())?
            }
            Some(other) => {
                return Err(Error::new(
                    ErrorKind::Options,
                    format!("{SERDE_KEY} {other:?} is not supported"),
                ));
            }
        }
        Ok(options)
    }

    /// The properties that make Hive read this text. The dialect and the policy are not among them.
    pub fn properties(&self) -> BTreeMap<String, String> {
        // A digit would be taken for a number, and only a number can say a byte above 127.
        let byte = |byte: u8| {
            if byte.is_ascii() && !byte.is_ascii_digit() {
                char::from(byte).to_string()
            } else {
                (byte as i8).to_string()
            }
        };
        let flag = |is_on: bool| is_on.then(|| "true".to_owned());
        let count = |count: u64| (count > 0).then(|| count.to_string());
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let (multi, formats) =
            (self.recoding.delimiter.as_deref(), self.timestamp_formats.sources());
        let properties = [
            (SERDE_KEY, multi.map(|_| MULTI_DELIMIT_SERDE.to_owned())),
            ("field.delim", Some(multi.map_or_else(|| byte(self.delimiters[0]), str::to_owned))),
            ("collection.delim", Some(byte(self.delimiters[1]))),
            ("colelction.delim", (self.delimiters[1] != 2).then(|| byte(self.delimiters[1]))),
            ("mapkey.delim", Some(byte(self.delimiters[2]))),
            ("escape.delim", self.escape.map(byte)),
            // Hive 2 reads escaped line ends only if it would write them.
            (
                "serialization.escape.crlf",
                flag(self.escape.is_some() && (self.escapes_line_ends || !self.is_hive())),
            ),
            ("line.delim", self.line_delimiter.filter(|&delimiter| delimiter != b'\n').map(byte)),
            ("textinputformat.record.delimiter", self.terminator.custom().map(text)),
            (
                "serialization.encoding",
                self.recoding.charset.as_ref().map(|charset| charset.name.to_string()),
            ),
            ("serialization.last.column.takes.rest", flag(self.takes_rest)),
            ("skip.header.line.count", count(self.header_lines)),
            ("skip.footer.line.count", count(self.footer_lines as u64)),
            (
                "timestamp.formats",
                (!formats.is_empty()).then(|| {
                    formats
                        .iter()
                        .map(|format| format.replace(',', "\\,"))
                        .collect::<Vec<_>>()
                        .join(",")
                }),
            ),
            (
                "hive.local.time.zone",
                (&*self.local_zone_name != "UTC").then(|| self.local_zone_name.to_string()),
            ),
            (
                "hive.serialization.decode.binary.as.base64",
                (!self.base64).then(|| "false".to_owned()),
            ),
            ("hive.lazysimple.extended_boolean_literal", flag(self.extended_booleans)),
            ("hive.serialization.extend.nesting.levels", flag(self.nesting == Nesting::Extended)),
            (
                "hive.serialization.extend.additional.nesting.levels",
                flag(self.nesting == Nesting::Additional),
            ),
        ];
        let set = properties.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
        let nulls = self.nulls().enumerate().map(|(at, marker)| (null_key(at), text(marker)));
        set.chain(nulls).collect()
    }
}

/// `LazyUtils.getByte`: a number from -128 to 127, or else the low byte of the first character.
pub(crate) fn byte_value(text: &str, default: u8) -> u8 {
    match text.parse::<i8>() {
        Ok(number) => number as u8,
        Err(_) => text.encode_utf16().next().map_or(default, |unit| unit as u8),
    }
}

/// Splits at commas, where `\,` is a comma inside a pattern.
fn split_formats(list: &str) -> Vec<String> {
    let mut formats: Vec<String> = Vec::new();
    for piece in list.split(',') {
        match formats.last_mut() {
            Some(last) if last.ends_with('\\') => {
                last.pop();
                last.push(',');
                last.push_str(piece);
            }
            _ => formats.push(piece.to_owned()),
        }
    }
    formats.retain(|format| !format.is_empty());
    formats
}

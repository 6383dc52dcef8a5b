//! Partition values in the names of directories, both ways.

use std::fmt::Write;

use arrow_array::{ArrayRef, new_empty_array, new_null_array};
use arrow_schema::{Field, Fields};
use lazysimple::{Cure, LossKind, Losses, Options};

use crate::error::{Error, Result};

/// The text of a NULL value.
pub(crate) const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The name of one directory, `key=value`, without escapes.
#[derive(Debug, PartialEq)]
pub(crate) struct Level {
    /// In lower case.
    pub key: String,
    pub value: String,
}

impl Level {
    pub fn parse(name: &str) -> Option<Self> {
        let (key, value) = name.split_once('=')?;
        (!key.is_empty())
            .then(|| Self { key: unescape(key).to_lowercase(), value: unescape(value) })
    }

    pub fn is_of(&self, key: &Field) -> bool {
        self.key == key.name().to_lowercase()
    }
}

/// `FileUtils.escapePathName`. Nothing that it gives can leave its directory.
fn escape(text: &str, name: &mut String) {
    for c in text.chars() {
        if c.is_ascii_control() || "\"#%'*/:=?[\\]^{".contains(c) {
            let _ = write!(name, "%{:02X}", c as u8);
        } else {
            name.push(c);
        }
    }
}

/// Each `%XX` is a byte, and any other `%` is itself.
///
/// Hive escapes only ASCII, and other engines also the bytes of UTF-8. A byte that is not part of
/// UTF-8 is a character, as it is to Hive.
pub(crate) fn unescape(name: &str) -> String {
    let mut pieces = name.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let digits = piece.get(..2).filter(|digits| !digits.starts_with('+'));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(piece.as_bytes())),
        }
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().iter().map(|&byte| char::from(byte)));
    }
    text
}

/// Whether Hadoop passes over a file or a directory of this name.
pub(crate) fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.'])
}

/// Adds a level to a directory's path.
pub(crate) fn push_level(path: &mut String, key: &Field, text: &str) {
    if !path.is_empty() {
        path.push('/');
    }
    let mut key = &*key.name().to_lowercase();
    // Engines would pass over the directory. They undo the escape.
    if is_hidden(key) {
        let _ = write!(path, "%{:02X}", key.as_bytes()[0]);
        key = &key[1..];
    }
    escape(key, path);
    path.push('=');
    escape(text, path);
}

/// `directory/name`, where the directory may be the root.
pub(crate) fn join(directory: &str, name: &str) -> String {
    if directory.is_empty() || name.is_empty() {
        return format!("{directory}{name}");
    }
    format!("{directory}/{name}")
}

/// The text that one of these directories, from the table's own down, gives `key`, and which does.
pub(crate) fn find_text(key: &Field, names: &[&str]) -> Option<(usize, String)> {
    let named = names.iter().enumerate().rev().find_map(|(depth, name)| {
        Level::parse(name).filter(|level| level.is_of(key)).map(|level| (depth, level.value))
    });
    named.or_else(|| {
        let depth = glue_depth(key)?;
        Some((depth, unescape(names.get(depth)?)))
    })
}

/// Glue's crawler numbers the directories that have no key.
pub(crate) fn glue_depth(key: &Field) -> Option<usize> {
    key.name().to_lowercase().strip_prefix("partition_")?.parse().ok()
}

/// One spelling for all texts of an integer, such as `07` and `7`. Other texts stay as they are.
pub(crate) fn plain_text(key: &Field, text: &str) -> String {
    match text.parse::<i128>() {
        Ok(number) if key.data_type().is_integer() => number.to_string(),
        _ => text.to_owned(),
    }
}

/// [`plain_text`] of a value for each key.
pub(crate) fn plain_texts(keys: &Fields, texts: &[String]) -> Vec<String> {
    keys.iter().zip(texts).map(|(key, text)| plain_text(key, text)).collect()
}

/// An array of the one value.
pub(crate) fn value(
    key: &Field,
    text: &str,
    options: &Options,
    losses: &mut Losses,
) -> lazysimple::Result<ArrayRef> {
    if text == NULL {
        return Ok(new_null_array(key.data_type(), 1));
    }
    options.parse_value(text, key, losses)
}

/// An array of the values. An error comes with the position of its text.
pub(crate) fn values(
    key: &Field,
    texts: &[&str],
    options: &Options,
    losses: &mut Losses,
) -> Result<ArrayRef, (usize, lazysimple::Error)> {
    let mut pieces = vec![new_empty_array(key.data_type())];
    let mut position = 0;
    for run in texts.chunk_by(|left, right| *left != NULL && *right != NULL) {
        match options.parse_plain_values(run, key) {
            Some(values) if run[0] != NULL => pieces.push(values),
            _ => {
                for (offset, text) in run.iter().enumerate() {
                    let parsed = value(key, text, options, losses);
                    pieces.push(parsed.map_err(|error| (position + offset, error))?);
                }
            }
        }
        position += run.len();
    }
    let pieces: Vec<_> = pieces.iter().map(|piece| &**piece).collect();
    Ok(arrow_select::concat::concat(&pieces).expect("they have the key's type"))
}

/// The text in a directory's name for a value that prints as `printed`. One that would be read back
/// as NULL is an error, or else adds `count` to `losses`.
pub(crate) fn text_to_write<'a>(
    key: &Field,
    printed: Option<&'a str>,
    options: &Options,
    count: u64,
    losses: &mut Losses,
) -> Result<&'a str> {
    let Some(text @ ("" | NULL)) = printed else { return Ok(printed.unwrap_or(NULL)) };
    if !options.policy().1.contains(&LossKind::Ambiguous) {
        let name = key.name();
        let cause =
            format!("the partition key {name} is {text:?}, which would be read back as NULL");
        return Err(Error::layout(cause).with_cure(Cure::Allow(LossKind::Ambiguous)));
    }
    losses.add_count(key.name(), LossKind::Ambiguous, count);
    Ok(NULL)
}

/// What to tell the user about keys whose directories get an escape that they did not have.
pub(crate) fn notices_of_hidden_keys(keys: &Fields) -> impl Iterator<Item = String> {
    keys.iter().filter(|key| is_hidden(key.name())).map(|key| {
        let mut name = String::new();
        push_level(&mut name, key, "VALUE");
        format!("engines pass over a directory named {}=VALUE, so it is named {name}", key.name())
    })
}

#[cfg(test)]
mod tests {
    use arrow_schema::DataType;

    use super::*;

    #[test]
    fn escapes_are_undone_as_each_engine_meant_them() {
        for (name, text) in [
            ("a%2Fb", "a/b"),
            ("50%25", "50%"),
            ("%2541", "%41"),
            ("M%C3%BCnchen", "München"),
            ("M%FCnchen", "München"),
            ("100%", "100%"),
            ("%+1%zz", "%+1%zz"),
        ] {
            assert_eq!(unescape(name), text);
        }
    }

    #[test]
    fn no_directory_is_hidden_or_leaves_its_parent() {
        let mut path = String::new();
        push_level(&mut path, &Field::new("_Day", DataType::Utf8, true), "../x");
        assert_eq!(path, "%5Fday=..%2Fx");
        assert_eq!(Level::parse(&path), Some(Level { key: "_day".into(), value: "../x".into() }));
    }
}

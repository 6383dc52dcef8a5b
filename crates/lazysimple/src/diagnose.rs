//! Says why a row has the wrong shape, and what the file seems to be.

use crate::error::{Error, ErrorKind, Printable, quote};
use crate::flaw::Flaw;
use crate::input::{FirstRow, fields};
use crate::loss::LossKind;
use crate::options::Options;

fn count(number: usize) -> String {
    format!("{number} field{}", if number == 1 { "" } else { "s" })
}

/// The error for a row whose count of fields is not the first row's.
pub(crate) fn ragged(
    row: &[u8],
    first: Option<&FirstRow>,
    columns: usize,
    options: &Options,
) -> Error {
    let found = count(fields(row, options).count());
    let this_row = format!("this row: {}", quote(&options.recoding.with_delimiters(row)));
    let error = |message| Error::new(Flaw::Ragged.kind(), message).with_text(row);
    match first.filter(|first| first.fields > 1 || columns == 1) {
        Some(first) => error(format!("the row has {found}, but the first row has {}", first.fields)).with_notes([
            format!("line {}: {}", first.line, quote(&options.recoding.with_delimiters(&first.text))),
            this_row,
            "a line break or a delimiter inside a string breaks a row like this; either row may be the broken one".to_owned(),
        ]),
        None => error(format!("the row has {found}, but the table has {columns} columns")).with_notes([this_row]),
    }
}

/// Whether a row is the column names.
pub(crate) fn is_header<'a>(
    row: &[u8],
    names: impl ExactSizeIterator<Item = &'a str>,
    options: &Options,
) -> bool {
    let is_name = |(text, name): (&[u8], &str)| {
        let text = text.trim_ascii();
        let text =
            text.strip_prefix(b"\"").and_then(|text| text.strip_suffix(b"\"")).unwrap_or(text);
        str::from_utf8(text).is_ok_and(|text| text.to_lowercase() == name.to_lowercase())
    };
    names.len() > 0
        && fields(row, options).nth(names.len().min(2) - 1).is_some()
        && fields(row, options).zip(names).all(is_name)
}

/// The error for a first row that is the column names.
pub(crate) fn header<'a>(
    first: &FirstRow,
    names: impl ExactSizeIterator<Item = &'a str>,
    options: &Options,
) -> Option<Error> {
    (!options.policy.allows(LossKind::Invalid) && is_header(&first.text, names, options)).then(
        || {
            Error::new(
                ErrorKind::Header,
                format!("the first row is the column names: {}", quote(&first.text)),
            )
            .with_text(&first.text)
            .with_notes([format!("`--skip-header {}` skips it", first.line)])
        },
    )
}

/// The likely cause of an error in the first row, which is more often the options than the data.
pub(crate) fn first_row_hint(
    first: &FirstRow,
    flaw: Flaw,
    columns: usize,
    options: &Options,
) -> Option<String> {
    let other_format = match first.text[..] {
        [b'O', b'R', b'C'] | [b'O', b'R', b'C', ..=0x1f, ..] => Some("ORC"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => {
            Some("UTF-16, in which Hive cannot find line ends; save it as UTF-8")
        }
        _ => None,
    };
    if let Some(format) = other_format {
        return Some(format!("the file seems to be {format}"));
    }
    if first.fields == 1 && columns > 1 {
        return Some(match first.other_delimiter(columns) {
            Some(byte) => format!(
                "the file seems to use another delimiter: try `--delimiter '{}'`",
                Printable(&[byte])
            ),
            None => format!("if the line is a title, `--skip-header {}` skips it", first.line),
        });
    }
    let is_quoted = |field: &[u8]| field.starts_with(b"\"");
    if fields(&first.text, options).any(is_quoted) {
        return Some(
            "the file seems to be quoted CSV; in Hive's text format, quotes are data".to_owned(),
        );
    }
    matches!(flaw, Flaw::Unparsable | Flaw::NotTimestamp)
        .then(|| format!("if the line is a header, `--skip-header {}` skips it", first.line))
}

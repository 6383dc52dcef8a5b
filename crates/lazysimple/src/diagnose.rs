//! Says why a row has the wrong shape, and what the file seems to be.

use crate::error::{Error, ErrorKind, Printable, quote};
use crate::flaw::Flaw;
use crate::input::{FirstRow, fields};
use crate::loss::LossKind;
use crate::options::Options;

fn count(number: usize) -> String {
    format!("{number} field{}", if number == 1 { "" } else { "s" })
}

pub(crate) const QUOTED: &str =
    "the file seems to be quoted CSV; in Hive's text format, quotes are data";

/// What a file that starts with these bytes is, if it is plainly not text that `options` can read.
pub(crate) fn other_format(start: &[u8], options: &Options) -> Option<&'static str> {
    // Hive does make rows of it.
    let utf16 = (!options.is_hive() && is_utf16(start, options))
        .then_some("UTF-16, in which Hive cannot find line ends; save it as UTF-8");
    crate::codec::recognise(start).or(utf16)
}

/// Whether the bytes start as UTF-16 does, where `options` have no other use for zeros.
pub(crate) fn is_utf16(start: &[u8], options: &Options) -> bool {
    let is_text = |byte: u8| matches!(byte, 1 | b'\t' | b' '..=b'~');
    let has_zeros = match *start {
        [0xff, 0xfe, _, 0, ..] | [0xfe, 0xff, 0, _, ..] => true,
        [a, 0, b, 0, c, 0, d, 0, ..] | [0, a, 0, b, 0, c, 0, d, ..] => {
            [a, b, c, d].into_iter().all(is_text)
        }
        _ => false,
    };
    let expects_zeros = || {
        options.recoding.charset.as_ref().is_some_and(|charset| charset.is_utf16())
            || options.recoding.delimiter.as_ref().is_some_and(|text| text.contains('\0'))
            || options.terminator.custom().is_some_and(|text| text.contains(&0))
            || options.delimiters.contains(&0)
            || !options.reads_base64()
    };
    has_zeros && !expects_zeros()
}

pub(crate) fn is_json(row: &[u8]) -> bool {
    row.starts_with(b"{\"") && row.ends_with(b"}")
}

/// Whether a field of the row opens a quote, as in CSV.
pub(crate) fn has_quotes(row: &[u8], options: &Options) -> bool {
    fields(row, options).any(|field| field.starts_with(b"\""))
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
    let cause = match !row.is_empty() && row.iter().all(|&byte| byte == b' ') {
        true => "the line has only blanks, and those are a field; only an empty line is skipped",
        false => {
            "a line break or a delimiter inside a string breaks a row like this; either row may be the broken one"
        }
    };
    let is_quoted = |row| has_quotes(row, options) && !is_json(row);
    let hint =
        (is_quoted(row) || first.is_some_and(|first| is_quoted(&first.text))).then_some(QUOTED);
    let error = match first.filter(|first| first.fields > 1 || columns == 1) {
        Some(first) => {
            error(format!("the row has {found}, but the first row has {}", first.fields))
                .with_notes([
                    format!(
                        "line {}: {}",
                        first.line,
                        quote(&options.recoding.with_delimiters(&first.text))
                    ),
                    this_row,
                    cause.to_owned(),
                ])
        }
        None => error(format!("the row has {found}, but the table has {columns} columns"))
            .with_notes([this_row]),
    };
    error.with_notes(hint)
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
    // In a table of one column, the blank lines before it are rows.
    let is_first = names.len() > 1 || first.line == options.header_lines + 1;
    let is_strict = !options.policy.allows(LossKind::Invalid);
    (is_strict && is_first && is_header(&first.text, names, options)).then(|| {
        Error::new(
            ErrorKind::Header,
            format!("the first row is the column names: {}", quote(&first.text)),
        )
        .with_text(&first.text)
        .with_notes([format!("`--skip-header {}` skips it", first.line)])
    })
}

/// The likely cause of an error in the first row, which is more often the options than the data.
pub(crate) fn first_row_hint(
    first: &FirstRow,
    flaw: Flaw,
    columns: usize,
    options: &Options,
) -> Option<String> {
    if is_json(&first.text) {
        return Some("the file seems to be JSON lines, which is not Hive's text format".to_owned());
    }
    if let Some(byte) = first.other_delimiter(columns) {
        let cure = format!("try `--delimiter '{}'`", Printable(&[byte]));
        return Some(format!("the file seems to use another delimiter: {cure}"));
    }
    if first.fields == 1 && columns > 1 {
        return Some(format!("if the line is a title, `--skip-header {}` skips it", first.line));
    }
    if has_quotes(&first.text, options) {
        return (flaw != Flaw::Ragged).then(|| QUOTED.to_owned());
    }
    let has_number =
        fields(&first.text, options).any(|field| field.first().is_some_and(u8::is_ascii_digit));
    (matches!(flaw, Flaw::Unparsable | Flaw::NotTimestamp) && !has_number)
        .then(|| format!("if the line is a header, `--skip-header {}` skips it", first.line))
}

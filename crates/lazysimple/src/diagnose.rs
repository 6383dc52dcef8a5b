//! Says why a row has the wrong shape, and what the file seems to be.

use arrow_schema::TimeUnit;
use foldhash::HashMap;

use crate::cure::Cure;
use crate::error::{Error, ErrorKind, quote};
use crate::flaw::Flaw;
use crate::input::{FirstRow, fields};
use crate::loss::LossKind;
use crate::options::Options;
use crate::value::timestamp;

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
    if memchr::memchr(0, &start[..start.len().min(4096)]).is_none() {
        return false;
    }
    let has_zeros = match *start {
        [0xff, 0xfe, _, 0, ..] | [0xfe, 0xff, 0, _, ..] => true,
        [a, 0, b, 0, c, 0, d, 0, ..] | [0, a, 0, b, 0, c, 0, d, ..] => {
            [a, b, c, d].into_iter().all(is_text)
        }
        _ => [u16::from_le_bytes, u16::from_be_bytes]
            .iter()
            .any(|&unit| has_wide_marks(start, unit, options)),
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

/// Whether the delimiters and line ends are units of two bytes, as they are in UTF-16 of any script.
fn has_wide_marks(start: &[u8], unit: fn([u8; 2]) -> u16, options: &Options) -> bool {
    let start = &start[..start.len().min(4096)];
    let marks = [options.delimiters[0], b'\n'];
    let units = start.as_chunks().0.iter().map(|&pair| unit(pair));
    let wide = units.clone().filter(|unit| marks.map(u16::from).contains(unit)).count();
    let all = start.iter().filter(|byte| marks.contains(byte)).count();
    wide >= 2 && 2 * wide > all && units.into_iter().all(|unit| unit != 0)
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
    let cause = "a line break or a delimiter inside a string breaks a row like this; either row may be the broken one";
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

/// A header's field in lower case, without blanks and quotes.
fn as_name(field: &[u8]) -> Option<String> {
    let text = str::from_utf8(field.trim_ascii()).ok()?;
    Some(
        text.strip_prefix('"')
            .and_then(|text| text.strip_suffix('"'))
            .unwrap_or(text)
            .to_lowercase(),
    )
}

/// Whether a row is the column names.
pub(crate) fn is_header<'a>(
    row: &[u8],
    names: impl ExactSizeIterator<Item = &'a str>,
    options: &Options,
) -> bool {
    let is_name = |(text, name): (&[u8], &str)| as_name(text) == Some(name.to_lowercase());
    names.len() > 0
        && fields(row, options).nth(names.len().min(2) - 1).is_some()
        && fields(row, options).zip(names).all(is_name)
}

/// What a file's first lines show to be wrong with the options, though its rows may well parse.
pub(crate) fn head_error<'a>(
    first: &FirstRow,
    names: impl ExactSizeIterator<Item = &'a str> + Clone,
    options: &Options,
) -> Option<Error> {
    if options.is_hive() {
        return None;
    }
    cut_delimiter(first, names.len(), options)
        .or_else(|| unheeded_line_end(first, names.len(), options))
        .or_else(|| other_order(first, names.clone(), options))
        .or_else(|| header(first, names, options))
}

/// The error for a first row that is the column names.
fn header<'a>(
    first: &FirstRow,
    names: impl ExactSizeIterator<Item = &'a str>,
    options: &Options,
) -> Option<Error> {
    // In a table of one column, the blank lines before it are rows.
    let is_first = names.len() > 1 || first.line == options.header_lines + 1;
    let is_strict = !options.policy.allows(LossKind::Invalid);
    (is_strict && is_first && is_header(&first.text, names, options)).then(|| {
        let cause = format!("the first row is the column names: {}", quote(&first.text));
        let error = Error::new(ErrorKind::Header, cause).with_text(&first.text);
        error.with_cures([Cure::SkipHeader(first.line)])
    })
}

/// The error for a header that names the columns in another order than the schema.
fn other_order<'a>(
    first: &FirstRow,
    names: impl Iterator<Item = &'a str>,
    options: &Options,
) -> Option<Error> {
    let line = first.header.as_ref().unwrap_or(&first.text);
    let mut headings = Vec::new();
    for field in fields(line, options) {
        // A row of data may hold a name or two by chance, but nothing else.
        let heading = as_name(field).filter(|name| name.starts_with(char::is_alphabetic));
        if heading.is_none() && first.header.is_none() {
            return None;
        }
        headings.push(heading);
    }
    let places: HashMap<_, _> =
        names.enumerate().map(|(at, name)| (name.to_lowercase(), at)).collect();
    let named: Vec<_> = headings.iter().map(|heading| places.get(heading.as_ref()?)).collect();
    let misplaced = named.iter().enumerate().filter(|(at, place)| place.is_some_and(|it| it != at));
    let is_header =
        first.header.is_some() || (named.len() > 1 && named.iter().all(Option::is_some));
    (is_header && misplaced.count() > 0).then(|| {
        let cause =
            format!("the header has the columns in another order than the schema: {}", quote(line));
        let note = "columns are matched by position, so list them in the header's order";
        Error::new(ErrorKind::Header, cause).with_notes([note]).with_cures([Cure::HiveMode])
    })
}

/// The error for a row that has all of a declared delimiter, of which Hive takes one byte.
fn cut_delimiter(first: &FirstRow, columns: usize, options: &Options) -> Option<Error> {
    let declared = options.declared_delimiter.0.as_deref()?;
    let pieces = memchr::memmem::find_iter(&first.text, declared).count() + 1;
    // An empty field puts two `|` side by side too.
    let fits_when_cut_at_one_byte = first.fields == columns && pieces != columns;
    (pieces > 1 && !fits_when_cut_at_one_byte).then(|| {
        let taken = options.delimiters[0];
        let cause = format!(
            "the row has the delimiter {}, but Hive cuts at only {} of it, and leaves the rest in the values",
            quote(declared.as_bytes()),
            quote(&[taken])
        );
        Error::new(ErrorKind::Format, cause).with_cures([Cure::Delimiter(declared.into()), Cure::HiveMode])
    })
}

/// The error for rows that end as `line.delim` says, which Hive heeds only on writing.
fn unheeded_line_end(first: &FirstRow, columns: usize, options: &Options) -> Option<Error> {
    let end = options.line_delimiter.filter(|end| end.is_ascii() && !b"\r\n".contains(end))?;
    let has_rows =
        first.text.ends_with(&[end]) || (first.text.contains(&end) && first.fields > columns);
    (options.terminator.custom().is_none() && has_rows).then(|| {
        let cause = format!(
            "rows are declared to end in {}, but Hive reads on to a line break",
            quote(&[end])
        );
        let cure = Cure::property("textinputformat.record.delimiter", char::from(end));
        Error::new(ErrorKind::Format, cause).with_cures([cure, Cure::HiveMode])
    })
}

/// Adds the likely cause of an error in the first row, which is more often the options than the data.
pub(crate) fn explain_first_row(
    error: Error,
    first: &FirstRow,
    flaw: Flaw,
    columns: usize,
    options: &Options,
) -> Error {
    let skip = [Cure::SkipHeader(first.line)];
    if is_json(&first.text) {
        let note = "the file seems to be JSON lines, which is not Hive's text format";
        return error.with_notes([note]).without_cures();
    }
    if let Some(byte) = first.other_delimiter(columns) {
        let error = error.with_notes(["the file seems to use another delimiter"]);
        return error.without_cures().with_cures([Cure::Delimiter(vec![byte])]);
    }
    if first.fields == 1 && columns > 1 {
        return error.with_notes(["the line may be a title"]).with_cures(skip);
    }
    if has_quotes(&first.text, options) {
        return error.with_notes((flaw != Flaw::Ragged).then_some(QUOTED));
    }
    let has_number =
        fields(&first.text, options).any(|field| field.first().is_some_and(u8::is_ascii_digit));
    if matches!(flaw, Flaw::Unparsable | Flaw::NotTimestamp) && !has_number {
        return error.with_notes(["the line may be a header"]).with_cures(skip);
    }
    error
}

/// The cure for a row whose every other field is empty, as `a||b` is when cut at `|`.
pub(crate) fn doubled_delimiter(
    first: &FirstRow,
    columns: usize,
    options: &Options,
) -> Option<Cure> {
    let delimiter = options.delimiters[0];
    let has_gaps = fields(&first.text, options).skip(1).step_by(2).all(<[u8]>::is_empty);
    let is_doubled =
        columns > 1 && first.fields == 2 * columns - 1 && has_gaps && delimiter.is_ascii_graphic();
    is_doubled.then(|| Cure::Delimiter(vec![delimiter; 2]))
}

/// The option under which a value that did not parse would, if there is one.
pub(crate) fn cure_of_value(text: &[u8], flaw: Flaw, options: &Options) -> Option<Cure> {
    const NULL_WORDS: [&str; 9] = ["-", "?", "null", "(null)", "none", "na", "n/a", r"\n", r"\\n"];
    if !matches!(flaw, Flaw::Unparsable | Flaw::NotTimestamp) {
        return None;
    }
    let word = str::from_utf8(text).ok()?;
    if NULL_WORDS.iter().any(|null| null.eq_ignore_ascii_case(word)) {
        return Some(options.cure_for_null(word));
    }
    let reads_it = |format: &&str| {
        let options = options.clone().with_timestamp_formats([format]);
        options.is_ok_and(|it| {
            timestamp::parse(text, TimeUnit::Microsecond, false, &it).flaw.is_none()
        })
    };
    // Milliseconds have 12 or 13 digits. Fewer are more likely seconds, and 14 are yyyyMMddHHmmss.
    let is_other_number = text.iter().all(u8::is_ascii_digit) && !(12..=13).contains(&text.len());
    if flaw != Flaw::NotTimestamp || is_other_number {
        return None;
    }
    let format = ["millis", "iso8601", "rfc1123"].into_iter().find(reads_it)?;
    let earlier = options.properties().remove("timestamp.formats");
    let formats = earlier.map_or(format.to_owned(), |earlier| format!("{earlier},{format}"));
    Some(Cure::property("timestamp.formats", formats))
}

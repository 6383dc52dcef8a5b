//! The signs that a table is read with the wrong options. `check` and `convert` both look for them.

use arrow_array::cast::AsArray;
use arrow_array::{Array, RecordBatch};
use arrow_schema::Schema;
use lazysimple::driver::{Chunk, FirstRow};
use lazysimple::{Cure, ErrorKind, FrontEnd, LossKind, Losses, Options, Printable};

/// Something about a table that is often a mistake, though it may lose nothing itself.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum HintKind {
    /// The file is in UTF-16.
    Utf16,
    /// The first row is short, and has another common delimiter in it.
    WrongDelimiter,
    /// A field of the first row opens a quote, as in CSV.
    Quotes,
    /// The first row is the column names.
    Header,
    /// Rows have too few fields, as when a string has a line break in it.
    StrayNewline,
    /// A file's rows have fewer fields than the schema.
    NarrowFile,
    /// A string column has the text `null`, which Sqoop writes for NULL.
    SqoopNull,
    /// A string column has the text `\N`, which the table's marker or escapes keep from being NULL.
    EscapedNull,
    /// No array has two items, and some have a comma or the like in their one.
    UnsplitArray,
    /// An option would read what Hive loses.
    Curable,
    /// The last row has no line end, so the file may have been cut short.
    NoFinalNewline,
    /// A compressed file has no bytes, on which Hive fails.
    EmptyCompressedFile,
}

/// A hint, before it is worded.
pub(crate) struct Sign {
    pub kind: HintKind,
    cause: String,
    cure: Option<Cure>,
}

impl Sign {
    pub fn new(kind: HintKind, cause: impl Into<String>) -> Self {
        Self { kind, cause: cause.into(), cure: None }
    }

    fn with_cure(self, cure: Cure) -> Self {
        Self { cure: Some(cure), ..self }
    }

    pub fn message(&self, front_end: FrontEnd) -> String {
        let message = match &self.cure {
            Some(cure) => {
                format!("{}; `{}` {}", self.cause, cure.spelling(front_end), cure.effect())
            }
            None => self.cause.clone(),
        };
        Printable(message.as_bytes()).to_string()
    }
}

/// Those in a file's first row and its end.
pub(crate) fn of_chunk(chunk: &Chunk, schema: &Schema, options: &Options) -> Vec<Sign> {
    let of_start = chunk.first_row().and_then(|first| of_first_row(first, schema, options));
    let cause = "its last row has no line end, so it may have been cut short";
    let of_end = (!chunk.is_terminated()).then(|| Sign::new(HintKind::NoFinalNewline, cause));
    of_start.into_iter().chain(of_end).collect()
}

fn of_first_row(first: &FirstRow, schema: &Schema, options: &Options) -> Option<Sign> {
    let columns = schema.fields().len();
    Some(if first.is_utf16(options) {
        Sign::new(HintKind::Utf16, "it is UTF-16, in which Hive cannot find line ends")
    } else if first.is_header(schema, options) {
        let cause = "it starts with the column names, which Hive reads as a row";
        Sign::new(HintKind::Header, cause).with_cure(Cure::SkipHeader(first.line))
    } else if let Some(error) = first.refusal(schema, options) {
        let kind = if error.kind() == ErrorKind::Header {
            HintKind::Header
        } else {
            HintKind::WrongDelimiter
        };
        Sign { cure: lossless_cure(&error), ..Sign::new(kind, error.message()) }
    } else if let Some(byte) = first.other_delimiter(columns) {
        let cause = "it seems to use another delimiter";
        Sign::new(HintKind::WrongDelimiter, cause).with_cure(Cure::Delimiter(vec![byte]))
    } else if first.has_quotes(options) {
        Sign::new(HintKind::Quotes, "it seems to be quoted CSV, and Hive reads quotes as data")
    } else if first.fields < columns {
        let cause = format!(
            "its first row has {} of the {columns} columns; the rest are NULL",
            first.fields
        );
        Sign::new(HintKind::NarrowFile, cause)
    } else {
        return None;
    })
}

/// Those in the examples of what was lost.
pub(crate) fn of_losses(losses: &Losses) -> impl Iterator<Item = Sign> {
    let examples = || losses.iter().flat_map(|(.., loss)| &loss.examples);
    // Of a row that was split, at least one piece is short.
    let is_piece = |row: &&lazysimple::Error| {
        row.kind() == ErrorKind::Loss(LossKind::Ragged)
            && row.text().is_some_and(|it| !it.is_empty())
    };
    let split = examples().filter(is_piece).find_map(lazysimple::Error::line).map(|line| {
        let cause = format!(
            "a line break or a delimiter inside a string may have split a row at or before line {line}; Hive pads the pieces with NULL"
        );
        Sign::new(HintKind::StrayNewline, cause)
    });
    let curable = examples().find_map(|error| {
        let cure = lossless_cure(error).filter(|cure| !matches!(cure, Cure::SkipHeader(_)))?;
        Some(Sign::new(HintKind::Curable, error.message()).with_cure(cure))
    });
    split.into_iter().chain(curable)
}

fn lossless_cure(error: &lazysimple::Error) -> Option<Cure> {
    error.cures().iter().find(|cure| cure.is_lossless()).cloned()
}

/// Those in values that were read without loss.
pub(crate) fn of_batch(batch: &RecordBatch, options: &Options) -> Vec<Sign> {
    let mut signs = Vec::new();
    for (column, field) in batch.columns().iter().zip(batch.schema_ref().fields()) {
        let name = field.name();
        if let Some(word) = ["null", "NULL"].into_iter().find(|word| has_string(column, word)) {
            let cause = format!(
                "the column {name} has the string \"{word}\", which Sqoop and others write for NULL"
            );
            signs
                .push(Sign::new(HintKind::SqoopNull, cause).with_cure(options.cure_for_null(word)));
        }
        if has_string(column, r"\N") {
            let marker = if options.escape() == Some(b'\\') { r"\\N" } else { r"\N" };
            let cause =
                format!(r#"the column {name} has the string "\N", which may be meant as NULL"#);
            signs.push(
                Sign::new(HintKind::EscapedNull, cause).with_cure(options.cure_for_null(marker)),
            );
        }
        if let Some(separator) = unused_separator(column, options) {
            let cause = format!(
                "arrays in the column {name} have one item each, with a {separator:?} in it"
            );
            let cure = Cure::Property { key: "collection.delim", value: separator.into() };
            signs.push(Sign::new(HintKind::UnsplitArray, cause).with_cure(cure));
        }
    }
    signs
}

fn has_string(column: &dyn Array, wanted: &str) -> bool {
    column
        .as_string_opt::<i32>()
        .is_some_and(|strings| strings.iter().any(|text| text == Some(wanted)))
}

/// The usual separator that the items of arrays have, if Hive's default cuts none of them.
fn unused_separator(column: &dyn Array, options: &Options) -> Option<char> {
    let lists = column.as_list_opt::<i32>().filter(|_| options.separator(1) == Some(2))?;
    let offsets = lists.value_offsets();
    let first = offsets[0] as usize;
    let last = offsets[lists.len()] as usize;
    let items = lists.values().as_string_opt::<i32>()?.slice(first, last - first);
    if lists.offsets().lengths().any(|length| length > 1) {
        return None;
    }
    let count =
        |separator: char| items.iter().flatten().filter(|item| item.contains(separator)).count();
    [',', '|', ';'].into_iter().find(|&separator| 4 * count(separator) > items.len())
}

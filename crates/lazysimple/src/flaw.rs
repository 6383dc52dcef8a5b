//! Everything that can be wrong with a row or a value, its kind of loss, and how we say it.

use arrow_schema::TimeUnit;

use crate::cure::Cure;
use crate::error::{Error, ErrorKind, quote};
use crate::loss::LossKind;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Flaw {
    Ragged,
    Surplus,
    Unparsable,
    OutOfRange,
    Fraction,
    Rounded,
    Underflow,
    NoSuchDay,
    ShortYear,
    JunkAfterDate,
    TimeInDate,
    NotTimestamp,
    TimestampRange,
    FinerThanUnit,
    BelowMillisecond,
    HalfDayHour,
    NotBase64,
    StrayBits,
    WrongSize,
    TooLong,
    NotUtf8,
    MalformedUnion,
    NoKeySeparator,
    NullKey,
    RepeatedKey,
    Null,
    NullFlatStruct,
    ShortFlatRow,
    // The rest arise on writing.
    HasSeparator,
    HasLineEnd,
    EndsInEscape,
    LooksNull,
    LooksEmpty,
    LooksLikeHeader,
    ReadsDifferently,
    DroppedKey,
    NoHeaderWritten,
    UnreadLineEnd,
    HugeRow,
    HasDelimiterText,
    NotInCharset,
}

impl Flaw {
    pub fn kind(self) -> ErrorKind {
        ErrorKind::Loss(match self {
            Self::Null | Self::NullFlatStruct | Self::ShortFlatRow => return ErrorKind::Null,
            Self::HasSeparator
            | Self::HasLineEnd
            | Self::EndsInEscape
            | Self::LooksNull
            | Self::LooksEmpty
            | Self::LooksLikeHeader
            | Self::ReadsDifferently
            | Self::DroppedKey
            | Self::NoHeaderWritten
            | Self::UnreadLineEnd
            | Self::HasDelimiterText
            | Self::HugeRow => LossKind::Ambiguous,
            Self::Ragged => LossKind::Ragged,
            Self::Surplus => LossKind::Surplus,
            Self::Fraction
            | Self::Rounded
            | Self::Underflow
            | Self::TimeInDate
            | Self::FinerThanUnit
            | Self::BelowMillisecond => LossKind::Precision,
            Self::TooLong => LossKind::Length,
            Self::NotUtf8 | Self::NotInCharset => LossKind::Encoding,
            Self::NullKey | Self::RepeatedKey => LossKind::MapKey,
            Self::Unparsable
            | Self::OutOfRange
            | Self::NoSuchDay
            | Self::ShortYear
            | Self::JunkAfterDate
            | Self::NotTimestamp
            | Self::TimestampRange
            | Self::HalfDayHour
            | Self::NotBase64
            | Self::StrayBits
            | Self::WrongSize
            | Self::MalformedUnion
            | Self::NoKeySeparator => LossKind::Invalid,
        })
    }

    /// The error for `text`, found where a `type_name` belongs. The caller adds the place.
    #[cold]
    pub fn error(self, text: &[u8], type_name: &str) -> Error {
        let found = quote(text);
        let message = match self {
            Self::Ragged => format!("{found} has another number of fields than the first row"),
            Self::Surplus => format!("{found} follows the last field of the schema"),
            Self::Unparsable | Self::NotTimestamp => format!("{found} is not a valid {type_name}"),
            Self::OutOfRange | Self::TimestampRange => {
                format!("{found} is out of range for {type_name}")
            }
            Self::Fraction => format!("{found} has a fraction, which {type_name} cannot hold"),
            Self::Rounded => format!("{found} has more decimal places than {type_name}"),
            Self::Underflow => format!("{found} is too close to zero for {type_name}"),
            Self::NoSuchDay => format!("{found} names a day that its month does not have"),
            Self::ShortYear => format!(
                "{found} does not start with a full year, so its century and order are in doubt"
            ),
            Self::JunkAfterDate => format!("{found} has other text after the date"),
            Self::TimeInDate => format!("{found} has a time of day, which DATE cannot hold"),
            Self::FinerThanUnit => format!("{found} is finer than the column's time unit"),
            Self::BelowMillisecond => format!(
                "{found} has digits below a millisecond, which Hive drops under timestamp.formats"
            ),
            Self::HalfDayHour => format!("{found} has an hour that could be AM or PM"),
            Self::NotBase64 => format!("{found} is not base64"),
            Self::StrayBits => format!("{found} has stray bits at the end of its base64"),
            Self::WrongSize => format!("{found} does not have the fixed size of its type"),
            Self::TooLong => format!("{found} is longer than {type_name}"),
            Self::NotUtf8 => format!("{found} has bytes that are not valid in the table's charset"),
            Self::NotInCharset => format!("{found} has a character that the table's charset lacks"),
            Self::HasDelimiterText => {
                format!("{found} has a value that holds the field delimiter, or runs into it")
            }
            Self::MalformedUnion => format!("{found} is not a union's tag, separator and value"),
            Self::NoKeySeparator => {
                format!("the map entry {found} has no separator between key and value")
            }
            Self::NullKey => format!("the map key {found} is NULL"),
            Self::RepeatedKey => format!("the map key {found} is repeated"),
            Self::NullFlatStruct => "the flat dialect cannot hold a NULL struct".to_owned(),
            Self::ShortFlatRow => format!(
                "{found} lacks fields; in the flat dialect that may be a NULL struct, which cannot be read"
            ),
            Self::HasSeparator => {
                format!("{found} holds a separator of the row or container that it is in")
            }
            Self::HasLineEnd => format!("{found} holds a line end, which would break the row"),
            Self::EndsInEscape => {
                format!("{found} ends in the escape character, which would hide the next separator")
            }
            Self::LooksNull => {
                format!("the value's text is {found}, so it would read back as NULL")
            }
            Self::LooksEmpty => {
                "an array of one item with no text would read back as an empty array".to_owned()
            }
            Self::LooksLikeHeader => format!("the first row, {found}, would be taken for a header"),
            Self::ReadsDifferently => {
                format!("{found} would not read back as the same {type_name}")
            }
            Self::DroppedKey => {
                format!("the map key {found} is NULL or repeated, so reading would drop its entry")
            }
            Self::NoHeaderWritten => {
                "Hive writes no header or footer, so reading would skip rows".to_owned()
            }
            Self::UnreadLineEnd => {
                format!("rows would end in {found}, where reading does not cut them")
            }
            Self::HugeRow => format!("{found} is longer than the longest record that is read"),
            Self::Null => format!("{found} is NULL, but the field is not nullable"),
        };
        let layout = (self == Self::Unparsable && type_name == "DATE").then_some(
            "a DATE is yyyy-MM-dd; a TIMESTAMP can have another layout, given in the property timestamp.formats",
        );
        let error = Error::new(self.kind(), message).with_text(text);
        error.with_notes(self.advice().or(layout)).with_cures(self.cure(type_name))
    }

    fn cure(self, type_name: &str) -> Option<Cure> {
        let is_string = type_name == "STRING" || type_name.contains("CHAR");
        Some(match self {
            Self::TimestampRange => Cure::TimestampUnit(TimeUnit::Microsecond),
            Self::FinerThanUnit => Cure::TimestampUnit(TimeUnit::Nanosecond),
            Self::NotBase64 | Self::StrayBits => {
                Cure::property("hive.serialization.decode.binary.as.base64", "false")
            }
            Self::NotUtf8 => Cure::Encoding("windows-1252"),
            Self::HasSeparator | Self::HasLineEnd | Self::LooksNull if is_string => Cure::Escape,
            _ => return None,
        })
    }

    /// What helps, where that is more than setting an option.
    fn advice(self) -> Option<&'static str> {
        Some(match self {
            Self::Surplus => "the schema may lack a field, or a value may hold a separator",
            Self::OutOfRange | Self::Fraction | Self::Rounded | Self::TooLong => {
                "a wider type in the schema keeps the value"
            }
            Self::TimeInDate => "declaring the column as TIMESTAMP keeps the value",
            Self::NotTimestamp | Self::ShortYear => {
                "for another layout or a zone, a TIMESTAMP takes a pattern in the property timestamp.formats"
            }
            Self::TimestampRange => {
                "nanoseconds cover the years 1677 to 2262, and microseconds 0 to 9999 and more"
            }
            Self::HalfDayHour => {
                "in timestamp.formats, `HH` is the hour of the day; `hh` needs an `a`"
            }
            Self::NoKeySeparator => "check the table's `mapkey.delim` and `collection.delim`",
            Self::HasSeparator => {
                "an escape character protects strings; other types need another delimiter"
            }
            Self::HasLineEnd => "an escape character protects CR and LF in strings",
            Self::EndsInEscape => "another escape character keeps the value",
            Self::LooksNull => {
                "an escape character protects strings, and another NULL marker other values, but nothing can tell an array or struct of one NULL from NULL"
            }
            Self::LooksEmpty => {
                "the format has no other text for it; a struct of two fields around the item keeps it"
            }
            Self::LooksLikeHeader => {
                "if it is a header, leave it out: a table with one header line is written with its names"
            }
            Self::ReadsDifferently => "a STRING column can hold the value as text",
            Self::DroppedKey => "an array of structs can hold such entries",
            Self::UnreadLineEnd => "set textinputformat.record.delimiter to the same as line.delim",
            _ => return None,
        })
    }
}

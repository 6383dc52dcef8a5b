//! One value and its text outside any row, as in the name of a partition's directory.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Field, Schema};

use crate::decode::Decoder;
use crate::encode::Encoder;
use crate::error::{Error, ErrorKind, Result};
use crate::input::{Splitter, Terminator};
use crate::loss::{Losses, Mode};
use crate::options::Options;

/// A byte that no text has, to end the value with.
const END: u8 = 0xff;

impl Options {
    /// These options for a row that is one value and has no special characters.
    fn for_one_value(&self) -> Self {
        let whole =
            Self::new().with_last_column_takes_rest(true).with_null([END]).with_line_delimiter(END);
        Self {
            terminator: Terminator::Byte(END),
            policy: self.policy,
            local_zone: self.local_zone.clone(),
            local_zone_name: self.local_zone_name.clone(),
            ..whole
        }
    }

    /// An array of the one value that `text` says, under these options' policy.
    pub fn parse_value(&self, text: &str, field: &Field, losses: &mut Losses) -> Result<ArrayRef> {
        // After a header line, the value is not taken for a header or a file's signature.
        let (options, record) =
            (self.for_one_value().with_header_lines(1), [&[END], text.as_bytes(), &[END]].concat());
        let mut decoder =
            Decoder::new(Arc::new(Schema::new(vec![field.clone()])), options.clone(), None)?;
        for chunk in Splitter::new(&record[..], &options) {
            decoder
                .decode(&mut chunk?.without_first_row())
                .map_err(|error| error.without_place())?;
        }
        Ok(decoder.flush(losses)?.column(0).clone())
    }

    /// The text of an array's first value, which is not NULL.
    pub fn print_value(&self, value: &ArrayRef) -> Result<String> {
        if value.is_empty() {
            return Err(Error::new(ErrorKind::Options, "the array has no value to print"));
        }
        let batch =
            RecordBatch::try_from_iter([("", value.slice(0, 1))]).expect("one column is a batch");
        let mut text = Vec::new();
        Encoder::new(batch.schema(), self.for_one_value().with_mode(Mode::Hive))?.encode(
            &batch,
            1,
            &mut text,
            &mut Losses::default(),
        )?;
        text.pop();
        Ok(String::from_utf8_lossy(&text).into_owned())
    }
}

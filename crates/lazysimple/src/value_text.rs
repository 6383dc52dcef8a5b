//! One value and its text outside any row, as in the name of a partition's directory.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Field, Schema};

use crate::decode::Decoder;
use crate::encode::Encoder;
use crate::error::{Error, Result};
use crate::input::{Splitter, Terminator};
use crate::loss::{Losses, Mode};
use crate::options::Options;

/// A byte that no text has, to end the value with.
const END: u8 = 0xff;
/// Another, to print for NULL.
const NULL: u8 = 0xfe;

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
        self.parse_values(&[text], field, losses)
    }

    /// An array of the values that `texts` say, if none of them is wrong or loses anything. This is
    /// much quicker than [`Self::parse_value`] for each, which says what is wrong.
    pub fn parse_plain_values(&self, texts: &[&str], field: &Field) -> Option<ArrayRef> {
        let mut losses = Losses::default();
        let values = self.parse_values(texts, field, &mut losses).ok()?;
        (losses.is_empty() && values.len() == texts.len()).then_some(values)
    }

    fn parse_values(&self, texts: &[&str], field: &Field, losses: &mut Losses) -> Result<ArrayRef> {
        // After a header line, the first value is not taken for a header or a file's signature.
        let options = self.for_one_value().with_header_lines(1);
        let mut records = vec![END];
        for text in texts {
            records.extend_from_slice(text.as_bytes());
            records.push(END);
        }
        let schema = Arc::new(Schema::new(vec![field.clone()]));
        let mut decoder = Decoder::new(schema, options.clone(), None)?
            .with_batch_size(texts.len())
            .with_batch_bytes(records.len());
        for chunk in Splitter::new(&records[..], &options) {
            decoder.decode(&mut chunk?.without_first_row()).map_err(Error::without_place)?;
        }
        Ok(decoder.flush(losses)?.column(0).clone())
    }

    /// The text of each value, or `None` for NULL.
    pub fn print_values(&self, values: &ArrayRef) -> Result<Vec<Option<String>>> {
        let batch =
            RecordBatch::try_from_iter([("", values.clone())]).expect("a column is a batch");
        let options = self.for_one_value().with_mode(Mode::Hive).with_null([NULL]);
        let mut text = Vec::new();
        Encoder::new(batch.schema(), options)?.encode(
            &batch,
            1,
            &mut text,
            &mut Losses::default(),
        )?;
        let value =
            |text: &[u8]| (text != [NULL]).then(|| String::from_utf8_lossy(text).into_owned());
        Ok(text.split(|&byte| byte == END).take(values.len()).map(value).collect())
    }
}

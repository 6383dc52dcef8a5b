//! Reads to the end, validating every batch, for the other tests to look at.

use std::io::Read;

use arrow_array::RecordBatch;
use lazysimple::{Error, LazySimpleReader, LossKind, Losses, Options};
use serde_json::Value;

#[derive(Default)]
pub struct Outcome {
    pub batches: Vec<RecordBatch>,
    pub rows: Vec<Value>,
    pub error: Option<Error>,
    pub losses: Losses,
}

impl Outcome {
    pub fn of(reader: LazySimpleReader<impl Read>) -> Self {
        let (mut batches, mut outcome) = (reader.batches(), Self::default());
        for batch in &mut batches {
            assert!(outcome.error.is_none(), "something came after an error");
            match batch {
                Ok(batch) => {
                    batch
                        .columns()
                        .iter()
                        .for_each(|column| column.to_data().validate_full().unwrap());
                    outcome.rows.extend(crate::canonical::rows(&batch));
                    outcome.batches.push(batch);
                }
                Err(error) => outcome.error = Some(Error::from_arrow(&error).unwrap().clone()),
            }
        }
        Self { losses: batches.losses().clone(), ..outcome }
    }

    pub fn counts(&self) -> Vec<(&str, LossKind, u64)> {
        self.losses.iter().map(|(column, kind, count)| (column, kind, count.count)).collect()
    }

    /// All that must not depend on how the input was cut up.
    pub fn summary(&self) -> impl PartialEq + std::fmt::Debug {
        let examples: Vec<_> =
            self.losses.iter().flat_map(|(.., count)| &count.examples).map(Error::offset).collect();
        (
            self.error.as_ref().map(Error::to_string),
            self.counts(),
            self.losses.blank_lines(),
            self.losses.clone().take_rejects(),
            examples,
            &self.rows,
        )
    }

    #[track_caller]
    pub fn unwrap(self) -> Value {
        assert!(self.error.is_none(), "{:?}", self.error);
        self.rows.into()
    }
}

pub fn read(columns: &str, text: impl AsRef<[u8]>, options: Options) -> Outcome {
    Outcome::of(
        LazySimpleReader::new(text.as_ref(), lazysimple::schema(columns).unwrap())
            .with_options(options),
    )
}

//! The text of each value: a primitive as Arrow displays it, and a nested value as JSON.

use std::sync::{Arc, LazyLock};

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Float64Type};
use arrow_array::{Array, RecordBatch};
use arrow_cast::display::{ArrayFormatter, FormatOptions};
use arrow_json::writer::{Encoder, EncoderFactory, EncoderOptions, NullableEncoder, make_encoder};
use arrow_schema::{ArrowError, DataType, FieldRef};

static JSON: LazyLock<EncoderOptions> = LazyLock::new(|| {
    EncoderOptions::default().with_explicit_nulls(true).with_encoder_factory(lossless())
});

enum Column<'a> {
    Primitive(ArrayFormatter<'a>),
    Nested(NullableEncoder<'a>),
}

pub struct Cells<'a> {
    batch: &'a RecordBatch,
    columns: Vec<Column<'a>>,
    primitive: String,
    nested: Vec<u8>,
}

impl<'a> Cells<'a> {
    pub fn new(batch: &'a RecordBatch) -> Result<Self, ArrowError> {
        let columns = batch.schema_ref().fields().iter().zip(batch.columns()).map(
            |(field, array)| match field.data_type().is_nested() {
                true => make_encoder(field, array, &JSON).map(Column::Nested),
                false => {
                    ArrayFormatter::try_new(array, &FormatOptions::new()).map(Column::Primitive)
                }
            },
        );
        Ok(Self {
            batch,
            columns: columns.collect::<Result<_, _>>()?,
            primitive: String::new(),
            nested: Vec::new(),
        })
    }

    /// `None` for NULL.
    pub fn text(&mut self, row: usize, column: usize) -> Result<Option<&[u8]>, ArrowError> {
        let array = self.batch.column(column);
        Ok(Some(match &mut self.columns[column] {
            _ if array.is_null(row) || array.data_type().is_null() => return Ok(None),
            Column::Primitive(formatter) => {
                self.primitive.clear();
                formatter.value(row).write(&mut self.primitive)?;
                self.primitive.as_bytes()
            }
            Column::Nested(encoder) => {
                self.nested.clear();
                encoder.encode(row, &mut self.nested);
                &self.nested
            }
        }))
    }
}

/// Encoders for what arrow-json would turn into `null` or refuse.
pub fn lossless() -> Arc<dyn EncoderFactory> {
    Arc::new(Lossless)
}

#[derive(Debug)]
struct Lossless;

struct FromFn<F>(F);

impl<F: FnMut(usize, &mut Vec<u8>)> Encoder for FromFn<F> {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        self.0(row, out);
    }
}

impl EncoderFactory for Lossless {
    fn make_default_encoder<'a>(
        &self,
        _: &'a FieldRef,
        array: &'a dyn Array,
        options: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        let encoder: Box<dyn Encoder> = match array.data_type() {
            DataType::Float32 => floats(array.as_primitive::<Float32Type>().values()),
            DataType::Float64 => floats(array.as_primitive::<Float64Type>().values()),
            DataType::Map(..) => {
                let map = array.as_map();
                let (key, value) = (&map.entries().fields()[0], &map.entries().fields()[1]);
                let (mut keys, mut values) = (
                    make_encoder(key, map.keys(), options)?,
                    make_encoder(value, map.values(), options)?,
                );
                Box::new(FromFn(move |row: usize, out: &mut Vec<u8>| {
                    let entries =
                        map.value_offsets()[row] as usize..map.value_offsets()[row + 1] as usize;
                    out.push(b'{');
                    for entry in entries.clone() {
                        out.extend((entry > entries.start).then_some(b','));
                        let start = out.len();
                        keys.encode(entry, out);
                        if out[start] != b'"' {
                            out.insert(start, b'"');
                            out.push(b'"');
                        }
                        out.push(b':');
                        if values.is_null(entry) {
                            out.extend(b"null")
                        } else {
                            values.encode(entry, out)
                        }
                    }
                    out.push(b'}');
                }))
            }
            _ => return Ok(None),
        };
        Ok(Some(NullableEncoder::new(encoder, array.nulls().cloned())))
    }
}

/// JSON has no number for NaN or infinity, so they become strings.
fn floats<T: Copy + Into<f64> + zmij::Float>(values: &[T]) -> Box<dyn Encoder + '_> {
    Box::new(FromFn(|row: usize, out: &mut Vec<u8>| match values[row].into() {
        f64::INFINITY => out.extend(b"\"Infinity\""),
        f64::NEG_INFINITY => out.extend(b"\"-Infinity\""),
        value if value.is_nan() => out.extend(b"\"NaN\""),
        _ => out.extend_from_slice(zmij::Buffer::new().format_finite(values[row]).as_bytes()),
    }))
}

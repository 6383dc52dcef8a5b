//! Any text gives valid arrays or an error, and what strict mode writes reads back the same.
#![no_main]

use std::io::{Read, Seek, Write};

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, DataType, Field, Fields, Schema, SchemaRef};
use lazysimple::{LazySimpleReader, LazySimpleWriter, Options};
use lazysimple_fuzz::{COLUMNS, options};

fn read(
    source: impl Read + Send,
    schema: &SchemaRef,
    options: &Options,
    rows: usize,
) -> Result<RecordBatch, ArrowError> {
    let reader = LazySimpleReader::new(source, schema.clone()).with_options(options.clone());
    let batches =
        reader.with_threads(1).with_batch_size(rows).batches().collect::<Result<Vec<_>, _>>()?;
    batches
        .iter()
        .flat_map(RecordBatch::columns)
        .for_each(|column| column.to_data().validate_full().unwrap());
    Ok(arrow_select::concat::concat_batches(schema, &batches).unwrap())
}

fn in_views(field: &Field) -> Field {
    field.clone().with_data_type(match field.data_type() {
        DataType::Utf8 => DataType::Utf8View,
        DataType::Binary => DataType::BinaryView,
        DataType::List(item) => DataType::LargeList(in_views(item).into()),
        other => other.clone(),
    })
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let [choice, low, high, text @ ..] = data else { return };
    let bits = u16::from_le_bytes([*low, *high]);
    let mut schema = lazysimple::schema(COLUMNS[usize::from(choice % 8)]).unwrap();
    if choice & 8 != 0 {
        schema =
            Schema::new(schema.fields().iter().map(|field| in_views(field)).collect::<Fields>())
                .into();
    }
    // Repeating the text fills the kernels' groups.
    let text = &text.repeat(if choice & 16 == 0 || text.len() > 200 { 1 } else { 70 })[..];
    let found = read(text, &schema, &options(bits), 1000).map_err(|error| error.to_string());
    if choice / 32 == 1 {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(text).and_then(|()| file.rewind()).unwrap();
        assert_eq!(read(file, &schema, &options(bits), 3).ok(), found.clone().ok());
    }
    let (Ok(batch), strict, mut written) = (found, options(bits & !1), Vec::new()) else { return };
    let mut writer = LazySimpleWriter::new(&mut written, schema.clone())
        .with_options(strict.clone())
        .with_threads(1);
    if writer.write(&batch).and_then(|()| writer.close()).is_ok() {
        assert_eq!(read(&written[..], &schema, &strict, 1000).unwrap(), batch);
    }
});

//! Both engines on tables that others made. The public tables are in `../shared`.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayData, RecordBatch, RecordBatchReader, StructArray};
use datafusion::arrow::datatypes::{DataType, Field};
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::prelude::{SessionConfig, SessionContext};
use lazysimple::{Mode, Options};
use lazysimple_datafusion::LazySimpleTable;
use lazysimple_engine_benches::{Result, answer, tables};
use lazysimple_polars::LazySimpleScan;
use lazysimple_schema::TableDefinition;
use lazysimple_table::TableBuilder;

#[tokio::test(flavor = "multi_thread")]
async fn tpch_gives_the_answers_that_parquet_gives() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let config = SessionConfig::new()
        .set_bool("datafusion.sql_parser.parse_float_as_decimal", true)
        .with_repartition_file_min_size(100_000)
        .with_target_partitions(3);
    let [text, parquet] = [(); 2].map(|()| SessionContext::new_with_config(config.clone()));
    for mut table in tables(0.03) {
        let (path, schema) = (folder.path().join(table.name), table.batches.schema());
        table.write_text(&path)?;
        let mut writer = ArrowWriter::try_new(
            File::create(path.with_extension("parquet"))?,
            schema.clone(),
            None,
        )?;
        table.batches.try_for_each(|batch| Result::Ok(writer.write(&batch?)?))?;
        writer.close()?;

        let path = path.to_str().unwrap();
        parquet.register_parquet(table.name, format!("{path}.parquet"), Default::default()).await?;
        let describe = |source| Ok(TableBuilder::new(source).with_schema(schema));
        text.register_table(
            table.name,
            Arc::new(LazySimpleTable::open(&text.state(), path, describe).await?),
        )?;
    }
    for number in 1..=22 {
        let expected = answer(&parquet, number).await?;
        assert!(
            expected.iter().any(|row| row.contains(char::is_alphanumeric)),
            "Q{number} shows nothing"
        );
        assert_eq!(answer(&text, number).await?, expected, "Q{number}");
    }
    Ok(())
}

/// Each row as text that does not depend on the layouts of the arrays.
fn rows(batches: impl IntoIterator<Item = RecordBatch>) -> Vec<String> {
    let options = FormatOptions::new().with_null("<null>");
    let rows = |batch: RecordBatch| {
        let columns: Vec<_> = batch
            .columns()
            .iter()
            .map(|column| ArrayFormatter::try_new(column, &options).unwrap())
            .collect();
        let row = |row| columns.iter().map(|column| format!("{}|", column.value(row))).collect();
        (0..batch.num_rows()).map(row).collect::<Vec<String>>()
    };
    batches.into_iter().flat_map(rows).collect()
}

/// Polars gives a map as the list of its entries.
fn maps_as_lists(batch: RecordBatch) -> RecordBatch {
    fn retype(data: ArrayData) -> ArrayData {
        let children: Vec<_> = data.child_data().iter().cloned().map(retype).collect();
        let child = |field: &Arc<_>, index: usize| {
            Arc::new(Field::clone(field).with_data_type(children[index].data_type().clone()))
        };
        let data_type = match data.data_type() {
            DataType::Map(item, _) | DataType::List(item) => DataType::List(child(item, 0)),
            DataType::Struct(fields) => DataType::Struct(
                fields.iter().enumerate().map(|(index, field)| child(field, index)).collect(),
            ),
            leaf => leaf.clone(),
        };
        data.into_builder().data_type(data_type).child_data(children).build().unwrap()
    }
    let rows = StructArray::from(batch);
    StructArray::from(retype(rows.into())).into()
}

#[tokio::test(flavor = "multi_thread")]
async fn the_public_tables_have_the_readers_rows() -> Result<()> {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/public-tables");
    let folders: Vec<_> = shared
        .read_dir()?
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.is_dir())
        .collect();
    assert!(folders.len() >= 59);
    for folder in folders {
        let definition =
            TableDefinition::parse(&std::fs::read_to_string(folder.join("table.sql"))?, None)?;
        let options = Options::from_properties(&definition.properties)?.with_mode(Mode::Hive);
        let builder = TableBuilder::new(folder.join("data").into())
            .with_definition(definition)
            .with_options(options);
        let read = builder
            .clone()
            .open()?
            .read(None, None)?
            .collect::<std::result::Result<Vec<_>, _>>()?;

        let frame = LazySimpleScan::new(builder.clone())?.lazy()?.collect()?;
        let collected = lazysimple_polars::batches(&frame)?;
        assert_eq!(
            collected.schema().fields().len(),
            builder.clone().open()?.schema().fields().len()
        );
        assert_eq!(
            rows(collected.map(|batch| batch.unwrap())),
            rows(read.iter().cloned().map(maps_as_lists)),
            "{folder:?}"
        );

        let mut expected = rows(read);
        for partitions in [1, 4] {
            let config = SessionConfig::new()
                .with_target_partitions(partitions)
                .with_repartition_file_min_size(1);
            let (context, builder) = (SessionContext::new_with_config(config), builder.clone());
            let table = LazySimpleTable::open(&context.state(), "", |_| Ok(builder)).await?;
            context.register_table("t", Arc::new(table))?;
            let mut found = rows(context.sql("SELECT * FROM t").await?.collect().await?);
            if partitions > 1 {
                found.sort();
                expected.sort();
            }
            assert_eq!(found, expected, "{folder:?} in {partitions} partitions");
        }
    }
    Ok(())
}

//! Reads Parquet and Arrow IPC files, to write them as text or as each other.

use std::io::{BufRead, BufReader, Read};

use arrow_array::RecordBatch;
use arrow_ipc::reader::StreamReader;
use arrow_schema::{ArrowError, SchemaRef, TimeUnit};
use lazysimple_parquet::ParquetFile;
use lazysimple_store::{Location, Opened};

use super::fit::{Arrangement, Wanted};
use super::{Format, TableFile};
use crate::error::{Error, Result};

type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// A Parquet or Arrow file that is open.
pub(crate) struct ColumnarFile {
    name: String,
    schema: SchemaRef,
    /// How many rows the whole file has, if its footer says.
    pub rows: Option<u64>,
    batches: Batches,
}

impl ColumnarFile {
    /// `unit` is that of Parquet's INT96 timestamps.
    pub fn open(
        directory: &Location,
        file: &TableFile,
        format: Format,
        unit: TimeUnit,
    ) -> Result<Self> {
        let name = directory.join(&file.path).to_string();
        let open = || -> Result<Self> {
            let parquet = match file.opener(directory)().map_err(ArrowError::from)? {
                Opened::File(local) if format == Format::Parquet => ParquetFile::open(local, unit)?,
                Opened::Object(bytes) if format == Format::Parquet => {
                    ParquetFile::open_ranges(bytes, unit)?
                }
                opened => {
                    let reader = open_arrow(opened)?;
                    let schema = reader.schema();
                    let batches = Box::new(reader.map(|batch| Ok(batch?)));
                    return Ok(Self { name: name.clone(), schema, rows: None, batches });
                }
            };
            let schema = parquet.schema();
            let rows = Some(parquet.rows());
            let batches = parquet.read(file.range.clone().unwrap_or(0..u64::MAX))?;
            let batches = Box::new(batches.map(|batch| Ok(batch?)));
            Ok(Self { name: name.clone(), schema, rows, batches })
        };
        open().map_err(|error| error.reading(&name))
    }

    /// Its path or URL.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn schema(&self) -> Result<SchemaRef> {
        lazysimple::driver::check_size(self.schema.fields())?;
        Ok(self.schema.clone())
    }

    /// Its batches, with the columns that are wanted, which are found by name.
    pub fn read(self, wanted: Wanted) -> Result<Batches> {
        let Self { name, schema, batches, .. } = self;
        let Some(arrangement) = Arrangement::new(&schema, wanted) else {
            let cause = format!("{name} has other columns than the table's first file");
            return Err(Error::layout(cause));
        };
        Ok(Box::new(batches.map(move |batch| {
            batch.and_then(|batch| arrangement.apply(&batch)).map_err(|error| error.reading(&name))
        })))
    }
}

/// An IPC file is a stream between a signature and an index, so one reader serves both.
fn open_arrow(mut opened: Opened) -> Result<StreamReader<impl Read + Send>, ArrowError> {
    let has_index = opened.ends_with(b"ARROW1")?;
    let mut source = BufReader::new(opened.into_reader());
    if source.fill_buf()?.starts_with(b"ARROW1") {
        if !has_index {
            return Err(ArrowError::IpcError("the file is cut short".to_owned()));
        }
        source.consume(6);
        let padding = source.fill_buf()?.iter().take_while(|&&byte| byte == 0).count();
        source.consume(padding);
    }
    StreamReader::try_new(UpToEndMark(source), None)
}

/// Fails at the end of its bytes. A whole stream is read only as far as its end mark, and the
/// `arrow` crate takes a missing one for the end.
struct UpToEndMark<R>(R);

impl<R: Read> Read for UpToEndMark<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        match self.0.read(buffer)? {
            0 if !buffer.is_empty() => Err(std::io::Error::other("the stream is cut short")),
            count => Ok(count),
        }
    }
}

//! Hands arrays between arrow-rs and Polars' own Arrow, through the C Data Interface. Each side
//! declares the interface's structs, so a value of one is a value of the other.

use std::mem::transmute;
use std::sync::Arc;

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchReader, make_array};
use arrow_schema::Field;
use polars::prelude::*;
use polars_arrow::ffi::{self, ArrowArray, ArrowSchema};

pub(crate) fn failure(error: impl std::fmt::Display) -> PolarsError {
    PolarsError::ComputeError(error.to_string().into())
}

/// Makes frames of batches that have one schema.
struct Importer(Vec<ArrowField>);

impl Importer {
    fn new(schema: &arrow_schema::Schema) -> PolarsResult<Self> {
        let import = |field: &Arc<Field>| {
            let exported = FFI_ArrowSchema::try_from(&**field).map_err(failure)?;
            // SAFETY: both types are the C struct `ArrowSchema`, which arrow-rs has just filled.
            unsafe {
                ffi::import_field_from_c(&transmute::<FFI_ArrowSchema, ArrowSchema>(exported))
            }
        };
        schema.fields().iter().map(import).collect::<PolarsResult<_>>().map(Self)
    }

    /// `batch` must have the schema that [`Self::new`] was given.
    fn import(&self, batch: &RecordBatch) -> PolarsResult<DataFrame> {
        let import = |(field, array): (&ArrowField, &arrow_array::ArrayRef)| {
            let exported = FFI_ArrowArray::new(&array.to_data());
            // SAFETY: both types are the C struct `ArrowArray`. It holds a valid array of the
            // field's type, since both callers take the schema from the batch or its reader.
            let imported = unsafe {
                ffi::import_array_from_c(
                    transmute::<FFI_ArrowArray, ArrowArray>(exported),
                    field.dtype.clone(),
                )
            };
            Series::try_from((field, imported?)).map(Column::from)
        };
        let columns =
            self.0.iter().zip(batch.columns()).map(import).collect::<PolarsResult<_>>()?;
        DataFrame::new(batch.num_rows(), columns)
    }
}

pub(crate) fn frame(batch: &RecordBatch) -> PolarsResult<DataFrame> {
    Importer::new(batch.schema_ref())?.import(batch)
}

/// A frame for each batch, after an empty one that has the columns.
pub(crate) fn frames(
    batches: &mut lazysimple_table::TableBatches,
) -> PolarsResult<impl Iterator<Item = PolarsResult<DataFrame>>> {
    let (importer, empty) =
        (Importer::new(&batches.schema())?, RecordBatch::new_empty(batches.schema()));
    Ok(std::iter::once(Ok(empty)).chain(batches).map(move |batch| {
        importer.import(&batch.map_err(|error| failure(lazysimple_table::Error::from(error)))?)
    }))
}

/// A frame's rows, without a copy, for a [`TableWriter`](lazysimple_table::TableWriter) or a
/// [`LazySimpleWriter`](lazysimple::LazySimpleWriter).
pub fn batches(frame: &DataFrame) -> PolarsResult<impl RecordBatchReader + use<>> {
    let mut frame = frame.clone();
    frame.align_chunks_par();
    let export_field = |column: &Column| {
        let exported = ffi::export_field_to_c(&column.field().to_arrow(CompatLevel::newest()));
        // SAFETY: both types are the C struct `ArrowSchema`, which Polars has just filled.
        Field::try_from(&unsafe { transmute::<ArrowSchema, FFI_ArrowSchema>(exported) })
    };
    let fields = frame.columns().iter().map(export_field).collect::<Result<Vec<_>, _>>();
    let schema = Arc::new(arrow_schema::Schema::new(fields.map_err(failure)?));
    let export = |(array, field): (ArrayRef, &Arc<Field>)| {
        let exported = ffi::export_array_to_c(array);
        // SAFETY: both types are the C struct `ArrowArray`. It holds a valid array of the field's
        // type, since Polars exported both from one column at one level of compatibility.
        unsafe {
            from_ffi_and_data_type(
                transmute::<ArrowArray, FFI_ArrowArray>(exported),
                field.data_type().clone(),
            )
        }
        .map(make_array)
    };
    let batches = frame.iter_chunks(CompatLevel::newest(), false).map(|chunk| {
        let columns = chunk.into_arrays().into_iter().zip(schema.fields()).map(export);
        RecordBatch::try_new(schema.clone(), columns.collect::<Result<_, _>>()?)
    });
    Ok(RecordBatchIterator::new(batches.collect::<Vec<_>>(), schema))
}

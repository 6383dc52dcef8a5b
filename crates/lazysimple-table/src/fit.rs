//! Matches the columns of Parquet and Arrow files to a table's.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, make_array};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, Schema, SchemaRef, TimeUnit};
use foldhash::{HashMap, HashSet};
use lazysimple_schema::{Column, HIVE_TYPE_KEY, from_arrow, to_arrow};

use crate::error::{Error, Result};
use crate::leaves::map_children;

/// The schema of the file `name` with the declared columns, if there are any, in their order and
/// with their lengths.
pub(crate) fn declare(
    name: &str,
    own: SchemaRef,
    declared: &[Column],
    unit: TimeUnit,
) -> Result<SchemaRef> {
    if declared.is_empty() {
        return Ok(own);
    }
    let refuse = |problem: String| Error::Layout(format!("{name} {problem}"));
    let names: HashSet<_> = declared.iter().map(|column| column.name.to_lowercase()).collect();
    if let Some(extra) =
        own.fields().iter().find(|field| !names.contains(&field.name().to_lowercase()))
    {
        return Err(refuse(format!("has a column {} that the schema lacks", extra.name())));
    }
    let by_name: HashMap<_, _> =
        own.fields().iter().rev().map(|field| (field.name().to_lowercase(), field)).collect();
    let field = |(wanted, column): (&FieldRef, &Column)| {
        let own = by_name.get(&column.name.to_lowercase());
        let own = own.ok_or_else(|| refuse(format!("has no column {}", column.name)))?;
        let (marked, wanted) = (with_marks_of(own, wanted), column.data_type.to_string());
        if from_arrow(&marked).is_some_and(|found| found.to_string().eq_ignore_ascii_case(&wanted))
        {
            return Ok(marked);
        }
        let found =
            from_arrow(own).map_or_else(|| own.data_type().to_string(), |found| found.to_string());
        Err(refuse(format!(
            "has the column {} as {found}, but the schema has {wanted}",
            own.name()
        )))
    };
    let fields: Result<Vec<_>> =
        to_arrow(declared, unit).fields().iter().zip(declared).map(field).collect();
    Ok(Arc::new(Schema::new(fields?)))
}

/// A string's length and a union's mark are only in metadata, so the declared ones can be laid over
/// a file's type, at any depth.
fn with_marks_of(own: &FieldRef, declared: &FieldRef) -> FieldRef {
    let mut children = children(declared.data_type()).into_iter();
    let data_type = map_children(own.data_type(), |own| {
        children.next().map_or_else(|| own.clone(), |declared| with_marks_of(own, &declared))
    });
    let mut marked = Field::clone(own).with_data_type(data_type);
    match declared.metadata().get(HIVE_TYPE_KEY) {
        Some(mark) => _ = marked.metadata_mut().insert(HIVE_TYPE_KEY, mark),
        None => _ = marked.metadata_mut().remove(HIVE_TYPE_KEY),
    }
    marked.into()
}

fn children(data_type: &DataType) -> Vec<FieldRef> {
    let mut children = Vec::new();
    map_children(data_type, |child| {
        children.push(child.clone());
        child.clone()
    });
    children
}

/// What gives a file's batches the table's `schema`, if the file has just those columns.
pub(crate) fn arranger(
    own: &Schema,
    schema: SchemaRef,
) -> Option<impl Fn(RecordBatch) -> Result<RecordBatch, ArrowError> + use<>> {
    let by_name: HashMap<_, _> =
        own.fields().iter().enumerate().rev().map(|(index, field)| (field.name(), index)).collect();
    // Names can repeat, so a column that is in its own place is not looked for.
    let position = |(index, field): (usize, &FieldRef)| {
        let is_in_place = own.fields().get(index).is_some_and(|own| own.name() == field.name());
        let index = if is_in_place { index } else { *by_name.get(field.name())? };
        (with_marks_of(&own.fields()[index], field).data_type() == field.data_type())
            .then_some(index)
    };
    let positions: Vec<_> =
        schema.fields().iter().enumerate().map(position).collect::<Option<_>>()?;
    let has_all = positions.iter().collect::<HashSet<_>>().len() == own.fields().len();
    has_all.then_some(move |batch: RecordBatch| {
        let column = |(&index, field): (&usize, &FieldRef)| relabelled(batch.column(index), field);
        let columns =
            positions.iter().zip(schema.fields()).map(column).collect::<Result<_, _>>()?;
        RecordBatch::try_new(schema.clone(), columns)
    })
}

/// The array under a type that differs from its own only in metadata.
fn relabelled(array: &ArrayRef, field: &FieldRef) -> Result<ArrayRef, ArrowError> {
    if array.data_type() == field.data_type() {
        return Ok(array.clone());
    }
    let data = array.to_data();
    let child = |(data, field): (&_, FieldRef)| {
        Ok(relabelled(&make_array(Clone::clone(data)), &field)?.to_data())
    };
    let children = data.child_data().iter().zip(children(field.data_type())).map(child);
    let children = children.collect::<Result<_, ArrowError>>()?;
    data.into_builder()
        .data_type(field.data_type().clone())
        .child_data(children)
        .build()
        .map(make_array)
}

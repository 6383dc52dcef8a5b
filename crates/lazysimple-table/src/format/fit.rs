//! Matches the columns of Parquet and Arrow files to a table's.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchOptions, make_array, new_null_array};
use arrow_schema::{
    ArrowError, DataType, Field, FieldRef, Fields, Schema, SchemaRef, SortOptions, TimeUnit,
};
use foldhash::{HashMap, HashSet};
use lazysimple_parquet::map_children;
use lazysimple_schema::{Column, HIVE_TYPE_KEY, from_arrow, to_arrow};

use crate::error::{Error, Result};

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
    let refuse = |problem: String| Error::layout(format!("{name} {problem}"));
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

/// The field among `fields` that has this one's name, in any case, with its position.
pub(crate) fn namesake<'a>(fields: &'a Fields, field: &Field) -> Option<(usize, &'a FieldRef)> {
    let name = field.name().to_lowercase();
    fields.iter().enumerate().find(|(_, other)| other.name().to_lowercase() == name)
}

/// What a table asks of one of its Parquet or Arrow files.
#[derive(Clone)]
pub(crate) struct Wanted {
    pub columns: SchemaRef,
    /// Whether a file may be from before the last columns were added. They are then NULL.
    pub may_lack_last_columns: bool,
    /// A file may repeat these as columns.
    pub keys: Fields,
    /// The partition's value of each key, as an array of one.
    pub values: Vec<ArrayRef>,
}

/// Gives one file's batches the table's columns.
pub(crate) struct Arrangement {
    wanted: Wanted,
    /// Where each column is in the file.
    columns: Vec<Option<usize>>,
    /// Where each key is in the file.
    keys: Vec<Option<usize>>,
}

impl Arrangement {
    /// `None` unless the file, whose schema is `own`, has just the columns that are wanted.
    pub fn new(own: &Schema, wanted: Wanted) -> Option<Self> {
        let own = own.fields();
        let by_name: HashMap<_, _> =
            own.iter().enumerate().rev().map(|(index, field)| (field.name(), index)).collect();
        let mut columns = Vec::new();
        for (index, field) in wanted.columns.fields().iter().enumerate() {
            // Names can repeat, so a column that is in its own place is not looked for.
            let is_in_place = own.get(index).is_some_and(|own| own.name() == field.name());
            let found = if is_in_place { Some(index) } else { by_name.get(field.name()).copied() };
            let fits = match found {
                Some(found) => with_marks_of(&own[found], field).data_type() == field.data_type(),
                None => wanted.may_lack_last_columns && index >= own.len(),
            };
            columns.push(fits.then_some(found)?);
        }
        let keys: Vec<_> = wanted.keys.iter().map(|key| Some(namesake(own, key)?.0)).collect();
        let used: HashSet<_> = columns.iter().chain(&keys).flatten().collect();
        (used.len() == own.len()).then_some(Self { wanted, columns, keys })
    }

    pub fn apply(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        for (index, position) in self.keys.iter().enumerate() {
            if let Some(position) = position {
                self.check_key(index, batch.column(*position))?;
            }
        }
        let column = |(position, field): (&Option<usize>, &FieldRef)| match position {
            Some(position) => relabelled(batch.column(*position), field),
            None => Ok(new_null_array(field.data_type(), batch.num_rows())),
        };
        let schema = self.wanted.columns.clone();
        let columns = self.columns.iter().zip(schema.fields()).map(column);
        let columns = columns.collect::<Result<_, _>>()?;
        let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
        Ok(RecordBatch::try_new_with_options(schema, columns, &options)?)
    }

    /// The file's own copy of a key is left out, so it must say what the directory does.
    fn check_key(&self, key: usize, column: &dyn Array) -> Result<()> {
        let strict = arrow_cast::CastOptions { safe: false, ..Default::default() };
        let value = &self.wanted.values[key];
        let is_equal = arrow_cast::cast_with_options(value, column.data_type(), &strict)
            .and_then(|value| arrow_cmp::make_comparator(&value, column, SortOptions::default()))
            .is_ok_and(|compare| (0..column.len()).all(|row| compare(0, row).is_eq()));
        if !is_equal {
            let name = self.wanted.keys[key].name();
            return Err(Error::layout(format!(
                "its column {name} differs from the {name} of its directory"
            )));
        }
        Ok(())
    }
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

//! Rearranges arrays of one version of a schema into those of a later one, matching fields by id.
//! Only widened numbers, defaults and a union's tags are copied.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int8Type;
use arrow_array::{
    Array, ArrayRef, BooleanArray, GenericListArray, MapArray, OffsetSizeTrait, Scalar,
    StringArray, StructArray, UInt32Array, new_null_array,
};
use arrow_buffer::NullBuffer;
use arrow_cast::{CastOptions, cast_with_options};
use arrow_schema::{ArrowError, DataType, Field, FieldRef, SchemaRef};
use lazysimple_table::Adapter;

use crate::error::{Error, Result};
use crate::schema::ThriftSchema;
use crate::types::{Struct, Type};

type Adapted = Result<ArrayRef, ArrowError>;

/// How to read files that were written with an earlier schema, or with today's.
pub(crate) struct Evolution {
    versions: [ThriftSchema; 2],
    columns: Vec<Member>,
}

/// Where a field of today's struct comes from.
struct Member {
    /// Its position in the earlier struct.
    source: Option<(usize, Step)>,
    /// An array of one.
    default: Option<ArrayRef>,
}

struct Step {
    shape: Shape,
    /// Whether arrays that already have the right Arrow type need nothing.
    is_idle: bool,
}

enum Shape {
    /// With the names that an enum has changed.
    Leaf(HashMap<String, String>),
    List(Box<Step>),
    Map(Box<Step>, Box<Step>),
    Struct(Vec<Member>),
    Union(Vec<Member>),
}

impl Evolution {
    pub fn new(old: &ThriftSchema, new: &ThriftSchema) -> Result<Self> {
        let versions = [old.clone(), new.clone()];
        if let Some(change) = crate::diff(&versions).iter().find(|change| change.is_breaking) {
            return Err(Error::Usage(format!(
                "files written with the earlier {} cannot be read: {change}",
                old.name()
            )));
        }
        Ok(Self { columns: members(&old.row(), &new.row()), versions })
    }
}

impl Adapter for Evolution {
    fn identity(&self) -> String {
        let [old, new] = &self.versions;
        format!("{} as {}", old.0.identity(), new.0.identity())
    }

    fn stored(&self) -> SchemaRef {
        self.versions[0].to_arrow()
    }

    fn source(&self, column: usize) -> Option<usize> {
        self.columns[column].source.as_ref().map(|source| source.0)
    }

    fn adapt(
        &self,
        column: usize,
        source: Option<&ArrayRef>,
        rows: usize,
        to: &Field,
    ) -> lazysimple_table::Result<ArrayRef> {
        let adapted = self.columns[column].adapt(source, rows, to);
        adapted.and_then(|array| checked(array, to, None)).map_err(|error| {
            let (ArrowError::InvalidArgumentError(cause) | ArrowError::CastError(cause)) = error
            else {
                return error.into();
            };
            lazysimple_table::Error::layout(format!("column {}: {cause}", to.name()))
        })
    }
}

fn members(old: &Struct, new: &Struct) -> Vec<Member> {
    let positions: HashMap<_, _> =
        old.fields.iter().enumerate().map(|(index, field)| (field.id, index)).collect();
    let member = |field: &crate::types::Field| Member {
        source: positions
            .get(&field.id)
            .map(|&index| (index, Step::new(&old.fields[index].kind, &field.kind))),
        default: field.default.as_ref().map(|bytes| {
            crate::records::default_array(&field.kind, bytes).expect("it was checked with the IDL")
        }),
    };
    new.fields.iter().map(member).collect()
}

/// The array, unless it lacks a required value where `parent` has one.
fn checked(array: ArrayRef, to: &Field, parent: Option<&NullBuffer>) -> Adapted {
    let is_absent = |nulls: NullBuffer| {
        nulls.null_count() > 0 && parent.is_none_or(|parent| !parent.contains(&nulls))
    };
    if !to.is_nullable() && array.logical_nulls().is_some_and(is_absent) {
        return Err(ArrowError::InvalidArgumentError(format!(
            "the required {} is NULL",
            to.name()
        )));
    }
    Ok(array)
}

fn cast(array: &ArrayRef, to: &DataType) -> Adapted {
    cast_with_options(array, to, &CastOptions { safe: false, ..CastOptions::default() })
}

impl Member {
    fn adapt(&self, source: Option<&ArrayRef>, rows: usize, to: &Field) -> Adapted {
        let values = source
            .zip(self.source.as_ref())
            .map(|(array, (_, step))| step.adapt(array, to.data_type()));
        match (values.transpose()?, &self.default) {
            (None, None) => Ok(new_null_array(to.data_type(), rows)),
            (None, Some(default)) => arrow_select::take::take(
                &cast(default, to.data_type())?,
                &UInt32Array::from_value(0, rows),
                None,
            ),
            (Some(values), default) => match values.nulls().zip(default.as_ref()) {
                Some((nulls, default)) => {
                    let is_present = BooleanArray::new(nulls.inner().clone(), None);
                    arrow_select::zip::zip(
                        &is_present,
                        &values,
                        &Scalar::new(cast(default, to.data_type())?),
                    )
                }
                None => Ok(values),
            },
        }
    }
}

impl Step {
    /// `diff` has found no breaking change between the types.
    fn new(old: &Type, new: &Type) -> Self {
        let step = |old, new| Box::new(Self::new(old, new));
        let shape = match (old, new) {
            (Type::List(old) | Type::Set(old), Type::List(new) | Type::Set(new)) => {
                Shape::List(step(old, new))
            }
            (Type::Map(old_key, old), Type::Map(new_key, new)) => {
                Shape::Map(step(old_key, new_key), step(old, new))
            }
            (Type::Struct(old), Type::Struct(new)) if new.is_union => {
                Shape::Union(members(old, new))
            }
            (Type::Struct(old), Type::Struct(new)) => Shape::Struct(members(old, new)),
            (Type::Enum(old), Type::Enum(new)) if old != new => {
                let renamed =
                    old.values.iter().filter(|(name, _)| new.number_of(name).is_none()).cloned();
                // A number that had no name yet was written as its digits.
                let named = new.values.iter().map(|&(_, number)| (number.to_string(), number));
                let today = |(text, number)| Some((text, new.name_of(number)?.to_owned()));
                Shape::Leaf(renamed.chain(named).filter_map(today).collect())
            }
            _ => Shape::Leaf(HashMap::new()),
        };
        let is_idle = match &shape {
            Shape::Leaf(renames) => renames.is_empty(),
            Shape::List(item) => item.is_idle,
            Shape::Map(key, value) => key.is_idle && value.is_idle,
            Shape::Struct(members) | Shape::Union(members) => {
                members.iter().enumerate().all(|(index, member)| {
                    member.default.is_none()
                        && member
                            .source
                            .as_ref()
                            .is_some_and(|(source, step)| *source == index && step.is_idle)
                })
            }
        };
        Self { shape, is_idle }
    }

    fn adapt(&self, array: &ArrayRef, to: &DataType) -> Adapted {
        match (&self.shape, to) {
            _ if self.is_idle && array.data_type() == to => Ok(array.clone()),
            (Shape::Leaf(renames), _) if renames.is_empty() => cast(array, to),
            (Shape::Leaf(renames), _) => {
                let names = cast(array, &DataType::Utf8)?;
                let renamed = names
                    .as_string::<i32>()
                    .iter()
                    .map(|name| name.map(|name| renames.get(name).map_or(name, |new| new)));
                cast(&(Arc::new(renamed.collect::<StringArray>()) as _), to)
            }
            (Shape::List(step), DataType::List(item)) => step.list::<i32>(array, item),
            (Shape::List(step), DataType::LargeList(item)) => step.list::<i64>(array, item),
            (Shape::Map(key, value), DataType::Map(entry, is_sorted))
                if let (Some(map), DataType::Struct(fields)) =
                    (array.as_map_opt(), entry.data_type()) =>
            {
                let child = |step: &Self, array, to: &Field| {
                    checked(step.adapt(array, to.data_type())?, to, None)
                };
                let columns = vec![
                    child(key, map.keys(), &fields[0])?,
                    child(value, map.values(), &fields[1])?,
                ];
                let entries = StructArray::try_new(fields.clone(), columns, None)?;
                Ok(Arc::new(MapArray::try_new(
                    entry.clone(),
                    map.offsets().clone(),
                    entries,
                    map.nulls().cloned(),
                    *is_sorted,
                )?))
            }
            (Shape::Struct(members) | Shape::Union(members), DataType::Struct(fields))
                if let Some(own) = array.as_struct_opt() =>
            {
                let tags = matches!(self.shape, Shape::Union(_))
                    .then(|| retag(own.column(0), members))
                    .transpose()?;
                let first = usize::from(tags.is_some());
                let child = |(member, to): (&Member, &FieldRef)| {
                    let source = member.source.as_ref().map(|(index, _)| own.column(first + index));
                    checked(member.adapt(source, own.len(), to)?, to, own.nulls())
                };
                let columns =
                    tags.map(Ok).into_iter().chain(members.iter().zip(&fields[first..]).map(child));
                let columns = columns.collect::<Result<_, _>>()?;
                Ok(Arc::new(StructArray::try_new_with_length(
                    fields.clone(),
                    columns,
                    own.nulls().cloned(),
                    own.len(),
                )?))
            }
            _ => Err(ArrowError::CastError(format!("{} cannot become {to}", array.data_type()))),
        }
    }

    fn list<O: OffsetSizeTrait>(&self, array: &ArrayRef, item: &FieldRef) -> Adapted {
        let (DataType::List(own) | DataType::LargeList(own) | DataType::FixedSizeList(own, _)) =
            array.data_type()
        else {
            return Err(ArrowError::CastError(format!("{} is not a list", array.data_type())));
        };
        let list = cast(array, &GenericListArray::<O>::DATA_TYPE_CONSTRUCTOR(own.clone()))?;
        let (_, offsets, items, nulls) = list.as_list::<O>().clone().into_parts();
        let items = checked(self.adapt(&items, item.data_type())?, item, None)?;
        Ok(Arc::new(GenericListArray::try_new(item.clone(), offsets, items, nulls)?))
    }
}

/// The tags in the order of today's members.
fn retag(tags: &ArrayRef, members: &[Member]) -> Adapted {
    let mut new_tags = [-1; 256];
    for (tag, member) in members.iter().enumerate() {
        member.source.iter().for_each(|(old, _)| new_tags[*old] = tag as i8);
    }
    let tags = cast(tags, &DataType::Int8)?;
    Ok(Arc::new(
        tags.as_primitive::<Int8Type>()
            .unary::<_, Int8Type>(|tag| new_tags[usize::from(tag as u8)]),
    ))
}

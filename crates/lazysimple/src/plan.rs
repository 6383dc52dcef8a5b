//! Resolves a schema and options, once, into a tree that says which separator splits each value.

use std::sync::Arc;

use arrow_schema::{DataType, FieldRef, Fields, Schema, TimeUnit};
use lazysimple_schema::{HiveType, MAX_LEVELS, declared_type, is_required, is_too_deep, is_union};

use crate::error::{Error, ErrorKind, Result};
use crate::options::{Dialect, Options};
use crate::value::TextType;

/// A column, or a value inside one.
#[derive(Debug)]
pub(crate) struct Node {
    pub field: FieldRef,
    pub path: Arc<str>,
    pub shape: Shape,
    /// Whether a NULL is an error.
    pub is_required: bool,
}

#[derive(Debug)]
pub(crate) enum Shape {
    Leaf(Leaf),
    List {
        level: usize,
        item: Arc<Node>,
    },
    /// Entries are split at `level`, and keys from values one level down.
    Map {
        level: usize,
        key: Arc<Node>,
        value: Arc<Node>,
    },
    Struct {
        level: usize,
        fields: Vec<Arc<Node>>,
    },
    /// A struct of the flat dialect: its fields stand among those of its container.
    Spliced {
        level: usize,
        fields: Vec<Arc<Node>>,
    },
    Union {
        level: usize,
        variants: Vec<Arc<Node>>,
    },
}

/// What the text of a primitive means, whichever Arrow layout holds it.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Leaf {
    Boolean,
    Integer,
    Float,
    Decimal { precision: u8, scale: u8 },
    Date,
    Timestamp { unit: TimeUnit, zoned: bool },
    Text(TextType),
    Binary,
}

impl Node {
    /// The plan of a table's column.
    pub fn column(field: &FieldRef, options: &Options) -> Result<Arc<Self>> {
        Self::plan(field, field.name().as_str().into(), 1, options)
    }

    fn plan(
        field: &FieldRef,
        path: Arc<str>,
        level: usize,
        options: &Options,
    ) -> Result<Arc<Self>> {
        let refuse = |message: &str| Error::new(ErrorKind::Schema, message).in_column(&path);
        let needs = |level| options.needed_separator(level).map_err(|e| e.in_column(&path));
        let child = |field: &FieldRef, step: &str, child_level| {
            needs(child_level - 1)?;
            let node = Self::plan(field, format!("{path}{step}").into(), child_level, options)?;
            if child_level > level && width(field, options) > 1 {
                return Err(flat_struct_in_container().in_column(&node.path));
            }
            Ok(node)
        };
        let members = |fields: &mut dyn Iterator<Item = &FieldRef>, level| {
            let nodes = fields.map(|field| child(field, &format!(".{}", field.name()), level));
            match nodes.collect::<Result<Vec<_>>>()? {
                nodes if nodes.is_empty() => Err(refuse("a struct or union needs a member")),
                nodes => Ok(nodes),
            }
        };
        let shape = match field.data_type() {
            DataType::List(item)
            | DataType::LargeList(item)
            | DataType::FixedSizeList(item, 0..) => {
                Shape::List { level, item: child(item, "[]", level + 1)? }
            }
            DataType::Map(entries, _) => {
                let DataType::Struct(entry) = entries.data_type() else {
                    return Err(refuse("a map's entries must be a struct"));
                };
                let [key, value] = &entry[..] else {
                    return Err(refuse("a map's entries must have a key and a value"));
                };
                needs(level)?;
                let key = child(key, ".key", level + 2)?;
                if !matches!(key.shape, Shape::Leaf(_)) {
                    return Err(refuse("a map's keys must be of a primitive type"));
                }
                Shape::Map { level, key, value: child(value, ".value", level + 2)? }
            }
            DataType::Struct(fields) if is_union(field) => {
                if !starts_with_tag(fields) {
                    return Err(refuse(
                        "a struct marked as a union must be an Int8 tag and up to 128 nullable members",
                    ));
                }
                Shape::Union { level, variants: members(&mut fields.iter().skip(1), level + 1)? }
            }
            DataType::Struct(fields) if options.dialect == Dialect::Flat => {
                Shape::Spliced { level: level - 1, fields: members(&mut fields.iter(), level)? }
            }
            DataType::Struct(fields) => {
                Shape::Struct { level, fields: members(&mut fields.iter(), level + 1)? }
            }
            DataType::Union(fields, _) => Shape::Union {
                level,
                variants: members(&mut fields.iter().map(|(_, field)| field), level + 1)?,
            },
            other => {
                Shape::Leaf(leaf(other, field).ok_or_else(|| {
                    refuse(&format!("Hive's text format has no type for {other}"))
                })?)
            }
        };
        Ok(Arc::new(Self { field: field.clone(), path, shape, is_required: is_required(field) }))
    }

    /// The type of the values themselves, which a dictionary only encodes.
    pub fn value_type(&self) -> &DataType {
        match self.field.data_type() {
            DataType::Dictionary(_, values) => values,
            other => other,
        }
    }

    /// Calls `visit` with this node and every node inside it.
    pub fn walk(&self, visit: &mut impl FnMut(&Self)) {
        visit(self);
        match &self.shape {
            Shape::Leaf(_) => {}
            Shape::List { item, .. } => item.walk(visit),
            Shape::Map { key, value, .. } => [key, value].iter().for_each(|node| node.walk(visit)),
            Shape::Struct { fields: nodes, .. }
            | Shape::Spliced { fields: nodes, .. }
            | Shape::Union { variants: nodes, .. } => {
                nodes.iter().for_each(|node| node.walk(visit))
            }
        }
    }

    /// The type as a user would name it in a message.
    pub fn type_name(&self) -> String {
        match (&self.shape, self.value_type()) {
            (Shape::Leaf(Leaf::Text(text)), _) => text.name(),
            (_, data_type) => match lazysimple_schema::primitive_type(data_type) {
                Some(hive_type) if !data_type.is_unsigned_integer() => {
                    hive_type.to_string().to_uppercase()
                }
                _ => data_type.to_string(),
            },
        }
    }
}

/// How many of its container's fields a value takes up.
pub(crate) fn width(field: &FieldRef, options: &Options) -> usize {
    match field.data_type() {
        DataType::Struct(fields) if options.dialect == Dialect::Flat && !is_union(field) => {
            fields.iter().map(|field| width(field, options)).sum()
        }
        _ => 1,
    }
}

pub(crate) fn flat_struct_in_container() -> Error {
    Error::new(
        ErrorKind::Schema,
        "the flat dialect cannot hold a struct of several fields inside an array, map or union",
    )
}

fn starts_with_tag(fields: &Fields) -> bool {
    fields.len() <= 129
        && fields.first().is_some_and(|tag| tag.data_type() == &DataType::Int8)
        && fields.iter().skip(1).all(|member| member.is_nullable())
}

fn leaf(data_type: &DataType, field: &FieldRef) -> Option<Leaf> {
    let decimal = |precision: u8, scale: i8, most| {
        let scale = u8::try_from(scale).ok().filter(|&scale| scale <= precision)?;
        (1..=most).contains(&precision).then_some(Leaf::Decimal { precision, scale })
    };
    Some(match data_type {
        DataType::Boolean => Leaf::Boolean,
        _ if data_type.is_integer() => Leaf::Integer,
        DataType::Float32 | DataType::Float64 => Leaf::Float,
        DataType::Decimal32(precision, scale) => decimal(*precision, *scale, 9)?,
        DataType::Decimal64(precision, scale) => decimal(*precision, *scale, 18)?,
        DataType::Decimal128(precision, scale) => decimal(*precision, *scale, 38)?,
        DataType::Date32 => Leaf::Date,
        DataType::Timestamp(unit, zone) => Leaf::Timestamp { unit: *unit, zoned: zone.is_some() },
        DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View => {
            Leaf::Text(match declared_type(field) {
                Some(HiveType::Char(length)) => TextType::Char(length.into()),
                Some(HiveType::Varchar(length)) => TextType::Varchar(length.into()),
                _ => TextType::String,
            })
        }
        DataType::Binary
        | DataType::LargeBinary
        | DataType::BinaryView
        | DataType::FixedSizeBinary(0..) => Leaf::Binary,
        DataType::Dictionary(key, values)
            if key.is_dictionary_key_type() && !matches!(**values, DataType::Dictionary(..)) =>
        {
            leaf(values, field)?
        }
        _ => return None,
    })
}

/// Where each of these values starts among its container's fields.
pub(crate) fn positions<'a>(
    fields: impl Iterator<Item = &'a FieldRef>,
    options: &Options,
) -> impl Iterator<Item = usize> {
    fields.scan(0, |next, field| Some(std::mem::replace(next, *next + width(field, options))))
}

/// Refuses a table that can be neither read nor written.
pub(crate) fn check_table(schema: &Schema, options: &Options) -> Result<()> {
    if schema.fields().is_empty() {
        return Err(Error::new(ErrorKind::Schema, "the schema has no columns"));
    }
    check_size(schema.fields())?;
    options.check()
}

/// Refuses more columns, or deeper ones, than a table may have.
pub fn check_size(columns: &Fields) -> Result<()> {
    check_width(columns.len())?;
    columns.iter().find(|column| is_too_deep(column)).map_or(Ok(()), |column| {
        let message = format!("types nest {MAX_LEVELS} levels deep at most");
        Err(Error::new(ErrorKind::Schema, message).in_column(&column.name().as_str().into()))
    })
}

pub(crate) fn check_width(columns: usize) -> Result<()> {
    const MAX_COLUMNS: usize = 100_000;
    match columns {
        ..=MAX_COLUMNS => Ok(()),
        _ => Err(Error::new(
            ErrorKind::Limit,
            format!("the table has more than {MAX_COLUMNS} columns"),
        )),
    }
}

//! Thrift's types, with every name resolved, and their Arrow fields.

use std::fmt;
use std::sync::Arc;

use arrow_schema::DataType;
use foldhash::HashMap;
use lazysimple_schema::{REQUIRED_KEY, union_field};
use thrift::protocol::TType;

/// The metadata key that the `parquet` crate takes a field's id from.
const FIELD_ID_KEY: &str = "PARQUET:field_id";

#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    Double,
    String,
    Binary,
    Uuid,
    Enum(Arc<Enum>),
    List(Box<Type>),
    Set(Box<Type>),
    Map(Box<Type>, Box<Type>),
    Struct(Arc<Struct>),
}

#[derive(Debug, PartialEq)]
pub(crate) struct Enum {
    pub name: String,
    pub values: Vec<(String, i32)>,
    /// The position of the first value with each name, and with each number.
    by_name: HashMap<String, usize>,
    by_number: HashMap<i32, usize>,
}

/// A struct, an exception or a union.
#[derive(Debug, PartialEq)]
pub(crate) struct Struct {
    pub name: String,
    pub is_union: bool,
    pub fields: Vec<Field>,
}

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Field {
    pub id: i16,
    pub name: String,
    pub kind: Type,
    pub is_required: bool,
    /// What an absent field stands for, in the binary protocol.
    pub default: Option<Vec<u8>>,
}

impl Enum {
    pub fn new(name: String, values: Vec<(String, i32)>) -> Self {
        let backwards = || values.iter().enumerate().rev();
        let by_name = backwards().map(|(index, value)| (value.0.clone(), index)).collect();
        let by_number = backwards().map(|(index, value)| (value.1, index)).collect();
        Self { name, values, by_name, by_number }
    }

    pub fn name_of(&self, number: i32) -> Option<&str> {
        self.by_number.get(&number).map(|&index| &*self.values[index].0)
    }

    pub fn number_of(&self, name: &str) -> Option<i32> {
        self.by_name.get(name).map(|&index| self.values[index].1)
    }
}

impl Type {
    pub fn wire(&self) -> TType {
        match self {
            Self::Bool => TType::Bool,
            Self::I8 => TType::I08,
            Self::I16 => TType::I16,
            Self::I32 | Self::Enum(_) => TType::I32,
            Self::I64 => TType::I64,
            Self::Double => TType::Double,
            Self::String | Self::Binary => TType::String,
            Self::Uuid => TType::Uuid,
            Self::List(_) => TType::List,
            Self::Set(_) => TType::Set,
            Self::Map(..) => TType::Map,
            Self::Struct(_) => TType::Struct,
        }
    }

    /// Whether it is a number that holds every value of the narrower one on the wire.
    pub fn widens(&self, wire: TType) -> bool {
        matches!(
            (wire, self),
            (TType::I08, Self::I16)
                | (TType::I08 | TType::I16, Self::I32)
                | (TType::I08 | TType::I16 | TType::I32, Self::I64 | Self::Double)
        )
    }

    /// As [`Struct::identity`].
    fn identity(&self) -> String {
        match self {
            Self::Enum(own) => {
                let values = own.values.iter().map(|(name, number)| format!("{name}={number};"));
                format!("enum{{{}}}", values.collect::<String>())
            }
            Self::List(item) => format!("list<{}>", item.identity()),
            Self::Set(item) => format!("set<{}>", item.identity()),
            Self::Map(key, value) => format!("map<{},{}>", key.identity(), value.identity()),
            Self::Struct(own) => own.identity(),
            base => base.to_string(),
        }
    }

    pub fn to_arrow(&self, name: &str, is_nullable: bool) -> arrow_schema::Field {
        let data_type = match self {
            Self::Bool => DataType::Boolean,
            Self::I8 => DataType::Int8,
            Self::I16 => DataType::Int16,
            Self::I32 => DataType::Int32,
            Self::I64 => DataType::Int64,
            Self::Double => DataType::Float64,
            Self::String | Self::Uuid | Self::Enum(_) => DataType::Utf8,
            Self::Binary => DataType::Binary,
            Self::List(item) | Self::Set(item) => {
                DataType::List(item.to_arrow("item", false).into())
            }
            Self::Map(key, value) => {
                let entry = vec![key.to_arrow("key", false), value.to_arrow("value", false)];
                DataType::Map(
                    arrow_schema::Field::new_struct("entries", entry, false).into(),
                    false,
                )
            }
            Self::Struct(union) if union.is_union => {
                let member = |member: &Field| {
                    let mut field = member.to_arrow();
                    field.metadata_mut().insert(REQUIRED_KEY, "true");
                    field
                };
                return union_field(name, union.fields.iter().map(member))
                    .with_nullable(is_nullable);
            }
            Self::Struct(own) => DataType::Struct(own.fields.iter().map(Field::to_arrow).collect()),
        };
        arrow_schema::Field::new(name, data_type, is_nullable)
    }
}

impl Struct {
    /// All that bears on its values, in a spelling that manifests keep.
    pub fn identity(&self) -> String {
        let field = |field: &Field| {
            let Field { id, name, kind, is_required, default } = field;
            let rule = if *is_required { "required" } else { "optional" };
            let default = default.as_ref().map(|bytes| format!("={}", bytes.escape_ascii()));
            format!("{id}:{rule} {} {name}{};", kind.identity(), default.unwrap_or_default())
        };
        let fields: String = self.fields.iter().map(field).collect();
        format!("{}{{{fields}}}", if self.is_union { "union" } else { "struct" })
    }
}

impl Field {
    pub fn to_arrow(&self) -> arrow_schema::Field {
        let mut field = self.kind.to_arrow(&self.name, !self.is_required);
        field.metadata_mut().insert(FIELD_ID_KEY, self.id.to_string());
        field
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Enum(own) => write!(f, "enum {}", own.name),
            Self::List(item) => write!(f, "list<{item}>"),
            Self::Set(item) => write!(f, "set<{item}>"),
            Self::Map(key, value) => write!(f, "map<{key}, {value}>"),
            Self::Struct(own) => {
                write!(f, "{} {}", if own.is_union { "union" } else { "struct" }, own.name)
            }
            Self::Bool => f.write_str("bool"),
            Self::I8 => f.write_str("i8"),
            Self::I16 => f.write_str("i16"),
            Self::I32 => f.write_str("i32"),
            Self::I64 => f.write_str("i64"),
            Self::Double => f.write_str("double"),
            Self::String => f.write_str("string"),
            Self::Binary => f.write_str("binary"),
            Self::Uuid => f.write_str("uuid"),
        }
    }
}

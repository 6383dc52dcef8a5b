//! Random schemas and values, with writers and rules of evolution that use none of the code under test.

use std::collections::BTreeMap;

use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int8Type};
use arrow_array::{Array, StructArray};
use arrow_schema::DataType;
use fastrand::Rng;

#[derive(Clone, Debug)]
pub enum Kind {
    /// `i8`, `i16`, `i32`, `i64` or `double`.
    Number(&'static str),
    Text,
    List(Box<Kind>),
    /// With strings as keys.
    Map(Box<Kind>),
    Struct(Record),
}

#[derive(Clone, Debug)]
pub struct Record {
    pub is_union: bool,
    /// The one with the id 1 always stays, so that no struct's text is that of NULL.
    pub fields: Vec<Field>,
    pub last_id: i16,
}

#[derive(Clone, Debug)]
pub struct Field {
    pub id: i16,
    pub name: String,
    pub kind: Kind,
    pub is_required: bool,
    pub default: Option<i8>,
}

pub enum Value {
    Number(i8),
    Text(String),
    Items(Vec<Value>),
    ById(BTreeMap<i16, Value>),
}

pub fn name(rng: &mut Rng) -> String {
    format!("f{}", rng.u64(..))
}

impl Record {
    pub fn random(rng: &mut Rng, is_union: bool, depth: usize) -> Self {
        let first = Field {
            id: 1,
            name: name(rng),
            kind: Kind::Number("i32"),
            is_required: !is_union,
            default: None,
        };
        let mut record = Self { is_union, fields: vec![first], last_id: 1 };
        for _ in 0..rng.usize(1..4) {
            let is_required = !is_union && rng.u8(..4) == 0;
            record.add(rng, depth, is_required);
        }
        record
    }

    pub fn add(&mut self, rng: &mut Rng, depth: usize, is_required: bool) {
        self.last_id += rng.i16(1..20);
        let kind = Kind::random(rng, depth);
        let has_default =
            matches!(kind, Kind::Number(_)) && !self.is_union && !is_required && rng.bool();
        let field = Field {
            id: self.last_id,
            name: name(rng),
            kind,
            is_required,
            default: has_default.then(|| rng.i8(..)),
        };
        self.fields.insert(rng.usize(..=self.fields.len()), field);
    }
}

impl Kind {
    fn random(rng: &mut Rng, depth: usize) -> Self {
        match rng.u8(..if depth == 0 { 3 } else { 7 }) {
            0 | 1 => Self::Number(rng.choice(["i8", "i16", "i32", "i64", "double"]).unwrap()),
            2 => Self::Text,
            3 => Self::List(Self::random(rng, depth - 1).into()),
            4 => Self::Map(Self::random(rng, depth - 1).into()),
            choice => Self::Struct(Record::random(rng, choice == 5, depth - 1)),
        }
    }

    /// Any one of the structs and unions in it.
    pub fn some_record(&mut self, rng: &mut Rng) -> Option<&mut Record> {
        match self {
            Self::List(inner) | Self::Map(inner) => inner.some_record(rng),
            Self::Struct(record) => {
                let index = rng.usize(..record.fields.len());
                match record.fields[index].kind.clone().some_record(rng) {
                    Some(_) => record.fields[index].kind.some_record(rng),
                    None => Some(record),
                }
            }
            _ => None,
        }
    }

    /// Its name. The definitions that it needs are added to `idl`.
    pub fn declare(&self, idl: &mut String) -> String {
        match self {
            Self::Number(name) => (*name).to_owned(),
            Self::Text => "string".to_owned(),
            Self::List(item) => format!("list<{}>", item.declare(idl)),
            Self::Map(value) => format!("map<string, {}>", value.declare(idl)),
            Self::Struct(record) => {
                let field = |field: &Field| {
                    let default =
                        field.default.map(|value| format!(" = {value}")).unwrap_or_default();
                    let need = if field.is_required { "required " } else { "" };
                    format!(
                        "{}: {need}{} {}{default};",
                        field.id,
                        field.kind.declare(idl),
                        field.name
                    )
                };
                let (fields, name) = (
                    record.fields.iter().map(field).collect::<String>(),
                    format!("S{}", idl.len()),
                );
                *idl += &format!(
                    "{} {name} {{{fields}}}\n",
                    if record.is_union { "union" } else { "struct" }
                );
                name
            }
        }
    }

    pub fn value(&self, rng: &mut Rng) -> Value {
        match self {
            Self::Number(_) => Value::Number(rng.i8(..)),
            Self::Text => Value::Text(format!("é{}", rng.u8(..))),
            Self::List(item) | Self::Map(item) => {
                Value::Items((0..rng.u8(1..4)).map(|_| item.value(rng)).collect())
            }
            Self::Struct(record) => {
                let chosen = rng.choice(&record.fields).unwrap().id;
                let is_set = |field: &&Field| {
                    if record.is_union {
                        field.id == chosen
                    } else {
                        field.is_required || rng.u8(..4) > 0
                    }
                };
                let set: Vec<_> = record.fields.iter().filter(is_set).collect();
                Value::ById(set.iter().map(|field| (field.id, field.kind.value(rng))).collect())
            }
        }
    }

    pub fn text(&self, value: &Value, level: u8) -> String {
        let [own, next] = [1, 2].map(|step| char::from(level + step).to_string());
        let pieces: Vec<_> = match (self, value) {
            (_, Value::Number(number)) => vec![number.to_string()],
            (_, Value::Text(text)) => vec![text.clone()],
            (Self::List(kind), Value::Items(items)) => {
                items.iter().map(|item| kind.text(item, level + 1)).collect()
            }
            (Self::Map(kind), Value::Items(items)) => items
                .iter()
                .enumerate()
                .map(|(key, item)| format!("{key}{next}{}", kind.text(item, level + 2)))
                .collect(),
            (Self::Struct(record), Value::ById(values)) => {
                let texts = record
                    .fields
                    .iter()
                    .map(|field| Some(field.kind.text(values.get(&field.id)?, level + 1)));
                match record.is_union {
                    true => texts
                        .enumerate()
                        .find_map(|(tag, text)| Some(vec![tag.to_string(), text?]))
                        .unwrap(),
                    false => texts.map(|text| text.unwrap_or("\\N".to_owned())).collect(),
                }
            }
            _ => unreachable!(),
        };
        pieces.join(&own)
    }

    fn wire(&self) -> u8 {
        match self {
            Self::Number("i8") => 3,
            Self::Number("double") => 4,
            Self::Number("i16") => 6,
            Self::Number("i32") => 8,
            Self::Number(_) => 10,
            Self::Text => 11,
            Self::Struct(_) => 12,
            Self::Map(_) => 13,
            Self::List(_) => 15,
        }
    }

    /// In the binary protocol.
    pub fn bytes(&self, value: &Value) -> Vec<u8> {
        let length = |length: usize| (length as u32).to_be_bytes().to_vec();
        match (self, value) {
            (Self::Number("double"), Value::Number(number)) => {
                f64::from(*number).to_be_bytes().to_vec()
            }
            (Self::Number(name), Value::Number(number)) => i64::from(*number).to_be_bytes()
                [8 - name[1..].parse::<usize>().unwrap() / 8..]
                .to_vec(),
            (_, Value::Text(text)) => [length(text.len()), text.clone().into()].concat(),
            (Self::List(kind), Value::Items(items)) => [
                vec![kind.wire()],
                length(items.len()),
                items.iter().flat_map(|item| kind.bytes(item)).collect(),
            ]
            .concat(),
            (Self::Map(kind), Value::Items(items)) => {
                let entry = |(key, item): (usize, _)| {
                    [Self::Text.bytes(&Value::Text(key.to_string())), kind.bytes(item)].concat()
                };
                [
                    vec![11, kind.wire()],
                    length(items.len()),
                    items.iter().enumerate().flat_map(entry).collect(),
                ]
                .concat()
            }
            (Self::Struct(record), Value::ById(values)) => {
                let field = |field: &Field| {
                    Some(
                        [
                            vec![field.kind.wire()],
                            field.id.to_be_bytes().to_vec(),
                            field.kind.bytes(values.get(&field.id)?),
                        ]
                        .concat(),
                    )
                };
                record.fields.iter().filter_map(field).flatten().chain([0]).collect()
            }
            _ => unreachable!(),
        }
    }

    /// What a value of any earlier version is under this one.
    pub fn expected(&self, value: Option<&Value>) -> String {
        match (self, value) {
            (_, None) => "null".to_owned(),
            (_, Some(Value::Number(number))) => number.to_string(),
            (_, Some(Value::Text(text))) => text.clone(),
            (Self::List(kind) | Self::Map(kind), Some(Value::Items(items))) => {
                format!(
                    "[{}]",
                    items.iter().map(|item| kind.expected(Some(item)) + " ").collect::<String>()
                )
            }
            (Self::Struct(record), Some(Value::ById(values))) => {
                let field = |field: &Field| {
                    let default = field.default.map(Value::Number);
                    field.kind.expected(values.get(&field.id).or(default.as_ref())) + " "
                };
                let tag = record
                    .fields
                    .iter()
                    .position(|field| record.is_union && values.contains_key(&field.id));
                let tag = tag.map(|tag| format!("{tag} ")).unwrap_or_default();
                format!("{{{tag}{}}}", record.fields.iter().map(field).collect::<String>())
            }
            _ => unreachable!(),
        }
    }
}

/// In the form of [`Kind::expected`].
pub fn found(array: &dyn Array, row: usize) -> String {
    let all = |items: &dyn Array| {
        format!("[{}]", (0..items.len()).map(|row| found(items, row) + " ").collect::<String>())
    };
    match array.data_type() {
        _ if array.is_null(row) => "null".to_owned(),
        DataType::Utf8 => array.as_string::<i32>().value(row).to_owned(),
        DataType::List(_) => all(&array.as_list::<i32>().value(row)),
        DataType::Map(..) => all(StructArray::column(&array.as_map().value(row), 1)),
        DataType::Struct(_) => {
            format!(
                "{{{}}}",
                array
                    .as_struct()
                    .columns()
                    .iter()
                    .map(|child| found(child, row) + " ")
                    .collect::<String>()
            )
        }
        DataType::Float64 => array.as_primitive::<Float64Type>().value(row).to_string(),
        _ => arrow_cast::cast(array, &DataType::Int8)
            .unwrap()
            .as_primitive::<Int8Type>()
            .value(row)
            .to_string(),
    }
}

//! The definitions in one IDL file, with their names not yet resolved.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::MAX_DEPTH;
use super::tokens::{Parsed, Tokens};
use crate::types::Enum;

#[derive(Default)]
pub(super) struct Document {
    pub includes: Vec<(String, Range<usize>)>,
    pub definitions: HashMap<String, Definition>,
    pub constants: HashMap<String, Constant>,
}

pub(super) enum Definition {
    Typedef(TypeName),
    Enum(std::sync::Arc<Enum>),
    Struct { is_union: bool, fields: Vec<FieldText> },
}

/// Such as `i32`, `shared.User` or `map<K, V>`.
pub(super) struct TypeName {
    pub name: String,
    pub arguments: Vec<TypeName>,
    pub span: Range<usize>,
}

pub(super) struct FieldText {
    pub id: i16,
    pub name: String,
    pub kind: TypeName,
    pub is_required: bool,
    pub default: Option<(Constant, Range<usize>)>,
}

pub(super) enum Constant {
    Integer(i64),
    Double(f64),
    String(String),
    Name(String),
    List(Vec<Constant>),
    Map(Vec<(Constant, Constant)>),
}

pub(super) fn parse(text: &str) -> Parsed<Document> {
    let (tokens, mut document) = (&mut Tokens::new(text)?, Document::default());
    while !tokens.peek().is_empty() {
        let unknown = tokens.span.clone();
        match tokens.take()? {
            "include" => {
                let span = tokens.span.clone();
                document.includes.push((tokens.string()?, span));
            }
            "cpp_include" => _ = tokens.string()?,
            "namespace" => {
                // The language, then the name, which may be in quotes or have dashes.
                tokens.take()?;
                let mut end = tokens.span.start;
                while tokens.span.start == end && !["", "("].contains(&tokens.peek()) {
                    end = tokens.span.end;
                    tokens.take()?;
                }
            }
            "const" => {
                type_name(tokens, 0)?;
                let name = tokens.name()?;
                tokens.expect("=")?;
                document.constants.insert(name, constant(tokens, 0)?);
            }
            "service" => {
                while !["", "{"].contains(&tokens.peek()) {
                    tokens.take()?;
                }
                tokens.skip_brackets("{", "}")?;
            }
            keyword @ ("typedef" | "enum" | "struct" | "union" | "exception") => {
                let target = (keyword == "typedef").then(|| type_name(tokens, 0)).transpose()?;
                let (span, name) = (tokens.span.clone(), tokens.name()?);
                let definition = match target {
                    Some(target) => Definition::Typedef(target),
                    None if keyword == "enum" => {
                        Definition::Enum(Enum::new(name.clone(), enum_values(tokens)?).into())
                    }
                    None => {
                        Definition::Struct { is_union: keyword == "union", fields: fields(tokens)? }
                    }
                };
                if document.definitions.insert(name, definition).is_some() {
                    return Err(tokens.error(span, "this name is defined twice"));
                }
            }
            _ => {
                tokens.span = unknown;
                return Err(tokens.expected("a definition, such as `struct`"));
            }
        }
        end_item(tokens)?;
    }
    Ok(document)
}

/// Passes over annotations, and a comma or semicolon.
fn end_item(tokens: &mut Tokens) -> Parsed<()> {
    tokens.skip_brackets("(", ")")?;
    tokens.end_item()
}

fn check_depth(tokens: &Tokens, depth: usize) -> Parsed<()> {
    match depth > MAX_DEPTH {
        true => {
            Err(tokens.error(tokens.span.clone(), format!("this nests more than {MAX_DEPTH} deep")))
        }
        false => Ok(()),
    }
}

fn type_name(tokens: &mut Tokens, depth: usize) -> Parsed<TypeName> {
    check_depth(tokens, depth)?;
    let (span, name, mut arguments) = (tokens.span.clone(), tokens.name()?, Vec::new());
    let skip_cpp_type =
        |tokens: &mut Tokens| tokens.eat("cpp_type")?.then(|| tokens.string()).transpose();
    if ["list", "set", "map"].contains(&&*name) {
        skip_cpp_type(tokens)?;
        for before in &["<", ","][..1 + usize::from(name == "map")] {
            tokens.expect(before)?;
            arguments.push(type_name(tokens, depth + 1)?);
        }
        tokens.expect(">")?;
        skip_cpp_type(tokens)?;
    }
    tokens.skip_brackets("(", ")")?;
    Ok(TypeName { name, arguments, span })
}

fn enum_values(tokens: &mut Tokens) -> Parsed<Vec<(String, i32)>> {
    tokens.expect("{")?;
    let (mut values, mut names, mut next) = (Vec::new(), HashSet::new(), Some(0));
    while !tokens.eat("}")? {
        let (span, name) = (tokens.span.clone(), tokens.name()?);
        if tokens.eat("=")? {
            next = Some(tokens.integer::<i32>("a number of 32 bits")?);
        }
        let number = next.filter(|_| names.insert(name.clone()));
        let number = number.ok_or_else(|| {
            tokens.error(span, "this name is used twice, or its number is too large")
        })?;
        values.push((name, number));
        next = number.checked_add(1);
        end_item(tokens)?;
    }
    Ok(values)
}

fn fields(tokens: &mut Tokens) -> Parsed<Vec<FieldText>> {
    tokens.eat("xsd_all")?;
    tokens.expect("{")?;
    let (mut fields, mut ids, mut names, mut implicit) =
        (Vec::new(), HashSet::new(), HashSet::new(), 0i16);
    while !tokens.eat("}")? {
        let start = tokens.span.clone();
        let mut id = 0;
        if tokens.peek_integer().is_some() {
            id = tokens.integer("a field id up to 32767")?;
            tokens.expect(":")?;
        }
        // Apache's compiler numbers the fields that have no positive id -1, -2 and so on.
        if id <= 0 {
            implicit = implicit.saturating_sub(1);
            id = implicit;
        }
        if !ids.insert(id) {
            return Err(tokens.error(start, format!("the id {id} is used twice")));
        }
        let is_required = tokens.eat("required")?;
        tokens.eat("optional")?;
        let kind = type_name(tokens, 0)?;
        tokens.eat("&")?;
        let (span, name) = (tokens.span.clone(), tokens.name()?);
        if !names.insert(name.clone()) {
            return Err(tokens.error(span, "this name is used twice"));
        }
        let has_default = tokens.eat("=")?;
        let span = tokens.span.clone();
        let default =
            has_default.then(|| constant(tokens, 0)).transpose()?.map(|value| (value, span));
        fields.push(FieldText { id, name, kind, is_required, default });
        end_item(tokens)?;
    }
    Ok(fields)
}

fn constant(tokens: &mut Tokens, depth: usize) -> Parsed<Constant> {
    check_depth(tokens, depth)?;
    let item = |tokens: &mut Tokens| {
        constant(tokens, depth + 1).and_then(|item| tokens.end_item().map(|()| item))
    };
    if tokens.eat("[")? {
        let mut items = Vec::new();
        while !tokens.eat("]")? {
            items.push(item(tokens)?);
        }
        return Ok(Constant::List(items));
    }
    if tokens.eat("{")? {
        let mut entries = Vec::new();
        while !tokens.eat("}")? {
            let key = constant(tokens, depth + 1)?;
            tokens.expect(":")?;
            entries.push((key, item(tokens)?));
        }
        return Ok(Constant::Map(entries));
    }
    let value = match tokens.peek() {
        token if token.starts_with(['"', '\'']) => return tokens.string().map(Constant::String),
        "true" => Constant::Integer(1),
        "false" => Constant::Integer(0),
        token if token.starts_with(|c: char| c.is_alphabetic() || c == '_') => {
            Constant::Name(token.to_owned())
        }
        token => (tokens.peek_integer().map(Constant::Integer))
            .or_else(|| token.parse().ok().map(Constant::Double))
            .ok_or_else(|| tokens.expected("a value"))?,
    };
    tokens.take().map(|_| value)
}

//! Follows includes, typedefs and the names of structs, from one struct down.

use std::cell::Cell;
use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use lazysimple_schema::SchemaError;

use super::MAX_DEPTH;
use super::parse::{Definition, Document, FieldText, TypeName, parse};
use crate::error::{Error, Result};
use crate::types::{Field, Struct, Type};

/// The most types and constant values that a struct may expand to.
const MAX_VALUES: usize = 100_000;
/// A union's tag is one signed byte.
const MAX_MEMBERS: usize = 128;

/// A file with those that it includes, by the prefix of their names.
pub(super) struct File {
    path: PathBuf,
    text: String,
    pub document: Document,
    includes: HashMap<String, Rc<File>>,
}

/// How much has been expanded. Definitions that use each other twice can expand without practical end.
#[derive(Default)]
pub(super) struct Budget(Cell<usize>);

impl Budget {
    pub fn spend(&self, values: usize, depth: usize) -> Result<(), String> {
        self.0.set(self.0.get() + values);
        if depth > MAX_DEPTH {
            return Err(format!("this nests more than {MAX_DEPTH} deep"));
        }
        if self.0.get() > MAX_VALUES {
            return Err(format!("the struct expands to more than {MAX_VALUES} values"));
        }
        Ok(())
    }
}

/// The struct or union `name` of the IDL in `text`. Includes are found beside `path`.
pub(crate) fn resolve(path: &Path, text: String, name: &str) -> Result<Arc<Struct>> {
    let file = File::load(path.to_owned(), text, &mut HashMap::new(), 0)?;
    let (owner, local) = file.scope(name);
    if owner.document.definitions.contains_key(local) {
        let root = TypeName { name: name.to_owned(), arguments: Vec::new(), span: 0..0 };
        if let Type::Struct(root) = file.resolve(&root, &mut Vec::new(), &Budget::default())? {
            return Ok(root);
        }
    }
    let structs = file
        .document
        .definitions
        .iter()
        .filter(|entry| matches!(entry.1, Definition::Struct { .. }));
    let mut names: Vec<_> = structs.map(|entry| entry.0.as_str()).collect();
    names.sort_unstable();
    let (path, names) = (path.display(), names.join(", "));
    Err(Error::Usage(format!(
        "{path} has no struct {name:?}; after `#`, name one of these: {names}"
    )))
}

impl File {
    /// `known` has `None` for the files that are being loaded.
    fn load(
        path: PathBuf,
        text: String,
        known: &mut HashMap<PathBuf, Option<Rc<Self>>>,
        depth: usize,
    ) -> Result<Rc<Self>> {
        let mut file = Self { path, text, document: Document::default(), includes: HashMap::new() };
        file.document = parse(&file.text).map_err(|error| file.locate(error))?;
        for (name, span) in &file.document.includes {
            let path = file.path.with_file_name("").join(name);
            let failed =
                |cause: String| file.error(span, format!("cannot include this file: {cause}"));
            let real = path.canonicalize().map_err(|error| failed(error.to_string()))?;
            let included = match known.get(&real) {
                Some(Some(loaded)) => loaded.clone(),
                Some(None) => return Err(failed("it includes itself".to_owned())),
                None if depth == MAX_DEPTH => {
                    return Err(failed(format!("includes nest more than {MAX_DEPTH} deep")));
                }
                None => {
                    known.insert(real.clone(), None);
                    let text = lazysimple_table::read_text(&path)
                        .map_err(|error| failed(error.to_string()))?;
                    Self::load(path.clone(), text, known, depth + 1)?
                }
            };
            known.insert(real, Some(included.clone()));
            file.includes.insert(
                path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
                included,
            );
        }
        Ok(Rc::new(file))
    }

    /// The file that a name belongs to, and the name there.
    pub fn scope<'a>(&self, name: &'a str) -> (&Self, &'a str) {
        let included = name
            .rmatch_indices('.')
            .find_map(|(dot, _)| Some((&**self.includes.get(&name[..dot])?, &name[dot + 1..])));
        included.unwrap_or((self, name))
    }

    /// `within` has an entry for each type around this one: its definition, if it has one.
    fn resolve<'a>(
        &'a self,
        kind: &TypeName,
        within: &mut Vec<Option<&'a Definition>>,
        budget: &Budget,
    ) -> Result<Type> {
        budget.spend(1, within.len()).map_err(|why| self.error(&kind.span, why))?;
        let mut argument = |index: usize| {
            within.push(None);
            self.resolve(&kind.arguments[index], within, budget)
                .map(Box::new)
                .inspect(|_| _ = within.pop())
        };
        Ok(match &*kind.name {
            "bool" => Type::Bool,
            "byte" | "i8" => Type::I8,
            "i16" => Type::I16,
            "i32" => Type::I32,
            "i64" => Type::I64,
            "double" => Type::Double,
            "string" => Type::String,
            "binary" => Type::Binary,
            "list" if !kind.arguments.is_empty() => Type::List(argument(0)?),
            "set" if !kind.arguments.is_empty() => Type::Set(argument(0)?),
            "map" if !kind.arguments.is_empty() => Type::Map(argument(0)?, argument(1)?),
            name => {
                let (file, local) = self.scope(name);
                let Some(definition) = file.document.definitions.get(local) else {
                    // IDL from before Thrift had this type may define the name itself.
                    return (name == "uuid")
                        .then_some(Type::Uuid)
                        .ok_or_else(|| self.error(&kind.span, format!("there is no type {name}")));
                };
                if within.iter().flatten().any(|outer| std::ptr::eq(*outer, definition)) {
                    return Err(self.error(
                        &kind.span,
                        format!("{name} is recursive, and a table's types cannot be"),
                    ));
                }
                within.push(Some(definition));
                let resolved = match definition {
                    Definition::Typedef(target) => file.resolve(target, within, budget)?,
                    Definition::Enum(values) => Type::Enum(values.clone()),
                    Definition::Struct { is_union: true, fields }
                        if !(1..=MAX_MEMBERS).contains(&fields.len()) =>
                    {
                        return Err(self.error(
                            &kind.span,
                            format!("the union {name} must have 1 to {MAX_MEMBERS} members"),
                        ));
                    }
                    Definition::Struct { is_union, fields } => {
                        let fields =
                            fields.iter().map(|field| file.field(field, *is_union, within, budget));
                        let fields = fields.collect::<Result<_>>()?;
                        Type::Struct(Arc::new(Struct {
                            name: local.to_owned(),
                            is_union: *is_union,
                            fields,
                        }))
                    }
                };
                within.pop();
                resolved
            }
        })
    }

    fn field<'a>(
        &'a self,
        field: &FieldText,
        in_union: bool,
        within: &mut Vec<Option<&'a Definition>>,
        budget: &Budget,
    ) -> Result<Field> {
        let kind = self.resolve(&field.kind, within, budget)?;
        // A required field is never absent, and a union's other members have no value at all.
        let default = field.default.as_ref().filter(|_| !field.is_required && !in_union);
        let default = default.map(|(value, span)| {
            super::constant::encode(self, value, &kind, budget).map_err(|why| self.error(span, why))
        });
        Ok(Field {
            id: field.id,
            name: field.name.clone(),
            is_required: field.is_required && !in_union,
            default: default.transpose()?,
            kind,
        })
    }

    fn error(&self, span: &Range<usize>, message: String) -> Error {
        self.locate(SchemaError::new(&self.text, span.clone(), message))
    }

    fn locate(&self, error: SchemaError) -> Error {
        Error::Idl { file: self.path.display().to_string(), text: self.text.clone(), error }
    }
}

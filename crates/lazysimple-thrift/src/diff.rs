//! Judges changes to a Thrift schema: do the files of each version still read under the next?

use std::collections::HashMap;
use std::fmt;

use crate::schema::ThriftSchema;
use crate::types::{Enum, Field, Struct, Type};

/// A difference between a version of a schema and the one before it.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The index of the version that makes it.
    pub version: usize,
    /// Such as `person.interests[]`.
    pub path: String,
    /// What changed.
    pub message: String,
    /// Whether earlier files would be misread, or not read.
    pub is_breaking: bool,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path, self.message)
    }
}

/// The changes in a history of versions, oldest first.
pub fn diff(history: &[ThriftSchema]) -> Vec<Change> {
    let mut judge = Judge::default();
    for pair in history.windows(2) {
        judge.changes.version += 1;
        judge.structs(&pair[0].row(), &pair[1].row(), "", "");
    }
    judge.changes.all
}

#[derive(Default)]
pub(crate) struct Changes {
    pub version: usize,
    pub all: Vec<Change>,
}

impl Changes {
    pub fn add(&mut self, is_breaking: bool, path: &str, message: String) {
        let path = path.trim_start_matches('.').to_owned();
        self.all.push(Change { version: self.version, path, message, is_breaking });
    }
}

#[derive(Default)]
struct Judge {
    changes: Changes,
    /// The fields that were removed, by the ids that lead to them. Old files still hold them.
    retired: HashMap<String, Field>,
}

impl Judge {
    fn types(&mut self, old: &Type, new: &Type, path: &str, ids: &str) {
        match (old, new) {
            (Type::List(old), Type::List(new)) | (Type::Set(old), Type::Set(new)) => {
                self.types(old, new, &format!("{path}[]"), ids);
            }
            (Type::Map(old_key, old), Type::Map(new_key, new)) => {
                self.types(old_key, new_key, &format!("{path}.key"), &format!("{ids}k"));
                self.types(old, new, &format!("{path}.value"), &format!("{ids}v"));
            }
            (Type::Struct(old), Type::Struct(new)) if old.is_union == new.is_union => {
                self.structs(old, new, path, ids)
            }
            (Type::Enum(old), Type::Enum(new)) => self.enums(old, new, path),
            _ if old == new => {}
            _ if new.widens(old.wire()) && !matches!(old, Type::Enum(_))
                || (old, new) == (&Type::String, &Type::Binary) =>
            {
                self.changes.add(false, path, format!("widened from {old} to {new}"));
            }
            _ => self.changes.add(true, path, format!("its type changed from {old} to {new}")),
        }
    }

    fn structs(&mut self, old: &Struct, new: &Struct, path: &str, ids: &str) {
        let place =
            |field: &Field| (format!("{path}.{}", field.name), format!("{ids}/{}", field.id));
        let by_id = |own: &Struct| {
            own.fields
                .iter()
                .enumerate()
                .map(|(index, field)| (field.id, index))
                .collect::<HashMap<_, _>>()
        };
        let (old_ids, new_ids) = (by_id(old), by_id(new));
        for field in &new.fields {
            let ((path, ids), id) = (place(field), field.id);
            let Some(earlier) = old_ids.get(&id).map(|&index| &old.fields[index]) else {
                if let Some(moved) = old
                    .fields
                    .iter()
                    .find(|other| other.name == field.name && !new_ids.contains_key(&other.id))
                {
                    self.changes.add(
                        true,
                        &path,
                        format!(
                            "moved from the id {} to {id}, so old files would lack it",
                            moved.id
                        ),
                    );
                    continue;
                }
                let retired = self.retired.remove(&ids);
                match retired
                    .filter(|retired| (&retired.name, &retired.kind) != (&field.name, &field.kind))
                {
                    Some(Field { name, .. }) => self.changes.add(
                        true,
                        &path,
                        format!("reuses the id {id}, which was {name}'s"),
                    ),
                    None if field.is_required => self.changes.add(
                        true,
                        &path,
                        "a new required field, which old files lack".to_owned(),
                    ),
                    None => self.changes.add(false, &path, format!("added with the id {id}")),
                }
                continue;
            };
            if earlier.name != field.name {
                match old.fields.iter().find(|other| other.name == field.name) {
                    Some(moved) => self.changes.add(
                        true,
                        &path,
                        format!(
                            "moved from the id {} to {id}, which was {}'s",
                            moved.id, earlier.name
                        ),
                    ),
                    None => {
                        self.changes.add(false, &path, format!("renamed from {}", earlier.name))
                    }
                }
            }
            match (earlier.is_required, field.is_required) {
                (false, true) => self.changes.add(
                    true,
                    &path,
                    "became required, but old files may lack it".to_owned(),
                ),
                (true, false) => self.changes.add(false, &path, "is no longer required".to_owned()),
                _ if earlier.kind == field.kind && earlier.default != field.default => {
                    self.changes.add(
                        false,
                        &path,
                        "has another default, in old files too".to_owned(),
                    );
                }
                _ => {}
            }
            if earlier.kind != field.kind && earlier.default.is_some() | field.default.is_some() {
                self.changes.add(
                    false,
                    &path,
                    "takes today's default, in old files too".to_owned(),
                );
            }
            self.types(&earlier.kind, &field.kind, &path, &ids);
        }
        for field in old.fields.iter().filter(|field| !new_ids.contains_key(&field.id)) {
            let (path, ids) = place(field);
            match old.is_union {
                true => self.changes.add(
                    true,
                    &path,
                    "removed from a union, but old files may hold it".to_owned(),
                ),
                false => self.changes.add(
                    false,
                    &path,
                    format!("removed; never use the id {} again", field.id),
                ),
            }
            self.retired.insert(ids, field.clone());
        }
    }

    fn enums(&mut self, old: &Enum, new: &Enum, path: &str) {
        if std::ptr::eq(old, new) || old == new {
            return;
        }
        for (name, _) in new.values.iter().filter(|(_, number)| old.name_of(*number).is_none()) {
            self.changes.add(false, path, format!("{name} is added"));
        }
        for (name, number) in &old.values {
            match (new.number_of(name), new.name_of(*number)) {
                (Some(now), _) if now == *number => {}
                (Some(now), _) => {
                    self.changes.add(true, path, format!("{name} changed from {number} to {now}"))
                }
                (None, Some(now)) => {
                    self.changes.add(false, path, format!("{name} is renamed to {now}"))
                }
                (None, None) => self.changes.add(
                    true,
                    path,
                    format!("{name} is removed, but old files may hold it"),
                ),
            }
        }
    }
}

//! Scripts of DDL statements, as users paste them.

mod alter;
mod create;
mod engines;
mod print;

pub use print::Storage;

use std::collections::{HashMap, HashSet};

use crate::cursor::{Cursor, Strings};
use crate::error::Result;
use crate::table::{Candidate, VIEW, is_same_table};
use create::Draft;

/// The names that clients print above a definition.
const HEADINGS: [&str; 3] = ["createtab_stmt", "create table", "result"];

/// Every table that the script makes, as it stands at the script's end.
pub(crate) fn tables(text: &str) -> Result<Vec<Candidate>> {
    let unframed = without_trinos_dress(without_frame(text));
    let mut cursor = Cursor::new(&unframed);
    let mut script = Script::default();
    while !cursor.rest().is_empty() {
        script.statement(&mut cursor)?;
        while !cursor.rest().is_empty() && !cursor.eat(";") && !starts_statement(&cursor) {
            cursor.skip_token();
        }
        cursor.strings = Strings::Hive;
    }
    let candidate = |Entry { name, draft, is_view }| Candidate {
        table: draft.map(|draft| draft.finish(name.clone())),
        name,
        is_view,
    };
    Ok(script.entries.into_iter().map(candidate).collect())
}

/// What the statements so far have made.
#[derive(Default)]
struct Script {
    entries: Vec<Entry>,
    /// The positions of the entries, by the last part of their names in lower case.
    by_last_name: HashMap<String, Vec<usize>>,
    /// The positions of those that a new `CREATE` replaces. They stay, since a script that ends by
    /// dropping an external table has still described its files.
    dropped: HashSet<usize>,
    /// That of the last `USE`.
    database: Vec<String>,
}

struct Entry {
    name: Vec<String>,
    draft: Result<Draft>,
    is_view: bool,
}

impl Script {
    /// Applies the statement at the cursor, and takes at least the words that start it.
    fn statement(&mut self, cursor: &mut Cursor) -> Result<()> {
        let start = cursor.position();
        let is_transactional = cursor.clone().eat("create transactional");
        if eat_create(cursor, "table") {
            let keeps_earlier = cursor.eat("if not exists");
            let name = self.full_name(cursor)?;
            cursor.strings = create::strings_of(cursor, &name);
            let draft = Draft::parse(&mut cursor.clone(), is_transactional);
            let exists = self.position_of(&name).is_some_and(|it| !self.dropped.contains(&it));
            if !(keeps_earlier && exists) {
                self.define(Entry { name, draft, is_view: false });
            }
        } else if eat_create(cursor, "view") {
            cursor.eat("if not exists");
            let name = self.full_name(cursor)?;
            self.define(Entry { name, draft: Err(cursor.error_since(start, VIEW)), is_view: true });
        } else if cursor.eat("drop table") || cursor.eat("drop view") {
            cursor.eat("if exists");
            let name = self.full_name(cursor)?;
            if let Some(index) = self.position_of(&name) {
                self.dropped.insert(index);
            }
        } else if cursor.eat("use") {
            self.database = cursor.qualified_name().unwrap_or_default();
        } else if cursor.eat("alter table") {
            cursor.eat("if exists");
            let name = self.full_name(cursor)?;
            let altered = self.namesakes(&name).next_back();
            if let Some(index) = altered
                && let Ok(draft) = &mut self.entries[index].draft
                && let Err(error) = draft.alter(&mut cursor.clone())
            {
                self.entries[index].draft = Err(error);
            }
        } else {
            // It only prints.
            cursor.eat("show create");
            cursor.eat("table");
        }
        Ok(())
    }

    fn full_name(&self, cursor: &mut Cursor) -> Result<Vec<String>> {
        let name = cursor.qualified_name()?;
        Ok(if name.len() == 1 { [&self.database[..], &name].concat() } else { name })
    }

    /// The positions of the entries that this name may stand for.
    fn namesakes(&self, name: &[String]) -> impl DoubleEndedIterator<Item = usize> {
        let positions = self.by_last_name.get(&last_name(name)).into_iter().flatten().copied();
        positions.filter(|&index| is_same_table(&self.entries[index].name, name))
    }

    fn position_of(&self, name: &[String]) -> Option<usize> {
        self.namesakes(name).find(|&index| self.entries[index].name.len() == name.len())
    }

    fn define(&mut self, entry: Entry) {
        if let Some(earlier) = self.position_of(&entry.name) {
            self.entries[earlier] = entry;
            self.dropped.remove(&earlier);
            return;
        }
        self.by_last_name.entry(last_name(&entry.name)).or_default().push(self.entries.len());
        self.entries.push(entry);
    }
}

fn last_name(name: &[String]) -> String {
    name.last().map(|name| name.to_lowercase()).unwrap_or_default()
}

/// `SHOW CREATE TABLE` prints no semicolon, so a statement also ends where another starts.
fn starts_statement(cursor: &Cursor) -> bool {
    ["table", "view"].iter().any(|kind| eat_create(&mut cursor.clone(), kind))
        || ["alter table", "show create"].iter().any(|words| cursor.clone().eat(words))
}

/// Takes the words up to the name in the `CREATE` of a table or a view.
fn eat_create(cursor: &mut Cursor, kind: &str) -> bool {
    let mut ahead = cursor.clone();
    if !ahead.eat("create") {
        return false;
    }
    while ["or replace", "temporary", "external", "managed", "transactional", "materialized"]
        .iter()
        .any(|word| ahead.eat(word))
    {}
    let is_kind = ahead.eat(kind);
    if is_kind {
        *cursor = ahead;
    }
    is_kind
}

/// Blanks out the heading that Trino's client prints above a statement, or the quotes of its CSV.
/// Every byte keeps its position.
fn without_trinos_dress(text: String) -> String {
    if text.trim_start().starts_with("\"CREATE ") {
        // `""name""` becomes ` "name" `.
        let mut halves = [" \"", "\" "].into_iter().cycle();
        let mut pieces = text.split("\"\"").map(|piece| piece.replace('"', " "));
        let first = pieces.next().unwrap_or_default();
        return pieces.fold(first, |all, piece| all + halves.next().unwrap_or_default() + &piece);
    }
    let mut lines = text.split_inclusive('\n').peekable();
    let mut plain = String::with_capacity(text.len());
    while let Some(line) = lines.next() {
        let is_heading =
            line.trim() == "Create Table" && lines.peek().is_some_and(|it| it.starts_with("---"));
        plain += &if is_heading {
            line.replace("Create Table", "            ")
        } else {
            line.to_owned()
        };
    }
    plain
}

/// Blanks out the frame that Beeline and spark-sql draw around a result, and what lies outside it.
/// Every byte keeps its position, so that errors still point into the original.
fn without_frame(text: &str) -> String {
    let framed = |line: &str| {
        let inside = line.trim().strip_prefix('|')?.strip_suffix('|')?;
        let start = line.find('|')? + 1;
        Some(start..start + inside.len())
    };
    if !text.lines().any(|line| {
        framed(line).is_some_and(|inside| starts_statement(&Cursor::new(&line[inside])))
    }) {
        return text.to_owned();
    }
    let mut unframed = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let is_heading =
            |text: &str| HEADINGS.iter().any(|it| text.trim().eq_ignore_ascii_case(it));
        let kept =
            framed(line).filter(|inside| !is_heading(&line[inside.clone()])).unwrap_or_default();
        let blanks = |part: &str| {
            part.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }).collect::<String>()
        };
        unframed.extend([
            &blanks(&line[..kept.start]),
            &line[kept.clone()],
            &blanks(&line[kept.end..]),
        ]);
    }
    unframed
}

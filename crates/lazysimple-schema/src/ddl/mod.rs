//! Scripts of DDL statements, as users paste them.

mod create;
mod print;

pub use print::Storage;

use std::collections::HashMap;

use crate::cursor::Cursor;
use crate::error::Result;
use crate::table::{Candidate, is_same_table};
use create::Draft;

/// Every table that the script makes, as it stands at the script's end.
pub(crate) fn tables(text: &str) -> Result<Vec<Candidate>> {
    let unframed = without_frame(text);
    let mut cursor = Cursor::new(&unframed);
    let mut drafts: Vec<(Vec<String>, Result<Draft>)> = Vec::new();
    let (mut database, mut by_last_name) = (Vec::new(), HashMap::<_, Vec<usize>>::new());
    let last_name = |name: &[String]| name.last().map(|name| name.to_lowercase());
    let full_name = |name: Vec<String>, database: &[String]| {
        if name.len() == 1 { [database, &name].concat() } else { name }
    };
    while !cursor.rest().is_empty() {
        let is_transactional = cursor.clone().eat("create transactional");
        if eat_create_table(&mut cursor) {
            let keeps_earlier = cursor.eat("if not exists");
            let name = full_name(cursor.qualified_name()?, &database);
            cursor.has_standard_strings = create::is_trino(&cursor);
            let draft = Draft::parse(&mut cursor.clone(), is_transactional);
            let namesakes = by_last_name.entry(last_name(&name)).or_default();
            match namesakes.iter().find(|&&index| {
                drafts[index].0.len() == name.len() && is_same_table(&drafts[index].0, &name)
            }) {
                Some(_) if keeps_earlier => {}
                Some(&earlier) => drafts[earlier].1 = draft,
                None => {
                    namesakes.push(drafts.len());
                    drafts.push((name, draft));
                }
            }
        } else if cursor.eat("use") {
            database = cursor.qualified_name().unwrap_or_default();
        } else if cursor.eat("alter table") {
            cursor.eat("if exists");
            let name = full_name(cursor.qualified_name()?, &database);
            let mut namesakes = by_last_name.get(&last_name(&name)).into_iter().flatten();
            if let Some(&index) = namesakes.rfind(|&&index| is_same_table(&drafts[index].0, &name))
                && let (_, draft) = &mut drafts[index]
                && let Ok(Err(error)) = draft.as_mut().map(|draft| draft.alter(&mut cursor.clone()))
            {
                *draft = Err(error);
            }
        }
        // `SHOW CREATE TABLE` prints no semicolon, so a statement also ends where another starts.
        while !cursor.rest().is_empty()
            && !cursor.eat(";")
            && !eat_create_table(&mut cursor.clone())
        {
            cursor.skip_token();
        }
        cursor.has_standard_strings = false;
    }
    Ok(drafts
        .into_iter()
        .map(|(name, draft)| Candidate {
            table: draft.map(|draft| draft.finish(name.clone())),
            name,
        })
        .collect())
}

fn eat_create_table(cursor: &mut Cursor) -> bool {
    let mut ahead = cursor.clone();
    if !ahead.eat("create") {
        return false;
    }
    while ["or replace", "temporary", "external", "managed", "transactional"]
        .iter()
        .any(|word| ahead.eat(word))
    {}
    let is_table = ahead.eat("table");
    if is_table {
        *cursor = ahead;
    }
    is_table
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
        framed(line).is_some_and(|inside| eat_create_table(&mut Cursor::new(&line[inside])))
    }) {
        return text.to_owned();
    }
    let mut unframed = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let kept = framed(line).unwrap_or_default();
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

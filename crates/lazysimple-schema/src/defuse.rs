//! `\uXXXX` for what a terminal would act on, and for what Hive's clients would: they cut
//! statements at `;` and expand `${...}`, even inside quotes.

use std::fmt::Write;

fn is_live(c: char, after: &str) -> bool {
    c.is_control()
        || matches!(c, ';' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || (c == '$' && after.starts_with('{'))
}

pub(crate) fn defused(text: &str) -> String {
    text.char_indices().fold(String::new(), |mut defused, (index, c)| {
        match is_live(c, &text[index + c.len_utf8()..]) {
            true => _ = write!(defused, "\\u{:04x}", c as u32),
            false => defused.push(c),
        }
        defused
    })
}

/// Undoes [`defused`] in a name, where Hive itself has no escapes.
pub(crate) fn restored(name: &str) -> String {
    let mut pieces = name.split("\\u");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |name, piece| {
        let escaped = piece.split_at_checked(4).and_then(|(code, after)| {
            let c = char::from_u32(u32::from_str_radix(code, 16).ok()?)?;
            is_live(c, after).then(|| format!("{c}{after}"))
        });
        name + &escaped.unwrap_or_else(|| format!("\\u{piece}"))
    })
}

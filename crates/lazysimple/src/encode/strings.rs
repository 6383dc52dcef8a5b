//! Copies a column of strings as it is, and then writes those again that need more.

use arrow_array::{Array, GenericStringArray, OffsetSizeTrait, StringViewArray};

use super::arena::Span;
use super::{Block, Finding};
use crate::output::Place;
use crate::plan::Node;
use crate::value::TextType;
use crate::value::text::characters;

/// Strings that were just copied.
struct Copied {
    spans: Vec<Span>,
    all: Span,
    any_suspect: bool,
}

impl<'a> Block<'a> {
    pub(super) fn strings<O: OffsetSizeTrait>(
        &mut self,
        node: &'a Node,
        text_type: TextType,
        array: &GenericStringArray<O>,
        place: Place,
    ) -> Vec<Span> {
        let offsets = array.value_offsets();
        let (first, end) = (offsets[0].as_usize(), offsets[array.len()].as_usize());
        let (suspects, mut any_suspect) = (self.rules.suspects(Some(place)), false);
        let text = &array.value_data()[first..end];
        let all = self.arena.append(|out| any_suspect = suspects.copy(text, out));
        let span = move |start: O, end: O| {
            Span::new(all.start as usize + start.as_usize() - first, (end - start).as_usize())
        };
        let spans = match array.nulls() {
            None => offsets
                .iter()
                .zip(&offsets[1..])
                .map(move |(&start, &end)| span(start, end))
                .collect(),
            Some(nulls) => {
                let mut spans = vec![self.arena.null(); array.len()];
                (nulls.valid_indices())
                    .for_each(|index| spans[index] = span(offsets[index], offsets[index + 1]));
                spans
            }
        };
        self.mend(
            node,
            text_type,
            Copied { spans, all, any_suspect },
            |index| array.value(index),
            place,
        )
    }

    pub(super) fn string_views(
        &mut self,
        node: &'a Node,
        text_type: TextType,
        array: &StringViewArray,
        place: Place,
    ) -> Vec<Span> {
        let start = self.arena.buffer.len();
        let spans = self.each(array, |index, out| {
            let (view, end) = (array.views()[index], out.len() + array.value(index).len());
            match view as u32 {
                // The view holds the text, which one move of a fixed size can copy.
                ..=12 => out.extend(&(view >> 32).to_le_bytes()),
                _ => out.extend(array.value(index).as_bytes()),
            }
            out.set_len(end);
        });
        let all = Span::new(start, self.arena.buffer.len() - start);
        let any_suspect = self.rules.suspects(Some(place)).any(self.arena.text(all));
        self.mend(
            node,
            text_type,
            Copied { spans, all, any_suspect },
            |index| array.value(index),
            place,
        )
    }

    fn mend<'v>(
        &mut self,
        node: &'a Node,
        text_type: TextType,
        Copied { mut spans, all, any_suspect }: Copied,
        value: impl Fn(usize) -> &'v str,
        place: Place,
    ) -> Vec<Span> {
        let (rules, suspects) = (self.rules, self.rules.suspects(Some(place)));
        let may_be_marker = || {
            self.any_as_long_as_null(&spans)
                && (rules.options.null.first())
                    .is_none_or(|&byte| memchr::memchr(byte, self.arena.text(all)).is_some())
        };
        if !any_suspect && text_type == TextType::String && !may_be_marker() {
            return spans;
        }
        for (index, span) in spans.iter_mut().enumerate().filter(|(_, span)| !span.is_null()) {
            let text = self.arena.text(*span);
            let fits = match text_type {
                TextType::String => true,
                TextType::Varchar(length) => text.len() <= length || characters(text) <= length,
                TextType::Char(length) => characters(text) == length,
            };
            if !fits || rules.is_null(text) || (any_suspect && suspects.any(text)) {
                let original = *span;
                *span = self.arena.append(|out| {
                    rules.write_string(value(index), text_type, place, out, |flaw| {
                        self.findings.push(Finding {
                            index,
                            node: Some(node),
                            flaw,
                            text: original,
                        })
                    })
                });
            }
        }
        spans
    }
}

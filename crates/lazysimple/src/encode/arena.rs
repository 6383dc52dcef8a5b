//! Where a block's texts are kept, and how they are joined.

use crate::output::Buffer;

/// Short texts are copied with one move of this size.
const MOVE: usize = 32;

/// A value's text in the arena.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub start: usize,
    pub len: usize,
}

impl Span {
    /// The NULL marker is the first thing in the arena, and no other text starts there.
    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.start == 0
    }
}

#[derive(Default)]
pub(super) struct Arena {
    pub buffer: Buffer,
    marker_length: usize,
}

impl Arena {
    pub fn reset(&mut self, marker: &[u8]) {
        self.buffer.set_len(0);
        self.buffer.extend(marker);
        self.buffer.push(0);
        self.marker_length = marker.len();
    }

    pub fn null(&self) -> Span {
        Span { start: 0, len: self.marker_length }
    }

    #[inline(always)]
    pub fn text(&self, span: Span) -> &[u8] {
        &self.buffer.text()[span.start..][..span.len]
    }

    pub fn text_from(&self, start: usize) -> &[u8] {
        &self.buffer.text()[start..]
    }

    /// The span of what `write` appends.
    #[inline(always)]
    pub fn append(&mut self, write: impl FnOnce(&mut Buffer)) -> Span {
        let start = self.buffer.len();
        write(&mut self.buffer);
        Span { start, len: self.buffer.len() - start }
    }

    /// Lets `join` write `count` texts out of the `pieces`, each of which it may use once, with
    /// one separator after it and `spare` more bytes for each text.
    #[inline(always)]
    pub fn join(
        &mut self,
        pieces: &[&[Span]],
        count: usize,
        spare: usize,
        mut join: impl FnMut(&mut Joiner, usize) -> Span,
    ) -> Vec<Span> {
        let needed: usize =
            pieces.iter().map(|spans| spans.iter().map(|span| span.len + 1).sum::<usize>()).sum();
        // A move may read past the last piece.
        self.buffer.extend(&[0; MOVE]);
        let (source, target) = self.buffer.split(needed + count * spare + MOVE);
        let mut joiner = Joiner { source, target, len: 0 };
        let mut spans = Vec::with_capacity(count);
        for index in 0..count {
            spans.push(join(&mut joiner, index));
        }
        let end = joiner.position();
        self.buffer.set_len(end);
        spans
    }
}

pub(super) struct Joiner<'a> {
    source: &'a [u8],
    target: &'a mut [u8],
    len: usize,
}

impl Joiner<'_> {
    #[inline(always)]
    pub fn position(&self) -> usize {
        self.source.len() + self.len
    }

    /// Appends a piece and a separator.
    #[inline(always)]
    pub fn push(&mut self, Span { start, len }: Span, separator: u8) {
        if len < MOVE {
            let target = &mut self.target[self.len..self.len + MOVE];
            target.copy_from_slice(&self.source[start..start + MOVE]);
            target[len] = separator;
        } else {
            self.target[self.len..self.len + len].copy_from_slice(&self.source[start..start + len]);
            self.target[self.len + len] = separator;
        }
        self.len += len + 1;
    }

    /// The span of what was pushed since `start`, without its last separator.
    #[inline(always)]
    pub fn since(&self, start: usize) -> Span {
        Span { start, len: (self.position() - start).saturating_sub(1) }
    }

    /// Puts `ending`, if there is one, in place of the last separator.
    #[inline(always)]
    pub fn end_with(&mut self, ending: &[u8]) {
        match ending {
            [] => {}
            [byte] => self.target[self.len - 1] = *byte,
            _ => {
                self.target[self.len - 1..][..ending.len()].copy_from_slice(ending);
                self.len += ending.len() - 1;
            }
        }
    }
}

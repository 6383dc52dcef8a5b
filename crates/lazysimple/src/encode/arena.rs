//! Where a block's texts are kept, and how they are joined.

use fearless_simd::{Level, dispatch};

use crate::error::{Error, ErrorKind, Result};
use crate::output::Buffer;

/// Short texts are copied with one move of this size.
const MOVE: usize = 32;

/// A value's text in the arena. Past 4 GiB it is wrong, and [`Arena::join`] then refuses.
#[derive(Clone, Copy, Default)]
pub(super) struct Span {
    pub start: u32,
    pub len: u32,
}

impl Span {
    #[inline(always)]
    pub fn new(start: usize, len: usize) -> Self {
        Self { start: start as u32, len: len as u32 }
    }

    /// The joined pieces between two of the bounds that [`Arena::join`] gave.
    #[inline(always)]
    pub fn between(start: u32, end: u32) -> Self {
        Self { start, len: (end - start).saturating_sub(1) }
    }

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
    bounds: Vec<u32>,
}

impl Arena {
    pub fn reset(&mut self, marker: &[u8]) {
        self.buffer.set_len(0);
        self.buffer.extend(marker);
        self.buffer.push(0);
        self.marker_length = marker.len();
    }

    pub fn null(&self) -> Span {
        Span::new(0, self.marker_length)
    }

    #[inline(always)]
    pub fn text(&self, span: Span) -> &[u8] {
        &self.buffer.text()[span.start as usize..][..span.len as usize]
    }

    /// The span of what `write` appends.
    #[inline(always)]
    pub fn append(&mut self, write: impl FnOnce(&mut Buffer)) -> Span {
        let start = self.buffer.len();
        write(&mut self.buffer);
        Span::new(start, self.buffer.len() - start)
    }

    /// Appends the pieces, with each of the `separators` in turn after one. Gives where each
    /// starts, and then where one more would.
    pub fn join(&mut self, pieces: &[Span], separators: [u8; 2]) -> Result<&[u32]> {
        let (needed, bits) = dispatch!(Level::new(), _ => {
            let lengths = pieces.iter().map(|piece| u64::from(piece.len));
            lengths.fold((pieces.len() as u64, 0), |(sum, bits), len| (sum + len, bits | len))
        });
        let end = u32::try_from(self.buffer.len() as u64 + needed)
            .map_err(|_| Error::new(ErrorKind::Limit, "writing the row takes more than 4 GiB"))?;
        if self.bounds.len() <= pieces.len() {
            self.bounds.resize(pieces.len() + 1, 0);
        }
        let bounds = &mut self.bounds[..=pieces.len()];
        let (source, target) = self.buffer.split(needed as usize + MOVE);
        dispatch!(Level::new(), _ => match bits {
            ..16 => copy::<16>(pieces, separators, source, target, bounds),
            _ => copy::<MOVE>(pieces, separators, source, target, bounds),
        });
        bounds[pieces.len()] = end;
        self.buffer.set_len(end as usize);
        Ok(bounds)
    }
}

#[inline(always)]
fn copy<const MOVE: usize>(
    pieces: &[Span],
    [mut this, next]: [u8; 2],
    source: &[u8],
    target: &mut [u8],
    bounds: &mut [u32],
) {
    let (mut written, other) = (0u32, this ^ next);
    for (piece, bound) in pieces.iter().zip(bounds) {
        let (start, len, at) = (piece.start as usize, piece.len as usize, written as usize);
        match (source.get(start..start + MOVE), target.get_mut(at..at + MOVE)) {
            (Some(source), Some(target)) if len < MOVE => {
                target.copy_from_slice(source);
                target[len] = this;
            }
            _ => copy_exactly(&source[start..start + len], this, &mut target[at..]),
        }
        *bound = source.len() as u32 + written;
        (written, this) = (written + piece.len + 1, this ^ other);
    }
}

#[cold]
fn copy_exactly(piece: &[u8], separator: u8, target: &mut [u8]) {
    target[..piece.len()].copy_from_slice(piece);
    target[piece.len()] = separator;
}
